//! Names for columns that share a heading, such as `[Wh]`, from the rows above and below it.

use std::collections::{HashMap, HashSet};

use super::names::NAME_JOINT;
use super::units::is_unit;
use crate::import::sheet::top::{Row, filled};

/// Returns whether it has renamed any. It renames none unless that tells them all apart.
pub fn tell_apart(header: &mut Row, above: &[Row], below: &[Row]) -> bool {
    let mut counts: HashMap<&str, usize> = HashMap::new();
    filled(header).for_each(|heading| *counts.entry(heading).or_default() += 1);
    counts.retain(|_, count| *count > 1);
    if counts.is_empty() {
        return false;
    }
    // Where the shared headings are only units, so are their neighbours, and none is a name.
    let are_units = counts.keys().all(|heading| is_unit(heading));
    let is_unclear = |&column: &usize| {
        counts.contains_key(&*header[column]) || (are_units && is_unit(&header[column]))
    };
    let columns: Vec<usize> = (0..header.len()).filter(is_unclear).collect();
    // A title has one cell, or is narrower than the table.
    let is_of_the_table = |row: &&Row| row.len() + 1 >= header.len() && filled(row).count() >= 2;
    let mut rows: Vec<&Row> = above.iter().rev().take_while(is_of_the_table).collect();
    rows.reverse();
    let mut parts: Vec<Vec<&str>> = rows
        .into_iter()
        .chain(below)
        .map(|row| cells_of(row, &columns))
        .collect();
    let own = columns.iter().map(|&column| header[column].as_str());
    let words: Vec<&str> = own
        .clone()
        .map(|heading| if are_units { "" } else { heading })
        .collect();
    parts.push(own.collect());

    // Each row that tells more columns apart gives a part of the name.
    let mut chosen: Vec<&[&str]> = Vec::new();
    let distinct = |chosen: &[&[&str]]| HashSet::<String>::from_iter(joined(chosen, &words)).len();
    for part in &parts {
        let before = distinct(&chosen);
        chosen.push(part);
        if distinct(&chosen) <= before {
            chosen.pop();
        }
    }
    let names = joined(&chosen, &words);
    if distinct(&chosen) < columns.len() || names.iter().any(String::is_empty) {
        return false;
    }
    for (column, name) in columns.into_iter().zip(names) {
        header[column] = name;
    }
    true
}

/// A spreadsheet writes a merged cell once, in its first column.
fn cells_of<'a>(row: &'a Row, columns: &[usize]) -> Vec<&'a str> {
    let mut last = "";
    let mut carried = |cell: &'a String| {
        if !cell.is_empty() {
            last = cell;
        }
        last
    };
    let cells: Vec<&str> = row.iter().map(&mut carried).collect();
    columns
        .iter()
        .map(|&column| cells.get(column).copied().unwrap_or(last))
        .collect()
}

fn joined(rows: &[&[&str]], words: &[&str]) -> Vec<String> {
    let name = |(index, word): (usize, &&str)| {
        let parts = rows.iter().map(|row| row[index]).chain([*word]);
        parts
            .filter(|part| !part.is_empty())
            .collect::<Vec<_>>()
            .join(NAME_JOINT)
    };
    words.iter().enumerate().map(name).collect()
}

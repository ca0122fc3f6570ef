//! The fields that a table's other columns give, and their roles.

use std::collections::{BTreeMap, BTreeSet};

use super::names;
use super::sample::Sampled;
use crate::import::words::{counted, words};
use crate::table::cell::{Cell, CqlType};
use crate::table::column::{Column, Role};

const MOST_LISTED_CODES: usize = 20;

/// The sampled values of a field that are not null.
fn values(sampled: &Sampled, field: usize) -> impl Iterator<Item = &str> {
    sampled
        .rows
        .iter()
        .filter_map(move |row| row.fields[field].as_deref())
}

/// Whether at least half of a text column's values are amounts. `007` is a label.
fn holds_numbers(sampled: &Sampled, field: usize, say: &impl Fn(String)) -> bool {
    let name = &sampled.fields[field].name;
    let is_amount = |text: &&str| {
        let is_padded = matches!(text.as_bytes(), [b'0', b'0'..=b'9', ..]);
        !is_padded && Cell::Text(text).parsed_number().is_some()
    };
    let (amounts, others): (Vec<&str>, Vec<&str>) = values(sampled, field).partition(is_amount);
    if amounts.is_empty() || amounts.len() < others.len() || names::suggests_code(name) {
        return false;
    }
    say(format!(
        "numbers: {name:?} holds them as text, and is served as a number"
    ));
    if let Some(other) = others.first() {
        let count = counted(others.len(), "sampled value");
        say(format!(
            "warning: {name:?} has {count} such as {other:?}; text that is no number will be null"
        ));
    }
    true
}

/// Whether the columns are one value stored by its type: they differ in type, and no sampled row
/// has two of them.
fn are_alternatives(sampled: &Sampled, group: &[usize]) -> bool {
    let kind = |field: &usize| sampled.fields[*field].kind;
    group.iter().any(|field| kind(field) != kind(&group[0]))
        && sampled.rows.iter().all(|row| {
            group
                .iter()
                .filter(|&&field| row.fields[field].is_some())
                .count()
                <= 1
        })
}

fn number_from(name: &str, sources: Vec<Column>) -> Column {
    Column {
        parses_text: sources.iter().any(|source| source.kind.is_text()),
        sources,
        ..Column::new(name, CqlType::Double)
    }
}

fn assign_roles(fields: &mut [Column], say: &impl Fn(String)) {
    for role in Role::ALL {
        let suits = |field: &&mut Column| {
            role.suits(field.kind)
                && role.usual_names().contains(
                    &words(field.name.rsplit('.').next().unwrap_or_default())
                        .concat()
                        .as_str(),
                )
        };
        if let Some(field) = fields.iter_mut().find(suits) {
            field.role = Some(role);
            say(format!(
                "role: {:?} is taken for the {}, by its name",
                field.name,
                role.usual_names()[0]
            ));
        }
    }
}

pub(super) fn infer(sampled: &Sampled, say: &impl Fn(String)) -> Vec<Column> {
    let stored = &sampled.fields;
    let mut fields: Vec<Option<Column>> = stored.iter().cloned().map(Some).collect();
    let mut numbers_by_stem: BTreeMap<String, Vec<usize>> = BTreeMap::new();
    for (index, column) in stored.iter().enumerate() {
        let is_parsed = column.kind.is_text() && holds_numbers(sampled, index, say);
        if is_parsed {
            fields[index] = Some(number_from(&column.name, vec![column.clone()]));
        }
        if is_parsed || column.kind.is_numeric() {
            numbers_by_stem
                .entry(names::stem(&column.name))
                .or_default()
                .push(index);
        }
    }
    for (stem, group) in numbers_by_stem {
        if !are_alternatives(sampled, &group) {
            continue;
        }
        group.iter().for_each(|&field| fields[field] = None);
        let sources: Vec<Column> = group.iter().map(|&field| stored[field].clone()).collect();
        let wanted = if ["", "v", "val"].contains(&stem.as_str()) {
            "value"
        } else {
            &stem
        };
        let is_taken = fields
            .iter()
            .flatten()
            .chain(&sampled.key)
            .any(|other| other.name == wanted);
        let name = if is_taken {
            &stored[group[0]].name
        } else {
            wanted
        };
        let listed: Vec<&String> = sources.iter().map(|source| &source.name).collect();
        say(format!(
            "field: {name:?} is whichever of {listed:?} a row has"
        ));
        fields[group[0]] = Some(number_from(name, sources));
    }
    let mut fields: Vec<Column> = fields.into_iter().flatten().collect();
    assign_roles(&mut fields, say);
    let quality = fields
        .iter()
        .find(|field| field.role == Some(Role::Quality));
    if let Some(index) =
        quality.and_then(|quality| stored.iter().position(|field| field.name == quality.name))
    {
        let codes: BTreeSet<i64> = values(sampled, index).flat_map(str::parse).collect();
        let codes = Vec::from_iter(codes.into_iter().take(MOST_LISTED_CODES));
        say(format!(
            "quality: the sample has the codes {codes:?}; readings of any code count until good_quality lists the good ones"
        ));
    }

    fields
}

//! Which columns of a wide file are measurements, once its cells are known.

use anyhow::{Result, bail, ensure};

use super::cells::is_time_of_day;
use super::columns::Columns;
use super::names::{self, column_flag, fold};
use super::sheet::Sheet;
use super::survey::Survey;
use super::units::is_unit;
use crate::answer::error::quote;

/// As many columns as a day has hours, half hours or quarters, with or without a clock change.
const SLOTS_OF_A_DAY: [usize; 7] = [24, 25, 48, 50, 96, 100, 288];

/// Why a column of numbers measures nothing, if its cells and its place show that.
fn label_kind(column: usize, columns: &Columns, survey: &Survey) -> Option<&'static str> {
    let (name, contents) = (&columns.names[column], &survey.contents[column]);
    if !contents.is_whole() || columns.is_renamed[column] {
        return None;
    }
    let counts_up =
        contents.unit_steps > 0 && contents.unit_steps * 10 >= (contents.filled - 1) * 9;
    let leads = column < columns.time.columns[0];
    let is_long_number = contents.values.iter().all(|value| value.len() >= 6);
    if names::says_row_counter(name)
        || (counts_up && ((leads && column == 0) || names::says_id(name)))
    {
        Some("it counts the rows")
    } else if contents.values.len() == 1
        && (names::says_id(name) || (leads && is_long_number && survey.rows > 1))
    {
        Some("it is the same id in every row")
    } else {
        None
    }
}

/// Moves the columns that measure nothing from the points to the ignored.
pub fn drop_labels(columns: &mut Columns, survey: &Survey) -> Result<()> {
    if columns.points.is_empty() {
        return Ok(());
    }
    let texts = columns
        .points
        .extract_if(.., |column| survey.contents[*column].is_text());
    columns
        .ignored
        .extend(texts.map(|column| (column, "it holds no number")));
    ensure!(
        !columns.points.is_empty(),
        "none of the columns {} holds a number",
        columns.ignored_names()
    );
    for column in columns.points.clone() {
        if let Some(why) = label_kind(column, columns, survey).filter(|_| columns.points.len() > 1)
        {
            columns.points.retain(|&point| point != column);
            columns.ignored.push((column, why));
        }
    }
    Ok(())
}

/// Refuses a file with a row for each day and a column for each time of that day.
pub fn check_not_a_matrix(sheet: &Sheet, columns: &Columns) -> Result<()> {
    let headings = || columns.points.iter().map(|&column| &columns.names[column]);
    let has_clock = |name: &&String| name.split([' ', '_', '(']).any(is_time_of_day);
    let is_numbered = |name: &&String| {
        name.trim_start_matches(|c: char| !c.is_ascii_digit())
            .parse::<u16>()
            .is_ok()
    };
    let has_only_dates = columns.time.columns.len() == 1
        && sheet.mostly(columns.time.columns[0], |text| text.len() <= 11);
    let slots: Vec<&String> = match headings().filter(has_clock).collect::<Vec<_>>() {
        clocks if clocks.len() >= 2 => clocks,
        _ => headings().filter(is_numbered).collect(),
    };
    let is_matrix = slots.len() >= 2
        && (has_clock(&slots[0]) || (has_only_dates && SLOTS_OF_A_DAY.contains(&slots.len())));
    ensure!(
        !is_matrix
            || columns
                .points
                .iter()
                .any(|&column| columns.is_renamed[column]),
        "it has a row for each day and a column for each time of day, such as {} and {}. Unpivot \
         it, so that each row has one time",
        quote(slots[0]),
        quote(slots[1])
    );
    Ok(())
}

/// Refuses points that would have no name of their own.
pub fn check_names(columns: &Columns, survey: &Survey, header: &[String]) -> Result<()> {
    let mut seen = std::collections::HashSet::new();
    if let Some(&twice) = columns
        .points
        .iter()
        .find(|&&column| !seen.insert(&columns.names[column]))
    {
        bail!(names::named_twice(&columns.names[twice], twice));
    }
    let is_bare_value = |column: &&usize| {
        fold(&columns.names[**column]) == "value" && !columns.is_renamed[**column]
    };
    let Some(&value) = columns
        .points
        .iter()
        .find(is_bare_value)
        .filter(|_| !columns.has_point_column())
    else {
        return Ok(());
    };
    let holds_a_name = |&column: &usize| {
        let contents = &survey.contents[column];
        contents.values.len() == 1
            && !contents
                .values
                .iter()
                .any(|text| (text.len() > 1 && is_unit(text)) || names::is_status_word(text))
    };
    let namer = columns
        .ignored
        .iter()
        .map(|&(column, _)| column)
        .find(holds_a_name);
    let is_alone = columns.points.len() + columns.fields.len() + columns.keys[0].columns.len() == 1;
    let point = &columns.table.keys[1].name;
    let name_it = column_flag(header, value, "NAME");
    match namer {
        Some(namer) => bail!(
            "the file has a value column but no {point} column; give {} if that names the point, \
             or name it with {name_it}",
            column_flag(header, namer, point)
        ),
        None if is_alone => Ok(()),
        None => bail!(
            "the file has a value column but no {point} column; name its point with {name_it}"
        ),
    }
}

//! Fingerprints of the settings that a derived row was made with.
//!
//! They are stored, so the texts that are hashed here must not change between releases. They have
//! what decides a row's figures, and leave out what does not, such as the name of a route.

use sha2::{Digest, Sha256};

use crate::table::Table;
use crate::table::bucket::Spelling;
use crate::table::column::{Column, Role};

/// The column of both derived tables. It is null in the rows of another writer.
pub const COLUMN: &str = "made_with";

pub fn fingerprint(text: &str) -> i64 {
    let hash = Sha256::digest(text);
    i32::from_be_bytes([hash[0], hash[1], hash[2], hash[3]]).into()
}

/// What decides which rows a read finds, and their times.
pub fn layout(table: &Table) -> String {
    let mut words: Vec<String> = table.keys.iter().map(|key| key.name.clone()).collect();
    words.push(format!(
        "{} {}",
        table.time.name,
        table.unit.lower_bound(86_400_000)
    ));
    for rule in table.bucket.iter().chain(&table.placement.sliced) {
        words.push(format!("{} {}", rule.period, rule.tz));
        words.extend((rule.late_by > 0).then(|| format!("late {}", rule.late_by)));
        for (column, spelling) in &rule.columns {
            let spelling = match spelling {
                Spelling::Start => "start",
                Spelling::EpochSeconds => "epoch_seconds",
                Spelling::Index => "index",
                Spelling::Format(format) => format,
            };
            words.push(format!("{} {spelling}", column.name));
        }
    }
    words.extend(table.shard_values().iter().map(i64::to_string));
    words.join("\n")
}

pub fn definition(column: &Column) -> String {
    let sources: Vec<&str> = column
        .stored()
        .iter()
        .map(|source| source.name.as_str())
        .collect();
    format!(
        "{} {}",
        sources.join(","),
        column.role == Some(Role::Heading)
    )
}

/// For the hourly rollups of these columns.
pub fn of_fields(table: &Table, columns: impl IntoIterator<Item = usize>) -> i64 {
    let mut text = layout_and_fields(table, columns);
    text.extend(
        table
            .good_quality
            .iter()
            .map(|codes| format!("\ngood {codes:?}")),
    );
    fingerprint(&text)
}

/// The same, for rollups that took readings of any quality.
pub fn of_any_quality(table: &Table, column: usize) -> i64 {
    fingerprint(&layout_and_fields(table, [column]))
}

fn layout_and_fields(table: &Table, columns: impl IntoIterator<Item = usize>) -> String {
    let mut fields: Vec<String> = columns
        .into_iter()
        .map(|index| definition(&table.columns[index]))
        .collect();
    fields.sort();
    format!("{}\n{}", layout(table), fields.join("\n"))
}

/// For seals, which have every column in its place.
pub fn of_rows(table: &Table) -> i64 {
    let describe = |column: &Column| {
        format!(
            "\n{} {} {}",
            definition(column),
            column.kind,
            column.parses_text
        )
    };
    fingerprint(&(layout(table) + &String::from_iter(table.columns.iter().map(describe))))
}

//! The rows of `sealed_days`. Each has one seal, under the start of its range.

use std::sync::Arc;

use super::hourly_rollups::series_text;
use super::seal::Seal;
use crate::table::Table;
use crate::table::batch::Batch;
use crate::table::cell::{Cell, CqlType};
use crate::table::derived::{Format, NamedCells, StoredColumn};
use crate::table::key::SeriesKey;
use crate::time::period::Period;

const SEAL: &str = "seal";

pub const FORMAT: Format = Format {
    name: "sealed_days",
    keys: &["source", "series"],
    bucket: ("month", Period::MONTH),
    time: "since",
    clustering: &[],
    values: &[(SEAL, CqlType::Blob)],
    // A month of one seal a day is one page, and no page is more than a few megabytes.
    most_page_rows: Some(40),
};

/// The key under which a raw series is sealed.
pub fn key(raw: &Table, series: &SeriesKey) -> Arc<SeriesKey> {
    SeriesKey::of_texts([&raw.source.to_string(), &series_text(series)])
}

/// The time of each row, and its seal unless that is damaged.
pub fn read<'a>(
    table: &Table,
    batch: &'a Batch,
) -> impl Iterator<Item = (i64, Option<Seal>)> + use<'a> {
    let seals = StoredColumn::named(table, batch, SEAL);
    batch.times().iter().enumerate().map(move |(row, &since)| {
        let seal = seals.blob(row).and_then(Seal::from_bytes);
        (since, seal.filter(|seal| seal.label.range.from == since))
    })
}

pub fn row(since: i64, seal: &[u8]) -> (i64, NamedCells<'_>) {
    (since, vec![(SEAL, Cell::Blob(seal))])
}

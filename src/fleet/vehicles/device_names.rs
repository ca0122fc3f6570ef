//! The names from which `load` made the ids of vehicles.

use std::sync::Arc;

use crate::table::Table;
use crate::table::batch::Batch;
use crate::table::cell::{Cell, CqlType};
use crate::table::derived::{Format, NamedCells, StoredColumn};
use crate::table::key::SeriesKey;
use crate::time::TimeRange;
use crate::time::period::Period;

pub const FORMAT: Format = Format {
    name: "device_names",
    keys: &["source"],
    bucket: ("bucket", Period::DAY),
    time: "since",
    clustering: &["device_id"],
    values: &[("name", CqlType::Text)],
    most_page_rows: None,
};

/// Every name is stored at the epoch.
pub const TIME: TimeRange = TimeRange::new(0, 1);

pub fn key(events: &Table) -> Arc<SeriesKey> {
    SeriesKey::of_texts([&events.source.to_string()])
}

/// Each id, and its name.
pub fn read<'a>(
    table: &Table,
    batch: &'a Batch,
) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
    let [id, name] = ["device_id", "name"].map(|column| StoredColumn::named(table, batch, column));
    (0..batch.len()).filter_map(move |row| id.text(row).zip(name.text(row)))
}

pub fn row<'a>(id: &'a str, name: &'a str) -> (i64, NamedCells<'a>) {
    (
        TIME.from,
        vec![("device_id", Cell::Text(id)), ("name", Cell::Text(name))],
    )
}

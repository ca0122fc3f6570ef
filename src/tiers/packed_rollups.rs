//! The rows of `packed_rollups`. Each has the pack of one day, under the key of its hourly rollups.

use crate::table::Table;
use crate::table::batch::Batch;
use crate::table::cell::{Cell, CqlType};
use crate::table::derived::{Format, NamedCells, StoredColumn};
use crate::time::DAY;
use crate::time::period::Period;

pub const FORMAT: Format = Format {
    name: "packed_rollups",
    keys: &["source", "series", "field"],
    bucket: ("month", Period::MONTH),
    time: "day",
    clustering: &[],
    values: &[("hours", CqlType::Blob)],
};

/// What stands in place of a pack that must no longer serve. Unlike a null, it leaves no tombstone.
pub const WITHDRAWN: &[u8] = &[];

/// The start of each day that has a pack, and the pack, which may be damaged.
pub fn read<'a>(
    table: &Table,
    batch: &'a Batch,
) -> impl Iterator<Item = (i64, &'a [u8])> + use<'a> {
    let packs = StoredColumn::named(table, batch, "hours");
    let days = batch.times().iter().enumerate();
    days.filter_map(move |(row, &day)| match packs.cell(row) {
        Cell::Blob(pack) if pack != WITHDRAWN && day % DAY == 0 => Some((day, pack)),
        _ => None,
    })
}

pub fn row(day: i64, pack: &[u8]) -> (i64, NamedCells<'_>) {
    (day, vec![("hours", Cell::Blob(pack))])
}

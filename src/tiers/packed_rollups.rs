//! The rows of `packed_rollups`. Each has the pack and the receipt of one day, under the key of its hourly rollups.

use super::receipt::Receipt;
use crate::table::Table;
use crate::table::batch::Batch;
use crate::table::cell::{Cell, CqlType};
use crate::table::derived::{Format, NamedCells, StoredColumn};
use crate::time::DAY;
use crate::time::period::Period;

const RECEIPT: &str = "receipt";

pub const FORMAT: Format = Format {
    name: "packed_rollups",
    keys: &["source", "series", "field"],
    bucket: ("month", Period::MONTH),
    time: "day",
    clustering: &[],
    values: &[("hours", CqlType::Blob), (RECEIPT, CqlType::Blob)],
    // A month of packs is one page, and a page of a site's rows is a few megabytes at most.
    most_page_rows: Some(100),
};

/// What stands for no pack, or no receipt. Unlike a null, it leaves no tombstone.
pub const NOTHING: &[u8] = &[];

/// The start of each day that has a pack, and the pack, which may be damaged.
pub fn read<'a>(
    table: &Table,
    batch: &'a Batch,
) -> impl Iterator<Item = (i64, &'a [u8])> + use<'a> {
    let packs = StoredColumn::named(table, batch, "hours");
    let days = batch.times().iter().enumerate();
    days.filter_map(move |(row, &day)| {
        let pack = packs
            .blob(row)
            .filter(|&pack| pack != NOTHING && day % DAY == 0)?;
        Some((day, pack))
    })
}

/// The start of each day that has a sound receipt, and the receipt.
pub fn receipts<'a>(
    table: &Table,
    batch: &'a Batch,
) -> impl Iterator<Item = (i64, Receipt)> + use<'a> {
    let receipts = StoredColumn::named(table, batch, RECEIPT);
    let days = batch.times().iter().enumerate();
    days.filter_map(move |(row, &day)| Some((day, Receipt::from_bytes(receipts.blob(row)?)?)))
}

/// With no pack, the stored one stays.
pub fn row<'a>(day: i64, pack: Option<&'a [u8]>, receipt: &'a [u8]) -> (i64, NamedCells<'a>) {
    (
        day,
        vec![
            ("hours", pack.map_or(Cell::Null, Cell::Blob)),
            (RECEIPT, Cell::Blob(receipt)),
        ],
    )
}

//! The most memory that a question is likely to need, in bytes. The figures follow the read-ahead
//! of `engine/read/prefetch.rs`, and assume that every page is full.

use crate::engine::plan::{Inputs, Plan};
use crate::table::Table;
use crate::table::cell::CqlType;

/// For a list that is read whole, such as a site's points or the fleet's positions.
pub const LISTING_BYTES: usize = 8_000_000;
/// A point of a trend or a track, from its reading to its text.
pub const POINT_BYTES: usize = 100;
/// An encoder's buffers, of which a Parquet row group is the largest.
pub const FILE_BYTES: usize = 8_000_000;
/// The series of a trend or of aggregates that are read side by side.
pub const SERIES_AT_ONCE: usize = 16;
/// A shared read keeps its pages until its partition ends. This is a day of readings a second.
const KEPT_PAGES: usize = 16;
const ROLLUP_MONTH_BYTES: usize = 700_000;
/// A series' key, name and description.
pub const SERIES_BYTES: usize = 1_000;
pub const NUMBER_TEXT_BYTES: usize = 20;

pub fn row_bytes(table: &Table) -> usize {
    let cell_bytes = |kind: CqlType| match kind {
        CqlType::Float => 4,
        CqlType::Double => 8,
        kind if kind.is_text() => 80,
        _ => 16,
    };
    8 + table
        .columns
        .iter()
        .map(|column| cell_bytes(column.kind))
        .sum::<usize>()
}

/// The pages of series that are read side by side, out of this many partitions in all.
pub fn of_reads(table: &Table, series: usize, partitions: usize, page_rows: usize) -> usize {
    let being_read = series.min(SERIES_AT_ONCE) * table.shard_values().len();
    let pages_ahead = (4 * being_read).max(64).min(4 * partitions);
    (pages_ahead + being_read * KEPT_PAGES) * page_rows * row_bytes(table)
}

pub fn of_tiers(plan: &Plan, inputs: Inputs<'_>, page_rows: usize) -> usize {
    let open_months = plan
        .rollup_partitions
        .min(5 * SERIES_AT_ONCE * inputs.fields.len());
    of_reads(inputs.table, inputs.series, plan.raw_partitions, page_rows)
        + open_months * ROLLUP_MONTH_BYTES
}

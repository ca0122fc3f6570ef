//! What a query will read, decided with no I/O. The time and the rollups at hand are arguments.

mod columns;
mod stitching;

pub use columns::column_width;
pub use stitching::{Expected, Segment, Stitching, why_raw};

use crate::model::table::Table;
use crate::model::time::{Order, TimeRange};

/// The partitions that hold `range` for this many series. Counting stops soon after `enough`.
pub fn count_partitions(table: &Table, series: usize, range: TimeRange, enough: usize) -> usize {
    let per_bucket = series * table.shard_values().len();
    if per_bucket == 0 {
        return 0;
    }
    table.buckets(range, Order::Asc).take((enough / per_bucket).saturating_add(1)).count() * per_bucket
}

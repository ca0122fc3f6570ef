//! Tells the loss of a disk, or an old restore, from deletions that somebody meant.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Arc;

use super::pass::Loss;
use crate::table::key::SeriesKey;
use crate::time::{DAY, TimeRange, union};

/// Fewer series than this never count as many, and this many always do.
const FEWEST: usize = 5;
const ALWAYS_MANY: usize = 100;
/// Between those, it is one in this many.
const SHARE: usize = 10;
const TELLING_DAYS: usize = 7;

pub fn series_that_lost_much(losses: &[Loss]) -> usize {
    let large = losses.iter().filter(|loss| loss.is_large);
    BTreeSet::from_iter(large.map(|loss| &loss.task.series)).len()
}

pub fn are_many(series: usize, of_all: usize) -> bool {
    series >= (of_all / SHARE).clamp(FEWEST, ALWAYS_MANY)
}

/// Whether a day has lost more than a false reading or two would explain.
pub fn is_much(lost_rows: i64, recorded_rows: i64) -> bool {
    lost_rows >= 2 && 4 * lost_rows >= recorded_rows
}

pub fn warning(series: usize) -> String {
    format!(
        "{series} series have lost many raw rows that had not expired, as after a lost disk or an old \
         restore. Their rollups may now be the only history, so they are kept, by later runs too. If \
         the rows were deleted on purpose, run `trendgate rollup --force`"
    )
}

/// Some of the days on which a series has lost much. If a disk was lost, others lack rows there too.
pub fn telling_days(losses: &[Loss]) -> Vec<TimeRange> {
    let large = losses.iter().filter(|loss| loss.is_large);
    let ranges = union(large.map(|loss| loss.task.range.whole_days()));
    let days = ranges
        .into_iter()
        .flat_map(|range| (range.from..range.to).step_by(DAY as usize));
    union(
        days.take(TELLING_DAYS)
            .map(|day| TimeRange::new(day, day + DAY)),
    )
}

/// The latest time up to which many series have just been trimmed.
pub fn emptied_until(trims: &[(Arc<SeriesKey>, i64)], of_all: usize) -> Option<i64> {
    let mut newest_first = Vec::from_iter(trims);
    newest_first.sort_by_key(|(_, until)| Reverse(*until));
    let mut series = BTreeSet::new();
    newest_first.into_iter().find_map(|(key, until)| {
        series.insert(key);
        are_many(series.len(), of_all).then_some(*until)
    })
}

//! Tells the loss of a disk, or an old restore, from deletions that somebody meant.

use std::collections::BTreeSet;

use super::pass::Loss;

/// Fewer series than this never count as many, and this many always do.
const FEWEST: usize = 5;
const ALWAYS_MANY: usize = 100;
/// Between those, it is one in this many.
const SHARE: usize = 10;

/// How many series have lost much, if that is many of all that a pass had.
pub fn many_series(losses: &[Loss], all: usize) -> Option<usize> {
    let large = losses.iter().filter(|loss| loss.is_large);
    let count = BTreeSet::from_iter(large.map(|loss| &loss.task.series)).len();
    (count >= (all / SHARE).clamp(FEWEST, ALWAYS_MANY)).then_some(count)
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

//! Notices when an answer needed raw rows that rollups show to have expired.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures::StreamExt;

use super::derived;
use super::prefetch::Pace;
use super::reader::Reader;
use super::slice::Slice;
use crate::table::batch::Batch;
use crate::table::column::{Field, Role};
use crate::tiers::hourly_rollups;
use crate::tiers::tiling::{Expected, Tiers, WhyRaw};
use crate::time::grid::Grid;
use crate::time::zone::Tz;
use crate::time::{HOUR, TimeRange, floor_to};

/// The raw rows of one series that were read, and those that should have been.
#[derive(Default)]
pub struct Tally {
    rows_by_hour: BTreeMap<i64, i64>,
    pub first_time: Option<i64>,
    expected: Vec<Expected>,
}

impl Tally {
    pub fn count(&mut self, batch: &Batch) {
        let mut times = batch.times();
        while let Some(&first) = times.first() {
            self.first_time.get_or_insert(first);
            let hour = floor_to(first, HOUR);
            let rows = times.partition_point(|&time| time < hour + HOUR);
            *self.rows_by_hour.entry(hour).or_default() += rows as i64;
            times = &times[rows..];
        }
    }

    pub fn expect(&mut self, expected: Vec<Expected>) {
        self.expected.extend(expected);
    }

    /// Whether the rows leave room for expired ones: an hour has none, or they start late.
    fn has_holes(&self, range: TimeRange) -> bool {
        let hours = (floor_to(range.to - 1, HOUR) - floor_to(range.from, HOUR)) / HOUR + 1;
        let rows: i64 = self.rows_by_hour.values().sum();
        (self.rows_by_hour.len() as i64) < hours
            || self
                .first_time
                .is_some_and(|first| first - range.from > 2 * range.len() / rows.max(1))
    }

    fn lacks(&self, expected: &Expected) -> bool {
        let hour = floor_to(expected.range.from, HOUR);
        self.rows_by_hour.get(&hour).copied().unwrap_or(0) < expected.rows
    }
}

/// Where the raw rows of a slice of one series are fewer than its rollups count.
///
/// A question that rollups could not serve looks at them only if its raw rows have holes.
pub async fn expired_range(
    reader: &Arc<Reader>,
    slice: &Slice,
    tiers: &Tiers,
    mut tally: Tally,
) -> Option<TimeRange> {
    let table = slice.table();
    let closed_hours = TimeRange::new(i64::MIN, floor_to(reader.bounds.now, HOUR));
    let rolled = tiers.grid.range.intersect(closed_hours);
    if tiers.why_raw.is_some()
        && table.is_rolled_up
        && !rolled.is_empty()
        && tally.has_holes(rolled)
    {
        let mut whole_fields: Vec<Field> = slice
            .fields
            .iter()
            .map(|field| table.field(field.column))
            .collect();
        whole_fields.dedup();
        let slice = slice.clone().with_fields(whole_fields);
        let mut tilings = derived::tilings(&reader.aside(), &slice, tiers, Pace::WHOLE);
        // The answer itself is complete, so a failure here costs only the hint.
        while let Some(Ok(tiling)) = tilings.next().await {
            tally.expect(tiling.expected);
        }
    }
    let missing = reader.findings.missing_of(slice.name());
    // What failed, and what `--retention` left out, has a note of its own.
    let is_unread = |range: TimeRange| {
        reader.bounds.readable(table, range) != range
            || missing.iter().any(|missing| missing.overlaps(range))
    };
    let lacking = tally
        .expected
        .iter()
        .filter(|expected| tally.lacks(expected))
        .map(|expected| expected.range);
    lacking
        .filter(|&range| !is_unread(range))
        .reduce(TimeRange::hull)
}

/// The same, for a question that only ever reads raw rows. One field's rollups are evidence enough.
pub async fn expired_range_of_rows(
    reader: &Arc<Reader>,
    slice: &Slice,
    tally: Tally,
) -> Option<TimeRange> {
    let table = slice.table();
    let column = table.role(Role::Value).or(table.role(Role::Latitude))?;
    let grid = Grid {
        range: slice.range,
        step: None,
        tz: Tz::UTC,
    };
    let rollups = reader.tables().derived(&hourly_rollups::FORMAT).cloned();
    let tiers = Tiers::plain(grid, rollups, Some(WhyRaw::Asked));
    let slice = slice.clone().with_fields(vec![table.field(column)]);
    expired_range(reader, &slice, &tiers, tally).await
}

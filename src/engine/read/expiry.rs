//! Notices when an answer needed raw rows that rollups show to have expired.

use std::collections::BTreeMap;
use std::future::ready;
use std::sync::Arc;

use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};

use super::prefetch::{Pace, read_ahead};
use super::reader::Reader;
use super::slice::Slice;
use super::{derived, raw};
use crate::engine::select::choice::Qualities;
use crate::table::batch::Batch;
use crate::table::column::{Field, Role};
use crate::tiers::hourly_rollups;
use crate::tiers::tiling::{Expected, Tiers, WhyRaw};
use crate::time::grid::Grid;
use crate::time::search::count_before;
use crate::time::zone::Tz;
use crate::time::{DAY, HOUR, Order, TimeRange, floor_to};

const DAYS_AT_ONCE: usize = 8;

pub type Expectations = BoxStream<'static, Vec<Expected>>;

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
            self.first_time = Some(self.first_time.map_or(first, |earlier| earlier.min(first)));
            let hour = floor_to(first, HOUR);
            let rows = count_before(times, hour + HOUR, |&time| time);
            *self.rows_by_hour.entry(hour).or_default() += rows as i64;
            times = &times[rows..];
        }
    }

    pub fn expect(&mut self, expected: Vec<Expected>) {
        self.expected.extend(expected);
    }

    /// Whether the rows leave room for expired ones: an hour has none, or they start late.
    pub fn has_holes(&self, range: TimeRange) -> bool {
        let hours = (floor_to(range.to - 1, HOUR) - floor_to(range.from, HOUR)) / HOUR + 1;

        let filled = self
            .rows_by_hour
            .range(floor_to(range.from, HOUR)..range.to)
            .count();
        let rows: i64 = self.rows_by_hour.values().sum();
        (filled as i64) < hours
            || self
                .first_time
                .is_some_and(|first| first - range.from > 2 * range.len() / rows.max(1))
    }

    pub fn lacks(&self, expected: &Expected) -> bool {
        let hour = floor_to(expected.range.from, HOUR);
        self.rows_by_hour.get(&hour).copied().unwrap_or(0) < expected.rows
    }
}

/// What the rollups of a slice of one series lead one to expect of its raw rows, if none of them serves.
/// It starts at once. The answer does not rest on it, so a failure costs only the hint.
pub fn expectations(reader: &Arc<Reader>, slice: &Slice, tiers: &Tiers) -> Expectations {
    let table = slice.table();
    let closed_hours = TimeRange::new(i64::MIN, floor_to(reader.bounds.now, HOUR));
    if !table.is_rolled_up || !tiers.grid.range.overlaps(closed_hours) {
        return stream::empty().boxed();
    }
    let mut whole_fields: Vec<Field> = slice
        .fields
        .iter()
        .map(|field| table.field(field.column))
        .collect();
    whole_fields.dedup();
    let slice = slice.clone().with_fields(whole_fields);
    let tilings = derived::tilings(&reader.aside(), &slice, tiers, Pace::WHOLE);
    let expected = read_ahead(
        tilings.map_ok(|tiling| tiling.expected).boxed(),
        Pace::WHOLE,
    );
    expected.filter_map(|expected| ready(expected.ok())).boxed()
}

/// The same, for a question that only ever reads raw rows. One field's rollups are evidence enough.
fn expectations_of_rows(reader: &Arc<Reader>, slice: &Slice) -> Expectations {
    let table = slice.table();
    let by_role = table.role(Role::Value).or(table.role(Role::Latitude));
    let Some(field) = by_role
        .map(|column| table.field(column))
        .or(table.numeric_fields().next())
    else {
        return stream::empty().boxed();
    };
    let grid = Grid {
        range: slice.range,
        step: None,
        tz: Tz::UTC,
    };
    let rollups = reader.tables().derived(&hourly_rollups::FORMAT).cloned();
    let tiers = Tiers::plain(grid, rollups, Some(WhyRaw::Asked));
    expectations(reader, &slice.clone().with_fields(vec![field]), &tiers)
}

/// Where the raw rows of a slice of one series were fewer than expected.
pub async fn expired_range(
    reader: &Arc<Reader>,
    slice: &Slice,
    mut tally: Tally,
    expectations: Expectations,
) -> Option<TimeRange> {
    let table = slice.table();
    tally.expect(expectations.concat().await);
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

/// The same, for a question that only ever reads raw rows. It looks at the rollups only if the rows
/// have holes, since a page would otherwise take twice the reads.
pub async fn expired_range_of_rows(
    reader: &Arc<Reader>,
    slice: &Slice,
    tally: Tally,
) -> Option<TimeRange> {
    if slice.range.is_empty() || !tally.has_holes(slice.range) {
        return None;
    }
    expired_range(reader, slice, tally, expectations_of_rows(reader, slice)).await
}

/// Where days of a slice of one series have lost their first rows. It is for a file, whose hint
/// is sent before its rows are read. The oldest rows expire first, so it stops after so many whole days.
pub async fn expired_days(
    reader: &Arc<Reader>,
    slice: &Slice,
    mut whole_days: usize,
) -> Option<TimeRange> {
    let slice = slice.during(reader.bounds.readable(slice.table(), slice.range));
    let (mut months, mut expired) = (expectations_of_rows(reader, &slice), None);
    let (prober, slice) = (&reader.aside(), &slice.with_qualities(Qualities::default()));
    while whole_days > 0
        && let Some(mut hours) = months.next().await
    {
        hours.retain(|hour| hour.rows > 0);
        let days =
            hours.chunk_by(|a, b| floor_to(a.range.from, DAY) == floor_to(b.range.from, DAY));
        let looks = days.map(|day| async move {
            let first =
                raw::find(prober, slice.during(day[0].range), Order::Asc, |_, _| true).await;
            matches!(first, Ok(None)).then(|| day[0].range.hull(day[day.len() - 1].range))
        });
        let mut looks = stream::iter(Vec::from_iter(looks)).buffered(whole_days.min(DAYS_AT_ONCE));
        while whole_days > 0
            && let Some(lost) = looks.next().await
        {
            whole_days -= usize::from(lost.is_none());
            expired = expired.into_iter().chain(lost).reduce(TimeRange::hull);
        }
    }
    expired
}

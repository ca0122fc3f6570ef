//! Notices when an answer needed raw rows that rollups show to have expired.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures::StreamExt;

use super::prefetch::Pace;
use super::run::Run;
use crate::model::batch::Batch;
use crate::model::query::Selection;
use crate::model::table::Field;
use crate::model::time::{HOUR, Time, TimeRange, floor_to};
use crate::plan::{Expected, Stitching};

/// The raw rows of one series that were read, and those that should have been.
#[derive(Default)]
pub struct Tally {
    rows_by_hour: BTreeMap<i64, i64>,
    first_time: Option<i64>,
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
            || self.first_time.is_some_and(|first| first - range.from > 2 * range.len() / rows.max(1))
    }
}

impl Run {
    /// A query that rollups could not serve looks at them only if its raw rows have holes.
    pub(super) async fn note_expiry(self: &Arc<Self>, selection: &Selection, stitching: Stitching, mut tally: Tally) {
        let rolled = stitching.grid.range.intersect(TimeRange::new(i64::MIN, floor_to(self.now, HOUR)));
        if stitching.why_raw.is_some() && selection.table.is_rolled_up && !rolled.is_empty() && tally.has_holes(rolled)
        {
            let mut fields: Vec<Field> =
                selection.fields.iter().map(|field| selection.table.field(field.column)).collect();
            fields.dedup();
            let mut stretches =
                self.aside().stretches(&Selection { fields, ..selection.clone() }, stitching, Pace::WHOLE);
            // The answer itself is complete, so a failure here costs only the hint.
            while let Some(Ok((_, expected))) = stretches.next().await {
                tally.expect(expected);
            }
        }
        let name = selection.series.first().map(|series| selection.name_of(series)).unwrap_or_default();
        let missing = self.missing_of(&name);
        let rows_read = |span: TimeRange| tally.rows_by_hour.get(&floor_to(span.from, HOUR)).copied().unwrap_or(0);
        let mut expired = tally.expected.iter().filter(|expected| {
            rows_read(expected.span) < expected.rows && !missing.iter().any(|missing| missing.overlaps(expected.span))
        });
        if let Some(first) = expired.next() {
            let (from, to) = (Time(first.span.from), Time(expired.next_back().unwrap_or(first).span.to));
            self.hint.get_or_init(|| {
                format!(
                    "Raw rows between {from} and {to} have expired, and this answer lacks them. Rollups still hold \
                     them, and serve whole UTC hours when neither quality= nor source=raw is given."
                )
            });
        }
    }
}

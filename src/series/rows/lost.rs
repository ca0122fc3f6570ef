//! Tells whoever asks for raw rows that some of them have expired.

use std::collections::HashMap;
use std::sync::Arc;

use futures::{StreamExt, stream};
use parking_lot::Mutex;

use crate::engine::notes::rows_expired;
use crate::engine::read::expiry::{Tally, expired_days, expired_range_of_rows};
use crate::engine::read::raw::LOOKUPS_AT_ONCE;
use crate::engine::read::reader::Reader;
use crate::engine::read::slice::Slice;
use crate::table::key::SeriesKey;
use crate::table::rows::Rows;
use crate::time::TimeRange;

/// A file waits for a look at this many days that have their rows, shared among its series.
const DAYS_CHECKED_FOR_A_FILE: usize = 400;

/// The rows that a page has read of each series.
#[derive(Clone, Default)]
pub struct Tallies(Arc<Mutex<HashMap<Arc<SeriesKey>, Tally>>>);

impl Tallies {
    pub fn count(&self, rows: &Rows) {
        let mut tallies = self.0.lock();
        for part in &rows.parts {
            tallies
                .entry(part.key.clone())
                .or_default()
                .count(&part.batch);
        }
    }

    /// For a page that has read the whole range of the slice.
    pub async fn note_expiry(&self, reader: &Arc<Reader>, slice: &Slice) {
        let mut tallies = std::mem::take(&mut *self.0.lock());
        let checks = slice.each_series().map(|series| {
            let tally = tallies.remove(&series.series()[0].key).unwrap_or_default();
            async move { expired_range_of_rows(reader, &series, tally).await }
        });
        note(reader, checks.collect()).await;
    }
}

pub async fn note_expiry_for_a_file(reader: &Arc<Reader>, slice: &Slice) {
    let days = DAYS_CHECKED_FOR_A_FILE.div_ceil(slice.series().len().max(1));
    let checks = slice
        .each_series()
        .map(|series| async move { expired_days(reader, &series, days).await });
    note(reader, checks.collect()).await;
}

async fn note(reader: &Reader, checks: Vec<impl Future<Output = Option<TimeRange>>>) {
    let expired: Vec<Option<TimeRange>> = stream::iter(checks)
        .buffer_unordered(LOOKUPS_AT_ONCE)
        .collect()
        .await;
    let expired = expired.into_iter().flatten().reduce(TimeRange::hull);
    reader.findings.note_all(expired.map(rows_expired));
}

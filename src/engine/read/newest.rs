//! The newest row of each of many series, searched for within the limits.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use futures::{StreamExt, TryStreamExt, stream};

use super::expiry::{Tally, expired_range_of_rows};
use super::raw::{self, LOOKUPS_AT_ONCE};
use super::reader::Reader;
use super::slice::Slice;
use crate::answer::error::Result;
use crate::engine::notes;
use crate::table::batch::Batch;
use crate::time::{Order, TimeRange};

/// A search gives up only after this many buckets of each silent series, such as a holiday's.
const BUCKETS_OF_A_PAUSE: usize = 8;
/// Expiry strikes a whole table, so this many silent series are enough to show it.
const MOST_CHECKED_FOR_EXPIRY: usize = 200;

struct Search {
    /// It has one series.
    slice: Slice,
    found: Option<Batch>,
    has_rows: AtomicBool,
}

/// For each series, the newest wanted row in the range, as a batch of one.
///
/// A search that could exceed the limit on partitions goes back in rounds. It is refused once a
/// tenth of that limit has been read in vain, and not when all of it has.
pub async fn newest_rows(
    reader: &Arc<Reader>,
    slice: &Slice,
    is_wanted: impl Fn(&Batch, usize) -> bool + Copy + Send + Sync,
) -> Result<Vec<Option<Batch>>> {
    let bounds = &reader.bounds;
    let table = slice.table();
    let most = bounds.limits.max_partitions;
    bounds
        .limits
        .check_partitions(slice.partitions_per_bucket())?;
    let start = |slice: Slice| Search {
        slice,
        found: None,
        has_rows: AtomicBool::new(false),
    };
    let mut searches: Vec<Search> = slice.each_series().map(start).collect();
    let mut unread = slice.range;
    let mut read_in_vain = 0;
    let mut buckets = 1;
    while !unread.is_empty() {
        let mut open: Vec<&mut Search> = searches
            .iter_mut()
            .filter(|search| search.found.is_none())
            .collect();
        let at_worst = reader.stats().partitions + bounds.partitions(table, open.len(), unread);
        let mut round = unread;
        if at_worst > most {
            let per_bucket = (open.len() * table.shard_values().len()).max(1);
            let patience = (per_bucket * BUCKETS_OF_A_PAUSE).clamp(most / 10, most / 2);
            if read_in_vain > patience {
                bounds.limits.check_look_back(at_worst)?;
            }
            buckets = buckets.min(patience.saturating_sub(read_in_vain) / per_bucket + 1);
            let oldest = table.buckets(unread, Order::Desc).take(buckets).last();
            round.from = oldest.map_or(unread.from, |(_, part)| part.from);
        }
        let rows = search_round(reader, &open, round, is_wanted).await?;
        for (search, row) in open.iter_mut().zip(rows) {
            search.found = row;
        }
        if open.iter().any(|search| search.found.is_some()) {
            read_in_vain = 0;
        } else {
            read_in_vain += bounds.partitions(table, open.len(), round);
        }
        unread.to = round.from;
        buckets *= 2;
    }
    note_expiry(reader, &searches).await;
    Ok(searches.into_iter().map(|search| search.found).collect())
}

async fn search_round(
    reader: &Arc<Reader>,
    searches: &[&mut Search],
    range: TimeRange,
    is_wanted: impl Fn(&Batch, usize) -> bool + Copy + Send + Sync,
) -> Result<Vec<Option<Batch>>> {
    let lookups = stream::iter(0..searches.len()).map(|index| {
        let search = &*searches[index];
        raw::find(
            reader,
            search.slice.during(range),
            Order::Desc,
            move |batch, row| {
                search.has_rows.store(true, Relaxed);
                is_wanted(batch, row)
            },
        )
    });
    lookups.buffered(LOOKUPS_AT_ONCE).try_collect().await
}

async fn note_expiry(reader: &Arc<Reader>, searches: &[Search]) {
    let silent = searches
        .iter()
        .filter(|search| !search.has_rows.load(Relaxed));
    let silent: Vec<Slice> = silent
        .take(MOST_CHECKED_FOR_EXPIRY)
        .map(|search| search.slice.clone())
        .collect();
    let checks = stream::iter(silent)
        .map(|slice| async move { expired_range_of_rows(reader, &slice, Tally::default()).await });
    let expired: Vec<Option<TimeRange>> = checks.buffered(LOOKUPS_AT_ONCE).collect().await;
    if let Some(range) = expired.into_iter().flatten().reduce(TimeRange::hull) {
        reader.findings.note(notes::rows_expired(range));
    }
}

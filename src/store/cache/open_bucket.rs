//! The older rows of a bucket that is still being written. With those kept, a live chart's refresh
//! reads only what is new.

use async_stream::try_stream;
use futures::stream;
use futures::{StreamExt, TryStreamExt};

use super::shelf::{Entry, Shelf, id_of};
use crate::store::scan::Scan;
use crate::table::batch::{Batch, Batches};
use crate::time::{self, MINUTE, Order, SECOND, TimeRange};

/// Newer rows are always read again, since writers are seldom quite in order.
const UNSETTLED: i64 = MINUTE;
/// An entry grows once this much more has settled.
const SMALLEST_GROWTH: i64 = 20 * SECOND;
/// Fewer rows than this are read about as quickly as the last of them alone.
const FEWEST_ROWS: usize = 200;
/// A partition has one such entry, whatever its range.
const ANY_RANGE: TimeRange = TimeRange::new(0, 0);

/// Serves an ascending scan. `read` is asked for what is not kept.
pub fn scan(shelf: &Shelf, scan: Scan, read: impl FnOnce(Scan) -> Batches) -> Batches {
    let settled = time::now() - UNSETTLED;
    let known = shelf.get(&id_of(&scan, ANY_RANGE));
    let known =
        known.filter(|entry| !scan.caller.is_fresh && entry.range.contains(scan.range.from));
    let (kept, from) = known
        .as_ref()
        .map_or((Vec::new(), scan.range.from), |entry| {
            (entry.serve(&scan), entry.range.to)
        });
    let range = TimeRange::new(from, scan.range.to);
    if range.is_empty() {
        return stream::iter(kept).map(Ok).boxed();
    }
    let mut newer = read(Scan {
        range,
        ..scan.clone()
    });
    if range.to >= settled && settled - from >= SMALLEST_GROWTH {
        // An entry that grows keeps its age, so its old rows are still read again in time.
        let entry = known.map_or_else(|| Entry::empty(&scan), |entry| (*entry).clone());
        newer = keeping(shelf.clone(), &scan, (entry, settled), newer);
    }
    followed_by(kept, newer)
}

/// The newer rows are asked for first, so that a read which starts early has them in time.
fn followed_by(kept: Vec<Batch>, mut newer: Batches) -> Batches {
    try_stream! {
        let mut next = newer.try_next().await?;
        for page in kept {
            yield page;
        }
        while let Some(page) = next {
            yield page;
            next = newer.try_next().await?;
        }
    }
    .boxed()
}

/// Adds the settled rows to an entry. It ends with the last of them, so the rows of a writer that lags
/// still show at once.
fn keeping(
    shelf: Shelf,
    scan: &Scan,
    (entry, settled): (Entry, i64),
    mut pages: Batches,
) -> Batches {
    let (id, known_pages) = (id_of(scan, ANY_RANGE), entry.pages.len());
    let mut entry = Some(entry);
    try_stream! {
        while let Some(page) = pages.try_next().await? {
            let old = page.within(TimeRange::new(i64::MIN, settled));
            if !old.is_empty() {
                shelf.add_page(&mut entry, old);
            }
            yield page;
        }
        if let Some(mut entry) = entry
            && entry.pages.iter().map(Batch::len).sum::<usize>() >= FEWEST_ROWS
            && let Some(last) = entry.pages[known_pages..].last().and_then(|page| page.final_time(Order::Asc))
        {
            entry.range.to = last + 1;
            shelf.put(id, entry, Order::Asc);
        }
    }
    .boxed()
}

//! A store that wraps a store: it keeps whole closed buckets, and lets identical reads share one
//! query.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use async_stream::try_stream;
use futures::future::{BoxFuture, Shared, WeakShared};
use futures::stream::{self, BoxStream};
use futures::{FutureExt, StreamExt, TryStreamExt};
use parking_lot::Mutex;

use super::freshness::Freshness;
use super::scan::{Caller, Scan};
use super::{LatestRead, Store};
use crate::answer::error::Result;
use crate::metrics::METRICS;
use crate::table::Table;
use crate::table::batch::{Batch, Batches};
use crate::table::cell::Key;
use crate::table::key::SeriesKey;
use crate::table::latest::{LatestPoint, LatestTable};
use crate::table::schema::AnyTable;
use crate::time::{self, Order, TimeRange};

/// A read is shared for this many pages at most, which bounds what a slow reader keeps alive.
const SHARED_PAGES: usize = 64;
/// No bucket may take more than this fraction of the cache.
const LARGEST_SHARE: usize = 8;
const ENTRY_OVERHEAD_BYTES: usize = 256;

/// (the table's address, partition key, the range that is kept). A cache is made anew whenever its
/// tables are.
type BucketId = (usize, Vec<Key>, TimeRange);
type ReadId = (BucketId, TimeRange, Order, Option<usize>);

struct Kept {
    read_at: Instant,
    /// Ascending.
    pages: Vec<Batch>,
    bytes: usize,
}

/// The rest of a read. Whichever reader polls it drives it, so none depends on another.
type Link = Shared<PendingPage>;
type PendingPage = BoxFuture<'static, Result<Option<Page>>>;

#[derive(Clone)]
struct Page(Batch, Link);

fn link(mut pages: Batches) -> Link {
    async move { Ok(pages.try_next().await?.map(|page| Page(page, link(pages)))) }
        .boxed()
        .shared()
}

fn id_of(scan: &Scan, unit: TimeRange) -> BucketId {
    (
        Arc::as_ptr(&scan.table) as usize,
        scan.partition.clone(),
        unit,
    )
}

/// Reading the rest of a bucket then at most doubles the cost.
fn covers_half(scan: &Scan) -> bool {
    scan.range.len() * 2 >= scan.bucket_range.len()
}

/// What is kept as one entry: the bucket, or for a small part of a derived one, its whole days.
fn unit_of(scan: &Scan) -> TimeRange {
    if scan.table.is_derived && !covers_half(scan) {
        scan.range.whole_days().intersect(scan.bucket_range)
    } else {
        scan.bucket_range
    }
}

#[derive(Clone)]
pub struct Cache(Arc<State>);

struct State {
    store: Arc<dyn Store>,
    freshness: Freshness,
    kept: moka::sync::Cache<BucketId, Arc<Kept>>,
    in_flight: Mutex<HashMap<ReadId, WeakShared<PendingPage>>>,
}

impl Cache {
    pub fn new(store: Arc<dyn Store>, freshness: Freshness) -> Self {
        let kept = moka::sync::Cache::builder()
            .max_capacity(freshness.cache_bytes() as u64)
            .weigher(|_, kept: &Arc<Kept>| u32::try_from(kept.bytes).unwrap_or(u32::MAX))
            .time_to_live(
                freshness
                    .cache_lifetime
                    .min(Duration::from_secs(u32::MAX.into())),
            )
            .build();
        Self(Arc::new(State {
            store,
            freshness,
            kept,
            in_flight: Mutex::default(),
        }))
    }
}

impl State {
    fn hit(&self, scan: &Scan) -> Option<Batches> {
        let unit = unit_of(scan);
        let kept_as = |range: TimeRange| {
            let kept = self.kept.get(&id_of(scan, range))?;
            (kept.read_at.elapsed() < self.freshness.cache_lifetime).then_some(kept)
        };
        let as_days = (unit != scan.bucket_range).then(|| kept_as(unit)).flatten();
        let entries = kept_as(scan.bucket_range).into_iter().chain(as_days);
        let Some(kept) = entries.max_by_key(|kept| kept.read_at) else {
            METRICS.cache_misses.inc();
            return None;
        };
        METRICS.cache_hits.inc();
        scan.caller.cached_partitions.fetch_add(1, Relaxed);
        let pages = scan
            .order
            .indices(kept.pages.len())
            .map(|page| kept.pages[page].within(scan.range));
        Some(
            stream::iter(
                pages
                    .filter(|page| !page.is_empty())
                    .map(Ok)
                    .collect::<Vec<_>>(),
            )
            .boxed(),
        )
    }

    /// Reads a whole bucket, and keeps it if the read comes to its end.
    fn fill(self: Arc<Self>, id: BucketId, scan: Scan) -> Batches {
        try_stream! {
            let order = scan.order;
            let key_bytes: usize = id.1.iter().map(|key| key.to_string().len()).sum();
            let bytes = ENTRY_OVERHEAD_BYTES + key_bytes;
            let mut whole = Some(Kept { read_at: Instant::now(), pages: Vec::new(), bytes });
            let mut pages = self.store.scan(scan);
            while let Some(page) = pages.try_next().await? {
                if let Some(kept) = &mut whole {
                    kept.bytes += page.bytes();
                    kept.pages.push(page.clone());
                }
                whole.take_if(|kept| kept.bytes > self.freshness.cache_bytes() / LARGEST_SHARE);
                yield page;
            }
            if let Some(mut kept) = whole {
                if order == Order::Desc {
                    kept.pages.reverse();
                }
                self.kept.insert(id, Arc::new(kept));
                self.kept.run_pending_tasks();
                METRICS.cache_bytes.set(self.kept.weighted_size() as i64);
            }
        }
        .boxed()
    }

    /// A read of an open bucket can be joined only until its first page has come.
    fn join_or_start(self: &Arc<Self>, id: BucketId, scan: Scan, is_cacheable: bool) -> Link {
        let read_id = (id.clone(), scan.range, scan.order, scan.wanted_rows);
        let mut in_flight = self.in_flight.lock();
        let running = in_flight.get(&read_id).and_then(WeakShared::upgrade);
        if let Some(first) = running
            .filter(|first| !scan.caller.is_fresh && (is_cacheable || first.peek().is_none()))
        {
            METRICS.shared_reads.inc();
            return first;
        }
        if in_flight.len() == in_flight.capacity() {
            in_flight.retain(|_, first| first.upgrade().is_some());
            let running = in_flight.len();
            in_flight.reserve(running);
        }
        let fills = is_cacheable && scan.range == scan.bucket_range;
        let first = link(if fills {
            self.clone().fill(id, scan)
        } else {
            self.store.scan(scan)
        });
        in_flight.extend(first.downgrade().map(|weak| (read_id, weak)));
        first
    }
}

impl Store for Cache {
    fn scan(&self, scan: Scan) -> Batches {
        let state = self.0.clone();
        let is_derived = scan.table.is_derived;
        let is_cacheable = is_derived
            || scan.bucket_range.to + time::millis(state.freshness.cache_closed_after)
                <= time::now();
        if is_cacheable
            && !scan.caller.is_fresh
            && let Some(hit) = state.hit(&scan)
        {
            return hit;
        }
        if scan.caller.is_bulk {
            return state.store.scan(scan);
        }
        let unit = unit_of(&scan);
        let widens =
            is_cacheable && scan.wanted_rows.is_none() && (is_derived || covers_half(&scan));
        let id = id_of(&scan, unit);
        let read = Scan {
            range: if widens { unit } else { scan.range },
            bucket_range: unit,
            ..scan.clone()
        };
        try_stream! {
            // Holding the first link keeps the read open to latecomers.
            let first = state.join_or_start(id, read, is_cacheable);
            let mut next = first.clone();
            let mut unread = scan.range;
            for _ in 0..SHARED_PAGES {
                let Some(Page(page, rest)) = next.await? else { return };
                next = rest;
                if let Some(time) = page.final_time(scan.order) {
                    unread = unread.beyond(time, scan.order);
                }
                let page = page.within(scan.range);
                if !page.is_empty() {
                    yield page;
                }
            }
            drop((first, next));
            let mut pages = state.store.scan(Scan { range: unread, ..scan });
            while let Some(page) = pages.try_next().await? {
                yield page;
            }
        }
        .boxed()
    }

    fn partition_keys(
        &self,
        table: Arc<Table>,
        times: TimeRange,
        caller: Arc<Caller>,
    ) -> BoxStream<'static, Result<(Arc<SeriesKey>, i64)>> {
        self.0.store.partition_keys(table, times, caller)
    }

    fn latest(
        &self,
        read: LatestRead,
        caller: Arc<Caller>,
    ) -> BoxFuture<'static, Result<Vec<LatestPoint>>> {
        self.0.store.latest(read, caller)
    }

    fn check(&self, table: AnyTable) -> BoxFuture<'static, Result<()>> {
        self.0.store.check(table)
    }

    fn sites(
        &self,
        table: Arc<LatestTable>,
        caller: Arc<Caller>,
    ) -> BoxFuture<'static, Result<Vec<Key>>> {
        self.0.store.sites(table, caller)
    }
}

//! A store that wraps a store: it keeps rows that have settled, and lets identical reads share one
//! query.

mod open_bucket;
mod shelf;

use std::collections::HashMap;
use std::sync::Arc;

use self::shelf::{Entry, EntryId, Shelf, id_of};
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
use crate::store::scan::Purpose;
use crate::table::Table;
use crate::table::batch::{Batch, Batches};
use crate::table::cell::Key;
use crate::table::key::SeriesKey;
use crate::table::latest::{LatestPoint, LatestTable};
use crate::table::schema::AnyTable;
use crate::time::{self, Order, TimeRange};

/// A read is shared for this many pages at most, which bounds what a slow reader keeps alive.
const SHARED_PAGES: usize = 64;

type ReadId = (EntryId, TimeRange, Order, Option<usize>);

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

/// Reading the rest of a bucket then at most doubles the cost.
fn covers_half(scan: &Scan) -> bool {
    scan.range.len() * 2 >= scan.bucket_range.len()
}

/// What is kept as one entry: the bucket, the whole days of a small part of a derived one, or a hole.
fn unit_of(scan: &Scan) -> TimeRange {
    if covers_half(scan) {
        scan.bucket_range
    } else if scan.table.is_derived {
        scan.range.whole_days().intersect(scan.bucket_range)
    } else if scan.purpose == Purpose::Hole {
        scan.range
    } else {
        scan.bucket_range
    }
}

#[derive(Clone)]
pub struct Cache(Arc<State>);

struct State {
    store: Arc<dyn Store>,
    freshness: Freshness,
    shelf: Shelf,
    in_flight: Mutex<HashMap<ReadId, WeakShared<PendingPage>>>,
}

impl Cache {
    pub fn new(store: Arc<dyn Store>, freshness: Freshness) -> Self {
        let shelf = Shelf::new(&freshness);
        Self(Arc::new(State {
            store,
            freshness,
            shelf,
            in_flight: Mutex::default(),
        }))
    }
}

impl State {
    fn hit(&self, scan: &Scan) -> Option<Batches> {
        let unit = unit_of(scan);
        let kept_as = |range: TimeRange| self.shelf.get(&id_of(scan, range));
        let as_days = (unit != scan.bucket_range).then(|| kept_as(unit)).flatten();
        let entries = kept_as(scan.bucket_range).into_iter().chain(as_days);
        let Some(entry) = entries.max_by_key(|entry| entry.read_at) else {
            METRICS.cache_misses.inc();
            return None;
        };
        Some(stream::iter(entry.serve(scan)).map(Ok).boxed())
    }

    /// Reads a whole bucket, and keeps it if the read comes to its end.
    fn fill(self: Arc<Self>, id: EntryId, scan: Scan) -> Batches {
        try_stream! {
            let order = scan.order;
            let mut whole = Some(Entry::empty(&scan));
            let mut pages = self.store.scan(scan);
            while let Some(page) = pages.try_next().await? {
                self.shelf.add_page(&mut whole, page.clone());
                yield page;
            }
            if let Some(entry) = whole {
                self.shelf.put(id, entry, order);
            }
        }
        .boxed()
    }

    /// A read of an open bucket can be joined only until its first page has come.
    fn join_or_start(self: &Arc<Self>, id: EntryId, scan: Scan, is_cacheable: bool) -> Link {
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

    /// Reads from the store, together with any identical scan that is in flight.
    fn shared_scan(self: Arc<Self>, scan: Scan, is_cacheable: bool) -> Batches {
        let unit = if is_cacheable {
            unit_of(&scan)
        } else {
            scan.bucket_range
        };
        let widens = is_cacheable
            && scan.wanted_rows.is_none()
            && (scan.table.is_derived || covers_half(&scan));
        let id = id_of(&scan, unit);
        let read = Scan {
            range: if widens { unit } else { scan.range },
            bucket_range: unit,
            ..scan.clone()
        };
        try_stream! {
            // Holding the first link keeps the read open to latecomers.
            let first = self.join_or_start(id, read, is_cacheable);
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
            let mut pages = self.store.scan(Scan { range: unread, ..scan });
            while let Some(page) = pages.try_next().await? {
                yield page;
            }
        }
        .boxed()
    }
}

impl Store for Cache {
    fn scan(&self, scan: Scan) -> Batches {
        let state = self.0.clone();
        let settled = time::now() - time::millis(state.freshness.cache_closed_after);
        let is_cacheable = scan.table.is_derived || scan.bucket_range.to <= settled;
        if is_cacheable
            && !scan.caller.is_fresh
            && let Some(hit) = state.hit(&scan)
        {
            return hit;
        }
        if scan.caller.is_bulk {
            return state.store.scan(scan);
        }
        if scan.purpose == Purpose::Figures && !is_cacheable {
            return open_bucket::scan(&self.0.shelf, scan, |scan| state.shared_scan(scan, false));
        }
        state.shared_scan(scan, is_cacheable)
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

//! One request's door to the store. It counts what is read, and enforces the limits on that.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use async_stream::try_stream;
use futures::StreamExt;
use futures::future::BoxFuture;
use futures::stream::{self, BoxStream};

use super::findings::Findings;
use super::prefetch::{Pace, read_ahead};
use crate::answer::error::Result;
use crate::answer::notes::Stats;
use crate::archive::served::ServedArchive;
use crate::engine::budget::bounds::Bounds;
use crate::engine::budget::limits::Limits;
use crate::metrics::METRICS;
use crate::store::scan::{Caller, Lane, LikelyEmpty, Purpose, Room, Scan};
use crate::store::{LatestRead, Store};
use crate::table::Table;
use crate::table::batch::Batches;
use crate::table::bucket::Bucket;
use crate::table::cell::Key;
use crate::table::key::SeriesKey;
use crate::table::latest::LatestPoint;
use crate::table::schema::AnyTable;
use crate::table::set::TableSet;
use crate::time::{self, Order, TimeRange};

/// The runtime lets other work run after some hundred turns.
const ROWS_OF_A_TURN: usize = 500;

#[derive(Clone)]
pub struct Backend {
    pub store: Arc<dyn Store>,
    /// The tables that the store really has.
    pub tables: Arc<TableSet>,
    /// Where raw rows are read that have gone from the store.
    pub archive: Option<Arc<ServedArchive>>,
}

impl Backend {
    pub fn new(store: Arc<dyn Store>, tables: TableSet) -> Self {
        Self {
            store,
            tables: Arc::new(tables),
            archive: None,
        }
    }
}

#[derive(Clone, Copy, Default)]
pub struct ReadOptions {
    /// It is an export or a job, which reads too much to be worth caching.
    pub is_bulk: bool,
    /// Skips the cache and the reads already in flight.
    pub is_fresh: bool,
    /// Lists a failed read instead of failing.
    pub is_partial: bool,
    /// Reads no seal, and no cached row of an open bucket.
    pub is_raw: bool,
}

pub struct Partition<'a> {
    pub table: &'a Arc<Table>,
    pub key: &'a SeriesKey,
    pub bucket: &'a Bucket,
    pub shard: i64,
    pub purpose: Purpose,
    pub likely_empty: Option<Arc<LikelyEmpty>>,
}

pub struct Reader {
    pub bounds: Bounds,
    pub findings: Findings,
    pub options: ReadOptions,
    backend: Backend,
    caller: Arc<Caller>,
    started: Instant,
    /// It differs from that of every other reader.
    pub number: u64,
    partitions: AtomicUsize,
    rows_read: AtomicUsize,
    /// Those of seals. They stand for raw ones, so no limit counts them.
    sealed_partitions: AtomicUsize,
    /// The sum of its `Holding`s.
    held_bytes: AtomicUsize,
}

impl Reader {
    /// `lane` bounds the page reads that it has in flight.
    pub fn new(
        backend: Backend,
        limits: Limits,
        lane: Arc<Lane>,
        options: ReadOptions,
        room: Room,
    ) -> Arc<Self> {
        Arc::new(Self {
            bounds: Bounds {
                limits,
                now: time::now(),
                archive: backend.archive.as_ref().map(|archive| archive.known()),
            },
            findings: Findings::new(options.is_partial),
            options,
            backend,
            caller: Caller::new(lane, options.is_fresh, options.is_bulk, room),
            started: Instant::now(),
            number: fastrand::u64(..),
            partitions: AtomicUsize::new(0),
            rows_read: AtomicUsize::new(0),
            sealed_partitions: AtomicUsize::new(0),
            held_bytes: AtomicUsize::new(0),
        })
    }

    /// A reader for reads that are no part of the answer, and so of its statistics and findings.
    pub fn aside(&self) -> Arc<Self> {
        self.aside_with(self.options)
    }

    /// The same, for reads that the answer rests on. So it passes over no failure, even for a partial answer.
    pub fn strictly_aside(&self) -> Arc<Self> {
        self.aside_with(ReadOptions {
            is_partial: false,
            ..self.options
        })
    }

    fn aside_with(&self, options: ReadOptions) -> Arc<Self> {
        Self::new(
            self.backend.clone(),
            self.bounds.limits.clone(),
            self.caller.lane.clone(),
            options,
            self.caller.room.clone(),
        )
    }

    pub fn tables(&self) -> &TableSet {
        &self.backend.tables
    }

    pub fn archive(&self) -> Option<&ServedArchive> {
        self.backend.archive.as_deref()
    }

    pub fn is_fresh(&self) -> bool {
        self.options.is_fresh
    }

    pub fn stats(&self) -> Stats {
        Stats {
            partitions: self.partitions.load(Relaxed) + self.sealed_partitions.load(Relaxed),
            rows_read: self.rows_read.load(Relaxed),
            cached_partitions: self.caller.cached_partitions.load(Relaxed),
            elapsed_ms: self.started.elapsed().as_micros() as f64 / 1e3,
        }
    }

    /// Starts reading a partition at once. Its rows are counted as they are taken.
    pub fn open(
        self: &Arc<Self>,
        partition: Partition<'_>,
        range: TimeRange,
        order: Order,
        pace: Pace,
    ) -> Batches {
        let opened = self.partitions.fetch_add(1, Relaxed) + 1;
        if let Err(refusal) = self.bounds.limits.check_partitions(opened) {
            return stream::iter([Err(refusal)]).boxed();
        }
        self.scan(partition, range, order, pace, self.caller.clone())
    }

    /// Like `open`, for a second read of what counts as one partition. Its rows are still counted.
    pub fn open_uncounted(
        self: &Arc<Self>,
        partition: Partition<'_>,
        range: TimeRange,
        order: Order,
        pace: Pace,
    ) -> Batches {
        let lane = self.caller.lane.clone();
        let caller = Caller::new(
            lane,
            self.options.is_fresh,
            self.options.is_bulk,
            self.caller.room.clone(),
        );
        self.scan(partition, range, order, pace, caller)
    }

    fn scan(
        self: &Arc<Self>,
        partition: Partition<'_>,
        range: TimeRange,
        order: Order,
        pace: Pace,
        caller: Arc<Caller>,
    ) -> Batches {
        METRICS.partitions.inc();
        let Partition {
            table,
            key,
            bucket,
            shard,
            purpose,
            likely_empty,
        } = partition;
        let scan = Scan {
            table: table.clone(),
            partition: table.partition_key(key, bucket, shard),
            bucket_range: bucket.range,
            range,
            order,
            wanted_rows: pace.wanted_rows(),
            purpose,
            likely_empty,
            caller,
        };
        let reader = self.clone();
        let mut batches = read_ahead(self.backend.store.scan(scan), pace);
        try_stream! {
            while let Some(batch) = batches.next().await {
                let batch = batch?;
                reader.count_rows(batch.len()).await?;
                yield batch;
            }
        }
        .boxed()
    }

    /// Counts rows as they are taken.
    pub async fn count_rows(&self, rows: usize) -> Result<()> {
        METRICS.rows_read.inc_by(rows as u64);
        let total = self.rows_read.fetch_add(rows, Relaxed) + rows;
        self.bounds.limits.check_rows_read(total)?;
        // Cached batches are always ready, and the deadline needs a chance to fire.
        for _ in 0..=rows / ROWS_OF_A_TURN {
            tokio::task::coop::consume_budget().await;
        }
        Ok(())
    }

    /// Counts the partitions of seals that a reader has opened aside, since they have turned out to serve.
    pub fn count_seals_of(&self, aside: &Self) {
        let Stats {
            partitions,
            cached_partitions,
            ..
        } = aside.stats();
        self.sealed_partitions.fetch_add(partitions, Relaxed);
        self.caller
            .cached_partitions
            .fetch_add(cached_partitions, Relaxed);
    }

    /// Tells the budget what a list has come to.
    pub fn make_room(&self, bytes: usize) -> Result<()> {
        (self.caller.room)(bytes)
    }

    /// Fails if the store can tell that some reads of a table would.
    pub fn check(&self, table: AnyTable) -> BoxFuture<'static, Result<()>> {
        self.backend.store.check(table)
    }

    /// A site's points from the latest table: the named ones, or with no name, all.
    pub fn latest(
        &self,
        site: Key,
        points: Vec<Key>,
    ) -> Result<BoxFuture<'static, Result<Vec<LatestPoint>>>> {
        let table = self.tables().latest()?.clone();
        Ok(self.backend.store.latest(
            LatestRead {
                table,
                site,
                points,
            },
            self.caller.clone(),
        ))
    }

    /// The sites of the latest table.
    pub fn sites(&self) -> Result<BoxFuture<'static, Result<Vec<Key>>>> {
        Ok(self
            .backend
            .store
            .sites(self.tables().latest()?.clone(), self.caller.clone()))
    }

    /// For every partition with a row in `times`, and perhaps others: its series, and a time
    /// within its bucket.
    pub fn partition_keys(
        &self,
        table: &Arc<Table>,
        times: TimeRange,
    ) -> BoxStream<'static, Result<(Arc<SeriesKey>, i64)>> {
        self.backend
            .store
            .partition_keys(table.clone(), times, self.caller.clone())
    }

    /// A row that a walk has met in the wrong bucket: its series and time.
    pub fn misfiled_row(&self) -> Option<&(Arc<SeriesKey>, i64)> {
        self.caller.misfiled.get()
    }
}

/// Memory that a part of a request holds for a while, and that its plan could not foresee.
pub struct Holding {
    reader: Arc<Reader>,
    bytes: usize,
}

impl Holding {
    pub fn new(reader: &Arc<Reader>) -> Self {
        Self {
            reader: reader.clone(),
            bytes: 0,
        }
    }

    /// Tells the budget, which may refuse what all of the request's holdings then come to.
    pub fn grow_to(&mut self, bytes: usize) -> Result<()> {
        let more = bytes.saturating_sub(self.bytes);
        self.bytes += more;
        self.reader
            .make_room(self.reader.held_bytes.fetch_add(more, Relaxed) + more)
    }
}

impl Drop for Holding {
    fn drop(&mut self) {
        self.reader.held_bytes.fetch_sub(self.bytes, Relaxed);
    }
}

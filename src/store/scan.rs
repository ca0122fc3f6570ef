//! One read of one partition.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use tokio::sync::{OnceCell, Semaphore};

use crate::answer::error::Result;
use crate::table::Table;
use crate::table::bucket::{Bucket, BucketRule};
use crate::table::cell::Key;
use crate::table::key::SeriesKey;
use crate::time::{Order, TimeRange};

/// What rows are read for, which decides what the cache may keep of them.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// For themselves. Only whole closed buckets are kept.
    Rows,
    /// For figures, which a live chart asks for again and again. The older rows of an open bucket are kept too.
    Figures,
    /// For a hole of a seal. It is kept however small it is.
    Hole,
}

#[derive(Clone)]
pub struct Scan {
    pub table: Arc<Table>,
    /// The values of `Table::partition_columns`.
    pub partition: Vec<Key>,
    /// The time that the partition holds, of which `range` is a part.
    pub bucket_range: TimeRange,
    pub range: TimeRange,
    pub order: Order,
    /// Set when the caller may stop after about this many rows. It sizes pages and never ends the
    /// scan.
    pub wanted_rows: Option<usize>,
    pub purpose: Purpose,
    pub likely_empty: Option<Arc<LikelyEmpty>>,
    pub caller: Arc<Caller>,
}

impl Scan {
    /// Of a series' first row in each partition that a range touches, for a check that has no `Reader`.
    pub fn of_first_rows(
        table: &Arc<Table>,
        series: &SeriesKey,
        range: TimeRange,
        caller: &Arc<Caller>,
    ) -> Vec<Self> {
        let of_shard = |bucket: &Bucket, range: TimeRange, shard: i64| Self {
            table: table.clone(),
            partition: table.partition_key(series, bucket, shard),
            bucket_range: bucket.range,
            range,
            order: Order::Asc,
            wanted_rows: Some(1),
            purpose: Purpose::Rows,
            likely_empty: None,
            caller: caller.clone(),
        };
        let mut scans = Vec::new();
        for (bucket, range) in table.buckets(range, Order::Asc) {
            let shards = table.shard_values().iter();
            scans.extend(shards.map(|&shard| of_shard(&bucket, range, shard)));
        }
        scans
    }
}

/// Partitions that differ only in their one bucket column, and whose rows have probably expired. A store may
/// ask about them all at once, and then need not read each.
pub struct LikelyEmpty {
    /// The values of that column. There are `MOST_BUCKETS` at most.
    pub buckets: Vec<Key>,
    pub is_empty: OnceCell<bool>,
}

impl LikelyEmpty {
    /// Whether one column tells a bucket's partition.
    pub fn suits(table: &Table) -> bool {
        let is_plain = |rule: &BucketRule| rule.columns.len() == 1 && !rule.has_overflow();
        table.bucket.as_ref().is_some_and(is_plain) && !table.placement.is_partition_shared
    }

    /// Hosted clusters commonly refuse a statement that names over 20 partitions.
    pub const MOST_BUCKETS: usize = 16;
}

/// What all the scans of one request share.
pub struct Caller {
    pub lane: Arc<Lane>,
    /// Skips the cache and reads already in flight.
    pub is_fresh: bool,
    /// Reads too much to be worth caching or sharing.
    pub is_bulk: bool,
    pub cached_partitions: AtomicUsize,
    pub room: Room,
    /// The first row that a walk met in a partition where no read finds it: its series and time.
    pub misfiled: OnceLock<(Arc<SeriesKey>, i64)>,
}

impl Caller {
    pub fn new(lane: Arc<Lane>, is_fresh: bool, is_bulk: bool, room: Room) -> Arc<Self> {
        Arc::new(Self {
            lane,
            is_fresh,
            is_bulk,
            cached_partitions: AtomicUsize::new(0),
            room,
            misfiled: OnceLock::new(),
        })
    }
}

/// It is told how many bytes a list of unknown length has come to, and may refuse them.
pub type Room = Arc<dyn Fn(usize) -> Result<()> + Send + Sync>;

/// For work that is outside the service's memory budget.
pub fn any_room() -> Room {
    Arc::new(|_| Ok(()))
}

/// One caller's share of the page reads in flight.
pub struct Lane {
    pub permits: Semaphore,
    /// How many more pages it may read before it counts as long.
    short_for: AtomicUsize,
    /// Whether its reads show in the metrics.
    pub is_counted: bool,
}

impl Lane {
    const PAGES_OF_A_SHORT_READ: usize = 64;

    /// For a job, or for a statement of the store's own.
    pub fn new(permits: usize) -> Arc<Self> {
        Self::with(permits, usize::MAX, true)
    }

    /// For the reads that give the metrics, which must not move them.
    pub fn uncounted(permits: usize) -> Arc<Self> {
        Self::with(permits, usize::MAX, false)
    }

    /// For requests. Those that read much leave room for those that read little.
    pub fn giving_way(permits: usize) -> Arc<Self> {
        Self::with(permits, Self::PAGES_OF_A_SHORT_READ, true)
    }

    fn with(permits: usize, short_for: usize, is_counted: bool) -> Arc<Self> {
        Arc::new(Self {
            permits: Semaphore::new(permits),
            short_for: AtomicUsize::new(short_for),
            is_counted,
        })
    }

    /// Counts a page, and says whether it is one of a long read.
    pub fn count_page(&self) -> bool {
        self.short_for
            .fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1))
            .is_err()
    }
}

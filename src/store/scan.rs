//! One read of one partition.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use tokio::sync::Semaphore;

use crate::table::Table;
use crate::table::cell::Key;
use crate::time::{Order, TimeRange};

#[derive(Clone, Debug)]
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
    pub caller: Arc<Caller>,
}

/// What all the scans of one request share.
#[derive(Debug)]
pub struct Caller {
    /// Bounds this caller's share of the page reads in flight.
    pub lane: Arc<Semaphore>,
    /// Skips the cache and reads already in flight.
    pub is_fresh: bool,
    /// Reads too much to be worth caching or sharing.
    pub is_bulk: bool,
    pub cached_partitions: AtomicUsize,
}

impl Caller {
    pub fn new(lane: Arc<Semaphore>, is_fresh: bool, is_bulk: bool) -> Arc<Self> {
        Arc::new(Self {
            lane,
            is_fresh,
            is_bulk,
            cached_partitions: AtomicUsize::new(0),
        })
    }
}

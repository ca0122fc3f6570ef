//! The rows that the cache keeps, within its size and its lifetime.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use crate::metrics::METRICS;
use crate::store::freshness::Freshness;
use crate::store::scan::Scan;
use crate::table::batch::Batch;
use crate::table::cell::Key;
use crate::time::{Order, TimeRange};

/// No entry may take more than this fraction of the cache.
const LARGEST_SHARE: usize = 8;
const ENTRY_OVERHEAD_BYTES: usize = 256;

/// (the table's address, partition key, the range that is kept). A cache is made anew whenever its
/// tables are.
pub type EntryId = (usize, Vec<Key>, TimeRange);

pub fn id_of(scan: &Scan, unit: TimeRange) -> EntryId {
    (
        Arc::as_ptr(&scan.table) as usize,
        scan.partition.clone(),
        unit,
    )
}

#[derive(Clone)]
pub struct Entry {
    pub read_at: Instant,
    /// It has every row of this range.
    pub range: TimeRange,
    /// Ascending, once it is on the shelf.
    pub pages: Vec<Batch>,
    bytes: usize,
}

impl Entry {
    /// For a scan that is about to start.
    pub fn empty(scan: &Scan) -> Self {
        let key_bytes: usize = scan.partition.iter().map(|key| key.to_string().len()).sum();
        Self {
            read_at: Instant::now(),
            range: scan.range,
            pages: Vec::new(),
            bytes: ENTRY_OVERHEAD_BYTES + key_bytes,
        }
    }

    /// Its pages of a scan, which counts as served from the cache.
    pub fn serve(&self, scan: &Scan) -> Vec<Batch> {
        METRICS.cache_hits.inc();
        scan.caller.cached_partitions.fetch_add(1, Relaxed);
        let pages = scan
            .order
            .indices(self.pages.len())
            .map(|page| self.pages[page].within(scan.range));
        pages.filter(|page| !page.is_empty()).collect()
    }
}

#[derive(Clone)]
pub struct Shelf {
    entries: moka::sync::Cache<EntryId, Arc<Entry>>,
    lifetime: Duration,
    largest_entry: usize,
}

impl Shelf {
    pub fn new(freshness: &Freshness) -> Self {
        let entries = moka::sync::Cache::builder()
            .max_capacity(freshness.cache_bytes() as u64)
            .weigher(|_, entry: &Arc<Entry>| u32::try_from(entry.bytes).unwrap_or(u32::MAX))
            .time_to_live(
                freshness
                    .cache_lifetime
                    .min(Duration::from_secs(u32::MAX.into())),
            )
            .build();
        Self {
            entries,
            lifetime: freshness.cache_lifetime,
            largest_entry: freshness.cache_bytes() / LARGEST_SHARE,
        }
    }

    pub fn get(&self, id: &EntryId) -> Option<Arc<Entry>> {
        self.entries
            .get(id)
            .filter(|entry| entry.read_at.elapsed() < self.lifetime)
    }

    /// Adds a page to an entry that is being read, or gives the entry up if it grows too large.
    pub fn add_page(&self, entry: &mut Option<Entry>, page: Batch) {
        if let Some(entry) = entry {
            entry.bytes += page.bytes();
            entry.pages.push(page);
        }
        entry.take_if(|entry| entry.bytes > self.largest_entry);
    }

    /// `order` is that in which its pages were read.
    pub fn put(&self, id: EntryId, mut entry: Entry, order: Order) {
        if order == Order::Desc {
            entry.pages.reverse();
        }
        self.entries.insert(id, Arc::new(entry));
        self.entries.run_pending_tasks();
        METRICS.cache_bytes.set(self.entries.weighted_size() as i64);
    }
}

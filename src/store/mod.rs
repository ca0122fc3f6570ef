//! One partition to batches, and batches to one partition.

pub mod cache;
pub mod cassandra;
#[cfg(test)]
mod contract;
pub mod embedded;
pub mod freshness;
mod instants;
pub mod scan;
pub mod throttled;
mod writing;

use std::sync::Arc;

use futures::future::BoxFuture;
use futures::stream::BoxStream;

use self::scan::{Caller, Scan};
pub use self::writing::{Nulls, Sink, Stamp, Writing, write_series};
use crate::answer::error::Result;
use crate::table::Table;
use crate::table::batch::Batches;
use crate::table::cell::Key;
use crate::table::key::SeriesKey;
use crate::table::latest::{LatestPoint, LatestTable};
use crate::table::schema::AnyTable;
use crate::time::TimeRange;

/// Nothing is read until a stream or future is polled, and dropping it stops further pages.
pub trait Store: Send + Sync {
    /// The rows of one partition within `scan.range`.
    fn scan(&self, scan: Scan) -> Batches;

    /// For every partition with a row in `times`, in any order: its series, and a time within its
    /// bucket. Where the layout cannot be narrowed by time, the other partitions come too.
    fn partition_keys(
        &self,
        table: Arc<Table>,
        times: TimeRange,
        caller: Arc<Caller>,
    ) -> BoxStream<'static, Result<(Arc<SeriesKey>, i64)>>;

    /// A site's points, or only those named, sorted by name.
    fn latest(
        &self,
        read: LatestRead,
        caller: Arc<Caller>,
    ) -> BoxFuture<'static, Result<Vec<LatestPoint>>>;

    /// The sites of the latest table, in any order.
    fn sites(
        &self,
        table: Arc<LatestTable>,
        caller: Arc<Caller>,
    ) -> BoxFuture<'static, Result<Vec<Key>>>;

    /// Fails if some reads of a table would, whether or not one has been tried.
    fn check(&self, _table: AnyTable) -> BoxFuture<'static, Result<()>> {
        Box::pin(async { Ok(()) })
    }
}

pub const MOST_NAMED_POINTS: usize = 32;

pub struct LatestRead {
    pub table: Arc<LatestTable>,
    pub site: Key,
    /// With none, it reads them all. There are `MOST_NAMED_POINTS` at most.
    pub points: Vec<Key>,
}

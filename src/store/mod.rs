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

use std::sync::Arc;

use futures::future::BoxFuture;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};

use self::scan::{Caller, Scan};
use crate::answer::error::Result;
use crate::table::Table;
use crate::table::batch::{Batch, Batches};
use crate::table::cell::Key;
use crate::table::key::SeriesKey;
use crate::table::latest::{LatestPoint, LatestTable};
use crate::table::schema::AnyTable;
use crate::time::TimeRange;

const PARTITIONS_WRITTEN_AT_ONCE: usize = 4;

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

/// Writes a series' rows into the partitions that hold them.
pub async fn write_series(
    sink: &dyn Sink,
    table: &Table,
    series: &SeriesKey,
    rows: Batch,
    nulls: Nulls,
) -> Result<()> {
    let writes = stream::iter(table.partitions_of(series, rows)).map(Ok);
    writes
        .try_for_each_concurrent(PARTITIONS_WRITTEN_AT_ONCE, |(partition, rows)| {
            sink.write(table, partition, rows, nulls)
        })
        .await
}

/// What a null cell does to a value that is already stored.
#[derive(Clone, Copy, PartialEq)]
pub enum Nulls {
    /// Leaves it, and writes no tombstone.
    Skip,
    Erase,
}

/// Writing, which `serve` never holds.
pub trait Sink: Send + Sync {
    /// Upserts rows with distinct keys into one partition.
    fn write<'a>(
        &'a self,
        table: &'a Table,
        partition: Vec<Key>,
        rows: Batch,
        nulls: Nulls,
    ) -> BoxFuture<'a, Result<()>>;

    /// Overwrites points, except any that somebody else has written since the instant `read_at`.
    fn write_latest<'a>(
        &'a self,
        table: &'a LatestTable,
        site: Key,
        points: Vec<LatestPoint>,
        read_at: std::time::SystemTime,
    ) -> BoxFuture<'a, Result<()>>;
}

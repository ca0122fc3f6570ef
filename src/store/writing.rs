//! Batches to partitions.

use futures::future::BoxFuture;
use futures::{StreamExt, TryStreamExt, stream};

use crate::answer::error::Result;
use crate::table::Table;
use crate::table::batch::Batch;
use crate::table::cell::Key;
use crate::table::key::SeriesKey;
use crate::table::latest::{LatestPoint, LatestTable};
use crate::time::TimeRange;

const PARTITIONS_WRITTEN_AT_ONCE: usize = 4;

/// What a null cell does to a value that is already stored.
#[derive(Clone, Copy, PartialEq)]
pub enum Nulls {
    /// Leaves it, and writes no tombstone.
    Skip,
    Erase,
}

/// The time of a write, in microseconds. Of two writes to a cell, the one with the later stamp stays,
/// whichever arrives last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Stamp(pub i64);

impl Stamp {
    /// Take it before the reads that a write follows from, so that a slow job never undoes a later one.
    pub fn now() -> Self {
        Self(chrono::Utc::now().timestamp_micros())
    }

    pub fn next(self) -> Self {
        Self(self.0 + 1)
    }
}

#[derive(Clone, Copy)]
pub struct Writing {
    pub nulls: Nulls,
    /// With none, it is the time at which the write is sent.
    pub stamp: Option<Stamp>,
    /// The partition's rows of this range are deleted in the same step. It needs a stamp.
    pub replaces: Option<TimeRange>,
    /// The rows expire after this many seconds. With none, the table's default holds.
    pub lifetime_s: Option<i64>,
}

impl From<Nulls> for Writing {
    fn from(nulls: Nulls) -> Self {
        Self {
            nulls,
            stamp: None,
            replaces: None,
            lifetime_s: None,
        }
    }
}

impl From<Stamp> for Writing {
    fn from(stamp: Stamp) -> Self {
        Self {
            stamp: Some(stamp),
            ..Nulls::Skip.into()
        }
    }
}

/// Writing, which `serve` never holds.
pub trait Sink: Send + Sync {
    /// Upserts rows with distinct keys into one partition.
    fn write<'a>(
        &'a self,
        table: &'a Table,
        partition: Vec<Key>,
        rows: Batch,
        writing: Writing,
    ) -> BoxFuture<'a, Result<()>>;

    /// Deletes the rows of a derived table whose primary key starts with these values. They name at
    /// least a partition.
    fn delete<'a>(&'a self, table: &'a Table, key: Vec<Key>) -> BoxFuture<'a, Result<()>>;

    /// Overwrites points, except any that somebody else has written since the instant `read_at`.
    fn write_latest<'a>(
        &'a self,
        table: &'a LatestTable,
        site: Key,
        points: Vec<LatestPoint>,
        read_at: std::time::SystemTime,
    ) -> BoxFuture<'a, Result<()>>;
}

/// Writes a series' rows into the partitions that hold them.
pub async fn write_series(
    sink: &dyn Sink,
    table: &Table,
    series: &SeriesKey,
    rows: Batch,
    writing: impl Into<Writing>,
) -> Result<()> {
    let writing = writing.into();
    let writes = stream::iter(table.partitions_of(series, rows)).map(Ok);
    writes
        .try_for_each_concurrent(PARTITIONS_WRITTEN_AT_ONCE, |(partition, rows)| {
            sink.write(table, partition, rows, writing)
        })
        .await
}

//! Finds the rows whose time lies outside the bucket of their partition. No read by time sees them.

use std::collections::HashMap;
use std::sync::Arc;

use futures::future::{BoxFuture, ready};
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use parking_lot::Mutex;

use crate::answer::error::Result;
use crate::archive::layout::sort_key;
use crate::store::scan::{Caller, Scan};
use crate::store::{LatestRead, Store};
use crate::table::Table;
use crate::table::batch::{Batch, Batches};
use crate::table::cell::Key;
use crate::table::key::SeriesKey;
use crate::table::latest::{LatestPoint, LatestTable};
use crate::time::{ALL_TIME, Order, TimeRange};

/// A store whose scans read on past each end of a bucket that they reach, at no further read.
pub struct MisfiledRows {
    store: Arc<dyn Store>,
    found: Arc<Mutex<HashMap<Arc<SeriesKey>, Vec<Batch>>>>,
}

impl MisfiledRows {
    pub fn new(store: Arc<dyn Store>) -> Arc<Self> {
        Arc::new(Self {
            store,
            found: Arc::default(),
        })
    }

    /// What the scans have found, in the order of a file.
    pub fn take(&self, table: &Table) -> Vec<(Arc<SeriesKey>, Batch)> {
        let sorted = |batches: Vec<Batch>| {
            let mut rows: Vec<(&Batch, usize)> = batches
                .iter()
                .flat_map(|batch| (0..batch.len()).map(move |row| (batch, row)))
                .collect();
            rows.sort_by_key(|&(batch, row)| batch.times()[row]);
            let mut builder = table.builder(rows.len());
            rows.into_iter()
                .for_each(|(batch, row)| builder.copy_row(batch, row));
            builder.finish(Order::Asc)
        };
        let mut found: Vec<_> = self
            .found
            .lock()
            .drain()
            .map(|(series, batches)| (series, sorted(batches)))
            .collect();
        found.sort_by_cached_key(|(series, _)| sort_key(series));
        found
    }
}

impl Store for MisfiledRows {
    fn scan(&self, mut scan: Scan) -> Batches {
        let (asked, bucket) = (scan.range, scan.bucket_range);
        if scan.table.placement.sliced.is_some() {
            return self.store.scan(scan);
        }
        scan.range = TimeRange::new(
            if asked.from <= bucket.from {
                ALL_TIME.from
            } else {
                asked.from
            },
            if asked.to >= bucket.to {
                ALL_TIME.to
            } else {
                asked.to
            },
        );
        let (table, keys) = (scan.table.clone(), scan.partition.clone());
        let found = self.found.clone();
        let sort_out = move |batch: Batch| {
            let inside = batch.within(asked);
            if inside.len() < batch.len() {
                // A clock change can give two stretches of time one partition.
                let is_misfiled = |row: usize| {
                    table.bucket.as_ref().is_some_and(|rule| {
                        !rule.finds(batch.times()[row], &keys[table.keys.len()..])
                    })
                };
                let misfiled = batch.filter(is_misfiled);
                if !misfiled.is_empty() {
                    let series = SeriesKey::new(keys[..table.keys.len()].to_vec());
                    found.lock().entry(series).or_default().push(misfiled);
                }
            }
            ready(Ok((!inside.is_empty()).then_some(inside)))
        };
        self.store.scan(scan).try_filter_map(sort_out).boxed()
    }

    fn partition_keys(
        &self,
        table: Arc<Table>,
        times: TimeRange,
        caller: Arc<Caller>,
    ) -> BoxStream<'static, Result<(Arc<SeriesKey>, i64)>> {
        self.store.partition_keys(table, times, caller)
    }

    fn latest(
        &self,
        read: LatestRead,
        caller: Arc<Caller>,
    ) -> BoxFuture<'static, Result<Vec<LatestPoint>>> {
        self.store.latest(read, caller)
    }

    fn sites(
        &self,
        table: Arc<LatestTable>,
        caller: Arc<Caller>,
    ) -> BoxFuture<'static, Result<Vec<Key>>> {
        self.store.sites(table, caller)
    }
}

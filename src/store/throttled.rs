//! A store that wraps a store, and holds its readers to a number of rows a second.

use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use parking_lot::Mutex;
use tokio::time::Instant;

use super::scan::{Caller, Scan};
use super::{LatestRead, Store};
use crate::answer::error::Result;
use crate::table::Table;
use crate::table::batch::Batches;
use crate::table::cell::Key;
use crate::table::key::SeriesKey;
use crate::table::latest::{LatestPoint, LatestTable};
use crate::time::TimeRange;

/// Unused time is saved up to this much, so that rows need not each wait for the timer's next tick.
const BURST: Duration = Duration::from_millis(20);

pub struct Throttled {
    store: Arc<dyn Store>,
    rows_per_second: f64,
    /// When the rows read so far will have been paid for.
    paid_at: Arc<Mutex<Instant>>,
}

impl Throttled {
    pub fn new(store: Arc<dyn Store>, rows_per_second: u32) -> Self {
        Self {
            store,
            rows_per_second: rows_per_second.max(1).into(),
            paid_at: Arc::new(Mutex::new(Instant::now())),
        }
    }

    fn slow<T: Send + 'static>(
        &self,
        items: BoxStream<'static, Result<T>>,
        rows: fn(&T) -> usize,
    ) -> BoxStream<'static, Result<T>> {
        let paid_at = self.paid_at.clone();
        let rate = self.rows_per_second;
        let pay = move |item: T| {
            let mut paid_at = paid_at.lock();
            *paid_at = (*paid_at).max(Instant::now() - BURST)
                + Duration::from_secs_f64(rows(&item) as f64 / rate);
            let until = *paid_at;
            async move {
                if until > Instant::now() {
                    tokio::time::sleep_until(until).await;
                }
                Ok(item)
            }
        };
        items.and_then(pay).boxed()
    }
}

impl Store for Throttled {
    fn scan(&self, scan: Scan) -> Batches {
        self.slow(self.store.scan(scan), |batch| batch.len())
    }

    fn partition_keys(
        &self,
        table: Arc<Table>,
        times: TimeRange,
        caller: Arc<Caller>,
    ) -> BoxStream<'static, Result<(Arc<SeriesKey>, i64)>> {
        self.slow(self.store.partition_keys(table, times, caller), |_| 1)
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

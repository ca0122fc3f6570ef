//! Runs of buckets that have gone to the archive. The cluster must still be asked for rows that came late, but
//! one question serves a whole run.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::OnceCell;

use super::archived::ArchivedRead;
use crate::store::scan::LikelyEmpty;
use crate::table::Table;
use crate::table::bucket::Bucket;
use crate::table::cell::Key;
use crate::table::key::SeriesKey;
use crate::time::{Order, TimeRange};

pub struct EmptyRuns {
    archived: ArchivedRead,
    table: Arc<Table>,
    range: TimeRange,
    order: Order,
    /// The last run of each series and shard. A series is known by its address.
    last: Mutex<HashMap<(usize, i64), Arc<LikelyEmpty>>>,
}

impl EmptyRuns {
    /// `range` is what the read asks of the cluster. `None` unless one column tells a bucket's partition.
    pub fn new(
        archived: ArchivedRead,
        table: &Arc<Table>,
        range: TimeRange,
        order: Order,
    ) -> Option<Self> {
        LikelyEmpty::suits(table).then(|| Self {
            archived,
            table: table.clone(),
            range,
            order,
            last: Mutex::default(),
        })
    }

    /// A bucket that has gone to the archive, with those like it that the read comes to next.
    pub fn of(
        &self,
        series: &Arc<SeriesKey>,
        shard: i64,
        bucket: &Bucket,
    ) -> Option<Arc<LikelyEmpty>> {
        let value = bucket.values.first()?;
        let id = (Arc::as_ptr(series) as usize, shard);
        let mut runs = self.last.lock();
        if let Some(run) = runs.get(&id).filter(|run| run.buckets.contains(value)) {
            return Some(run.clone());
        }
        let buckets = self.gone_buckets_from(series, bucket);
        if buckets.len() < 2 {
            return None;
        }
        let run = Arc::new(LikelyEmpty {
            buckets,
            is_empty: OnceCell::new(),
        });
        runs.insert(id, run.clone());
        Some(run)
    }

    /// The values of a bucket and of those that follow it in the read, for as long as they have gone.
    fn gone_buckets_from(&self, series: &SeriesKey, first: &Bucket) -> Vec<Key> {
        let onwards = match self.order {
            Order::Asc => TimeRange::new(first.range.from, self.range.to),
            Order::Desc => TimeRange::new(self.range.from, first.range.to),
        };
        let has_gone = |range: TimeRange| {
            let parts = self.archived.gone_parts(series, range);
            let told = parts.iter().filter(|part| !part.is_untold);
            told.map(|part| part.range.len()).sum::<i64>() == range.len()
        };
        self.table
            .buckets(onwards.intersect(self.range), self.order)
            .take(LikelyEmpty::MOST_BUCKETS)
            .take_while(|(_, range)| has_gone(*range))
            .flat_map(|(bucket, _)| bucket.values)
            .collect()
    }
}

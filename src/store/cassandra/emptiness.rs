//! One statement that shows many partitions to be empty. It costs the cluster far less than a read of each.

use std::time::Duration;

use futures::TryStreamExt;

use super::bind::Bound;
use super::connect::Cassandra;
use super::cql;
use super::pages::Select;
use crate::store::scan::{LikelyEmpty, Scan};
use crate::table::cell::Key;

/// It waits for the slowest of many replicas. The single reads that follow can tell which have failed.
const PATIENCE: Duration = Duration::from_millis(250);

impl Cassandra {
    /// `false` if the partition may have rows. The first scan of a `LikelyEmpty` asks for them all.
    pub(super) async fn is_known_empty(&self, scan: &Scan) -> bool {
        let Some(run) = &scan.likely_empty else {
            return false;
        };
        let ask = || async {
            let answer = tokio::time::timeout(PATIENCE, self.has_any_row(scan, &run.buckets));
            answer.await == Ok(Some(false))
        };
        *run.is_empty.get_or_init(ask).await
    }

    /// Of the scan's partition in any of these buckets. `None` if the cluster does not say.
    async fn has_any_row(&self, scan: &Scan, buckets: &[Key]) -> Option<bool> {
        let table = &scan.table;
        let mut values = Vec::new();
        for (place, (column, key)) in table.partition_columns().zip(&scan.partition).enumerate() {
            if place == table.keys.len() {
                // Repeating a value changes nothing, and lets one prepared statement serve any number.
                let padded = buckets.iter().cycle().take(LikelyEmpty::MOST_BUCKETS);
                values.extend(padded.map(|bucket| (column.kind, bucket.cell())));
            } else {
                values.push((column.kind, key.cell()));
            }
        }
        let pages = self.pages(Select {
            cql: cql::any_row(table, LikelyEmpty::MOST_BUCKETS).into(),
            values: Bound::of(values)?,
            first_rows: None,
            most_rows: usize::MAX,
            is_among_tombstones: false,
            lane: scan.caller.lane.clone(),
        });
        let has_rows = pages.try_any(|page| async move { page.rows_num() > 0 });
        has_rows.await.ok()
    }
}

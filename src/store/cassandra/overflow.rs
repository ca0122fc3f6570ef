//! A bucket's rows that its writer has put in another partition. Above the store, they belong to their own.

use futures::future::ready;
use futures::{StreamExt, TryStreamExt};

use crate::store::instants::whole_instants;
use crate::store::scan::Scan;
use crate::table::batch::{Batch, Batches};
use crate::table::key::SeriesKey;
use crate::table::merge::{Input, merge};
use crate::time::ALL_TIME;

pub fn with_overflow(scan: Scan, read: impl Fn(Scan) -> Batches) -> Batches {
    let (table, order) = (scan.table.clone(), scan.order);
    let others = table
        .bucket
        .as_ref()
        .map(|rule| rule.overflow(scan.range.intersect(scan.bucket_range)))
        .unwrap_or_default();
    if others.is_empty() {
        return read(scan);
    }
    let mut scans = vec![scan.clone()];
    for (values, range) in others {
        let mut other = Scan {
            range,
            bucket_range: ALL_TIME,
            ..scan.clone()
        };
        other
            .partition
            .splice(table.keys.len()..table.keys.len() + values.len(), values);
        scans.push(other);
    }
    let series = SeriesKey::new(Vec::new());
    let input = |(place, scan): (i64, Scan)| Input {
        series: series.clone(),
        shard: place,
        batches: read(scan),
    };
    let merged = merge((0..).zip(scans).map(input).collect(), order)
        .try_filter_map(move |rows| ready(Ok(rows.to_batch(order))));
    let ties = table.ties;
    // A write that was tried again may be in both.
    let without_repeats = move |batch: Batch| {
        let key = |row: usize| (batch.times()[row], batch.tie_keys(ties, row));
        batch.filter(|row| row == 0 || key(row) != key(row - 1))
    };
    whole_instants(merged.boxed(), ties, order)
        .map_ok(without_repeats)
        .boxed()
}

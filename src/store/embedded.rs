//! Partitions in memory, for the demo. It holds what it is given and answers nothing by itself.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::SystemTime;

use futures::future::{BoxFuture, ready};
use futures::stream::{self, BoxStream};
use futures::{FutureExt, StreamExt};
use parking_lot::RwLock;

use super::instants::whole_instants;
use super::scan::{Caller, Scan};
use super::{LatestRead, Nulls, Sink, Stamp, Store, Writing};
use crate::answer::error::Result;
use crate::table::Table;
use crate::table::batch::{Batch, Batches};
use crate::table::cell::{Cell, Key};
use crate::table::column::Source;
use crate::table::key::SeriesKey;
use crate::table::latest::{LatestPoint, LatestTable};
use crate::time::{Order, TimeRange};

type PartitionId = (Source, Vec<Key>);

/// The latest stamp of each time and ties that a stamped write has had.
type Stamps = BTreeMap<(i64, Vec<Key>), Stamp>;

pub struct Embedded {
    page_rows: usize,
    partitions: RwLock<HashMap<PartitionId, Batch>>,
    stamps: RwLock<HashMap<PartitionId, Stamps>>,
    latest: RwLock<HashMap<Key, BTreeMap<Arc<str>, LatestPoint>>>,
}

impl Embedded {
    pub fn new(page_rows: usize) -> Self {
        Self {
            page_rows,
            partitions: RwLock::default(),
            stamps: RwLock::default(),
            latest: RwLock::default(),
        }
    }
}

impl Store for Embedded {
    fn scan(&self, scan: Scan) -> Batches {
        let stored = self
            .partitions
            .read()
            .get(&(scan.table.source.clone(), scan.partition))
            .cloned();
        let Some(rows) = stored.map(|rows| rows.within(scan.range)) else {
            return stream::empty().boxed();
        };
        let rows = with_no_lifetimes(rows, &scan.table);
        let size = scan
            .wanted_rows
            .unwrap_or(usize::MAX)
            .clamp(1, self.page_rows);
        let pages = (0..rows.len()).step_by(size).map(move |done| {
            let len = rows.len();
            let end = rows.len().min(done + size);
            Ok(rows.slice(if scan.order == Order::Asc {
                done..end
            } else {
                len - end..len - done
            }))
        });
        whole_instants(stream::iter(pages).boxed(), scan.table.ties, scan.order)
    }

    fn partition_keys(
        &self,
        table: Arc<Table>,
        times: TimeRange,
        _: Arc<Caller>,
    ) -> BoxStream<'static, Result<(Arc<SeriesKey>, i64)>> {
        let partitions = self.partitions.read();
        let found: Vec<_> = partitions
            .iter()
            .filter(|((source, _), _)| *source == table.source)
            .filter_map(|((_, key), rows)| {
                Some(Ok((
                    SeriesKey::new(key[..table.keys.len()].to_vec()),
                    *rows.within(times).times().first()?,
                )))
            })
            .collect();
        stream::iter(found).boxed()
    }

    fn latest(
        &self,
        read: LatestRead,
        _: Arc<Caller>,
    ) -> BoxFuture<'static, Result<Vec<LatestPoint>>> {
        let sites = self.latest.read();
        let only: Vec<String> = read.points.iter().map(Key::to_string).collect();
        let points = sites.get(&read.site).into_iter().flat_map(BTreeMap::values);
        ready(Ok(points
            .filter(|found| only.is_empty() || only.iter().any(|name| *name == *found.point))
            .cloned()
            .collect()))
        .boxed()
    }

    fn sites(&self, _: Arc<LatestTable>, _: Arc<Caller>) -> BoxFuture<'static, Result<Vec<Key>>> {
        ready(Ok(self.latest.read().keys().cloned().collect())).boxed()
    }
}

impl Sink for Embedded {
    fn write<'a>(
        &'a self,
        table: &'a Table,
        partition: Vec<Key>,
        rows: Batch,
        writing: Writing,
    ) -> BoxFuture<'a, Result<()>> {
        let id = (table.source.clone(), partition);
        let mut partitions = self.partitions.write();
        let stored = partitions
            .entry(id.clone())
            .or_insert_with(|| rows.slice(0..0));
        let Some(stamp) = writing.stamp else {
            *stored = upsert(stored, &rows, table.ties, writing.nulls);
            return ready(Ok(())).boxed();
        };
        let mut stamps = self.stamps.write();
        let stamps = stamps.entry(id).or_default();
        let place =
            |batch: &Batch, row: usize| (batch.times()[row], batch.tie_keys(table.ties, row));
        let is_outdone = |batch: &Batch, row: usize| stamps.get(&place(batch, row)) > Some(&stamp);
        if let Some(range) = writing.replaces {
            *stored = stored
                .filter(|row| !range.contains(stored.times()[row]) || is_outdone(stored, row));
        }
        let rows = rows.filter(|row| !is_outdone(&rows, row));
        stamps.extend((0..rows.len()).map(|row| (place(&rows, row), stamp)));
        *stored = upsert(stored, &rows, table.ties, writing.nulls);
        ready(Ok(())).boxed()
    }

    fn delete<'a>(&'a self, table: &'a Table, mut key: Vec<Key>) -> BoxFuture<'a, Result<()>> {
        let clustering = key.split_off(table.partition_columns().count());
        if let Some(stored) = self
            .partitions
            .write()
            .get_mut(&(table.source.clone(), key))
        {
            let place = |row: usize| {
                [
                    vec![Key::Int(stored.times()[row])],
                    stored.tie_keys(table.ties, row),
                ]
                .concat()
            };
            *stored = stored.filter(|row| !place(row).starts_with(&clustering));
        }
        ready(Ok(())).boxed()
    }

    fn write_latest<'a>(
        &'a self,
        _: &'a LatestTable,
        site: Key,
        points: Vec<LatestPoint>,
        _: SystemTime,
    ) -> BoxFuture<'a, Result<()>> {
        self.latest
            .write()
            .entry(site)
            .or_default()
            .extend(points.into_iter().map(|point| (point.point.clone(), point)));
        ready(Ok(())).boxed()
    }
}

/// Nothing expires here.
fn with_no_lifetimes(rows: Batch, table: &Table) -> Batch {
    if table.lifetimes.is_empty() {
        return rows;
    }
    let mut padded = table.builder(rows.len());
    (0..rows.len()).for_each(|row| padded.copy_row(&rows, row));
    padded.finish(Order::Asc)
}

fn upsert(old: &Batch, new: &Batch, ties: usize, nulls: Nulls) -> Batch {
    let mut merged = new.builder(old.len() + new.len());
    let mut old = old.clone();
    let earlier = old.take_through(
        new.times().first().map_or(i64::MAX, |first| first - 1),
        Order::Asc,
    );
    (0..earlier.len()).for_each(|row| merged.copy_row(&earlier, row));
    let old = &old;
    let mut versions: BTreeMap<(i64, Vec<Key>), [Option<usize>; 2]> = BTreeMap::new();
    for (age, batch) in [old, new].into_iter().enumerate() {
        for (row, &time) in batch.times().iter().enumerate() {
            versions
                .entry((time, batch.tie_keys(ties, row)))
                .or_default()[age] = Some(row);
        }
    }
    for ((time, _), rows) in versions {
        match rows {
            [Some(before), Some(after)] if nulls == Nulls::Skip => {
                let cells = new.cells(after).zip(old.cells(before));
                merged.push(
                    time,
                    cells.map(|(new, old)| if new == Cell::Null { old } else { new }),
                );
            }
            [_, Some(row)] => merged.copy_row(new, row),
            [Some(row), None] => merged.copy_row(old, row),
            [None, None] => {}
        }
    }
    merged.finish(Order::Asc)
}

//! The `Store` of a cluster.

use std::sync::Arc;

use async_stream::try_stream;
use futures::future::BoxFuture;
use futures::stream::{self, BoxStream};
use futures::{FutureExt, StreamExt, TryStreamExt};
use tokio::sync::Semaphore;

use super::bind::{Bound, stored_times};
use super::connect::Cassandra;
use super::pages::Select;
use super::tombstones::scan_in_parts;
use super::walk::{Area, Walk};
use super::{cql, decode};
use crate::answer::error::{Code, Error, Result};
use crate::store::instants::whole_instants;
use crate::store::scan::{Caller, Scan};
use crate::store::{LatestRead, Store};
use crate::table::Table;
use crate::table::batch::Batches;
use crate::table::cell::{Cell, CqlType, Key};
use crate::table::key::SeriesKey;
use crate::table::latest::{LatestPoint, LatestTable};
use crate::table::set::TableSet;
use crate::time::{Order, TimeRange};

const RANGES_AT_ONCE: usize = 4;

/// `None` if no row can match, because the key or the range is beyond what the columns hold.
fn scan_values(scan: &Scan, range: TimeRange) -> Option<Bound> {
    let table = &scan.table;
    let stored_times = stored_times(table.time.kind, table.unit, range)?;
    let key = table.partition_columns().zip(&scan.partition);
    let mut values: Vec<_> = key.map(|(column, key)| (column.kind, key.cell())).collect();
    let buckets = [range.from, range.to - 1].map(|time| table.sliced_values(time));
    for (bucket, stored_time) in buckets.iter().zip(stored_times) {
        for (column, value) in table.sliced_columns().zip(bucket) {
            values.push((column.kind, clamped(column.kind, value.cell())));
        }
        values.push(stored_time);
    }
    Bound::of(values)
}

/// A range may reach beyond the buckets that a column can hold.
fn clamped(kind: CqlType, cell: Cell<'_>) -> Cell<'_> {
    let held = kind.integer_range();
    cell.integer().map_or(cell, |value| {
        Cell::Int(value.clamp(*held.start(), *held.end()))
    })
}

impl Cassandra {
    /// Prepares every read that serving can need, so that none has to wait for a frozen node later.
    pub async fn prepare_reads(&self, tables: &TableSet) -> Result<()> {
        let scans = tables
            .bucketed()
            .flat_map(|table| [Order::Asc, Order::Desc].map(|order| cql::scan(table, order)));
        let latest = tables.latest.iter().flat_map(|table| {
            [
                cql::latest(table, true),
                cql::latest(table, false),
                cql::sites(table),
            ]
        });
        let mut statements: Vec<String> = scans.chain(latest).collect();
        for table in tables.readings.iter().chain(&tables.events) {
            let lane = Arc::new(Semaphore::new(1));
            statements.push(self.walk_of(table, lane).await?.statement(None));
        }
        for cql in statements {
            self.statement(&cql).await?;
        }
        Ok(())
    }

    async fn walk_of(&self, table: &Table, lane: Arc<Semaphore>) -> Result<Walk> {
        let gone = || Error::new(Code::ClusterRefused, "The table has been dropped.");
        let schema = self.schema(&table.source).await?.ok_or_else(gone)?;
        let time_leads = schema
            .clustering
            .first()
            .is_some_and(|first| first.name == table.time.name);
        Ok(Walk {
            source: table.source.clone(),
            selected: table.keys.iter().chain([&table.time]).cloned().collect(),
            partition_key: schema
                .partition_key
                .into_iter()
                .map(|column| column.name)
                .collect(),
            time: time_leads.then(|| (table.time.clone(), table.unit)),
            gives_every_row: table.placement.is_partition_shared,
            lane,
        })
    }

    fn scan_part(&self, scan: &Scan, range: TimeRange) -> Batches {
        let Some(values) = scan_values(scan, range) else {
            return stream::empty().boxed();
        };
        let table = scan.table.clone();
        let order = scan.order;
        let pages = self.pages(Select {
            cql: self.0.scan_texts.get(&table, order),
            values,
            first_rows: scan.wanted_rows,
            is_among_tombstones: range != scan.range,
            lane: scan.caller.lane.clone(),
        });
        let batches = pages.map(move |page| decode::batch(&page?, &table, order));
        whole_instants(batches.boxed(), scan.table.ties, order)
    }
}

impl Store for Cassandra {
    fn scan(&self, scan: Scan) -> Batches {
        let cassandra = self.clone();
        scan_in_parts(scan.range, scan.order, move |part| {
            cassandra.scan_part(&scan, part)
        })
    }

    fn partition_keys(
        &self,
        table: Arc<Table>,
        times: TimeRange,
        caller: Arc<Caller>,
    ) -> BoxStream<'static, Result<(Arc<SeriesKey>, i64)>> {
        let cassandra = self.clone();
        try_stream! {
            let walk = Arc::new(cassandra.walk_of(&table, caller.lane.clone()).await?);
            let mut pages = stream::iter(Area::round_the_ring(times))
                .flat_map_unordered(RANGES_AT_ONCE, |area| cassandra.walk(walk.clone(), area));
            while let Some(page) = pages.try_next().await? {
                for partition in decode::walked_partitions(&page, &table)? {
                    yield partition;
                }
            }
        }
        .boxed()
    }

    fn latest(
        &self,
        LatestRead { table, site, point }: LatestRead,
        caller: Arc<Caller>,
    ) -> BoxFuture<'static, Result<Vec<LatestPoint>>> {
        let cassandra = self.clone();
        async move {
            let key = [(table.site.kind, site.cell())]
                .into_iter()
                .chain(point.iter().map(|point| (table.point.kind, point.cell())));
            let Some(values) = Bound::of(key) else {
                return Ok(Vec::new());
            };
            let cql = cql::latest(&table, point.is_some()).into();
            let pages = cassandra.pages(Select {
                cql,
                values,
                first_rows: None,
                is_among_tombstones: false,
                lane: caller.lane.clone(),
            });
            // Each page is decoded while the next is on its way.
            let decoding = pages.map_ok(|page| {
                let table = table.clone();
                tokio::spawn(async move { decode::latest_points(&page, &table) })
            });
            let mut points = Vec::new();
            for decoded in decoding.try_collect::<Vec<_>>().await? {
                points.append(&mut decoded.await.map_err(Error::internal)??);
            }
            points.sort_by(|a, b| a.point.cmp(&b.point));
            Ok(points)
        }
        .boxed()
    }

    fn sites(
        &self,
        table: Arc<LatestTable>,
        caller: Arc<Caller>,
    ) -> BoxFuture<'static, Result<Vec<Key>>> {
        let select = Select {
            cql: cql::sites(&table).into(),
            values: Bound::default(),
            first_rows: None,
            is_among_tombstones: false,
            lane: caller.lane.clone(),
        };
        let kind = table.site.kind;
        self.pages(select)
            .map(move |page| decode::rows(&page?, [kind], |cells| cells.next(kind).to_key()))
            .try_concat()
            .boxed()
    }
}

//! The `Store` of a cluster.

use std::sync::{Arc, OnceLock};

use async_stream::try_stream;
use futures::future::BoxFuture;
use futures::stream::{self, BoxStream};
use futures::{FutureExt, StreamExt, TryStreamExt};
use scylla::response::query_result::QueryRowsResult;

use super::bind::{Bound, stored_times};
use super::connect::Cassandra;
use super::diagnosis::dropped;
use super::overflow::with_overflow;
use super::pages::Select;
use super::tombstones::scan_in_parts;
use super::walk::{Area, Walk};
use super::{cql, decode};
use crate::answer::error::{Error, Result};
use crate::store::instants::whole_instants;
use crate::store::scan::{Caller, Lane, LikelyEmpty, Scan};
use crate::store::{LatestRead, MOST_NAMED_POINTS, Store};
use crate::table::Table;
use crate::table::batch::Batches;
use crate::table::cell::{Cell, CqlType, Key};
use crate::table::key::SeriesKey;
use crate::table::latest::{LatestPoint, LatestTable};
use crate::table::schema::AnyTable;
use crate::table::set::TableSet;
use crate::time::{Order, TimeRange};

const RANGES_AT_ONCE: usize = 4;

/// A row of the latest table, in its page and decoded.
const LATEST_ROW_BYTES: usize = 300;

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
            let reads = [0, 1, MOST_NAMED_POINTS].map(|points| cql::latest(table, points));
            reads.into_iter().chain([cql::sites(table)])
        });
        let mut statements: Vec<String> = scans.chain(latest).collect();
        for table in tables.readings.iter().chain(&tables.events) {
            let lane = Lane::new(1);
            statements.push(self.walk_of(table, lane).await?.statement(None));
        }
        for cql in statements {
            self.statement(&cql).await?;
        }
        for table in tables.served().filter(|table| LikelyEmpty::suits(table)) {
            // If a cluster refuses it, single reads take its place.
            let probe = cql::any_row(table, LikelyEmpty::MOST_BUCKETS);
            self.statement(&probe).await.ok();
        }
        Ok(())
    }

    async fn walk_of(&self, table: &Table, lane: Arc<Lane>) -> Result<Walk> {
        // A derived table is laid out as it is described, which saves reading its schema.
        let (partition_key, time_leads) = if table.is_derived {
            (
                table
                    .partition_columns()
                    .map(|column| column.name.clone())
                    .collect(),
                true,
            )
        } else {
            let schema = self
                .schema(&table.source)
                .await?
                .ok_or_else(|| dropped(&table.source))?;
            let time_leads = schema
                .clustering
                .first()
                .is_some_and(|first| first.name == table.time.name);
            (
                schema
                    .partition_key
                    .into_iter()
                    .map(|column| column.name)
                    .collect(),
                time_leads,
            )
        };
        Ok(Walk {
            source: table.source.clone(),
            selected: decode::walked_columns(table).cloned().collect(),
            partition_key,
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
            most_rows: table.most_page_rows,
            is_among_tombstones: range != scan.range,
            lane: scan.caller.lane.clone(),
        });
        let batches = pages.map(move |page| decode::batch(&page?, &table, order));
        whole_instants(batches.boxed(), scan.table.ties, order)
    }
}

impl Store for Cassandra {
    fn scan(&self, scan: Scan) -> Batches {
        let (cassandra, table) = (self.clone(), AnyTable::Bucketed(scan.table.clone()));
        let unless_empty = async move {
            if cassandra.is_known_empty(&scan).await {
                return stream::empty().boxed();
            }
            with_overflow(scan, |scan| {
                let cassandra = cassandra.clone();
                scan_in_parts(scan.range, scan.bucket_range, scan.order, move |part| {
                    cassandra.scan_part(&scan, part)
                })
            })
        };
        self.explaining(table, unless_empty.flatten_stream().boxed())
    }

    fn check(&self, table: AnyTable) -> BoxFuture<'static, Result<()>> {
        let cassandra = self.clone();
        async move { cassandra.check_table(&table).await }.boxed()
    }

    fn partition_keys(
        &self,
        table: Arc<Table>,
        times: TimeRange,
        caller: Arc<Caller>,
    ) -> BoxStream<'static, Result<(Arc<SeriesKey>, i64)>> {
        let (cassandra, walked) = (self.clone(), AnyTable::Bucketed(table.clone()));
        let partitions = try_stream! {
            let walk = Arc::new(cassandra.walk_of(&table, caller.lane.clone()).await?);
            let mut pages = stream::iter(Area::round_the_ring(times))
                .flat_map_unordered(RANGES_AT_ONCE, |area| cassandra.walk(walk.clone(), area));
            let bucket_starts = OnceLock::new();
            while let Some(page) = pages.try_next().await? {
                for partition in decode::walked_partitions(&page, &table, &bucket_starts, &caller.misfiled)? {
                    yield partition;
                }
            }
        };
        self.explaining(walked, partitions.boxed())
    }

    fn latest(
        &self,
        read: LatestRead,
        caller: Arc<Caller>,
    ) -> BoxFuture<'static, Result<Vec<LatestPoint>>> {
        let LatestRead {
            table,
            site,
            mut points,
        } = read;
        // Repeating a name changes nothing, and lets one prepared statement serve any number.
        if let [first, _, ..] = &points[..] {
            points.resize(MOST_NAMED_POINTS, first.clone());
        }
        let named = points.iter().map(|point| (table.point.kind, point.cell()));
        let Some(values) = Bound::of([(table.site.kind, site.cell())].into_iter().chain(named))
        else {
            return Box::pin(async { Ok(Vec::new()) });
        };
        let pages = self.pages(Select {
            cql: cql::latest(&table, points.len()).into(),
            values,
            first_rows: None,
            most_rows: usize::MAX,
            is_among_tombstones: false,
            lane: caller.lane.clone(),
        });
        let points = latest_points(pages, table.clone(), caller).into_stream();
        self.explaining(AnyTable::Latest(table), points.boxed())
            .try_concat()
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
            most_rows: usize::MAX,
            is_among_tombstones: false,
            lane: caller.lane.clone(),
        };
        let kind = table.site.kind;
        let sites = self
            .pages(select)
            .map(move |page| decode::rows(&page?, [kind], |cells| cells.next(kind).to_key()));
        self.explaining(AnyTable::Latest(table), sites.boxed())
            .try_concat()
            .boxed()
    }
}

/// Each page is decoded while the next is on its way.
async fn latest_points(
    mut pages: BoxStream<'static, Result<QueryRowsResult>>,
    table: Arc<LatestTable>,
    caller: Arc<Caller>,
) -> Result<Vec<LatestPoint>> {
    let (mut decoding, mut rows) = (Vec::new(), 0);
    while let Some(page) = pages.try_next().await? {
        rows += page.rows_num();
        (caller.room)(rows * LATEST_ROW_BYTES)?;
        let table = table.clone();
        decoding.push(tokio::spawn(
            async move { decode::latest_points(&page, &table) },
        ));
    }
    let mut points = Vec::with_capacity(rows);
    for decoded in decoding {
        points.append(&mut decoded.await.map_err(Error::internal)??);
    }
    points.sort_by(|a, b| a.point.cmp(&b.point));
    Ok(points)
}

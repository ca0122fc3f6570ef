//! What every `Store` must do. A new store joins the list at the end of this file.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use clap::Parser;
use futures::TryStreamExt;

use super::cache::Cache;
use super::cassandra::{Cassandra, ClusterOptions};
use super::embedded::Embedded;
use super::freshness::Freshness;
use super::scan::{Caller, Lane, Scan, any_room};
use super::throttled::Throttled;
use super::{LatestRead, Nulls, Sink, Stamp, Store, Writing, write_series};
use crate::store::scan::Purpose;
use crate::table::Table;
use crate::table::batch::Batch;
use crate::table::cell::{Cell, CqlType, Key};
use crate::table::column::{Column, Source};
use crate::table::key::SeriesKey;
use crate::table::latest::{LatestPoint, LatestTable};
use crate::testing::{OCTOBER, daily_table};
use crate::time::{ALL_TIME, DAY, HOUR, Order, TimeRange};

/// Pages are small, so that rows of one time fall on both sides of a page's edge.
const PAGE_ROWS: usize = 2;
const FIRST_DAY: TimeRange = TimeRange::new(OCTOBER, OCTOBER + DAY);

/// A row's time, clustering value and value.
type Row = (i64, i64, Option<f64>);

struct Subject {
    store: Arc<dyn Store>,
    sink: Arc<dyn Sink>,
    table: Arc<Table>,
    latest: Arc<LatestTable>,
}

fn caller(is_fresh: bool) -> Arc<Caller> {
    Caller::new(Lane::new(4), is_fresh, false, any_room())
}

fn rows_of(batch: &Batch) -> Vec<Row> {
    let row = |row: usize| {
        (
            batch.times()[row],
            batch.cell(0, row).integer().unwrap(),
            batch.cell(1, row).number(),
        )
    };
    (0..batch.len()).map(row).collect()
}

impl Subject {
    fn new<S: Store + Sink + 'static>(store: S, keyspace: &str) -> Self {
        let store = Arc::new(store);
        let latest = LatestTable {
            source: Source {
                keyspace: keyspace.to_owned(),
                table: "latest".to_owned(),
            },
            origin: None,
            site: Column::new("site", CqlType::Text),
            point: Column::new("point", CqlType::Text),
            time: Column::new("ts", CqlType::Timestamp),
            value: Column::new("value", CqlType::Double),
        };
        Self {
            store: store.clone(),
            sink: store,
            table: daily_table(keyspace),
            latest: Arc::new(latest),
        }
    }

    fn embedded() -> Self {
        Self::new(Embedded::new(PAGE_ROWS), "unused")
    }

    /// The table clusters newest first, so that the store has to turn its pages round.
    async fn cassandra() -> Self {
        #[derive(Parser)]
        struct Flags {
            #[command(flatten)]
            cluster: ClusterOptions,
        }
        let port = std::env::var("CASSANDRA_PORT").unwrap_or_else(|_| "9042".to_owned());
        let flags = format!("test --nodes 127.0.0.1:{port} --page-rows {PAGE_ROWS}");
        let cassandra = Cassandra::connect(&Flags::parse_from(flags.split(' ')).cluster)
            .await
            .unwrap();
        let keyspace = format!("contract_{:016x}", fastrand::u64(..));
        let replication = "{'class': 'SimpleStrategy', 'replication_factor': 1}";
        for statement in [
            format!("CREATE KEYSPACE {keyspace} WITH replication = {replication}"),
            format!(
                "CREATE TABLE {keyspace}.daily (id text, day date, ts timestamp, seq int, \
                 value double, flags smallint, PRIMARY KEY ((id, day), ts, seq)) \
                 WITH CLUSTERING ORDER BY (ts DESC, seq ASC)"
            ),
            format!(
                "CREATE TABLE {keyspace}.latest (site text, point text, ts timestamp, \
                 value double, PRIMARY KEY (site, point))"
            ),
        ] {
            cassandra.change_schema(&statement).await.unwrap();
        }
        Self::new(cassandra, &keyspace)
    }

    fn cached(self) -> Self {
        let freshness = Freshness {
            cache_mb: Some(1),
            cache_closed_after: Duration::ZERO,
            cache_lifetime: Duration::from_hours(1),
            latest_lifetime: Duration::ZERO,
            closed_max_age: None,
            poll: Duration::from_secs(1),
        };
        Self {
            store: Arc::new(Cache::new(self.store.clone(), freshness)),
            ..self
        }
    }

    fn throttled(self) -> Self {
        Self {
            store: Arc::new(Throttled::new(self.store.clone(), 1_000_000)),
            ..self
        }
    }

    async fn write(&self, id: &str, rows: &[Row], writing: impl Into<Writing>) {
        let mut batch = self.table.builder(rows.len());
        for &(time, seq, value) in rows {
            batch.push(
                time,
                [Cell::Int(seq), value.map_or(Cell::Null, Cell::Double)],
            );
        }
        let key = SeriesKey::of_texts([id]);
        write_series(
            &*self.sink,
            &self.table,
            &key,
            batch.finish(Order::Asc),
            writing,
        )
        .await
        .unwrap();
    }

    /// A scan of the whole first day of a series.
    fn scan_of(&self, id: &str) -> Scan {
        Scan {
            table: self.table.clone(),
            partition: vec![Key::text(id), Key::Int(OCTOBER / DAY)],
            bucket_range: FIRST_DAY,
            range: FIRST_DAY,
            order: Order::Asc,
            wanted_rows: None,
            purpose: Purpose::Rows,
            likely_empty: None,
            caller: caller(false),
        }
    }

    /// The rows in ascending order. It checks the promises of `Batches` on the way.
    async fn read(&self, scan: Scan) -> Vec<Row> {
        let order = scan.order;
        let mut batches: Vec<Batch> = self.store.scan(scan).try_collect().await.unwrap();
        if order == Order::Desc {
            batches.reverse();
        }
        assert!(
            batches.iter().all(|batch| !batch.is_empty()),
            "no batch is empty"
        );
        for pair in batches.windows(2) {
            assert!(
                pair[0].times().last() < pair[1].times().first(),
                "no time is split"
            );
        }
        batches.iter().flat_map(rows_of).collect()
    }

    async fn scans_give_the_rows_of_one_partition_within_the_range(&self) {
        let keys = [
            (0, 0),
            (HOUR, -1),
            (HOUR, 2),
            (HOUR, 10),
            (2 * HOUR, 0),
            (DAY - 1, 0),
            (DAY, 0),
        ];
        let rows = keys.map(|(time, seq)| (OCTOBER + time, seq, Some(seq as f64)));
        self.write("a", &rows, Nulls::Skip).await;
        self.write("b", &[(OCTOBER + HOUR, 5, Some(9.0))], Nulls::Skip)
            .await;
        for (from, to) in [
            (HOUR, 2 * HOUR),
            (0, DAY),
            (1, DAY - 1),
            (HOUR, HOUR),
            (3 * HOUR, 4 * HOUR),
        ] {
            let range = TimeRange::new(OCTOBER + from, OCTOBER + to);
            let expected: Vec<Row> = rows
                .into_iter()
                .filter(|row| range.contains(row.0))
                .collect();
            for order in [Order::Asc, Order::Desc] {
                // The wanted rows only size the pages, and never end the scan.
                for wanted_rows in [None, Some(1)] {
                    let scan = Scan {
                        range,
                        order,
                        wanted_rows,
                        ..self.scan_of("a")
                    };
                    assert_eq!(
                        self.read(scan).await,
                        expected,
                        "{range:?} {order:?} {wanted_rows:?}"
                    );
                }
            }
        }
        assert_eq!(self.read(self.scan_of("absent")).await, []);
    }

    async fn a_walk_finds_each_partition_once(&self) {
        for (from, expected) in [
            (ALL_TIME.from, &["a0", "a1", "b0"][..]),
            (OCTOBER + DAY, &["a1"]),
        ] {
            let times = TimeRange::new(from, ALL_TIME.to);
            let walk = self
                .store
                .partition_keys(self.table.clone(), times, caller(false));
            let mut found: Vec<_> = walk
                .map_ok(|(key, time)| format!("{}{}", key.texts.concat(), (time - OCTOBER) / DAY))
                .try_collect()
                .await
                .unwrap();
            found.sort();
            assert_eq!(found, expected);
        }
    }

    async fn a_fresh_scan_sees_what_each_write_did(&self) {
        for (value, nulls, expected) in [
            (Some(1.0), Nulls::Skip, Some(1.0)),
            (None, Nulls::Skip, Some(1.0)),
            (Some(2.0), Nulls::Skip, Some(2.0)),
            (None, Nulls::Erase, None),
        ] {
            self.write("c", &[(OCTOBER, 0, value)], nulls).await;
            let scan = Scan {
                purpose: Purpose::Rows,
                caller: caller(true),
                ..self.scan_of("c")
            };
            assert_eq!(self.read(scan).await, [(OCTOBER, 0, expected)]);
        }
    }

    async fn a_later_stamp_wins_and_a_deletion_takes_only_what_it_names(&self) {
        let rows_now = async || {
            self.read(Scan {
                purpose: Purpose::Rows,
                caller: caller(true),
                ..self.scan_of("d")
            })
            .await
        };
        let start = Stamp::now().0 - 1_000_000;
        let replacing = |stamp: i64| Writing {
            replaces: Some(TimeRange::new(OCTOBER, OCTOBER + HOUR)),
            ..Stamp(start + stamp).into()
        };
        let outside = (OCTOBER + HOUR, 0, Some(3.0));
        self.write(
            "d",
            &[
                (OCTOBER, 0, Some(1.0)),
                (OCTOBER + 1, 0, Some(2.0)),
                outside,
            ],
            Stamp(start),
        )
        .await;
        self.write("d", &[(OCTOBER, 0, None)], replacing(20)).await;
        self.write("d", &[(OCTOBER, 0, Some(9.0))], replacing(10))
            .await;
        assert_eq!(rows_now().await, [(OCTOBER, 0, None), outside]);

        let partition = self.scan_of("d").partition;
        let row = [partition.clone(), vec![Key::Int(OCTOBER), Key::Int(0)]].concat();
        self.sink.delete(&self.table, row).await.unwrap();
        assert_eq!(rows_now().await, [outside]);
        self.sink.delete(&self.table, partition).await.unwrap();
        assert_eq!(rows_now().await, []);
    }

    async fn latest_values_come_sorted_for_one_site(&self) {
        let point = |name: &str| LatestPoint {
            point: name.into(),
            time: Some(OCTOBER),
            value: Cell::Double(1.0),
        };
        for (site, names) in [("HQ", &["b", "é", "B", "a"][..]), ("Depot", &["x"])] {
            let points = names.iter().map(|name| point(name)).collect();
            self.sink
                .write_latest(&self.latest, Key::text(site), points, SystemTime::now())
                .await
                .unwrap();
        }
        let read = async |site: &str, only: Option<&str>| {
            let read = LatestRead {
                table: self.latest.clone(),
                site: Key::text(site),
                points: Vec::from_iter(only.map(Key::text)),
            };
            self.store.latest(read, caller(false)).await.unwrap()
        };
        assert_eq!(read("HQ", None).await, ["B", "a", "b", "é"].map(point));
        assert_eq!(read("HQ", Some("b")).await, [point("b")]);
        assert_eq!(read("HQ", Some("x")).await, []);
        assert_eq!(read("absent", None).await, []);
        let sites = self
            .store
            .sites(self.latest.clone(), caller(false))
            .await
            .unwrap();
        assert_eq!(
            BTreeSet::from_iter(sites),
            ["Depot", "HQ"].map(Key::text).into()
        );
    }

    async fn keeps_the_contract(self) {
        self.scans_give_the_rows_of_one_partition_within_the_range()
            .await;
        self.a_walk_finds_each_partition_once().await;
        self.a_fresh_scan_sees_what_each_write_did().await;
        self.a_later_stamp_wins_and_a_deletion_takes_only_what_it_names()
            .await;
        self.latest_values_come_sorted_for_one_site().await;
    }
}

#[tokio::test]
async fn embedded() {
    Subject::embedded().keeps_the_contract().await;
}

#[tokio::test]
async fn cache() {
    Subject::embedded().cached().keeps_the_contract().await;
}

#[tokio::test]
async fn throttle() {
    Subject::embedded().throttled().keeps_the_contract().await;
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn cassandra() {
    Subject::cassandra().await.keeps_the_contract().await;
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn cache_over_cassandra() {
    Subject::cassandra()
        .await
        .cached()
        .keeps_the_contract()
        .await;
}

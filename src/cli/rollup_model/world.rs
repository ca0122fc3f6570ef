//! A store, a service on it, and jobs that can be stopped at any write.

use std::collections::HashSet;
use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Poll;
use std::time::{Duration, Instant, SystemTime};

use clap::Parser;
use futures::future::{BoxFuture, LocalBoxFuture};
use futures::stream::BoxStream;
use futures::{FutureExt, StreamExt, TryStreamExt};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::Semaphore;

use crate::answer::error::Result;
use crate::config::ConfigOptions;
use crate::engine::budget::capacity::Capacity;
use crate::engine::budget::limits::Limits;
use crate::engine::read::reader::Backend;
use crate::engine::service::{Engine, Settings};
use crate::http::app::App;
use crate::jobs::Target;
use crate::jobs::init::statements;
use crate::server::features::Features;
use crate::server::listener::{listen, serve};
use crate::store::cassandra::{Cassandra, ClusterOptions};
use crate::store::embedded::Embedded;
use crate::store::freshness::Freshness;
use crate::store::scan::{Caller, Scan};
use crate::store::{LatestRead, Sink, Store, Writing};
use crate::table::Table;
use crate::table::batch::{Batch, Batches};
use crate::table::cell::{Cell, Key};
use crate::table::key::SeriesKey;
use crate::table::latest::{LatestPoint, LatestTable};
use crate::time::{Order, TimeRange};

#[derive(Parser)]
struct Flags {
    #[command(flatten)]
    cluster: ClusterOptions,
    #[command(flatten)]
    config: ConfigOptions,
    #[command(flatten)]
    limits: Limits,
    #[command(flatten)]
    capacity: Capacity,
    #[command(flatten)]
    freshness: Freshness,
}

/// The partition and time of a raw row.
type Place = (Vec<Key>, i64);

/// The embedded store, with some rows that say they are about to expire.
struct Mortal {
    store: Arc<Embedded>,
    doomed: Arc<Mutex<HashSet<Place>>>,
}

impl Store for Mortal {
    fn scan(&self, scan: Scan) -> Batches {
        let (table, partition, doomed) = (
            scan.table.clone(),
            scan.partition.clone(),
            self.doomed.clone(),
        );
        let with_lifetimes = move |batch: Batch| {
            let mut rows = table.builder(batch.len());
            for (row, &time) in batch.times().iter().enumerate() {
                let left = if doomed.lock().contains(&(partition.clone(), time)) {
                    Cell::Int(0)
                } else {
                    Cell::Null
                };
                rows.push(
                    time,
                    batch
                        .cells(row)
                        .take(table.columns.len())
                        .chain(std::iter::repeat(left)),
                );
            }
            rows.finish(Order::Asc)
        };
        self.store.scan(scan).map_ok(with_lifetimes).boxed()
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

/// Lets a job make only so many writes to the derived tables.
struct Gate {
    sink: Arc<dyn Sink>,
    writes: Semaphore,
    waiting: AtomicUsize,
}

impl Sink for Gate {
    fn write<'a>(
        &'a self,
        table: &'a Table,
        partition: Vec<Key>,
        rows: Batch,
        writing: Writing,
    ) -> BoxFuture<'a, Result<()>> {
        async move {
            if table.is_derived {
                self.waiting.fetch_add(1, Relaxed);
                self.writes.acquire().await.unwrap().forget();
                self.waiting.fetch_sub(1, Relaxed);
            }
            self.sink.write(table, partition, rows, writing).await
        }
        .boxed()
    }

    fn delete<'a>(&'a self, table: &'a Table, key: Vec<Key>) -> BoxFuture<'a, Result<()>> {
        self.sink.delete(table, key)
    }

    fn write_latest<'a>(
        &'a self,
        table: &'a LatestTable,
        site: Key,
        points: Vec<LatestPoint>,
        read_at: SystemTime,
    ) -> BoxFuture<'a, Result<()>> {
        self.sink.write_latest(table, site, points, read_at)
    }
}

/// A job that goes on only when it is told to. Dropping it kills it.
pub struct SlowJob {
    gate: Arc<Gate>,
    work: Option<LocalBoxFuture<'static, ()>>,
}

impl SlowJob {
    pub async fn go_on(&mut self, writes: usize) {
        let Some(work) = &mut self.work else { return };
        self.gate.writes.add_permits(writes);
        let step = poll_fn(|context| match work.poll_unpin(context) {
            Poll::Pending if self.gate.waiting.load(Relaxed) == 0 => Poll::Pending,
            progress => Poll::Ready(progress.is_ready()),
        });
        if step.await {
            self.work = None;
        }
    }
}

pub struct World {
    pub target: Target,
    cassandra: Option<Cassandra>,
    doomed: Arc<Mutex<HashSet<Place>>>,
    url: String,
}

impl World {
    pub async fn new(is_on_cassandra: bool) -> Self {
        let port = std::env::var("CASSANDRA_PORT").unwrap_or_else(|_| "9042".to_owned());
        let keyspace = format!("model_{:016x}", fastrand::u64(..));
        let flags = Flags::parse_from(
            format!("test --nodes 127.0.0.1:{port} --keyspace {keyspace} --cache-mb 0").split(' '),
        );
        let config = flags.config.load().unwrap();
        let doomed = Arc::new(Mutex::default());
        let (mut cassandra, mut tables) = (None, config.tables.clone());
        let (store, sink): (Arc<dyn Store>, Arc<dyn Sink>) = if is_on_cassandra {
            let cluster = cassandra.insert(Cassandra::connect(&flags.cluster).await.unwrap());
            for statement in statements(&keyspace, &keyspace, None) {
                statement.apply(cluster).await.unwrap();
            }
            tables = cluster.survey(&tables, &keyspace).await.unwrap();
            (Arc::new(cluster.clone()), Arc::new(cluster.clone()))
        } else {
            let store = Arc::new(Embedded::new(50));
            (
                Arc::new(Mortal {
                    store: store.clone(),
                    doomed: doomed.clone(),
                }),
                store,
            )
        };
        let backend = Backend::new(store, tables);
        let features = Features::new(config.fleet.clone(), &flags.freshness);
        let Flags {
            limits,
            capacity,
            freshness,
            ..
        } = flags;
        let settings = Settings {
            described: config.tables,
            limits,
            capacity,
            freshness,
            max_reads: 64,
            page_rows: 5_000,
        };
        let engine = Engine::new(settings, config.catalog);
        engine.serve_from(backend.clone());
        let listener = listen("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(serve(
            listener,
            None,
            Arc::new(App::new(engine, config.access, Vec::new()).unwrap()),
            features,
        ));
        Self {
            target: Target {
                backend,
                sink,
                fleet: config.fleet,
            },
            cassandra,
            doomed,
            url,
        }
    }

    pub async fn get(&self, path: &str) -> Value {
        let client = reqwest::Client::builder().no_proxy().build().unwrap();
        let response = client
            .get(format!("{}{path}", self.url))
            .send()
            .await
            .unwrap();
        let (status, text) = (response.status(), response.text().await.unwrap());
        assert_eq!(status, 200, "{path}: {text}");
        text.parse().unwrap()
    }

    pub fn start<F: Future<Output = ()> + 'static>(
        &self,
        job: impl FnOnce(Target) -> F,
    ) -> SlowJob {
        let gate = Arc::new(Gate {
            sink: self.target.sink.clone(),
            writes: Semaphore::new(0),
            waiting: AtomicUsize::new(0),
        });
        let target = Target {
            sink: gate.clone(),
            ..self.target.clone()
        };
        SlowJob {
            gate,
            work: Some(job(target).boxed_local()),
        }
    }

    /// Makes the rows that `write` writes expire after a time, and returns when that will be. On the
    /// embedded store they only say so, and stay until they are deleted.
    pub async fn doom(
        &self,
        table: &Table,
        places: Vec<Place>,
        seconds: u64,
        write: impl Future<Output = ()>,
    ) -> Option<Instant> {
        let Some(cassandra) = &self.cassandra else {
            self.doomed.lock().extend(places);
            return None;
        };
        let set_ttl = async |seconds: u64| {
            let statement = format!(
                "ALTER TABLE {} WITH default_time_to_live = {seconds}",
                table.source
            );
            cassandra.change_schema(&statement).await.unwrap();
        };
        set_ttl(seconds).await;
        let first_expiry = Instant::now() + Duration::from_secs(seconds - 1);
        write.await;
        set_ttl(365 * 86_400).await;
        Some(first_expiry)
    }
}

//! A keyspace of a test's own, on the node of `scripts/cassandra up`.

use futures::{StreamExt, stream};
use scylla::client::session::Session;
use scylla::client::session_builder::SessionBuilder;

use super::process::{Outcome, Service, trendgate};

/// The port of the single node, plus `offset` for the script's other modes.
pub fn port(offset: u16) -> u16 {
    std::env::var("CASSANDRA_PORT").map_or(9042, |port| port.parse().unwrap()) + offset
}

pub async fn cassandra_script(arguments: &str) -> String {
    let mut script =
        tokio::process::Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/cassandra"));
    let output = script.args(arguments.split(' ')).output().await.unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

/// The tables that somebody else's writer fills, written without a look at `schema.cql`.
const CONTRACT_TABLES: [&str; 3] = [
    "CREATE TABLE readings_by_point_day (site text, point_id text, day date, ts timestamp, value \
     double, quality tinyint, PRIMARY KEY ((site, point_id, day), ts)) WITH CLUSTERING ORDER BY \
     (ts DESC)",
    "CREATE TABLE latest_by_site (site text, point_id text, ts timestamp, value double, PRIMARY \
     KEY ((site), point_id))",
    "CREATE TABLE device_events (device_id uuid, bucket date, ts timestamp, lat double, lon \
     double, speed float, fuel_pct float, heading smallint, rpm int, io_flags int, PRIMARY KEY \
     ((device_id, bucket), ts)) WITH CLUSTERING ORDER BY (ts DESC)",
];

pub struct Keyspace {
    pub name: String,
    session: Session,
    /// What takes a command to this keyspace.
    pub flags: String,
}

impl Keyspace {
    pub async fn on(builder: SessionBuilder, port: u16, replicas: u8) -> Self {
        let name = format!("test_{:016x}", fastrand::u64(..));
        let node = format!("127.0.0.1:{port}");
        let session = builder
            .known_node(&node)
            .fetch_schema_metadata(false)
            .build()
            .await
            .expect("run scripts/cassandra up");
        let keyspace = Self {
            flags: format!("--nodes {node} --keyspace {name}"),
            name,
            session,
        };
        let replication =
            format!("{{'class': 'NetworkTopologyStrategy', 'replication_factor': {replicas}}}");
        keyspace
            .cql(&format!(
                "CREATE KEYSPACE {} WITH replication = {replication}",
                keyspace.name
            ))
            .await;
        keyspace
            .session
            .use_keyspace(&keyspace.name, false)
            .await
            .unwrap();
        keyspace
    }

    pub async fn empty() -> Self {
        Self::on(SessionBuilder::new(), port(0), 1).await
    }

    pub async fn with_contract_tables(self) -> Self {
        for table in CONTRACT_TABLES {
            self.cql(table).await;
        }
        self
    }

    pub async fn initialised() -> Self {
        let keyspace = Self::empty().await;
        keyspace.run("init").await.ok();
        keyspace
    }

    pub async fn cql(&self, statement: &str) {
        self.session
            .query_unpaged(statement, ())
            .await
            .unwrap_or_else(|error| panic!("{statement:.300}: {error}"));
    }

    pub async fn count(&self, table_and_filter: &str) -> i64 {
        self.number(&format!("SELECT count(*) FROM {table_and_filter}"))
            .await
    }

    /// The one `bigint` that a statement selects.
    pub async fn number(&self, statement: &str) -> i64 {
        let result = self.session.query_unpaged(statement, ()).await.unwrap();
        result
            .into_rows_result()
            .unwrap()
            .single_row::<(i64,)>()
            .unwrap()
            .0
    }

    /// The `text` that a statement selects from each row.
    pub async fn texts(&self, statement: &str) -> Vec<String> {
        let result = self
            .session
            .query_unpaged(statement, ())
            .await
            .unwrap()
            .into_rows_result()
            .unwrap();
        result
            .rows::<(String,)>()
            .unwrap()
            .map(|row| row.unwrap().0)
            .collect()
    }

    /// `rows` are the values of `INSERT INTO into`, as CQL.
    pub async fn insert(&self, into: &str, rows: impl IntoIterator<Item = String>) {
        let inserts: Vec<String> = rows
            .into_iter()
            .map(|row| format!("INSERT INTO {into} VALUES ({row});"))
            .collect();
        let batches = stream::iter(
            inserts
                .chunks(50)
                .map(|inserts| format!("BEGIN UNLOGGED BATCH {} APPLY BATCH", inserts.concat())),
        );
        batches
            .for_each_concurrent(4, async |batch| self.cql(&batch).await)
            .await;
    }

    /// Readings of the site `HQ`.
    pub async fn insert_readings(
        &self,
        point: &str,
        readings: impl IntoIterator<Item = (i64, impl std::fmt::Display)>,
    ) {
        let row = |(time, value)| {
            format!(
                "'HQ', '{point}', '{}', {time}, {value}",
                &super::iso(time)[..10]
            )
        };
        self.insert(
            "readings_by_point_day (site, point_id, day, ts, value)",
            readings.into_iter().map(row),
        )
        .await;
    }

    pub async fn run(&self, arguments: &str) -> Outcome {
        trendgate(&format!("{arguments} {}", self.flags)).await
    }

    pub async fn serve(&self, flags: &str) -> Service {
        Service::start(&format!("serve {} {flags}", self.flags)).await
    }
}

//! The binary, its HTTP API and the local cluster, as tests need them.

mod cluster;
mod issuer;
mod process;
mod property;

use std::time::Duration;

use chrono::{DateTime, SecondsFormat};
pub use cluster::{Keyspace, cassandra_script, port};
pub use issuer::{Issuer, SECRET, SigningKey, signed_token};
pub use process::{Files, JsonBody, Service, command, new_key, trendgate};
pub use property::{for_all, sample};
use serde_json::Value;

pub const SECOND: i64 = 1_000;
pub const MINUTE: i64 = 60 * SECOND;
pub const HOUR: i64 = 60 * MINUTE;
pub const DAY: i64 = 24 * HOUR;

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Store {
    Embedded,
    Cassandra,
}

/// Makes a test for each store of `async fn NAME(store: Store)`.
macro_rules! on_both_stores {
    ($($name:ident),+) => {$(
        mod $name {
            #[tokio::test(flavor = "multi_thread", worker_threads = 1)]
            async fn embedded() {
                super::$name(crate::harness::Store::Embedded).await
            }

            #[tokio::test(flavor = "multi_thread", worker_threads = 1)]
            #[ignore = "needs Cassandra"]
            async fn cassandra() {
                super::$name(crate::harness::Store::Cassandra).await
            }
        }
    )+};
}

/// CSV files in one store, from which services can be started.
pub struct Fixture {
    pub files: Files,
    paths: Vec<String>,
    pub keyspace: Option<Keyspace>,
}

impl Fixture {
    /// A file whose header starts with `device_id` holds events.
    pub async fn new(store: Store, texts: &[&str]) -> Self {
        let files = Files::new();
        let paths: Vec<_> = texts
            .iter()
            .enumerate()
            .map(|(n, text)| files.write(&format!("{n}.csv"), text))
            .collect();
        let keyspace = if store == Store::Cassandra {
            Some(Keyspace::initialised().await)
        } else {
            None
        };
        for (keyspace, (path, text)) in keyspace.iter().cycle().zip(paths.iter().zip(texts)) {
            keyspace
                .run(&format!(
                    "load {} {path}",
                    if text.starts_with("device_id") {
                        "events"
                    } else {
                        "readings"
                    }
                ))
                .await
                .ok();
        }
        Self {
            files,
            paths,
            keyspace,
        }
    }

    pub async fn serve(&self, flags: &str) -> Service {
        match &self.keyspace {
            Some(keyspace) => keyspace.serve(flags).await,
            None => {
                Service::start(&format!(
                    "demo --no-rollups {} {flags}",
                    self.paths.join(" ")
                ))
                .await
            }
        }
    }

    /// `config` goes to the rollup and the service alike.
    pub async fn serve_rolled_up(&self, config: &str, flags: &str) -> Service {
        let Some(keyspace) = &self.keyspace else {
            return Service::start(&format!("demo {} {config} {flags}", self.paths.join(" ")))
                .await;
        };
        keyspace.run(&format!("rollup {config}")).await.ok();
        keyspace.serve(&format!("{config} {flags}")).await
    }
}

/// A UTC time such as `2026-10-27 08:15`, or anything of RFC 3339.
pub fn at(text: &str) -> i64 {
    let padded = format!(
        "{text}{}",
        "0000-00-00 00:00:00Z".get(text.len()..).unwrap_or("")
    );
    DateTime::parse_from_rfc3339(&padded)
        .unwrap_or_else(|_| panic!("{text}"))
        .timestamp_millis()
}

pub fn iso(time: i64) -> String {
    DateTime::from_timestamp_millis(time)
        .unwrap()
        .to_rfc3339_opts(SecondsFormat::Millis, true)
}

pub fn now() -> i64 {
    chrono::Utc::now().timestamp_millis()
}

pub fn escape(name: &str) -> String {
    form_urlencoded::byte_serialize(name.as_bytes())
        .collect::<String>()
        .replace('+', "%20")
}

pub fn list(value: &Value) -> &Vec<Value> {
    value
        .as_array()
        .unwrap_or_else(|| panic!("not an array: {value}"))
}

/// One member of each object of an array.
pub fn pluck(objects: &Value, member: &str) -> Value {
    list(objects)
        .iter()
        .map(|object| object[member].clone())
        .collect()
}

/// The sum of one member of each object of an array. A null adds nothing.
pub fn total(objects: &Value, member: &str) -> f64 {
    list(objects)
        .iter()
        .filter_map(|object| object[member].as_f64())
        .sum()
}

/// Equal, but for numbers that differ by less than 1e-9 of `scale` or of themselves.
pub fn is_close(a: &Value, b: &Value, scale: f64) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) => {
            let a = a.as_f64().unwrap();
            let b = b.as_f64().unwrap();
            (a - b).abs() <= 1e-9 * scale.max(b.abs())
        }
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_close(a, b, scale))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| is_close(a, &b[key], scale))
        }
        _ => a == b,
    }
}

#[track_caller]
pub fn assert_close(actual: &Value, expected: Value) {
    assert!(
        is_close(actual, &expected, 1e3),
        "\n  actual: {actual}\nexpected: {expected}"
    );
}

/// Waits for something that must come to pass. The bound only keeps a failure from hanging.
pub async fn eventually(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    let waiting = async {
        while !holds().await {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(120), waiting)
        .await
        .unwrap_or_else(|_| panic!("never happened: {what}"));
}

pub fn free_address() -> std::net::SocketAddr {
    std::net::TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
}

#[track_caller]
pub fn assert_hint(answer: &Value, words: &str) {
    let hint = answer["hint"].as_str().unwrap_or_default();
    assert!(
        hint.contains(words),
        "{words:?} in {answer:.600}",
        answer = answer.to_string()
    );
}

/// A service on the rolled-up sample. All the tests that only read it share one keyspace.
pub async fn serve_sample() -> Service {
    static FLAGS: tokio::sync::OnceCell<String> = tokio::sync::OnceCell::const_new();
    let fill = async || {
        let sample = concat!(env!("CARGO_MANIFEST_DIR"), "/src/jobs/sample");
        let files = format!(
            "--config {sample}/config.toml --geofences {sample}/zones.geojson --points \
         {sample}/points.csv --vehicles {sample}/vehicles.csv"
        );
        let keyspace = Keyspace::initialised().await;
        keyspace.run("load sample").await.ok();
        keyspace.run(&format!("rollup {files}")).await.ok();
        format!("{} {files}", keyspace.flags)
    };
    Service::start(&format!("serve {}", FLAGS.get_or_init(fill).await)).await
}

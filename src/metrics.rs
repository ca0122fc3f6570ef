//! The process's counters. No label comes from a request, apart from a bounded number of tenants' names.

use std::collections::HashSet;
use std::sync::LazyLock;

use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::metrics::info::Info;
use prometheus_client::registry::Registry;

use crate::time::zone::ZONE_RULES;

pub static METRICS: LazyLock<Metrics> = LazyLock::new(Metrics::new);

/// Any further ones are counted together.
const MOST_LABELLED_TENANTS: usize = 200;
const LONGEST_LABEL: usize = 64;

type Labels<const N: usize> = [(&'static str, String); N];

pub struct Metrics {
    pub requests: Family<Labels<2>, Counter>,
    pub request_seconds: Family<Labels<1>, Histogram, fn() -> Histogram>,
    tenant_requests: Family<Labels<2>, Counter>,
    labelled_tenants: Mutex<HashSet<String>>,
    pub requests_in_flight: Gauge,
    pub subscribers: Gauge,
    pub reserved_bytes: Gauge,
    pub partitions: Counter,
    pub rows_read: Counter,
    pub cluster_reads: Counter,
    pub cluster_reads_in_flight: Gauge,
    pub driver_errors: Family<Labels<1>, Counter>,
    pub cache_hits: Counter,
    pub cache_misses: Counter,
    pub cache_bytes: Gauge,
    pub shared_reads: Counter,
    pub archive_reads: Counter,
    pub archive_read_bytes: Counter,
    pub archive_failing: Gauge,
    pub baselines_learned: Counter,
    pub rollup_lag_seconds: Family<Labels<2>, Gauge>,
    pub rollup_sweep_age_seconds: Family<Labels<2>, Gauge>,
    pub registry: Registry,
}

impl Metrics {
    pub fn count_request_of(&self, tenant: &str, status: u16) {
        // The encoder escapes nothing.
        let safe = |letter: char| {
            if letter.is_control() || "\"\\".contains(letter) {
                '_'
            } else {
                letter
            }
        };
        let mut label: String = tenant.chars().take(LONGEST_LABEL).map(safe).collect();
        let mut labelled = self.labelled_tenants.lock();
        if labelled.len() < MOST_LABELLED_TENANTS {
            labelled.insert(label.clone());
        } else if !labelled.contains(&label) {
            label = "(others)".to_owned();
        }
        drop(labelled);
        self.tenant_requests
            .get_or_create(&[("tenant", label), ("status", status.to_string())])
            .inc();
    }

    fn new() -> Self {
        fn add<M: prometheus_client::registry::Metric + Clone + Default>(
            to: &mut Registry,
            name: &str,
            help: &str,
        ) -> M {
            let metric = M::default();
            to.register(name, help, metric.clone());
            metric
        }
        let mut registry = Registry::with_prefix("trendgate");
        let all = &mut registry;
        let histogram: fn() -> Histogram = || Histogram::new(exponential_buckets(0.001, 3.0, 10));
        let request_seconds = Family::new_with_constructor(histogram);
        all.register(
            "request_seconds",
            "Time to the first byte, by route",
            request_seconds.clone(),
        );
        let zone_rules = [
            ("version", ZONE_RULES.version.as_str()),
            ("source", ZONE_RULES.source()),
        ];
        all.register("tzdata", "The zone rules in use", Info::new(zone_rules));
        Self {
            requests: add(all, "requests", "Requests, by route and status"),
            request_seconds,
            tenant_requests: add(all, "tenant_requests", "Requests, by tenant and status"),
            labelled_tenants: Mutex::default(),
            requests_in_flight: add(all, "requests_in_flight", "Admitted requests and exports"),
            subscribers: add(all, "subscribers", "Open live streams"),
            reserved_bytes: add(
                all,
                "reserved_bytes",
                "Memory that work in progress has reserved",
            ),
            partitions: add(
                all,
                "partitions",
                "Partitions opened, from the cluster or the cache",
            ),
            rows_read: add(all, "rows_read", "Rows that came from those partitions"),
            cluster_reads: add(all, "cluster_reads", "Page reads sent to the cluster"),
            cluster_reads_in_flight: add(
                all,
                "cluster_reads_in_flight",
                "Page reads that hold a permit",
            ),
            driver_errors: add(
                all,
                "driver_errors",
                "Failed attempts at a statement, by kind",
            ),
            cache_hits: add(all, "cache_hits", "Partitions served from the cache"),
            cache_misses: add(
                all,
                "cache_misses",
                "Cacheable partitions that were not in the cache",
            ),
            cache_bytes: add(all, "cache_bytes", "Size of the cache"),
            shared_reads: add(all, "shared_reads", "Reads that joined an identical one"),
            archive_reads: add(all, "archive_reads", "Requests to the archive"),
            archive_read_bytes: add(
                all,
                "archive_read_bytes",
                "Bytes read of the archive's day files",
            ),
            archive_failing: add(
                all,
                "archive_failing",
                "Tables whose archive could not be listed at the last try",
            ),
            baselines_learned: add(
                all,
                "baselines_learned",
                "Baselines that were not in the cache",
            ),
            rollup_lag_seconds: add(
                all,
                "rollup_lag_seconds",
                "Time since the end of the last rolled-up hour, by table and the job's sites",
            ),
            rollup_sweep_age_seconds: add(
                all,
                "rollup_sweep_age_seconds",
                "Time since the rollups were last checked against all the raw rows",
            ),
            registry,
        }
    }
}

/// Counts itself in a gauge for as long as it lives.
pub struct Counted(&'static Gauge);

impl Counted {
    pub fn new(gauge: &'static Gauge) -> Self {
        gauge.inc();
        Self(gauge)
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        self.0.dec();
    }
}

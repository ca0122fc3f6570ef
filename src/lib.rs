//! A read-side HTTP query API for dashboards over time-bucketed Apache Cassandra telemetry.
//!
//! The product is the `trendgate` binary and its HTTP API; this library offers only its entry
//! point.

mod cli;
mod config;
mod encode;
mod engine;
mod http;
mod jobs;
mod learn;
mod metrics;
mod model;
mod ops;
mod plan;
mod promql;
mod sheets;
mod store;
#[cfg(test)]
mod testing;

pub use cli::run;

//! A read-side HTTP query API for dashboards over time-bucketed Apache Cassandra telemetry.
//!
//! The product is the `trendgate` binary and its HTTP API; this library offers only its entry
//! point.

mod answer;
mod archive;
mod auth;
mod baseline;
mod catalog;
mod cli;
mod config;
mod encode;
mod engine;
mod fault;
mod fleet;
#[cfg(fuzzing)]
pub mod fuzzing;
mod http;
mod import;
mod jobs;
mod latest;
mod live;
mod meter;
mod metrics;
mod pem;
mod promql;
mod readings;
mod series;
mod server;
mod spreadsheet_text;
mod store;
mod table;
#[cfg(test)]
mod testing;
mod text_file;
mod tiers;
mod time;

pub use cli::run;

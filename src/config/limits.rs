//! The flags that bound requests, the work in progress and the age of answers.

use std::time::Duration;

use crate::engine::budget::limits::{Capacity, Limits};
use crate::store::freshness::Freshness;
use crate::time::text::parse_interval;

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Limits")]
pub struct LimitOptions {
    /// Series in a request
    #[arg(long, value_name = "N", default_value_t = 200)]
    max_series: usize,
    /// Series in a request that combines, ranks or exports aggregates, or is about the fleet
    #[arg(long, value_name = "N", default_value_t = 20_000)]
    max_report_series: usize,
    /// Partitions in a request, after rollups are chosen
    #[arg(long, value_name = "N", default_value_t = 100_000)]
    max_partitions: usize,
    /// Rows read for a JSON answer
    #[arg(long, value_name = "N", default_value_t = 10_000_000)]
    max_rows_read: usize,
    /// Rows in a JSON page
    #[arg(long, value_name = "N", default_value_t = 100_000)]
    max_page_rows: usize,
    /// Columns in a trend
    #[arg(long, value_name = "N", default_value_t = 10_000)]
    max_width: usize,
    /// Windows times series in an answer
    #[arg(long, value_name = "N", default_value_t = 2_000_000)]
    max_windows: usize,
    /// Longest that a reading holds, for time_mean and the other statistics of held values
    #[arg(
        long,
        value_name = "DURATION",
        default_value = "24h",
        value_parser = humantime::parse_duration
    )]
    max_hold: Duration,
    /// Serve no raw row older than this [default: no bound]
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    retention: Option<Duration>,
}

/// How much may be in progress at once, and for how long.
#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Limits")]
pub struct CapacityOptions {
    /// Requests in progress; more get 503
    #[arg(long, value_name = "N", default_value_t = 256)]
    max_requests: u16,
    /// Exports in progress; more get 503
    #[arg(long, value_name = "N", default_value_t = 16)]
    max_exports: u16,
    /// Open live streams; more are told to come back
    #[arg(long, value_name = "N", default_value_t = 5_000)]
    max_subscribers: u16,
    /// Memory for the cache and all work in progress; more work waits, or gets 503
    #[arg(long, value_name = "MB", default_value_t = 1_024, value_parser = clap::value_parser!(u32).range(8..=1_000_000))]
    max_memory_mb: u32,
    /// Deadline for a JSON answer
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = parse_interval)]
    deadline: Duration,
    /// Drop a client that sends no request, or takes no bytes, for this long
    #[arg(long, value_name = "DURATION", default_value = "60s", value_parser = parse_interval)]
    stall_timeout: Duration,
}

/// How old an answer may be.
#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Freshness")]
pub struct FreshnessOptions {
    /// Size of the cache; 0 turns all caching and sharing off [default: 256, or a quarter of
    /// --max-memory-mb if that is less]
    #[arg(long, value_name = "MB")]
    cache_mb: Option<u32>,
    /// How long a bucket must have been closed to be cached
    #[arg(
        long,
        value_name = "DURATION",
        default_value = "10m",
        value_parser = humantime::parse_duration
    )]
    cache_closed_after: Duration,
    /// How long a cached bucket, rollup partition or device list is served
    #[arg(
        long,
        value_name = "DURATION",
        default_value = "5m",
        value_parser = humantime::parse_duration
    )]
    cache_lifetime: Duration,
    /// How long a site's latest snapshot, the site list and the fleet's positions are shared
    #[arg(
        long,
        value_name = "DURATION",
        default_value = "1s",
        value_parser = humantime::parse_duration
    )]
    latest_lifetime: Duration,
    /// How often a live stream polls its site
    #[arg(long, value_name = "DURATION", default_value = "2s", value_parser = parse_interval)]
    poll: Duration,
}

impl From<LimitOptions> for Limits {
    fn from(options: LimitOptions) -> Self {
        Self {
            max_series: options.max_series,
            max_report_series: options.max_report_series,
            max_partitions: options.max_partitions,
            max_rows_read: options.max_rows_read,
            max_page_rows: options.max_page_rows,
            max_width: options.max_width,
            max_windows: options.max_windows,
            max_hold: options.max_hold,
            retention: options.retention,
        }
    }
}

impl From<CapacityOptions> for Capacity {
    fn from(options: CapacityOptions) -> Self {
        Self {
            max_requests: options.max_requests,
            max_exports: options.max_exports,
            max_subscribers: options.max_subscribers,
            max_memory_mb: options.max_memory_mb,
            deadline: options.deadline,
            stall_timeout: options.stall_timeout,
        }
    }
}

impl FreshnessOptions {
    pub fn within(self, max_memory_mb: u32) -> Freshness {
        const USUAL_CACHE_MB: u32 = 256;
        Freshness {
            cache_mb: self
                .cache_mb
                .unwrap_or(USUAL_CACHE_MB.min(max_memory_mb / 4)),
            cache_closed_after: self.cache_closed_after,
            cache_lifetime: self.cache_lifetime,
            latest_lifetime: self.latest_lifetime,
            poll: self.poll,
        }
    }
}

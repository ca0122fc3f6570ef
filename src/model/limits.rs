//! The bounds on one request. Each is a flag, and each refusal names its flag.

use std::time::Duration;

use super::error::{Code, Error, Result};

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Limits")]
pub struct Limits {
    /// Series in a request
    #[arg(long, value_name = "N", default_value_t = 200)]
    pub max_series: usize,
    /// Partitions in a request, after rollups are chosen
    #[arg(long, value_name = "N", default_value_t = 100_000)]
    pub max_partitions: usize,
    /// Rows read for a JSON answer
    #[arg(long, value_name = "N", default_value_t = 10_000_000)]
    pub max_rows_read: usize,
    /// Rows in a JSON page
    #[arg(long, value_name = "N", default_value_t = 100_000)]
    pub max_page_rows: usize,
    /// Columns in a trend
    #[arg(long, value_name = "N", default_value_t = 10_000)]
    pub max_width: usize,
    /// Windows times series in an answer
    #[arg(long, value_name = "N", default_value_t = 2_000_000)]
    pub max_windows: usize,
    /// Longest that a reading holds, for time_mean
    #[arg(long, value_name = "DURATION", default_value = "24h", value_parser = humantime::parse_duration)]
    pub max_hold: Duration,
    /// Serve no raw row older than this [default: no bound]
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    pub retention: Option<Duration>,
}

impl Limits {
    /// For jobs, which read whatever there is.
    pub const NONE: Self = Self {
        max_series: usize::MAX,
        max_partitions: usize::MAX,
        max_rows_read: usize::MAX,
        max_page_rows: usize::MAX,
        max_width: usize::MAX,
        max_windows: usize::MAX,
        max_hold: Duration::from_secs(86_400),
        retention: None,
    };

    pub fn check_series(&self, count: usize) -> Result<()> {
        check(count, self.max_series, "series", "--max-series", "Name fewer series")
    }

    pub fn check_partitions(&self, count: usize) -> Result<()> {
        check(count, self.max_partitions, "partitions", "--max-partitions", "Shorten from and to, or name fewer series")
    }

    pub fn check_rows_read(&self, count: usize) -> Result<()> {
        check(count, self.max_rows_read, "rows read", "--max-rows-read", "Shorten from and to, or name fewer series")
    }

    pub fn check_page_rows(&self, limit: usize) -> Result<()> {
        check(
            limit,
            self.max_page_rows,
            "rows in a page",
            "--max-page-rows",
            "Lower limit and follow the cursor, or use format=csv",
        )
    }

    pub fn check_width(&self, width: usize) -> Result<()> {
        check(width, self.max_width, "columns", "--max-width", "Lower width")
    }

    pub fn check_windows(&self, count: usize) -> Result<()> {
        check(count, self.max_windows, "windows × series", "--max-windows", "Use a longer step or a shorter range")
    }
}

fn check(count: usize, limit: usize, what: &str, flag: &str, remedy: &str) -> Result<()> {
    if count <= limit {
        return Ok(());
    }
    let detail =
        format!("This request needs {count} {what} or more, and the limit is {limit}. {remedy}, or raise {flag}.");
    Err(Error::new(Code::LimitExceeded, detail))
}

/// How much may be in progress at once, and for how long.
#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Limits")]
pub struct Capacity {
    /// Requests in progress; more get 503
    #[arg(long, value_name = "N", default_value_t = 256)]
    pub max_requests: u16,
    /// Exports in progress; more get 503
    #[arg(long, value_name = "N", default_value_t = 16)]
    pub max_exports: u16,
    /// Open live streams; more are told to come back
    #[arg(long, value_name = "N", default_value_t = 5_000)]
    pub max_subscribers: u16,
    /// Deadline for a JSON answer
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = parse_interval)]
    pub deadline: Duration,
    /// Drop a client that sends no request, or takes no bytes, for this long
    #[arg(long, value_name = "DURATION", default_value = "60s", value_parser = parse_interval)]
    pub stall_timeout: Duration,
}

/// How old an answer may be.
#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Freshness")]
pub struct Freshness {
    /// Size of the cache; 0 turns all caching and sharing off
    #[arg(long, value_name = "MB", default_value_t = 256)]
    pub cache_mb: u32,
    /// How long a bucket must have been closed to be cached
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = humantime::parse_duration)]
    pub cache_closed_after: Duration,
    /// How long a cached bucket, rollup partition or device list is served
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = humantime::parse_duration)]
    pub cache_lifetime: Duration,
    /// How long a site's latest snapshot, the site list and the fleet's positions are shared
    #[arg(long, value_name = "DURATION", default_value = "1s", value_parser = humantime::parse_duration)]
    pub latest_lifetime: Duration,
    /// How often a live stream polls its site
    #[arg(long, value_name = "DURATION", default_value = "2s", value_parser = parse_interval)]
    pub poll: Duration,
}

impl Freshness {
    pub fn cache_bytes(&self) -> usize {
        self.cache_mb as usize * 1_000_000
    }
}

/// A duration that a timer can run on.
pub fn parse_interval(text: &str) -> Result<Duration, String> {
    let interval = humantime::parse_duration(text).map_err(|error| error.to_string())?;
    let allowed = Duration::from_millis(1)..=Duration::from_secs(365 * 86_400);
    allowed.contains(&interval).then_some(interval).ok_or_else(|| "must be from 1ms to 365d".to_owned())
}

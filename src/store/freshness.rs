//! How long what was read may be served again.

use std::time::Duration;

use humantime::parse_duration;

use crate::time::text::parse_interval;

/// How old an answer may be.
#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Freshness")]
pub struct Freshness {
    /// Size of the cache; 0 turns all caching and sharing off [default: 256, or a quarter of
    /// --max-memory-mb if that is less]
    #[arg(long, value_name = "MB")]
    pub cache_mb: Option<u32>,
    /// How long a bucket must have been closed to be cached
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = parse_duration)]
    pub cache_closed_after: Duration,
    /// How long a cached bucket, rollup partition or device list is served
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = parse_duration)]
    pub cache_lifetime: Duration,
    /// How long a site's latest snapshot, the site list and the fleet's positions are shared
    #[arg(long, value_name = "DURATION", default_value = "1s", value_parser = parse_duration)]
    pub latest_lifetime: Duration,
    /// Let browsers and proxies keep an answer for this long, if its range is absolute and closed
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    pub closed_max_age: Option<Duration>,
    /// How often a live stream polls what it follows
    #[arg(long, value_name = "DURATION", default_value = "2s", value_parser = parse_interval)]
    pub poll: Duration,
}

impl Freshness {
    /// Gives the cache its usual size, unless it has one.
    pub fn within(mut self, max_memory_mb: u32) -> Self {
        const USUAL_CACHE_MB: u32 = 256;
        self.cache_mb
            .get_or_insert(USUAL_CACHE_MB.min(max_memory_mb / 4));
        self
    }

    /// `None` if caching and sharing are turned off.
    pub fn unless_off(&self, lifetime: Duration) -> Option<Duration> {
        (self.cache_bytes() > 0).then_some(lifetime)
    }

    pub fn cache_bytes(&self) -> usize {
        self.cache_mb.unwrap_or(0) as usize * 1_000_000
    }
}

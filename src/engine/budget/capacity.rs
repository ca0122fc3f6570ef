//! How much the whole service may have in progress.

use std::time::Duration;

use crate::time::text::parse_interval;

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
    /// Memory for the cache and all work in progress; more work waits, or gets 503
    #[arg(long, value_name = "MB", default_value_t = 1_024, value_parser = clap::value_parser!(u32).range(8..=1_000_000))]
    pub max_memory_mb: u32,
    /// Deadline for a JSON answer
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = parse_interval)]
    pub deadline: Duration,
    /// Drop a client that sends no request, or takes no bytes, for this long; keep it above a load
    /// balancer's idle time
    #[arg(long, value_name = "DURATION", default_value = "75s", value_parser = parse_interval)]
    pub stall_timeout: Duration,
}

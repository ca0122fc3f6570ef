//! How long what was read may be served again.

use std::time::Duration;

/// How old an answer may be.
#[derive(Clone, Debug)]
pub struct Freshness {
    /// Size of the cache; 0 turns all caching and sharing off.
    pub cache_mb: u32,
    /// How long a bucket must have been closed to be cached.
    pub cache_closed_after: Duration,
    /// How long a cached bucket, rollup partition or device list is served.
    pub cache_lifetime: Duration,
    /// How long a site's latest snapshot, the site list and the fleet's positions are shared.
    pub latest_lifetime: Duration,
    /// How often a live stream polls its site.
    pub poll: Duration,
}

impl Freshness {
    /// `None` if caching and sharing are turned off.
    pub fn unless_off(&self, lifetime: Duration) -> Option<Duration> {
        (self.cache_mb > 0).then_some(lifetime)
    }

    pub fn cache_bytes(&self) -> usize {
        self.cache_mb as usize * 1_000_000
    }
}

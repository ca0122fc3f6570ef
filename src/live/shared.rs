//! What all of a process's subscribers have in common.

use std::sync::Arc;
use std::time::Duration;
use tokio::time::Instant;

use super::polls::Polls;
use super::site::SitePolls;
use super::tail::{Tail, TailKey};
use crate::latest::overwritten::Overwritten;

#[derive(Clone)]
pub struct Live {
    pub(super) sites: Arc<SitePolls>,
    pub(super) tails: Arc<Polls<TailKey, Tail>>,
    pub(super) overwritten: Overwritten,
    started: Instant,
    interval: Duration,
}

impl Live {
    pub fn new(interval: Duration, overwritten: Overwritten) -> Self {
        Self {
            sites: Arc::default(),
            tails: Arc::default(),
            overwritten,
            started: Instant::now(),
            interval,
        }
    }

    /// Subscribers keep one beat, so that one read serves them all.
    pub(super) fn last_beat(&self) -> Instant {
        self.last_multiple_of(self.interval)
    }

    pub(super) fn beat_after(&self, instant: Instant) -> Instant {
        self.multiple_before(instant, self.interval) + self.interval
    }

    pub(super) fn last_multiple_of(&self, interval: Duration) -> Instant {
        self.multiple_before(Instant::now(), interval)
    }

    fn multiple_before(&self, instant: Instant, interval: Duration) -> Instant {
        let beyond = (instant - self.started).as_nanos() % interval.as_nanos().max(1);
        instant - Duration::from_nanos(beyond as u64)
    }
}

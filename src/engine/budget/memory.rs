//! The one memory budget. Work reserves what it may need before it reads, and waits its turn.
//!
//! The budget has three parts, so that heavy requests can crowd out neither small ones nor live
//! streams. What would need more than its whole part gets all of it, and so runs alone.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::limits::Capacity;
use crate::answer::error::{Code, Error, Result};
use crate::metrics::METRICS;
use crate::store::freshness::Freshness;

/// A permit stands for this many bytes.
const UNIT: usize = 1_000;
const LARGEST_SMALL_REQUEST: usize = 24_000_000;
/// A live stream's connection, and the one piece of an event that it has in hand.
const STREAM_BYTES: usize = 32_000;

struct Part {
    free: Arc<Semaphore>,
    bytes: usize,
}

struct Held(OwnedSemaphorePermit);

impl Held {
    fn new(permit: OwnedSemaphorePermit) -> Self {
        let held = Self(permit);
        METRICS.reserved_bytes.inc_by(held.bytes() as i64);
        held
    }

    fn bytes(&self) -> usize {
        self.0.num_permits() * UNIT
    }

    /// Gives back all but this much.
    fn keep(&mut self, bytes: usize) {
        let spare = self.0.split(self.bytes().saturating_sub(bytes) / UNIT);
        drop(spare.map(Self));
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        METRICS.reserved_bytes.dec_by(self.bytes() as i64);
    }
}

impl Part {
    fn new(bytes: usize) -> Self {
        Self {
            free: Arc::new(Semaphore::new(bytes.div_ceil(UNIT))),
            bytes,
        }
    }

    fn permits(&self, bytes: usize) -> u32 {
        bytes.min(self.bytes).div_ceil(UNIT) as u32
    }

    fn take(&self, bytes: usize) -> Option<Held> {
        let permit = self
            .free
            .clone()
            .try_acquire_many_owned(self.permits(bytes));
        permit.ok().map(Held::new)
    }

    async fn wait_for(&self, bytes: usize) -> Option<Held> {
        let permit = self.free.clone().acquire_many_owned(self.permits(bytes));
        permit.await.ok().map(Held::new)
    }
}

pub struct Budget {
    any_request: Part,
    small_requests: Part,
    live_streams: Part,
    /// How long work waits. It leaves most of the deadline for the work itself.
    patience: Duration,
}

fn exhausted() -> Error {
    let detail = "The service's memory is in use; try again shortly, or raise --max-memory-mb.";
    Error::new(Code::ServiceFull, detail)
}

impl Budget {
    pub fn new(capacity: &Capacity, freshness: &Freshness) -> Arc<Self> {
        let whole = capacity.max_memory_mb as usize * 1_000_000;
        // A cache that is set to more than half of the budget exceeds it.
        let eighth = (whole - freshness.cache_bytes().min(whole / 2)) / 8;
        Arc::new(Self {
            any_request: Part::new(5 * eighth),
            small_requests: Part::new(eighth),
            live_streams: Part::new(2 * eighth),
            patience: capacity.deadline / 3,
        })
    }
}

/// What one request holds of the budget. Dropping it gives that back.
pub struct Reservation {
    budget: Arc<Budget>,
    held: Mutex<Vec<Held>>,
}

impl Reservation {
    pub fn empty(budget: &Arc<Budget>) -> Self {
        Self {
            budget: budget.clone(),
            held: Mutex::default(),
        }
    }

    pub fn for_live_stream(budget: &Arc<Budget>) -> Result<Self> {
        let held = budget
            .live_streams
            .take(STREAM_BYTES)
            .ok_or_else(exhausted)?;
        Ok(Self {
            budget: budget.clone(),
            held: Mutex::new(vec![held]),
        })
    }

    pub fn bytes(&self) -> usize {
        self.held.lock().iter().map(Held::bytes).sum()
    }

    /// Waits until it has this much in all. It holds nothing meanwhile, so two requests never wait
    /// for each other.
    pub async fn reserve(&self, bytes: usize) -> Result<()> {
        if bytes <= self.bytes() {
            return Ok(());
        }
        self.held.lock().clear();
        let budget = &*self.budget;
        let is_small = bytes <= LARGEST_SMALL_REQUEST;
        let queue = if is_small {
            &budget.small_requests
        } else {
            &budget.any_request
        };
        let held = match budget.any_request.take(bytes) {
            Some(held) => Some(held),
            None => tokio::time::timeout(budget.patience, queue.wait_for(bytes))
                .await
                .unwrap_or_default(),
        };
        self.held.lock().push(held.ok_or_else(exhausted)?);
        Ok(())
    }

    /// For an answer that turns out larger than planned. It is in memory already, so it cannot
    /// wait.
    pub fn grow_to(&self, bytes: usize) -> Result<()> {
        let budget = &*self.budget;
        let lacking = bytes
            .min(budget.any_request.bytes)
            .saturating_sub(self.bytes());
        if lacking > 0 {
            let is_small = bytes <= LARGEST_SMALL_REQUEST;
            let of_small = || {
                is_small
                    .then(|| budget.small_requests.take(lacking))
                    .flatten()
            };
            let held = budget.any_request.take(lacking).or_else(of_small);
            self.held.lock().push(held.ok_or_else(exhausted)?);
        }
        Ok(())
    }

    pub fn shrink_to(&self, mut bytes: usize) {
        for held in self.held.lock().iter_mut() {
            held.keep(bytes);
            bytes = bytes.saturating_sub(held.bytes());
        }
    }
}

//! How much work may be in progress at once, and for how long.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use parking_lot::Mutex;

use super::capacity::Capacity;
use super::memory::{Budget, Reservation};
use super::tenants::{Tenant, Work};
use crate::answer::error::{Code, Error, Result};
use crate::metrics::{Counted, METRICS};
use crate::store::freshness::Freshness;
use crate::store::scan::Room;

/// A request's place among those in progress. It must live until the answer has been sent.
pub struct Admission {
    place: Place,
    _counted: Counted,
    pub memory: Arc<Reservation>,
}

impl Admission {
    pub fn tenant(&self) -> &Tenant {
        &self.place.tenant
    }
}

/// The places of one kind of work.
#[derive(Default)]
struct Pool {
    size: usize,
    taken: usize,
    holders: usize,
}

impl Pool {
    /// One tenant may take every place, and a slow download cannot be taken back. So there are half
    /// as many again, for tenants that have less than an equal share. None takes the last of those
    /// if it has a place already.
    fn has_place_for(&self, held: usize) -> bool {
        let holders = self.holders + usize::from(held == 0);
        let spare = (self.size + self.size.div_ceil(2)).saturating_sub(self.taken);
        self.taken < self.size || (held * holders < self.size && held < spare)
    }
}

struct Place {
    pool: Arc<Mutex<Pool>>,
    tenant: Tenant,
    work: Work,
}

impl Drop for Place {
    fn drop(&mut self) {
        let mut pool = self.pool.lock();
        pool.taken -= 1;
        pool.holders -=
            usize::from(self.tenant.account.places(self.work).fetch_sub(1, Relaxed) == 1);
    }
}

pub struct Places {
    answers: Arc<Mutex<Pool>>,
    exports: Arc<Mutex<Pool>>,
    live_streams: Arc<Mutex<Pool>>,
    budget: Arc<Budget>,
}

impl Places {
    pub fn new(capacity: &Capacity, freshness: &Freshness) -> Self {
        let pool = |size: u16| {
            Arc::new(Mutex::new(Pool {
                size: size.into(),
                ..Pool::default()
            }))
        };
        Self {
            answers: pool(capacity.max_requests),
            exports: pool(capacity.max_exports),
            live_streams: pool(capacity.max_subscribers),
            budget: Budget::new(capacity, freshness),
        }
    }

    pub fn room_for_polls(&self, tenant: &Tenant) -> Room {
        Reservation::room_for_polls(&self.budget, tenant)
    }

    pub fn admit(&self, work: Work, tenant: &Tenant) -> Result<Admission> {
        let (pool, flag, gauge) = match work {
            Work::Answer => (&self.answers, "--max-requests", &METRICS.requests_in_flight),
            Work::Export => (&self.exports, "--max-exports", &METRICS.requests_in_flight),
            Work::LiveStream => (
                &self.live_streams,
                "--max-subscribers",
                &METRICS.subscribers,
            ),
        };
        let place = {
            let (mut counts, held) = (pool.lock(), tenant.account.places(work));
            tenant.check_quota(work)?;
            if !counts.has_place_for(held.load(Relaxed)) {
                let detail = format!("The service is full; try again shortly, or raise {flag}.");
                return Err(Error::new(Code::ServiceFull, detail));
            }
            counts.taken += 1;
            counts.holders += usize::from(held.fetch_add(1, Relaxed) == 0);
            Place {
                pool: pool.clone(),
                tenant: tenant.clone(),
                work,
            }
        };
        let memory = match work {
            Work::Answer | Work::Export => Reservation::empty(&self.budget, tenant),
            Work::LiveStream => Reservation::for_live_stream(&self.budget, tenant)?,
        };
        Ok(Admission {
            memory,
            place,
            _counted: Counted::new(gauge),
        })
    }
}

pub async fn within_deadline<T>(deadline: Duration, work: impl Future<Output = T>) -> Result<T> {
    tokio::time::timeout(deadline, work).await.map_err(|_| {
        let deadline = humantime::format_duration(deadline);
        let detail = format!("No answer within {deadline}. Ask for less, or raise --deadline.");
        Error::new(Code::DeadlineExceeded, detail)
    })
}

//! How much work may be in progress at once, and for how long.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::limits::Capacity;
use super::memory::{Budget, Reservation};
use crate::answer::error::{Code, Error, Result};
use crate::metrics::{Counted, METRICS};
use crate::store::freshness::Freshness;
use crate::store::scan::Room;

/// Each kind of work has places of its own, so that one kind cannot crowd another out.
#[derive(Clone, Copy)]
pub enum Work {
    Answer,
    Export,
    LiveStream,
}

/// A request's place among those in progress. It must live until the answer has been sent.
pub struct Admission {
    _permit: OwnedSemaphorePermit,
    _counted: Counted,
    pub memory: Arc<Reservation>,
}

pub struct Places {
    answers: Arc<Semaphore>,
    exports: Arc<Semaphore>,
    live_streams: Arc<Semaphore>,
    budget: Arc<Budget>,
}

impl Places {
    pub fn new(capacity: &Capacity, freshness: &Freshness) -> Self {
        let places = |count: u16| Arc::new(Semaphore::new(count.into()));
        Self {
            answers: places(capacity.max_requests),
            exports: places(capacity.max_exports),
            live_streams: places(capacity.max_subscribers),
            budget: Budget::new(capacity, freshness),
        }
    }

    pub fn room_for_polls(&self) -> Room {
        Reservation::room_for_polls(&self.budget)
    }

    pub fn admit(&self, work: Work) -> Result<Admission> {
        let (places, flag, gauge) = match work {
            Work::Answer => (&self.answers, "--max-requests", &METRICS.requests_in_flight),
            Work::Export => (&self.exports, "--max-exports", &METRICS.requests_in_flight),
            Work::LiveStream => (
                &self.live_streams,
                "--max-subscribers",
                &METRICS.subscribers,
            ),
        };
        let Ok(permit) = places.clone().try_acquire_owned() else {
            let detail = format!("The service is full; try again shortly, or raise {flag}.");
            return Err(Error::new(Code::ServiceFull, detail));
        };
        let memory = match work {
            Work::Answer | Work::Export => Reservation::empty(&self.budget),
            Work::LiveStream => Reservation::for_live_stream(&self.budget)?,
        };
        Ok(Admission {
            memory,
            _permit: permit,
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

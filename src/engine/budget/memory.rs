//! The one memory budget. Work reserves what it may need before it reads, and waits its turn.
//!
//! The budget has parts, so that larger requests can crowd out neither smaller ones nor live
//! streams. What would need more than its whole part gets all of it, and so runs alone.
//!
//! One tenant may take all of it. A tenant that holds less than the others together may then borrow beyond it.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::capacity::Capacity;
use super::tenants::{Account, Tenant};
use crate::answer::error::{Code, Error, Result};
use crate::metrics::METRICS;
use crate::store::freshness::Freshness;
use crate::store::scan::Room;

/// A permit stands for this many bytes.
const UNIT: usize = 1_000;
/// A tile reads a few partitions, so it never holds its memory for long.
const LARGEST_TILE: usize = 6_000_000;
const LARGEST_SMALL_REQUEST: usize = 24_000_000;

/// One request of this size cannot hold up others for long, and moving it would cost a chart a fifth of its time.
const LARGEST_LONE_REQUEST: usize = 64_000_000;
/// Any request may use this much without a reservation, such as for the series that it names.
const UNCOUNTED_BYTES: usize = 100_000;
/// A live stream's connection, and the one piece of an event that it has in hand.
const STREAM_BYTES: usize = 32_000;

struct Part {
    free: Arc<Semaphore>,
    bytes: usize,
}

struct Held {
    permit: OwnedSemaphorePermit,
    account: Arc<Account>,
}

impl Held {
    fn new(permit: OwnedSemaphorePermit, account: &Arc<Account>) -> Self {
        let held = Self {
            permit,
            account: account.clone(),
        };
        METRICS.reserved_bytes.inc_by(held.bytes() as i64);
        account.bytes.fetch_add(held.bytes(), Relaxed);
        held
    }

    fn bytes(&self) -> usize {
        self.permit.num_permits() * UNIT
    }

    /// Gives back all but this much.
    fn keep(&mut self, bytes: usize) {
        let spare = self.permit.split(self.bytes().saturating_sub(bytes) / UNIT);
        drop(spare.map(|permit| Self {
            permit,
            account: self.account.clone(),
        }));
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        METRICS.reserved_bytes.dec_by(self.bytes() as i64);
        self.account.bytes.fetch_sub(self.bytes(), Relaxed);
    }
}

impl Part {
    fn new(bytes: usize) -> Self {
        Self {
            free: Arc::new(Semaphore::new(bytes.div_ceil(UNIT))),
            bytes,
        }
    }

    fn taken_bytes(&self) -> usize {
        self.bytes
            .saturating_sub(self.free.available_permits() * UNIT)
    }

    fn permits(&self, bytes: usize) -> u32 {
        bytes.min(self.bytes).div_ceil(UNIT) as u32
    }

    fn take(&self, bytes: usize, account: &Arc<Account>) -> Option<Held> {
        let permit = self
            .free
            .clone()
            .try_acquire_many_owned(self.permits(bytes));
        permit.ok().map(|permit| Held::new(permit, account))
    }

    async fn wait_for(&self, bytes: usize, account: &Arc<Account>) -> Option<Held> {
        let permit = self.free.clone().acquire_many_owned(self.permits(bytes));
        permit.await.ok().map(|permit| Held::new(permit, account))
    }
}

pub struct Budget {
    any_request: Part,
    small_requests: Part,
    tiles: Part,
    live_streams: Part,
    /// Beyond the budget, for tenants that others have crowded out.
    loans: Part,
    /// How long work waits. It leaves most of the deadline for the work itself.
    patience: Duration,
}

fn exhausted() -> Error {
    let detail = "The service's memory is in use; try again shortly, or raise --max-memory-mb.";
    Error::new(Code::ServiceFull, detail)
}

impl Budget {
    /// Where a request of this size turns when the part for any request is taken, and its tenant's turn there.
    fn part_for<'a>(
        &'a self,
        bytes: usize,
        account: &'a Account,
    ) -> (&'a Part, &'a tokio::sync::Mutex<()>) {
        if bytes <= LARGEST_TILE {
            (&self.tiles, &account.turns[0])
        } else if bytes <= LARGEST_SMALL_REQUEST {
            (&self.small_requests, &account.turns[1])
        } else {
            (&self.any_request, &account.turns[2])
        }
    }

    /// A tenant that holds something already may not take the last of the loans.
    fn lend(&self, bytes: usize, account: &Arc<Account>) -> Option<Held> {
        let parts = [
            &self.any_request,
            &self.small_requests,
            &self.tiles,
            &self.live_streams,
        ];
        let (all, own): (usize, _) = (
            parts.iter().map(|part| part.taken_bytes()).sum(),
            account.bytes.load(Relaxed),
        );
        let left = self.loans.bytes - self.loans.taken_bytes();
        // What its first request in a queue has been given so far is in `all` and not in `own`.
        let is_waiting = account.turns.iter().any(|turn| turn.try_lock().is_err());
        (2 * own < all && own + bytes <= left && !is_waiting)
            .then(|| self.loans.take(bytes, account))?
    }

    /// It takes no more than `most`.
    async fn wait_for(&self, bytes: usize, most: usize, account: &Arc<Account>) -> Result<Held> {
        let (queue, turn) = self.part_for(bytes, account);
        let bytes = bytes.min(most);
        let at_once = self
            .any_request
            .take(bytes, account)
            .or_else(|| queue.take(bytes, account));
        if let Some(held) = at_once.or_else(|| self.lend(bytes, account)) {
            return Ok(held);
        }
        let in_turn = async {
            let _turn = turn.lock().await;
            queue.wait_for(bytes, account).await
        };
        let held = tokio::time::timeout(self.patience, in_turn).await;
        held.unwrap_or_default().ok_or_else(exhausted)
    }

    pub fn new(capacity: &Capacity, freshness: &Freshness) -> Arc<Self> {
        let whole = capacity.max_memory_mb as usize * 1_000_000;
        // A cache that is set to more than half of the budget exceeds it.
        let rest = whole - freshness.cache_bytes().min(whole / 2);
        Self::of(rest, capacity.deadline / 3)
    }

    fn of(bytes: usize, patience: Duration) -> Arc<Self> {
        let sixteenth = bytes / 16;
        Arc::new(Self {
            any_request: Part::new(9 * sixteenth),
            small_requests: Part::new(2 * sixteenth),
            tiles: Part::new(sixteenth),
            live_streams: Part::new(4 * sixteenth),
            loans: Part::new(4 * sixteenth),
            patience,
        })
    }
}

/// What one request holds of the budget. Dropping it gives that back.
pub struct Reservation {
    budget: Arc<Budget>,
    account: Arc<Account>,
    held: Mutex<Vec<Held>>,
    /// For what is built before the request's reads are planned. No other figure here counts it.
    standing: Mutex<Vec<Held>>,
    is_heavy: AtomicBool,
}

impl Reservation {
    pub fn empty(budget: &Arc<Budget>, tenant: &Tenant) -> Arc<Self> {
        Arc::new(Self {
            budget: budget.clone(),
            account: tenant.account.clone(),
            held: Mutex::default(),
            standing: Mutex::default(),
            is_heavy: AtomicBool::new(false),
        })
    }

    pub fn for_live_stream(budget: &Arc<Budget>, tenant: &Tenant) -> Result<Arc<Self>> {
        let reservation = Self::empty(budget, tenant);
        reservation.grow_live_to(STREAM_BYTES)?;
        Ok(reservation)
    }

    /// Takes from the live streams' part, of which it leaves half to others.
    fn grow_live_to(&self, bytes: usize) -> Result<()> {
        let part = &self.budget.live_streams;
        let lacking = bytes.min(part.bytes / 2).saturating_sub(self.bytes());
        if lacking > 0 {
            let held = part
                .take(lacking, &self.account)
                .or_else(|| self.budget.lend(lacking, &self.account));
            self.held.lock().push(held.ok_or_else(exhausted)?);
        }
        Ok(())
    }

    /// For a poll that live streams share. It holds its memory for as long as the result lasts.
    pub fn room_for_polls(budget: &Arc<Budget>, tenant: &Tenant) -> Room {
        let reservation = Self::empty(budget, tenant);
        Arc::new(move |bytes| reservation.grow_live_to(bytes))
    }

    /// A read that callers share may outlast this request, so it does not keep the memory.
    pub fn room(self: &Arc<Self>) -> Room {
        let reservation = Arc::downgrade(self);
        Arc::new(move |bytes| {
            reservation
                .upgrade()
                .map_or(Ok(()), |memory| memory.grow_to(bytes))
        })
    }

    pub fn is_heavy(&self) -> bool {
        let bytes = self.bytes();
        let is_alone = || self.budget.any_request.taken_bytes() <= bytes + LARGEST_SMALL_REQUEST;
        self.is_heavy.load(Relaxed)
            || bytes > LARGEST_LONE_REQUEST
            || (bytes > LARGEST_SMALL_REQUEST && !is_alone())
    }

    /// Moves the request to the threads for heavy work, before it does any.
    pub async fn step_aside(&self) {
        if !self.is_heavy.swap(true, Relaxed) {
            tokio::task::yield_now().await;
        }
    }

    /// Waits for this much, and keeps it beside whatever is reserved later.
    pub async fn set_aside(&self, bytes: usize) -> Result<()> {
        // It may be kept for long, so it never comes from the tiles' part.
        let bytes = bytes.max(LARGEST_TILE + 1);
        let held = self
            .budget
            .wait_for(bytes, self.largest() / 4, &self.account)
            .await?;
        self.standing.lock().push(held);
        Ok(())
    }

    /// The most that it can still get in all.
    fn largest(&self) -> usize {
        let standing: usize = self.standing.lock().iter().map(Held::bytes).sum();
        self.budget.any_request.bytes.saturating_sub(standing)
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
        let held = self
            .budget
            .wait_for(bytes, self.largest(), &self.account)
            .await?;
        self.held.lock().push(held);
        if self.is_heavy() || bytes > LARGEST_LONE_REQUEST {
            self.step_aside().await;
        }
        Ok(())
    }

    /// For an answer that turns out larger than planned. It is in memory already, so it cannot
    /// wait.
    pub fn grow_to(&self, bytes: usize) -> Result<()> {
        let budget = &*self.budget;
        let lacking = bytes.min(self.largest()).saturating_sub(self.bytes());
        if lacking > 0 && bytes > UNCOUNTED_BYTES {
            let account = &self.account;
            let of_own_part = || budget.part_for(bytes, account).0.take(lacking, account);
            let held = budget
                .any_request
                .take(lacking, account)
                .or_else(of_own_part)
                .or_else(|| budget.lend(lacking, account));
            self.held.lock().push(held.ok_or_else(exhausted)?);
        }
        Ok(())
    }

    pub fn shrink_to(&self, mut bytes: usize) {
        self.standing.lock().clear();
        for held in self.held.lock().iter_mut() {
            held.keep(bytes);
            bytes = bytes.saturating_sub(held.bytes());
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    const MB: usize = 1_000_000;

    /// Requests of this size take all that they can. The last of them is left waiting.
    async fn crowd(budget: &Arc<Budget>, tenant: &Tenant, bytes: usize) -> Vec<Arc<Reservation>> {
        let mut served = Vec::new();
        loop {
            let request = Reservation::empty(budget, tenant);
            served.push(request.clone());
            tokio::spawn(async move { request.reserve(bytes).await });
            tokio::time::sleep(Duration::from_millis(1)).await;
            if served.last().is_some_and(|last| last.bytes() == 0) {
                return served;
            }
        }
    }

    #[tokio::test]
    async fn a_tile_passes_crowds_of_larger_requests() {
        let budget = Budget::of(160 * MB, Duration::from_secs(60));
        let tenant = Tenant::default();
        let _crowds = (
            crowd(&budget, &tenant, 50 * MB).await,
            crowd(&budget, &tenant, 8 * MB).await,
        );
        let tile = Reservation::empty(&budget, &tenant);
        assert!(matches!(tile.reserve(3 * MB).now_or_never(), Some(Ok(()))));
        assert!(tile.grow_to(4 * MB).is_ok());
        assert!(tile.grow_to(8 * MB).is_err());
    }

    #[tokio::test]
    async fn naming_a_few_series_is_not_refused_while_others_wait() {
        let budget = Budget::of(160 * MB, Duration::from_secs(60));
        let tenant = Tenant::default();
        let _crowds = (
            crowd(&budget, &tenant, 50 * MB).await,
            crowd(&budget, &tenant, 3 * MB).await,
        );
        assert!(
            Reservation::empty(&budget, &tenant)
                .grow_to(200 * 400)
                .is_ok()
        );
    }

    #[tokio::test]
    async fn a_tenant_that_holds_all_the_memory_shuts_only_itself_out() {
        let (budget, greedy) = (
            Budget::of(800 * MB, Duration::from_secs(60)),
            Tenant::default(),
        );
        let _crowd = crowd(&budget, &greedy, 100 * MB).await;
        assert!(
            Reservation::empty(&budget, &greedy)
                .grow_to(30 * MB)
                .is_err()
        );
        assert!(
            Reservation::empty(&budget, &Tenant::default())
                .reserve(30 * MB)
                .await
                .is_ok()
        );
    }
}

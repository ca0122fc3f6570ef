//! Who is using the service, and how much of it each has in hand.

use std::collections::HashMap;
use std::num::NonZeroU32;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::answer::error::{Code, Error, Result};

/// A tenant with more requests and exports in progress than this is busy, and so is one with more streams.
const MODEST_REQUESTS: usize = 8;
const MODEST_STREAMS: usize = 64;
/// For this long after a modest tenant's request, busy ones give way.
const GIVING_WAY: Duration = Duration::from_secs(5);
/// A tenant may make this long's requests all at once.
const BURST: Duration = Duration::from_secs(1);

/// Each kind of work has places of its own, so that one kind cannot crowd another out.
#[derive(Clone, Copy)]
pub enum Work {
    Answer,
    Export,
    LiveStream,
}

/// The limits that a key or a token sets on its holder, for each replica.
#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize, clap::Args)]
pub struct Quota {
    /// Requests a second; more get 429
    #[arg(long, value_name = "N")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_requests_per_s: Option<NonZeroU32>,
    /// Open live streams; more get 429
    #[arg(long, value_name = "N")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_streams: Option<u32>,
    /// Exports in progress; more get 429
    #[arg(long, value_name = "N")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_exports: Option<u32>,
}

impl Quota {
    /// The more generous of each limit.
    pub fn or(self, other: Self) -> Self {
        fn larger<T: Ord>(one: Option<T>, other: Option<T>) -> Option<T> {
            Some(one?.max(other?))
        }
        Self {
            max_requests_per_s: larger(self.max_requests_per_s, other.max_requests_per_s),
            max_streams: larger(self.max_streams, other.max_streams),
            max_exports: larger(self.max_exports, other.max_exports),
        }
    }
}

/// All keys and tokens of one name have one account.
#[derive(Default)]
pub struct Account {
    places: [AtomicUsize; 3],
    pub(super) bytes: AtomicUsize,
    /// For each part of the memory that work waits for. With one request of each tenant in its queue, they take turns.
    pub(super) turns: [tokio::sync::Mutex<()>; 3],
    /// When its requests so far would have ended, at its rate.
    paced_until: Mutex<Option<Instant>>,
}

impl Account {
    pub(super) fn places(&self, work: Work) -> &AtomicUsize {
        &self.places[work as usize]
    }

    fn is_busy(&self) -> bool {
        let held = |work: Work| self.places(work).load(Relaxed);
        held(Work::Answer) + held(Work::Export) > MODEST_REQUESTS
            || held(Work::LiveStream) > MODEST_STREAMS
    }
}

/// A caller, as far as capacity is concerned.
#[derive(Clone, Default)]
pub struct Tenant {
    pub(super) account: Arc<Account>,
    quota: Quota,
}

fn past_its_limit(setting: &str, limit: u32) -> Error {
    Error::new(
        Code::TooManyRequests,
        format!("This key or token has reached its {setting} of {limit}; try again shortly."),
    )
}

impl Tenant {
    /// Counts a request against its rate, or refuses it.
    pub fn pace(&self, now: Instant) -> Result<()> {
        let Some(rate) = self.quota.max_requests_per_s else {
            return Ok(());
        };
        let mut paced_until = self.account.paced_until.lock();
        let until = paced_until.unwrap_or(now).max(now) + BURST / rate.get();
        if until > now + BURST {
            return Err(past_its_limit("max_requests_per_s", rate.get()));
        }
        *paced_until = Some(until);
        Ok(())
    }

    /// Fails if it may have no more work of this kind.
    pub(super) fn check_quota(&self, work: Work) -> Result<()> {
        let (setting, limit) = match work {
            Work::Answer => return Ok(()),
            Work::Export => ("max_exports", self.quota.max_exports),
            Work::LiveStream => ("max_streams", self.quota.max_streams),
        };
        let held = self.account.places(work).load(Relaxed);
        limit
            .filter(|&limit| held >= limit as usize)
            .map_or(Ok(()), |limit| Err(past_its_limit(setting, limit)))
    }
}

#[derive(Default)]
pub struct Tenants {
    accounts: Mutex<HashMap<Arc<str>, Arc<Account>>>,
    /// The last two that made a request while they were not busy, the later one first.
    modest: Mutex<Vec<(Arc<Account>, Instant)>>,
}

impl Tenants {
    /// The tenant of a request that has just come.
    pub fn arrive(&self, name: &Arc<str>, quota: Quota, now: Instant) -> Tenant {
        let mut accounts = self.accounts.lock();
        if accounts.len() == accounts.capacity() {
            accounts.retain(|_, account| {
                Arc::strong_count(account) > 1 || *account.paced_until.lock() > Some(now)
            });
            let living = accounts.len();
            accounts.reserve(living);
        }
        let account = accounts.entry(name.clone()).or_default().clone();
        drop(accounts);
        if !account.is_busy() {
            let mut modest = self.modest.lock();
            modest.retain(|(other, _)| !Arc::ptr_eq(other, &account));
            modest.insert(0, (account.clone(), now));
            modest.truncate(2);
        }
        Tenant { account, quota }
    }

    /// Whether its work should wait for the others': it is busy, and some tenant that is not has just asked for something.
    pub fn gives_way(&self, tenant: &Tenant) -> bool {
        let wants_some =
            |(other, at): &(Arc<Account>, Instant)| !other.is_busy() && at.elapsed() < GIVING_WAY;
        tenant.account.is_busy() && self.modest.lock().iter().any(wants_some)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rate_allows_a_second_s_requests_at_once_and_then_one_at_a_time() {
        let quota = Quota {
            max_requests_per_s: NonZeroU32::new(50),
            ..Quota::default()
        };
        let (tenants, start) = (Tenants::default(), Instant::now());
        let allowed = |name: &str, millis: u64| {
            let now = start + Duration::from_millis(millis);
            (0..200)
                .filter(|_| tenants.arrive(&name.into(), quota, now).pace(now).is_ok())
                .count()
        };
        assert_eq!(allowed("acme", 0), 50);
        assert!((0..100).all(|other| allowed(&other.to_string(), 0) == 50));
        assert_eq!([allowed("acme", 100), allowed("acme", 9_000)], [5, 50]);
    }

    #[test]
    fn a_busy_tenant_gives_way_only_once_another_has_come() {
        let tenants = Tenants::default();
        let arrive = |name: &str| tenants.arrive(&name.into(), Quota::default(), Instant::now());
        let busy = arrive("busy");
        busy.account.places(Work::Answer).store(100, Relaxed);
        assert!(!tenants.gives_way(&busy));
        let modest = arrive("modest");
        assert!(tenants.gives_way(&busy) && !tenants.gives_way(&modest));
    }
}

//! Polls of the latest table, which subscribers share.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::MissedTickBehavior;

use crate::answer::error::Result;
use crate::table::cell::Key;
use crate::table::latest::LatestPoint;

/// From this many polls of a few points each, one of the whole site is likely to cost less.
const MOST_POLLS_OF_A_SITE: usize = 8;

/// By the points that it reads. With none, it reads the whole site.
type PollsOfSite = HashMap<Vec<Key>, watch::Sender<Option<Poll>>>;

pub type Poll = Result<Arc<Vec<LatestPoint>>>;
/// Holds the last poll, once there is one. A slow subscriber skips polls, so none queue up for it.
pub type News = watch::Receiver<Option<Poll>>;

#[derive(Clone)]
pub struct Polls {
    interval: Duration,
    senders: Arc<Mutex<HashMap<Key, PollsOfSite>>>,
}

impl Polls {
    pub fn new(interval: Duration) -> Self {
        Self {
            interval,
            senders: Arc::default(),
        }
    }

    /// A poll's first subscriber starts it, and it stops when the last one has gone. It has the
    /// named points, and perhaps the rest of the site.
    pub fn subscribe<F>(
        &self,
        site: Key,
        mut points: Vec<Key>,
        poll: impl Fn(Vec<Key>) -> F + Send + Sync + 'static,
    ) -> News
    where
        F: Future<Output = Poll> + Send,
    {
        let mut senders = self.senders.lock();
        let of_site = senders.entry(site.clone()).or_default();
        if let Some(sender) = of_site.get(&points).or(of_site.get(&Vec::new())) {
            return sender.subscribe();
        }
        if of_site.len() >= MOST_POLLS_OF_A_SITE {
            points.clear();
        }
        let (sender, news) = watch::channel(None);
        of_site.insert(points.clone(), sender.clone());
        let polls = self.clone();
        tokio::spawn(async move {
            let mut ticks = tokio::time::interval(polls.interval);
            ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
            while polls.keeps_polling(&site, &points) {
                let next_poll = async {
                    ticks.tick().await;
                    poll(points.clone()).await
                };
                tokio::select! {
                    () = sender.closed() => {}
                    outcome = next_poll => drop(sender.send_replace(Some(outcome))),
                }
            }
        });
        news
    }

    /// This is decided under the lock, so that nobody can subscribe to a poll that is ending.
    fn keeps_polling(&self, site: &Key, points: &[Key]) -> bool {
        let mut senders = self.senders.lock();
        let Some(of_site) = senders.get_mut(site) else {
            return false;
        };
        if of_site
            .get(points)
            .is_some_and(|sender| !sender.is_closed())
        {
            return true;
        }
        of_site.remove(points);
        if of_site.is_empty() {
            senders.remove(site);
        }
        false
    }
}

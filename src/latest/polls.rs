//! One poll of the latest table for each site, which all of the site's subscribers share.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::MissedTickBehavior;

use crate::answer::error::Result;
use crate::table::cell::Key;
use crate::table::latest::LatestPoint;

pub type Poll = Result<Arc<Vec<LatestPoint>>>;
/// Holds the last poll, once there is one. A slow subscriber skips polls, so none queue up for it.
pub type News = watch::Receiver<Option<Poll>>;

#[derive(Clone)]
pub struct Polls {
    interval: Duration,
    senders: Arc<Mutex<HashMap<Key, watch::Sender<Option<Poll>>>>>,
}

impl Polls {
    pub fn new(interval: Duration) -> Self {
        Self {
            interval,
            senders: Arc::default(),
        }
    }

    /// The site's first subscriber starts the polling, and it stops when the last one has gone.
    pub fn subscribe<F>(&self, site: Key, poll: impl Fn() -> F + Send + Sync + 'static) -> News
    where
        F: Future<Output = Poll> + Send,
    {
        let mut senders = self.senders.lock();
        if let Some(sender) = senders.get(&site) {
            return sender.subscribe();
        }
        let (sender, news) = watch::channel(None);
        senders.insert(site.clone(), sender.clone());
        let polls = self.clone();
        tokio::spawn(async move {
            let mut ticks = tokio::time::interval(polls.interval);
            ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
            while polls.keeps_polling(&site) {
                let next_poll = async {
                    ticks.tick().await;
                    poll().await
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
    fn keeps_polling(&self, site: &Key) -> bool {
        let mut senders = self.senders.lock();
        let has_subscribers = senders.get(site).is_some_and(|sender| !sender.is_closed());
        if !has_subscribers {
            senders.remove(site);
        }
        has_subscribers
    }
}

//! Small answers that callers share while they are being read, and for a short time after.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::{self, BoxFuture, WeakShared};
use parking_lot::Mutex;

use crate::answer::error::Result;
use crate::metrics::METRICS;

type Read<V> = BoxFuture<'static, Result<Arc<V>>>;
type Entries<K, V> = Arc<Mutex<HashMap<K, Entry<V>>>>;

enum Entry<V> {
    /// Its callers hold the read and drive it, so it stops when the last of them has gone.
    Reading(WeakShared<Read<V>>),
    Kept(Arc<V>),
}

/// Removes its entry when it is dropped, however the read ended.
struct Lease<K: Eq + Hash, V> {
    entries: Entries<K, V>,
    key: K,
}

impl<K: Eq + Hash, V> Drop for Lease<K, V> {
    fn drop(&mut self) {
        self.entries.lock().remove(&self.key);
    }
}

pub struct Shared<K, V> {
    /// Counted from the end of the read, which may itself be long. `None` shares nothing.
    lifetime: Option<Duration>,
    finishes_after: Option<Duration>,
    entries: Entries<K, V>,
}

impl<K: Clone + Eq + Hash + Send + Sync + 'static, V: Send + Sync + 'static> Shared<K, V> {
    pub fn new(lifetime: Option<Duration>) -> Self {
        Self {
            lifetime,
            finishes_after: None,
            entries: Arc::default(),
        }
    }

    /// A read that callers have waited this long for goes on without them. Otherwise one that
    /// outlasts the deadline could never succeed.
    pub fn finishing_after(self, wait: Duration) -> Self {
        Self {
            finishes_after: Some(wait),
            ..self
        }
    }

    /// A failure is never kept.
    pub async fn get(
        &self,
        key: K,
        is_fresh: bool,
        read: impl Future<Output = Result<V>> + Send + 'static,
    ) -> Result<Arc<V>> {
        let Some(lifetime) = self.lifetime.filter(|_| !is_fresh) else {
            return read.await.map(Arc::new);
        };
        let answer = {
            let mut entries = self.entries.lock();
            let running = match entries.get(&key) {
                Some(Entry::Kept(answer)) => {
                    METRICS.shared_reads.inc();
                    return Ok(answer.clone());
                }
                Some(Entry::Reading(read)) => read.upgrade(),
                None => None,
            };
            METRICS.shared_reads.inc_by(running.is_some().into());
            running.unwrap_or_else(|| {
                let started = self.start(key.clone(), lifetime, read);
                entries.extend(started.downgrade().map(|read| (key, Entry::Reading(read))));
                started
            })
        };
        answer.await
    }

    fn start(
        &self,
        key: K,
        lifetime: Duration,
        read: impl Future<Output = Result<V>> + Send + 'static,
    ) -> future::Shared<Read<V>> {
        let lease = Lease {
            entries: self.entries.clone(),
            key,
        };
        let read_and_keep = async move {
            let answer = Arc::new(read.await?);
            if !lifetime.is_zero() {
                let kept = Entry::Kept(answer.clone());
                lease.entries.lock().insert(lease.key.clone(), kept);
                tokio::spawn(tokio::time::sleep(lifetime).map(move |()| drop(lease)));
            }
            Ok(answer)
        };
        let started = read_and_keep.boxed().shared();
        if let Some((wait, read)) = self.finishes_after.zip(started.downgrade()) {
            tokio::spawn(async move {
                tokio::time::sleep(wait).await;
                read.upgrade()?.await.ok()
            });
        }
        started
    }
}

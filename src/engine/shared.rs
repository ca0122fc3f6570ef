//! Small answers that callers share while they are being read, and for a short time after.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::FutureExt;
use futures::future::{self, BoxFuture};
use parking_lot::Mutex;

use crate::model::error::{Error, Result};
use crate::model::metrics::METRICS;

type Answer<V> = future::Shared<BoxFuture<'static, Result<Arc<V>>>>;
type Started<V> = (Instant, Answer<V>);

pub struct Shared<K, V> {
    /// Counted from the start of the read. `None` shares nothing.
    lifetime: Option<Duration>,
    answers: Arc<Mutex<HashMap<K, Started<V>>>>,
}

impl<K: Clone + Eq + Hash + Send + 'static, V: Send + Sync + 'static> Shared<K, V> {
    pub fn new(lifetime: Option<Duration>) -> Self {
        Self { lifetime, answers: Arc::default() }
    }

    /// A shared read runs in a task of its own, so that it outlives the caller who started it. A failure is
    /// never kept.
    pub async fn get(
        &self,
        key: K,
        is_fresh: bool,
        read: impl Future<Output = Result<V>> + Send + 'static,
    ) -> Result<Arc<V>> {
        let Some(lifetime) = self.lifetime.filter(|_| !is_fresh) else { return read.await.map(Arc::new) };
        let is_current = |(started, answer): &&Started<V>| {
            answer.peek().is_none_or(|done| done.is_ok() && started.elapsed() < lifetime)
        };
        let answer = {
            let mut answers = self.answers.lock();
            if let Some((_, answer)) = answers.get(&key).filter(is_current) {
                METRICS.shared_reads.inc();
                answer.clone()
            } else {
                let started = Instant::now();
                let answer =
                    tokio::spawn(read).map(|done| done.map_err(Error::internal)?.map(Arc::new)).boxed().shared();
                answers.insert(key.clone(), (started, answer.clone()));
                let (answers, pending) = (self.answers.clone(), answer.clone());
                tokio::spawn(async move {
                    if pending.await.is_ok() {
                        tokio::time::sleep(lifetime.saturating_sub(started.elapsed())).await;
                    }
                    let mut answers = answers.lock();
                    if answers.get(&key).is_some_and(|(since, _)| *since == started) {
                        answers.remove(&key);
                    }
                });
                answer
            }
        };
        answer.await
    }
}

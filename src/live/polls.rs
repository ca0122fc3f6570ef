//! Reads that subscribers share. The first subscriber to need one makes it, so what nobody follows is never read.

use parking_lot::Mutex;
use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Weak};
use tokio::time::Instant;

use crate::answer::error::{Error, Result};
use crate::engine::budget::admission::within_deadline;
use crate::engine::read::reader::{ReadOptions, Reader};
use crate::engine::request::Request;
use crate::engine::service::Engine;
use crate::store::scan::Room;

/// One thing that is followed, as it was last read.
pub struct Polled<T> {
    last: tokio::sync::Mutex<LastRead<T>>,
    room: Room,
}

struct LastRead<T> {
    began: Option<Instant>,
    failure: Option<Error>,
    /// From the last read that succeeded.
    value: Option<Arc<T>>,
}

impl<T> Polled<T> {
    /// The outcome of a read that began at `instant` or later. `read` gets the value before.
    pub async fn since<F>(
        &self,
        instant: Instant,
        engine: &Engine,
        read: impl FnOnce(Arc<Reader>, Option<Arc<T>>) -> F,
    ) -> Result<Arc<T>>
    where
        F: Future<Output = Result<T>>,
    {
        let mut last = self.last.lock().await;
        if last.began < Some(instant) {
            let began = Instant::now();
            let before = last.value.clone();
            let outcome = async {
                let options = ReadOptions {
                    is_fresh: true,
                    ..ReadOptions::default()
                };
                let reader = engine.reader_within(options, self.room.clone())?;
                within_deadline(engine.settings.capacity.deadline, read(reader, before)).await?
            };
            match outcome.await {
                Ok(value) => (last.value, last.failure) = (Some(Arc::new(value)), None),
                Err(failure) => last.failure = Some(failure),
            }
            last.began = Some(began);
        }
        match &last.failure {
            Some(failure) => Err(failure.clone()),
            None => last
                .value
                .clone()
                .ok_or_else(|| Error::internal("a poll has no outcome")),
        }
    }
}

/// All that is followed of one kind. Each lasts for as long as a subscriber holds it.
pub struct Polls<K, T>(Mutex<HashMap<K, Weak<Polled<T>>>>);

impl<K, T> Default for Polls<K, T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + Hash, T> Polls<K, T> {
    pub fn has(&self, key: &K) -> bool {
        self.0
            .lock()
            .get(key)
            .is_some_and(|polled| polled.strong_count() > 0)
    }

    pub fn count(&self, is_counted: impl Fn(&K) -> bool) -> usize {
        self.0
            .lock()
            .iter()
            .filter(|(key, polled)| polled.strong_count() > 0 && is_counted(key))
            .count()
    }

    pub fn follow(&self, key: K, request: &Request) -> Arc<Polled<T>> {
        let mut all = self.0.lock();
        if let Some(polled) = all.get(&key).and_then(Weak::upgrade) {
            return polled;
        }
        if all.len() == all.capacity() {
            all.retain(|_, polled| polled.strong_count() > 0);
            let living = all.len();
            all.reserve(living);
        }
        let last = LastRead {
            began: None,
            failure: None,
            value: None,
        };
        let polled = Arc::new(Polled {
            last: last.into(),
            room: request.room_for_polls(),
        });
        all.insert(key, Arc::downgrade(&polled));
        polled
    }
}

//! What the routes of one process share.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use axum::http::HeaderValue;
use parking_lot::RwLock;
use tokio_util::sync::CancellationToken;

use crate::answer::error::{Code, Error, Result};
use crate::engine::select::access::{Keys, Scope, doubts, key_hash};
use crate::engine::service::Engine;
use crate::time;
use crate::time::rfc3339::Time;

pub struct App {
    pub engine: Arc<Engine>,
    /// `None` for as long as the service has never had a key, and so needs none.
    keys: RwLock<Option<Keys>>,
    pub cors_origins: Vec<HeaderValue>,
    pub shutdown: CancellationToken,
    /// Set once a stop has been asked for, which may be a while before `shutdown`.
    pub is_stopping: AtomicBool,
}

impl App {
    pub fn new(engine: Arc<Engine>, keys: Keys, cors_origins: Vec<HeaderValue>) -> Self {
        Self {
            engine,
            keys: RwLock::new((!keys.is_empty()).then_some(keys)),
            cors_origins,
            shutdown: CancellationToken::new(),
            is_stopping: AtomicBool::new(false),
        }
    }

    /// Removing the last key refuses everyone. It never opens the service. Keys that may be
    /// half-written are refused, with the reason.
    pub fn replace_keys(&self, new: Keys) -> Result<(), String> {
        let mut keys = self.keys.write();
        // A service that had no keys was open to all, so no key can widen it.
        if let Some(doubt) = keys.as_ref().and_then(|old| doubts(&new, old).pop()) {
            return Err(doubt);
        }
        if keys.is_some() || !new.is_empty() {
            *keys = Some(new);
        }
        Ok(())
    }

    /// The scope of every key.
    pub fn scopes(&self) -> Vec<Arc<Scope>> {
        self.keys
            .read()
            .iter()
            .flatten()
            .map(|(_, key)| key.scope.clone())
            .collect()
    }

    pub fn needs_key(&self) -> bool {
        self.keys.read().is_some()
    }

    /// What the holder of a key may read now.
    pub fn scope_of(&self, key: Option<&str>) -> Result<Arc<Scope>> {
        let refuse = |detail: &str| Error::new(Code::Unauthorized, detail);
        let keys = self.keys.read();
        let Some(keys) = &*keys else {
            return Ok(Arc::new(Scope::All));
        };
        let key = key.ok_or_else(|| {
            refuse("Send an API key, as `Authorization: Bearer KEY` or access_token=KEY.")
        })?;
        let known = keys
            .get(&key_hash(key))
            .ok_or_else(|| refuse("That API key is not known."))?;
        match known.expires.filter(|&expires| expires <= time::now()) {
            Some(expired) => Err(refuse(&format!(
                "That API key expired at {}.",
                Time(expired)
            ))),
            None => Ok(known.scope.clone()),
        }
    }
}

//! What a key or a token stands for.

use std::sync::Arc;

use crate::answer::error::{Code, Error, Result};
use crate::engine::budget::tenants::Quota;
use crate::engine::select::access::Scope;
use crate::time;
use crate::time::rfc3339::Time;

#[derive(Clone, Debug)]
pub struct Pass {
    /// The tenant, for the log, the metrics and its share of the service. It is empty if no key is needed.
    pub name: Arc<str>,
    pub scope: Arc<Scope>,
    pub quota: Quota,
    /// From this instant on, it is refused.
    pub expires: Option<i64>,
}

pub fn unauthorized(detail: impl Into<String>) -> Error {
    Error::new(Code::Unauthorized, detail)
}

impl Pass {
    pub fn for_anyone() -> Self {
        Self {
            name: Arc::default(),
            scope: Arc::new(Scope::All),
            quota: Quota::default(),
            expires: None,
        }
    }

    /// `kind` is what a refusal calls it.
    pub fn unless_expired(self, kind: &str) -> Result<Self> {
        check_expiry(self.expires, kind).map(|()| self)
    }
}

pub fn check_expiry(expires: Option<i64>, kind: &str) -> Result<()> {
    match expires.filter(|&expires| expires <= time::now()) {
        Some(expired) => Err(unauthorized(format!(
            "That {kind} expired at {}.",
            Time(expired)
        ))),
        None => Ok(()),
    }
}

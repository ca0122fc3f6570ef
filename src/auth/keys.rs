//! API keys.

use std::collections::HashMap;

use sha2::{Digest, Sha256};

use super::pass::Pass;
use super::stated::StatedScope;

/// Keys are 256 random bits, so a fast hash is enough to keep them secret.
pub fn key_hash(key: &str) -> String {
    hex::encode(Sha256::digest(key))
}

/// By the hash of each key.
pub type Keys = HashMap<String, ApiKey>;

#[derive(Clone, Debug)]
pub struct ApiKey {
    pub pass: Pass,
    /// What its entry spells out. A file that was cut short lacks some of it.
    pub stated: StatedScope,
    pub states_expiry: bool,
}

impl ApiKey {
    /// Why this entry may be half-written: it allows more than `before` only by what it leaves out.
    fn widened_by_omission(&self, before: Option<&Self>) -> Option<&'static str> {
        let was_unlimited = before.is_some_and(|before| before.pass.scope.is_unlimited());
        if self.stated.is_silent() && !was_unlimited {
            return Some("has no scope; if it is to read everything, add `all = true`");
        }
        let before = before?;
        if before.pass.expires.is_some() && !self.states_expiry {
            return Some("has lost its expiry; if that is meant, add `expires = \"never\"`");
        }
        self.stated.widened_by_omission(&before.stated)
    }
}

/// A sentence for each of the `new` keys that may be half-written.
pub fn doubts(new: &Keys, old: &Keys) -> Vec<String> {
    let doubt = |(hash, key): (&String, &ApiKey)| {
        let why = key.widened_by_omission(old.get(hash))?;
        Some(format!("the key whose sha256 starts with {hash:.8} {why}"))
    };
    new.iter().filter_map(doubt).collect()
}

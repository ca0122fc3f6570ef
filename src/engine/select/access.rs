//! API keys, and what each may read.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use sha2::{Digest, Sha256};

use super::granted::Granted;

/// Keys are 256 random bits, so a fast hash is enough to keep them secret.
pub fn key_hash(key: &str) -> String {
    hex::encode(Sha256::digest(key))
}

/// By the hash of each key.
pub type Keys = HashMap<String, ApiKey>;

#[derive(Clone, Debug)]
pub struct ApiKey {
    pub scope: Arc<Scope>,
    /// From this instant on, it is refused.
    pub expires: Option<i64>,
    /// The settings that its entry spells out. A file that was cut short lacks some.
    pub stated: Vec<&'static str>,
}

impl ApiKey {
    /// Why this entry may be half-written: it allows more than `before` only by what it leaves out.
    pub fn widened_by_omission(&self, before: Option<&Self>) -> Option<&'static str> {
        let lacks = |setting: &str| !self.stated.contains(&setting);
        let was_unlimited = before.is_some_and(|before| before.scope.is_unlimited());
        if self.scope.is_unlimited() && lacks("all") && !was_unlimited {
            return Some("has no scope; if it is to read everything, add `all = true`");
        }
        let before = before?;
        if before.expires.is_some() && lacks("expires") {
            return Some("has lost its expiry; if that is meant, add `expires = \"never\"`");
        }
        // Sites and devices bound the tables that a key names.
        let (Scope::Only(was), Scope::Only(now)) = (&*before.scope, &*self.scope) else {
            return None;
        };
        if now.tables.is_empty() {
            None
        } else if !was.sites.is_empty() && lacks("sites") {
            Some("has lost its sites; if that is meant, add `sites = []`")
        } else if !was.devices.is_empty() && lacks("devices") {
            Some("has lost its devices; if that is meant, add `devices = []`")
        } else {
            None
        }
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

/// What a caller may read. Only the engine's `select` applies it.
#[derive(Clone, Debug, PartialEq)]
pub enum Scope {
    All,
    Only(Grants),
}

impl Scope {
    pub fn is_unlimited(&self) -> bool {
        *self == Self::All
    }

    /// Whether the caller may see a zone's outline, and learn that it exists.
    pub fn covers_zone(&self, name: &str) -> bool {
        match self {
            Self::All => true,
            Self::Only(grants) => grants.zones.contains(name) || grants.zones.contains("*"),
        }
    }
}

/// An empty set grants nothing.
#[derive(Clone, Debug, PartialEq, Default)]
pub struct Grants {
    pub sites: Granted,
    /// The ids, as the events table has them.
    pub devices: Granted,
    pub tables: BTreeSet<String>,
    /// `*` stands for every zone.
    pub zones: BTreeSet<String>,
}

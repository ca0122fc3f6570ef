//! API keys, and what each may read.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use sha2::{Digest, Sha256};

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
}

/// What a caller may read. Only the engine's `select` applies it.
#[derive(Clone, Debug, PartialEq)]
pub enum Scope {
    All,
    Only(Grants),
}

/// An empty set grants nothing.
#[derive(Clone, Debug, PartialEq, Default)]
pub struct Grants {
    pub sites: BTreeSet<String>,
    /// The ids, as the events table has them.
    pub devices: BTreeSet<String>,
    pub tables: BTreeSet<String>,
}

//! What a caller may read.

use std::collections::{BTreeMap, BTreeSet};

use super::granted::Granted;

/// Keys and tokens of every kind come to one of these. Only the engine's `select` applies it.
#[derive(Clone, Debug, PartialEq)]
pub enum Scope {
    All,
    /// Whatever any one of them allows.
    Only(Vec<Grants>),
}

impl Scope {
    pub fn is_unlimited(&self) -> bool {
        *self == Self::All
    }

    /// Whether the caller may see a zone's outline, and learn that it exists.
    pub fn covers_zone(&self, name: &str) -> bool {
        self.is_unlimited()
            || self
                .grants()
                .iter()
                .any(|grants| grants.zones.contains(name) || grants.zones.contains("*"))
    }

    /// It is empty for a scope with no limit.
    pub fn grants(&self) -> &[Grants] {
        match self {
            Self::All => &[],
            Self::Only(grants) => grants,
        }
    }

    pub fn or(self, other: &Self) -> Self {
        match (self, other) {
            (Self::Only(own), Self::Only(others)) => Self::Only([&own[..], others].concat()),
            _ => Self::All,
        }
    }
}

/// An empty set grants nothing.
#[derive(Clone, Debug, PartialEq, Default)]
pub struct Grants {
    pub sites: Granted,
    /// The ids, as the events table has them.
    pub devices: Granted,
    /// It also grants each vehicle that has, for every one of these labels, one of the values.
    pub device_labels: BTreeMap<String, BTreeSet<String>>,
    pub tables: BTreeSet<String>,
    /// By table and then by key column, the values that a series must have.
    pub narrowed: BTreeMap<String, BTreeMap<String, Granted>>,
    /// `*` stands for every zone.
    pub zones: BTreeSet<String>,
}

impl Grants {
    pub fn has_devices(&self) -> bool {
        !self.devices.is_empty() || !self.device_labels.is_empty()
    }
}

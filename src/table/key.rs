//! The key that finds the rows of one series.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::cell::Key;

/// The values of a table's key columns. Series sort by the bytes of their text.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "Vec<Key>", into = "Vec<Key>")]
pub struct SeriesKey {
    pub texts: Vec<String>,
    pub keys: Vec<Key>,
}

impl From<Vec<Key>> for SeriesKey {
    fn from(keys: Vec<Key>) -> Self {
        Self {
            texts: keys.iter().map(Key::to_string).collect(),
            keys,
        }
    }
}

impl SeriesKey {
    pub fn new(keys: Vec<Key>) -> Arc<Self> {
        Arc::new(keys.into())
    }

    pub fn of_texts<const N: usize>(texts: [&str; N]) -> Arc<Self> {
        Self::new(texts.map(Key::text).into())
    }
}

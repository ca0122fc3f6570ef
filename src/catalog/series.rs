//! A series: the key that finds its rows, and the name and labels that people know it by.

use std::sync::Arc;

use super::{Description, PointKind, label_key};
use crate::meter::kind::MeterKind;
use crate::readings::rhythm::Hold;
use crate::table::cell::Key;
use crate::table::key::SeriesKey;

/// The labels of the site and device routes. A table's series has a label for each key column.
pub const SITE: &str = "site";
pub const POINT: &str = "point";
pub const DEVICE: &str = "device";

impl From<SeriesKey> for Vec<Key> {
    fn from(series: SeriesKey) -> Self {
        series.keys
    }
}

/// Names and their values, in the order of the series' key.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Labels(pub Vec<(Arc<str>, String)>);

impl Labels {
    pub fn get(&self, label: &str) -> Option<&str> {
        let (_, value) = self.0.iter().find(|(name, _)| **name == *label)?;
        Some(value)
    }
}

/// A series as the engine's `select` hands it out.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Series {
    pub key: Arc<SeriesKey>,
    /// What answers call it. It is distinct among the series of one question.
    pub name: String,
    pub labels: Labels,
    /// `None` if the catalog does not know it.
    pub description: Option<Arc<Description>>,
}

impl Series {
    /// A part of its key, or a label from the catalog.
    pub fn label(&self, key: &str) -> Option<&str> {
        let from_catalog = || self.description.as_ref()?.label(&label_key(key));
        self.labels.get(key).or_else(from_catalog)
    }

    /// `None` unless the catalog calls it a meter.
    pub fn meter(&self) -> Option<MeterKind> {
        match self.description.as_ref()?.kind? {
            PointKind::Meter(meter) => Some(meter),
            PointKind::Gauge | PointKind::State => None,
        }
    }

    pub fn is_a_state(&self) -> bool {
        self.description
            .as_ref()
            .is_some_and(|known| known.kind == Some(PointKind::State))
    }

    pub fn max_rate(&self) -> Option<f64> {
        self.description.as_ref()?.max_rate
    }

    /// `longest` bounds any hold but that of a state.
    pub fn hold(&self, longest: i64) -> Hold {
        let known = self.description.as_deref();
        match known.and_then(|known| known.hold) {
            Some(given) => Hold::Given(given.min(longest)),
            None if self.is_a_state() => Hold::OfState,
            None => Hold::Learned(longest),
        }
    }

    pub fn unit(&self) -> Option<&Arc<str>> {
        self.description.as_ref()?.unit.as_ref()
    }
}

//! A latest value with what the catalog and the question add to it.

use std::sync::Arc;

use crate::catalog::Description;
use crate::catalog::units::Scale;
use crate::fault::judge::Fault;
use crate::table::cell::double_or_null;
use crate::table::latest::LatestPoint;

/// A point as an answer has it.
#[derive(Clone, Debug, PartialEq)]
pub struct LatestValue {
    /// Only in an answer about several sites.
    pub site: Option<Arc<str>>,
    pub latest: LatestPoint,
    pub is_stale: Option<bool>,
    pub fault: Option<Box<Fault>>,
    pub description: Option<Arc<Description>>,
}

/// Whether something of that time is stale, if the question asks. What has no time is stale.
pub fn is_stale(time: Option<i64>, fresh_since: Option<i64>) -> Option<bool> {
    fresh_since.map(|since| time.is_none_or(|time| time < since))
}

impl LatestPoint {
    /// Adds whether it is stale, if the question gives a time from which readings are fresh.
    pub fn judged(
        self,
        fresh_since: Option<i64>,
        description: Option<Arc<Description>>,
    ) -> LatestValue {
        LatestValue {
            site: None,
            fault: None,
            is_stale: is_stale(self.time, fresh_since),
            latest: self,
            description,
        }
    }
}

impl LatestValue {
    /// Takes a stored value into the unit that the catalog gives it.
    pub fn multiplied(mut self) -> Self {
        if let Some(scale) = self.description.as_ref().and_then(|known| known.scale) {
            self.scale(scale);
        }
        self
    }

    pub fn scale(&mut self, scale: Scale) {
        self.latest.value = double_or_null(
            self.latest
                .value
                .printed_number()
                .map(|value| scale.apply(value)),
        );
    }
}

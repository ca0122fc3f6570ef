//! The latest value of each point.

use std::sync::Arc;

use super::cell::Cell;
use super::{Column, Source};
use crate::catalog::Description;
use crate::time::DAY;

/// The table with one row per point: it has neither buckets nor a time order.
#[derive(Clone, Debug)]
pub struct LatestTable {
    pub source: Source,
    pub origin: Option<String>,
    pub site: Column,
    pub point: Column,
    pub time: Column,
    pub value: Column,
}

#[derive(Clone, Debug, PartialEq)]
pub struct LatestPoint {
    pub point: Arc<str>,
    pub time: Option<i64>,
    pub value: Cell<'static>,
}

impl LatestPoint {
    /// Adds whether it is stale, if the question gives a time from which readings are fresh.
    pub fn judged(
        self,
        fresh_since: Option<i64>,
        description: Option<Arc<Description>>,
    ) -> LatestValue {
        LatestValue {
            is_stale: is_stale(self.time, fresh_since),
            latest: self,
            description,
        }
    }
}

/// A point as an answer has it.
#[derive(Clone, Debug, PartialEq)]
pub struct LatestValue {
    pub latest: LatestPoint,
    pub is_stale: Option<bool>,
    pub description: Option<Arc<Description>>,
}

/// Whether something of that time is stale, if the question asks. What has no time is stale.
pub fn is_stale(time: Option<i64>, fresh_since: Option<i64>) -> Option<bool> {
    fresh_since.map(|since| time.is_none_or(|time| time < since))
}

/// Whether only a wrong clock can have given this time. A wrong zone is out by less than a day.
pub fn is_far_ahead(time: i64, now: i64) -> bool {
    time > now + DAY
}

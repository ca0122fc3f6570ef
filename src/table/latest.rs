//! The latest value of each point.

use std::sync::Arc;

use super::cell::{Cell, Key};
use super::column::{Column, Source};
use crate::answer::error::{Error, Result};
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

impl LatestTable {
    pub fn site_key(&self, name: &str) -> Result<Key> {
        let key = self.site.kind.parse_key(name);
        key.map_err(|why| Error::bad_parameter("site", name, why))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct LatestPoint {
    pub point: Arc<str>,
    pub time: Option<i64>,
    pub value: Cell<'static>,
}

/// Whether only a wrong clock can have given this time. A wrong zone is out by less than a day.
pub fn is_far_ahead(time: i64, now: i64) -> bool {
    time > now + DAY
}

//! One hour of readings, summarised.

use std::sync::Arc;

use super::Reading;
use super::summary::Summary;
use crate::time::{HOUR, TimeRange};

/// An hour's readings from its first non-zero one on, as a meter for which every large fall is a
/// reset and zeros are dropped.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MeterRun {
    pub first: Reading,
    /// The last reading that is not a dropped zero.
    pub last: Reading,
    pub increase: Option<f64>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Hour {
    pub start: i64,
    pub summary: Summary,
    /// The sum of each value times the milliseconds that it holds, from the first reading to the
    /// last.
    pub area: f64,
    /// The same for the sines and cosines of a heading. Older rows lack it.
    pub direction_area: Option<(f64, f64)>,
    /// `None` if every reading is zero.
    pub meter: Option<MeterRun>,
    /// A `Trace` as JSON, which is parsed only where a meter falls. An hour of one or two readings
    /// needs none, and older rows lack it.
    pub trace: Option<Arc<str>>,
    /// Several readings lie on the hour itself, so that some of its steps belong to the hour
    /// before.
    pub has_tied_start: bool,
    /// The fingerprint of the config that made it, if that is known.
    pub made_with: Option<i64>,
}

impl Hour {
    pub fn range(&self) -> TimeRange {
        TimeRange::new(self.start, self.start + HOUR)
    }
}

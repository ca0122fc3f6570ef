//! Readings, and one hour of them summarised.

use std::sync::Arc;

use crate::meter::kind::Trace;
use crate::table::batch::Batch;
use crate::time::{HOUR, TimeRange};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Reading {
    pub time: i64,
    pub value: f64,
}

/// The first, last, lowest and highest of some readings; the earliest on a tie.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Extremes {
    pub first: Reading,
    pub last: Reading,
    pub min: Reading,
    pub max: Reading,
}

impl Extremes {
    pub fn readings(&self) -> [Reading; 4] {
        [self.first, self.min, self.max, self.last]
    }

    #[inline]
    pub fn has_non_zero(&self) -> bool {
        self.min.value != 0.0 || self.max.value != 0.0
    }
}

/// The statistics that depend only on the readings of a range of time. All but `count` need a
/// reading.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Summary {
    pub count: i64,
    pub extremes: Extremes,
    pub sum: f64,
    /// The sum of squared deviations from the mean.
    pub m2: f64,
    /// The sums of sines and cosines, for a heading.
    pub direction: Option<(f64, f64)>,
}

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

/// Consecutive data of one series, from raw rows or from rollups.
#[derive(Clone, Debug)]
pub enum SeriesData {
    Raw(Batch),
    /// For each field, the same hours.
    Rolled(Vec<Vec<Hour>>),
}

impl SeriesData {
    /// The instant after it. `None` if it is empty.
    pub fn end(&self) -> Option<i64> {
        match self {
            Self::Raw(batch) => Some(batch.times().last()? + 1),
            Self::Rolled(hours) => Some(hours.first()?.last()?.range().to),
        }
    }
}

impl Hour {
    /// The hour's trace, if it has one that was made from the same readings.
    pub fn parsed_trace(&self) -> Option<Trace> {
        let trace: Trace = serde_json::from_str(self.trace.as_ref()?).ok()?;
        let mut readings = trace.head.iter().chain(&trace.tail);
        let is_inside = readings.all(|(offset, _)| (0..HOUR).contains(offset));
        (is_inside && trace.of == (self.summary.count, self.summary.sum)).then_some(trace)
    }
    pub fn range(&self) -> TimeRange {
        TimeRange::new(self.start, self.start + HOUR)
    }
}

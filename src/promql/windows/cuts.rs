//! Windows as PromQL has them: they end at evenly spaced instants, may overlap, and include their
//! end but not their start.

use std::sync::Arc;

use crate::catalog::units::Scale;
use crate::readings::hour::Hour;
use crate::tiers::tiling::HourTest;
use crate::time::search::count_before;

/// Evenly spaced instants. With a step of 0, they are all the same.
#[derive(Clone, Copy, Debug)]
pub struct Instants {
    pub first: i64,
    pub step: i64,
    pub count: usize,
}

impl Instants {
    pub fn at(self, index: usize) -> i64 {
        self.first + self.step * index as i64
    }

    pub fn last(self) -> i64 {
        self.at(self.count.saturating_sub(1))
    }

    pub fn iter(self) -> impl Iterator<Item = i64> {
        (0..self.count).map(move |index| self.at(index))
    }
}

/// What can be told of a window without each of its readings, and so from rollups.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Over {
    Last,
    /// The time of the last reading, in seconds.
    LastTime,
    Present,
    Count,
    Sum,
    Mean,
    Min,
    Max,
    Variance,
    Stddev,
    Increase,
    Rate,
    Delta,
}

impl Over {
    /// For readings that are multiplied by the catalog.
    pub fn scale_of_values(self, scale: Scale) -> Scale {
        match self {
            Self::LastTime | Self::Present | Self::Count => Scale::default(),
            Self::Variance => scale.then(scale),
            _ => scale,
        }
    }

    pub fn is_of_a_meter(self) -> bool {
        matches!(self, Self::Increase | Self::Rate)
    }

    pub fn needs_sums(self) -> bool {
        matches!(self, Self::Sum | Self::Mean | Self::Variance | Self::Stddev)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Sliding {
    pub ends: Instants,
    pub length: i64,
    pub over: Over,
}

impl Sliding {
    /// The last reading is found by the ends alone.
    pub fn cuts(self) -> Cuts {
        let mut times: Vec<i64> = self.ends.iter().collect();
        if !matches!(self.over, Over::Last | Over::LastTime | Over::Present) {
            times.extend(self.ends.iter().map(|end| end - self.length));
            times.sort();
        }
        times.dedup();
        Cuts {
            times: times.into(),
            over: self.over,
        }
    }

    /// About how many parts are added up in all. It is many where windows overlap widely.
    pub fn work(self) -> usize {
        let overlapping = match self.over {
            Over::Last | Over::LastTime | Over::Present | Over::Delta => 1,
            _ => self.length.checked_div(self.ends.step).unwrap_or(0) as usize + 1,
        };
        self.ends.count * overlapping.min(self.ends.count)
    }
}

/// The edges of some windows, ascending. A reading on an edge belongs before it.
#[derive(Clone, Debug)]
pub struct Cuts {
    pub times: Arc<[i64]>,
    over: Over,
}

impl Cuts {
    /// The index of the first edge at or after a time.
    #[inline]
    pub fn index_of(&self, time: i64) -> usize {
        count_before(&self.times, time, |&cut| cut)
    }
}

impl HourTest for Cuts {
    /// Whether a rolled-up hour can serve. It can if no edge parts its readings, or if an edge
    /// parts only a reading on the hour from the rest, and what matters of the rest can be worked
    /// out.
    fn allow(&self, hour: &Hour) -> bool {
        let extremes = &hour.summary.extremes;
        let first = self.index_of(extremes.first.time);
        if hour.summary.count == 0 || first == self.index_of(extremes.last.time) {
            return true;
        }
        let parts_only_the_first = self.times[first] == hour.start
            && !hour.has_tied_start
            && self.index_of(extremes.last.time) == first + 1;
        let is_flat = extremes.min.value == extremes.max.value;
        let [knows_min, knows_max] =
            [extremes.min, extremes.max].map(|extreme| is_flat || extreme.time != hour.start);
        parts_only_the_first
            && match self.over {
                Over::Min => knows_min,
                Over::Max => knows_max,
                // Taking an outlier out of a sum of squares would leave mostly rounding.
                Over::Variance | Over::Stddev => knows_min && knows_max,
                _ => true,
            }
    }
}

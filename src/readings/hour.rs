//! One hour of readings, summarised.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::summary::{Extremes, Summary};
use crate::time::{HOUR, TimeRange};

/// The readings of an hour that were left out for their quality.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct LeftOut {
    pub codes: BTreeSet<i64>,
    /// The hour with all of its readings, so that a wrong choice of good codes loses no history.
    pub whole: Hour,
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
    /// Its use, if every large fall is a reset. `None` without two readings.
    pub increase: Option<f64>,
    /// The ends of its rising runs as JSON, where its extremes do not show them. See `meter/marks.rs`.
    pub trace: Option<Arc<str>>,
    /// `None` unless some readings were of bad quality.
    pub left_out: Option<Box<LeftOut>>,
    /// Several readings lie on the hour itself, so that some of its steps belong to the hour
    /// before.
    pub has_tied_start: bool,
    /// The fingerprint of the config that made it, if that is known.
    pub made_with: Option<i64>,
}

impl Hour {
    /// The summary of all its readings, good or bad.
    fn of_all(&self) -> &Summary {
        &self
            .left_out
            .as_ref()
            .map_or(self, |left_out| &left_out.whole)
            .summary
    }

    /// How many readings it had, good or bad.
    pub fn row_count(&self) -> i64 {
        self.of_all().count
    }

    /// The extremes of those.
    pub fn ends(&self) -> &Extremes {
        &self.of_all().extremes
    }

    /// Whether it cannot have all the rows that an earlier rollup of it had.
    pub fn has_lost_rows_of(&self, earlier: &Self) -> bool {
        let (now, then) = (self.ends(), earlier.ends());
        let has_lost_an_end = now.first.time > then.first.time || now.last.time < then.last.time;
        self.row_count() < earlier.row_count() || (earlier.row_count() > 0 && has_lost_an_end)
    }

    pub fn range(&self) -> TimeRange {
        TimeRange::new(self.start, self.start + HOUR)
    }
}

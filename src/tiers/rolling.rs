//! Readings to rollups. An hour depends only on its own readings.

use std::sync::Arc;

use crate::meter::rolled;
use crate::readings::Reading;
use crate::readings::feed::{Consumer, take_before};
use crate::readings::holds::Held;
use crate::readings::hour::Hour;
use crate::readings::summary::Summary;
use crate::time::{HOUR, floor_to};

pub struct Hours {
    is_circular: bool,
    /// The readings of the hour that is not yet finished.
    open: Vec<Reading>,
    finished: Vec<Hour>,
}

impl Hours {
    pub fn new(is_circular: bool) -> Self {
        Self {
            is_circular,
            open: Vec::new(),
            finished: Vec::new(),
        }
    }

    /// The hours that have a reading, in ascending time.
    pub fn finish(mut self) -> Vec<Hour> {
        self.close();
        self.finished
    }

    fn close(&mut self) {
        let readings = &self.open;
        let Some(first) = readings.first() else {
            return;
        };
        let start = floor_to(first.time, HOUR);
        let summary = Summary::of(readings, self.is_circular);
        let mut held = Held::new(self.is_circular);
        for pair in readings.windows(2) {
            held.add(pair[0].value, pair[1].time - pair[0].time);
        }
        let (meter, trace) = rolled::roll(start, readings, &summary);
        self.finished.push(Hour {
            start,
            summary,
            area: held.area,
            direction_area: held.direction_area,
            meter,
            trace: trace
                .and_then(|trace| serde_json::to_string(&trace).ok())
                .map(Arc::from),
            has_tied_start: readings.get(1).is_some_and(|second| second.time == start),
            made_with: None,
        });
        self.open.clear();
    }
}

impl Consumer for Hours {
    fn add_readings(&mut self, mut readings: &[Reading]) {
        while let Some(first) = readings.first() {
            let start = floor_to(first.time, HOUR);
            if self.open.first().is_some_and(|open| open.time < start) {
                self.close();
            }
            self.open
                .extend_from_slice(take_before(&mut readings, start + HOUR));
        }
    }

    fn add_hour(&mut self, hour: &Hour) {
        self.close();
        self.finished.push(hour.clone());
    }
}

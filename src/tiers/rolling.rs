//! Readings to rollups. An hour depends only on its own readings.

use std::collections::BTreeSet;

use crate::meter::marks;
use crate::readings::Reading;
use crate::readings::feed::Consumer;
use crate::readings::holds::Held;
use crate::readings::hour::{Hour, LeftOut};
use crate::readings::summary::Summary;
use crate::time::{HOUR, floor_to};

pub struct Hours {
    is_circular: bool,
    /// The readings of the hour that is not yet finished, each with its quality code if that is bad.
    open: Vec<(Reading, Option<i64>)>,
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

    fn push(&mut self, reading: Reading, bad_code: Option<i64>) {
        if self
            .open
            .first()
            .is_some_and(|(first, _)| floor_to(first.time, HOUR) + HOUR <= reading.time)
        {
            self.close();
        }
        self.open.push((reading, bad_code));
    }

    fn close(&mut self) {
        let Some((first, _)) = self.open.first() else {
            return;
        };
        let start = floor_to(first.time, HOUR);
        let roll = |takes_bad: bool| {
            let taken = self
                .open
                .iter()
                .filter(|(_, bad_code)| takes_bad || bad_code.is_none());
            hour_of(
                start,
                &Vec::from_iter(taken.map(|&(reading, _)| reading)),
                self.is_circular,
            )
        };
        let codes: BTreeSet<i64> = self
            .open
            .iter()
            .filter_map(|&(_, bad_code)| bad_code)
            .collect();
        let left_out = (!codes.is_empty()).then(|| {
            Box::new(LeftOut {
                codes,
                whole: roll(true),
            })
        });
        self.finished.push(Hour {
            left_out,
            ..roll(false)
        });
        self.open.clear();
    }
}

impl Consumer for Hours {
    fn add_readings(&mut self, readings: &[Reading]) {
        readings
            .iter()
            .for_each(|&reading| self.push(reading, None));
    }

    fn add_bad_reading(&mut self, reading: Reading, code: i64) {
        self.push(reading, Some(code));
    }

    fn add_hour(&mut self, hour: &Hour) {
        self.close();
        self.finished.push(hour.clone());
    }
}

/// The hour of the readings of two, if all of one's come before the other's. So late rows can join a
/// rollup whose own rows have gone.
pub fn joined(one: &Hour, other: &Hour) -> Option<Hour> {
    let (early, late) = if one.ends().first.time <= other.ends().first.time {
        (one, other)
    } else {
        (other, one)
    };
    let is_plain = |hour: &Hour| hour.summary.count > 0 && hour.left_out.is_none();
    if !is_plain(early) || !is_plain(late) || early.ends().last.time >= late.ends().first.time {
        return None;
    }
    let between = hour_of(
        one.start,
        &[early.ends().last, late.ends().first],
        one.summary.direction.is_some(),
    );
    let parts = [early, &between, late];
    let mut summary = early.summary;
    summary.extend(&late.summary);
    let add_pairs = |a: (f64, f64), b: (f64, f64)| (a.0 + b.0, a.1 + b.1);
    Some(Hour {
        summary,
        area: parts.iter().map(|part| part.area).sum(),
        direction_area: parts
            .iter()
            .filter_map(|part| part.direction_area)
            .reduce(add_pairs),
        increase: parts
            .iter()
            .filter_map(|part| part.increase)
            .reduce(|a, b| a + b),
        has_tied_start: early.has_tied_start,
        trace: None,
        ..one.clone()
    })
}

fn hour_of(start: i64, readings: &[Reading], is_circular: bool) -> Hour {
    if readings.is_empty() {
        return Hour {
            start,
            ..Hour::default()
        };
    }
    let mut held = Held::new(is_circular);
    for pair in readings.windows(2) {
        held.add(pair[0].value, pair[1].time - pair[0].time);
    }
    let mut hour = Hour {
        start,
        summary: Summary::of(readings, is_circular),
        area: held.area,
        direction_area: held.direction_area,
        increase: marks::use_with_resets(readings),
        has_tied_start: readings.get(1).is_some_and(|second| second.time == start),
        ..Hour::default()
    };
    hour.trace = marks::trace_of(&hour, readings);
    hour
}

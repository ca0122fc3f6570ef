//! What the readings just outside a range mean for it.

use crate::engine::plan::Need;
use crate::meter::log::MeterLog;
use crate::readings::Reading;
use crate::readings::feed::Consumer;
use crate::readings::hour::Hour;
use crate::readings::rhythm::{Beats, MEMORY};

#[derive(Clone, Debug, Default)]
pub struct Carry {
    pub first: Option<Reading>,
    pub last: Option<Reading>,
    pub beats: Beats,
    /// Only if a meter's steps are needed.
    pub log: Option<MeterLog>,
}

impl Carry {
    pub fn new(need: Need) -> Self {
        Self {
            log: need.meter.map(|(kind, _)| MeterLog::new(kind)),
            ..Self::default()
        }
    }

    /// Joins what lies after these readings to them.
    pub fn followed_by(self, later: Self) -> Self {
        Self {
            first: self.first.or(later.first),
            last: later.last.or(self.last),
            beats: self.beats.followed_by(later.beats),
            log: self
                .log
                .zip(later.log)
                .map(|(earlier, later)| earlier.followed_by(later)),
        }
    }

    /// Whether it is pointless to look further, after a search of this length from `edge`.
    pub fn meets(&self, need: Need, edge: i64, searched: i64) -> bool {
        let has_nearest = need
            .nearest
            .is_none_or(|reach| self.last.is_some() || searched >= reach);
        let since_last = self.last.map_or(0, |last| edge - last.time);
        let has_rhythm =
            !need.has_rhythm || self.beats.are_enough() || searched >= since_last + MEMORY;
        let knows_meter = self
            .log
            .as_ref()
            .zip(need.meter)
            .is_none_or(|(log, (_, reach))| log.reaches_back(searched, reach));
        has_nearest && has_rhythm && knows_meter
    }
}

impl Consumer for Carry {
    fn add_readings(&mut self, readings: &[Reading]) {
        self.first = self.first.or(readings.first().copied());
        self.last = readings.last().copied().or(self.last);
        self.beats.add_readings(readings);
        self.log
            .iter_mut()
            .for_each(|log| log.add_readings(readings));
    }

    fn add_hour(&mut self, hour: &Hour) {
        self.first.get_or_insert(hour.summary.extremes.first);
        self.last = Some(hour.summary.extremes.last);
        self.beats.add_hour(hour);
        self.log.iter_mut().for_each(|log| log.add_hour(hour));
    }
}

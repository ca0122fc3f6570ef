//! A meter on some premises, and all that goes wrong between it and the table.

use fastrand::Rng;

use super::premises::{Premises, TICK, any_size, between};
use crate::harness::*;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// Readings far too high.
    Spike,
    /// Those of another, lower register, which counts too.
    Dip,
    /// A constant that is far too low.
    FlatDip,
    Zeros,
    /// One digit is wrong, so the readings are only a little off.
    WrongDigit,
    Freeze,
    Outage,

    Swap,
    Reset,
    Rollover,
}

impl Fault {
    fn is_for_good(self) -> bool {
        matches!(self, Self::Swap | Self::Reset | Self::Rollover)
    }
}

const FAULTS: [Fault; 10] = [
    Fault::Spike,
    Fault::Dip,
    Fault::FlatDip,
    Fault::Zeros,
    Fault::WrongDigit,
    Fault::Freeze,
    Fault::Outage,
    Fault::Swap,
    Fault::Reset,
    Fault::Rollover,
];

pub struct Meter {
    pub point: String,
    pub premises: Premises,
    pub readings: Vec<(i64, f64)>,
    /// The time between readings, unless it is read by hand.
    pub interval: Option<i64>,
    pub is_on_the_hour: bool,
    /// Each with the last true reading before it, and the first after it.
    pub faults: Vec<(Fault, i64, i64)>,
    start: i64,
    used_by_tick: Vec<f64>,
}

impl Meter {
    pub fn new(seed: u64, start: i64, days: usize) -> Self {
        let rng = &mut Rng::with_seed(seed);
        let premises = rng.choice(Premises::ALL).unwrap();
        let mut used_by_tick = vec![0.0];
        for used in premises.usage(rng, days) {
            used_by_tick.push(used_by_tick[used_by_tick.len() - 1] + used);
        }
        let interval = match rng.u8(..100) {
            0..2 => Some(5 * MINUTE),
            2..17 => Some(15 * MINUTE),
            17..27 => Some(30 * MINUTE),
            27..85 => Some(HOUR),
            85..90 => Some(6 * HOUR),
            90..98 => Some(DAY),
            _ => None,
        };
        let mut meter = Self {
            point: format!("m{seed}"),
            premises,
            readings: Vec::new(),
            interval,
            is_on_the_hour: rng.u8(..4) > 0,
            faults: Vec::new(),
            start,
            used_by_tick,
        };
        meter.read(rng, start + days as i64 * DAY);
        let mut faults: Vec<(Fault, f64)> = (0..rng.usize(..4))
            .map(|_| (rng.choice(FAULTS).unwrap(), rng.f64()))
            .collect();
        // The register changes first, and then the ways in which it is misread.
        faults.sort_by_key(|&(fault, place)| (!fault.is_for_good(), place.to_bits()));
        for (fault, place) in faults {
            meter.suffer(fault, place, rng);
        }
        let digit = premises.resolution();
        meter
            .readings
            .iter_mut()
            .for_each(|(_, value)| *value = (*value / digit).floor() / digit.recip());
        meter
    }

    /// The truth.
    pub fn used(&self, from: i64, to: i64) -> f64 {
        let by = |time: i64| self.used_by_tick[((time - self.start) / TICK) as usize];
        by(to) - by(from)
    }

    fn read(&mut self, rng: &mut Rng, end: i64) {
        let level = self.used(self.start, end) * any_size(rng, 1.0, 100.0) + 100.0;
        let mut time = self.start
            + if self.is_on_the_hour {
                0
            } else {
                rng.i64(1..3) * TICK
            };
        while time < end {
            self.readings
                .push((time, level + self.used(self.start, time)));
            time += self.interval.unwrap_or_else(|| rng.i64(12..2_000) * TICK);
        }
    }

    /// A fault starts at any reading. Most last for a few readings, and some for up to twelve days.
    fn suffer(&mut self, fault: Fault, place: f64, rng: &mut Rng) {
        let readings = &mut self.readings;
        let first = (place * readings.len() as f64) as usize;
        let (time, level) = readings[first];
        let longest = match rng.u8(..100) {
            0..60 => 0,
            60..85 => any_size(rng, HOUR as f64, DAY as f64) as i64,
            _ => any_size(rng, DAY as f64, 12.0 * DAY as f64) as i64,
        };
        let is_for_good = fault.is_for_good();
        let lasting = readings.partition_point(|reading| reading.0 < time + longest);
        let end = if is_for_good {
            first
        } else {
            lasting.max(first + rng.usize(1..=3)).min(readings.len())
        };
        let (before, level_before) = readings[first.saturating_sub(1)];
        self.faults.push((
            fault,
            before,
            readings.get(end).map_or(i64::MAX, |after| after.0),
        ));
        let shift = match fault {
            Fault::Outage => return drop(readings.drain(first.max(1)..end.max(1))),
            Fault::Zeros | Fault::FlatDip | Fault::Freeze => {
                let shown = match fault {
                    Fault::Zeros => 0.0,
                    Fault::FlatDip => level * between(rng, 0.0, 0.9),
                    _ => level_before,
                };
                return readings[first..end]
                    .iter_mut()
                    .for_each(|reading| reading.1 = shown);
            }
            Fault::Spike => level * any_size(rng, 0.5, 1_000.0),
            Fault::Dip => -level * between(rng, 0.05, 0.99),
            Fault::WrongDigit => {
                10f64.powf((level / 100.0).log10().floor()) * if rng.bool() { 1.0 } else { -1.0 }
            }
            Fault::Swap if rng.bool() => level * any_size(rng, 0.5, 20.0),
            Fault::Swap => -level * between(rng, 0.2, 0.95),
            Fault::Reset => -between(rng, level_before.min(level), level),
            Fault::Rollover => {
                let top = 10f64.powf(level.max(1.0).log10().ceil());
                let to_the_top = top - between(rng, level_before.min(level), level);
                readings
                    .iter_mut()
                    .for_each(|reading| reading.1 += to_the_top);
                -top
            }
        };
        let end = if is_for_good { readings.len() } else { end };
        readings[first..end]
            .iter_mut()
            .for_each(|reading| reading.1 = (reading.1 + shift).max(0.0));
    }
}

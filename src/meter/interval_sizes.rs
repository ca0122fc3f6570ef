//! Whether a reading of an interval meter is of a size that the meter shows elsewhere.

use super::kind::{HORIZON, MeterRules};
use super::pace::{BURST, DOUBTFUL, DailyPeaks, USUAL, is_alike};
use crate::readings::Reading;
use crate::readings::summary::Summary;
use crate::time::{DAY, HOUR};

/// Readings that bear each other out are still false at this many times those of any other day.
const NO_LOAD: f64 = 20_000.0;

pub enum Size {
    Usual,
    /// It counts, as a burst pipe must.
    Doubtful,
    False,
}

/// The reading that is furthest from zero.
pub fn peak(stretch: &Summary) -> Reading {
    let extremes = &stretch.extremes;
    if extremes.min.value.abs() > extremes.max.value.abs() {
        extremes.min
    } else {
        extremes.max
    }
}

/// What a register of 16, 24 or 32 bits, or one full of nines, holds when it has no value.
fn is_a_placeholder(value: f64) -> bool {
    const PLACEHOLDERS: [f64; 9] = [
        32_767.0,
        32_768.0,
        65_535.0,
        16_777_215.0,
        2_147_483_647.0,
        4_294_967_295.0,
        9_999.0,
        99_999.0,
        999_999.0,
    ];
    PLACEHOLDERS.contains(&value.abs())
}

pub struct Sizes<'a> {
    stretches: &'a [Summary],
    /// The highest that two readings in a row bear out.
    brisk: DailyPeaks,
    max_rate: Option<f64>,
}

impl<'a> Sizes<'a> {
    pub fn learn(stretches: &'a [Summary], rules: MeterRules) -> Self {
        let mut brisk = DailyPeaks::default();
        let mut before = None;
        for extremes in stretches.iter().map(|stretch| &stretch.extremes) {
            let mut readings = extremes.readings();
            readings.sort_by_key(|reading| reading.time);
            let distinct = (0..4).filter(|&index| !readings[..index].contains(&readings[index]));
            for Reading { time, value } in distinct.map(|index| readings[index]) {
                if value != 0.0
                    && !is_a_placeholder(value)
                    && let Some(before) = before.replace(value.abs())
                {
                    brisk.add(time, value.abs().min(before));
                }
            }
        }
        Self {
            stretches,
            brisk,
            max_rate: rules.max_rate,
        }
    }

    /// Whether the like comes on two other days, as a boiler's morning run does.
    fn recurs(&self, Reading { time, value }: Reading) -> bool {
        let index_of = |time: i64| {
            self.stretches
                .partition_point(|stretch| stretch.extremes.first.time < time)
        };
        let near = self.stretches[index_of(time - HORIZON)..index_of(time + HORIZON)]
            .iter()
            .map(peak);
        let mut days = near
            .filter(|other| is_alike(other.value, value))
            .map(|other| other.time / DAY)
            .filter(|&day| day != time / DAY);
        days.next()
            .is_some_and(|first| days.any(|day| day != first))
    }

    pub fn of(&self, reading: Reading, interval: i64) -> Size {
        let size = reading.value.abs();
        if let Some(rate) = self.max_rate {
            return if size > rate * interval as f64 / HOUR as f64 {
                Size::False
            } else {
                Size::Usual
            };
        }
        let times = |brisk: Option<f64>| brisk.map_or(0.0, |brisk| size / brisk);
        let of_any_day = times(self.brisk.near(reading.time, reading.time));
        let of_other_days = times(self.brisk.near_but_apart(reading.time));
        if of_any_day <= DOUBTFUL && of_other_days <= BURST {
            Size::Usual
        } else if is_a_placeholder(size) {
            Size::False
        } else if self.recurs(reading) && of_any_day <= NO_LOAD {
            Size::Usual
        } else if of_any_day > BURST || of_other_days > NO_LOAD {
            Size::False
        } else {
            Size::Doubtful
        }
    }

    pub fn is_usual(&self, value: f64, time: i64, interval: i64) -> bool {
        matches!(self.of(Reading { time, value }, interval), Size::Usual)
    }

    pub fn could_be_the_use_of(&self, reading: Reading, intervals: i64) -> bool {
        let fits = |brisk: f64| (0.0..=USUAL * brisk * intervals as f64).contains(&reading.value);
        intervals > 1
            && !is_a_placeholder(reading.value)
            && self.brisk.near_but_apart(reading.time).is_some_and(fits)
    }
}

//! The readings of a fuel gauge, and the level that lies behind them.

use std::ops::Range;

use crate::fleet::judge::event::LONGEST_INTERVAL;
use crate::time::{HOUR, MINUTE};

/// A level is taken from the readings this close in time. A rise has to last for half of it.
pub const LEVEL_MARGIN: i64 = 10 * MINUTE;
/// Where readings are sparse, it takes in this many more, if they come at a usual interval.
const FEWEST_NEIGHBOURS: usize = 2;
/// A median is taken of at most this many readings, evenly spread.
const MEDIAN_READINGS: usize = 15;
/// The slosh near a rise is judged by this many readings on each side, within this time.
pub const NOISE_READINGS: usize = 12;
pub const NOISE_REACH: i64 = 3 * HOUR;
/// The most that a steady gauge falls at once, and in each hour on top of that.
const STEADY_FALL: f64 = 2.0;
const STEADY_FALL_PER_HOUR: f64 = 20.0;

/// Every range in this file is of indices of readings.
pub struct Gauge {
    pub times: Vec<i64>,
    pub values: Vec<f64>,
    /// For each reading, the last one up to it that is higher than the one before.
    last_rise: Vec<usize>,
    /// The same for a reading that rises, or that falls further than an engine burns.
    last_jolt: Vec<usize>,
}

impl Gauge {
    pub fn new(readings: impl Iterator<Item = (i64, f64)>) -> Self {
        let (times, values): (Vec<i64>, Vec<f64>) = readings.unzip();
        let mut last_rise = vec![0; times.len()];
        let mut last_jolt = vec![0; times.len()];
        for index in 1..times.len() {
            let fall = values[index - 1] - values[index];
            let hours = (times[index] - times[index - 1]) as f64 / HOUR as f64;
            let is_jolt = fall < 0.0 || fall > STEADY_FALL + STEADY_FALL_PER_HOUR * hours;
            last_rise[index] = if fall < 0.0 {
                index
            } else {
                last_rise[index - 1]
            };
            last_jolt[index] = if is_jolt { index } else { last_jolt[index - 1] };
        }
        Self {
            times,
            values,
            last_rise,
            last_jolt,
        }
    }

    pub fn all(&self) -> Range<usize> {
        0..self.times.len()
    }

    pub fn rises_at(&self, index: usize) -> bool {
        index > 0 && self.last_rise[index] == index
    }

    fn never_rises(&self, readings: &Range<usize>) -> bool {
        self.last_rise[readings.end - 1] <= readings.start
    }

    /// Whether the readings only fall, and no faster than an engine burns.
    pub fn is_steady(&self, readings: &Range<usize>) -> bool {
        self.last_jolt[readings.end - 1] <= readings.start
    }

    /// A reading, and those of `within` shortly before it.
    pub fn before(&self, index: usize, margin: i64, within: &Range<usize>) -> Range<usize> {
        let since = |margin: i64, first: usize| {
            let earliest = self.times[index] - margin;
            first + self.times[first..index].partition_point(|&time| time < earliest)
        };
        let fewest = index.saturating_sub(FEWEST_NEIGHBOURS).max(within.start);
        since(margin, within.start).min(since(LONGEST_INTERVAL, fewest))..index + 1
    }

    /// A reading, and those of `within` shortly after it.
    pub fn after(&self, index: usize, margin: i64, within: &Range<usize>) -> Range<usize> {
        let until = |margin: i64, end: usize| {
            let latest = self.times[index] + margin;
            index + self.times[index..end].partition_point(|&time| time <= latest)
        };
        let fewest = (index + FEWEST_NEIGHBOURS + 1).min(within.end);
        index..until(margin, within.end).max(until(LONGEST_INTERVAL, fewest))
    }

    pub fn median(&self, readings: &Range<usize>) -> f64 {
        if self.never_rises(readings) {
            // They are in order already.
            let middle = |offset: usize| self.values[readings.start + offset / 2];
            return middle(readings.len() - 1).midpoint(middle(readings.len()));
        }
        let count = readings.len().min(MEDIAN_READINGS);
        let mut sample = [0.0; MEDIAN_READINGS];
        let sample = &mut sample[..count];
        for (place, value) in sample.iter_mut().enumerate() {
            *value = self.values[readings.start + (2 * place + 1) * readings.len() / (2 * count)];
        }
        sample.sort_unstable_by(f64::total_cmp);
        sample[(count - 1) / 2].midpoint(sample[count / 2])
    }

    /// How many readings `median` takes of these.
    pub fn sampled(readings: &Range<usize>) -> f64 {
        readings.len().min(MEDIAN_READINGS) as f64
    }

    /// The level at a reading, from its neighbours between the same two refuels.
    ///
    /// Fuel only falls between refuels, so a gauge that does no more than that is taken at its
    /// word.
    pub fn settled_level(&self, index: usize, within: &Range<usize>) -> f64 {
        if self.never_rises(within) {
            return self.values[index];
        }
        let margin = LEVEL_MARGIN / 2;
        let around =
            self.before(index, margin, within).start..self.after(index, margin, within).end;
        if self.never_rises(&around) {
            self.values[index]
        } else {
            self.median(&around)
        }
    }

    /// The standard deviation of the slosh on both sides of a rise, from the other rises there.
    pub fn noise_around(&self, start: usize, end: usize) -> f64 {
        let earlier = start.saturating_sub(NOISE_READINGS) + 1..=start;
        let earlier =
            earlier.filter(|&index| self.times[start] - self.times[index - 1] <= NOISE_REACH);
        let later = end + 1..(end + 1 + NOISE_READINGS).min(self.times.len());
        let later = later.filter(|&index| self.times[index] - self.times[end] <= NOISE_REACH);
        let mut steps = 0;
        let mut squares = 0.0;
        let mut largest: f64 = 0.0;
        for index in earlier.chain(later) {
            let square = (self.values[index] - self.values[index - 1])
                .max(0.0)
                .powi(2);
            steps += 1;
            squares += square;
            largest = largest.max(square);
        }
        // The largest is left out, since it may be another refuel.
        ((squares - largest).max(0.0) / f64::from((steps - 2).max(1))).sqrt()
    }
}

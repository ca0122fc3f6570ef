//! How often a series reports. That decides how long a reading holds, where a chart breaks, and how
//! far PromQL looks back.
//!
//! It goes by each hour's count and its first and last reading, so rollups tell the same as raw rows.

use super::Reading;
use super::feed::{Consumer, take_before};
use super::hour::Hour;
use crate::time::{DAY, HOUR, floor_to};

/// A reading holds for this many of its series' intervals.
const INTERVALS_OF_A_HOLD: i64 = 3;
pub const LONGEST_STATE: i64 = 100 * DAY;
/// A hold goes by the readings of this time before it.
pub const MEMORY: i64 = 4 * DAY;
const MOST_BEATS: usize = 12;
/// A rhythm shows in this many hours with readings, or in fewer that have this many readings.
const FEWEST_BEATS: usize = 4;
const FEWEST_READINGS: i64 = 20;
/// With this many readings, `FEWEST_BEATS` hours are enough.
const PLENTY_OF_READINGS: i64 = 2_000;

/// The readings of one hour.
#[derive(Clone, Copy, Debug)]
struct Beat {
    first: Reading,
    last: Reading,
    count: i64,
}

/// In milliseconds, the usual pause between readings.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rhythm {
    Regular(i64),
    /// It reports on change, or in bursts.
    Uneven(i64),
    Unknown,
}

/// The longest that a series' readings hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Hold {
    /// The request or the catalog gives it.
    Given(i64),
    /// It follows the rhythm, up to this.
    Learned(i64),
    /// Until the next reading.
    OfState,
}

impl Hold {
    pub fn longest(self) -> i64 {
        match self {
            Self::Given(millis) | Self::Learned(millis) => millis,
            Self::OfState => LONGEST_STATE,
        }
    }

    /// A field that can only be a state holds as one, unless a hold is given.
    pub fn of_field(self, is_a_state: bool) -> Self {
        match self {
            Self::Learned(_) if is_a_state => Self::OfState,
            other => other,
        }
    }

    /// As `at`, or any length that tells as well whether the reading still holds at `until`.
    #[inline]
    pub fn as_far_as(self, beats: &Beats, time: i64, until: i64) -> i64 {
        // No rhythm makes a hold shorter than an hour.
        if until - time <= HOUR {
            self.longest()
        } else {
            self.at(beats, time)
        }
    }

    /// For the last of the readings up to a time. It is at least an hour, unless a shorter one is set.
    pub fn at(self, beats: &Beats, time: i64) -> i64 {
        let Self::Learned(longest) = self else {
            return self.longest();
        };
        match beats.rhythm_until(time) {
            Rhythm::Regular(interval) => (INTERVALS_OF_A_HOLD * interval).max(HOUR).min(longest),
            Rhythm::Uneven(_) | Rhythm::Unknown => longest,
        }
    }

    /// The longest pause after a time that a chart draws a line across.
    pub fn longest_line(self, beats: &Beats, time: i64) -> i64 {
        const PAUSES_OF_A_SILENCE: i64 = 100;
        let Self::Learned(longest) = self else {
            return self.longest();
        };
        match beats.rhythm_around(time) {
            Rhythm::Regular(interval) => INTERVALS_OF_A_HOLD * interval,
            Rhythm::Uneven(pause) => (PAUSES_OF_A_SILENCE * pause).max(HOUR).min(longest),
            Rhythm::Unknown => longest,
        }
    }
}

/// A series' hours that have readings, ascending.
#[derive(Clone, Debug, Default)]
pub struct Beats {
    beats: Vec<Beat>,
    /// Between two hours, forgotten ones included.
    longest_pause: Option<i64>,
}

impl Beats {
    pub fn add(&mut self, first: Reading, last: Reading, count: i64) {
        match self.beats.last_mut() {
            Some(beat) if floor_to(beat.last.time, HOUR) == floor_to(first.time, HOUR) => {
                beat.last = last;
                beat.count += count;
            }
            before => {
                self.longest_pause = self
                    .longest_pause
                    .max(before.map(|before| first.time - before.last.time));
                self.beats.push(Beat { first, last, count });
            }
        }
    }

    pub fn followed_by(mut self, later: Self) -> Self {
        later
            .beats
            .into_iter()
            .for_each(|beat| self.add(beat.first, beat.last, beat.count));
        self
    }

    /// Whether earlier readings would change no hold from here on.
    pub fn are_enough(&self) -> bool {
        telling(&self.beats).len() < self.beats.len()
    }

    /// Whether the same holds from this time on.
    pub fn are_enough_at(&self, time: i64) -> bool {
        let beats = self.until(time);
        telling(beats).len() < beats.len()
    }

    pub fn forget_the_oldest(&mut self) {
        if self.beats.len() > 4 * MOST_BEATS {
            self.beats.drain(..2 * MOST_BEATS);
        }
    }

    pub fn longest_pause(&self) -> Option<i64> {
        self.longest_pause
    }

    fn until(&self, time: i64) -> &[Beat] {
        &self.beats[..self.beats.partition_point(|beat| beat.first.time <= time)]
    }

    pub fn rhythm_until(&self, time: i64) -> Rhythm {
        let beats = telling(self.until(time));
        rhythm_of(&beats[beats.partition_point(|beat| beat.last.time < time - MEMORY)..])
    }

    /// At the start of a chart, the later readings have to tell.
    fn rhythm_around(&self, time: i64) -> Rhythm {
        let end = self.until(time).len().max(MOST_BEATS).min(self.beats.len());
        rhythm_of(&self.beats[end.saturating_sub(MOST_BEATS)..end])
    }
}

/// The last beats, as many as tell the rhythm.
fn telling(beats: &[Beat]) -> &[Beat] {
    let (mut taken, mut readings) = (0, 0);
    for beat in beats.iter().rev().take(MOST_BEATS) {
        if taken >= FEWEST_BEATS && readings >= PLENTY_OF_READINGS {
            break;
        }
        (taken, readings) = (taken + 1, beat.count.saturating_add(readings));
    }
    &beats[beats.len() - taken..]
}

/// Pauses of about one length, and how many they are.
struct Pauses {
    millis: i64,
    count: i64,
    repeats_a_value: bool,
}

fn rhythm_of(beats: &[Beat]) -> Rhythm {
    let between = |from: Reading, to: Reading, count: i64| Pauses {
        millis: (to.time - from.time) / count,
        count,
        repeats_a_value: from.value == to.value,
    };
    let within = beats
        .iter()
        .filter(|beat| beat.count > 1)
        .map(|beat| between(beat.first, beat.last, beat.count - 1));
    let mut pauses: Vec<Pauses> = beats
        .windows(2)
        .map(|pair| between(pair[0].last, pair[1].first, 1))
        .chain(within)
        .collect();
    let count = pauses
        .iter()
        .fold(0, |sum: i64, pauses| sum.saturating_add(pauses.count));
    if beats.len() < FEWEST_BEATS && count < FEWEST_READINGS {
        return Rhythm::Unknown;
    }
    pauses.sort_unstable_by_key(|pauses| pauses.millis);
    let mut to_middle = count / 2;
    let middle = pauses.iter().find(|pauses| {
        to_middle -= pauses.count;
        to_middle < 0
    });
    let usual = middle.map_or(1, |pauses| pauses.millis.max(1));
    // A point that reports on change never repeats its value.
    let is_steady = |pauses: &&Pauses| {
        (usual / 2..=2 * usual).contains(&pauses.millis)
            || (pauses.repeats_a_value && pauses.millis <= 4 * usual)
    };
    // A logger with many outages still keeps its time between them.
    let is_punctual = |pauses: &&Pauses| (pauses.millis - usual).abs() <= usual / 20;
    let [steady, punctual] = [
        pauses.iter().filter(is_steady).count(),
        pauses.iter().filter(is_punctual).count(),
    ];
    if 4 * steady >= 3 * pauses.len() || 2 * punctual >= pauses.len() {
        Rhythm::Regular(usual)
    } else {
        Rhythm::Uneven(usual)
    }
}

impl Consumer for Beats {
    fn add_readings(&mut self, mut readings: &[Reading]) {
        while let Some(&first) = readings.first() {
            let of_hour = take_before(&mut readings, floor_to(first.time, HOUR) + HOUR);
            self.add(first, of_hour[of_hour.len() - 1], of_hour.len() as i64);
        }
    }

    fn add_hour(&mut self, hour: &Hour) {
        let summary = &hour.summary;
        self.add(summary.extremes.first, summary.extremes.last, summary.count);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_logger_with_many_outages_is_regular() {
        let is_up = |minute: &i64| minute % 190 < 100;
        let readings: Vec<Reading> = (0..24 * 60)
            .filter(is_up)
            .map(|minute| Reading {
                time: minute * 60_000,
                value: minute as f64,
            })
            .collect();
        let mut beats = Beats::default();
        beats.add_readings(&readings);
        for reading in &readings[30..] {
            assert_eq!(beats.rhythm_until(reading.time), Rhythm::Regular(60_000));
        }
    }
}

//! What the readings just outside a range mean for it.

use std::collections::VecDeque;

use super::kind::MeterKind;
use super::steps::LONGEST_DIP;
use crate::readings::Reading;
use crate::readings::feed::Consumer;
use crate::readings::hour::Hour;
use crate::time::DAY;

/// A dip that crosses the start of a range fell from one of this many readings before it.
const MOST_NEEDED: usize = LONGEST_DIP + 1;

#[derive(Clone, Debug)]
enum Entry {
    Reading(Reading),
    Hour(Box<Hour>),
}

impl Entry {
    /// How many non-zero readings it is sure to have.
    fn non_zero(&self) -> usize {
        match self {
            Self::Reading(reading) => usize::from(reading.value != 0.0),
            Self::Hour(hour) if hour.summary.extremes.min.value > 0.0 => {
                hour.summary.count.min(MOST_NEEDED as i64) as usize
            }
            Self::Hour(hour) => usize::from(hour.meter.is_some()),
        }
    }

    fn time(&self) -> i64 {
        match self {
            Self::Reading(reading) => reading.time,
            Self::Hour(hour) => hour.start,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Carry {
    pub first: Option<Reading>,
    pub last: Option<Reading>,
    /// The last readings, as many as a meter needs in order to go on from them.
    recent: VecDeque<Entry>,
    non_zero: usize,
}

impl Carry {
    /// Joins what lies after these readings to them.
    pub fn followed_by(mut self, later: Self) -> Self {
        self.first = self.first.or(later.first);
        self.last = later.last.or(self.last);
        for entry in later.recent {
            self.push(entry);
        }
        self
    }

    /// Whether the meter's state after these readings is the same whatever came before them.
    pub fn settles(&self, meter: MeterKind) -> bool {
        match meter {
            MeterKind::Cumulative => self.non_zero >= MOST_NEEDED,
            MeterKind::Resetting | MeterKind::Net => self.last.is_some(),
            MeterKind::Interval => self
                .first
                .zip(self.last)
                .is_some_and(|(first, last)| first.time < last.time),
        }
    }

    pub fn has_only_zeros(&self) -> bool {
        self.last.is_some() && self.non_zero == 0
    }

    pub fn replay(&self, consumer: &mut impl Consumer) {
        for entry in &self.recent {
            match entry {
                Entry::Reading(reading) => consumer.add_readings(&[*reading]),
                Entry::Hour(hour) => consumer.add_hour(hour),
            }
        }
    }

    fn push(&mut self, entry: Entry) {
        if entry.non_zero() == 0 && self.ends_in_many_zeros_near(entry.time()) {
            // Of a long run of zeros, one a day and the last few say all that there is to say.
            self.recent.remove(self.recent.len() - MOST_NEEDED);
        }
        self.non_zero += entry.non_zero();
        self.recent.push_back(entry);
        while let Some(oldest) = self.recent.front().map(Entry::non_zero)
            && self.non_zero - oldest >= MOST_NEEDED
        {
            self.non_zero -= oldest;
            self.recent.pop_front();
        }
    }

    fn ends_in_many_zeros_near(&self, time: i64) -> bool {
        let Some(first) = self.recent.len().checked_sub(MOST_NEEDED + 1) else {
            return false;
        };
        let are_zeros = self
            .recent
            .range(first..)
            .all(|entry| entry.non_zero() == 0);
        are_zeros && time - self.recent[first].time() < DAY
    }
}

impl Consumer for Carry {
    fn add_readings(&mut self, readings: &[Reading]) {
        for &reading in readings {
            self.first.get_or_insert(reading);
            self.last = Some(reading);
            self.push(Entry::Reading(reading));
        }
    }

    fn add_hour(&mut self, hour: &Hour) {
        self.first.get_or_insert(hour.summary.extremes.first);
        self.last = Some(hour.summary.extremes.last);
        self.push(Entry::Hour(Box::new(hour.clone())));
    }
}

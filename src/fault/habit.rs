//! How a point usually behaves, and where it stood when it was last looked at.

use crate::readings::Reading;
use crate::time::HOUR;

pub const HOURS_OF_A_WEEK: usize = 168;

#[derive(Clone, Debug, PartialEq)]
pub struct Habit {
    /// It has seen the readings before this time.
    pub until: i64,
    /// The newest reading of good quality.
    pub last: Reading,
    /// Since when it has had that value.
    pub still_since: i64,
    /// Since when its newest readings have been flagged.
    pub flagged_since: Option<i64>,
    /// Of the hours in which it is expected, how much time may pass without a reading.
    pub longest_silence: Option<i64>,
    /// A bit for each hour of the UTC week in which it does not usually report.
    pub quiet_hours: [u8; HOURS_OF_A_WEEK / 8],
    /// How long it may stay at one value. `None` for a point that is seldom moved.
    pub longest_still: Option<i64>,
    /// Whether it may stay at zero for any time.
    pub rests_at_zero: bool,
    pub values: Values,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Values {
    Unknown,
    /// The lowest and the highest that it has shown, without those that lay far from all the rest.
    Between(f64, f64),
    /// It counts up, by about this much in a brisk hour.
    Register {
        believed: Reading,
        brisk_hour: f64,
    },
}

/// The place of a time's hour in a week.
pub fn hour_of_week(time: i64) -> usize {
    time.div_euclid(HOUR).rem_euclid(HOURS_OF_A_WEEK as i64) as usize
}

impl Habit {
    pub fn is_quiet_at(&self, time: i64) -> bool {
        let hour = hour_of_week(time);
        self.quiet_hours[hour / 8] >> (hour % 8) & 1 == 1
    }
}

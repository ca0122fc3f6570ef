//! Instants (epoch milliseconds), ranges and zone offsets.

pub mod cycle;
pub mod grid;
pub mod period;
pub mod rfc3339;
pub mod schedule;
pub mod search;
pub mod text;
pub mod zone;

use std::time::Duration;

use chrono::{DateTime, NaiveDateTime, Utc};
use serde::{Deserialize, Serialize};
use strum::{EnumString, VariantNames};

pub const SECOND: i64 = 1_000;
pub const MINUTE: i64 = 60 * SECOND;
pub const HOUR: i64 = 60 * MINUTE;
pub const DAY: i64 = 24 * HOUR;

/// The years 1 to 9999, which RFC 3339 can spell.
pub const ALL_TIME: TimeRange = TimeRange {
    from: -62_135_596_800_000,
    to: 253_402_300_800_000,
};

pub fn now() -> i64 {
    Utc::now().timestamp_millis()
}

pub fn millis(duration: Duration) -> i64 {
    duration.as_millis().min(ALL_TIME.len() as u128) as i64
}

pub fn floor_to(time: i64, width: i64) -> i64 {
    time - time.rem_euclid(width)
}

pub fn ceil_to(time: i64, width: i64) -> i64 {
    floor_to(time + width - 1, width)
}

/// The calendar reading of a count of milliseconds, saturating far outside `ALL_TIME`.
pub fn civil(time: i64) -> NaiveDateTime {
    let nearest = if time < 0 {
        NaiveDateTime::MIN
    } else {
        NaiveDateTime::MAX
    };
    DateTime::from_timestamp_millis(time).map_or(nearest, |at| at.naive_utc())
}

/// `[from, to)`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TimeRange {
    pub from: i64,
    pub to: i64,
}

impl TimeRange {
    pub const fn new(from: i64, to: i64) -> Self {
        Self { from, to }
    }

    pub const fn len(self) -> i64 {
        self.to - self.from
    }

    pub fn is_empty(self) -> bool {
        self.from >= self.to
    }

    pub fn contains(self, time: i64) -> bool {
        self.from <= time && time < self.to
    }

    pub fn covers(self, other: Self) -> bool {
        self.from <= other.from && other.to <= self.to
    }

    pub fn overlaps(self, other: Self) -> bool {
        !self.intersect(other).is_empty()
    }

    /// The least range that covers both.
    pub fn hull(self, other: Self) -> Self {
        Self {
            from: self.from.min(other.from),
            to: self.to.max(other.to),
        }
    }

    /// The range with this much more on each side.
    pub fn widened(self, margin: i64) -> Self {
        Self::new(self.from - margin, self.to + margin).intersect(ALL_TIME)
    }

    /// The least range of whole hours that covers it.
    pub fn whole_hours(self) -> Self {
        Self::new(floor_to(self.from, HOUR), ceil_to(self.to, HOUR))
    }

    /// The least range of whole UTC days that covers it.
    pub fn whole_days(self) -> Self {
        Self::new(floor_to(self.from, DAY), ceil_to(self.to, DAY))
    }

    /// The common part, which may be empty.
    pub fn intersect(self, other: Self) -> Self {
        let from = self.from.max(other.from);
        Self {
            from,
            to: self.to.min(other.to).max(from),
        }
    }

    /// What is left to read, in `order`, once everything up to and including `time` has been read.
    pub fn beyond(self, time: i64, order: Order) -> Self {
        self.intersect(match order {
            Order::Asc => Self::new(time + 1, self.to),
            Order::Desc => Self::new(self.from, time),
        })
    }
}

/// Joins those of ascending ranges that touch or overlap.
pub fn join_ranges(ranges: impl IntoIterator<Item = TimeRange>) -> Vec<TimeRange> {
    let mut joined: Vec<TimeRange> = Vec::new();
    for range in ranges {
        let before = joined.pop_if(|last| last.to >= range.from);
        joined.push(before.map_or(range, |before| before.hull(range)));
    }
    joined
}

/// The time that any of some ranges covers, as ascending ranges that lie apart.
pub fn union(ranges: impl IntoIterator<Item = TimeRange>) -> Vec<TimeRange> {
    let mut ranges: Vec<TimeRange> = ranges
        .into_iter()
        .filter(|range| !range.is_empty())
        .collect();
    ranges.sort_by_key(|range| range.from);
    join_ranges(ranges)
}

/// The parts of a range that some ascending ranges, which overlap it, leave out.
pub fn gaps(all: TimeRange, covered: &[TimeRange]) -> Vec<TimeRange> {
    let starts = [all.from]
        .into_iter()
        .chain(covered.iter().map(|range| range.to));
    let ends = covered.iter().map(|range| range.from).chain([all.to]);
    starts
        .zip(ends)
        .map(|(from, to)| TimeRange::new(from, to))
        .filter(|gap| !gap.is_empty())
        .collect()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Order {
    Desc,
    Asc,
}

impl Order {
    pub fn reversed(self) -> Self {
        if self == Self::Asc {
            Self::Desc
        } else {
            Self::Asc
        }
    }

    /// Turns an ascending comparison into this order's.
    pub fn apply(self, ascending: std::cmp::Ordering) -> std::cmp::Ordering {
        if self == Self::Asc {
            ascending
        } else {
            ascending.reverse()
        }
    }

    /// The indices `0..len` in this order.
    pub fn indices(self, len: usize) -> impl Iterator<Item = usize> {
        (0..len).map(move |index| {
            if self == Self::Asc {
                index
            } else {
                len - 1 - index
            }
        })
    }
}

//! Instants (epoch milliseconds), ranges and zone offsets.

pub mod grid;
pub mod period;
pub mod schedule;
pub mod text;
pub mod zone;

use std::time::Duration;

use chrono::{DateTime, Datelike, NaiveDate, NaiveDateTime, Utc};
use serde::{Deserialize, Serialize};
use strum::{EnumString, VariantNames};
use utoipa::ToSchema;

use self::zone::Tz;
use crate::promql::number_text::THREE_DIGITS;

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

/// What to add to an instant to get the zone's wall-clock time.
pub fn offset(tz: Tz, time: i64) -> i64 {
    i64::from(tz.offset_seconds(time)) * SECOND
}

/// The instant in `(after, until]` at which the offset changes. The two must be about a day apart
/// at most.
pub fn clock_change(tz: Tz, mut after: i64, mut until: i64) -> Option<i64> {
    let before = offset(tz, after);
    if before == offset(tz, until) {
        return None;
    }
    while until - after > 1 {
        let middle = after.midpoint(until);
        if offset(tz, middle) == before {
            after = middle
        } else {
            until = middle
        }
    }
    Some(until)
}

/// The first instant at which the zone's clock shows `wall` or, if that is skipped, a later time.
pub fn first_instant(tz: Tz, wall: i64) -> i64 {
    let earlier = wall - offset(tz, wall - DAY);
    let later = wall - offset(tz, wall + DAY);
    [earlier, later]
        .into_iter()
        .find(|&instant| instant + offset(tz, instant) == wall)
        .or_else(|| clock_change(tz, later, earlier))
        .unwrap_or(earlier)
}

/// An instant that is written `2026-10-27T08:15:00.000Z`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ToSchema)]
#[schema(value_type = String, format = DateTime, example = "2026-10-27T08:15:00.000Z")]
pub struct Time(pub i64);

/// Writes times by hand, since chrono's formatter costs more than all the rest of a row. It
/// remembers the last date.
#[derive(Default)]
pub struct TimeWriter {
    day: Option<i64>,
    text: [u8; 24],
}

impl TimeWriter {
    /// Clamped to `ALL_TIME`.
    #[inline(always)]
    pub fn write(&mut self, text: &mut [u8; 24], time: i64) {
        let put = |text: &mut [u8; 24], at: usize, pair: u32| {
            text[at..at + 2].copy_from_slice(&THREE_DIGITS[pair as usize][1..]);
        };
        let time = time.clamp(ALL_TIME.from, ALL_TIME.to - 1);
        let day = time.div_euclid(DAY);
        let millis = time.rem_euclid(DAY) as u32;
        if self.day.replace(day) != Some(day) {
            let date = NaiveDate::from_epoch_days(day as i32).unwrap_or_default();
            let year = date.year() as u32;
            self.text = *b"0000-00-00T00:00:00.000Z";
            for (at, pair) in [
                (0, year / 100),
                (2, year % 100),
                (5, date.month()),
                (8, date.day()),
            ] {
                put(&mut self.text, at, pair);
            }
        }
        *text = self.text;
        put(text, 11, millis / 3_600_000);
        put(text, 14, millis / 60_000 % 60);
        put(text, 17, millis / 1_000 % 60);
        text[20..23].copy_from_slice(&THREE_DIGITS[millis as usize % 1_000]);
    }

    /// The digits go straight into `out`: copying bytes that were just written one by one stalls
    /// the processor.
    #[inline(always)]
    pub fn append(&mut self, out: &mut Vec<u8>, time: i64) {
        out.extend_from_slice(&[0; 24]);
        if let Some(text) = out.last_chunk_mut() {
            self.write(text, time);
        }
    }
}

impl Time {
    pub fn to_ascii(self) -> [u8; 24] {
        let mut text = [0; 24];
        TimeWriter::default().write(&mut text, self.0);
        text
    }
}

impl std::fmt::Display for Time {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(str::from_utf8(&self.to_ascii()).unwrap_or_default())
    }
}

impl Serialize for Time {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(str::from_utf8(&self.to_ascii()).unwrap_or_default())
    }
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

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Order {
    #[default]
    Desc,
    Asc,
}

impl Order {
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

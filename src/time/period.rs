//! Ways to cut time into periods, shared by buckets (storage) and windows (output).

use std::fmt;
use std::str::FromStr;

use chrono::{Datelike, NaiveDate, NaiveTime};

use super::zone::{Tz, clock_change, first_instant, offset};
use super::{ALL_TIME, DAY, HOUR, MINUTE, SECOND, civil, floor_to};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Period {
    /// Milliseconds that are no whole number of days.
    Fixed(i64),
    /// Calendar days, counted from `origin` days after 1970-01-01.
    Days { count: i64, origin: i64 },
    /// This many months, which start on that day. A shorter month starts on its last.
    Months(i64, u32),
}

const MONDAY: i64 = -3;
const SUNDAY: i64 = -4;
const UNITS: [(&str, i64); 4] = [("h", HOUR), ("m", MINUTE), ("s", SECOND), ("ms", 1)];

impl Period {
    pub const DAY: Self = Self::Days {
        count: 1,
        origin: 0,
    };
    pub const MONTH: Self = Self::Months(1, 1);

    pub fn of_millis(width: i64) -> Self {
        if width % DAY == 0 {
            Self::Days {
                count: width / DAY,
                origin: 0,
            }
        } else {
            Self::Fixed(width)
        }
    }

    /// Months start on this day. Any other period stays as it is.
    pub fn anchored(self, day: u32) -> Self {
        match self {
            Self::Months(count, _) => Self::Months(count, day),
            other => other,
        }
    }

    /// The usual length, with a month of 30 days.
    pub fn nominal_millis(self) -> i64 {
        match self {
            Self::Fixed(width) => width,
            Self::Days { count, .. } => count * DAY,
            Self::Months(count, _) => (count / 12 * 365 + count % 12 * 30) * DAY,
        }
    }

    /// The number, counted from 1970, of the period that holds a wall-clock time.
    pub fn index(self, wall: i64) -> i64 {
        match self {
            Self::Fixed(width) => wall.div_euclid(width),
            Self::Days { count, origin } => (wall.div_euclid(DAY) - origin).div_euclid(count),
            Self::Months(count, day) => {
                let date = civil(wall);
                let month = i64::from(date.year() - 1970) * 12 + i64::from(date.month0());
                let is_before_its_start =
                    date.day() < day && date.day() < date.num_days_in_month().into();
                (month - i64::from(is_before_its_start)).div_euclid(count)
            }
        }
    }

    /// The wall-clock time at which a numbered period starts.
    pub fn wall_start(self, index: i64) -> i64 {
        match self {
            Self::Fixed(width) => index * width,
            Self::Days { count, origin } => (index * count + origin) * DAY,
            Self::Months(count, day) => {
                let months = index * count;
                NaiveDate::from_ymd_opt(
                    1970 + months.div_euclid(12) as i32,
                    months.rem_euclid(12) as u32 + 1,
                    1,
                )
                .and_then(|first| first.with_day(day.min(first.num_days_in_month().into())))
                .map_or(ALL_TIME.to, |date| {
                    date.and_time(NaiveTime::MIN).and_utc().timestamp_millis()
                })
            }
        }
    }

    /// The start of the window that holds `time`. A fixed window starts whenever the clock shows a
    /// multiple of it.
    pub fn floor(self, time: i64, tz: Tz) -> i64 {
        let shift = offset(tz, time);
        let Self::Fixed(width) = self else {
            return first_instant(tz, self.wall_start(self.index(time + shift)));
        };
        let start = floor_to(time + shift, width) - shift;
        clock_change(tz, start, time).map_or(start, |change| self.floor(change - 1, tz))
    }

    /// The first window start after `time`.
    pub fn next(self, time: i64, tz: Tz) -> i64 {
        let shift = offset(tz, time);
        let Self::Fixed(width) = self else {
            let index = self.index(time + shift);
            let start = first_instant(tz, self.wall_start(index + 1));
            // A clock that was set back over midnight shows yesterday again.
            return if start > time {
                start
            } else {
                first_instant(tz, self.wall_start(index + 2))
            };
        };
        let end = floor_to(time + shift, width) + width - shift;
        match clock_change(tz, time, end) {
            Some(change) if (change + offset(tz, change)).rem_euclid(width) == 0 => change,
            Some(change) => self.next(change, tz),
            None => end,
        }
    }
}

impl FromStr for Period {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let refusal =
            || "use a count and one of s, m, h, d, w, mo or y, such as 30s, 1h or 3mo".to_owned();
        let (digits, unit) = text.split_at(
            text.find(|c: char| !c.is_ascii_digit())
                .ok_or_else(refusal)?,
        );
        let count: i64 = if digits.is_empty() {
            1
        } else {
            digits.parse::<u32>().map_err(|_| refusal())?.into()
        };
        let period = match unit {
            "d" | "day" => Self::Days { count, origin: 0 },
            "w" | "week" => Self::Days {
                count: count * 7,
                origin: MONDAY,
            },
            "w-sunday" => Self::Days {
                count: count * 7,
                origin: SUNDAY,
            },
            "mo" | "month" => Self::Months(count, 1),
            "y" | "year" if count <= 1_000 => Self::Months(count * 12, 1),
            "hour" => Self::of_millis(count * HOUR),
            _ => Self::of_millis(
                count
                    * UNITS
                        .iter()
                        .find(|(name, _)| *name == unit)
                        .ok_or_else(refusal)?
                        .1,
            ),
        };
        if count == 0
            || count > 1_000_000_000
            || (count > 100_000 && !matches!(period, Self::Fixed(_)))
        {
            return Err("the count must be from 1 to 100000".to_owned());
        }
        if period.nominal_millis() > 365_000 * DAY {
            return Err("the longest period is 1000 years".to_owned());
        }
        Ok(period)
    }
}

impl fmt::Display for Period {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Fixed(width) => {
                let (name, unit) = UNITS
                    .into_iter()
                    .find(|(_, unit)| width % unit == 0)
                    .unwrap_or(("ms", 1));
                write!(f, "{}{name}", width / unit)
            }
            Self::Days {
                count,
                origin: MONDAY,
            } => write!(f, "{}w", count / 7),
            Self::Days {
                count,
                origin: SUNDAY,
            } => write!(f, "{}w-sunday", count / 7),
            Self::Days { count, .. } => write!(f, "{count}d"),
            Self::Months(count, _) if count % 12 == 0 => write!(f, "{}y", count / 12),
            Self::Months(count, _) => write!(f, "{count}mo"),
        }
    }
}

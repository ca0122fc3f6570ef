//! Which partition holds which time.

use std::collections::HashMap;
use std::fmt::Write;

use super::cell::{CqlType, Key};
use super::column::Column;
use crate::time::period::Period;
use crate::time::zone::{Tz, clock_change, first_instant, offset};
use crate::time::{ALL_TIME, DAY, Order, SECOND, TimeRange, civil, floor_to};

/// How a partition key column spells its period.
#[derive(Clone, Debug, PartialEq)]
pub enum Spelling {
    /// The period's first day in a `date`; its first instant in a `timestamp`, or in epoch
    /// milliseconds.
    Start,
    EpochSeconds,
    /// The period's number, counted from 1970.
    Index,
    /// The period's wall-clock start in a strftime format, as text or as an integer.
    Format(String),
}

#[derive(Clone, Debug)]
pub struct BucketRule {
    pub period: Period,
    /// The writer's zone.
    pub tz: Tz,
    pub columns: Vec<(Column, Spelling)>,
    /// A row that is this close to its bucket's end may lie in the next, where a writer goes by the time of arrival.
    pub late_by: i64,
}

/// An unbroken range of time that one partition holds.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Bucket {
    pub range: TimeRange,
    pub values: Vec<Key>,
}

impl Bucket {
    pub const UNBOUNDED: Self = Self {
        range: ALL_TIME,
        values: Vec::new(),
    };
}

/// 2026-11-23T21:47:53Z, where no field of the date or time is small.
const SOME_TIME: i64 = 1_795_470_473_000;

impl Spelling {
    fn has_iso_year(&self) -> bool {
        matches!(self, Self::Format(format) if format.contains("%G"))
    }

    /// Whether a column of this type can hold it.
    pub fn check(&self, kind: CqlType) -> Result<(), String> {
        let suits = match self {
            Self::Start => matches!(kind, CqlType::Date | CqlType::Timestamp | CqlType::Bigint),
            Self::EpochSeconds => matches!(kind, CqlType::Int | CqlType::Bigint),
            Self::Index => kind.is_integer(),
            Self::Format(format) => {
                let text = format_wall(SOME_TIME, format).filter(|text| text != format);
                let text = text.ok_or_else(|| {
                    format!("{format:?} is not a strftime format, such as \"%Y%m\"")
                })?;
                (kind.is_text() || kind.is_integer()) && kind.parse_key(&text).is_ok()
            }
        };
        let advice = "text needs a format such as \"%Y-%m-%d\"; an integer needs a format such as \
                      \"%Y%m%d\", or a spelling";
        if suits {
            Ok(())
        } else {
            Err(format!(
                "a {kind} column cannot hold that spelling: {advice}"
            ))
        }
    }
}

impl BucketRule {
    /// Whether neighbouring periods have different keys.
    pub fn tells_periods_apart(&self) -> bool {
        let in_utc = Self {
            tz: Tz::UTC,
            ..self.clone()
        };
        let keys: Vec<Vec<Key>> = buckets(
            Some(in_utc),
            TimeRange::new(SOME_TIME, ALL_TIME.to),
            Order::Asc,
        )
        .take(4)
        .map(|(bucket, _)| bucket.values)
        .collect();
        keys.windows(2).all(|pair| pair[0] != pair[1])
    }

    /// By their values, the starts of the buckets from 1970 to a year ahead, or of the newest of them.
    pub fn likely_starts(&self) -> HashMap<Vec<Key>, i64> {
        const MOST_BUCKETS: usize = 200_000;
        let ahead = (365 * DAY).min(1_000 * self.period.nominal_millis());
        let likely = buckets(
            Some(self.clone()),
            TimeRange::new(0, crate::time::now() + ahead),
            Order::Desc,
        );
        likely
            .take(MOST_BUCKETS)
            .map(|(bucket, part)| (bucket.values, part.from))
            .collect()
    }

    /// Whether any row may lie in another partition than that of its own bucket.
    pub fn has_overflow(&self) -> bool {
        self.late_by > 0
            || self
                .columns
                .iter()
                .any(|(_, spelling)| spelling.has_iso_year())
    }

    /// The values of the other partitions that may hold rows of a range within one bucket, each with its part of that range.
    pub fn overflow(&self, range: TimeRange) -> Vec<(Vec<Key>, TimeRange)> {
        if range.is_empty() || !self.has_overflow() {
            return Vec::new();
        }
        let own = self.bucket_at(range.from);
        let end = own.range.to;
        let late = (
            self.bucket_at(end).values,
            range.intersect(TimeRange::new(end - self.late_by, end)),
        );
        let by_calendar_year =
            [range.from, range.to - 1].map(|time| (self.with_calendar_year(time), range));
        let mut others = Vec::from_iter(by_calendar_year.into_iter().chain([late]));
        others.retain(|(values, part)| *values != own.values && !part.is_empty());
        others.dedup();
        others
    }

    /// Many writers put the calendar year beside the ISO week, so that the week of New Year has two partitions.
    fn with_calendar_year(&self, time: i64) -> Vec<Key> {
        let year = civil(time + offset(self.tz, time)).format("%Y").to_string();
        let mut rule = self.clone();
        for (_, spelling) in &mut rule.columns {
            if let Spelling::Format(format) = spelling {
                *format = format.replace("%G", &year);
            }
        }
        rule.bucket_at(time).values
    }

    /// Whether a read finds a row of this time in a partition. `values` may go on with its shard.
    pub fn finds(&self, time: i64, values: &[Key]) -> bool {
        values.starts_with(&self.bucket_at(time).values)
            || self
                .overflow(TimeRange::new(time, time + 1))
                .iter()
                .any(|(other, _)| values.starts_with(other))
    }

    pub fn bucket_at(&self, time: i64) -> Bucket {
        let shift = offset(self.tz, time);
        let index = self.period.index(time + shift);
        let wall = self.period.wall_start(index);
        let (bucket_range, start) = match self.period {
            // A clock change cuts the bucket: what follows it may be spelled differently, or alike.
            Period::Fixed(width) => {
                let unbroken = floor_to(time + shift, width) - shift;
                let change_before = clock_change(self.tz, unbroken, time);
                let to = clock_change(self.tz, time, unbroken + width).unwrap_or(unbroken + width);
                let start = if change_before.is_some() {
                    first_instant(self.tz, wall)
                } else {
                    unbroken
                };
                (TimeRange::new(change_before.unwrap_or(unbroken), to), start)
            }
            _ => {
                let start = first_instant(self.tz, wall);
                (
                    TimeRange::new(start, self.period.next(time, self.tz)),
                    start,
                )
            }
        };
        let spell = |(column, spelling): &(Column, Spelling)| match spelling {
            Spelling::Start if column.kind == CqlType::Date => Key::Int(wall.div_euclid(DAY)),
            Spelling::Start => Key::Int(start),
            Spelling::EpochSeconds => Key::Int(start.div_euclid(SECOND)),
            Spelling::Index => Key::Int(index),
            Spelling::Format(format) => {
                let text = format_wall(wall, format).unwrap_or_default();
                if column.kind.is_text() {
                    Key::text(&text)
                } else {
                    Key::Int(text.parse().unwrap_or(i64::MIN))
                }
            }
        };
        Bucket {
            range: bucket_range,
            values: self.columns.iter().map(spell).collect(),
        }
    }
}

/// `None` if the format is not valid for a wall-clock time.
pub fn format_wall(wall: i64, format: &str) -> Option<String> {
    let mut text = String::new();
    write!(text, "{}", civil(wall).format(format))
        .ok()
        .map(|()| text)
}

/// The buckets that `range` touches, each with its part of the range. They are made as they are
/// asked for.
pub fn buckets(
    rule: Option<BucketRule>,
    mut range: TimeRange,
    order: Order,
) -> impl Iterator<Item = (Bucket, TimeRange)> + Send + 'static {
    std::iter::from_fn(move || {
        if range.is_empty() {
            return None;
        }
        let time = if order == Order::Asc {
            range.from
        } else {
            range.to - 1
        };
        let Some(rule) = &rule else {
            return Some((
                Bucket::UNBOUNDED,
                std::mem::replace(&mut range, TimeRange::new(0, 0)),
            ));
        };
        let bucket = rule.bucket_at(time);
        let part = bucket.range.intersect(range);
        range = range.beyond(
            if order == Order::Asc {
                part.to - 1
            } else {
                part.from
            },
            order,
        );
        Some((bucket, part))
    })
}

#[cfg(test)]
mod tests {
    use chrono::TimeZone;
    use proptest::prelude::*;
    use proptest::sample::select;

    use super::*;
    use crate::testing::{OCTOBER, seeded};
    use crate::time::MINUTE;

    const ZONES: &[&str] = &[
        "UTC",
        "Europe/Zurich",
        "Australia/Lord_Howe",
        "America/Santiago",
        "America/Havana",
    ];
    const SPELLINGS: &[(&str, &str)] = &[
        ("1h", "%Y%m%d%H"),
        ("1d", "%F"),
        ("1w", "%G-%V"),
        ("1mo", "%Y-%m"),
        ("1y", "%Y"),
    ];

    proptest! {
        #![proptest_config(ProptestConfig { cases: 100, ..seeded() })]

        #[test]
        fn buckets_tile_the_range_and_match_the_writers_clock(
            zone in select(ZONES),
            (period, format) in select(SPELLINGS),
            // The two sets of zone rules agree on the past alone.
            from in OCTOBER - 1_096 * DAY..OCTOBER - 1_095 * DAY,
        ) {
            let column = Column::new("b", CqlType::Text);
            let columns = vec![(column, Spelling::Format(format.to_owned()))];
            let tz = Tz::named(zone).unwrap();
            let rule = BucketRule { late_by: 0, period: period.parse().unwrap(), tz, columns };
            let tz: chrono_tz::Tz = zone.parse().unwrap();
            let range = TimeRange::new(from, from + 370 * DAY);
            let ascending: Vec<_> = buckets(Some(rule.clone()), range, Order::Asc).collect();
            let mut descending: Vec<_> = buckets(Some(rule), range, Order::Desc).collect();
            descending.reverse();
            prop_assert!(ascending == descending);
            let mut reached = range.from;
            for (bucket, part) in ascending {
                prop_assert_eq!(part.from, reached);
                reached = part.to;
                for time in [part.from, part.to - 1, (part.from + 31 * MINUTE).min(part.to - 1)] {
                    let written = tz.timestamp_millis_opt(time).unwrap().format(format).to_string();
                    prop_assert_eq!(&bucket.values, &[Key::text(&written)], "at {}", time);
                }
            }
            prop_assert_eq!(reached, range.to);
        }
    }
}

//! Times, durations and zones as people write them. An `Err` is the cause, worded for them.

use std::sync::LazyLock;
use std::time::Duration;

use chrono::{Months, NaiveDate, NaiveDateTime, NaiveTime};
use regex::Regex;

use super::period::Period;
use super::zone::{Showing, Tz, first_instant, instants_showing, offset};
use super::{ALL_TIME, DAY, MINUTE, civil, millis};

const SPELLINGS: &str = "not a time; use 2026-10-27T08:15:00Z, 2026-10-27 08:15, 2026-10-27, epoch \
                         milliseconds, now, now-6h or now/d";

/// After a month or a date, it stands for the end of that. It changes no other time.
const END: &str = "/end";

/// A written time. Only a local time in the repeated hour of a clock change has two meanings.
#[derive(Debug, PartialEq)]
pub enum Written {
    Once(i64),
    Twice(i64, i64),
}

pub fn is_relative(text: &str) -> bool {
    text.trim_start().starts_with("now")
}

/// Whether the text is a date with no time of day.
pub fn is_bare_date(text: &str) -> bool {
    period_named(text.trim().trim_end_matches(END)).is_some()
}

/// For a date or a month.
fn period_named(text: &str) -> Option<Period> {
    let day = NaiveDate::parse_from_str(text, "%Y-%m-%d")
        .ok()
        .map(|_| Period::DAY);
    day.or(first_of_month(text).map(|_| Period::MONTH))
}

/// The first day of a month such as `2019-03`.
fn first_of_month(text: &str) -> Option<NaiveDate> {
    NaiveDate::parse_from_str(&format!("{text}-01"), "%Y-%m-%d").ok()
}

pub fn parse_time(text: &str, tz: Tz, now: i64) -> Result<i64, String> {
    let (text, period) = match text.trim().strip_suffix(END) {
        Some(text) => (text, period_named(text)),
        None => (text.trim(), None),
    };
    let time = match text.strip_prefix("now") {
        Some(rest) => parse_relative(rest, tz, now)?,
        None => match parse_absolute(text, tz)? {
            Written::Once(time) => time,
            Written::Twice(..) => {
                return Err(format!(
                    "that local time happens twice in {tz}; add its UTC offset"
                ));
            }
        },
    };
    in_range(period.map_or(time, |period| period.next(time, tz)))
}

fn in_range(time: i64) -> Result<i64, String> {
    if ALL_TIME.contains(time) {
        Ok(time)
    } else {
        Err("outside the years 1 to 9999".to_owned())
    }
}

pub fn parse_absolute(text: &str, tz: Tz) -> Result<Written, String> {
    let text = text.trim();
    if text.parse::<f64>().is_ok_and(f64::is_finite) {
        // A chart's zoom gives fractions of a millisecond.
        let whole = text.split_once('.').filter(|(whole, fraction)| {
            *whole != "0" && fraction.bytes().all(|digit| digit.is_ascii_digit())
        });
        return match whole.map_or(text, |(whole, _)| whole).parse::<i64>() {
            Ok(time @ (0 | 100_000_000_000..100_000_000_000_000)) => Ok(Written::Once(time)),
            _ => Err(
                "a number must be epoch milliseconds, from 1e11 up to 1e14; this is in \
                      some other unit, such as seconds, nanoseconds or a spreadsheet's days"
                    .to_owned(),
            ),
        };
    }
    let (date, rest) = NaiveDate::parse_and_remainder(text, "%Y-%m-%d")
        .ok()
        .or_else(|| Some((first_of_month(text)?, "")))
        .ok_or(SPELLINGS)?;
    // chrono would take the 26 of 26-10-27 for a year of antiquity.
    if text.find('-') != Some(4) {
        return Err(SPELLINGS.to_owned());
    }
    parse_time_of_day(date, rest, tz)
}

/// Reads what follows a date: nothing, or a time of day with or without an offset.
pub fn parse_time_of_day(date: NaiveDate, text: &str, tz: Tz) -> Result<Written, String> {
    let wall = |at: NaiveDateTime| at.and_utc().timestamp_millis();
    if text.is_empty() {
        return in_range(first_instant(tz, wall(date.and_time(NaiveTime::MIN)))).map(Written::Once);
    }
    let clock = text.strip_prefix(['T', 't', ' ']).ok_or(SPELLINGS)?;
    if let Some(rest) = clock
        .strip_prefix("24:00:00")
        .or_else(|| clock.strip_prefix("24:00"))
        && !rest.starts_with([':', '.'])
    {
        return parse_time_of_day(
            date.succ_opt().ok_or(SPELLINGS)?,
            &format!(" 00:00{rest}"),
            tz,
        );
    }
    let (time, zone) = ["%I:%M:%S%.f %p", "%I:%M %p", "%H:%M:%S%.f", "%H:%M"]
        .into_iter()
        .find_map(|format| NaiveTime::parse_and_remainder(clock, format).ok())
        .ok_or(SPELLINGS)?;
    let local = date.and_time(time);
    if !zone.is_empty() {
        return in_range(wall(local) - parse_offset(zone).ok_or(SPELLINGS)?).map(Written::Once);
    }
    in_zone(local, tz)
}

pub fn in_zone(local: NaiveDateTime, tz: Tz) -> Result<Written, String> {
    match instants_showing(tz, local.and_utc().timestamp_millis()) {
        Showing::Once(time) => in_range(time).map(Written::Once),
        Showing::Twice(earlier, later) => Ok(Written::Twice(earlier, later)),
        Showing::Never(_) => Err(format!(
            "that local time is skipped by a clock change in {tz}"
        )),
    }
}

/// An unescaped `+` reaches a query string as a space, so a space counts as one.
pub fn parse_offset(text: &str) -> Option<i64> {
    static OFFSET: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"^ ?([-+ ])([01][0-9]|2[0-3])(?::?([0-5][0-9]))?$").ok());
    if ["Z", "z", "UTC", "GMT"].contains(&text.trim_start()) {
        return Some(0);
    }
    let parts = OFFSET.as_ref()?.captures(text)?;
    let number = |group: usize| {
        parts
            .get(group)
            .and_then(|found| found.as_str().parse::<i64>().ok())
            .unwrap_or(0)
    };
    Some((number(2) * 60 + number(3)) * MINUTE * if &parts[1] == "-" { -1 } else { 1 })
}

/// Reads what follows `now`: shifts such as `-6h` and floors such as `/d`, from left to right.
fn parse_relative(mut steps: &str, tz: Tz, now: i64) -> Result<i64, String> {
    const SIGNS: [char; 4] = ['-', '+', ' ', '/'];
    let mut time = now;
    while !steps.is_empty() {
        let rest = steps.strip_prefix(SIGNS).ok_or(SPELLINGS)?;
        // The dash of `w-sunday` starts no shift.
        let starts_a_step = |&(at, _): &(usize, &str)| !rest[at..].starts_with("-sunday");
        let end = rest
            .match_indices(SIGNS)
            .find(starts_a_step)
            .map_or(rest.len(), |(at, _)| at);
        let (amount, later) = rest.split_at(end);
        let is_zero = amount.starts_with('0')
            && amount.trim_start_matches('0').parse::<Period>().is_ok()
            && !amount.contains(|c: char| ('1'..='9').contains(&c));
        if steps.starts_with('/') {
            time = in_range(parse_step(amount)?.floor(time, tz))?;
        } else if !is_zero {
            let sign = if steps.starts_with('-') { -1 } else { 1 };
            time = in_range(shift(time, amount, sign, tz)?)?;
        }
        steps = later;
    }
    Ok(time)
}

/// Days and longer follow the zone's calendar, so `now-1d/d` is always yesterday; hours are exact.
fn shift(time: i64, amount: &str, sign: i64, tz: Tz) -> Result<i64, String> {
    let wall = time + offset(tz, time);
    Ok(match amount.parse()? {
        Period::Days { count, .. } if amount.ends_with(['d', 'w']) => {
            first_instant(tz, wall + sign * count * DAY)
        }
        Period::Months(count, _) => {
            let date = civil(wall);
            let months = Months::new(count as u32);
            let moved = if sign < 0 {
                date.checked_sub_months(months)
            } else {
                date.checked_add_months(months)
            };
            first_instant(tz, moved.ok_or(SPELLINGS)?.and_utc().timestamp_millis())
        }
        exact => time + sign * exact.nominal_millis(),
    })
}

/// A window length: a calendar period, or a shorter one that divides a day.
pub fn parse_step(text: &str) -> Result<Period, String> {
    match text.parse()? {
        Period::Fixed(width) if DAY % width != 0 => Err(
            "a step that is not whole days must divide 24 h, as 30s, 5m, 1h and 6h do".to_owned(),
        ),
        period => Ok(period),
    }
}

pub fn parse_duration(text: &str) -> Result<i64, String> {
    humantime::parse_duration(text)
        .map(millis)
        .map_err(|_| "not a duration; use one such as 90s, 15m or 1d".to_owned())
}

/// A duration that a timer can run on.
pub fn parse_interval(text: &str) -> Result<Duration, String> {
    let interval = humantime::parse_duration(text).map_err(|error| error.to_string())?;
    let allowed = Duration::from_millis(1)..=Duration::from_secs(365 * 86_400);
    allowed
        .contains(&interval)
        .then_some(interval)
        .ok_or_else(|| "must be from 1ms to 365d".to_owned())
}

pub fn parse_zone(text: &str) -> Result<Tz, String> {
    let name = text.trim().replace(' ', "+");
    Tz::named(&name).ok_or_else(|| {
        "not a zone; use an IANA name, such as UTC, Europe/London or America/New_York".to_owned()
    })
}

pub fn parse_hold(text: &str) -> Result<i64, String> {
    Some(parse_duration(text)?)
        .filter(|&hold| hold > 0)
        .ok_or_else(|| "a reading must hold for some time".to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::time::rfc3339::Time;

    /// 2026-10-27T08:15:30Z, two days after London's clocks went back.
    const NOW: i64 = 1_793_088_930_000;

    fn read(text: &str, tz: &str) -> Result<String, String> {
        parse_time(text, parse_zone(tz).unwrap(), NOW).map(|time| Time(time).to_string())
    }

    #[test]
    fn accepts_every_spelling_of_the_contract() {
        for (text, tz, expected) in [
            (
                "2026-10-27T08:00:00.250Z",
                "UTC",
                "2026-10-27T08:00:00.250Z",
            ),
            (
                "2026-10-27 08:00:00+0100",
                "UTC",
                "2026-10-27T07:00:00.000Z",
            ),
            (
                "2026-10-27T08:00:00 02:00",
                "UTC",
                "2026-10-27T06:00:00.000Z",
            ),
            ("2026-10-27T08:00-05:30", "UTC", "2026-10-27T13:30:00.000Z"),
            (
                "2026-07-01T08:00",
                "europe/london",
                "2026-07-01T07:00:00.000Z",
            ),
            ("2026-10-26T24:00+01:00", "UTC", "2026-10-26T23:00:00.000Z"),
            ("2026-09-06", "America/Santiago", "2026-09-06T04:00:00.000Z"),
            ("1793088900000", "Asia/Tokyo", "2026-10-27T08:15:00.000Z"),
            ("0", "UTC", "1970-01-01T00:00:00.000Z"),
            ("now", "UTC", "2026-10-27T08:15:30.000Z"),
            ("now-0d/d", "UTC", "2026-10-27T00:00:00.000Z"),
            ("now-6h", "UTC", "2026-10-27T02:15:30.000Z"),
            ("now 1h", "UTC", "2026-10-27T09:15:30.000Z"),
            ("now-72h", "Europe/London", "2026-10-24T08:15:30.000Z"),
            ("now-3d", "Europe/London", "2026-10-24T07:15:30.000Z"),
            ("now/d", "Asia/Kolkata", "2026-10-26T18:30:00.000Z"),
            ("now/w", "UTC", "2026-10-26T00:00:00.000Z"),
            ("now/w+1w", "UTC", "2026-11-02T00:00:00.000Z"),
            ("now/w 1w", "UTC", "2026-11-02T00:00:00.000Z"),
            ("now/w-sunday-1w", "UTC", "2026-10-18T00:00:00.000Z"),
            ("now-1d/d+6h", "UTC", "2026-10-26T06:00:00.000Z"),
            ("2019-03", "Europe/Zurich", "2019-02-28T23:00:00.000Z"),
            ("now-1mo/mo", "Europe/London", "2026-08-31T23:00:00.000Z"),
        ] {
            assert_eq!(read(text, tz).as_deref(), Ok(expected), "{text}");
        }
    }

    #[test]
    fn refuses_with_the_cause() {
        for (text, cause) in [
            ("1793059200", "unit"),
            ("1793145600000000000", "unit"),
            ("-5", "unit"),
            ("2026-03-29T01:30", "skipped"),
            ("2026-10-25T01:30", "twice"),
            ("26-10-27", "not a time"),
            ("2026-02-30", "not a time"),
            ("2026-10-27T24:00:01", "not a time"),
            ("2026-10-27T08:00:00+25:00", "not a time"),
            ("now-1M", "mo"),
            ("now-999y-999y-999y", "years"),
            ("now-4000000000d", "count"),
        ] {
            let refusal = read(text, "Europe/London").unwrap_err();
            assert!(refusal.contains(cause), "{text}: {refusal}");
        }
    }
}

//! Dates as spreadsheets write them, besides the spellings of the API.

use std::sync::LazyLock;

use chrono::NaiveDate;
use chrono::format::{Parsed, StrftimeItems};
use regex::Regex;

use crate::time::text::{Written, in_zone, parse_absolute, parse_time_of_day};
use crate::time::zone::Tz;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum DateOrder {
    /// Day first
    Dmy,
    /// Month first
    Mdy,
}

const UNKNOWN: &str = "not a time in a known spelling, such as 2026-10-27 08:15:00";
const UNAMBIGUOUS: [&str; 7] = [
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d.%m.%Y",
    "%d %B %Y",
    "%d-%B-%Y",
    "%B %d, %Y",
    "%B %d %Y",
];

impl DateOrder {
    pub const BOTH: [Self; 2] = [Self::Dmy, Self::Mdy];

    fn read(self, text: &str) -> Option<(NaiveDate, &str)> {
        read_any(
            text,
            if self == Self::Dmy {
                &["%d/%m/%Y", "%d-%m-%Y"]
            } else {
                &["%m/%d/%Y", "%m-%d-%Y"]
            },
        )
    }

    /// The order that a date proves, since it makes no sense in the other.
    pub fn shown_by(text: &str) -> Option<Self> {
        if is_iso(text) {
            return None;
        }
        let mut fitting = Self::BOTH
            .into_iter()
            .filter(|order| order.read(text).is_some());
        fitting.next().filter(|_| fitting.next().is_none())
    }

    pub fn matters_to(text: &str) -> bool {
        !is_iso(text) && Self::Dmy.read(text) != Self::Mdy.read(text)
    }
}

fn is_iso(text: &str) -> bool {
    text.as_bytes().get(4) == Some(&b'-') && text.bytes().take(4).all(|byte| byte.is_ascii_digit())
}

/// A year of two digits could be a day, so it is never read.
fn read_any<'a>(text: &'a str, formats: &[&str]) -> Option<(NaiveDate, &'a str)> {
    formats
        .iter()
        .filter_map(|format| NaiveDate::parse_and_remainder(text, format).ok())
        .find(|(date, _)| chrono::Datelike::year(date) >= 1_000)
}

/// The usual spelling of `20261027`, `202610270815`, `20261027081500` or `20261027T081500Z`. As
/// epoch milliseconds, such digits would lie in 1976 or after 2500.
fn spelled_out(text: &str) -> Option<String> {
    static COMPACT: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(r"^((?:19|20)[0-9][0-9])([0-9][0-9])([0-9][0-9])(?:[T _]?([0-9][0-9]):?([0-9][0-9])(?::?([0-9][0-9]))?(\D.*)?)?$")
            .ok()
    });
    let parts = COMPACT.as_ref()?.captures(text)?;
    let part = |group: usize, absent: &'static str| {
        parts.get(group).map_or(absent, |found| found.as_str())
    };
    let date = format!("{}-{}-{}", &parts[1], &parts[2], &parts[3]);
    let with_time = |hour: &str| {
        format!(
            "{date} {hour}:{}:{}{}",
            part(5, "00"),
            part(6, "00"),
            part(7, "")
        )
    };
    Some(
        parts
            .get(4)
            .map_or_else(|| date.clone(), |hour| with_time(hour.as_str())),
    )
}

pub fn parse(text: &str, order: DateOrder, tz: Tz) -> Result<Written, String> {
    let read = if is_iso(text) {
        parse_absolute(text, tz)
    } else if let Some(usual) = spelled_out(text) {
        parse_absolute(&usual, tz)
    } else if text.parse::<f64>().is_ok() {
        parse_absolute(text, tz)
    } else {
        let (date, rest) = read_any(text, &UNAMBIGUOUS)
            .or_else(|| order.read(text))
            .ok_or(UNKNOWN)?;
        parse_time_of_day(date, rest.strip_prefix(',').unwrap_or(rest), tz)
    };
    read.map_err(|why| {
        if why.starts_with("not a time") {
            UNKNOWN.to_owned()
        } else {
            why
        }
    })
}

/// By a strftime format. Without an offset or `%s` the time is local, and without a time of day it
/// is midnight.
pub fn parse_as(text: &str, format: &str, tz: Tz) -> Result<Written, String> {
    let read = || {
        let mut parts = Parsed::new();
        chrono::format::parse(&mut parts, text, StrftimeItems::new(format))?;
        Ok::<_, chrono::ParseError>(if parts.timestamp().is_some() || parts.offset().is_some() {
            in_zone(parts.to_datetime()?.naive_utc(), Tz::UTC)
        } else if parts.hour_mod_12().is_some() {
            in_zone(parts.to_naive_datetime_with_offset(0)?, tz)
        } else {
            parse_time_of_day(parts.to_naive_date()?, "", tz)
        })
    };
    read().map_err(|why| format!("it does not fit --time-format: {why}"))?
}

/// The formats worth trying on times that no usual spelling reads. Each comes with the reason why
/// it is not assumed.
pub fn odd_formats() -> impl Iterator<Item = (String, &'static str)> {
    const SHORT_YEARS: &str =
        "%m/%d/%y %d/%m/%y %d.%m.%y %d-%m-%y %m-%d-%y %y-%m-%d %d-%b-%y %d_%b_%y";
    const CLOCKS: [&str; 6] = [
        "",
        " %H:%M",
        " %H:%M:%S",
        " %H:%M:%S%.f",
        " %I:%M %p",
        " %I:%M:%S %p",
    ];
    let dates = SHORT_YEARS.split(' ').map(|date| date.replace('_', " "));
    let short = dates.flat_map(|date| {
        CLOCKS.map(|clock| (format!("{date}{clock}"), "its year has only two digits"))
    });
    let others = [
        (
            "%s",
            "it is a number in some other unit than epoch milliseconds",
        ),
        (
            "%s%.f",
            "it is a number in some other unit than epoch milliseconds",
        ),
        ("%a %b %d %H:%M:%S %Y", "its spelling is not a usual one"),
        (
            "%a, %d %b %Y %H:%M:%S %z",
            "its spelling is not a usual one",
        ),
    ];
    short.chain(others.map(|(format, why)| (format.to_owned(), why)))
}

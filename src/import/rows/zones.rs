//! Zones and offsets, as flags and cells spell them.

use std::fmt;
use std::ops::Range;

use anyhow::Result;
use regex::Regex;

use super::cells::Pattern;
use crate::time::text::{Written, parse_zone};
use crate::time::zone::{Tz, offset};
use crate::time::{DAY, MINUTE};

/// Zones that go by the usual abbreviations. Several zones share each, so these are only advice.
const USUAL_ZONES: [(&str, &str); 12] = [
    ("EST EDT", "America/New_York"),
    ("CST CDT", "America/Chicago"),
    ("MST MDT", "America/Denver"),
    ("PST PDT", "America/Los_Angeles"),
    ("CET CEST MEZ MESZ", "Europe/Berlin"),
    ("EET EEST", "Europe/Athens"),
    ("WET WEST", "Europe/Lisbon"),
    ("BST", "Europe/London"),
    ("IST", "Asia/Kolkata"),
    ("JST", "Asia/Tokyo"),
    ("AEST AEDT", "Australia/Sydney"),
    ("NZST NZDT", "Pacific/Auckland"),
];

#[derive(Clone, Copy, PartialEq)]
pub enum Zone {
    Named(Tz),
    /// Milliseconds ahead of UTC.
    Fixed(i64),
}

impl fmt::Display for Zone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Named(tz) => tz.fmt(f),
            Self::Fixed(offset) => {
                let minutes = offset.abs() / MINUTE;
                write!(
                    f,
                    "UTC{}{:02}:{:02}",
                    if offset < 0 { '-' } else { '+' },
                    minutes / 60,
                    minutes % 60
                )
            }
        }
    }
}

impl Zone {
    pub const UTC: Self = Self::Named(Tz::UTC);

    /// An IANA name, or an offset such as `-05:00` or `GMT+1`.
    pub fn parse(text: &str) -> Result<Self, String> {
        static OFFSET: Pattern = Pattern::new(|| {
            Regex::new(r"^(?i:UTC|GMT)? ?([-+]) ?(0?[0-9]|1[0-4])(?::?([0-5][0-9]))?$").ok()
        });
        let Some(parts) = OFFSET.captures(text.trim()) else {
            return parse_zone(text)
                .map(Self::Named)
                .map_err(|why| why + ", or an offset such as -05:00");
        };
        let number = |group: usize| {
            parts
                .get(group)
                .and_then(|found| found.as_str().parse::<i64>().ok())
                .unwrap_or(0)
        };
        let sign = if &parts[1] == "-" { -1 } else { 1 };
        Ok(Self::Fixed(sign * (number(2) * 60 + number(3)) * MINUTE))
    }

    /// Reads a time with a parser that knows only named zones.
    pub fn read(self, parse: impl Fn(Tz) -> Result<Written, String>) -> Result<Written, String> {
        match self {
            Self::Named(tz) => parse(tz),
            Self::Fixed(offset) => {
                let in_utc = parse(Tz::UTC)?;
                // A time with an offset of its own is the same in any zone.
                let is_local = in_utc != parse(parse_zone("Etc/GMT+1")?)?;
                Ok(match in_utc {
                    Written::Once(wall) if is_local => Written::Once(wall - offset),
                    absolute => absolute,
                })
            }
        }
    }
}

/// A zone as a text mentions it.
pub enum Mention {
    Exact(Zone),
    /// Such as `EST`, which only a named zone gives a meaning.
    Abbreviation(String),
}

impl Mention {
    /// The first in a text, and where it stands.
    pub fn find(text: &str) -> Option<(Self, Range<usize>)> {
        static WORD: Pattern = Pattern::new(|| {
            let offset = r"(?i:UTC|GMT)( ?[-+] ?[0-9][0-9]?(:?[0-9][0-9])?)?";
            let name = "[A-Z][a-z]+(/[A-Za-z_]+)+";
            let abbreviation = "[A-Z]{2,3}T|MES?Z|MSK";
            Regex::new(&format!(r"\b({offset}|{name}|{abbreviation})\b")).ok()
        });
        WORD.all_in(text).find_map(|found| {
            let word = found.as_str();
            let mention =
                if word.len() > 4 || ["UTC", "GMT"].contains(&word.to_uppercase().as_str()) {
                    Self::Exact(Zone::parse(word).ok()?)
                } else if ["OCT", "SEPT", "SAT", "OKT"].contains(&word) {
                    return None;
                } else {
                    Self::Abbreviation(word.to_owned())
                };
            Some((mention, found.range()))
        })
    }
}

pub fn usual_zone(abbreviation: &str) -> Option<&'static str> {
    let found = USUAL_ZONES
        .iter()
        .find(|(names, _)| names.split(' ').any(|name| name == abbreviation));
    found.map(|&(_, zone)| zone)
}

/// Whether a whole cell is a zone or an offset.
pub fn is_zone(cell: &str) -> bool {
    let is_offset = cell.starts_with(['+', '-']) && cell.contains(':') && Zone::parse(cell).is_ok();
    is_offset
        || Mention::find(cell).is_some_and(|(mention, place)| {
            place.len() == cell.len()
                && match mention {
                    Mention::Exact(_) => true,
                    Mention::Abbreviation(name) => usual_zone(&name).is_some(),
                }
        })
}

pub fn ask_for_zone(abbreviation: &str) -> String {
    let example = usual_zone(abbreviation).map(|zone| format!(", such as --tz {zone}"));
    format!(
        "{abbreviation} does not say which zone's clock is meant; name the zone with --tz{}",
        example.unwrap_or_default()
    )
}

/// The offset that a zone calls by this abbreviation, in the year around a time.
pub fn offset_called(abbreviation: &str, tz: Tz, time: i64) -> Option<i64> {
    let wanted = match abbreviation {
        "MEZ" => "CET",
        "MESZ" => "CEST",
        other => other,
    };
    let mut seasons = [0, -91, 91, 182].into_iter().map(|days| time + days * DAY);
    let found = seasons.find(|&time| tz.abbreviation(time) == wanted)?;
    Some(offset(tz, found))
}

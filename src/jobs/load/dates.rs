//! Dates as spreadsheets write them, besides the spellings of the API.

use chrono::NaiveDate;
use chrono_tz::Tz;

use crate::model::time_text::{Written, parse_absolute, parse_time_of_day};

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum DateOrder {
    /// Day first
    Dmy,
    /// Month first
    Mdy,
}

const UNAMBIGUOUS: [&str; 7] = ["%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d %B %Y", "%d-%B-%Y", "%B %d, %Y", "%B %d %Y"];

impl DateOrder {
    pub const BOTH: [Self; 2] = [Self::Dmy, Self::Mdy];

    fn read(self, text: &str) -> Option<(NaiveDate, &str)> {
        read_any(text, if self == Self::Dmy { &["%d/%m/%Y", "%d-%m-%Y"] } else { &["%m/%d/%Y", "%m-%d-%Y"] })
    }

    /// The order that a date proves, since it makes no sense in the other.
    pub fn shown_by(text: &str) -> Option<Self> {
        if is_iso(text) {
            return None;
        }
        let mut fitting = Self::BOTH.into_iter().filter(|order| order.read(text).is_some());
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

pub fn parse(text: &str, order: DateOrder, tz: Tz) -> Result<Written, String> {
    if is_iso(text) || text.parse::<f64>().is_ok() {
        return parse_absolute(text, tz);
    }
    let unknown =
        "not a time; use a spelling such as 2026-10-27 08:15:00 or 27.10.2026 08:15, with a year of four digits";
    let (date, rest) = read_any(text, &UNAMBIGUOUS).or_else(|| order.read(text)).ok_or(unknown)?;
    parse_time_of_day(date, rest.strip_prefix(',').unwrap_or(rest), tz)
        .map_err(|why| if why.starts_with("not a time") { unknown.to_owned() } else { why })
}

pub fn looks_like_a_time(text: &str) -> bool {
    text != "0" && DateOrder::BOTH.into_iter().any(|order| parse(text, order, Tz::UTC).is_ok())
}

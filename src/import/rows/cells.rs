//! What a cell looks like, before it is known what its column is.

use std::sync::LazyLock;

use regex::Regex;

use crate::import::sheet::dates::{self, DateOrder};
use crate::import::sheet::numbers::Marks;
use crate::time::zone::Tz;

/// A pattern that is compiled on first use.
pub struct Pattern(LazyLock<Option<Regex>>);

impl Pattern {
    pub const fn new(compile: fn() -> Option<Regex>) -> Self {
        Self(LazyLock::new(compile))
    }

    pub fn is_in(&self, text: &str) -> bool {
        self.0.as_ref().is_some_and(|regex| regex.is_match(text))
    }

    pub fn captures<'a>(&self, text: &'a str) -> Option<regex::Captures<'a>> {
        self.0.as_ref()?.captures(text)
    }

    pub fn all_in<'a>(&'a self, text: &'a str) -> impl Iterator<Item = regex::Match<'a>> {
        self.0.iter().flat_map(move |regex| regex.find_iter(text))
    }
}

/// From the surest sign of a time to the weakest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum TimeLook {
    Date,
    /// Something like a date, in a spelling that needs `--time-format`.
    OddDate,
    /// Digits, which may as well be a meter's number.
    Number,
}

pub fn time_look(text: &str, format: Option<&str>) -> Option<TimeLook> {
    static ODD_DATE: Pattern = Pattern::new(|| {
        Regex::new(
            r"\b[0-9]{1,4}([-/][0-9][0-9]?[-/]|\.[0-9][0-9]?\.|\.?[- ][^0-9\s:,;]{3,10}[- ])[0-9][0-9]([0-9][0-9])?(\b|T)",
        )
        .ok()
    });
    if text.len() < 4 || !text.contains(|c: char| c.is_ascii_digit()) {
        return None;
    }
    let is_read = || {
        format.is_some_and(|format| dates::parse_as(text, format, Tz::UTC).is_ok())
            || DateOrder::BOTH
                .into_iter()
                .any(|order| dates::parse(text, order, Tz::UTC).is_ok())
    };
    match text.parse::<f64>() {
        Ok(number) => ((1e9..4e9).contains(&number) || (number > 1e7 && is_read()))
            .then_some(TimeLook::Number),
        Err(_) if is_read() => Some(TimeLook::Date),
        Err(_) => (ODD_DATE.is_in(text) && !is_number(text)).then_some(TimeLook::OddDate),
    }
}

pub fn is_date(text: &str) -> bool {
    time_look(text, None).is_some_and(|look| look != TimeLook::Number)
}

/// Whether it is a time of day, or starts with one as `00:00-00:15` does.
pub fn is_time_of_day(text: &str) -> bool {
    static CLOCK: Pattern =
        Pattern::new(|| Regex::new(r"^([01]?[0-9]|2[0-4])[:h][0-5][0-9]($|\D)").ok());
    CLOCK.is_in(text)
}

pub fn is_number(text: &str) -> bool {
    text.contains(|c: char| c.is_ascii_digit()) && Marks::default().observe(text)
}

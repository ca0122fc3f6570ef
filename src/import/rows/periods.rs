//! Tells periods, such as `08:00-08:15`, from times with an offset west of UTC, such as `04:15-05:00`.

use regex::Regex;

use super::cells::{Pattern, is_date, is_time_of_day};
use super::zones::Mention;

/// A time of day that is followed by a later one is a period only up to this length. Otherwise the
/// second is an offset.
const LONGEST_PERIOD_MINUTES: i64 = 120;
const FURTHEST_WEST_MINUTES: i64 = 12 * 60;

/// A text that can be read as a period.
struct Candidate<'a> {
    /// The text up to the dash.
    start: &'a str,
    /// In minutes of the day.
    from: i64,
    to: i64,
    /// It has a `T`, or seconds before the dash alone, as RFC 3339 does.
    is_spelled_as_instant: bool,
}

impl<'a> Candidate<'a> {
    fn of(text: &'a str) -> Option<Self> {
        static PERIOD: Pattern = Pattern::new(|| {
            Regex::new(r"^(.*?([ T])([0-9][0-9]?):([0-9][0-9])(:00)?) ?[-–] ?([0-9][0-9]?):([0-9][0-9])(:[0-9][0-9])?$").ok()
        });
        let parts = PERIOD.captures(text)?;
        let minutes = |group: usize| {
            Some(parts[group].parse::<i64>().ok()? * 60 + parts[group + 1].parse::<i64>().ok()?)
        };
        let candidate = Self {
            start: parts.get(1)?.as_str(),
            from: minutes(3)?,
            to: minutes(6)?,
            is_spelled_as_instant: parts.get(8).is_none()
                && (&parts[2] == "T" || parts.get(5).is_some()),
        };
        let length = (candidate.to - candidate.from).rem_euclid(24 * 60);
        (1..=LONGEST_PERIOD_MINUTES)
            .contains(&length)
            .then_some(candidate)
    }

    fn ends_like_an_offset(&self) -> bool {
        self.to <= FURTHEST_WEST_MINUTES && self.to % 30 == 0
    }
}

/// The start of a period such as `2026-10-27 08:00-08:15`, or one whose end has a date too.
pub fn start_of_period(text: &str) -> Option<String> {
    start_of_interval(text).or_else(|| Some(Candidate::of(text)?.start.to_owned()))
}

/// For `2026-03-01 00:00 to 2026-03-01 00:15`, which no offset looks like. A zone or an offset
/// that only the end has holds for both.
fn start_of_interval(text: &str) -> Option<String> {
    static JOINT: Pattern = Pattern::new(|| Regex::new(r"(?i) (to|bis|until|à|[-–—]) |/").ok());
    static OFFSET: Pattern = Pattern::new(|| {
        Regex::new(r":[0-9][0-9](?:\.[0-9]+)? ?(Z|[-+][0-9][0-9]:?[0-9][0-9])$").ok()
    });
    let (start, end) = JOINT.all_in(text).find_map(|joint| {
        let (start, end) = (&text[..joint.start()], &text[joint.end()..]);
        let is_a_word = joint.as_str().contains(char::is_alphabetic);
        (is_date(start) && (is_date(end) || (is_a_word && is_time_of_day(end))))
            .then_some((start, end))
    })?;
    let zone_of = |time: &str| {
        let offset = || Some(OFFSET.captures(time)?[1].to_owned());
        Mention::find(time)
            .map(|(_, place)| format!(" {}", &time[place]))
            .or_else(offset)
    };
    let missing = zone_of(end).filter(|_| zone_of(start).is_none());
    Some(format!("{start}{}", missing.unwrap_or_default()))
}

/// What a file's times show, row by row.
#[derive(Default)]
pub struct PeriodSigns {
    candidates: usize,
    has_end_that_is_no_offset: bool,
    suggests_offsets: bool,
    last: Option<(i64, i64)>,
}

impl PeriodSigns {
    pub fn observe(&mut self, text: &str) {
        if start_of_interval(text).is_some() {
            self.candidates += 1;
            self.has_end_that_is_no_offset = true;
            return;
        }
        let Some(candidate) = Candidate::of(text) else {
            return;
        };
        // An offset stays while the time moves on. A period's end moves with its start.
        let keeps_its_end = self
            .last
            .replace((candidate.from, candidate.to))
            .is_some_and(|(from, to)| to == candidate.to && from != candidate.from);
        self.candidates += 1;
        self.has_end_that_is_no_offset |= !candidate.ends_like_an_offset();
        self.suggests_offsets |= keeps_its_end || candidate.is_spelled_as_instant;
    }

    /// Whether the times of a file with this many rows are periods.
    pub fn show_periods(&self, rows: usize) -> bool {
        self.candidates * 3 > rows * 2 && (self.has_end_that_is_no_offset || !self.suggests_offsets)
    }
}

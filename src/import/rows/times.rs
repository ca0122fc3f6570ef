//! Which columns hold a row's time, and how it is read from them.

use anyhow::{Result, bail};
use regex::Regex;

use super::cells::{Pattern, is_date, is_time_of_day};
use super::names::{self, for_shell};
use super::periods::start_of_period;
use super::sheet::Sheet;
use super::zones::{self, Mention, Zone};
use crate::answer::error::quote;
use crate::import::sheet::dates::{self, DateOrder};
use crate::time::rfc3339::Time;
use crate::time::text::Written;
use crate::time::zone::Tz;
use crate::time::{DAY, TimeRange};

/// No format is advised that would put a reading outside 1971 to 2100.
const LIKELY_TIMES: TimeRange = TimeRange::new(365 * DAY, 130 * 365 * DAY);

static MIDNIGHT: Pattern =
    Pattern::new(|| Regex::new(r"[ T](0?0:00(:00(\.0+)?)?|12:00(:00)? AM)$").ok());

/// Completes the column that was taken for the time with those of the free ones that belong to it:
/// a date, a time of day and a zone, in that order.
pub fn with_its_parts(
    sheet: &Sheet,
    headings: &[String],
    found: usize,
    free: &[usize],
) -> Vec<usize> {
    let first_free = |passes: &dyn Fn(&str) -> bool| {
        free.iter()
            .copied()
            .find(|&column| sheet.mostly(column, passes))
    };
    let lacks_clock = |column: usize| {
        sheet.first_rows.iter().all(|row| {
            let text = &row[column];
            let is_epoch = text.len() > 8 && text.bytes().all(|byte| byte.is_ascii_digit());
            !is_epoch && (!text.contains(':') || MIDNIGHT.is_in(text))
        })
    };
    let mut clocks: Vec<usize> = free.to_vec();
    clocks.retain(|&column| {
        let name = &headings[column];
        names::fold(name) == "time"
            || (sheet.mostly(column, is_time_of_day) && !names::says_duration(name))
    });
    let is_constant = |column: usize| {
        sheet
            .first_rows
            .windows(2)
            .all(|pair| pair[0][column] == pair[1][column])
    };
    clocks.sort_by_key(|&column| is_constant(column));
    let whole = first_free(&|text| is_date(text) && text.contains(':'))
        .filter(|&column| !lacks_clock(column));
    // Another column with times may only say when the rows were exported.
    let is_day_of = |whole: usize| {
        let rows = &sheet.first_rows;
        rows.iter().all(|row| row[whole].starts_with(&row[found]))
            || rows
                .windows(2)
                .any(|pair| pair[0][found] == pair[1][found] && pair[0][whole] != pair[1][whole])
    };
    let mut parts = match (whole, clocks.first()) {
        _ if sheet.mostly(found, is_time_of_day) && !sheet.mostly(found, is_date) => {
            first_free(&is_date).into_iter().chain([found]).collect()
        }
        _ if !lacks_clock(found) => vec![found],
        (_, Some(&clock)) if whole != Some(clock) => vec![found, clock],
        (Some(whole), _) if is_day_of(whole) => vec![whole],
        _ => vec![found],
    };
    let has_offset = |text: &str| text.ends_with('Z') || text.contains('+');
    let is_local = !parts
        .iter()
        .any(|&part| sheet.mostly(part, |text| has_offset(text) || text.parse::<f64>().is_ok()));
    parts.extend(first_free(&zones::is_zone).filter(|_| is_local));
    parts
}

#[derive(Clone)]
pub struct TimeReader {
    pub columns: Vec<usize>,
    pub format: Option<String>,
    pub date_order: DateOrder,
    pub zone: Zone,
    /// Whether the times are periods, each of which counts at its start.
    pub has_periods: bool,
}

impl TimeReader {
    /// The time's cells as one text.
    pub fn text(&self, fields: &[String]) -> String {
        let mut parts: Vec<&str> = self
            .columns
            .iter()
            .map(|&column| fields[column].as_str())
            .collect();
        if let [date, clock, ..] = &mut parts[..]
            && self.format.is_none()
        {
            // A spreadsheet writes a date with its midnight, even beside a time of day.
            if let Some(midnight) = MIDNIGHT
                .all_in(date)
                .next()
                .filter(|_| is_time_of_day(clock))
            {
                *date = &fields[self.columns[0]][..midnight.start()];
            }
            if clock.parse::<u8>().is_ok() {
                return format!("{date} {clock}:00");
            }
        }
        parts.join(" ").trim().to_owned()
    }

    fn read_in(&self, text: &str, zone: Zone) -> Result<Written, String> {
        zone.read(|tz| match &self.format {
            Some(format) => dates::parse_as(text, format.replace("%Z", "").trim(), tz),
            None => dates::parse(text, self.date_order, tz),
        })
    }

    pub fn read(&self, text: &str) -> Result<Written, String> {
        let start = self.has_periods.then(|| start_of_period(text)).flatten();
        let text = start.as_deref().unwrap_or(text);
        self.read_in(text, self.zone)
            .or_else(|why| match without_zone(text) {
                Some((rest, Mention::Exact(zone))) => self.read_in(&rest, zone),
                Some((rest, Mention::Abbreviation(name))) => self.read_abbreviated(&rest, &name),
                None => Err(why),
            })
    }

    /// For a time that the zone's clocks skipped: what it would be in UTC.
    pub fn skipped_wall_time(&self, text: &str) -> Option<i64> {
        let on_a_steady_clock = Self {
            zone: Zone::UTC,
            ..self.clone()
        };
        match on_a_steady_clock.read(text) {
            Ok(Written::Once(wall)) if self.read(text).is_err() => Some(wall),
            _ => None,
        }
    }

    fn read_abbreviated(&self, local: &str, abbreviation: &str) -> Result<Written, String> {
        let (Written::Once(wall) | Written::Twice(wall, _)) = self.read_in(local, Zone::UTC)?;
        match self.zone {
            Zone::Named(tz) if self.zone != Zone::UTC => {
                let offset = zones::offset_called(abbreviation, tz, wall);
                let unknown = || format!("{tz} has no time called {abbreviation}");
                offset
                    .map(|offset| Written::Once(wall - offset))
                    .ok_or_else(unknown)
            }
            _ => Err(zones::ask_for_zone(abbreviation)),
        }
    }

    /// Refuses a file none of whose first rows has a time that can be read, and names the formats
    /// that would read them all.
    pub fn check(&self, sheet: &Sheet) -> Result<()> {
        let mut records = sheet.records()?;
        let is_read = |row: &Vec<String>| self.read(&self.text(row)).is_ok();
        let Some((line, first)) = records
            .next_good()?
            .filter(|_| !sheet.first_rows.iter().any(is_read))
        else {
            return Ok(());
        };
        let text = self.text(&first);
        let Err(why) = self.read(&text) else {
            return Ok(());
        };
        let subject = format!(
            "line {line}: {} {}",
            sheet.header[self.columns[0]].escape_debug(),
            quote(&text)
        );
        let read_as = |text: &str, format: &str| {
            let local = without_zone(text).map_or(text.to_owned(), |(rest, _)| rest);
            match dates::parse_as(&local, format, Tz::UTC) {
                Ok(Written::Once(time)) if LIKELY_TIMES.contains(time) => Some(time),
                _ => None,
            }
        };
        let mut formats: Vec<_> = dates::odd_formats()
            .filter(|(format, _)| read_as(&text, format).is_some())
            .collect();
        while formats.len() > 1
            && let Some((_, row)) = records.next_good()?
        {
            let text = self.text(&row);
            if formats
                .iter()
                .any(|(format, _)| read_as(&text, format).is_some())
            {
                formats.retain(|(format, _)| read_as(&text, format).is_some());
            }
        }
        formats.dedup_by_key(|(format, _)| read_as(&text, format));
        let Some((_, cause)) = formats.first().filter(|_| self.format.is_none()) else {
            bail!("{subject}: {why}");
        };
        let flag = |(format, _): &(String, &str)| {
            let reading = Time(read_as(&text, format).unwrap_or(0)).to_string();
            format!(
                "--time-format {} if it is on {}",
                for_shell(format),
                &reading[..10]
            )
        };
        let zone = match without_zone(&text) {
            Some((_, Mention::Abbreviation(name))) if self.zone == Zone::UTC => {
                format!(". Also, {}", zones::ask_for_zone(&name))
            }
            _ => String::new(),
        };
        bail!(
            "{subject}: {cause}; give {}{zone}",
            formats.iter().map(flag).collect::<Vec<_>>().join(", or ")
        )
    }
}

/// A time's text without the zone that it mentions, and that zone.
fn without_zone(text: &str) -> Option<(String, Mention)> {
    let (mention, place) = Mention::find(text)?;
    let before = text[..place.start].trim_end_matches([' ', '(']);
    let after = text[place.end..].trim_start_matches(')');
    Some((format!("{before}{after}").trim().to_owned(), mention))
}

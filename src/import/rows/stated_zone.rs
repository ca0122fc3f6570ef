//! The zone that a file states for its local times, in a heading or a title.

use anyhow::{Result, bail};
use regex::Regex;

use super::cells::Pattern;
use super::sheet::Sheet;
use super::zones::{Mention, Zone, ask_for_zone, usual_zone};
use crate::answer::error::quote;

/// The zone of the times that have none of their own, and where that is stated. The time's heading
/// goes before `--tz`, and a title after it.
pub fn of_file(
    sheet: &Sheet,
    time_columns: &[usize],
    given: Option<Zone>,
) -> Result<(Zone, String)> {
    static CLOCK_TIME: Pattern =
        Pattern::new(|| Regex::new(r"(^|[ T])[0-9][0-9]?:[0-9][0-9]").ok());
    // Windows writes `(UTC+01:00) Berlin` for a zone that is further ahead in summer.
    static WITH_SUMMER_TIME: Pattern =
        Pattern::new(|| Regex::new(r"\((UTC|GMT)[-+:0-9]*\) [A-Z]|[A-Z]T ?/ ?[A-Z]+T\b").ok());
    let heading_rows = [&sheet.header].into_iter().chain(&sheet.unit_rows);
    let headings = heading_rows.flat_map(|row| {
        time_columns
            .iter()
            .filter_map(|&column| row.get(column).cloned())
    });
    // A title with a time in it says when the file was made.
    let titles = sheet
        .above_header
        .iter()
        .map(|row| row.join(" "))
        .filter(|title| given.is_none() && !CLOCK_TIME.is_in(title));
    for text in headings.chain(titles) {
        let source = quote(text.trim());
        match Mention::find(&text).or_else(|| Mention::find(&text.replace('_', " "))) {
            Some(_) if WITH_SUMMER_TIME.is_in(&text) && given.is_none() => {
                bail!(
                    "{source} may or may not mean summer time; name the zone with --tz, such as \
                     Europe/Berlin"
                )
            }
            Some((Mention::Exact(zone), _)) if !WITH_SUMMER_TIME.is_in(&text) => {
                return Ok((zone, format!("as {source} states")));
            }
            Some((Mention::Abbreviation(name), _))
                if given.is_none() && usual_zone(&name).is_some() =>
            {
                bail!("in {source}, {}", ask_for_zone(&name))
            }
            _ => {}
        }
    }
    Ok(match given {
        Some(zone) => (zone, "as --tz says".to_owned()),
        None => (
            Zone::UTC,
            "since neither the file nor --tz names another".to_owned(),
        ),
    })
}

//! The `--from` and `--to` of a job.

use anyhow::{Result, anyhow, ensure};

use crate::time::text::parse_time;
use crate::time::zone::Tz;
use crate::time::{ALL_TIME, TimeRange};

/// An end that is not given is open.
pub fn asked_range(from: Option<&str>, to: Option<&str>, now: i64) -> Result<TimeRange> {
    let parse = |flag: &str, text: Option<&str>, open_end: i64| {
        text.map_or(Ok(open_end), |text| {
            parse_time(text, Tz::UTC, now).map_err(|why| anyhow!("{flag} {text:?}: {why}"))
        })
    };
    let from = parse("--from", from, ALL_TIME.from)?;
    let to = parse("--to", to, ALL_TIME.to)?;
    ensure!(from <= to, "--from is after --to");
    Ok(TimeRange::new(from, to))
}

//! What clock changes do to a file: which pass of a repeated hour each row belongs to, which only
//! the order of the rows can tell, and whether its clock changed at all.

use std::collections::{HashMap, HashSet};

use anyhow::{Result, bail, ensure};

use super::columns::Columns;
use super::sheet::Sheet;
use super::zones::Zone;
use crate::answer::error::quote;
use crate::time::text::Written;
use crate::time::zone::offset;
use crate::time::{DAY, MINUTE};

/// A row in a repeated hour: its line, and its time if it is of the first pass.
type Row = (u64, i64);

#[derive(Default)]
struct Series {
    last_time: Option<i64>,
    /// Steps forward in time, less steps back.
    direction: i64,
    /// By day, in the file's order.
    repeated: HashMap<i64, Vec<Row>>,
}

/// The lines of the second pass among one hour's rows, which are given oldest first.
fn second_pass(rows: &[Row]) -> Vec<u64> {
    let restarts: Vec<usize> = (1..rows.len())
        .filter(|&at| rows[at].1 <= rows[at - 1].1)
        .collect();
    if let [restart] = restarts[..] {
        return rows[restart..].iter().map(|&(line, _)| line).collect();
    }
    // The passes are not listed one after the other, so a time's second row is its second pass.
    let mut seen = HashSet::new();
    rows.iter()
        .filter(|&&(_, time)| !seen.insert(time))
        .map(|&(line, _)| line)
        .collect()
}

/// The lines whose time is in the second pass of a repeated hour.
pub fn lines_of_second_pass(sheet: &Sheet, columns: &Columns) -> Result<HashSet<u64>> {
    let times = &columns.time;
    let has_one_clock = matches!(times.zone, Zone::Fixed(_)) || times.zone == Zone::UTC;
    // A zone's name in a cell has a slash.
    let may_name_zones = times.columns.iter().any(|&column| {
        sheet.mostly(column, |text| {
            text.contains('/') && text.contains(char::is_lowercase)
        })
    });
    if has_one_clock && !may_name_zones {
        return Ok(HashSet::new());
    }
    let mut all: HashMap<String, Series> = HashMap::new();
    let mut records = sheet.records()?;
    let (mut ends_before_a_change, mut changes) = (HashMap::new(), HashSet::new());
    while let Some((line, fields)) = records.next_good()? {
        let text = times.text(&fields);
        let Ok(written) = times.read(&text) else {
            if let (Some(wall), Zone::Named(tz)) = (times.skipped_wall_time(&text), times.zone) {
                let winter = offset(tz, wall - DAY);
                let advice = || {
                    let fixed = Zone::Fixed(winter).to_string().replace("UTC", "");
                    format!(
                        "line {line}: the clocks of {tz} skip {}, so this file's clock seems to ignore summer time. Give its fixed offset, such as --tz={fixed}",
                        quote(&text)
                    )
                };
                // A clock that does change may still stamp the end of the period before with the old time.
                ensure!(offset(tz, wall - winter - 1) == winter, advice());
                ends_before_a_change.insert(wall - winter, advice());
            }
            continue;
        };
        let (Written::Once(time) | Written::Twice(time, _)) = written;
        if let Zone::Named(tz) = times.zone
            && time % (30 * MINUTE) == 0
            && offset(tz, time - 1) < offset(tz, time)
        {
            changes.insert(time);
        }
        let series = all.entry(columns.series_text(&fields)).or_default();
        series.direction += series
            .last_time
            .replace(time)
            .map_or(0, |last| (time - last).signum());
        if matches!(written, Written::Twice(..)) {
            series
                .repeated
                .entry(time.div_euclid(DAY))
                .or_default()
                .push((line, time));
        }
    }
    // The same instant under both its old and its new time is two readings of a steady clock.
    if let Some(advice) = changes
        .iter()
        .find_map(|change| ends_before_a_change.remove(change))
    {
        bail!(advice);
    }
    let mut lines = HashSet::new();
    for series in all.into_values() {
        for mut rows in series.repeated.into_values() {
            if series.direction < 0 {
                rows.reverse();
            }
            lines.extend(second_pass(&rows));
        }
    }
    Ok(lines)
}

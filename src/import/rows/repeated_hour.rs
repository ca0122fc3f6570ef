//! Which pass of a repeated hour each row belongs to. Only the order of the rows can tell.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::columns::Columns;
use super::sheet::Sheet;
use super::zones::Zone;
use crate::time::DAY;
use crate::time::text::Written;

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
    while let Some((line, fields)) = records.next_good()? {
        let Ok(written) = times.read(&times.text(&fields)) else {
            continue;
        };
        let (Written::Once(time) | Written::Twice(time, _)) = written;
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

//! Latest values that come from the readings.

use std::sync::Arc;

use super::notes::FUTURE_LATEST;
use crate::answer::error::Result;
use crate::engine::read::newest::newest_rows;
use crate::engine::read::reader::Reader;
use crate::engine::read::slice::Slice;
use crate::table::cell::{Cell, Key};
use crate::table::column::Role;
use crate::table::key::SeriesKey;
use crate::table::latest::{LatestPoint, is_far_ahead};
use crate::time::{DAY, TimeRange};

/// How far back, and for how many points, a true reading is looked for in place of a future one.
const TRUE_READING_REACH: i64 = 31 * DAY;
const MOST_CORRECTED: usize = 32;

/// The newest reading of each point. It is null if there is none, or if a newer one may be among
/// what could not be read.
pub async fn newest_readings(reader: &Arc<Reader>, slice: &Slice) -> Result<Vec<LatestPoint>> {
    let rows = newest_rows(reader, slice, |_, _| true).await?;
    let value_column = slice.table().role(Role::Value);
    let mut points = Vec::new();
    for (series, row) in slice.series().iter().zip(rows) {
        let missing = reader.findings.missing_of(&series.name);
        let row = row.filter(|row| missing.iter().all(|missing| missing.to <= row.times()[0]));
        let cell = row.as_ref().zip(value_column);
        points.push(LatestPoint {
            point: series.name.as_str().into(),
            time: row.as_ref().map(|row| row.times()[0]),
            value: cell.map_or(Cell::Null, |(row, column)| row.cell(column, 0).to_scalar()),
        });
    }
    Ok(points)
}

/// Replaces each latest value that is dated far in the future by the point's newest true reading.
/// The caller must have applied the scope to the points.
pub async fn correct_future_values(
    reader: &Arc<Reader>,
    site: &Key,
    mut points: Vec<&mut LatestPoint>,
) -> Result<()> {
    let now = reader.bounds.now;
    points.retain(|latest| latest.time.is_some_and(|time| is_far_ahead(time, now)));
    let site = site.to_string();
    let range = TimeRange::new(now - TRUE_READING_REACH, now + DAY);
    for (count, latest) in points.into_iter().enumerate() {
        reader.findings.note(FUTURE_LATEST.about(&latest.point));
        latest.time = None;
        latest.value = Cell::Null;
        let Some(table) = reader
            .tables()
            .readings
            .as_ref()
            .filter(|_| count < MOST_CORRECTED)
        else {
            continue;
        };
        let keys = table.keys.iter().zip([site.as_str(), &*latest.point]);
        let Ok(keys) = keys
            .map(|(column, text)| column.kind.parse_key(text))
            .collect()
        else {
            continue;
        };
        let slice = Slice::unscoped(table, &SeriesKey::new(keys), range);
        if let Some(newest) = newest_readings(&reader.aside(), &slice).await?.pop() {
            latest.time = newest.time;
            latest.value = newest.value;
        }
    }
    Ok(())
}

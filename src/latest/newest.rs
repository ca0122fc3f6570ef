//! Latest values that come from the readings.

use std::sync::Arc;

use futures::future::try_join_all;

use super::notes::FUTURE_LATEST;
use crate::answer::error::Result;
use crate::engine::read::newest::newest_rows;
use crate::engine::read::raw;
use crate::engine::read::reader::Reader;
use crate::engine::read::slice::Slice;
use crate::table::Table;
use crate::table::batch::Batch;
use crate::table::cell::{Cell, Key};
use crate::table::column::Role;
use crate::table::key::SeriesKey;
use crate::table::latest::{LatestPoint, is_far_ahead};
use crate::time::{DAY, Order, TimeRange};

/// How far back a true reading is looked for in place of a future one.
const TRUE_READING_REACH: i64 = 31 * DAY;
const SEARCHES_AT_ONCE: usize = 16;

/// The newest reading of each point. It is null if there is none, or if a newer one may be among
/// what could not be read.
pub async fn newest_readings(reader: &Arc<Reader>, slice: &Slice) -> Result<Vec<LatestPoint>> {
    let rows = newest_rows(reader, slice, |_, _| true).await?;

    let mut points = Vec::new();
    for (series, row) in slice.series().iter().zip(rows) {
        let missing = reader.findings.missing_of(&series.name);
        let row = row.filter(|row| missing.iter().all(|missing| missing.to <= row.times()[0]));
        points.push(latest_point(slice.table(), &series.name, row.as_ref()));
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
    let searcher = reader.aside();
    for some in points.chunks_mut(SEARCHES_AT_ONCE) {
        let searches: Vec<_> = some
            .iter()
            .map(|latest| true_reading(&searcher, &site, &latest.point))
            .collect();
        let found = try_join_all(searches).await?;
        for (latest, found) in some.iter_mut().zip(found) {
            reader.findings.note(FUTURE_LATEST.about(&latest.point));
            (latest.time, latest.value) =
                found.map_or((None, Cell::Null), |found| (found.time, found.value));
        }
    }
    Ok(())
}

/// A whole site may have a wrong clock, so the searches stop at a tenth of the limit on partitions.
async fn true_reading(
    searcher: &Arc<Reader>,
    site: &str,
    point: &str,
) -> Result<Option<LatestPoint>> {
    if searcher.stats().partitions > searcher.bounds.limits.max_partitions / 10 {
        return Ok(None);
    }
    let now = searcher.bounds.now;
    newest_reading_in(
        searcher,
        site,
        point,
        TimeRange::new(now - TRUE_READING_REACH, now + DAY),
    )
    .await
}

/// The caller must have applied the scope to the point.
pub async fn newest_reading_in(
    searcher: &Arc<Reader>,
    site: &str,
    point: &str,
    range: TimeRange,
) -> Result<Option<LatestPoint>> {
    let Some(table) = &searcher.tables().readings else {
        return Ok(None);
    };
    let keys = table.keys.iter().zip([site, point]);
    let Ok(keys) = keys
        .map(|(column, text)| column.kind.parse_key(text))
        .collect()
    else {
        return Ok(None);
    };
    let slice = Slice::unscoped(table, &SeriesKey::new(keys), range);
    let row = raw::find(searcher, slice, Order::Desc, |_, _| true).await?;
    Ok(row.map(|row| latest_point(table, point, Some(&row))))
}

pub fn latest_point(table: &Table, point: &str, row: Option<&Batch>) -> LatestPoint {
    let value = row
        .zip(table.role(Role::Value))
        .map(|(row, column)| row.cell(column, 0).to_scalar());
    LatestPoint {
        point: point.into(),
        time: row.map(|row| row.times()[0]),
        value: value.unwrap_or(Cell::Null),
    }
}

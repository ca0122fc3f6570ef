//! The days of vehicles that `trendgate rollup` has summarised.

use std::sync::Arc;

use futures::TryStreamExt;

use super::device_days::{self, DeviceDay};
use super::fingerprint;
use super::receipt::DayReceipt;
use super::totals::DayTotals;
use crate::answer::error::{Code, Error, Obstacle, Result};
use crate::engine::read::prefetch::Pace;
use crate::engine::read::raw;
use crate::engine::read::reader::Reader;
use crate::engine::read::slice::Slice;
use crate::engine::select::selection::Selection;
use crate::fleet::notes::{EARLIER_FLEET_RULES, OTHER_FLEET_SETTINGS};
use crate::fleet::settings::Fleet;
use crate::table::batch::Batch;
use crate::tiers::roster::DAY_IS_COMPLETE;
use crate::time::{ALL_TIME, HOUR, Order, TimeRange};

/// How far a change of a zone's rules can move the start of a day.
const LARGEST_SHIFT: i64 = 2 * HOUR;

/// A complete day, as the table has it.
struct StoredDay {
    stored_start: i64,
    /// Where it starts by today's zone rules.
    start: i64,
    /// If those differ, its rows wait here, since the day may have been summarised anew.
    held_back: Vec<(String, DayTotals)>,
}

/// The start of the last complete day that lies wholly in the range.
pub async fn last_summarised_day(
    reader: &Arc<Reader>,
    fleet: &Fleet,
    range: TimeRange,
) -> Result<Option<i64>> {
    let Some(table) = reader.tables().derived(&device_days::FORMAT) else {
        return Ok(None);
    };
    let grid = fleet.days(range);
    let starts =
        TimeRange::new(range.from, grid.start_of(range.to) - LARGEST_SHIFT).intersect(ALL_TIME);
    let key = device_days::days_key(reader.tables().events()?, fleet.tz);
    let is_mark = |batch: &Batch, row: usize| {
        let row = batch.slice(row..row + 1);
        device_days::read(table, &row).any(|day| day.device == DAY_IS_COMPLETE)
    };
    match raw::find(
        reader,
        Slice::unscoped(table, &key, starts),
        Order::Desc,
        is_mark,
    )
    .await
    {
        Err(error) if error.is(Obstacle::TableIsGone) => Ok(None),
        mark => Ok(mark?.map(|mark| grid.start_of(mark.times()[0] + LARGEST_SHIFT))),
    }
}

/// Visits the selected vehicles' rows of each complete day that the range touches. Returns the
/// starts of those days, ascending.
pub async fn each_summarised_day(
    reader: &Arc<Reader>,
    selection: &Selection,
    fleet: &Fleet,
    range: TimeRange,
    mut visit: impl FnMut(DeviceDay<'_>),
) -> Result<Vec<i64>> {
    let events = reader.tables().events()?;
    let Some(table) = reader
        .tables()
        .derived(&device_days::FORMAT)
        .filter(|_| !range.is_empty())
    else {
        return Ok(Vec::new());
    };
    let grid = fleet.days(range);
    let starts = TimeRange::new(
        grid.start_of(range.from) - LARGEST_SHIFT,
        grid.start_of(range.to - 1) + LARGEST_SHIFT,
    );
    reader.bounds.check_partitions(table, 1, starts)?;
    let made_with = fingerprint::of_same_settings(events, fleet);
    let mut days: Vec<StoredDay> = Vec::new();
    // One partition holds every device's day, so the selection filters its rows. The mark of a
    // complete day sorts before that day's devices.
    let take = |row: DeviceDay<'_>| {
        if row.device == DAY_IS_COMPLETE {
            let start = grid.start_of(row.day_start + LARGEST_SHIFT);
            days.push(StoredDay {
                stored_start: row.day_start,
                start,
                held_back: Vec::new(),
            });
        } else if let Some(day) = days
            .last_mut()
            .filter(|day| day.stored_start == row.day_start)
            && row.receipt != DayReceipt::NO_EVENTS
            && selection.device(row.device).is_some()
        {
            if day.start != day.stored_start {
                day.held_back.push((row.device.to_owned(), row.totals));
                return;
            }
            match row.made_with {
                None if row.follows_earlier_rules => reader.findings.note(EARLIER_FLEET_RULES),
                Some(other) if !made_with.contains(&other) => {
                    reader.findings.note(OTHER_FLEET_SETTINGS)
                }
                _ => {}
            }
            visit(row);
        }
    };
    let key = device_days::days_key(events, fleet.tz);
    match each_device_day(reader, Slice::unscoped(table, &key, starts), take).await {
        Err(error) if error.is(Obstacle::TableIsGone) => return Ok(Vec::new()),
        read => read?,
    }
    days.sort_by_key(|day| (day.start, day.start != day.stored_start));
    days.dedup_by_key(|day| day.start);
    for day in &days {
        for (device, totals) in &day.held_back {
            reader.findings.note(OTHER_FLEET_SETTINGS);
            visit(DeviceDay {
                day_start: day.start,
                device,
                totals: totals.clone(),
                follows_earlier_rules: false,
                made_with: None,
                receipt: DayReceipt::NONE,
            });
        }
    }
    Ok(days.iter().map(|day| day.start).collect())
}

pub fn no_summaries() -> Error {
    let detail = "No day of this range is summarised. A day is, once it is over and `trendgate \
                  rollup` has run with the config that this service has.";
    Error::new(Code::NotFound, detail)
}

/// Visits the rows of a slice of `device_days`, by day and then by device.
pub async fn each_device_day(
    reader: &Arc<Reader>,
    slice: Slice,
    mut visit: impl FnMut(DeviceDay<'_>),
) -> Result<()> {
    let table = slice.table().clone();
    let mut batches = raw::batches(reader, slice, Order::Asc, Pace::WHOLE);
    while let Some(batch) = batches.try_next().await? {
        device_days::read(&table, &batch).for_each(&mut visit);
    }
    Ok(())
}

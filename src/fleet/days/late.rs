//! Days that a vehicle uploaded after the fleet's were summarised.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream};

use super::summarised::each_summarised_day;
use super::totals::DayTotals;
use crate::answer::error::Result;
use crate::engine::read::raw;
use crate::engine::read::reader::Reader;
use crate::engine::read::slice::Slice;
use crate::fleet::journeys::read::VehicleRead;
use crate::fleet::settings::Fleet;
use crate::fleet::vehicles::chosen::{VEHICLES_AT_ONCE, Vehicles};
use crate::time::{ALL_TIME, Order, TimeRange, join_ranges};

/// One vehicle's days, by their starts.
type Days = BTreeMap<i64, DayTotals>;

/// Visits each vehicle's id, and the start and totals of each of its days that the fleet has a
/// summary of. Returns the starts of those days, ascending.
///
/// A summary does not vouch for the absence of a vehicle, so its events are looked for. A very large
/// fleet leaves that to the job.
pub async fn each_day_with_late_ones(
    reader: &Arc<Reader>,
    vehicles: &Vehicles<'_>,
    fleet: &Fleet,
    range: TimeRange,
    mut visit: impl FnMut(&str, i64, &DayTotals),
) -> Result<Vec<i64>> {
    let selection = &vehicles.selection;
    if vehicles.slice.series().len() > reader.bounds.limits.max_series {
        return each_summarised_day(reader, selection, fleet, range, |row| {
            visit(row.device, row.day_start, &row.totals)
        })
        .await;
    }
    let mut stored: HashMap<String, Days> = HashMap::new();
    let starts = each_summarised_day(reader, selection, fleet, range, |row| {
        stored
            .entry(row.device.to_owned())
            .or_default()
            .insert(row.day_start, row.totals);
    })
    .await?;
    let grid = fleet.days(ALL_TIME);
    let complete: Vec<TimeRange> = starts
        .iter()
        .map(|&start| TimeRange::new(start, grid.end_of(start)))
        .collect();
    let looks = vehicles.slice.each_series().map(|device| {
        let days = stored.remove(device.name()).unwrap_or_default();
        with_late_days(reader.strictly_aside(), device, fleet, &complete, days)
    });
    let looked: Vec<(String, Days)> = stream::iter(Vec::from_iter(looks))
        .buffered(VEHICLES_AT_ONCE)
        .try_collect()
        .await?;
    for (device, days) in looked.into_iter().chain(stored) {
        days.iter()
            .for_each(|(&start, totals)| visit(&device, start, totals));
    }
    Ok(starts)
}

/// A day changes those beside it, so they are read again too, unless they have lost events.
async fn with_late_days(
    reader: Arc<Reader>,
    device: Slice,
    fleet: &Fleet,
    complete: &[TimeRange],
    mut days: Days,
) -> Result<(String, Days)> {
    let grid = fleet.days(ALL_TIME);
    let holes = join_ranges(
        complete
            .iter()
            .copied()
            .filter(|day| !days.contains_key(&day.from)),
    );
    for hole in holes {
        if raw::find(
            &reader,
            device.during(hole).without_archive(),
            Order::Asc,
            |_, _| true,
        )
        .await?
        .is_none()
        {
            continue;
        }
        let around = device.during(TimeRange::new(
            grid.start_of(hole.from - 1),
            grid.end_of(hole.to),
        ));
        let (found, _) = VehicleRead::new(&reader, &around, fleet)
            .without_notes()
            .days()
            .await?;
        for (day, totals) in found {
            let least = days.get(&day.from).map_or(1, |stored| stored.events);
            if totals.events >= least && complete.contains(&day) {
                days.insert(day.from, totals);
            }
        }
    }
    Ok((device.name().to_owned(), days))
}

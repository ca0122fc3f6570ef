//! Reads of the derived tables.

use std::collections::BTreeSet;
use std::sync::Arc;

use futures::future::try_join_all;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};

use super::hours::{Fetched, HoursRead};
use super::prefetch::{Pace, concatenate, started};
use super::raw;
use super::reader::Reader;
use super::slice::Slice;
use crate::answer::error::{Obstacle, Result};
use crate::answer::notes::{Caveat, Note};
use crate::fleet::days::device_days::{self, DAY_IS_COMPLETE, DeviceDay, ROSTER_TIME};
use crate::readings::hour::Hour;
use crate::table::key::SeriesKey;
use crate::tiers::tiling::{Tiers, Tiling};
use crate::tiers::{hourly_rollups, provenance};
use crate::time::{HOUR, Order, TimeRange, floor_to};

/// Tiles the range of a slice of one series, month by month, from the rollups that there are.
pub fn tilings(
    reader: &Arc<Reader>,
    slice: &Slice,
    tiers: &Tiers,
    pace: Pace,
) -> BoxStream<'static, Result<Tiling>> {
    let (Some(rollups), [series]) = (tiers.rollups.clone(), slice.series()) else {
        return stream::empty().boxed();
    };
    let keys: Vec<_> = slice
        .fields
        .iter()
        .map(|field| hourly_rollups::key(slice.table(), &series.key, &field.name))
        .collect();
    let inputs = keys.len();
    let months = rollups.buckets(tiers.read_range(), Order::Asc);
    let reader = reader.clone();
    let shared = Arc::new((slice.clone(), tiers.clone()));
    let has_steps = tiers.has_steps();
    let months = months.map(move |(month, range)| {
        let reader = reader.clone();
        let shared = shared.clone();
        let read = |key: &Arc<SeriesKey>| {
            let read = HoursRead {
                reader: reader.clone(),
                rollups: rollups.clone(),
                key: key.clone(),
                month: month.clone(),
                starts: TimeRange::new(floor_to(range.from, HOUR), range.to),
                needs_traces: has_steps,
                pace,
            };
            read.fetch()
        };
        let fetched = started(try_join_all(keys.iter().map(read)));
        let tiling = async move {
            let (slice, tiers) = &*shared;
            let hours_of_fields =
                async { try_join_all(fetched.await?.into_iter().map(Fetched::hours)).await };
            match hours_of_fields.await {
                Ok(mut hours) => {
                    if tiers.why_raw.is_none() {
                        drop_outdated(&reader, &slice.during(range), &mut hours).await?;
                    }
                    Ok(tiers.tile(range, &slice.fields, hours))
                }
                Err(error) if error.is(Obstacle::TableIsGone) => {
                    reader.findings.note(Note::RollupsAreGone);
                    Ok(tiers.tile(range, &slice.fields, Vec::new()))
                }
                // For a failure that will pass, the raw rows are no stand-in. They may have
                // expired.
                Err(error) => {
                    reader.findings.tolerate(error, slice.name(), range)?;
                    Ok(Tiling::default())
                }
            }
        };
        stream::once(tiling).boxed()
    });
    concatenate(stream::iter(months), move |done| {
        pace.open_buckets(inputs, done)
    })
}

/// Drops the hours that another config made, so that raw rows serve them. Where those have expired,
/// such an hour is all there is, and it stays with a note.
async fn drop_outdated(reader: &Arc<Reader>, slice: &Slice, hours: &mut [Vec<Hour>]) -> Result<()> {
    for (field, hours) in slice.fields.iter().zip(hours) {
        let current = provenance::of_fields(slice.table(), [field.column]);
        let is_outdated = |hour: &Hour| hour.made_with.is_some_and(|other| other != current);
        if !hours.iter().any(is_outdated) {
            continue;
        }
        // The oldest rows expire first.
        let oldest = raw::find(&reader.aside(), slice.clone(), Order::Asc, |_, _| true).await?;
        let oldest = oldest.map_or(i64::MAX, |row| row.times()[0]);
        let has_raw_rows = |hour: &Hour| match hour.summary.count {
            0 => oldest < hour.range().to,
            _ => oldest <= hour.summary.extremes.first.time,
        };
        hours.retain(|hour| !(is_outdated(hour) && has_raw_rows(hour)));
        if hours
            .iter()
            .any(|hour| is_outdated(hour) && hour.summary.count > 0)
        {
            reader
                .findings
                .note(Note::of_line(Caveat::OtherLayout, slice.name()));
        }
    }
    Ok(())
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

/// The devices that `trendgate rollup` has seen, sorted. A roster that is half written, or whose
/// table has been dropped, counts as empty.
pub async fn roster(reader: &Arc<Reader>) -> Result<Vec<Arc<SeriesKey>>> {
    let events = reader.tables().events()?;
    let Some(table) = reader.tables().derived(&device_days::FORMAT) else {
        return Ok(Vec::new());
    };
    let mut devices = BTreeSet::new();
    let mut is_complete = false;
    let slice = Slice::unscoped(table, &device_days::roster_key(events), ROSTER_TIME);
    let read = each_device_day(reader, slice, |row| {
        is_complete |= row.device == DAY_IS_COMPLETE;
        if let Ok(key) = events.keys[0].kind.parse_key(row.device) {
            devices.insert(SeriesKey::new(vec![key]));
        }
    });
    match read.await {
        Ok(()) if is_complete => Ok(devices.into_iter().collect()),
        Err(error) if !error.is(Obstacle::TableIsGone) => Err(error),
        _ => Ok(Vec::new()),
    }
}

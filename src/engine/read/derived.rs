//! Reads of the derived tables.

use std::collections::BTreeSet;
use std::sync::Arc;

use futures::future::try_join_all;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};

use super::backfill::take_in_backfills;
use super::hours::{Fetched, HoursRead};
use super::prefetch::{Pace, concatenate, started};
use super::raw;
use super::reader::Reader;
use super::slice::Slice;
use crate::answer::error::{Error, Obstacle, Result};
use crate::engine::notes::{OF_ANY_QUALITY, OTHER_LAYOUT, ROLLUPS_ARE_GONE};
use crate::readings::hour::Hour;
use crate::table::batch::Batch;
use crate::table::cell::Key;
use crate::table::derived::StoredColumn;
use crate::table::key::SeriesKey;
use crate::tiers::roster::{DAY_IS_COMPLETE, DAYS_TABLE, DEVICE_COLUMN, ROSTER_TIME, roster_key};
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
            let hours_of_fields = async {
                let mut hours =
                    try_join_all(fetched.await?.into_iter().map(Fetched::hours)).await?;
                if tiers.why_raw.is_none() {
                    drop_outdated(&reader, &slice.during(range), &mut hours).await?;
                    if !tiers.trusts_holes {
                        let readable = slice.during(range.intersect(tiers.raw_within));
                        take_in_backfills(&reader.strictly_aside(), &readable, &mut hours).await?;
                    }
                }
                Ok::<_, Error>(hours)
            };
            match hours_of_fields.await {
                Ok(hours) => Ok(tiers.tile(range, &slice.fields, hours)),
                Err(error) if error.is(Obstacle::TableIsGone) => {
                    reader.findings.note(ROLLUPS_ARE_GONE);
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
        let of_any_quality = Some(provenance::of_any_quality(slice.table(), field.column));
        for hour in hours
            .iter_mut()
            .filter(|hour| is_outdated(hour) && hour.row_count() > 0)
        {
            let is_good_now = |code: &i64| {
                field
                    .good
                    .as_ref()
                    .is_none_or(|good| good.codes.contains(code))
            };
            if let Some(left_out) = hour
                .left_out
                .take_if(|left_out| left_out.codes.iter().all(is_good_now))
            {
                *hour = left_out.whole;
            } else if hour.made_with == of_any_quality {
                reader.findings.note(OF_ANY_QUALITY.about(slice.name()));
            } else {
                reader.findings.note(OTHER_LAYOUT.about(slice.name()));
            }
        }
    }
    Ok(())
}

/// The devices that `trendgate rollup` has seen, sorted. A roster that is half written, or whose
/// table has been dropped, counts as empty.
pub async fn roster(reader: &Arc<Reader>) -> Result<Vec<Arc<SeriesKey>>> {
    let events = reader.tables().events()?;
    let Some(table) = reader.tables().derived_named(DAYS_TABLE) else {
        return Ok(Vec::new());
    };
    let slice = Slice::unscoped(table, &roster_key(events), ROSTER_TIME);
    let batches: Vec<Batch> = match raw::batches(reader, slice, Order::Asc, Pace::WHOLE)
        .try_collect()
        .await
    {
        Err(error) if error.is(Obstacle::TableIsGone) => Vec::new(),
        batches => batches?,
    };
    let ids = || {
        batches.iter().flat_map(|batch| {
            let ids = StoredColumn::named(table, batch, DEVICE_COLUMN);
            (0..batch.len()).map(move |row| ids.text(row).unwrap_or(DAY_IS_COMPLETE))
        })
    };
    if !ids().any(|id| id == DAY_IS_COMPLETE) {
        return Ok(Vec::new());
    }
    let keys: BTreeSet<Key> = ids()
        .filter_map(|id| events.keys[0].kind.parse_key(id).ok())
        .collect();
    Ok(keys
        .into_iter()
        .map(|key| SeriesKey::new(vec![key]))
        .collect())
}

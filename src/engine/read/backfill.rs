//! Rows that have come into the holes of rolled-up hours since the job saw them.

use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream};

use super::prefetch::Pace;
use super::raw::{self, LOOKUPS_AT_ONCE};
use super::reader::Reader;
use super::slice::Slice;
use crate::answer::error::Result;
use crate::engine::select::choice::Qualities;
use crate::readings::feed::{SeriesData, feed};
use crate::readings::hour::Hour;
use crate::table::batch::{Batch, Batches};
use crate::tiers::holes::{holes, rows_in};
use crate::tiers::rolling::{Hours, joined};
use crate::time::{Order, TimeRange, union};

/// The whole hours round each hole that has gained readings. `hours` has those of each field of a
/// slice of one series, and only holes that touch the slice's range are looked at.
pub async fn filled_holes(
    reader: &Arc<Reader>,
    slice: &Slice,
    hours: &[Vec<Hour>],
) -> Result<Vec<TimeRange>> {
    let mut holes_of_fields: Vec<(TimeRange, usize)> = Vec::new();
    for (field, hours) in hours.iter().enumerate() {
        let wanted = holes(hours)
            .into_iter()
            .filter(|hole| hole.overlaps(slice.range));
        holes_of_fields.extend(wanted.map(|hole| (hole, field)));
    }
    // Fields mostly have the same holes, and one read serves them all.
    holes_of_fields.sort_by_key(|(hole, _)| (hole.from, hole.to));
    let looks = holes_of_fields
        .chunk_by(|a, b| a.0 == b.0)
        .map(|of_fields| async move {
            let hole = of_fields[0].0;
            let rows: Vec<Batch> = rows_of(reader, slice, hole).try_collect().await?;
            let has_gained = |&(_, field): &(TimeRange, usize)| {
                let readings = |batch: &Batch| {
                    (0..batch.len())
                        .filter(|&row| slice.fields[field].cell(batch, row).number().is_some())
                        .count()
                };
                rows.iter().map(readings).sum::<usize>() as i64 > rows_in(hole, &hours[field])
            };
            Ok(of_fields.iter().any(has_gained).then(|| hole.whole_hours()))
        });
    let looks = stream::iter(Vec::from_iter(looks)).buffered(LOOKUPS_AT_ONCE / 4);
    let filled: Result<Vec<Option<TimeRange>>> = looks.try_collect().await;
    Ok(union(filled?.into_iter().flatten()))
}

/// Replaces each hour whose hole has been filled by what its raw rows now give. One whose own rows
/// have expired keeps those.
pub async fn take_in_backfills(
    reader: &Arc<Reader>,
    slice: &Slice,
    hours: &mut [Vec<Hour>],
) -> Result<()> {
    for range in filled_holes(reader, slice, hours).await? {
        let mut rolling: Vec<Hours> = slice
            .fields
            .iter()
            .map(|field| Hours::new(field.is_circular))
            .collect();
        let mut batches = rows_of(reader, slice, range);
        while let Some(batch) = batches.try_next().await? {
            feed(&SeriesData::Raw(batch), &slice.fields, &mut rolling);
        }
        for (hours, rolling) in hours.iter_mut().zip(rolling) {
            for new in rolling.finish() {
                if let Ok(index) = hours.binary_search_by_key(&new.start, |hour| hour.start) {
                    let old = &mut hours[index];
                    if !new.has_lost_rows_of(old) {
                        *old = new;
                    } else if let Some(both) = joined(old, &new) {
                        *old = both;
                    }
                }
            }
        }
    }
    Ok(())
}

fn rows_of(reader: &Arc<Reader>, slice: &Slice, range: TimeRange) -> Batches {
    let unfiltered = slice
        .during(range)
        .with_qualities(Qualities::default())
        .without_archive();
    raw::batches(reader, unfiltered, Order::Asc, Pace::WHOLE)
}

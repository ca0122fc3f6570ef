//! Each series' newest row, for a table that has no table of latest values.
//!
//! A shared walk remembers each series' newest bucket. Only the buckets since then need a search.

use futures::{StreamExt, TryStreamExt, stream};
use std::sync::Arc;

use crate::answer::error::Result;
use crate::catalog::series::Series;
use crate::engine::budget::estimates::LISTING_BYTES;
use crate::engine::read::newest::newest_rows;
use crate::engine::read::raw::{self, LOOKUPS_AT_ONCE};
use crate::engine::read::reader::Reader;
use crate::engine::read::slice::Slice;
use crate::engine::request::Request;
use crate::engine::select::choice::Choice;
use crate::engine::select::fields::{self, Wanted};
use crate::table::batch::Batch;
use crate::table::rows::{Layout, Rows, SeriesRows};
use crate::time::{ALL_TIME, DAY, Order, TimeRange, floor_to};

/// The newest bucket may have only deleted rows, or rows of the future.
const BUCKETS_TO_TRY: usize = 8;
const ROW_BYTES: usize = 1_000;

/// The rows are sorted by series. A series that has no row up to now is left out.
pub async fn newest_of_each(request: &Request, choice: &Choice) -> Result<(Layout, Rows)> {
    let reader = &request.reader;
    let selection = request.select(&choice.what, &choice.matchers)?;
    let table = reader.tables().holding(&choice.what)?;
    let layout = Layout::of(table, 0, &fields::choose(table, choice, Wanted::Any)?);
    request.memory().reserve(LISTING_BYTES).await?;
    let listings = &request.engine.listings;
    let (series, newest_buckets): (Vec<_>, Vec<_>) = listings
        .with_newest_buckets(&selection, reader)
        .await?
        .into_iter()
        .unzip();
    request.memory().grow_to(series.len() * ROW_BYTES)?;

    let since_the_walk = TimeRange::new(
        request.now() - listings.oldest_walk_millis(),
        request.now() + 1,
    );
    let slice = Slice::new(table.clone(), series, since_the_walk);
    let recent = newest_rows(reader, &slice, |_, _| true).await?;
    let searches = slice.each_series().zip(recent).zip(newest_buckets);
    let searches = stream::iter(searches).map(|((slice, recent), newest_bucket)| async move {
        match recent {
            None => newest_of_earlier(reader, &slice, newest_bucket).await,
            found => Ok(found),
        }
    });
    let found: Vec<Option<Batch>> = searches.buffered(LOOKUPS_AT_ONCE).try_collect().await?;

    let with_key = |(series, batch): (&Arc<Series>, Option<Batch>)| {
        Some(SeriesRows {
            key: series.key.clone(),
            shard: 0,
            batch: batch?,
        })
    };
    let parts: Vec<SeriesRows> = slice
        .series()
        .iter()
        .zip(found)
        .filter_map(with_key)
        .collect();
    let picks = (0..parts.len() as u32).map(|part| (part, 0)).collect();
    Ok((layout, Rows { parts, picks }))
}

/// For a slice of one series that has no row in its range. `newest_bucket` is a time in the cluster's newest.
async fn newest_of_earlier(
    reader: &Arc<Reader>,
    slice: &Slice,
    newest_bucket: Option<i64>,
) -> Result<Option<Batch>> {
    // An old row that was written late outlives newer ones.
    let is_later =
        |&time: &i64| newest_bucket.is_none_or(|live| time >= slice.table().bucket_end(live));
    let in_archive = end_of_archived(reader, slice).filter(is_later).map(|time| {
        // The archive may know only the day, which can have many buckets.
        let TimeRange { from, to } = before(slice, time).range;
        slice.during(TimeRange::new(from.min(floor_to(to - 1, DAY)), to))
    });
    let in_cluster = newest_bucket.map(|time| before(slice, time));
    for search in [in_archive, in_cluster].into_iter().flatten() {
        if let Some(row) = raw::find(reader, search, Order::Desc, |_, _| true).await? {
            return Ok(Some(row));
        }
    }
    Ok(None)
}

/// For a slice of one series: a time in the newest bucket or day of it that has been archived.
fn end_of_archived(reader: &Reader, slice: &Slice) -> Option<i64> {
    let index = reader.bounds.archive_of(slice.table())?.0.ok()?;
    Some(index.series.0.get(&slice.series()[0].key)?.to - 1)
}

/// Where to look for a series' newest row if the slice's range has none. `time` is in its newest bucket.
pub fn before(slice: &Slice, time: i64) -> Slice {
    let table = slice.table();
    let earlier = TimeRange::new(ALL_TIME.from, table.bucket_end(time).min(slice.range.from));
    slice.during(table.last_buckets_of(earlier, BUCKETS_TO_TRY))
}

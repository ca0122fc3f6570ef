//! Estimates how many rows a slice has, from samples of a few of its partitions.

use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream};

use crate::answer::error::Result;
use crate::engine::read::prefetch::Pace;
use crate::engine::read::raw;
use crate::engine::read::reader::Reader;
use crate::engine::read::seal_cover::{Cover, Seals};
use crate::engine::read::slice::Slice;
use crate::time::{DAY, Order, TimeRange};

const SAMPLES: usize = 16;
const FIRST_SAMPLES: usize = 2;
const ROWS_OF_A_SAMPLE: usize = 64;

/// The slice must be within the limit on partitions. It takes few samples if those show far fewer rows
/// than `most`.
pub async fn likely_rows(reader: &Arc<Reader>, slice: &Slice, most: usize) -> Result<usize> {
    if reader
        .bounds
        .partitions(slice.table(), slice.series().len(), slice.range)
        > 2 * FIRST_SAMPLES
    {
        let rows = estimate(reader, slice, FIRST_SAMPLES).await?;
        if rows > 0 && rows < most / 10 {
            return Ok(rows);
        }
    }
    estimate(reader, slice, SAMPLES).await
}

async fn estimate(reader: &Arc<Reader>, slice: &Slice, samples: usize) -> Result<usize> {
    let readable = reader.bounds.readable(slice.table(), slice.range);
    let buckets: Vec<TimeRange> = slice
        .table()
        .buckets(readable, Order::Asc)
        .map(|(_, part)| part)
        .collect();
    let count = slice.series().len() * buckets.len();
    let samples = samples.min(count);
    // Each sample is from the middle of its share of the series, and of the buckets.
    let sample = |number: usize| {
        let place = |among: usize| (2 * number + 1) * among / (2 * samples);
        let mut index = 0..;
        let series = slice.only(|_| index.next() == Some(place(slice.series().len())));
        series.during(buckets[place(buckets.len())])
    };
    let slices: Vec<Slice> = (0..samples).map(sample).collect();
    let aside = reader.aside();
    let counts = stream::iter(slices).map(|slice| rows_of_bucket(&aside, slice));
    let counts: Vec<f64> = counts.buffered(SAMPLES).try_collect().await?;
    Ok((counts.iter().sum::<f64>() / samples.max(1) as f64 * count as f64) as usize)
}

/// It takes the slower of the rates at the start and from the middle, since a vehicle that sends
/// quickly may stand still for most of its day.
async fn rows_of_bucket(reader: &Arc<Reader>, slice: Slice) -> Result<f64> {
    if let Some(rows) = sealed_rows(reader, &slice).await {
        return Ok(rows);
    }
    let first = first_times(reader, slice.clone()).await?;
    if first.len() < ROWS_OF_A_SAMPLE {
        return Ok(first.len() as f64);
    }
    let last = raw::find(reader, slice.clone(), Order::Desc, |_, _| true).await?;
    let span = last.map_or(0, |row| row.times()[0] - first[0]);
    let middle = first[0] + span / 2;
    let later = first_times(reader, slice.during(TimeRange::new(middle, slice.range.to))).await?;
    let pause_from = |start: i64, times: &[i64]| {
        times
            .last()
            .map_or(0.0, |last| (last - start) as f64 / times.len() as f64)
    };
    let pause = pause_from(first[0], &first[1..]).max(pause_from(middle, &later));
    Ok(span as f64 / pause.max(1.0) + 1.0)
}

/// The rows of a slice that one seal has whole.
async fn sealed_rows(reader: &Arc<Reader>, slice: &Slice) -> Option<f64> {
    let mut range = Some(slice.range).filter(|range| range.len() == DAY)?;
    let mut seals = Seals::within(reader, slice, &[range]);
    match seals.split_off(&mut range).await? {
        (_, Cover::Seal(found)) if found.seal.label.range == slice.range => {
            Some(found.seal.row_count as f64)
        }
        _ => None,
    }
}

/// The times of a sample's worth of rows, or of all if there are fewer.
async fn first_times(reader: &Arc<Reader>, slice: Slice) -> Result<Vec<i64>> {
    let mut batches = raw::batches(reader, slice, Order::Asc, Pace::Nearest(ROWS_OF_A_SAMPLE));
    let mut times: Vec<i64> = Vec::new();
    while times.len() < ROWS_OF_A_SAMPLE
        && let Some(batch) = batches.try_next().await?
    {
        times.extend(batch.times());
    }
    Ok(times)
}

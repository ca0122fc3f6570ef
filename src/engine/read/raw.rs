//! Raw rows: each bucket's partitions merged, and the buckets joined end to end.

use std::future::ready;
use std::sync::Arc;
use std::task::Poll;

use async_stream::try_stream;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};

use super::prefetch::{Pace, concatenate};
use super::reader::{Partition, Reader};
use super::slice::Slice;
use crate::answer::error::Result;
use crate::answer::notes::Note;
use crate::catalog::series::Series;
use crate::engine::notes;
use crate::store::scan::Purpose;
use crate::table::batch::{Batch, Batches};
use crate::table::bucket::Bucket;
use crate::table::merge::{Input, merge};
use crate::table::rows::Rows;
use crate::time::{Order, TimeRange};

/// Series of which one row each is looked for at once.
pub const LOOKUPS_AT_ONCE: usize = 32;

pub type RowStream = BoxStream<'static, Result<Rows>>;

/// How a read's partitions are cached and counted.
#[derive(Clone, Copy)]
pub struct Manner {
    pub purpose: Purpose,
    /// The request has already counted the buckets that end by this time, or what stands for them.
    pub counted_until: i64,
}

/// The rows of a slice whose series are sorted, in the total order.
pub fn rows(reader: &Arc<Reader>, slice: Slice, order: Order, pace: Pace) -> RowStream {
    let inputs = slice.partitions_per_bucket();
    let manner = Manner {
        purpose: Purpose::Rows,
        counted_until: i64::MIN,
    };
    let buckets = stream::iter(buckets(reader, slice, order, pace, manner));
    concatenate(buckets, move |done| pace.open_buckets(inputs, done))
}

/// The rows of a slice of one series, with its shards merged.
pub fn batches(reader: &Arc<Reader>, slice: Slice, order: Order, pace: Pace) -> Batches {
    as_batches(rows(reader, slice, order, pace), order)
}

/// For the rows of one series.
pub fn as_batches(rows: RowStream, order: Order) -> Batches {
    rows.try_filter_map(move |rows| ready(Ok(rows.to_batch(order))))
        .boxed()
}

/// The first row in `order` that is wanted, as a batch of one.
pub async fn find(
    reader: &Arc<Reader>,
    slice: Slice,
    order: Order,
    is_wanted: impl Fn(&Batch, usize) -> bool,
) -> Result<Option<Batch>> {
    let mut batches = batches(reader, slice, order, Pace::Nearest(1));
    while let Some(batch) = batches.try_next().await? {
        if let Some(row) = order
            .indices(batch.len())
            .find(|&row| is_wanted(&batch, row))
        {
            // The row is copied, so that the rest of the page can go.
            return Ok(Some(batch.filter(|other| other == row)));
        }
    }
    Ok(None)
}

/// The rows of each bucket. Taking a stream from the iterator starts its reads.
pub fn buckets(
    reader: &Arc<Reader>,
    slice: Slice,
    order: Order,
    pace: Pace,
    manner: Manner,
) -> impl Iterator<Item = RowStream> + use<> {
    let range = readable_range(reader, &slice);
    let is_cut = reader.bounds.limits.retention.is_some()
        && !slice.series().is_empty()
        && range.len() < slice.range.len();
    // A search back for the nearest rows seldom gets as far as the cut. A file's hint cannot wait
    // to see.
    let may_stop_short =
        matches!(pace, Pace::Nearest(_)) && order == Order::Desc && !reader.options.is_bulk;
    let cut = is_cut.then(|| notes::cut_by_retention(reader.bounds.oldest_readable()));
    let mut at_the_cut = None;
    match cut {
        Some(note) if may_stop_short => {
            at_the_cut = Some(noting_when_reached(reader.clone(), note))
        }
        Some(note) => reader.findings.note(note),
        None => {}
    }
    let read = BucketRead {
        reader: reader.clone(),
        order,
        pace: pace.shared_by(slice.partitions_per_bucket()),
        slice: Arc::new(slice),
        manner,
    };
    let buckets = read.slice.table().buckets(range, order);
    buckets
        .map(move |(bucket, range)| read.start(&bucket, range))
        .chain(at_the_cut)
}

/// The slice's range, less what `--retention` cuts off.
fn readable_range(reader: &Reader, slice: &Slice) -> TimeRange {
    if slice.series().is_empty() {
        return TimeRange::new(0, 0);
    }
    reader.bounds.readable(slice.table(), slice.range)
}

/// A stream of no rows.
fn noting_when_reached(reader: Arc<Reader>, note: Note) -> RowStream {
    let end = stream::poll_fn(move |_| {
        reader.findings.note(note.clone());
        Poll::Ready(None)
    });
    end.boxed()
}

struct BucketRead {
    reader: Arc<Reader>,
    slice: Arc<Slice>,
    order: Order,
    pace: Pace,
    manner: Manner,
}

impl BucketRead {
    fn start(&self, bucket: &Bucket, range: TimeRange) -> RowStream {
        let table = self.slice.table();
        let mut inputs = Vec::new();
        for series in self.slice.series() {
            for &shard in table.shard_values() {
                let partition = Partition {
                    table,
                    key: &series.key,
                    bucket,
                    shard,
                    purpose: if self.reader.options.is_raw {
                        Purpose::Rows
                    } else {
                        self.manner.purpose
                    },
                };
                let open = if bucket.range.to <= self.manner.counted_until {
                    Reader::open_uncounted
                } else {
                    Reader::open
                };
                let batches = open(&self.reader, partition, range, self.order, self.pace);
                inputs.push(Input {
                    series: series.key.clone(),
                    shard,
                    batches: self.kept(series, range, batches),
                });
            }
        }
        merge(inputs, self.order)
    }

    /// Applies the quality filter, and lets a partial answer go on without what cannot be read.
    fn kept(&self, series: &Arc<Series>, range: TimeRange, mut batches: Batches) -> Batches {
        let reader = self.reader.clone();
        let slice = self.slice.clone();
        let series = series.clone();
        let order = self.order;
        let mut unread = range;
        try_stream! {
            while let Some(batch) = batches.next().await {
                match batch {
                    Ok(batch) => {
                        if let Some(time) = batch.final_time(order) {
                            unread = unread.beyond(time, order);
                        }
                        let kept = slice.keep_qualities(batch);
                        if !kept.is_empty() {
                            yield kept;
                        }
                    }
                    Err(error) => reader.findings.tolerate(error, &series.name, unread)?,
                }
            }
        }
        .boxed()
    }
}

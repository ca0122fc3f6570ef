//! Raw rows: each bucket's partitions merged, with what has gone to the archive, and the buckets joined end to end.

use std::future::ready;
use std::sync::Arc;
use std::task::Poll;

use async_stream::try_stream;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};

use super::archived::ArchivedRead;
use super::empty_runs::EmptyRuns;
use super::prefetch::{Pace, concatenate};
use super::reader::{Partition, Reader};
use super::slice::Slice;
use crate::answer::error::Result;
use crate::answer::notes::Note;
use crate::archive::index::GonePart;
use crate::catalog::series::Series;
use crate::engine::notes;
use crate::store::scan::Purpose;
use crate::table::batch::{Batch, Batches};
use crate::table::bucket::Bucket;
use crate::table::merge::{Input, merge};
use crate::table::rows::{MERGED_SHARDS, Rows};
use crate::time::{ALL_TIME, Order, TimeRange};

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
    // A search back for the nearest rows seldom gets as far as the cut. A file's hint cannot wait
    // to see.
    let may_stop_short =
        matches!(pace, Pace::Nearest(_)) && order == Order::Desc && !reader.options.is_bulk;
    let cut = cut_by_retention(reader, &slice, range).map(notes::cut_by_retention);
    let mut at_the_cut = None;
    match cut {
        Some(note) if may_stop_short => {
            at_the_cut = Some(noting_when_reached(reader.clone(), note))
        }
        Some(note) => reader.findings.note(note),
        None => {}
    }
    let pace = pace.shared_by(slice.partitions_per_bucket());
    let archived = ArchivedRead::new(reader, &slice, order, pace);
    let in_cluster = reader.bounds.readable_in_cluster(slice.table(), range);
    let empty_runs = archived
        .clone()
        .filter(|_| !pace.may_end_in_its_first_bucket())
        .and_then(|archived| EmptyRuns::new(archived, slice.table(), in_cluster, order));
    let read = Arc::new(BucketRead {
        archived,
        empty_runs,
        reader: reader.clone(),
        order,
        pace,
        slice: Arc::new(slice),
        manner,
    });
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
    if slice.is_of_cluster() {
        return reader
            .bounds
            .readable_in_cluster(slice.table(), slice.range);
    }
    reader.bounds.readable(slice.table(), slice.range)
}

/// The time before which `--retention` leaves out rows of a slice that the archive does not have either.
fn cut_by_retention(reader: &Reader, slice: &Slice, readable: TimeRange) -> Option<i64> {
    let (bounds, table) = (&reader.bounds, slice.table());
    if bounds.limits.retention.is_none() || table.is_derived || slice.series().is_empty() {
        return None;
    }
    let oldest = bounds.oldest_readable();
    let archived = bounds
        .archive_of(table)
        .and_then(|known| known.span())
        .filter(|_| !slice.is_of_cluster());
    let unarchived = TimeRange::new(
        archived.map_or(ALL_TIME.from, |archived| archived.to),
        oldest,
    );
    if unarchived.overlaps(slice.range) {
        return Some(oldest);
    }
    archived
        .map(|archived| archived.from.min(oldest))
        .filter(|_| readable.len() < slice.range.len())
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
    archived: Option<ArchivedRead>,
    empty_runs: Option<EmptyRuns>,
}

impl BucketRead {
    fn start(self: &Arc<Self>, bucket: &Bucket, range: TimeRange) -> RowStream {
        let is_counted = bucket.range.to > self.manner.counted_until;
        let mut inputs = Vec::new();
        for series in self.slice.series() {
            let input = |shard: i64, batches: Batches| Input {
                series: series.key.clone(),
                shard,
                batches,
            };
            let gone = self
                .archived
                .as_ref()
                .map(|archived| archived.gone_parts(&series.key, range))
                .unwrap_or_default();
            if gone.is_empty() {
                let shards = self.shards(series, bucket, range, is_counted);
                inputs.extend(
                    shards.map(|shard| input(shard.shard, self.kept(series, range, shard.batches))),
                );
            } else {
                inputs.push(input(
                    MERGED_SHARDS,
                    self.with_archive(series, (bucket, range), gone, is_counted),
                ));
            }
        }
        merge(inputs, self.order)
    }

    /// Starts reading what the cluster has of a series in a bucket.
    fn shards(
        &self,
        series: &Series,
        bucket: &Bucket,
        range: TimeRange,
        is_counted: bool,
    ) -> impl Iterator<Item = Input> {
        let table = self.slice.table();
        let range = self.reader.bounds.readable_in_cluster(table, range);
        let purpose = if self.reader.options.is_raw {
            Purpose::Rows
        } else {
            self.manner.purpose
        };
        let empty_runs = self.empty_runs.as_ref();
        let open = if is_counted {
            Reader::open
        } else {
            Reader::open_uncounted
        };
        table
            .shard_values()
            .iter()
            .filter(move |_| !range.is_empty())
            .map(move |&shard| {
                let partition = Partition {
                    table,
                    key: &series.key,
                    bucket,
                    shard,
                    purpose,
                    likely_empty: empty_runs.and_then(|runs| runs.of(&series.key, shard, bucket)),
                };
                Input {
                    series: series.key.clone(),
                    shard,
                    batches: open(&self.reader, partition, range, self.order, self.pace),
                }
            })
    }

    /// What follows the last day that has gone is read apart, so that a search for the newest rows of a long
    /// bucket does not wait for the archive.
    fn with_archive(
        self: &Arc<Self>,
        series: &Arc<Series>,
        (bucket, range): (&Bucket, TimeRange),
        gone: Vec<GonePart>,
        is_counted: bool,
    ) -> Batches {
        let edge = gone.last().map_or(range.from, |last| last.range.to);
        let mut parts = vec![
            (TimeRange::new(range.from, edge), gone),
            (TimeRange::new(edge, range.to), Vec::new()),
        ];
        parts.retain(|(range, _)| !range.is_empty());
        if self.order == Order::Desc {
            parts.reverse();
        }
        let (this, series, bucket) = (self.clone(), series.clone(), bucket.clone());
        let mut opening = parts
            .into_iter()
            .enumerate()
            .map(move |(number, (range, gone))| {
                let shards = this
                    .shards(&series, &bucket, range, is_counted && number == 0)
                    .collect();
                let mut batches = as_batches(merge(shards, this.order), this.order);
                if let Some(archived) = this.archived.as_ref().filter(|_| !gone.is_empty()) {
                    batches = archived.joined_to(batches, &series.key, gone);
                }
                this.kept(&series, range, batches)
            });
        let first = opening.next();
        stream::iter(first.into_iter().chain(opening))
            .flatten()
            .boxed()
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

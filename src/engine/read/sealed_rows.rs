//! The rows behind a series' figures: from seals where there are any, and from the raw table elsewhere.

use std::sync::Arc;

use async_stream::{stream, try_stream};
use futures::{FutureExt, Stream, StreamExt, TryStreamExt};
use tokio_util::task::AbortOnDropHandle;

use super::prefetch::{Pace, concatenate};
use super::raw::{self, Manner};
use super::reader::Reader;
use super::seal_cover::{Cover, Found, Seals};
use super::slice::Slice;
use crate::answer::error::Error;
use crate::store::scan::Purpose;
use crate::table::batch::{Batch, Batches};
use crate::table::column::GoodQuality;
use crate::tiers::seal::Seal;
use crate::time::{ALL_TIME, Order, TimeRange};

/// A seal with this many rows is worth handing to another core.
const ROWS_OF_A_TASK: usize = 4_000;

/// A hole lies in what has been counted as its seal.
const OF_A_HOLE: Manner = Manner {
    purpose: Purpose::Hole,
    counted_until: i64::MAX,
};

/// The rows of a slice of one series, in ascending time. They have the slice's fields and these
/// columns, and perhaps no others.
pub fn batches(reader: &Arc<Reader>, slice: &Slice, columns: &[usize]) -> Batches {
    let (range, inputs) = (slice.range, slice.partitions_per_bucket());
    let mut read = SealedRead::start(reader, slice, columns, &[range], Pace::WHOLE);
    let opening = stream! {
        for await part in read.open(range) {
            yield part;
        }
        read.finish().await;
    };
    concatenate(opening, move |done| Pace::WHOLE.open_buckets(inputs, done))
}

pub struct SealedRead {
    parts: Arc<Parts>,
    seals: Seals,
    /// From the first to the last of what no seal has covered so far.
    unsealed: Option<TimeRange>,
}

impl SealedRead {
    /// For some ascending ranges of a slice of one series. It does not filter by quality. The rows have
    /// what the slice's fields need, and `columns`.
    pub fn start(
        reader: &Arc<Reader>,
        slice: &Slice,
        columns: &[usize],
        ranges: &[TimeRange],
        pace: Pace,
    ) -> Self {
        let slice_of_rows = slice.clone().needing_only(columns);
        let columns = slice
            .fields
            .iter()
            .map(|field| field.column)
            .chain(columns.iter().copied())
            .collect();
        Self {
            parts: Arc::new(Parts {
                reader: reader.clone(),
                slice: slice_of_rows,
                columns,
                pace,
            }),
            seals: Seals::within(reader, slice, ranges),
            unsealed: None,
        }
    }

    /// The parts of the next of its ranges. Taking one starts its reads.
    pub fn open(&mut self, mut range: TimeRange) -> impl Stream<Item = Batches> + Send {
        stream! {
            let mut raw = RawParts::new(self.parts.clone());
            while let Some((part, cover)) = self.seals.split_off(&mut range).await {
                let is_sealed = matches!(cover, Cover::Seal(_));
                for bucket in raw.open_before(part, is_sealed) {
                    yield bucket;
                }
                match cover {
                    Cover::Seal(found) => yield self.parts.clone().sealed(found, part),
                    Cover::Hole => raw.add(part, Purpose::Hole),
                    Cover::Nothing => {
                        raw.add(part, Purpose::Figures);
                        self.unsealed = Some(self.unsealed.unwrap_or(part).hull(part));
                    }
                }
            }
            for bucket in raw.open() {
                yield bucket;
            }
        }
    }

    /// Returns the range in which raw rows may have expired. A day that has lost some is not sealed.
    pub async fn finish(self) -> Option<TimeRange> {
        self.seals.finish().await;
        self.unsealed
    }
}

struct Parts {
    reader: Arc<Reader>,
    slice: Slice,
    /// Those to decode.
    columns: Vec<usize>,
    pace: Pace,
}

impl Parts {
    fn raw(&self, range: TimeRange, manner: Manner) -> impl Iterator<Item = Batches> + use<> {
        let buckets = raw::buckets(
            &self.reader,
            self.slice.during(range),
            Order::Asc,
            self.pace,
            manner,
        );
        buckets.map(|rows| raw::as_batches(rows, Order::Asc))
    }

    /// Most days have only good readings, and then their quality is not worth decoding.
    fn decode(&self, seal: &Seal) -> Option<Batch> {
        let may_be_bad = |good: &&GoodQuality| {
            !seal
                .only_value(good.column)
                .is_some_and(|code| good.codes.contains(&code))
        };
        let qualities = self
            .slice
            .fields
            .iter()
            .filter_map(|field| field.good.as_ref())
            .filter(may_be_bad);
        let columns = self
            .columns
            .iter()
            .copied()
            .chain(qualities.map(|good| good.column));
        seal.rows(self.slice.table(), &Vec::from_iter(columns))
    }

    /// Raw rows stand in for a seal that turns out to be damaged.
    fn sealed(self: Arc<Self>, found: Arc<Found>, range: TimeRange) -> Batches {
        let is_worth_a_task = found.seal.row_count >= ROWS_OF_A_TASK && found.rows.get().is_none();
        let parts = self.clone();
        let decode = async move { found.rows.get_or_init(|| parts.decode(&found.seal)).clone() };
        let decoded = match is_worth_a_task {
            true => AbortOnDropHandle::new(tokio::spawn(decode)).left_future(),
            false => decode.map(Ok).right_future(),
        };
        try_stream! {
            if let Some(rows) = decoded.await.map_err(Error::internal)? {
                let rows = rows.within(range);
                self.reader.count_rows(rows.len()).await?;
                if !rows.is_empty() {
                    yield rows;
                }
                return;
            }
            for mut bucket in self.raw(range, OF_A_HOLE) {
                while let Some(rows) = bucket.try_next().await? {
                    yield rows;
                }
            }
        }
        .boxed()
    }
}

/// The parts of one range that raw rows serve. Neighbours within one bucket share a read, and a bucket
/// counts once.
struct RawParts {
    parts: Arc<Parts>,
    waiting: Option<(TimeRange, Purpose)>,
    counted_until: i64,
}

impl RawParts {
    fn new(parts: Arc<Parts>) -> Self {
        Self {
            parts,
            waiting: None,
            counted_until: i64::MIN,
        }
    }

    fn add(&mut self, part: TimeRange, purpose: Purpose) {
        let (range, joint_purpose) = self.waiting.get_or_insert((part, purpose));
        range.to = part.to;
        if purpose != Purpose::Hole {
            *joint_purpose = purpose;
        }
    }

    fn bucket_at(&self, time: i64) -> TimeRange {
        let rule = self.parts.slice.table().bucket.as_ref();
        rule.map_or(ALL_TIME, |rule| rule.bucket_at(time).range)
    }

    /// Opens what waits, unless the next part can join it.
    fn open_before(
        &mut self,
        next: TimeRange,
        is_sealed: bool,
    ) -> impl Iterator<Item = Batches> + use<> {
        let ends =
            self.waiting.is_some() && (is_sealed || self.bucket_at(next.from).from == next.from);
        ends.then(|| self.open()).into_iter().flatten()
    }

    fn open(&mut self) -> impl Iterator<Item = Batches> + use<> {
        let buckets = self.waiting.take().map(|(range, purpose)| {
            if purpose == Purpose::Hole {
                return self.parts.raw(range, OF_A_HOLE);
            }
            let manner = Manner {
                purpose,
                counted_until: self.counted_until,
            };
            self.counted_until = self.bucket_at(range.to - 1).to;
            self.parts.raw(range, manner)
        });
        buckets.into_iter().flatten()
    }
}

//! Which parts of a series' ranges its seals can serve.

use std::future::ready;
use std::sync::{Arc, OnceLock};

use async_stream::stream;
use futures::StreamExt;
use futures::stream::{self, BoxStream};

use super::prefetch::{Pace, concatenate};
use super::reader::{Holding, Partition, Reader};
use super::slice::Slice;
use crate::engine::budget::estimates::SERIES_AT_ONCE;
use crate::store::scan::Purpose;
use crate::table::Table;
use crate::table::batch::Batch;
use crate::table::bucket::Bucket;
use crate::table::key::SeriesKey;
use crate::tiers::seal::Seal;
use crate::tiers::{provenance, sealed_days};
use crate::time::{DAY, MINUTE, Order, TimeRange, floor_to};

/// However often a series reports, a shorter range is read sooner from its rows than from its day's seals.
const SHORTEST_RANGE: i64 = 10 * MINUTE;

/// A page of seals stands for many of raw rows, so few are read ahead.
const OPEN_MONTHS: usize = 3;
const PAGE_BY_PAGE: Pace = Pace::Whole {
    beside: SERIES_AT_ONCE,
};

/// A seal that can serve the request.
pub struct Found {
    pub seal: Seal,
    /// Those of the request's fields.
    holes: Vec<TimeRange>,
    /// It is decoded once, however many parts it serves.
    pub rows: OnceLock<Option<Batch>>,
}

/// What serves a part of a range.
pub enum Cover {
    Seal(Arc<Found>),
    /// Raw rows, since some may have come after the seal was made.
    Hole,
    Nothing,
}

/// The seals of one series, which are gone through in ascending time.
pub struct Seals {
    unread: BoxStream<'static, Found>,
    current: Option<Arc<Found>>,
    oldest_readable: i64,
}

impl Seals {
    /// For some ascending ranges of a slice of one series.
    pub fn within(reader: &Arc<Reader>, slice: &Slice, ranges: &[TimeRange]) -> Self {
        let oldest_readable = reader.bounds.oldest_readable();
        let may_be_sealed =
            TimeRange::new(oldest_readable.max(0), floor_to(reader.bounds.now, DAY));
        let runs = runs_of_days(ranges.iter().map(|range| range.intersect(may_be_sealed)));
        let unread = match (
            reader.tables().derived(&sealed_days::FORMAT),
            slice.series(),
        ) {
            (Some(table), [series])
                if slice.table().is_sealed && !reader.options.is_raw && !runs.is_empty() =>
            {
                let read = Arc::new(MonthRead {
                    reader: reader.clone(),
                    slice: slice.clone(),
                    table: table.clone(),
                    key: sealed_days::key(slice.table(), &series.key),
                    made_with: provenance::of_rows(slice.table()),
                });
                let table = table.clone();
                let months = runs
                    .into_iter()
                    .flat_map(move |run| table.buckets(run, Order::Asc));
                let reads = months
                    .map(move |(month, range)| read.clone().start(&month, range).map(Ok).boxed());
                concatenate(stream::iter(reads), |_| OPEN_MONTHS)
                    .filter_map(|found| ready(found.ok()))
                    .boxed()
            }
            _ => stream::empty().boxed(),
        };
        Self {
            unread: unread.fuse().boxed(),
            current: None,
            oldest_readable,
        }
    }

    /// Splits the first part off a range, which lies after all that were given before.
    pub async fn split_off(&mut self, unread: &mut TimeRange) -> Option<(TimeRange, Cover)> {
        if unread.is_empty() {
            return None;
        }
        let from = unread.from.max(self.oldest_readable);
        while self
            .current
            .as_ref()
            .is_none_or(|found| found.seal.label.range.to <= from)
        {
            self.current = self.unread.next().await.map(Arc::new);
            if self.current.is_none() {
                break;
            }
        }
        let (cover, end) = self.cover_at(unread.from);
        let part = TimeRange::new(unread.from, end.min(unread.to));
        unread.from = part.to;
        Some((part, cover))
    }

    /// What serves a time, and until when.
    fn cover_at(&self, time: i64) -> (Cover, i64) {
        let Some(found) = &self.current else {
            return (Cover::Nothing, i64::MAX);
        };
        let range = found.seal.label.range;
        let start = range.from.max(self.oldest_readable);
        match found.holes.iter().find(|hole| hole.to > time) {
            _ if time < start => (Cover::Nothing, start),
            Some(hole) if hole.contains(time) => (Cover::Hole, hole.to),
            next => (
                Cover::Seal(found.clone()),
                next.map_or(range.to, |hole| hole.from),
            ),
        }
    }

    /// The cache keeps only what has been read to its end.
    pub async fn finish(mut self) {
        while self.unread.next().await.is_some() {}
    }
}

/// Where the seals of some ascending ranges start. Neighbouring days share a read.
fn runs_of_days(ranges: impl Iterator<Item = TimeRange>) -> Vec<TimeRange> {
    let ranges = Vec::from_iter(ranges.filter(|range| !range.is_empty()));
    let runs = ranges.chunk_by(|a, b| b.whole_days().from <= a.whole_days().to);
    runs.filter(|run| run.iter().map(|range| range.len()).sum::<i64>() >= SHORTEST_RANGE)
        .map(|run| TimeRange::new(run[0].whole_days().from, run[run.len() - 1].to))
        .collect()
}

struct MonthRead {
    reader: Arc<Reader>,
    slice: Slice,
    table: Arc<Table>,
    key: Arc<SeriesKey>,
    made_with: i64,
}

impl MonthRead {
    /// It counts as a partition only if it has a seal. What cannot be read, or finds no room, is left to the
    /// raw rows, which no seal outlives.
    fn start(self: Arc<Self>, month: &Bucket, range: TimeRange) -> BoxStream<'static, Found> {
        let aside = self.reader.aside();
        let partition = Partition {
            table: &self.table,
            key: &self.key,
            bucket: month,
            shard: 0,
            purpose: Purpose::Rows,
            likely_empty: None,
        };
        let mut pages = aside.open(partition, range, Order::Asc, PAGE_BY_PAGE);
        stream! {
            let mut uncounted = Some(aside);
            // A shared read keeps its pages until it ends.
            let (mut holding, mut bytes) = (Holding::new(&self.reader), 0);
            while let Some(Ok(page)) = pages.next().await {
                bytes += page.bytes();
                if holding.grow_to(bytes).is_err() {
                    return;
                }
                for found in self.found_in(&page) {
                    if let Some(aside) = uncounted.take() {
                        self.reader.count_seals_of(&aside);
                    }
                    yield found;
                }
            }
        }
        .boxed()
    }

    fn found_in<'a>(&'a self, page: &'a Batch) -> impl Iterator<Item = Found> + 'a {
        let seals = sealed_days::read(&self.table, page).filter_map(|(_, seal)| seal);
        seals
            .filter(|seal| {
                seal.label.made_with == self.made_with
                    && seal.label.expires > self.reader.bounds.now
            })
            .map(|seal| Found {
                holes: seal.holes(&self.slice.fields),
                seal,
                rows: OnceLock::new(),
            })
    }
}

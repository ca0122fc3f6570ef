//! One series in ascending time, from rollups where they serve and from raw rows elsewhere.

use std::future::ready;
use std::sync::Arc;

use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};

use super::derived;
use super::expiry::{Expectations, Tally, expectations, expired_range};
use super::prefetch::{Pace, concatenate};
use super::raw::{self, RowStream};
use super::reader::Reader;
use super::slice::Slice;
use crate::answer::error::Result;
use crate::engine::notes;
use crate::engine::select::choice::Qualities;
use crate::readings::feed::SeriesData;
use crate::tiers::tiling::{Expected, Segment, Tiers, Tiling};
use crate::time::{Order, TimeRange};

enum Item {
    Data(SeriesData),
    Expected(Vec<Expected>),
    /// Some hours lie outside `Tiers::raw_within`.
    Skipped(TimeRange),
}

type Items = BoxStream<'static, Result<Item>>;

pub struct TieredRead {
    reader: Arc<Reader>,
    slice: Slice,
    tiers: Tiers,
    items: Items,
    tally: Tally,
    /// For a range that is all read raw.
    expectations: Option<Expectations>,
    /// The end of the last range that needed raw rows, and did not get them all.
    pub skipped_until: Option<i64>,
}

impl TieredRead {
    /// Reads a slice of one series, over the range of `tiers`.
    pub fn start(reader: &Arc<Reader>, slice: &Slice, tiers: &Tiers, pace: Pace) -> Self {
        let tilings = if tiers.why_raw.is_some() {
            let all_raw = Tiling {
                segments: vec![Segment::Raw(tiers.read_range())],
                expected: Vec::new(),
            };
            stream::iter([Ok(all_raw)]).boxed()
        } else {
            derived::tilings(reader, slice, tiers, pace)
        };
        let opener = Opener {
            reader: reader.clone(),
            // The tally must see the rows that a quality filter drops.
            slice: slice.clone().with_qualities(Qualities::default()),
            pace,
            raw_within: tiers.raw_within,
        };
        let opening = tilings.flat_map(move |tiling| stream::iter(opener.open_tiling(tiling)));
        let shards = slice.partitions_per_bucket();
        Self {
            reader: reader.clone(),
            slice: slice.clone(),
            tiers: tiers.clone(),
            items: concatenate(opening, move |done| pace.open_buckets(shards, done) + 1),
            tally: Tally::default(),
            expectations: (tiers.why_raw.is_some() && !tiers.is_beside)
                .then(|| expectations(reader, slice, tiers)),
            skipped_until: None,
        }
    }

    /// At the end of the data, it notes any raw rows that were needed and have expired.
    pub async fn next(&mut self) -> Result<Option<SeriesData>> {
        while let Some(item) = self.items.try_next().await? {
            let data = match item {
                Item::Expected(expected) => {
                    self.tally.expect(expected);
                    continue;
                }
                Item::Skipped(range) => {
                    self.skipped_until = Some(range.to);
                    continue;
                }
                Item::Data(SeriesData::Raw(batch)) => {
                    self.tally.count(&batch);
                    SeriesData::Raw(self.slice.keep_qualities(batch))
                }
                Item::Data(rolled) => rolled,
            };
            if let Some(field) = self.slice.fields.first().filter(|_| !self.tiers.is_beside) {
                self.reader.findings.count_qualities(&data, field);
            }
            return Ok(Some(data));
        }
        if self.skipped_until.is_none() {
            self.note_expiry().await;
        }
        Ok(None)
    }

    async fn note_expiry(&mut self) {
        let Self {
            reader,
            slice,
            tiers,
            ..
        } = self;
        let tally = std::mem::take(&mut self.tally);
        // Readings beside the range matter less, so they are checked only if they have holes.
        let range = tiers.grid.range;
        let is_in_doubt = tiers.is_beside
            && tiers.why_raw.is_some()
            && !range.is_empty()
            && tally.has_holes(range);
        let expected = self
            .expectations
            .take()
            .or_else(|| is_in_doubt.then(|| expectations(reader, slice, tiers)));
        let expected = expected.unwrap_or_else(|| stream::empty().boxed());
        if let Some(range) = expired_range(reader, slice, tally, expected).await {
            reader.findings.note(notes::expired(range));
        }
    }
}

/// Each stream starts its reads when it is taken from its iterator.
type Opening = Box<dyn Iterator<Item = Items> + Send>;

#[derive(Clone)]
struct Opener {
    reader: Arc<Reader>,
    slice: Slice,
    pace: Pace,
    raw_within: TimeRange,
}

impl Opener {
    fn open_tiling(&self, tiling: Result<Tiling>) -> Opening {
        let Tiling { segments, expected } = match tiling {
            Ok(tiling) => tiling,
            Err(error) => return only(Err(error)),
        };
        let opener = self.clone();
        let segments = segments
            .into_iter()
            .flat_map(move |segment| opener.open_segment(segment));
        Box::new(only(Ok(Item::Expected(expected))).chain(segments))
    }

    fn open_segment(&self, segment: Segment) -> Opening {
        match segment {
            Segment::Rolled(_, hours) => only(Ok(Item::Data(SeriesData::Rolled(hours)))),
            Segment::Raw(range) => {
                let allowed = range.intersect(self.raw_within);
                let skipped = (allowed != range).then(|| only(Ok(Item::Skipped(range))));
                let buckets = raw::buckets(
                    &self.reader,
                    self.slice.during(allowed),
                    Order::Asc,
                    self.pace,
                );
                Box::new(skipped.into_iter().flatten().chain(buckets.map(as_items)))
            }
        }
    }
}

fn only(item: Result<Item>) -> Opening {
    Box::new(std::iter::once(stream::once(ready(item)).boxed()))
}

fn as_items(rows: RowStream) -> Items {
    let batches = rows.try_filter_map(|rows| ready(Ok(rows.to_batch(Order::Asc))));
    batches
        .map_ok(|batch| Item::Data(SeriesData::Raw(batch)))
        .boxed()
}

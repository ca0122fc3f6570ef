//! One series in ascending time, from rollups where they serve and from its rows elsewhere.

use std::future::ready;
use std::sync::Arc;

use async_stream::stream;
use futures::stream::{self, BoxStream};
use futures::{Stream, StreamExt, TryStreamExt};

use super::derived;
use super::expiry::{Tally, expectations, expired_range};
use super::prefetch::{Pace, concatenate};
use super::reader::Reader;
use super::sealed_rows::SealedRead;
use super::slice::Slice;
use crate::answer::error::Result;
use crate::engine::notes;
use crate::engine::select::choice::Qualities;
use crate::readings::feed::SeriesData;
use crate::table::column::Role;
use crate::tiers::tiling::{Expected, Segment, Tiers, Tiling};
use crate::time::{DAY, TimeRange, floor_to};

enum Item {
    Data(SeriesData),
    Expected(Vec<Expected>),
    /// Some hours lie outside `Tiers::raw_within`.
    Skipped(TimeRange),
    /// Rows of this range are unlikely to have expired, so that is checked only if they have holes.
    Unchecked(TimeRange),
}

type Items = BoxStream<'static, Result<Item>>;

pub struct TieredRead {
    reader: Arc<Reader>,
    slice: Slice,
    tiers: Tiers,
    items: Items,
    tally: Tally,

    unchecked: Option<TimeRange>,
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
            filtered_by: slice
                .table()
                .role(Role::Quality)
                .filter(|_| slice.is_filtered()),
            pace,
            tiers: tiers.clone(),
        };
        let opening = opener.open(tilings);
        let shards = slice.partitions_per_bucket();
        Self {
            reader: reader.clone(),
            slice: slice.clone(),
            tiers: tiers.clone(),
            items: concatenate(opening, move |done| pace.open_buckets(shards, done) + 1),
            tally: Tally::default(),

            unchecked: None,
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
                Item::Unchecked(range) => {
                    self.unchecked = Some(range);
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
        let expected = match self.unchecked.filter(|&range| tally.has_holes(range)) {
            Some(range) => expectations(reader, slice, &tiers.narrowed_to(range)),
            None => stream::empty().boxed(),
        };
        if let Some(range) = expired_range(reader, slice, tally, expected).await {
            reader.findings.note(notes::expired(range));
        }
    }
}

struct Opener {
    reader: Arc<Reader>,
    slice: Slice,
    /// The column that a quality filter needs.
    filtered_by: Option<usize>,
    tiers: Tiers,
    pace: Pace,
}

impl Opener {
    /// Each stream starts its reads when it is taken.
    fn open(self, tilings: BoxStream<'static, Result<Tiling>>) -> impl Stream<Item = Items> + Send {
        stream! {
            for await tiling in tilings {
                match tiling {
                    Ok(tiling) => for await items in self.open_tiling(tiling) {
                        yield items;
                    },
                    Err(error) => yield only(Err(error)),
                }
            }
        }
    }

    fn open_tiling(
        &self,
        Tiling { segments, expected }: Tiling,
    ) -> impl Stream<Item = Items> + Send {
        let allowed = |range: TimeRange| range.intersect(self.tiers.raw_within);
        let ranges = Vec::from_iter(segments.iter().filter_map(|segment| match segment {
            Segment::Raw(range) => Some(allowed(*range)),
            Segment::Rolled(..) => None,
        }));
        let mut rows = SealedRead::start(
            &self.reader,
            &self.slice,
            self.filtered_by.as_slice(),
            &ranges,
            self.pace,
        );
        stream! {
            yield only(Ok(Item::Expected(expected)));
            for segment in segments {
                let range = match segment {
                    Segment::Raw(range) => range,
                    Segment::Rolled(_, hours) => {
                        yield only(Ok(Item::Data(SeriesData::Rolled(hours))));
                        continue;
                    }
                };
                if allowed(range) != range {
                    yield only(Ok(Item::Skipped(range)));
                }
                for await part in rows.open(allowed(range)) {
                    yield part.map_ok(|batch| Item::Data(SeriesData::Raw(batch))).boxed();
                }
            }
            if let Some(unsealed) = rows.finish().await {
                yield self.expected_in(unsealed);
            }
        }
    }

    /// Where no rollup serves, no tiling has said what raw rows to expect.
    fn expected_in(&self, unsealed: TimeRange) -> Items {
        if self.tiers.why_raw.is_none() {
            return stream::empty().boxed();
        }
        // Readings beside the range matter less, and today's seldom expire before yesterday's.
        let today = floor_to(self.reader.bounds.now, DAY);
        if self.tiers.is_beside || (self.tiers.grid.range.from < today && unsealed.from >= today) {
            return only(Ok(Item::Unchecked(unsealed)));
        }
        let expected = expectations(&self.reader, &self.slice, &self.tiers.narrowed_to(unsealed));
        expected
            .map(|expected| Ok(Item::Expected(expected)))
            .boxed()
    }
}

fn only(item: Result<Item>) -> Items {
    stream::once(ready(item)).boxed()
}

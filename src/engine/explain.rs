//! Applies a plan to the rollups that there are, for `explain=true` and to refuse a question before
//! it reads a raw row.

use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream};
use serde::Serialize;
use utoipa::ToSchema;

use super::budget::bounds::Bounds;
use super::plan::Plan;
use super::read::derived;
use super::read::prefetch::Pace;
use super::read::reader::Reader;
use super::read::slice::Slice;
use crate::answer::error::Result;
use crate::tiers::tiling::{Segment, Tiers};
use crate::time::TimeRange;
use crate::time::rfc3339::Time;

const EXPLAINED_AT_ONCE: usize = 8;
const SAMPLED_SERIES: usize = 32;

#[derive(Default, Serialize, ToSchema)]
#[schema(as = Plan)]
pub struct Explanation {
    /// The most that the range needs, rollup partitions included. Look-backs come on top.
    pub partitions: usize,
    pub segments: Vec<PlannedSegment>,
    /// Why rollups cannot serve this query, or some of its series, at all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub why_raw: Option<&'static str>,
}

#[derive(Serialize, ToSchema)]
pub struct PlannedSegment {
    pub name: String,
    pub source: SegmentSource,
    pub from: Time,
    pub to: Time,
    /// The raw partitions that it opens.
    pub partitions: usize,
}

#[derive(Clone, Copy, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum SegmentSource {
    Raw,
    Rollup,
}

impl PlannedSegment {
    /// A segment of a slice of one series.
    pub fn new(bounds: &Bounds, slice: &Slice, source: SegmentSource, range: TimeRange) -> Self {
        let partitions = match source {
            SegmentSource::Raw => bounds.partitions(slice.table(), 1, range),
            SegmentSource::Rollup => 0,
        };
        Self {
            name: slice.name().to_owned(),
            source,
            from: Time(range.from),
            to: Time(range.to),
            partitions,
        }
    }
}

/// Explains a read of raw rows alone.
pub fn all_raw(bounds: &Bounds, slice: &Slice) -> Explanation {
    let mut segments = Vec::new();
    if !slice.range.is_empty() {
        let whole =
            |series: Slice| PlannedSegment::new(bounds, &series, SegmentSource::Raw, slice.range);
        segments = slice.each_series().map(whole).collect();
    }
    let partitions = bounds.partitions(slice.table(), slice.series().len(), slice.range);
    Explanation {
        partitions,
        segments,
        why_raw: None,
    }
}

/// Reads rollups, which say what they cover, and no raw row.
pub async fn explain(reader: &Arc<Reader>, slice: &Slice, plan: &Plan) -> Result<Explanation> {
    if let Some(why_raw) = plan.tiers.why_raw {
        let raw = all_raw(&reader.bounds, &slice.during(plan.tiers.read_range()));
        return Ok(Explanation {
            why_raw: Some(why_raw.text()),
            ..raw
        });
    }
    explain_tiers(reader, slice, plan)
        .await
        .map_err(|error| plan.with_why_raw(error))
}

async fn explain_tiers(reader: &Arc<Reader>, slice: &Slice, plan: &Plan) -> Result<Explanation> {
    let mut explanation = Explanation {
        partitions: plan.rollup_partitions,
        segments: Vec::new(),
        why_raw: None,
    };
    let of_series =
        stream::iter(slice.each_series()).map(|series| segments_of(reader, series, &plan.tiers));
    let mut of_series = of_series.buffered(EXPLAINED_AT_ONCE);
    while let Some(segments) = of_series.try_next().await? {
        explanation.partitions += segments
            .iter()
            .map(|segment| segment.partitions)
            .sum::<usize>();
        reader
            .bounds
            .limits
            .check_partitions(explanation.partitions)?;
        explanation.segments.extend(segments);
    }
    Ok(explanation)
}

/// Refuses a plan that needs too many partitions. Rollups are read only if they could save it.
///
/// Reading them all twice would double the time of a large report, so that is judged by a sample.
pub async fn check_cost(reader: &Arc<Reader>, slice: &Slice, plan: &Plan) -> Result<()> {
    let limits = &reader.bounds.limits;
    if plan.raw_partitions + plan.rollup_partitions <= limits.max_partitions {
        return Ok(());
    }
    let count = slice.series().len();
    if count <= limits.max_series {
        return explain(&reader.aside(), slice, plan).await.map(drop);
    }
    let mut turns = (0..count.div_ceil(SAMPLED_SERIES)).cycle();
    let sample = slice.only(|_| turns.next() == Some(0));
    let sampled =
        explain(&reader.aside(), &sample, plan).await?.partitions - plan.rollup_partitions;
    // Only half is counted, since the sample may overstate it.
    let likely = plan.rollup_partitions + sampled * count / sample.series().len() / 2;
    limits
        .check_partitions(likely)
        .map_err(|refusal| plan.with_why_raw(refusal))
}

impl Explanation {
    /// Of series that have different plans.
    pub fn joined(mut self, other: Self) -> Self {
        self.partitions += other.partitions;
        self.segments.extend(other.segments);
        self.why_raw = self.why_raw.or(other.why_raw);
        self
    }
}

/// The segments of a slice of one series, with neighbours of the same source joined.
async fn segments_of(
    reader: &Arc<Reader>,
    slice: Slice,
    tiers: &Tiers,
) -> Result<Vec<PlannedSegment>> {
    let mut tilings = derived::tilings(
        reader,
        &slice,
        tiers,
        Pace::Whole {
            beside: EXPLAINED_AT_ONCE,
        },
    );
    let mut planned: Vec<PlannedSegment> = Vec::new();
    while let Some(tiling) = tilings.try_next().await? {
        for segment in tiling.segments {
            let (source, range) = match segment {
                Segment::Raw(range) => (SegmentSource::Raw, range),
                Segment::Rolled(range, _) => (SegmentSource::Rollup, range),
            };
            let next = PlannedSegment::new(&reader.bounds, &slice, source, range);
            match planned.last_mut() {
                Some(last) if last.source == next.source && last.to == next.from => {
                    last.to = next.to;
                    last.partitions += next.partitions;
                }
                _ => planned.push(next),
            }
        }
    }
    Ok(planned)
}

//! Applies a plan to the rollups that there are, for `explain=true` and to refuse a question before
//! it reads a raw row.

use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream};
use serde::Serialize;
use utoipa::ToSchema;

use super::budget::bounds::Bounds;
use super::plan::Plan;
use super::read::derived;
use super::read::formula::tiers_of_inputs;
use super::read::prefetch::Pace;
use super::read::reader::Reader;
use super::read::seal_cover::{Cover, Seals};
use super::read::slice::Slice;
use crate::answer::error::Result;
use crate::tiers::tiling::{Segment, Tier, Tiers, WhyRaw, share_out};
use crate::time::period::Period;
use crate::time::rfc3339::Time;
use crate::time::zone::Tz;
use crate::time::{TimeRange, join_ranges};

const EXPLAINED_AT_ONCE: usize = 8;

const PACE: Pace = Pace::Whole {
    beside: EXPLAINED_AT_ONCE,
};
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
    pub source: Tier,
    pub from: Time,
    pub to: Time,
    /// The partitions of raw rows or of seals that it opens.
    pub partitions: usize,
}

impl Explanation {
    /// Adds the parts of a slice of one series, and joins neighbours of one tier.
    pub fn add_series(
        &mut self,
        bounds: &Bounds,
        series: &Slice,
        parts: impl IntoIterator<Item = (Tier, TimeRange)>,
    ) {
        let own_start = self.segments.len();
        let month_of = |range: TimeRange| Period::MONTH.floor(range.from, Tz::UTC);
        let (mut sealed_month, mut raw_until) = (None, None);
        for (source, range) in parts
            .into_iter()
            .flat_map(|part| with_archive(bounds, series, part))
        {
            let partitions = match source {
                Tier::Raw | Tier::Archive => {
                    let (table, first) =
                        (series.table(), TimeRange::new(range.from, range.from + 1));
                    // A bucket that the archive has a part of is still opened once.
                    let is_open = raw_until == Some(range.from)
                        && table.bucket_end(range.from - 1) > range.from;
                    raw_until = Some(range.to);
                    bounds.partitions(table, 1, range)
                        - usize::from(is_open) * bounds.partitions(table, 1, first)
                }
                Tier::Rollup | Tier::Block => 0,
                // A series' seals have a partition for each month.
                Tier::Sealed => {
                    usize::from(sealed_month.replace(month_of(range)) != Some(month_of(range)))
                }
            };
            self.partitions += partitions;
            let (from, to) = (Time(range.from), Time(range.to));
            match self.segments[own_start..].last_mut() {
                Some(last) if last.source == source && last.to == from => {
                    last.to = to;
                    last.partitions += partitions;
                }
                _ => self.segments.push(PlannedSegment {
                    name: series.name().to_owned(),
                    source,
                    from,
                    to,
                    partitions,
                }),
            }
        }
    }

    /// Of series that have different plans.
    pub fn joined(mut self, other: Self) -> Self {
        self.partitions += other.partitions;
        self.segments.extend(other.segments);
        self.why_raw = self.why_raw.or(other.why_raw);
        self
    }
}

/// Gives the archive its share of a raw part of a slice of one series.
fn with_archive(
    bounds: &Bounds,
    slice: &Slice,
    (tier, range): (Tier, TimeRange),
) -> Vec<(Tier, TimeRange)> {
    let (Tier::Raw, Some(known), [series]) =
        (tier, bounds.archive_of(slice.table()), slice.series())
    else {
        return vec![(tier, range)];
    };
    let gone = known.gone_parts(&series.key, range, bounds.oldest_readable(), bounds.now);
    let gone = join_ranges(
        gone.iter()
            .filter(|part| part.file.is_ok())
            .map(|part| part.range),
    );
    let tier_of = |tier: Tier| {
        if tier == Tier::Raw {
            Tier::Raw
        } else {
            Tier::Archive
        }
    };
    share_out(range, &gone)
        .into_iter()
        .map(|(tier, part)| (tier_of(tier), part))
        .collect()
}

/// Explains a read of raw rows alone.
pub fn all_raw(bounds: &Bounds, slice: &Slice) -> Explanation {
    let mut explanation = Explanation::default();
    for series in slice.each_series() {
        explanation.add_series(bounds, &series, share_out(slice.range, &[]));
    }
    explanation
}

/// Reads rollups and seals, which say what they cover, and no raw row.
pub async fn explain(reader: &Arc<Reader>, slice: &Slice, plan: &Plan) -> Result<Explanation> {
    explain_tiers(reader, slice, plan)
        .await
        .map_err(|error| plan.with_why_raw(error))
}

async fn explain_tiers(reader: &Arc<Reader>, slice: &Slice, plan: &Plan) -> Result<Explanation> {
    let mut explanation = Explanation {
        partitions: plan.rollup_partitions,
        segments: Vec::new(),
        why_raw: plan.tiers.why_raw.map(WhyRaw::text),
    };
    let tiers = Tiers {
        trusts_holes: true,
        ..plan.tiers.clone()
    };
    let of_series = stream::iter(
        slice
            .each_series()
            .flat_map(|series| stored_series(series, &tiers))
            .collect::<Vec<_>>(),
    )
    .map(|(series, tiers)| async move { segments_of(reader, series, &tiers).await });
    let mut of_series = of_series.buffered(EXPLAINED_AT_ONCE);
    while let Some((series, parts)) = of_series.try_next().await? {
        explanation.add_series(&reader.bounds, &series, parts);
        reader
            .bounds
            .limits
            .check_partitions(explanation.partitions)?;
    }
    Ok(explanation)
}

/// What is read for a slice of one series: itself, or the inputs of its formula.
fn stored_series(slice: Slice, tiers: &Tiers) -> Vec<(Slice, Tiers)> {
    let series = &slice.series()[0];
    if series.computed.is_none() {
        return vec![(slice, tiers.clone())];
    }
    let tiers = if series.is_computed_over_meters() && tiers.has_steps() {
        tiers.clone()
    } else {
        tiers_of_inputs(tiers)
    };
    series
        .inputs()
        .into_iter()
        .map(|input| (slice.with_series(vec![Arc::new(input)]), tiers.clone()))
        .collect()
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

/// A slice of one series, and the tier that serves each part of it.
async fn segments_of(
    reader: &Arc<Reader>,
    slice: Slice,
    tiers: &Tiers,
) -> Result<(Slice, Vec<(Tier, TimeRange)>)> {
    if tiers.why_raw.is_some() {
        let parts = with_seals(reader, &slice, share_out(tiers.read_range(), &[])).await;
        return Ok((slice, parts));
    }
    let mut tilings = derived::tilings(reader, &slice, tiers, PACE);
    let mut parts = Vec::new();
    while let Some(tiling) = tilings.try_next().await? {
        parts.extend(tiling.segments.iter().map(|segment| match *segment {
            Segment::Raw(range) => (Tier::Raw, range),
            Segment::Rolled(range, _) => (Tier::Rollup, range),
        }));
    }
    let parts = with_seals(reader, &slice, parts).await;
    Ok((slice, parts))
}

/// Gives seals their share of the raw parts of a slice of one series. Their holes count as theirs.
pub async fn with_seals(
    reader: &Arc<Reader>,
    slice: &Slice,
    parts: Vec<(Tier, TimeRange)>,
) -> Vec<(Tier, TimeRange)> {
    let raw = parts
        .iter()
        .filter(|(tier, _)| *tier == Tier::Raw)
        .map(|&(_, range)| range);
    let mut seals = Seals::within(reader, slice, &Vec::from_iter(raw));
    let mut shared = Vec::new();
    for (tier, mut range) in parts {
        if tier != Tier::Raw {
            shared.push((tier, range));
            continue;
        }
        while let Some((part, cover)) = seals.split_off(&mut range).await {
            shared.push((
                if matches!(cover, Cover::Nothing) {
                    Tier::Raw
                } else {
                    Tier::Sealed
                },
                part,
            ));
        }
    }
    shared
}

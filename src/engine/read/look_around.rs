//! The readings next to a range. The search widens in steps, so a live series costs one short read.

use std::sync::Arc;

use super::prefetch::Pace;
use super::reader::Reader;
use super::slice::Slice;
use super::tiered::TieredRead;
use crate::answer::error::Result;
use crate::engine::notes::SEARCH_WAS_CUT;
use crate::engine::plan::{Need, Plan};
use crate::engine::read::carry::Carry;
use crate::meter::kind::{HORIZON, LONGEST_STEP};
use crate::readings::feed::feed;
use crate::readings::rhythm::{LONGEST_STATE, MEMORY};
use crate::tiers::tiling::Tiers;
use crate::time::{ALL_TIME, DAY, HOUR, TimeRange, ceil_to, floor_to};

/// How far each round of a search reaches. The last is for a `--max-hold` beyond all the others.
pub const REACHES: [i64; 9] = [
    HOUR,
    DAY,
    MEMORY + DAY,
    HORIZON,
    2 * HORIZON,
    LONGEST_STATE,
    2 * LONGEST_STATE,
    LONGEST_STEP,
    ALL_TIME.len(),
];

/// For each field of a slice of one series, what came before its range.
pub async fn look_back(
    reader: &Arc<Reader>,
    slice: &Slice,
    plan: &Plan,
    need: Need,
) -> Result<Vec<Carry>> {
    let edge = slice.range.from;
    let mut carries = vec![Carry::new(need); slice.fields.len()];
    let mut reached = edge;
    let least_reach = need.meter.map_or(0, |(_, reach)| reach);
    let is_tight = plan.furthest_search < least_reach;
    if least_reach > 0
        && !slice.range.is_empty()
        && plan.tiers.beside(slice.range).serving_rollups().is_some()
    {
        // Rollups give a meter's whole context in one read. A hole among them is left, since any doubt
        // brings a second search. If they end in one, the search goes by steps instead, unless the
        // request has no partitions to spare for that.
        let range = TimeRange::new(floor_to(edge - least_reach, HOUR), edge);
        let raw_within = TimeRange::new(
            floor_to(
                edge - if is_tight {
                    plan.furthest_search
                } else {
                    2 * HOUR
                },
                HOUR,
            ),
            edge,
        );
        let (earlier, skipped_until) = read(
            read_beside(reader, slice, &plan.tiers, range, raw_within),
            slice,
            need,
        )
        .await?;
        let ends_whole = |carry: &Carry| {
            skipped_until.is_none_or(|until| {
                need.nearest.is_none()
                    && least_reach <= HORIZON
                    && carry.last.is_some_and(|last| last.time >= until)
            })
        };
        if is_tight || earlier.iter().all(ends_whole) {
            (carries, reached) = (earlier, range.from);
        }
    }
    let furthest = (need.nearest.unwrap_or(0) + MEMORY).max(LONGEST_STEP);
    // An hour is too short to show a rhythm.
    for reach in REACHES.into_iter().skip(need.has_rhythm.into()) {
        let searched = edge - reached;
        if slice.range.is_empty()
            || carries
                .iter()
                .all(|carry| carry.meets(need, edge, searched))
        {
            break;
        }
        if searched >= plan.furthest_search {
            if carries.iter().any(|carry| carry.last.is_none()) {
                note_cut(reader, slice);
            }
            break;
        }
        let range = TimeRange::new(
            floor_to(edge - reach.min(furthest).min(plan.furthest_search), HOUR),
            reached,
        );
        if range.is_empty() {
            continue;
        }
        let (earlier, _) = read(
            read_beside(reader, slice, &plan.tiers, range, ALL_TIME),
            slice,
            need,
        )
        .await?;
        carries = earlier
            .into_iter()
            .zip(carries)
            .map(|(earlier, later)| earlier.followed_by(later))
            .collect();
        reached = range.from;
    }
    Ok(carries)
}

pub fn note_cut(reader: &Reader, slice: &Slice) {
    reader.findings.note(SEARCH_WAS_CUT.about(slice.name()));
}

/// For each field of a slice of one series, the nearest readings after its range.
pub async fn look_ahead(reader: &Arc<Reader>, slice: &Slice, plan: &Plan) -> Result<Vec<Carry>> {
    let mut carries = vec![Carry::default(); slice.fields.len()];
    let mut searched = TimeRange::new(slice.range.to, slice.range.to);
    for reach in REACHES {
        if slice.range.is_empty()
            || carries
                .iter()
                .all(|carry| carry.meets(plan.after, searched.from, searched.len()))
        {
            break;
        }
        let to = ceil_to(searched.from + reach, HOUR);
        let range = TimeRange::new(searched.to, to);
        let (later, _) = read(
            read_beside(reader, slice, &plan.tiers, range, ALL_TIME),
            slice,
            plan.after,
        )
        .await?;
        carries = carries
            .into_iter()
            .zip(later)
            .map(|(earlier, later)| earlier.followed_by(later))
            .collect();
        searched.to = to;
    }
    Ok(carries)
}

/// Outside `raw_within`, it reads only rollups.
pub fn read_beside(
    reader: &Arc<Reader>,
    slice: &Slice,
    tiers: &Tiers,
    range: TimeRange,
    raw_within: TimeRange,
) -> TieredRead {
    let range = range.intersect(ALL_TIME);
    let tiers = Tiers {
        raw_within,
        ..tiers.beside(range)
    };
    TieredRead::start(reader, &slice.during(range), &tiers, Pace::WHOLE)
}

/// It also returns the end of what was skipped.
async fn read(
    mut read: TieredRead,
    slice: &Slice,
    need: Need,
) -> Result<(Vec<Carry>, Option<i64>)> {
    let mut carries = vec![Carry::new(need); slice.fields.len()];
    while let Some(data) = read.next().await? {
        feed(&data, &slice.fields, &mut carries);
    }
    Ok((carries, read.skipped_until))
}

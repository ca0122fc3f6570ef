//! The readings next to a range. The search widens in steps, so a live series costs one short read.

use std::sync::Arc;

use super::prefetch::Pace;
use super::reader::Reader;
use super::slice::Slice;
use super::tiered::TieredRead;
use crate::answer::error::Result;
use crate::engine::notes::SEARCH_WAS_CUT;
use crate::engine::plan::{Need, Plan};
use crate::meter::carry::Carry;
use crate::meter::kind::LONGEST_STEP;
use crate::readings::feed::feed;
use crate::tiers::tiling::Tiers;
use crate::time::{ALL_TIME, DAY, HOUR, TimeRange, ceil_to, floor_to};

/// A meter's zeros are followed back this far, to learn whether they come after a positive reading.
const LONGEST_ZEROS: i64 = 2 * LONGEST_STEP;
/// How far each round of a search reaches. The last is for a `--max-hold` beyond all the others.
pub const REACHES: [i64; 7] = [
    HOUR,
    DAY,
    7 * DAY,
    32 * DAY,
    LONGEST_STEP,
    LONGEST_ZEROS,
    ALL_TIME.len(),
];

/// For each field of a slice of one series, what came before its range.
pub async fn look_back(reader: &Arc<Reader>, slice: &Slice, plan: &Plan) -> Result<Vec<Carry>> {
    let need = plan.before;
    let mut carries = vec![Carry::default(); slice.fields.len()];
    let mut searched = TimeRange::new(slice.range.from, slice.range.from);
    let furthest = need.nearest.unwrap_or(0).max(LONGEST_ZEROS);
    for reach in REACHES {
        if slice.range.is_empty() || carries.iter().all(|carry| is_met(need, carry, searched)) {
            break;
        }
        if searched.len() >= plan.furthest_search {
            note_cut(reader, slice);
            break;
        }
        let from = floor_to(
            searched.to - reach.min(furthest).min(plan.furthest_search),
            HOUR,
        );
        let earlier = read(
            reader,
            slice,
            &plan.tiers,
            TimeRange::new(from, searched.from),
        )
        .await?;
        carries = earlier
            .into_iter()
            .zip(carries)
            .map(|(earlier, later)| earlier.followed_by(later))
            .collect();
        searched.from = from;
    }
    Ok(carries)
}

pub fn note_cut(reader: &Reader, slice: &Slice) {
    reader.findings.note(SEARCH_WAS_CUT.about(slice.name()));
}

/// Whether it is pointless to look further back than `searched`, whose readings made `carry`.
fn is_met(need: Need, carry: &Carry, searched: TimeRange) -> bool {
    let has_nearest = need
        .nearest
        .is_none_or(|reach| carry.last.is_some() || searched.len() >= reach);
    let knows_meter = need.meter.is_none_or(|meter| {
        let follows_zeros = meter.looks_past_zeros() && carry.has_only_zeros();
        let enough = if follows_zeros {
            LONGEST_ZEROS
        } else {
            LONGEST_STEP
        };
        carry.settles(meter) || searched.len() >= enough
    });
    has_nearest && knows_meter
}

/// For each field of a slice of one series, the nearest readings after its range.
pub async fn look_ahead(reader: &Arc<Reader>, slice: &Slice, plan: &Plan) -> Result<Vec<Carry>> {
    let mut carries = vec![Carry::default(); slice.fields.len()];
    let mut searched = TimeRange::new(slice.range.to, slice.range.to);
    for reach in REACHES {
        if slice.range.is_empty()
            || carries
                .iter()
                .all(|carry| is_met(plan.after, carry, searched))
        {
            break;
        }
        let to = ceil_to(searched.from + reach, HOUR);
        let later = read(reader, slice, &plan.tiers, TimeRange::new(searched.to, to)).await?;
        carries = carries
            .into_iter()
            .zip(later)
            .map(|(earlier, later)| earlier.followed_by(later))
            .collect();
        searched.to = to;
    }
    Ok(carries)
}

pub fn read_beside(
    reader: &Arc<Reader>,
    slice: &Slice,
    tiers: &Tiers,
    range: TimeRange,
) -> TieredRead {
    let range = range.intersect(ALL_TIME);
    TieredRead::start(
        reader,
        &slice.during(range),
        &tiers.beside(range),
        Pace::WHOLE,
    )
}

async fn read(
    reader: &Arc<Reader>,
    slice: &Slice,
    tiers: &Tiers,
    range: TimeRange,
) -> Result<Vec<Carry>> {
    let mut carries = vec![Carry::default(); slice.fields.len()];
    let mut read = read_beside(reader, slice, tiers, range);
    while let Some(data) = read.next().await? {
        feed(&data, &slice.fields, &mut carries);
    }
    Ok(carries)
}

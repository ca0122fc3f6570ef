//! The readings next to a range. The search widens in steps, so a live series costs one short read.

use std::sync::Arc;

use super::prefetch::Pace;
use super::reader::Reader;
use super::slice::Slice;
use super::tiered::TieredRead;
use crate::answer::error::Result;
use crate::answer::notes::{Caveat, Note};
use crate::engine::plan::{Need, Plan};
use crate::meter::carry::Carry;
use crate::meter::kind::{LONGEST_STEP, MeterKind};
use crate::promql::windows::sliding::SlidingWindows;
use crate::readings::feed::{SeriesData, feed};
use crate::series::aggregates::reducer::SeriesWindows;
use crate::tiers::tiling::Tiers;
use crate::time::{ALL_TIME, DAY, HOUR, TimeRange, ceil_to, floor_to};

/// A meter's zeros are followed back this far, to learn whether they come after a positive reading.
const LONGEST_ZEROS: i64 = 2 * LONGEST_STEP;
/// How far each round of a search reaches. The last is for a `--max-hold` beyond all the others.
const REACHES: [i64; 7] = [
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

fn note_cut(reader: &Reader, slice: &Slice) {
    reader
        .findings
        .note(Note::of_line(Caveat::SearchWasCut, slice.name()));
}

/// Whether it is pointless to look further back than `searched`, whose readings made `carry`.
fn is_met(need: Need, carry: &Carry, searched: TimeRange) -> bool {
    let has_nearest = need
        .nearest
        .is_none_or(|reach| carry.last.is_some() || searched.len() >= reach);
    let knows_meter = need.meter.is_none_or(|meter| {
        let follows_zeros = meter == MeterKind::Cumulative && carry.has_only_zeros();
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

/// Windows whose last meter steps may depend on readings after their range.
pub trait OpenEnded: Send {
    /// Whether readings from this time on could still change a window.
    fn wants_readings_from(&self, time: i64) -> bool;
    fn add(&mut self, data: &SeriesData, slice: &Slice, reader: &Reader);
}

impl OpenEnded for SeriesWindows {
    fn wants_readings_from(&self, time: i64) -> bool {
        self.wants_readings_from(time)
    }

    fn add(&mut self, data: &SeriesData, slice: &Slice, reader: &Reader) {
        self.add(data, &reader.findings.missing_of(slice.name()));
    }
}

impl OpenEnded for SlidingWindows {
    fn wants_readings_from(&self, time: i64) -> bool {
        self.wants_readings_from(time)
    }

    fn add(&mut self, data: &SeriesData, slice: &Slice, _: &Reader) {
        feed(data, &slice.fields, std::slice::from_mut(self));
    }
}

/// Gives the windows the readings after the range, until their last meter steps are certain.
/// They have had everything before `from`.
pub async fn read_last_steps(
    reader: &Arc<Reader>,
    slice: &Slice,
    plan: &Plan,
    mut from: i64,
    windows: &mut impl OpenEnded,
) -> Result<()> {
    let tiers = &plan.tiers;
    let now = reader.bounds.now;
    // A live range would otherwise search a hundred days of the future each time.
    let limit = if slice.range.from <= now {
        now.max(slice.range.to) + HOUR
    } else {
        ALL_TIME.to
    };
    from = from.max(tiers.read_range().to);
    for reach in REACHES {
        if from >= limit || !windows.wants_readings_from(from) {
            break;
        }
        if from - slice.range.to >= plan.furthest_search {
            note_cut(reader, slice);
            break;
        }
        let reach = reach.min(plan.furthest_search);
        let to = ceil_to((slice.range.to + reach).min(limit), HOUR).max(from);
        let mut read = start(reader, slice, tiers, TimeRange::new(from, to));
        while let Some(data) = read.next().await? {
            windows.add(&data, slice, reader);
            if !windows.wants_readings_from(data.end().unwrap_or(from)) {
                return Ok(());
            }
        }
        from = to;
    }
    Ok(())
}

fn start(reader: &Arc<Reader>, slice: &Slice, tiers: &Tiers, range: TimeRange) -> TieredRead {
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
    let mut read = start(reader, slice, tiers, range);
    while let Some(data) = read.next().await? {
        feed(&data, &slice.fields, &mut carries);
    }
    Ok(carries)
}

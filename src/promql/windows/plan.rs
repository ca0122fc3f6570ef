//! The reads that give PromQL's windows.

use std::sync::Arc;

use super::cuts::{Cuts, Over, Sliding};
use crate::answer::error::Result;
use crate::engine::plan::{Inputs, Need, Plan, Sources, why_raw};
use crate::engine::select::choice::Qualities;
use crate::meter::kind::MeterKind;
use crate::readings::basis::Basis;
use crate::readings::rhythm::LONGEST_STATE;
use crate::tiers::tiling::{Tiers, WhyRaw};
use crate::time::grid::Grid;
use crate::time::zone::Tz;
use crate::time::{ALL_TIME, HOUR, TimeRange, ceil_to, floor_to};

/// The plan of PromQL's windows, or without them of every reading of the range.
pub fn plan_sliding(
    range: TimeRange,
    windows: Option<(Sliding, Cuts)>,
    meter: MeterKind,
    source: Sources,
    inputs: Inputs<'_>,
) -> Result<Plan> {
    /// Alerts ask about the last hours, where a month of rollups would be the larger read.
    const RECENT: i64 = 6 * HOUR;
    let Some((sliding, cuts)) = windows else {
        let grid = Grid {
            range,
            step: None,
            tz: Tz::UTC,
        };
        let tiers = Tiers::plain(grid, inputs.rollups.cloned(), Some(WhyRaw::EveryReading));
        return Plan::new(tiers, Need::default(), Need::default(), inputs);
    };
    let range =
        TimeRange::new(floor_to(range.from, HOUR), ceil_to(range.to, HOUR)).intersect(ALL_TIME);
    let grid = Grid {
        range,
        step: None,
        tz: Tz::UTC,
    };
    let is_fine = (1..HOUR).contains(&sliding.ends.step) || range.from > inputs.bounds.now - RECENT;
    let why_raw = why_raw(&Qualities::default(), source, grid, inputs)
        .or(is_fine.then_some(WhyRaw::FineStep));
    let has_steps = sliding.over.is_of_a_meter();
    let tiers = Tiers {
        cuts: Some(Arc::new(cuts)),
        bases: Vec::from_iter(has_steps.then_some(Basis::Steps)),
        ..Tiers::plain(grid, inputs.rollups.cloned(), why_raw)
    };
    let before = Need {
        nearest: (sliding.over == Over::Delta).then_some(LONGEST_STATE),
        has_rhythm: false,
        meter: has_steps.then_some((meter, meter.usual_reach())),
    };
    Plan::new(tiers, before, Need::default(), inputs)
}

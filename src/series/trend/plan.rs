//! What a trend asks for, and the reads that give it.

use super::columns::column_width;
use crate::answer::error::Result;
use crate::engine::budget::estimates::{POINT_BYTES, of_tiers};
use crate::engine::plan::{Inputs, Need, Plan, Sources, why_raw};
use crate::engine::select::choice::Choice;
use crate::tiers::tiling::Tiers;
use crate::time::grid::Grid;
use crate::time::period::Period;
use crate::time::zone::Tz;
use crate::time::{DAY, TimeRange};

#[derive(Clone, Debug)]
pub struct TrendQuestion {
    pub choice: Choice,
    pub range: TimeRange,
    pub width: usize,
    pub gap: Gap,
    pub has_edges: bool,
    pub unit: Option<String>,
    pub source: Sources,
}

/// The pause at which a trend's line breaks.
#[derive(Clone, Copy, Debug)]
pub enum Gap {
    Default,
    Never,
    LongerThan(i64),
}

/// How far `edges=true` looks on each side of the range.
pub const EDGE_REACH: i64 = DAY;

#[derive(Clone, Debug)]
pub struct TrendPlan {
    pub reads: Plan,
    /// The width of a column, in milliseconds.
    pub step: i64,
    pub gap: Gap,
}

pub fn plan_trend(question: &TrendQuestion, inputs: Inputs<'_>) -> Result<TrendPlan> {
    inputs.bounds.limits.check_width(question.width)?;
    inputs
        .bounds
        .limits
        .check_charts(inputs.series * inputs.fields.len(), question.width)?;
    let step = column_width(question.range, question.width);
    let grid = Grid {
        range: question.range,
        step: Some(Period::of_millis(step)),
        tz: Tz::UTC,
    };
    let why_raw = why_raw(&question.choice.qualities, question.source, grid, inputs);
    let tiers = Tiers::plain(grid, inputs.rollups.cloned(), why_raw);
    let edge = Need {
        nearest: question.has_edges.then_some(EDGE_REACH),
        ..Need::default()
    };

    Ok(TrendPlan {
        reads: Plan::new(tiers, edge, edge, inputs)?,
        step,
        gap: question.gap,
    })
}

pub fn memory_of_trend(plan: &Plan, inputs: Inputs<'_>, page_rows: usize) -> usize {
    let points = 4 * plan.tiers.grid.about_windows() * inputs.series * inputs.fields.len();
    of_tiers(plan, inputs, page_rows) + points * POINT_BYTES
}

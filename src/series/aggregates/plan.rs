//! The reads that give aggregates, and the memory that they take.

use super::question::AggregatesQuestion;
use crate::answer::error::Result;
use crate::engine::budget::estimates::{
    FILE_BYTES, NUMBER_TEXT_BYTES, SERIES_AT_ONCE, SERIES_BYTES,
};
use crate::engine::plan::{Inputs, Need, Plan, why_raw};
use crate::readings::basis::Basis;
use crate::readings::rhythm::{Hold, LONGEST_STATE};
use crate::series::windows::reduction::{Reduction, SeriesRules};
use crate::series::windows::statistic::Statistic;
use crate::tiers::tiling::{Tiers, WhyRaw};
use crate::time::HOUR;
use crate::time::grid::Grid;
use crate::time::period::Period;

/// The plan for the series that share one reduction of their stored readings.
pub fn plan_aggregates(
    question: &AggregatesQuestion,
    reduction: &Reduction,
    inputs: Inputs<'_>,
) -> Result<Plan> {
    let grid = reduction.pieces.grid;
    let rules = reduction.rules;
    let why_raw =
        why_raw(&question.choice.qualities, question.source, grid, inputs).or_else(|| {
            reduction
                .bases()
                .find_map(|basis| why_raw_for(basis, rules))
        });
    let tiers = Tiers {
        schedule: reduction.pieces.schedule.clone(),
        bases: reduction.bases().collect(),
        ..Tiers::plain(grid, inputs.rollups.cloned(), why_raw)
    };
    // A pump that reports on change may have been off for weeks before it starts.
    let holds = inputs
        .fields
        .iter()
        .map(|field| reduction.hold_of(field).longest());
    let longest = holds.max().unwrap_or(rules.hold.longest());
    let reach = if reduction.needs(Basis::Switches) {
        longest.max(LONGEST_STATE)
    } else {
        longest
    };
    let follows_readings = reduction.needs_holds() || reduction.has_plain_sum();
    let before = Need {
        nearest: follows_readings.then_some(reach),
        has_rhythm: follows_readings && !matches!(rules.hold, Hold::Given(_)),
        meter: tiers
            .has_steps()
            .then_some((rules.meter, rules.meter.usual_reach())),
    };
    Plan::new(tiers, before, Need::default(), inputs)
}

/// Why no rollup can give what a statistic is computed from, if none can.
fn why_raw_for(basis: Basis, rules: SeriesRules) -> Option<WhyRaw> {
    match basis {
        Basis::Summary | Basis::FlatRuns | Basis::Steps => None,
        Basis::Holds | Basis::HoldsBeyond(_) | Basis::Switches => {
            (rules.hold.longest() < HOUR).then_some(WhyRaw::BriefHold)
        }
        Basis::EveryReading | Basis::Bins => Some(WhyRaw::EveryReading),
    }
}

/// A meter's marks and steps, for each hour and each window.
const JUDGED_BYTES: usize = 150;
/// A group's window of `of=`.
const COMBINED_BYTES: usize = 48;

/// The totals that a fold keeps of each slot.
const SLOT_BYTES: usize = 360;
/// A window of `of=`, on its way to the second reduction.
const FIRST_REDUCTION_BYTES: usize = 96;
/// A reading that is kept for a percentile, in a list that grows by doubling.
pub const KEPT_READING_BYTES: usize = 16;

/// JSON holds every line and its text. A file holds only the lines that are being read, and those
/// that it combines or ranks.
pub fn memory_of_aggregates(
    question: &AggregatesQuestion,
    inputs: Inputs<'_>,
    answer_lines: usize,
    is_file: bool,
) -> usize {
    let stages = &question.stages;
    let grid = question.grid;
    let windows = stages
        .fold
        .map_or(grid.about_windows(), |cycle| cycle.slot_count(grid));
    let values_of_line = windows * (1 + question.statistics.len());
    let mut bytes_of_line = values_of_line * 16;
    if stages.fold.is_some() {
        bytes_of_line += windows * SLOT_BYTES;
    }
    if let Some((_, step)) = stages.of {
        bytes_of_line += Grid {
            step: Some(step),
            ..grid
        }
        .about_windows()
            * FIRST_REDUCTION_BYTES;
    }
    let mut of_stages = 0;
    if let Some((_, step)) = stages.of.filter(|_| question.combines_early()) {
        of_stages += answer_lines
            * Grid {
                step: Some(step),
                ..grid
            }
            .about_windows()
            * COMBINED_BYTES;
    }
    if question
        .first_statistics()
        .iter()
        .any(|&statistic| statistic.is_of_a_meter() || statistic == Statistic::Auto)
    {
        let hours = Grid {
            step: Some(Period::Fixed(HOUR)),
            ..grid
        }
        .about_windows();
        of_stages += inputs.series.min(SERIES_AT_ONCE)
            * inputs.fields.len()
            * (hours + windows)
            * JUDGED_BYTES;
    }
    let being_read = inputs.series.min(2 * SERIES_AT_ONCE) * inputs.fields.len() * bytes_of_line;
    let whole_answer = answer_lines * values_of_line * (8 + NUMBER_TEXT_BYTES);
    of_stages += question.comparisons.len() * whole_answer;
    let answer = match (is_file, stages.condenses()) {
        (true, false) => FILE_BYTES + being_read,
        (false, false) if stages.fold.is_none() && stages.of.is_none() => whole_answer,
        _ => FILE_BYTES + being_read + whole_answer,
    };
    answer + of_stages + inputs.series * SERIES_BYTES
}

#[cfg(test)]
mod tests {
    use crate::engine::budget::bounds::Bounds;
    use crate::table::column::Field;
    use crate::time::DAY;
    use crate::time::TimeRange;
    use crate::time::zone::Tz;
    use std::sync::Arc;
    use std::time::Duration;

    use super::*;
    use crate::engine::plan::Sources;
    use crate::meter::kind::Gaps;
    use crate::series::windows::reduction::Fill;
    use crate::series::windows::statistic::Statistic;
    use crate::testing::{OCTOBER, choice_of, daily_table, unbounded};
    use crate::tiers::hourly_rollups;

    /// Plans one statistic of two fields of three series, over October and November.
    fn plan(step: &str, statistic: Statistic, bounds: &Bounds) -> Result<Plan> {
        let range = TimeRange::new(OCTOBER, OCTOBER + 61 * DAY);
        let question = AggregatesQuestion {
            unit: None,
            comparisons: Vec::new(),
            width: None,
            choice: choice_of(&[]),
            grid: Grid {
                range,
                step: Some(step.parse().unwrap()),
                tz: Tz::UTC,
            },
            statistics: vec![statistic],
            fill: Fill::None,
            meter: None,
            hold: None,
            stages: Default::default(),
            gaps: Gaps::End,
            source: Sources::Auto,
        };
        let table = daily_table("unused");
        let fields: Vec<Field> = table.all_fields().collect();
        let rollups = Arc::new(hourly_rollups::FORMAT.table("unused"));
        let rules = question.rules_for(
            &Default::default(),
            bounds.limits.max_hold.as_millis() as i64,
        );
        plan_aggregates(
            &question,
            &question.reductions(rules).0,
            Inputs {
                table: &table,
                series: 3,
                fields: &fields,
                rollups: Some(&rollups),
                bounds,
            },
        )
    }

    #[test]
    fn counts_the_partitions_of_each_tier() {
        let daily = plan("1d", Statistic::Mean, &unbounded()).unwrap();
        assert_eq!(
            (daily.raw_partitions, daily.rollup_partitions),
            (3 * 61, 3 * 2 * 2)
        );
        assert_eq!((daily.tiers.why_raw, daily.before), (None, Need::default()));
        let fine = plan("5m", Statistic::Mean, &unbounded()).unwrap();
        assert_eq!(
            (fine.rollup_partitions, fine.tiers.why_raw),
            (0, Some(WhyRaw::FineStep))
        );
    }

    #[test]
    fn retention_spares_raw_partitions_only() {
        let mut bounds = Bounds {
            now: OCTOBER + 61 * DAY,
            ..unbounded()
        };
        bounds.limits.retention = Some(Duration::from_hours(48));
        let plan = plan("1d", Statistic::Mean, &bounds).unwrap();
        assert_eq!(
            (plan.raw_partitions, plan.rollup_partitions),
            (3 * 2, 3 * 2 * 2)
        );
    }

    #[test]
    fn a_held_value_needs_the_reading_before_the_range() {
        let mut bounds = unbounded();
        assert_eq!(
            plan("1d", Statistic::TimeMean, &bounds)
                .unwrap()
                .before
                .nearest,
            Some(DAY)
        );
        bounds.limits.max_hold = Duration::from_mins(30);
        assert_eq!(
            plan("1d", Statistic::TimeMean, &bounds)
                .unwrap()
                .tiers
                .why_raw,
            Some(WhyRaw::BriefHold)
        );
    }

    #[test]
    fn refuses_only_what_rollups_cannot_save() {
        let mut bounds = unbounded();
        bounds.limits.max_partitions = 20;
        assert!(plan("1d", Statistic::Mean, &bounds).is_ok());
        let refusal = plan("5m", Statistic::Mean, &bounds).unwrap_err().detail;
        assert!(refusal.contains("--max-partitions") && refusal.contains("shorter than an hour"));
    }
}

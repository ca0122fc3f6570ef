//! The plans of trends and aggregates.

use std::sync::Arc;

use super::budget::bounds::Bounds;
use super::select::choice::{AggregatesQuestion, Gap, Qualities, Sources, TrendQuestion};
use crate::answer::error::{Code, Error, Result};
use crate::meter::kind::{LONGEST_STEP, MeterKind};
use crate::promql::windows::cuts::{Cuts, Over, Sliding};
use crate::series::aggregates::question::{Reduction, SeriesRules};
use crate::series::trend::columns::column_width;
use crate::series::windows::statistic::Basis;
use crate::table::{Field, Table};
use crate::tiers::tiling::{Tiers, WhyRaw};
use crate::time::grid::Grid;
use crate::time::period::Period;
use crate::time::zone::Tz;
use crate::time::{ALL_TIME, DAY, HOUR, MINUTE, TimeRange, ceil_to, floor_to};

const SHORTEST_DEFAULT_GAP: i64 = 90 * MINUTE;
/// How far `edges=true` looks on each side of the range.
pub const EDGE_REACH: i64 = DAY;

/// What a plan needs to know of the selected series and the tables at hand.
#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    pub table: &'a Table,
    pub series: usize,
    pub fields: &'a [Field],
    pub rollups: Option<&'a Arc<Table>>,
    pub bounds: &'a Bounds,
}

/// What is wanted from one side of a range.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Need {
    /// The nearest reading, if it is within this many milliseconds.
    pub nearest: Option<i64>,
    /// Enough readings to know the state of a meter.
    pub meter: Option<MeterKind>,
}

/// The reads that give a question's lines.
#[derive(Clone, Debug)]
pub struct Plan {
    pub tiers: Tiers,
    pub before: Need,
    pub after: Need,
    /// The raw partitions that it opens if no hour turns out to be rolled up.
    pub raw_partitions: usize,
    pub rollup_partitions: usize,
    /// How far a series may search on each side of the range, and still keep to the limit.
    pub furthest_search: i64,
}

#[derive(Clone, Debug)]
pub struct TrendPlan {
    pub reads: Plan,
    /// The width of a column, in milliseconds.
    pub step: i64,
    /// A pause that is longer than this breaks the line.
    pub gap: Option<i64>,
}

pub fn plan_trend(question: &TrendQuestion, inputs: Inputs<'_>) -> Result<TrendPlan> {
    inputs.bounds.limits.check_width(question.width)?;
    inputs
        .bounds
        .limits
        .check_series(inputs.series * inputs.fields.len())?;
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
        meter: None,
    };
    let gap = match question.gap {
        Gap::Default => Some(SHORTEST_DEFAULT_GAP.max(2 * step)),
        Gap::Never => None,
        Gap::LongerThan(gap) => Some(gap),
    };
    Ok(TrendPlan {
        reads: Plan::new(tiers, edge, edge, inputs)?,
        step,
        gap,
    })
}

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
    let reach = if reduction.needs(Basis::Switches) {
        rules.hold.max(LONGEST_STEP)
    } else {
        rules.hold
    };
    let before = Need {
        nearest: reduction.needs_holds().then_some(reach),
        meter: tiers.has_steps().then_some(rules.meter),
    };
    Plan::new(tiers, before, Need::default(), inputs)
}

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
    let has_steps = sliding.over.is_of_a_meter() && meter != MeterKind::Interval;
    let tiers = Tiers {
        cuts: Some(cuts),
        bases: Vec::from_iter(has_steps.then_some(Basis::Steps)),
        ..Tiers::plain(grid, inputs.rollups.cloned(), why_raw)
    };
    let before = Need {
        nearest: (sliding.over == Over::Delta).then_some(LONGEST_STEP),
        meter: has_steps.then_some(meter),
    };
    Plan::new(tiers, before, Need::default(), inputs)
}

/// Why no rollup can give what a statistic is computed from, if none can.
fn why_raw_for(basis: Basis, rules: SeriesRules) -> Option<WhyRaw> {
    match basis {
        Basis::Summary | Basis::FlatRuns => None,
        Basis::Steps => (rules.meter == MeterKind::Interval).then_some(WhyRaw::IntervalRate),
        Basis::Holds | Basis::HoldsBeyond(_) | Basis::Switches => {
            (rules.hold < HOUR).then_some(WhyRaw::BriefHold)
        }
        Basis::EveryReading => Some(WhyRaw::EveryReading),
    }
}

/// Why no rollup can serve a question, if that is so whatever has been rolled up.
fn why_raw(
    qualities: &Qualities,
    source: Sources,
    grid: Grid,
    inputs: Inputs<'_>,
) -> Option<WhyRaw> {
    let is_fine = matches!(grid.step, Some(Period::Fixed(width)) if width < HOUR);
    let reasons = [
        (inputs.rollups.is_none(), WhyRaw::NoRollupTable),
        (!inputs.table.is_rolled_up, WhyRaw::NotRolledUp),
        (source == Sources::Raw, WhyRaw::Asked),
        (qualities.is_filter(), WhyRaw::QualityFilter),
        (
            inputs.fields.iter().any(|field| field.bit.is_some()),
            WhyRaw::SingleBit,
        ),
        (is_fine, WhyRaw::FineStep),
    ];
    reasons
        .into_iter()
        .find(|(applies, _)| *applies)
        .map(|(_, reason)| reason)
}

/// Shares out the partitions that the range leaves over, in case every series is silent.
fn furthest_search(inputs: Inputs<'_>, planned: usize) -> i64 {
    let Some(rule) = &inputs.table.bucket else {
        return i64::MAX;
    };
    let spare = inputs.bounds.limits.max_partitions.saturating_sub(planned);
    let per_bucket = inputs.series.max(1) * inputs.table.shard_values().len();
    let buckets = i64::try_from(spare / per_bucket / 2).unwrap_or(i64::MAX);
    buckets
        .saturating_mul(rule.period.nominal_millis())
        .max(DAY)
}

impl Plan {
    /// Refuses what is too much whichever hours are rolled up.
    fn new(tiers: Tiers, before: Need, after: Need, inputs: Inputs<'_>) -> Result<Self> {
        let Inputs {
            table,
            series,
            bounds,
            ..
        } = inputs;
        let lines = series * inputs.fields.len();
        let range = tiers.read_range();
        let raw_partitions = bounds.partitions(table, series, range);
        let rollup_partitions = tiers
            .serving_rollups()
            .map_or(0, |rollups| bounds.partitions(rollups, lines, range));
        bounds.limits.check_partitions(rollup_partitions)?;
        let planned = if tiers.why_raw.is_some() {
            raw_partitions
        } else {
            rollup_partitions
        };
        let plan = Self {
            tiers,
            before,
            after,
            raw_partitions,
            rollup_partitions,
            furthest_search: furthest_search(inputs, planned),
        };
        if plan.tiers.why_raw.is_some() {
            bounds
                .limits
                .check_partitions(raw_partitions)
                .map_err(|refusal| plan.with_why_raw(refusal))?;
        }
        Ok(plan)
    }

    /// The partitions that it opens in its range, if every hour that can be is rolled up.
    pub fn least_partitions(&self) -> usize {
        match self.tiers.why_raw {
            Some(_) => self.raw_partitions,
            None => self.rollup_partitions,
        }
    }

    /// Tells someone whose request read too much why rollups did not spare it.
    pub fn with_why_raw(&self, mut error: Error) -> Error {
        if error.code == Code::LimitExceeded {
            let reason = self.tiers.why_raw.unwrap_or(WhyRaw::NotCovered).text();
            error.detail += &format!(" Rollups did not serve because {reason}.");
        }
        error
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::engine::select::choice::Fill;
    use crate::meter::kind::Gaps;
    use crate::series::windows::statistic::Statistic;
    use crate::testing::{OCTOBER, choice_of, daily_table, unbounded};
    use crate::tiers::hourly_rollups;

    /// Plans one statistic of two fields of three series, over October and November.
    fn plan(step: &str, statistic: Statistic, bounds: &Bounds) -> Result<Plan> {
        let range = TimeRange::new(OCTOBER, OCTOBER + 61 * DAY);
        let question = AggregatesQuestion {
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

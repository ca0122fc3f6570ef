//! A question about aggregates, and the stages that it may add.

use std::sync::Arc;

use strum::{EnumString, VariantNames};

use super::compare::Shift;
use crate::catalog::series::Series;
use crate::engine::plan::Sources;
use crate::engine::select::choice::Choice;
use crate::engine::select::fields::Wanted;
use crate::meter::kind::{Gaps, MeterKind};
use crate::readings::rhythm::Hold;
use crate::series::windows::reduction::{Fill, Reduction, SeriesRules};
use crate::series::windows::statistic::{NAMED, Statistic};
use crate::table::cell::CqlType;
use crate::table::column::Field;
use crate::time::TimeRange;
use crate::time::cycle::Cycle;
use crate::time::grid::Grid;
use crate::time::period::Period;
use crate::time::schedule::{Pieces, Schedule};

#[derive(Clone, Debug)]
pub struct AggregatesQuestion {
    pub choice: Choice,
    pub grid: Grid,
    pub statistics: Vec<Statistic>,
    pub fill: Fill,
    /// Without these two, each series has the catalog's, or else the default.
    pub meter: Option<MeterKind>,
    pub hold: Option<i64>,
    pub gaps: Gaps,
    pub source: Sources,
    pub stages: Stages,
    pub comparisons: Vec<Shift>,
    /// The width of the chart that chose the step, if one did.
    pub width: Option<usize>,
}

impl AggregatesQuestion {
    /// With every other setting as a request has it by default.
    pub fn plain(choice: Choice, grid: Grid, statistics: Vec<Statistic>) -> Self {
        Self {
            choice,
            grid,
            statistics,
            fill: Fill::None,
            meter: None,
            hold: None,
            gaps: Gaps::Spread,
            source: Sources::Auto,
            stages: Stages::default(),
            comparisons: Vec::new(),
            width: None,
        }
    }

    pub fn rules_for(&self, series: &Series, longest_hold: i64) -> SeriesRules {
        let meter = self.meter.or(series.meter());
        SeriesRules {
            meter: meter.unwrap_or_default(),
            is_a_meter: meter.is_some(),
            is_a_state: series.is_a_state(),
            has_no_sum: [series.meter(), meter]
                .iter()
                .all(|kind| kind.is_some_and(MeterKind::is_register)),
            hold: self.hold.map_or(series.hold(longest_hold), Hold::Given),
        }
    }

    /// What its fields may be, and which it takes if none is named.
    pub fn wanted_fields(&self) -> Wanted {
        let statistics = self.first_statistics();
        if !statistics.iter().all(|statistic| statistic.suits_text()) {
            return Wanted::Numbers;
        }
        let names_a_state = statistics
            .iter()
            .any(|statistic| statistic.state().is_some());
        if names_a_state {
            Wanted::States
        } else {
            Wanted::NumbersOrText
        }
    }

    /// Whether the values of some statistic are texts, for one of these fields.
    pub fn gives_text(&self, fields: &[Field]) -> bool {
        let gives = |field: &Field| {
            self.first_statistics()
                .iter()
                .any(|statistic| statistic.kind(field.kind).is_text())
        };
        fields.iter().any(gives)
    }

    /// What `auto` stands for in a series, if it is asked for.
    pub fn name_of_auto(&self, series: &Series) -> Option<&'static str> {
        let place = self
            .statistics
            .iter()
            .position(|&statistic| statistic == Statistic::Auto)?;
        let (first, second) = self.reductions(self.rules_for(series, 0));
        let chosen = second.unwrap_or(first).statistics[place];
        NAMED
            .iter()
            .find(|(_, statistic)| *statistic == chosen)
            .map(|&(name, _)| name)
    }

    pub fn has_totals(&self) -> bool {
        self.statistics
            .iter()
            .any(|statistic| statistic.is_a_total())
    }

    /// With `of=`, the series are combined between the two reductions.
    pub fn combines_early(&self) -> bool {
        self.stages.of.is_some() && self.stages.combine.is_some()
    }

    /// The unit of a statistic's values, for readings in the given one.
    pub fn unit_of(&self, statistic: Statistic, readings: Option<&str>) -> Option<String> {
        match self.stages.of {
            Some((first, _)) => statistic.unit(first.unit(readings).as_deref()),
            None => statistic.unit(readings),
        }
    }

    /// The statistics that are computed from the stored readings.
    pub fn first_statistics(&self) -> Vec<Statistic> {
        self.stages
            .of
            .map_or_else(|| self.statistics.clone(), |(statistic, _)| vec![statistic])
    }

    /// The reduction of the stored readings and, with `of=`, that of its values.
    pub fn reductions(&self, rules: SeriesRules) -> (Reduction, Option<Reduction>) {
        let combination = self.stages.combine.as_ref();
        let is_summed = combination.is_some_and(|combination| combination.how == Combine::Sum);

        let resolved = |rules: SeriesRules| {
            self.statistics
                .iter()
                .map(|&statistic| rules.resolve(statistic))
                .collect()
        };
        let last = Reduction {
            pieces: Pieces {
                grid: self.grid,
                schedule: self.stages.schedule.clone(),
            },
            statistics: resolved(rules),
            rules,
            gaps: self.gaps,
            fill: self.fill,
            fold: self.stages.fold,
            is_member: is_summed || (self.stages.condenses() && self.has_totals()),
            is_first_of_two: false,
        };
        let Some((statistic, step)) = self.stages.of else {
            return (last, None);
        };
        let mut first = Reduction {
            statistics: vec![rules.resolve(statistic)],
            fill: Fill::None,
            fold: None,
            is_member: false,
            is_first_of_two: true,
            ..last.clone()
        };
        first.pieces.grid.step = Some(step);
        // The values of `of=` are no meter's readings, whatever they were made from.
        let rules = SeriesRules {
            meter: MeterKind::default(),
            is_a_meter: false,
            is_a_state: false,
            has_no_sum: false,
            ..rules
        };
        (
            first,
            Some(Reduction {
                rules,
                statistics: resolved(rules),
                ..last
            }),
        )
    }

    /// Whether the range or `now` cuts a window of `of=`, so that its total is too small to stand
    /// beside the others.
    pub fn cuts_a_total(&self, now: i64) -> bool {
        let Some((statistic, step)) = self.stages.of else {
            return false;
        };
        let inner = Grid {
            step: Some(step),
            ..self.grid
        };
        let range = inner.range.intersect(TimeRange::new(i64::MIN, now));
        let is_cut = |edge: i64| inner.start_of(edge) != edge;
        statistic.grows_with_time()
            && self.statistics.iter().any(|&outer| outer != Statistic::Sum)
            && !range.is_empty()
            && (is_cut(range.from) || is_cut(range.to))
    }

    /// Where each window of the answer starts: an instant or, if it is folded, a slot.
    pub fn starts(&self) -> Vec<i64> {
        match self.stages.fold {
            Some(cycle) => cycle.slots(self.grid).collect(),
            None => self.grid.starts().collect(),
        }
    }

    /// The type of a statistic's values, for a field of the given type.
    pub fn kind_of(&self, statistic: Statistic, field: CqlType) -> CqlType {
        match &self.stages.combine {
            Some(Combination {
                how: Combine::Mean, ..
            }) => CqlType::Double,
            None if self.stages.of.is_none() => statistic.kind(field),
            _ => statistic.kind(CqlType::Double),
        }
    }
}

/// They run in this order.
#[derive(Clone, Debug, Default)]
pub struct Stages {
    /// The readings are first reduced to this, and its values are then the readings.
    pub of: Option<(Statistic, Period)>,
    pub schedule: Option<Arc<Schedule>>,
    pub fold: Option<Cycle>,
    pub combine: Option<Combination>,
    pub rank: Option<Rank>,
}

impl Stages {
    /// Whether the answer may have far fewer lines than were read.
    pub fn condenses(&self) -> bool {
        self.combine.is_some() || self.rank.is_some()
    }
}

#[derive(Clone, Debug)]
pub struct Combination {
    pub how: Combine,
    /// Without a label, all the lines make one group.
    pub by: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Combine {
    Sum,
    Mean,
    Min,
    Max,
}

#[derive(Clone, Copy, Debug)]
pub enum Rank {
    Top(usize),
    Bottom(usize),
}

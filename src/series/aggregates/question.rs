//! A question about aggregates, and the stages that it may add.

use std::sync::Arc;

use strum::{EnumString, VariantNames};

use super::compare::Shift;
use crate::answer::error::{Code, Error, Result};
use crate::catalog::series::{Nature, Series};
use crate::catalog::tariff::Account;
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
use crate::time::schedule::{Cuts, Pieces, Schedule};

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
    /// Without one, each series keeps its own.
    pub unit: Option<String>,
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
            unit: None,
        }
    }

    pub fn rules_for(&self, series: &Series, longest_hold: i64) -> SeriesRules {
        let is_stored = series.computed.is_none();
        let meter = self
            .meter
            .filter(|_| !series.is_computed_over_meters())
            .or(series.meter());
        let scale = Some(series.scale()).filter(|scale| {
            !scale.changes_nothing()
                && self
                    .first_statistics()
                    .iter()
                    .any(|statistic| statistic.has_a_limit())
        });
        let cutting = |account: Account| {
            series
                .pricing(account)
                .filter(|pricing| !pricing.tariff.is_flat())
                .map(|pricing| pricing.tariff.place)
        };
        SeriesRules {
            meter: meter.unwrap_or_default(),
            is_a_meter: meter.is_some(),
            is_a_state: series.is_a_state(),
            is_a_ratio: series
                .computed
                .as_ref()
                .is_some_and(|computed| computed.nature == Nature::RatioOfMeters),
            has_no_sum: is_stored
                && [series.meter(), meter]
                    .iter()
                    .all(|kind| kind.is_some_and(MeterKind::is_register)),
            hold: self
                .hold
                .filter(|_| is_stored)
                .map_or(series.hold(longest_hold), Hold::Given),
            scale: scale.map(|scale| [scale.factor, scale.offset].map(f64::to_bits)),
            tariffs: [Account::Cost, Account::Carbon].map(cutting),
        }
    }

    /// The reductions of a series, with its windows cut wherever its prices change.
    pub fn reductions_of(
        &self,
        series: &Series,
        longest_hold: i64,
    ) -> (Reduction, Option<Reduction>) {
        let (mut first, second) = self.reductions(self.rules_for(series, longest_hold));
        let tariffs = [Account::Cost, Account::Carbon]
            .into_iter()
            .filter_map(|account| series.pricing(account))
            .filter(|pricing| !pricing.tariff.is_flat());
        first.pieces.schedule = Schedule::with_cuts(
            first.pieces.schedule,
            tariffs
                .map(|pricing| pricing.tariff.clone() as Arc<dyn Cuts>)
                .collect(),
        );
        (first, second)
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

    /// The same question, with `combine=auto` settled by the first statistic of these series.
    pub fn combining(&self, series: &[Arc<Series>]) -> Result<Self> {
        let (mut question, statistic) = (self.clone(), self.first_statistics()[0]);
        let Some(combination) = question
            .stages
            .combine
            .as_mut()
            .filter(|combination| combination.is_auto)
        else {
            return Ok(question);
        };
        let mut ways = series
            .iter()
            .map(|series| Combine::suiting(self.rules_for(series, 0).resolve(statistic)));
        combination.how = ways.next().unwrap_or(Combine::Mean);
        if ways.any(|way| way != combination.how) {
            let detail =
                "Meters add up and other points do not, so choose one kind, as with label.unit=.";
            return Err(Error::new(Code::BadParameter, detail).for_reason("mixed_units"));
        }
        Ok(question)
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

    /// The unit of a statistic's values in a series.
    pub fn unit_of(&self, statistic: Statistic, series: &Series) -> Option<String> {
        let of = |statistic: Statistic, readings: Option<&str>| match statistic.account() {
            Some(account) => Some(series.pricing(account)?.tariff.currency.to_string()),
            None => statistic.unit(readings),
        };
        let readings = series.unit().map(|unit| &**unit);
        let unit = match self.stages.of {
            Some((first, _)) => of(statistic, of(first, readings).as_deref()),
            None => of(statistic, readings),
        }?;
        Some(
            match self
                .stages
                .per
                .as_ref()
                .filter(|_| statistic.is_an_amount())
            {
                Some(label) => format!("{unit}/{label}"),
                None => unit,
            },
        )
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
            is_a_ratio: false,
            scale: None,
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
    /// The label by which each series' values are divided.
    pub per: Option<String>,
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
    /// Then `how` is only settled once the series are known.
    pub is_auto: bool,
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

impl Combine {
    fn suiting(statistic: Statistic) -> Self {
        match statistic {
            Statistic::Min => Self::Min,
            Statistic::Max => Self::Max,
            // The degree days of two sensors are no more weather than those of one.
            Statistic::DegreeDays(_) => Self::Mean,
            _ if statistic == Statistic::Rate || statistic.grows_with_time() => Self::Sum,
            _ => Self::Mean,
        }
    }

    /// A mean is joined as a sum, which is divided at the end.
    #[inline]
    pub fn join(self, combined: f64, value: f64) -> f64 {
        match self {
            Self::Sum | Self::Mean => combined + value,
            Self::Min => combined.min(value),
            Self::Max => combined.max(value),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Rank {
    Top(usize),
    Bottom(usize),
}

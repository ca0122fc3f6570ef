//! One step from readings to windows, as a plain value.

use strum::{EnumString, VariantNames};

use super::statistic::Statistic;
use crate::meter::kind::{Gaps, MeterKind};
use crate::meter::notes::STEP_OUTLASTS_WINDOW;
use crate::meter::windows::StepRules;
use crate::readings::basis::Basis;
use crate::time::cycle::Cycle;
use crate::time::schedule::Pieces;

/// What an empty window shows.
#[derive(Clone, Copy, Debug, PartialEq, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Fill {
    None,
    Previous,
}

/// The settings that the catalog may give each series apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SeriesRules {
    pub meter: MeterKind,
    /// The longest that a reading holds, in milliseconds.
    pub hold: i64,
}

/// One step from readings to windows.
#[derive(Clone, Debug)]
pub struct Reduction {
    pub pieces: Pieces,
    pub statistics: Vec<Statistic>,
    pub rules: SeriesRules,
    pub gaps: Gaps,
    pub fill: Fill,
    pub fold: Option<Cycle>,
    /// Its totals are combined or ranked with those of other series, where a short one would not
    /// show.
    pub is_member: bool,
}

impl Reduction {
    pub fn bases(&self) -> impl Iterator<Item = Basis> {
        self.statistics
            .iter()
            .map(|statistic| statistic.basis(self.rules.meter))
    }

    pub fn needs(&self, basis: Basis) -> bool {
        self.bases().any(|needed| needed == basis)
    }

    /// `None` if no statistic needs a meter's steps.
    pub fn step_rules(&self) -> Option<StepRules> {
        let kind = self.rules.meter;
        let asks = |statistic: Statistic| self.statistics.contains(&statistic);
        self.needs(Basis::Steps).then(|| StepRules {
            kind,
            increase: (asks(Statistic::Increase) && kind.is_register()).then_some(self.gaps),
            has_rate: asks(Statistic::Rate),
            long_step: STEP_OUTLASTS_WINDOW,
        })
    }

    pub fn needs_holds(&self) -> bool {
        self.bases().any(Basis::needs_holds)
    }
}

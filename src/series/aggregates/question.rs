//! The stages that a question about aggregates may add, as plain values. `ops/report/` runs them.

use std::sync::Arc;

use strum::{EnumString, VariantNames};

use crate::engine::select::choice::Fill;
use crate::meter::kind::{Gaps, MeterKind};
use crate::series::windows::statistic::{Basis, Statistic};
use crate::time::DAY;
use crate::time::grid::Grid;
use crate::time::period::Period;
use crate::time::schedule::{Pieces, Schedule, WEEK, time_of_week};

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

#[derive(Clone, Copy, Debug, PartialEq, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Cycle {
    Day,
    Week,
}

impl Cycle {
    fn millis(self) -> i64 {
        match self {
            Self::Day => DAY,
            Self::Week => WEEK,
        }
    }

    fn slot_millis(self, grid: Grid) -> i64 {
        grid.step.map_or(self.millis(), Period::nominal_millis)
    }

    /// The start of each slot, in milliseconds from midnight or from Monday's.
    pub fn slots(self, grid: Grid) -> impl Iterator<Item = i64> {
        (0..self.millis()).step_by(self.slot_millis(grid) as usize)
    }

    pub fn slot_count(self, grid: Grid) -> usize {
        (self.millis() / self.slot_millis(grid)) as usize
    }

    /// The index of the slot of the window that starts at this time.
    pub fn slot_of(self, start: i64, grid: Grid) -> usize {
        (time_of_week(start, grid.tz) % self.millis() / self.slot_millis(grid)) as usize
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

    pub fn needs_holds(&self) -> bool {
        self.bases().any(Basis::needs_holds)
    }
}

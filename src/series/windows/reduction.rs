//! One step from readings to windows, as a plain value.

use strum::{EnumString, VariantNames};

use super::histogram::Histogram;
use super::statistic::Statistic;
use crate::catalog::units::Scale;
use crate::meter::kind::{Gaps, MeterKind};
use crate::table::cell::CqlType;
use crate::table::column::Field;

use crate::readings::basis::Basis;
use crate::readings::rhythm::Hold;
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
    /// Whether the request or the catalog gives that kind.
    pub is_a_meter: bool,
    /// Whether the catalog calls it a state.
    pub is_a_state: bool,
    /// A sum of its readings has no meaning, since the catalog calls it a register.
    pub has_no_sum: bool,
    pub hold: Hold,
    /// Whether it is computed from meters, and is no meter itself.
    pub is_a_ratio: bool,
    /// The bits of its scale's factor and offset, if some statistic has a limit that depends on them.
    pub scale: Option<[u64; 2]>,
    /// By `Account`: the place in the catalog of a tariff whose changes of price cut its windows.
    pub tariffs: [Option<usize>; 2],
}

impl SeriesRules {
    /// What `auto` stands for. Any other statistic gets its limits as the stored readings have them.
    pub fn resolve(self, statistic: Statistic) -> Statistic {
        match statistic {
            Statistic::Auto if self.is_a_meter => Statistic::Increase,
            Statistic::Auto if self.is_a_state && !self.is_a_ratio => Statistic::TimeMean,
            Statistic::Auto => Statistic::Mean,
            other => self.scale.map_or(other, |bits| {
                let [factor, offset] = bits.map(f64::from_bits);
                other.of_stored(Scale { factor, offset })
            }),
        }
    }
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
    /// Its values are the readings of another reduction.
    pub is_first_of_two: bool,
}

impl Reduction {
    pub fn basis(&self, statistic: Statistic) -> Basis {
        let is_judged =
            self.rules.is_a_meter || self.statistics.iter().any(|asked| asked.is_of_a_meter());
        match statistic {
            Statistic::Sum if !self.rules.meter.is_register() => Basis::Steps,
            Statistic::Rejected if is_judged => Basis::Steps,
            _ => statistic.basis(),
        }
    }

    pub fn bases(&self) -> impl Iterator<Item = Basis> {
        self.statistics
            .iter()
            .map(|&statistic| self.basis(statistic))
    }

    /// Whether it has a sum of plain readings, which is worth as much as they cover.
    pub fn has_plain_sum(&self) -> bool {
        self.statistics.contains(&Statistic::Sum) && self.basis(Statistic::Sum) != Basis::Steps
    }

    pub fn needs(&self, basis: Basis) -> bool {
        self.bases().any(|needed| needed == basis)
    }

    pub fn histograms(&self) -> impl Iterator<Item = Histogram> {
        self.statistics
            .iter()
            .filter_map(|statistic| match statistic {
                Statistic::Bin(histogram, 0) => Some(*histogram),
                _ => None,
            })
    }

    /// Text is a state, and so is a boolean whose time in a state is asked for.
    pub fn hold_of(&self, field: &Field) -> Hold {
        let asks_for_states = self
            .statistics
            .iter()
            .any(|statistic| statistic.state().is_some());
        self.rules
            .hold
            .of_field(field.kind.is_text() || (asks_for_states && field.kind == CqlType::Boolean))
    }

    pub fn needs_holds(&self) -> bool {
        self.bases().any(Basis::needs_holds)
    }
}

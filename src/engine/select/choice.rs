//! What can be asked, as plain values. A route builds a question, and the engine answers it.

use strum::{EnumString, VariantNames};
use wildmatch::WildMatch;

use crate::catalog::PointKind;
use crate::catalog::series::{Series, SeriesKey};
use crate::meter::kind::{Gaps, MeterKind};
use crate::series::aggregates::question::{Combination, Combine, Reduction, SeriesRules, Stages};
use crate::series::windows::statistic::Statistic;
use crate::table::Field;
use crate::table::cell::CqlType;
use crate::table::rows::SortKey;
use crate::time::grid::Grid;
use crate::time::period::Period;
use crate::time::schedule::Pieces;
use crate::time::zone::Tz;
use crate::time::{Order, TimeRange};

/// A parameter that starts with this names a key column of a table.
pub const KEY_PREFIX: &str = "key.";
/// A parameter or a matcher that starts with this is about a label of the catalog.
pub const LABEL_PREFIX: &str = "label.";

/// The kind of series that a question is about.
#[derive(Clone, Debug, PartialEq)]
pub enum What {
    /// The readings of points, which have the labels `site` and `point`.
    Readings,
    /// The same, of several sites, so that a series' name has its site too.
    ReadingsOfSites,
    /// The latest values of points, which have the same labels.
    Latest,
    /// The events of devices, which have the label `device`.
    Events,
    /// The rows of the table with this name, which have a label for each key column.
    Table(String),
}

impl What {
    pub fn is_readings(&self) -> bool {
        matches!(self, Self::Readings | Self::ReadingsOfSites)
    }

    /// How many leading keys stay out of names and rows. A point's site is known from the question.
    pub fn implied_keys(&self) -> usize {
        usize::from(matches!(self, Self::Readings | Self::Latest))
    }

    /// The parameter that gives a label's values, for messages.
    pub fn parameter_for(&self, label: &str) -> String {
        match self {
            Self::Table(_) => format!("{KEY_PREFIX}{label}"),
            Self::Readings | Self::ReadingsOfSites | Self::Latest | Self::Events => {
                label.to_owned()
            }
        }
    }

    pub fn series_name(&self, key: &SeriesKey) -> String {
        key.texts[self.implied_keys()..].join("/")
    }

    /// The name of one field of a series. It leaves out whatever all of an answer's lines share.
    pub fn line_name(&self, series: &Series, field: &Field) -> String {
        match self {
            Self::Readings | Self::ReadingsOfSites | Self::Latest => series.name.clone(),
            Self::Table(_) if !series.key.keys.is_empty() => {
                format!("{}:{}", series.name, field.name)
            }
            Self::Events | Self::Table(_) => field.name.clone(),
        }
    }
}

/// Accepts the series whose label is one of the names or fits one of the globs.
///
/// A label that no matcher mentions may have any value.
#[derive(Clone, Debug)]
pub struct Matcher {
    pub label: String,
    pub names: Vec<String>,
    pub globs: Vec<WildMatch>,
}

impl Matcher {
    pub fn any_of<'a>(label: &str, names: impl IntoIterator<Item = &'a str>) -> Self {
        let names = names.into_iter().map(str::to_owned).collect();
        Self {
            label: label.to_owned(),
            names,
            globs: Vec::new(),
        }
    }
}

/// The series, fields and rows that a question is about.
#[derive(Clone, Debug)]
pub struct Choice {
    pub what: What,
    pub matchers: Vec<Matcher>,
    /// The names as they were given. With none, the question takes its usual fields.
    pub fields: Vec<String>,
    pub qualities: Qualities,
}

/// The quality codes of the rows to keep. The default keeps every row.
#[derive(Clone, Debug, Default)]
pub struct Qualities {
    /// If there are any, no other code is kept.
    pub only: Vec<i64>,
    pub except: Vec<i64>,
}

impl Qualities {
    pub fn is_filter(&self) -> bool {
        !self.only.is_empty() || !self.except.is_empty()
    }

    /// A row without a code passes no filter.
    pub fn keeps(&self, code: Option<i64>) -> bool {
        let is_listed = |code: i64| self.only.is_empty() || self.only.contains(&code);
        code.is_some_and(|code| is_listed(code) && !self.except.contains(&code))
    }
}

#[derive(Clone, Debug)]
pub struct RowsQuestion {
    pub choice: Choice,
    pub range: TimeRange,
    pub order: Order,
    pub limit: Option<usize>,
    /// The range only bounds a search for the newest rows.
    pub is_tail: bool,
    /// The last row of the page before.
    pub after: Option<SortKey>,
}

#[derive(Clone, Debug)]
pub struct TrendQuestion {
    pub choice: Choice,
    pub range: TimeRange,
    pub width: usize,
    pub gap: Gap,
    pub has_edges: bool,
    pub source: Sources,
}

/// The pause at which a trend's line breaks.
#[derive(Clone, Copy, Debug)]
pub enum Gap {
    Default,
    Never,
    LongerThan(i64),
}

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
}

impl AggregatesQuestion {
    pub fn rules_for(&self, series: &Series, longest_hold: i64) -> SeriesRules {
        let description = series.description.as_deref();
        let own_meter = match description.and_then(|known| known.kind) {
            Some(PointKind::Meter(meter)) => meter,
            _ => MeterKind::default(),
        };
        let hold = self.hold.or(description.and_then(|known| known.hold));
        SeriesRules {
            meter: self.meter.unwrap_or(own_meter),
            hold: hold.unwrap_or(longest_hold).min(longest_hold),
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
        let is_total =
            |statistic: &Statistic| matches!(statistic, Statistic::Sum | Statistic::Increase);
        let has_totals = self.statistics.iter().any(is_total);
        let last = Reduction {
            pieces: Pieces {
                grid: self.grid,
                schedule: self.stages.schedule.clone(),
            },
            statistics: self.statistics.clone(),
            rules,
            gaps: self.gaps,
            fill: self.fill,
            fold: self.stages.fold,
            is_member: is_summed || (self.stages.condenses() && has_totals),
        };
        let Some((statistic, step)) = self.stages.of else {
            return (last, None);
        };
        let mut first = Reduction {
            statistics: vec![statistic],
            fill: Fill::None,
            fold: None,
            is_member: false,
            ..last.clone()
        };
        first.pieces.grid.step = Some(step);
        (first, Some(last))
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

/// What an empty window shows.
#[derive(Clone, Copy, Debug, Default, PartialEq, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Fill {
    #[default]
    None,
    Previous,
}

/// Whether rollups may serve.
#[derive(Clone, Copy, Debug, Default, PartialEq, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Sources {
    #[default]
    Auto,
    Raw,
}

#[derive(Clone, Debug)]
pub struct LatestQuestion {
    pub matchers: Vec<Matcher>,
    /// With a range, the answer is each point's newest reading in it, and not the latest table.
    pub range: Option<TimeRange>,
    pub fresh_since: Option<i64>,
}

/// A question about the journeys of one vehicle.
#[derive(Clone, Debug)]
pub struct VehicleQuestion {
    pub device: String,
    pub range: TimeRange,
    /// Replaces the fleet's setting.
    pub stop: Option<i64>,
}

/// A question about the journeys of many vehicles.
#[derive(Clone, Debug)]
pub struct FleetQuestion {
    pub matchers: Vec<Matcher>,
    pub range: TimeRange,
    /// Replaces the fleet's setting.
    pub stop: Option<i64>,
}

#[derive(Clone, Debug)]
pub struct SummaryQuestion {
    /// The zone that the caller gave. Days are those of `fleet.tz` all the same.
    pub asked_tz: Option<Tz>,
    pub matchers: Vec<Matcher>,
    pub range: TimeRange,
    /// Whole days. `None` makes the range one period.
    pub step: Option<Period>,
    pub source: Sources,
}

#[derive(Clone, Debug)]
pub struct PositionsQuestion {
    pub matchers: Vec<Matcher>,
    /// `None` is now.
    pub at: Option<i64>,
    /// The age of the oldest fix that counts.
    pub within: i64,
    pub fresh_since: Option<i64>,
}

#[derive(Clone, Debug)]
pub struct RankingQuestion {
    pub matchers: Vec<Matcher>,
    pub range: TimeRange,
    pub by: Measure,
}

/// What vehicles are ranked by.
#[derive(Clone, Copy, Debug, Default, PartialEq, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Measure {
    #[default]
    Distance,
    IdleShare,
    #[strum(serialize = "fuel_per_100km")]
    FuelPer100Km,
    Dwell,
    Anomalies,
}

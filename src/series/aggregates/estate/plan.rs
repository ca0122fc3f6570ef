//! Whether blocks can serve a question, and which of their hours it needs.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::engine::read::slice::Slice;
use crate::engine::request::Request;
use crate::meter::kind::MeterKind;
use crate::readings::basis::Basis;
use crate::readings::rhythm::Hold;
use crate::series::aggregates::question::AggregatesQuestion;
use crate::series::aggregates::recipes::Recipes;
use crate::series::aggregates::reducer::WindowsRecipe;
use crate::series::windows::reduction::SeriesRules;
use crate::series::windows::statistic::Statistic;
use crate::tiers::block::{Head, Layer};
use crate::tiers::provenance;
use crate::time::grid::Grid;
use crate::time::period::Period;
use crate::time::zone::Tz;
use crate::time::{HOUR, TimeRange};

/// A site's lines are held whole, so it may have this many windows in all.
const MOST_WINDOWS: usize = 2_000_000;
/// The records of one point, which a pack has in about as many bytes for a year.
const MOST_BYTES_OF_A_POINT: usize = 400_000;
/// Of all the blocks that are being read, at a usual size.
const BYTES_AT_ONCE: usize = 64_000_000;
const USUAL_POINTS: usize = 256;

/// What is needed of one month.
pub struct MonthPlan {
    pub range: TimeRange,
    /// Ascending. They begin and end with its part of the question's range.
    pub edges: Vec<i64>,
    /// Those, and then for a lowest or highest value every hour between them.
    pub wanted: Vec<(Layer, i64)>,
}

impl MonthPlan {
    /// A step across the last edge needs the hour after it.
    pub fn is_known_to(&self, head: &Head) -> bool {
        self.edges
            .last()
            .is_some_and(|&end| end + HOUR <= head.until)
    }
}

pub struct EstatePlan {
    pub(super) request: Request,
    pub(super) question: Arc<AggregatesQuestion>,
    pub(super) recipes: Arc<Recipes>,
    /// For each recipe that blocks can serve, the ends of its pieces.
    pub(super) ends: BTreeMap<SeriesRules, Vec<i64>>,
    pub(super) months: Vec<MonthPlan>,
    pub(super) made_with: i64,
    pub(super) bytes_of_a_point: usize,
    pub(super) at_once: usize,
}

/// `None` if blocks do not have what it needs.
fn ends_of_pieces(recipe: &WindowsRecipe) -> Option<Vec<i64>> {
    use Statistic::{Count, Increase, Max, Mean, Min, Priced, Rate, Sum};
    let reduction = &recipe.reductions.0;
    let (pieces, rules) = (&reduction.pieces, reduction.rules);
    let is_served = recipe.plan.tiers.why_raw.is_none()
        && reduction.statistics.iter().all(|statistic| {
            matches!(
                statistic,
                Count | Sum | Mean | Min | Max | Increase | Rate | Priced(_)
            )
        })
        && (!reduction.needs(Basis::Steps) || rules.meter == MeterKind::Cumulative)
        && (!reduction.has_plain_sum()
            || matches!(rules.hold, Hold::Learned(longest) if longest >= 2 * HOUR));
    let range = Some(pieces.grid.range).filter(|range| is_served && range.from % HOUR == 0)?;
    let ends = std::iter::successors(Some(pieces.end_of(range.from)), |&end| {
        (end < range.to).then(|| pieces.end_of(end))
    });
    ends.map(|end| (end % HOUR == 0).then_some(end)).collect()
}

impl EstatePlan {
    /// Up to `--max-series`, each series' holes are looked at, which takes reads of its own in any case.
    pub fn new(
        request: &Request,
        question: &Arc<AggregatesQuestion>,
        slice: &Slice,
        recipes: &Arc<Recipes>,
    ) -> Option<Arc<Self>> {
        let (series, range, reader) = (slice.series(), slice.range, &request.reader);
        let [field] = &slice.fields[..] else {
            return None;
        };
        let is_large = question.choice.what.is_readings()
            && series.len() > reader.bounds.limits.max_series
            && !range.is_empty();
        // A failed read of a block could not say which points it lacks.
        if !is_large
            || reader.options.is_partial
            || series.iter().any(|series| series.is_computed_over_meters())
        {
            return None;
        }
        let ends: BTreeMap<_, _> = recipes
            .iter()
            .filter_map(|(rules, (_, recipe))| Some((*rules, ends_of_pieces(recipe)?)))
            .collect();
        let needs_extremes = question
            .first_statistics()
            .iter()
            .any(|statistic| matches!(statistic, Statistic::Min | Statistic::Max));
        let all = BTreeSet::from_iter(ends.values().flatten().copied());
        let of_month = |part: TimeRange| {
            let edges = Vec::from_iter(
                [part.from]
                    .into_iter()
                    .chain(all.range(part.from + 1..part.to).copied())
                    .chain([part.to]),
            );
            let hours = (part.from..part.to)
                .step_by(HOUR as usize)
                .filter(|_| needs_extremes)
                .map(|hour| (Layer::Extremes, hour));
            let wanted = edges
                .iter()
                .map(|&edge| (Layer::Edges, edge))
                .chain(hours)
                .collect();
            MonthPlan {
                range: TimeRange::new(
                    Period::MONTH.floor(part.from, Tz::UTC),
                    Period::MONTH.next(part.from, Tz::UTC),
                ),
                edges,
                wanted,
            }
        };
        let largest_site = series
            .chunk_by(|a, b| a.key.keys[0] == b.key.keys[0])
            .map(<[_]>::len)
            .max()?;
        let windows = ends.values().map(Vec::len).max()? * largest_site;
        let too_many_hours = needs_extremes
            && range.len() / HOUR > (MOST_BYTES_OF_A_POINT / Layer::Extremes.record_bytes()) as i64;
        if windows > MOST_WINDOWS || too_many_hours {
            return None;
        }
        let months = Vec::from_iter(
            Grid {
                range,
                step: Some(Period::MONTH),
                tz: Tz::UTC,
            }
            .windows()
            .map(of_month),
        );
        let bytes_of_a_point: usize = months
            .iter()
            .flat_map(|month| &month.wanted)
            .map(|(layer, _)| layer.record_bytes())
            .sum();
        let at_once = (BYTES_AT_ONCE / (bytes_of_a_point * USUAL_POINTS.min(largest_site)))
            .min(MOST_WINDOWS / windows.max(1))
            .max(2);
        let made_with = provenance::of_fields(slice.table(), [field.column]);
        let plan = Self {
            request: request.clone(),
            question: question.clone(),
            recipes: recipes.clone(),
            ends,
            months,
            made_with,
            bytes_of_a_point,
            at_once,
        };
        (bytes_of_a_point <= MOST_BYTES_OF_A_POINT).then(|| Arc::new(plan))
    }
}

//! What a question will read, as a value that takes no I/O to make.

use std::sync::Arc;

use strum::{EnumString, VariantNames};

use super::budget::bounds::Bounds;
use super::select::choice::Qualities;
use crate::answer::error::{Code, Error, Result};
use crate::meter::kind::MeterKind;
use crate::table::Table;
use crate::table::column::Field;
use crate::tiers::tiling::{Tiers, WhyRaw};
use crate::time::grid::Grid;
use crate::time::period::Period;
use crate::time::{DAY, HOUR};

/// Whether rollups may serve.
#[derive(Clone, Copy, Debug, PartialEq, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Sources {
    Auto,
    Raw,
}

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
    /// Enough readings to tell how often the series reports.
    pub has_rhythm: bool,
    /// Enough readings to judge a meter by, and at least those of this many milliseconds.
    pub meter: Option<(MeterKind, i64)>,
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

/// Why no rollup can serve a question, if that is so whatever has been rolled up.
pub fn why_raw(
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
        (
            inputs.fields.iter().any(|field| field.states.is_some()),
            WhyRaw::Text,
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
    pub fn new(mut tiers: Tiers, before: Need, after: Need, inputs: Inputs<'_>) -> Result<Self> {
        let Inputs {
            table,
            series,
            bounds,
            ..
        } = inputs;
        // Real meters have a dozen holes a month, which is too many reads for a large report.
        tiers.trusts_holes = series > bounds.limits.max_series;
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

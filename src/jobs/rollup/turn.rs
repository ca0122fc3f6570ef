//! One turn's work on one table, as stages of units.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::hours::Outcome;
use super::pass::{Extents, Pass, SeriesMonth};
use crate::table::key::SeriesKey;
use crate::tiers::checkpoints::Checkpoint;
use crate::time::TimeRange;

/// With a reading a minute, this is a few million rows: long beside the start of a process, and
/// little to lose to a failure.
const MONTHS_OF_A_UNIT: usize = 64;
/// A month's packs are checked in one small read.
const PACKED_MONTHS_OF_A_UNIT: usize = 2_048;

#[derive(Serialize, Deserialize)]
pub struct Turn {
    pub pass: Pass,
    pub extents: Extents,
    /// Those that are not yet done, in order.
    pub stages: Vec<Stage>,
    pub is_repacking: bool,
    /// What the finished stages did.
    pub outcome: Outcome,
    /// It is kept once every stage is done.
    pub checkpoint: Option<Checkpoint>,
    /// The checkpoint's series that are not yet stored.
    pub unsaved: Vec<Arc<SeriesKey>>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Stage {
    Hours,
    Packs,
    DeviceDays,
}

#[derive(Serialize, Deserialize)]
pub enum Unit {
    /// Months of raw series, to roll up.
    Hours(Vec<SeriesMonth>),
    /// Months of the rollup table's series, to pack.
    Packs(Vec<SeriesMonth>),
    /// Consecutive days of the whole fleet. So the unit can mark them as complete by itself.
    DeviceDays(Vec<TimeRange>),
}

impl Unit {
    pub fn of_hours(months: &[SeriesMonth]) -> Vec<Self> {
        let chunks = months.chunks(MONTHS_OF_A_UNIT);
        chunks.map(|chunk| Self::Hours(chunk.to_vec())).collect()
    }

    pub fn of_packs(months: &[SeriesMonth]) -> Vec<Self> {
        let chunks = months.chunks(PACKED_MONTHS_OF_A_UNIT);
        chunks.map(|chunk| Self::Packs(chunk.to_vec())).collect()
    }

    pub fn steps(&self) -> usize {
        match self {
            Self::Hours(months) | Self::Packs(months) => months.len(),
            Self::DeviceDays(_) => 1,
        }
    }
}

//! How a series is read as a meter.

use strum::{EnumString, IntoStaticStr, VariantArray, VariantNames};

use crate::time::DAY;

/// Readings that are further apart than this make no step.
pub const LONGEST_STEP: i64 = 100 * DAY;

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    EnumString,
    IntoStaticStr,
    VariantArray,
    VariantNames,
)]
#[strum(serialize_all = "snake_case")]
pub enum MeterKind {
    /// It counts up, and a large fall is a reset unless it soon passes.
    #[default]
    Cumulative,
    /// It starts over on a schedule, so every large fall is a reset.
    Resetting,
    /// Its falls are real.
    Net,
    /// Each reading is the use of its own interval.
    Interval,
}

impl MeterKind {
    /// Whether its use lies in the steps between its readings, and not in the readings themselves.
    pub fn is_register(self) -> bool {
        match self {
            Self::Cumulative | Self::Resetting | Self::Net => true,
            Self::Interval => false,
        }
    }

    /// Whether a run of zeros may be a dropout, so that what came before it still matters.
    pub fn looks_past_zeros(self) -> bool {
        match self {
            Self::Cumulative => true,
            Self::Resetting | Self::Net | Self::Interval => false,
        }
    }
}

/// Where a step goes that crosses the edge of a window.
#[derive(Clone, Copy, Debug, PartialEq, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Gaps {
    End,
    Spread,
}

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

/// Where a step goes that crosses the edge of a window.
#[derive(Clone, Copy, Debug, PartialEq, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Gaps {
    End,
    Spread,
}

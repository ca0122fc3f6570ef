//! How a series is read as a meter.

use serde::{Deserialize, Serialize};
use strum::{EnumString, IntoStaticStr, VariantNames};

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
#[derive(Clone, Copy, Debug, Default, PartialEq, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Gaps {
    #[default]
    End,
    Spread,
}

/// A reading's time within its hour, in milliseconds, and its value.
pub type TracedReading = (i64, f64);

/// What a rolled-up hour keeps so that the meter rules can be followed across its edges.
///
/// Whether a fall is a reset shows only in the three readings after it, which may lie in the next
/// hour. So the readings at each end of the hour are kept, and those between are summed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trace {
    /// The hour's count and sum. They show whether another writer has since replaced the row.
    pub of: (i64, f64),
    /// The first readings. The last of them is kept whatever came before the hour.
    pub head: Vec<TracedReading>,
    /// The cumulative steps from the last reading of `head` to the first of `tail`.
    pub between: f64,
    /// The last kept reading, and any fall after it that is still open. It is empty if `head` has
    /// every reading.
    pub tail: Vec<TracedReading>,
    /// The steps of the whole hour, for a meter that resets.
    pub resetting: f64,
}

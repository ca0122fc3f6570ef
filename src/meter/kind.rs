//! How a series is read as a meter.

use strum::{EnumString, IntoStaticStr, VariantArray, VariantNames};

use crate::time::{DAY, HOUR};

/// Readings that are further apart than this make no step.
pub const LONGEST_STEP: i64 = 400 * DAY;
/// A verdict depends on the readings within this time of it. A stretch of equal readings, and a
/// pause between two, take none of it.
pub const HORIZON: i64 = 14 * DAY;
/// Where a meter shows no trouble, the readings of this time after a step settle it.
pub const NEAR: i64 = 6 * HOUR;
/// However sparse a meter is, this many readings are always within both.
pub const NEIGHBOURS: usize = 3;

/// Whether a pause is so much longer than a meter's interval that what follows it says nothing against
/// plain readings before it. So a search need not cross the end of a meter's life.
pub fn is_a_silence(pause: i64, interval: i64) -> bool {
    pause > NEAR.max((NEIGHBOURS as i64 + 1) * interval)
}

/// How one series is read as a meter.
#[derive(Clone, Copy, Debug, Default)]
pub struct MeterRules {
    pub kind: MeterKind,
    /// The most that it can use in an hour. It replaces the limit that would be learned.
    pub max_rate: Option<f64>,
}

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
    /// It counts up.
    #[default]
    Cumulative,
    /// It starts over on a schedule, so a reset is no surprise.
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

    /// How far back its readings always matter. Trouble among those may call for more.
    pub fn usual_reach(self) -> i64 {
        match self {
            Self::Cumulative => HORIZON,
            Self::Resetting | Self::Interval => DAY,
            Self::Net => 0,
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

/// A meter is now and then reset or misread.
const RISES_FOR_EACH_RESET: usize = 100;

/// Whether it has risen this often and hardly ever fallen, as a meter does.
pub fn only_grows(values: &[f64], least_rises: usize) -> bool {
    let known: Vec<f64> = values
        .iter()
        .copied()
        .filter(|value| !value.is_nan())
        .collect();
    let rises = known.windows(2).filter(|pair| pair[1] > pair[0]).count();
    let falls = known.windows(2).filter(|pair| pair[1] < pair[0]).count();
    rises >= least_rises && rises >= RISES_FOR_EACH_RESET * falls
}

//! What a meter's readings come to.

use serde::{Deserialize, Serialize};

use crate::time::TimeRange;

/// The use between two times.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub range: TimeRange,
    /// `None` if nothing says what was used.
    pub amount: Option<f64>,
    pub trust: Trust,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Trust {
    /// Its readings follow each other.
    Read,
    /// Its amount is known, but the readings within it are false or frozen.
    Bridged,
    /// Its amount may be wrong.
    Guessed,
}

/// Something that the judge did not take at face value.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub range: TimeRange,
    pub what: Found,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Found {
    Rejected {
        count: i64,
        first_value: f64,
    },
    NewRegister {
        from: f64,
        to: f64,
    },
    /// The rate after a new register, as a multiple of that before it.
    NewRate(f64),
    LoneRise(f64),
    Frozen,
    /// It has stood still since.
    Stopped,
}

#[derive(Debug, Default)]
pub struct Verdict {
    /// Ascending, and they do not overlap.
    pub steps: Vec<Step>,
    pub findings: Vec<Finding>,
    /// Ascending times, each with the number of readings that were rejected at it or just before.
    pub rejected: Vec<(i64, i64)>,
}

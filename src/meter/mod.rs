//! Which readings of a meter to believe, and its use in each window. `docs/api.md` gives the rules in
//! plain words. Nothing here reads or writes.

pub mod carry;
mod intervals;
pub mod kind;
pub mod notes;
pub mod rolled;
pub mod steps;
pub mod trace;
pub mod windows;

use crate::time::TimeRange;

/// The use between two times.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Step {
    pub range: TimeRange,
    /// `None` if the readings are too far apart to tell.
    pub amount: Option<f64>,
}

/// `None` is no step at all, which differs from steps that add up to zero.
#[inline]
pub fn add_steps(a: Option<f64>, b: Option<f64>) -> Option<f64> {
    a.zip(b).map(|(a, b)| a + b).or(a).or(b)
}

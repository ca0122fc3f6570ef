//! Which readings of a meter to believe, and its use in each window. `docs/api.md` gives the rules in
//! plain words. Nothing here reads or writes.
//!
//! Raw rows and rollups both become `marks`, which a `log` gathers. The `judge` turns them into
//! steps, by the meter's own `pace`, and `windows` shares those out.

mod bridges;
pub mod digest;
mod excursions;
mod freezes;
mod interval_sizes;
mod intervals;
pub mod judge;
pub mod kind;
mod levels;
pub mod log;
pub mod marks;
pub mod notes;
mod pace;
mod resets;
pub mod step;
pub mod windows;

/// `None` is no step at all, which differs from steps that add up to zero.
#[inline]
pub fn add_steps(a: Option<f64>, b: Option<f64>) -> Option<f64> {
    a.zip(b).map(|(a, b)| a + b).or(a).or(b)
}

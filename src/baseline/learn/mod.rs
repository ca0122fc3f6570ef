//! Baselines: numbers in, numbers out. The same numbers always give the same answer.
//!
//! A missing number is NaN. `docs/baselines.md` gives the rules in words.

pub mod anomalies;
mod band;
mod held_out;
pub mod hours;
pub mod model;
pub mod numbers;
mod profile;
pub mod runs;
pub mod trees;
mod weather_model;

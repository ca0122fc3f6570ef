//! Readings to meter steps, and steps to windows. `docs/api.md` gives the rules in plain words.

pub mod carry;
mod intervals;
pub mod kind;
pub mod rolled;
pub mod steps;
pub mod windows;

//! `/expected`: what is normal for a line, learned from its past year.

pub mod expected;
mod file;
pub mod findings;
pub mod hourly;
pub mod known;
pub mod learn;
pub mod notes;
pub mod routes;

//! Each vehicle's totals for a day: their table, summaries and rankings.

mod coverage;
pub mod device_days;
pub mod fingerprint;
mod groups;
pub mod late;
pub mod parked_fuel;
pub mod periods;
pub mod ranking;
pub mod receipt;
pub mod routes;
pub mod summarised;
pub mod summary;
pub mod tally;
pub mod totals;

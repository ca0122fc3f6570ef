//! A file for each kind of question. Each selects, plans, reads and returns a typed answer.

pub mod aggregates;
pub mod catalog_check;
mod emptiness;
pub mod expected;
pub mod explain;
pub mod fleet;
pub mod fleet_health;
pub mod fleet_journeys;
pub mod fleet_summary;
mod hourly;
pub mod journeys;
pub mod latest;
pub mod listings;
pub mod live;
pub mod metrics;
pub mod promql;
pub mod readiness;
mod reduction;
pub mod rows;
pub mod trend;
mod vehicle_names;

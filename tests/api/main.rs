//! Drives the built binary as a user would. Tests that need Cassandra are ignored; `scripts/test`
//! runs them.

mod access_cases;
mod cluster_cases;
mod load_cases;
mod two_centres;
#[macro_use]
mod harness;

mod aggregate_properties;
mod cache;
mod cases;
mod catalog;
mod config;
mod contract;
mod crowd;
mod exports;
mod faults;
mod file_cases;
mod fleet;
mod fleet_reports;
mod keys;
mod layout_properties;
mod layouts;
mod live;
mod load;
mod manual;
mod meter_cases;
mod naive;
mod old_tables;
mod overload;
mod packs;
mod plain_cql;
mod prometheus;
mod proxies;
mod real_data;
mod released;
mod reloading;
mod reports;
mod rollups;
mod row_properties;
mod scheduled_rollups;
mod secured;
mod simulator;
mod table_cases;
mod three_nodes;
mod tombstones;
mod vehicle_cases;
mod zone_rules;

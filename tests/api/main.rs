//! Drives the built binary as a user would. Tests that need Cassandra are ignored; `scripts/test`
//! runs them.

#[macro_use]
mod harness;

mod access_cases;
mod aggregate_properties;
mod cache;
mod cases;
mod catalog;
mod cluster_cases;
mod config;
mod contract;
mod crowd;
mod dirty_meters;
mod exports;
mod faults;
mod file_cases;
mod fleet;
mod fleet_reports;
mod forget;
mod keys;
mod late_cases;
mod layout_properties;
mod layouts;
mod live;
mod load;
mod load_cases;
mod manual;
mod meter_cases;
mod naive;
mod old_tables;
mod overload;
mod packs;
mod panels;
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
mod seals;
mod secured;
mod simulator;
mod statistic_cases;
mod stream;
mod table_cases;
mod three_nodes;
mod tombstones;
mod tracker_faults;
mod two_centres;
mod vehicle_cases;
mod zone_rules;

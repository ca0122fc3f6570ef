//! The latest values of sites and of tables.

pub mod computed;
pub mod encode;
pub mod newest;
pub mod notes;
pub mod overwritten;
pub mod snapshot;
pub mod snapshot_route;
pub mod table_route;
pub mod table_rows;

//! Turns a slice of a table into streams of rows and rollups. Nothing here knows of a scope.

mod archived;
pub mod backfill;
pub mod blocks;
pub mod carry;
pub mod derived;
mod empty_runs;
pub mod expiry;
pub mod findings;
pub mod formula;
pub mod hours;
pub mod look_around;
pub mod newest;
pub mod prefetch;
pub mod presence;
pub mod raw;
pub mod reader;
pub mod seal_cover;
pub mod sealed_rows;
pub mod site_rows;
pub mod slice;
pub mod tiered;

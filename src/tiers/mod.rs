//! The tables that trendgate derives from raw rows, and which tier serves what.
//! `docs/internals/formats.md` has their formats.

pub mod block;
pub mod checkpoints;
pub mod expiry;
pub mod habits;
pub mod holes;
pub mod hourly_rollups;
pub mod pack;
pub mod packed_rollups;
pub mod provenance;
pub mod receipt;
pub mod rolling;
pub mod roster;
pub mod seal;
pub mod sealed_days;
pub mod site_rows;
pub mod tiling;

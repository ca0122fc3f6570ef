//! The tables that trendgate adds beside the user's. `docs/rollups.md` has their formats.

pub mod checkpoints;
pub mod hourly_rollups;
pub mod pack;
pub mod packed_rollups;
pub mod provenance;
pub mod rolling;
pub mod tiling;

//! A site's latest values, as a snapshot and as a live stream.

pub mod encode;
pub mod live;
pub mod live_route;
pub mod newest;
pub mod notes;
pub mod overwritten;
pub mod polls;
pub mod snapshot;
pub mod snapshot_route;

pub mod encode;
pub mod live;
pub mod live_route;
pub mod newest;
pub mod polls;
pub mod snapshot;
pub mod snapshot_route;

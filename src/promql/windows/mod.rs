//! PromQL's sliding windows, as a plan and a reducer for the engine's driver.

pub mod cuts;
pub mod plan;
pub mod sliding;

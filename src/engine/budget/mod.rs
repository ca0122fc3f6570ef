//! How much one request may ask for, and how much may be in progress at once.

pub mod admission;
pub mod bounds;
pub mod capacity;
pub mod estimates;
pub mod heavy;
pub mod limits;
pub mod memory;
pub mod tenants;

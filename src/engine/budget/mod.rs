pub mod admission;
pub mod bounds;
pub mod estimates;
pub mod limits;
pub mod memory;

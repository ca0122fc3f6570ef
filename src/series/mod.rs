pub mod aggregates;
pub mod listings;
pub mod rows;
pub mod trend;
pub mod windows;

//! The routes of any table: its rows, trends and aggregates, and what there is to ask for.

pub mod aggregates;
pub mod listings;
pub mod notes;
pub mod rows;
pub mod states;
pub mod trend;
pub mod windows;

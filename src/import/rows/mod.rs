//! A sheet of readings or events to the rows of a table.

pub mod cells;
pub mod columns;
pub mod lookalikes;
pub mod names;
pub mod options;
pub mod periods;
pub mod plan;
pub mod points;
pub mod reader;
mod repeated_headings;
pub mod repeated_hour;
pub mod sheet;
pub mod splits;
pub mod stated_zone;
pub mod survey;
pub mod times;
pub mod units;
pub mod zones;

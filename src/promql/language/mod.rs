//! Parses and evaluates PromQL. It sees the data only through `Source`.
//!
//! An expression is evaluated once for all of its instants, as a column for each series.

pub mod aggregations;
pub mod binary;
pub mod calls;
pub mod evaluate;
pub mod functions;
pub mod guard;
pub mod labels;
pub mod numbers;
pub mod patterns;
pub mod query;
pub mod range_functions;
#[cfg(test)]
mod real_data;
pub mod selector;
pub mod source;
#[cfg(test)]
mod tests;
mod units;
pub mod vector;

//! Readings to the statistics of windows. A statistic is named in `statistic`, and computed in `totals`.

mod bill;
pub mod fold;
pub mod histogram;
pub mod line;
pub mod reduction;
pub mod runs;
pub mod second_reduction;
pub mod silence;
pub mod statistic;
#[cfg(test)]
mod tests;
pub mod time_filter;
pub mod totals;
pub mod values;

//! Summaries of some numbers. Each passes over NaNs, and is NaN if nothing is left.

use crate::series::windows::statistic::percentile;

/// The squares of smaller numbers can be added up. No instrument reads more.
pub const LARGEST: f64 = 1e100;

fn known(values: impl IntoIterator<Item = f64>) -> impl Iterator<Item = f64> {
    values.into_iter().filter(|value| !value.is_nan())
}

pub fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let (sum, count) =
        known(values).fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}

pub fn root_mean_square(values: impl IntoIterator<Item = f64>) -> f64 {
    mean(values.into_iter().map(|value| value * value)).sqrt()
}

pub fn percentiles<const N: usize>(
    values: impl IntoIterator<Item = f64>,
    percents: [f64; N],
) -> [f64; N] {
    let mut sorted: Vec<f64> = known(values).collect();
    sorted.sort_unstable_by(f64::total_cmp);
    percents.map(|percent| percentile(&sorted, percent).unwrap_or(f64::NAN))
}

pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    percentiles(values, [50.0])[0]
}

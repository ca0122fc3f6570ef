//! Trees on the hour, the weekday and the drivers, over a straight line in each driver.
//!
//! Trees cannot reach beyond what they have seen, such as into a first winter. The lines can.

use super::hours::{Conditions, WEEK, with_values};
use super::trees::{Features, Trees};
use crate::answer::error::Result;

/// The trees may tell fortnights apart, so that a lasting change of level is followed. What began
/// only days ago still stands out.
const ERA: usize = 2 * WEEK;
const FEWEST_HOURS: usize = 48;
/// A line is fitted to the recent weeks most, and trusted only in part.
const HALF_LIFE: f64 = 8.0 * WEEK as f64;
const LEAST_WEIGHT: f64 = 0.1;
const TRUST: f64 = 0.8;

struct Line {
    slope: f64,
    /// A driver beyond these counts as being at them, so that a wild reading does little harm.
    lowest: f64,
    highest: f64,
}

impl Line {
    fn fit(driver: &[f64], values: &[f64], weights: &[f64]) -> Self {
        let total: f64 = weights.iter().sum();
        let weighted_mean = |of_row: &dyn Fn(usize) -> f64| {
            let terms = weights
                .iter()
                .enumerate()
                .map(|(row, weight)| weight * of_row(row));
            terms.sum::<f64>() / total
        };
        let centre = weighted_mean(&|row| driver[row]);
        let level = weighted_mean(&|row| values[row]);
        let variance = weighted_mean(&|row| (driver[row] - centre).powi(2));
        let covariance = weighted_mean(&|row| (driver[row] - centre) * (values[row] - level));
        let lowest = driver.iter().copied().fold(f64::INFINITY, f64::min);
        let highest = driver.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let span = highest - lowest;
        // A span that is only rounding has no slope.
        let varies = span > 1e-9 * centre.abs() && variance.is_normal();
        Self {
            slope: if varies {
                TRUST * covariance / variance
            } else {
                0.0
            },
            lowest: lowest - span,
            highest: highest + span,
        }
    }

    fn at(&self, driver: f64) -> f64 {
        self.slope * (driver.max(self.lowest).min(self.highest) - self.lowest)
    }
}

pub struct WeatherModel {
    /// One for each driver.
    lines: Vec<Line>,
    trees: Trees,
    /// The last hour that it learned from.
    last: usize,
}

fn features(conditions: Conditions<'_>, hours: &[usize], last: usize) -> Features {
    let column = |of_hour: &dyn Fn(usize) -> f64| hours.iter().map(|&hour| of_hour(hour)).collect();
    let mut features = vec![
        column(&|hour| conditions.hour_of_day(hour) as f64),
        column(&|hour| conditions.weekday(hour) as f64),
        column(&|hour| (last.saturating_sub(hour) / ERA) as f64),
    ];
    for values in conditions.drivers.iter().flat_map(|driver| &driver.columns) {
        features.push(column(&|hour| values[hour]));
    }
    features
}

impl WeatherModel {
    /// `None` if too few hours have both a value and every driver.
    pub fn fit(values: &[f64], conditions: Conditions<'_>) -> Result<Option<Self>> {
        let hours: Vec<usize> = with_values(values, 0..values.len())
            .filter(|&hour| conditions.has_drivers(hour))
            .collect();
        let Some(&last) = hours.last().filter(|_| hours.len() >= FEWEST_HOURS) else {
            return Ok(None);
        };
        let recency = |&hour: &usize| LEAST_WEIGHT + (-((last - hour) as f64) / HALF_LIFE).exp2();
        let weights: Vec<f64> = hours.iter().map(recency).collect();
        let mut unexplained: Vec<f64> = hours.iter().map(|&hour| values[hour]).collect();
        let mut lines = Vec::new();
        for driver in conditions.drivers {
            let slow: Vec<f64> = hours.iter().map(|&hour| driver.slow()[hour]).collect();
            let line = Line::fit(&slow, &unexplained, &weights);
            for (value, &slow) in unexplained.iter_mut().zip(&slow) {
                *value -= line.at(slow);
            }
            lines.push(line);
        }
        let features = features(conditions, &hours, last);
        let trees = Trees::fit(&features, &unexplained, &vec![1.0; hours.len()])?;
        Ok(Some(Self { lines, trees, last }))
    }

    /// NaN for an hour that lacks a driver.
    pub fn predict(&self, conditions: Conditions<'_>, hours: &[usize]) -> Vec<f64> {
        let has_drivers = |hour: &usize| conditions.has_drivers(*hour);
        let known: Vec<usize> = hours.iter().copied().filter(has_drivers).collect();
        let of_trees = self.trees.predict(&features(conditions, &known, self.last));
        let mut of_trees = of_trees.into_iter();
        let of_hour = |hour: &usize| {
            if !has_drivers(hour) {
                return f64::NAN;
            }
            let lines = self.lines.iter().zip(conditions.drivers);
            let of_lines: f64 = lines
                .map(|(line, driver)| line.at(driver.slow()[*hour]))
                .sum();
            of_trees.next().map_or(f64::NAN, |value| value + of_lines)
        };
        hours.iter().map(of_hour).collect()
    }
}

//! The functions of a range vector, computed from each of a window's readings.

use super::numbers;
use crate::engine::read::carry::Carry;
use crate::meter::kind::MeterRules;
use crate::promql::windows::cuts::{Instants, Over, Sliding};
use crate::promql::windows::sliding::SlidingWindows;
use crate::readings::Reading;
use crate::readings::feed::Consumer;
use crate::time::SECOND;

#[derive(Clone, Copy, PartialEq)]
pub enum RangeFunction {
    /// A source can give these without handing over every reading.
    Summary(Over),
    First,
    Quantile,
    Changes,
    Resets,
    InstantRate,
    InstantDelta,
    Slope,
    Prediction,
}

/// What a function may need beside the readings, for each instant.
pub struct Arguments<'a> {
    pub instants: Instants,
    pub parameters: &'a [f64],
}

impl Arguments<'_> {
    /// Those of the instants from this one on.
    pub fn from(&self, index: usize) -> Self {
        let instants = Instants {
            first: self.instants.at(index),
            count: self.instants.count - index,
            ..self.instants
        };
        Self {
            instants,
            parameters: &self.parameters[index..],
        }
    }
}

fn seconds(millis: i64) -> f64 {
    millis as f64 / SECOND as f64
}

/// The slope, and the value at `origin`, of the line that fits best.
fn regression(readings: &[Reading], origin: i64) -> Option<(f64, f64)> {
    let [first, _, ..] = readings else {
        return None;
    };
    if first.value.is_finite() && readings.iter().all(|reading| reading.value == first.value) {
        return Some((0.0, first.value));
    }
    let x = |reading: &Reading| seconds(reading.time - origin);
    let mean_x = numbers::mean(readings.iter().map(x));
    let mean_y = numbers::mean(readings.iter().map(|reading| reading.value));
    let covariance = numbers::sum(
        readings
            .iter()
            .map(|reading| (x(reading) - mean_x) * (reading.value - mean_y)),
    );
    let slope =
        covariance / numbers::sum(readings.iter().map(|reading| (x(reading) - mean_x).powi(2)));
    Some((slope, mean_y - slope * mean_x))
}

impl RangeFunction {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "last_over_time" => Self::Summary(Over::Last),
            "present_over_time" | "absent_over_time" => Self::Summary(Over::Present),
            "count_over_time" => Self::Summary(Over::Count),
            "sum_over_time" => Self::Summary(Over::Sum),
            "avg_over_time" => Self::Summary(Over::Mean),
            "min_over_time" => Self::Summary(Over::Min),
            "max_over_time" => Self::Summary(Over::Max),
            "stdvar_over_time" => Self::Summary(Over::Variance),
            "stddev_over_time" => Self::Summary(Over::Stddev),
            "increase" => Self::Summary(Over::Increase),
            "rate" => Self::Summary(Over::Rate),
            "delta" => Self::Summary(Over::Delta),
            "first_over_time" => Self::First,
            "quantile_over_time" => Self::Quantile,
            "changes" => Self::Changes,
            "resets" => Self::Resets,
            "irate" => Self::InstantRate,
            "idelta" => Self::InstantDelta,
            "deriv" => Self::Slope,
            "predict_linear" => Self::Prediction,
            _ => return None,
        })
    }

    /// These give one of the readings as it is.
    pub fn keeps_name(self) -> bool {
        matches!(self, Self::First | Self::Summary(Over::Last))
    }

    /// Whether it counts from the reading before the window.
    pub fn looks_before(self) -> bool {
        matches!(
            self,
            Self::Summary(Over::Increase | Over::Rate | Over::Delta)
        )
    }

    /// Its value for each window of one series.
    pub fn over(
        self,
        readings: &[Reading],
        ends: Instants,
        length: i64,
        arguments: &Arguments<'_>,
    ) -> Vec<Option<f64>> {
        if let Self::Summary(over) = self
            && self.looks_before()
        {
            let sliding = Sliding { ends, length, over };
            let mut windows = SlidingWindows::new(
                sliding,
                sliding.cuts(),
                MeterRules::default(),
                None,
                Carry::default(),
            );
            windows.add_readings(readings);
            return windows.values();
        }
        let value = |(index, end): (usize, i64)| {
            let inside = window(readings, end, length);
            self.of(
                inside,
                arguments.instants.at(index),
                arguments.parameters[index],
            )
        };
        ends.iter().enumerate().map(value).collect()
    }

    fn of(self, readings: &[Reading], now: i64, parameter: f64) -> Option<f64> {
        let (first, last) = readings.first().zip(readings.last())?;
        let values = readings.iter().map(|reading| reading.value);
        let count_pairs = |counts: fn(f64, f64) -> bool| {
            readings
                .windows(2)
                .filter(|pair| counts(pair[0].value, pair[1].value))
                .count() as f64
        };
        let before_last = || {
            readings
                .iter()
                .rev()
                .nth(1)
                .filter(|before| before.time < last.time)
        };
        Some(match self {
            Self::Summary(Over::Last) => last.value,
            Self::Summary(Over::LastTime) => seconds(last.time),
            Self::Summary(Over::Present) => 1.0,
            Self::Summary(Over::Count) => readings.len() as f64,
            Self::Summary(Over::Sum) => numbers::sum(values),
            Self::Summary(Over::Mean) => numbers::mean(values),
            Self::Summary(Over::Min) => numbers::min(values),
            Self::Summary(Over::Max) => numbers::max(values),
            Self::Summary(Over::Variance) => numbers::variance(values),
            Self::Summary(Over::Stddev) => numbers::variance(values).sqrt(),
            Self::Summary(Over::Increase | Over::Rate | Over::Delta) => return None,
            Self::First => first.value,
            Self::Quantile => numbers::quantile(parameter, values),
            Self::Changes => count_pairs(|a, b| a != b && !(a.is_nan() && b.is_nan())),
            Self::Resets => count_pairs(|a, b| b < a),
            Self::InstantDelta => last.value - before_last()?.value,
            Self::InstantRate => {
                let before = before_last()?;
                let rise = if last.value < before.value {
                    last.value
                } else {
                    last.value - before.value
                };
                rise / seconds(last.time - before.time)
            }
            Self::Slope => regression(readings, first.time)?.0,
            Self::Prediction => {
                let (slope, value_now) = regression(readings, now)?;
                value_now + slope * parameter
            }
        })
    }
}

/// The readings after `end - length`, up to and including `end`.
pub fn window(readings: &[Reading], end: i64, length: i64) -> &[Reading] {
    let after = |time: i64| readings.partition_point(|reading| reading.time <= time);
    &readings[after(end - length)..after(end)]
}

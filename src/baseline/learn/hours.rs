//! Consecutive hours, and all that a model may know of each.

use std::ops::Range;

use super::numbers::{LARGEST, mean};

/// These count hours, unlike the lengths of `model::time`.
pub const DAY: usize = 24;
pub const WEEK: usize = 7 * DAY;
/// A weather station may report only this often, in hours.
const DRIVER_HOLD: usize = 3;
/// A building warms and cools slowly, so the last days' weather counts too.
const TRAILING_HOURS: [usize; 2] = [DAY, 3 * DAY];

/// Something that explains a series, such as the outdoor temperature.
pub struct Driver {
    /// The hour's value, and its trailing means. All are NaN where the first is.
    pub columns: [Vec<f64>; 3],
}

/// NaN for a value that no model could do sums with.
pub fn usable(value: f64) -> f64 {
    if value.abs() < LARGEST {
        value
    } else {
        f64::NAN
    }
}

impl Driver {
    /// Each hour's columns depend only on that hour and earlier ones.
    pub fn new(values: &[f64]) -> Self {
        let held = |hour: usize| {
            let recent = values[hour.saturating_sub(DRIVER_HOLD)..=hour].iter().rev();
            let mut recent = recent.map(|&value| usable(value));
            recent.find(|value| !value.is_nan()).unwrap_or(f64::NAN)
        };
        let held: Vec<f64> = (0..values.len()).map(held).collect();
        let [day, days] = TRAILING_HOURS.map(|hours| trailing_means(&held, hours));
        Self {
            columns: [held, day, days],
        }
    }

    pub fn is_known(&self, hour: usize) -> bool {
        !self.columns[0][hour].is_nan()
    }

    /// Its mean over the last three days.
    pub fn slow(&self) -> &[f64] {
        &self.columns[2]
    }
}

fn trailing_means(values: &[f64], hours: usize) -> Vec<f64> {
    let mean_until = |hour: usize| {
        if values[hour].is_nan() {
            return f64::NAN;
        }
        mean(
            values[(hour + 1).saturating_sub(hours)..=hour]
                .iter()
                .copied(),
        )
    };
    (0..values.len()).map(mean_until).collect()
}

/// Every slice has an item for each hour.
#[derive(Clone, Copy)]
pub struct Conditions<'a> {
    /// The local hour of the week, from Monday's first.
    pub slots: &'a [u8],
    pub drivers: &'a [&'a Driver],
}

impl Conditions<'_> {
    pub fn hour_of_day(&self, hour: usize) -> usize {
        usize::from(self.slots[hour]) % DAY
    }

    pub fn weekday(&self, hour: usize) -> usize {
        usize::from(self.slots[hour]) / DAY
    }

    pub fn has_drivers(&self, hour: usize) -> bool {
        self.drivers.iter().all(|driver| driver.is_known(hour))
    }
}

/// Those of some hours that have a value.
pub fn with_values(values: &[f64], hours: Range<usize>) -> impl DoubleEndedIterator<Item = usize> {
    hours.filter(|&hour| !values[hour].is_nan())
}

//! The statistics that depend only on some readings, and how two sets of them join.

use std::hint::select_unpredictable;

use super::Reading;

/// The first, last, lowest and highest of some readings; the earliest on a tie.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Extremes {
    pub first: Reading,
    pub last: Reading,
    pub min: Reading,
    pub max: Reading,
}

impl Extremes {
    /// Whether they lie as those of real readings do. Stored ones may not.
    #[inline]
    pub fn are_in_order(&self) -> bool {
        let span = self.first.time..=self.last.time;
        span.contains(&self.min.time) && span.contains(&self.max.time)
    }

    pub fn readings(&self) -> [Reading; 4] {
        [self.first, self.min, self.max, self.last]
    }
}

/// The statistics that depend only on the readings of a range of time. All but `count` need a
/// reading.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Summary {
    pub count: i64,
    pub extremes: Extremes,
    pub sum: f64,
    /// The sum of squared deviations from the mean.
    pub m2: f64,
    /// The sums of sines and cosines, for a heading.
    pub direction: Option<(f64, f64)>,
}

/// Below this length per reading, the sum of the directions is rounding noise.
const CANCELLED: f64 = 1e-9;

/// The heading of summed sines and cosines, in degrees. `None` where the directions cancel.
pub fn mean_direction((sines, cosines): (f64, f64), weight: f64) -> Option<f64> {
    if sines.hypot(cosines) <= CANCELLED * weight {
        return None;
    }
    // Rounding keeps a hair west of north from becoming 359.99999999999994 or 360.
    let degrees = (sines.atan2(cosines).to_degrees() * 1e10).round() / 1e10;
    // Adding zero turns a negative zero into a plain one.
    Some((degrees + 0.0).rem_euclid(360.0))
}

impl Extremes {
    #[inline]
    pub fn of(readings: &[Reading]) -> Option<Self> {
        let (&first, &last) = readings.first().zip(readings.last())?;
        // Noise would make the processor guess a branch wrong, so this has none.
        let (mut lowest, mut highest) = ((0, first.value), (0, first.value));
        for (index, &Reading { value, .. }) in readings.iter().enumerate() {
            lowest.0 = select_unpredictable(value < lowest.1, index, lowest.0);
            lowest.1 = if value < lowest.1 { value } else { lowest.1 };
            highest.0 = select_unpredictable(value > highest.1, index, highest.0);
            highest.1 = if value > highest.1 { value } else { highest.1 };
        }
        Some(Self {
            first,
            last,
            min: readings[lowest.0],
            max: readings[highest.0],
        })
    }

    pub fn extend(&mut self, later: &Self) {
        self.last = later.last;
        if later.min.value < self.min.value {
            self.min = later.min;
        }
        if later.max.value > self.max.value {
            self.max = later.max;
        }
    }
}

impl Summary {
    pub fn of(readings: &[Reading], is_circular: bool) -> Self {
        let Some(extremes) = Extremes::of(readings) else {
            return Self::default();
        };
        let values = || readings.iter().map(|reading| reading.value);
        let sum: f64 = values().sum();
        let mean = sum / readings.len() as f64;
        let add = |(sines, cosines): (f64, f64), degrees: f64| {
            let (sine, cosine) = degrees.to_radians().sin_cos();
            (sines + sine, cosines + cosine)
        };
        Self {
            count: readings.len() as i64,
            extremes,
            sum,
            m2: values().map(|value| (value - mean).powi(2)).sum(),
            direction: is_circular.then(|| values().fold((0.0, 0.0), add)),
        }
    }

    #[inline]
    pub fn extend(&mut self, later: &Self) {
        if self.count == 0 {
            *self = *later;
        } else if later.count > 0 {
            let own = self.count as f64;
            let added = later.count as f64;
            // Chan's formula, which stays exact for a small spread about a large mean.
            self.m2 += later.m2
                + (later.sum / added - self.sum / own).powi(2) * own * added / (own + added);
            self.count = self.count.saturating_add(later.count);
            self.sum += later.sum;
            self.extremes.extend(&later.extremes);
            self.direction = self
                .direction
                .zip(later.direction)
                .map(|(a, b)| (a.0 + b.0, a.1 + b.1));
        }
    }

    /// For a caller that needs only the count and the extremes.
    #[inline]
    pub fn without_sums(readings: &[Reading]) -> Self {
        Self {
            count: readings.len() as i64,
            extremes: Extremes::of(readings).unwrap_or_default(),
            ..Self::default()
        }
    }

    pub fn mean(&self) -> Option<f64> {
        match self.direction {
            _ if self.count == 0 => None,
            None => Some(self.sum / self.count as f64),
            Some(sums) => mean_direction(sums, self.count as f64),
        }
    }

    pub fn stddev(&self) -> Option<f64> {
        (self.count > 1).then(|| (self.m2 / (self.count - 1) as f64).sqrt())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::{readings, seeded, small_values};

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_small_spread_about_a_large_mean_survives_joining(
            small in readings(small_values()),
            page_rows in 1..9usize,
        ) {
            prop_assume!(small.len() > 1);
            let mut summary = Summary::default();
            for page in small.chunks(page_rows) {
                let mut page = page.to_vec();
                page.iter_mut().for_each(|reading| reading.value += 1e8);
                summary.extend(&Summary::of(&page, false));
            }
            let count = small.len() as f64;
            let mean = small.iter().map(|reading| reading.value).sum::<f64>() / count;
            let squares: f64 = small.iter().map(|reading| (reading.value - mean).powi(2)).sum();
            prop_assert!((summary.mean().unwrap() - 1e8 - mean).abs() < 1e-6);
            prop_assert!((summary.stddev().unwrap() - (squares / (count - 1.0)).sqrt()).abs() < 1e-6);
        }
    }

    #[test]
    fn headings_wrap_round_north_and_can_cancel() {
        let mean = |degrees: [f64; 2]| {
            Summary::of(&degrees.map(|value| Reading { time: 0, value }), true).mean()
        };
        assert_eq!(mean([355.0, 15.0]), Some(5.0));
        assert_eq!(mean([350.0, 10.0]), Some(0.0));
        assert_eq!(mean([90.0, 270.0]), None);
    }
}

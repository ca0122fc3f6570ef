//! The statistics that depend only on the readings of a stretch, and how two stretches join.

use crate::model::rollup::{Extremes, Reading, Summary};

/// Below this length per reading, the sum of the directions is rounding noise.
const CANCELLED: f64 = 1e-9;

impl Extremes {
    pub fn of(readings: &[Reading]) -> Option<Self> {
        let (&first, &last) = readings.first().zip(readings.last())?;
        let (mut min, mut max) = (first, first);
        for &reading in readings {
            if reading.value < min.value {
                min = reading;
            } else if reading.value > max.value {
                max = reading;
            }
        }
        Some(Self { first, last, min, max })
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
        let Some(extremes) = Extremes::of(readings) else { return Self::default() };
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

    pub fn extend(&mut self, later: &Self) {
        if self.count == 0 {
            *self = *later;
        } else if later.count > 0 {
            let (own, added) = (self.count as f64, later.count as f64);
            // Chan's formula, which stays exact for a small spread about a large mean.
            self.m2 += later.m2 + (later.sum / added - self.sum / own).powi(2) * own * added / (own + added);
            self.count = self.count.saturating_add(later.count);
            self.sum += later.sum;
            self.extremes.extend(&later.extremes);
            self.direction = self.direction.zip(later.direction).map(|(a, b)| (a.0 + b.0, a.1 + b.1));
        }
    }

    pub fn mean(&self) -> Option<f64> {
        match self.direction {
            _ if self.count == 0 => None,
            None => Some(self.sum / self.count as f64),
            Some((sines, cosines)) => (sines.hypot(cosines) > CANCELLED * self.count as f64).then(|| {
                // Rounding keeps a hair west of north from becoming 359.99999999999994 or 360.
                ((sines.atan2(cosines).to_degrees() * 1e10).round() / 1e10 + 0.0).rem_euclid(360.0)
            }),
        }
    }

    pub fn stddev(&self) -> Option<f64> {
        (self.count > 1).then(|| (self.m2 / (self.count - 1) as f64).sqrt())
    }
}

//! Values weighted by how long they hold.

use super::basis::Threshold;
use super::hour::Hour;
use super::summary::mean_direction;

/// The time for which values were beyond a threshold, and by how much.
#[derive(Clone, Copy, Debug)]
pub struct Beyond {
    pub threshold: Threshold,
    pub millis: i64,
    /// The sum of each excess times the milliseconds that it holds.
    pub area: f64,
}

impl Beyond {
    #[inline]
    fn add(&mut self, value: f64, millis: i64) {
        let excess = self.threshold.excess(value);
        if excess > 0.0 {
            self.millis += millis;
            self.area += excess * millis as f64;
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Held {
    pub millis: i64,
    pub beyond: Vec<Beyond>,
    /// The sum of each value times the milliseconds that it holds.
    pub area: f64,
    /// The same for the sines and cosines, if the values are headings.
    pub direction_area: Option<(f64, f64)>,
}

impl Held {
    pub fn new(is_circular: bool) -> Self {
        Self {
            millis: 0,
            beyond: Vec::new(),
            area: 0.0,
            direction_area: is_circular.then_some((0.0, 0.0)),
        }
    }

    pub fn watching(mut self, thresholds: impl Iterator<Item = Threshold>) -> Self {
        self.beyond.extend(thresholds.map(|threshold| Beyond {
            threshold,
            millis: 0,
            area: 0.0,
        }));
        self
    }

    /// Both must watch the same thresholds.
    pub fn extend(&mut self, other: &Self) {
        self.millis += other.millis;
        self.area += other.area;
        let directions = self.direction_area.zip(other.direction_area);
        self.direction_area = directions.map(|(a, b)| (a.0 + b.0, a.1 + b.1));
        for (own, other) in self.beyond.iter_mut().zip(&other.beyond) {
            own.millis += other.millis;
            own.area += other.area;
        }
    }

    #[inline]
    pub fn add(&mut self, value: f64, millis: i64) {
        for beyond in &mut self.beyond {
            beyond.add(value, millis);
        }
        self.millis += millis;
        self.area += value * millis as f64;
        if let Some((sines, cosines)) = &mut self.direction_area {
            let (sine, cosine) = value.to_radians().sin_cos();
            *sines += sine * millis as f64;
            *cosines += cosine * millis as f64;
        }
    }

    /// Adds the holds from an hour's first reading to its last. Returns whether that was exact.
    ///
    /// An older rollup of headings does not say how long each held, so they count alike.
    pub fn add_hour(&mut self, hour: &Hour) -> bool {
        let extremes = hour.summary.extremes;
        let millis = extremes.last.time - extremes.first.time;
        self.millis += millis;
        self.area += hour.area;
        // An hour serves only if its readings all lie on one side, so its mean stands for them. The
        // clamp keeps rounding from moving that across.
        let mean = (hour.area / millis.max(1) as f64)
            .max(extremes.min.value)
            .min(extremes.max.value);
        for beyond in &mut self.beyond {
            beyond.add(mean, millis);
        }
        let Some((sines, cosines)) = &mut self.direction_area else {
            return true;
        };
        let each = millis as f64 / hour.summary.count as f64;
        let alike = hour
            .summary
            .direction
            .map(|sums| (sums.0 * each, sums.1 * each));
        let added = hour.direction_area.or(alike).unwrap_or_default();
        *sines += added.0;
        *cosines += added.1;
        hour.direction_area.is_some() || extremes.min.value == extremes.max.value
    }

    pub fn mean(&self) -> Option<f64> {
        match self.direction_area {
            _ if self.millis == 0 => None,
            None => Some(self.area / self.millis as f64),
            Some(areas) => mean_direction(areas, self.millis as f64),
        }
    }
}

//! How many readings lie in each of some equal bins.

use std::str::FromStr;

use crate::readings::Reading;
use crate::table::cell::CqlType;

const MOST_BINS: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Histogram {
    from: f64,
    to: f64,
    bins: usize,
}

/// From such a text as `400:1400:10`.
impl FromStr for Histogram {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parsed = || {
            let [from, to, bins] = Vec::from_iter(text.split(':').map(str::trim))
                .try_into()
                .ok()?;
            Some(Self {
                from: from.parse().ok()?,
                to: to.parse().ok()?,
                bins: bins.parse().ok()?,
            })
        };
        let is_sound = |Self { from, to, bins }: &Self| {
            (1..=MOST_BINS).contains(bins)
                && from < to
                && (from.abs().max(to.abs()) * *bins as f64 * 2.0).is_finite()
        };
        parsed().filter(is_sound).ok_or_else(|| {
            format!("use histogram:FROM:TO:BINS, with FROM below TO and 1 to {MOST_BINS} bins")
        })
    }
}

impl Histogram {
    pub fn with_ends(self, moved: impl Fn(f64) -> f64) -> Self {
        Self {
            from: moved(self.from),
            to: moved(self.to),
            ..self
        }
    }

    /// Its bins, with one before and one after them.
    pub fn count_of_places(self) -> usize {
        self.bins + 2
    }
}

/// Counts the readings of one field.
#[derive(Clone)]
pub struct Binner {
    pub histogram: Histogram,
    /// Ascending. A reading on an edge belongs above it.
    edges: Vec<f64>,
}

impl Binner {
    /// An edge is as a column of this type would store it, so that a reading of 0.3 lies in the bin from 0.3.
    pub fn new(histogram: Histogram, kind: CqlType) -> Self {
        let Histogram { from, to, bins } = histogram;
        let edge = |index: usize| {
            let computed = (from * (bins - index) as f64 + to * index as f64) / bins as f64;
            let edge = format!("{computed:.14e}").parse().unwrap_or(computed);
            if kind == CqlType::Float {
                f64::from(edge as f32)
            } else {
                edge
            }
        };
        Self {
            histogram,
            edges: (0..=bins).map(edge).collect(),
        }
    }

    pub fn count(&self, readings: &[Reading], counts: &mut Vec<i64>) {
        counts.resize(self.histogram.count_of_places(), 0);
        for reading in readings {
            counts[self.edges.partition_point(|&edge| edge <= reading.value)] += 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reading_on_an_edge_lies_above_it_as_it_is_written() {
        for (kind, stored) in [
            (CqlType::Double, (|value| value) as fn(f64) -> f64),
            (CqlType::Float, |value| f64::from(value as f32)),
        ] {
            let readings = [0.09, 0.1, 0.3, 0.6, 0.7, 0.79, 0.8, 9.0].map(|value| Reading {
                time: 0,
                value: stored(value),
            });
            let mut counts = Vec::new();
            Binner::new("0.1:0.8:7".parse().unwrap(), kind).count(&readings, &mut counts);
            assert_eq!(counts, [1, 1, 0, 1, 0, 0, 1, 2, 2]);
        }
    }
}

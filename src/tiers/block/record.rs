//! What a block has of one point at one hour.

use bytes::{Buf, BufMut};

use crate::readings::Reading;

pub const EDGE_BYTES: usize = 44;
/// The lowest and the highest reading of the hour.
pub const EXTREMES_BYTES: usize = 16;

/// A sum with its rounding error apart, so that one huge reading does not drown all the later ones.
#[derive(Clone, Copy, Default)]
pub struct RunningSum {
    rounded: f64,
    error: f64,
}

impl RunningSum {
    pub fn add(&mut self, value: f64) {
        let sum = self.rounded + value;
        let (larger, smaller) = if self.rounded.abs() >= value.abs() {
            (self.rounded, value)
        } else {
            (value, self.rounded)
        };
        self.error += (larger - sum) + smaller;
        self.rounded = sum;
    }

    pub fn since(self, earlier: Self) -> f64 {
        (self.rounded - earlier.rounded) + (self.error - earlier.error)
    }

    pub fn is_finite(self) -> bool {
        self.rounded.is_finite()
    }
}

#[derive(Clone, Copy, Default)]
pub struct Edge {
    /// Of the month's readings before it.
    pub count: u32,
    pub sum: RunningSum,
    /// The nearest readings before it, and at or after it, unless they are over 49 days away.
    pub before: Option<Reading>,
    pub after: Option<Reading>,
}

impl Edge {
    pub fn write(&self, time: i64, mut out: &mut [u8]) {
        out.put_u32_le(self.count);
        out.put_f64_le(self.sum.rounded);
        out.put_f64_le(self.sum.error);
        for reading in [self.before, self.after] {
            out.put_u32_le(
                reading
                    .and_then(|reading| reading.time.abs_diff(time).try_into().ok())
                    .unwrap_or(u32::MAX),
            );
            out.put_f64_le(reading.map_or(0.0, |reading| reading.value));
        }
    }

    #[inline]
    pub fn read(time: i64, bytes: &[u8; EDGE_BYTES]) -> Self {
        let mut bytes = &bytes[..];
        let (count, sum) = (
            bytes.get_u32_le(),
            RunningSum {
                rounded: bytes.get_f64_le(),
                error: bytes.get_f64_le(),
            },
        );
        let [before, after] = [-1, 1].map(|side: i64| {
            let (distance, value) = (bytes.get_u32_le(), bytes.get_f64_le());
            (distance != u32::MAX).then_some(Reading {
                time: time + side * i64::from(distance),
                value,
            })
        });
        Self {
            count,
            sum,
            before,
            after,
        }
    }
}

/// An hour with no reading has infinities, which any value beats.
pub fn write_extremes(extremes: Option<(f64, f64)>, mut out: &mut [u8]) {
    let (min, max) = extremes.unwrap_or((f64::INFINITY, f64::NEG_INFINITY));
    out.put_f64_le(min);
    out.put_f64_le(max);
}

#[inline]
pub fn read_extremes(bytes: &[u8; EXTREMES_BYTES]) -> (f64, f64) {
    let mut bytes = &bytes[..];
    (bytes.get_f64_le(), bytes.get_f64_le())
}

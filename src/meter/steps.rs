//! The steps that a meter's readings make.

use super::Step;
use super::intervals::Intervals;
use super::kind::{LONGEST_STEP, MeterKind};
use crate::readings::Reading;
use crate::time::TimeRange;

/// A fall of more than this share of the reading is a reset or a dip.
const LARGE_FALL: f64 = 0.1;
/// A dip has at most this many readings.
pub const LONGEST_DIP: usize = 3;

pub fn is_large_fall(before: Reading, after: Reading) -> bool {
    before.value - after.value > LARGE_FALL * before.value.abs()
}

/// A logger that cannot reach its meter writes zeros. They are dropped after a positive reading.
#[derive(Clone, Copy, Debug, Default)]
pub struct ZeroFilter {
    /// The time of the last reading, if the last one that passed was positive.
    positive_until: Option<i64>,
}

impl ZeroFilter {
    #[inline]
    pub fn passes(&mut self, reading: Reading) -> bool {
        let follows_positive = self
            .positive_until
            .is_some_and(|time| reading.time - time <= LONGEST_STEP);
        let is_dropped = reading.value == 0.0 && follows_positive;
        self.positive_until = (is_dropped || reading.value > 0.0).then_some(reading.time);
        !is_dropped
    }
}

/// Takes readings in ascending time, and gives each step as soon as it is certain.
#[derive(Clone, Debug)]
pub struct Meter {
    kind: MeterKind,
    zeros: ZeroFilter,
    /// The reading at which the last step ended.
    kept: Option<Reading>,
    /// The readings since a large fall, while it may still turn out to be a dip.
    fallen: Vec<Reading>,
    intervals: Intervals,
}

impl Meter {
    pub fn new(kind: MeterKind) -> Self {
        Self {
            kind,
            zeros: ZeroFilter::default(),
            kept: None,
            fallen: Vec::new(),
            intervals: Intervals::default(),
        }
    }

    pub fn kind(&self) -> MeterKind {
        self.kind
    }

    pub fn kept(&self) -> Option<Reading> {
        self.kept
    }

    pub fn fallen(&self) -> &[Reading] {
        &self.fallen
    }

    /// Whether a fall that happened at or before this time still waits for later readings.
    pub fn doubts_fall_by(&self, time: i64) -> bool {
        self.fallen.first().is_some_and(|fall| fall.time <= time)
    }

    #[inline]
    pub fn add(&mut self, reading: Reading, out: &mut impl FnMut(Step)) {
        match self.kind {
            MeterKind::Cumulative => {
                if self.zeros.passes(reading) {
                    self.judge(reading, out);
                }
            }
            MeterKind::Resetting => {
                let is_reset = self.kept.is_some_and(|kept| is_large_fall(kept, reading));
                let amount = if is_reset {
                    reading.value
                } else {
                    self.rise_to(reading)
                };
                self.step_to(reading, amount, out);
            }
            MeterKind::Net => self.step_to(reading, self.rise_to(reading), out),
            MeterKind::Interval => {
                self.intervals.add(reading, out);
                self.kept = Some(reading);
            }
        }
    }

    /// Goes on to a reading that is known to be kept, with the sum of the steps on the way.
    pub fn jump(&mut self, to: Reading, amount: f64, out: &mut impl FnMut(Step)) {
        self.finish(out);
        self.zeros = ZeroFilter::default();
        self.zeros.passes(to);
        self.step_to(to, amount, out);
    }

    /// Gives the steps that are still open. With no more readings, a fall counts as a reset.
    pub fn finish(&mut self, out: &mut impl FnMut(Step)) {
        while !self.fallen.is_empty() {
            self.confirm_reset(out);
        }
        self.intervals.finish(out);
    }

    #[inline]
    fn judge(&mut self, reading: Reading, out: &mut impl FnMut(Step)) {
        let Some(kept) = self.kept else {
            self.kept = Some(reading);
            return;
        };
        let is_near = reading.time - kept.time <= LONGEST_STEP;
        if self.fallen.is_empty() {
            if is_near && is_large_fall(kept, reading) {
                self.fallen.push(reading);
            } else {
                self.step_to(reading, self.rise_to(reading), out);
            }
        } else if is_near && reading.value >= kept.value {
            // The meter is back, so the readings since the fall were a dip.
            self.fallen.clear();
            self.step_to(reading, self.rise_to(reading), out);
        } else {
            self.fallen.push(reading);
            if !is_near || self.fallen.len() > LONGEST_DIP {
                self.confirm_reset(out);
            }
        }
    }

    /// The step to the fall is its new value. The readings after it are judged afresh.
    fn confirm_reset(&mut self, out: &mut impl FnMut(Step)) {
        let mut fallen = std::mem::take(&mut self.fallen).into_iter();
        if let Some(reset) = fallen.next() {
            self.step_to(reset, reset.value, out);
        }
        for reading in fallen {
            self.judge(reading, out);
        }
    }

    #[inline]
    fn rise_to(&self, reading: Reading) -> f64 {
        self.kept.map_or(0.0, |kept| reading.value - kept.value)
    }

    #[inline]
    fn step_to(&mut self, reading: Reading, amount: f64, out: &mut impl FnMut(Step)) {
        if let Some(before) = self.kept.replace(reading) {
            let range = TimeRange::new(before.time, reading.time);
            out(Step {
                range,
                amount: (range.len() <= LONGEST_STEP).then_some(amount),
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::time::DAY;

    fn amounts(kind: MeterKind, spacing: i64, values: &[f64]) -> Vec<Option<f64>> {
        let mut meter = Meter::new(kind);
        let mut amounts = Vec::new();
        let mut out = |step: Step| amounts.push(step.amount);
        for (n, &value) in (0..).zip(values) {
            meter.add(
                Reading {
                    time: n * spacing,
                    value,
                },
                &mut out,
            );
        }
        meter.finish(&mut out);
        amounts
    }

    #[test]
    fn a_cumulative_meter_tells_jitter_dips_zeros_and_resets_apart() {
        for (values, expected) in [
            (&[500.0, 499.0, 502.0][..], &[-1.0, 3.0][..]),
            (&[500.0, 0.0, 0.0, 0.0, 0.0, 501.0], &[1.0]),
            (&[500.0, 2.0, 3.0, 4.0, 500.0], &[0.0]),
            (&[500.0, 2.0, 0.0, 3.0, 4.0, 501.0], &[1.0]),
            (
                &[500.0, 2.0, 3.0, 4.0, 5.0, 501.0],
                &[2.0, 1.0, 1.0, 1.0, 496.0],
            ),
            (&[500.0, 20.0, 1.0, 21.0, 22.0], &[20.0, 1.0, 1.0]),
            (&[500.0, 2.0], &[2.0]),
        ] {
            let expected: Vec<_> = expected.iter().copied().map(Some).collect();
            assert_eq!(
                amounts(MeterKind::Cumulative, 1, values),
                expected,
                "{values:?}"
            );
        }
    }

    #[test]
    fn a_step_is_at_most_a_hundred_days_long() {
        for kind in [MeterKind::Cumulative, MeterKind::Resetting, MeterKind::Net] {
            assert_eq!(amounts(kind, 100 * DAY, &[1.0, 3.0]), [Some(2.0)]);
            assert_eq!(amounts(kind, 100 * DAY + 1, &[1.0, 3.0]), [None]);
        }
    }
}

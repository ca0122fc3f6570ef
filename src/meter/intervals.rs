//! The judge of an interval meter, each of whose readings is the use until the next.

use super::interval_sizes::{Size, Sizes, peak};
use super::kind::{LONGEST_STEP, MeterRules};
use super::step::{Finding, Found, Step, Trust, Verdict};
use crate::readings::summary::Summary;
use crate::time::{HOUR, TimeRange, floor_to};

/// A pause of this many times the usual one means that readings are missing.
const MISSED_READING: f64 = 1.9;

/// The mean time between a stretch's own readings.
fn spacing(
    Summary {
        count, extremes, ..
    }: &Summary,
) -> Option<i64> {
    let span = extremes.last.time - extremes.first.time;
    (span > 0).then(|| span / (count - 1).max(1))
}

/// The time that the last reading of a stretch covers.
fn last_interval(stretches: &[Summary], index: usize) -> i64 {
    let pause_after = |index: usize| {
        Some(stretches.get(index + 1)?.extremes.first.time - stretches[index].extremes.last.time)
    };
    // The pause before may be an outage too.
    let before = || {
        (index.saturating_sub(2)..index)
            .filter_map(pause_after)
            .min()
    };
    let usual = spacing(&stretches[index])
        .or_else(before)
        .or_else(|| pause_after(index + 1));
    let is_an_outage =
        |pause: &i64| usual.is_some_and(|usual| *pause as f64 >= MISSED_READING * usual as f64);
    pause_after(index)
        .filter(|pause| !is_an_outage(pause))
        .or(usual)
        .unwrap_or(1)
        .max(1)
}

/// The end of the time that a stretch's other readings cover. It comes early if there are fewer of
/// them than in the stretches on both sides.
fn end_of_the_others(stretches: &[Summary], index: usize) -> i64 {
    let Summary {
        count, extremes, ..
    } = &stretches[index];
    let beside = |index: usize| stretches.get(index).and_then(spacing);
    let usual = beside(index.wrapping_sub(1))
        .zip(beside(index + 1))
        .filter(|(a, b)| 20 * (a - b).abs() <= *a);
    let end = |(usual, _): (i64, i64)| {
        let end = extremes
            .first
            .time
            .saturating_add(usual.saturating_mul(count - 1));
        (extremes.last.time - end > usual / 2).then_some(end)
    };
    usual.and_then(end).unwrap_or(extremes.last.time)
}

struct Judge<'a> {
    stretches: &'a [Summary],
    sizes: Sizes<'a>,
    verdict: Verdict,
}

impl Judge<'_> {
    fn add(&mut self, from: i64, to: i64, amount: f64, trust: Trust) {
        let range = TimeRange::new(from, to);
        self.verdict.steps.push(Step {
            range,
            amount: (range.len() <= LONGEST_STEP).then_some(amount),
            trust,
        });
    }

    fn note(&mut self, from: i64, to: i64, what: Found) {
        self.verdict.findings.push(Finding {
            range: TimeRange::new(from, to),
            what,
        });
    }

    fn count(&mut self, index: usize, interval: i64, trust: Trust) {
        let Summary { extremes, sum, .. } = self.stretches[index];
        let (first, last) = (extremes.first, extremes.last);
        if first.time == last.time {
            return self.add(last.time, last.time + interval, sum, trust);
        }
        self.add(
            first.time,
            end_of_the_others(self.stretches, index),
            sum - last.value,
            trust,
        );
        self.add(last.time, last.time + interval, last.value, trust);
    }

    /// Spreads a stretch back over the zeros or the silence before it, if it is about their use.
    fn catch_up(&mut self, index: usize, interval: i64) -> bool {
        let stretch = &self.stretches[index];
        let steps = &self.verdict.steps;
        let Some(last_use) = steps.iter().rposition(|step| step.amount != Some(0.0)) else {
            return false;
        };
        let (from, to) = (
            steps[last_use].range.to,
            stretch.extremes.last.time + interval,
        );
        let fits = self
            .sizes
            .could_be_the_use_of(peak(stretch), (to - from) / interval - stretch.count + 1);
        if fits {
            self.verdict.steps.truncate(last_use + 1);
            self.add(from, to, stretch.sum, Trust::Bridged);
            self.note(from, to, Found::Frozen);
        }
        fits
    }

    /// The rest of its clock hour stands in for a false reading. Where that is too much as well, or there
    /// is none, a neighbour stands in for the whole stretch.
    fn replace(&mut self, index: usize, interval: i64) {
        let stretch = &self.stretches[index];
        let (
            peak,
            Summary {
                count, extremes, ..
            },
        ) = (peak(stretch), *stretch);
        let index_of = |time: i64| {
            self.stretches
                .partition_point(|other| other.extremes.first.time < time)
        };
        let hour = floor_to(peak.time, HOUR);
        let of_hour = &self.stretches[index_of(hour)..index_of(hour + HOUR)];
        let rest = of_hour.iter().map(|other| other.sum).sum::<f64>() - peak.value;
        let others = of_hour.iter().map(|other| other.count).sum::<i64>() - 1;
        let is_true =
            |mean: &f64| mean.is_finite() && self.sizes.is_usual(*mean, peak.time, interval);
        let neighbours = self.stretches[index.saturating_sub(2)..]
            .iter()
            .take(5)
            .filter_map(Summary::mean);
        let (amount, rejected) =
            match Some(rest / others as f64).filter(|mean| others > 0 && is_true(mean)) {
                Some(mean) => (stretch.sum - peak.value + mean, 1),
                None => (
                    neighbours.filter(is_true).reduce(f64::min).unwrap_or(0.0) * count as f64,
                    count,
                ),
            };
        let goes_on = self
            .verdict
            .steps
            .last()
            .is_some_and(|step| step.trust == Trust::Guessed);
        self.add(
            extremes.first.time,
            extremes.last.time + interval,
            amount,
            Trust::Guessed,
        );
        self.verdict.rejected.push((peak.time, rejected));
        let until = if rejected == 1 {
            peak.time
        } else {
            extremes.last.time
        };
        match self.verdict.findings.last_mut() {
            Some(Finding {
                range,
                what: Found::Rejected { count, .. },
            }) if goes_on => (range.to, *count) = (until, *count + rejected),
            _ => self.note(
                peak.time,
                until,
                Found::Rejected {
                    count: rejected,
                    first_value: peak.value,
                },
            ),
        }
    }
}

/// Each stretch is some consecutive readings, of one hour at most.
pub fn judge_intervals(stretches: &[Summary], rules: MeterRules) -> Verdict {
    let mut judge = Judge {
        stretches,
        sizes: Sizes::learn(stretches, rules),
        verdict: Verdict::default(),
    };
    for (index, stretch) in stretches.iter().enumerate() {
        let (interval, peak) = (last_interval(stretches, index), peak(stretch));
        match judge.sizes.of(peak, interval) {
            Size::Usual => judge.count(index, interval, Trust::Read),
            _ if judge.catch_up(index, interval) => {}
            Size::Doubtful => {
                judge.count(index, interval, Trust::Guessed);
                judge.note(peak.time, peak.time, Found::LoneRise(peak.value));
            }
            Size::False => judge.replace(index, interval),
        }
    }
    judge.verdict
}

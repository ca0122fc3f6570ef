//! The judge of an interval meter, each of whose readings is the use until the next.

use super::kind::{LONGEST_STEP, MeterRules};
use super::pace::DailyPeaks;
use super::step::{Finding, Found, Step, Trust, Verdict};
use crate::readings::Reading;
use crate::readings::summary::Summary;
use crate::time::{HOUR, TimeRange};

/// A pause of this many times the usual one means that readings are missing.
const MISSED_READING: f64 = 1.9;
/// A lone reading of this many times a brisk one is false. One below it may be a burst pipe.
const FALSE_READING: f64 = 300.0;

/// The reading that is furthest from zero.
fn peak(stretch: &Summary) -> Reading {
    let extremes = &stretch.extremes;
    if extremes.min.value.abs() > extremes.max.value.abs() {
        extremes.min
    } else {
        extremes.max
    }
}

/// What a register of 16, 24 or 32 bits, or one full of nines, holds when it has no value.
fn is_a_placeholder(value: f64) -> bool {
    const PLACEHOLDERS: [f64; 9] = [
        32_767.0,
        32_768.0,
        65_535.0,
        16_777_215.0,
        2_147_483_647.0,
        4_294_967_295.0,
        9_999.0,
        99_999.0,
        999_999.0,
    ];
    PLACEHOLDERS.contains(&value.abs())
}

/// The size of reading above which one is false, near each time.
struct Limit {
    brisk: DailyPeaks,
    max_rate: Option<f64>,
}

impl Limit {
    fn learn(stretches: &[Summary], rules: MeterRules) -> Self {
        let mut brisk = DailyPeaks::default();
        let mut before = None;
        for extremes in stretches.iter().map(|stretch| &stretch.extremes) {
            let mut readings = extremes.readings();
            readings.sort_by_key(|reading| reading.time);
            let distinct = (0..4).filter(|&index| !readings[..index].contains(&readings[index]));
            for Reading { time, value } in distinct.map(|index| readings[index]) {
                if value != 0.0
                    && !is_a_placeholder(value)
                    && let Some(before) = before.replace(value.abs())
                {
                    brisk.add(time, value.abs().min(before));
                }
            }
        }
        Self {
            brisk,
            max_rate: rules.max_rate,
        }
    }

    fn is_passed(&self, value: f64, time: i64, interval: i64) -> bool {
        let given = self
            .max_rate
            .map(|rate| rate * interval as f64 / HOUR as f64);
        let learned = || Some(FALSE_READING * self.brisk.near(time, time)?);
        given
            .or_else(learned)
            .is_some_and(|most| value.abs() > most)
    }
}

/// The time that the last reading of a stretch covers.
fn last_interval(stretches: &[Summary], index: usize) -> i64 {
    let pause_after = |index: usize| {
        Some(stretches.get(index + 1)?.extremes.first.time - stretches[index].extremes.last.time)
    };
    let Summary {
        count, extremes, ..
    } = stretches[index];
    let inner = Some(extremes.last.time - extremes.first.time)
        .filter(|&span| span > 0)
        .map(|span| span / (count - 1).max(1));
    // The pause before may be an outage too.
    let before = (index.saturating_sub(2)..index)
        .filter_map(pause_after)
        .min();
    let usual = inner.or(before).or_else(|| pause_after(index + 1));
    let is_an_outage =
        |pause: &i64| usual.is_some_and(|usual| *pause as f64 >= MISSED_READING * usual as f64);
    pause_after(index)
        .filter(|pause| !is_an_outage(pause))
        .or(usual)
        .unwrap_or(1)
        .max(1)
}

/// Each stretch is some consecutive readings, of one hour at most.
pub fn judge_intervals(stretches: &[Summary], rules: MeterRules) -> Verdict {
    let limit = Limit::learn(stretches, rules);
    let mut verdict = Verdict::default();
    for (index, stretch) in stretches.iter().enumerate() {
        let Summary {
            count,
            extremes,
            sum,
            ..
        } = *stretch;
        let interval = last_interval(stretches, index);
        let (first, last, peak) = (extremes.first, extremes.last, peak(stretch));
        let mut add = |from: i64, to: i64, amount: f64, trust: Trust| {
            let range = TimeRange::new(from, to);
            verdict.steps.push(Step {
                range,
                amount: (range.len() <= LONGEST_STEP).then_some(amount),
                trust,
            });
        };
        if !limit.is_passed(peak.value, peak.time, interval) {
            if first.time < last.time {
                add(first.time, last.time, sum - last.value, Trust::Read);
            }
            add(
                last.time,
                last.time + interval,
                if first.time < last.time {
                    last.value
                } else {
                    sum
                },
                Trust::Read,
            );
            continue;
        }
        // Where the rest is too much as well, or there is none, a neighbour stands in.
        let is_true = |mean: &f64| mean.is_finite() && !limit.is_passed(*mean, peak.time, interval);
        let mean_of_rest =
            Some((sum - peak.value) / (count - 1) as f64).filter(|mean| count > 1 && is_true(mean));
        let neighbours = stretches[index.saturating_sub(2)..]
            .iter()
            .take(5)
            .filter_map(Summary::mean);
        let stand_in = mean_of_rest
            .or_else(|| neighbours.filter(is_true).reduce(f64::min))
            .unwrap_or(0.0);
        add(
            first.time,
            last.time + interval,
            stand_in * count as f64,
            Trust::Guessed,
        );
        let rejected = if mean_of_rest.is_some() { 1 } else { count };
        verdict.rejected.push((peak.time, rejected));
        verdict.findings.push(Finding {
            range: TimeRange::new(peak.time, peak.time),
            what: Found::Rejected {
                count: rejected,
                first_value: peak.value,
            },
        });
    }
    verdict
}

//! A meter's verdict in short. Nearly all of its steps follow from its readings, so only the others are kept.

use serde::{Deserialize, Serialize};

use super::log::MeterLog;
use super::step::{Finding, Step, Trust, Verdict};
use crate::readings::Reading;
use crate::readings::feed::take_before;
use crate::time::{DAY, TimeRange};

/// A longer step is kept as it is, so that a reading beside an hour's edge is never further away than this.
pub const LONGEST_PLAIN_STEP: i64 = 40 * DAY;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
enum Stretch {
    /// Between the first time and value and the second, each reading is believed, and each step is the rise to it.
    Plain(i64, f64, i64, f64),
    Odd(Step),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Digest {
    stretches: Vec<Stretch>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    findings: Vec<Finding>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    rejected: Vec<(i64, i64)>,
}

impl Digest {
    /// Of the steps that touch a range.
    pub fn of(verdict: &Verdict, log: &MeterLog, range: TimeRange) -> Self {
        let mut stretches = Vec::new();
        let steps = verdict.steps[verdict
            .steps
            .partition_point(|step| step.range.to < range.from)..]
            .iter();
        for step in steps.take_while(|step| step.range.from < range.to) {
            let TimeRange { from, to } = step.range;
            let is_plain = |&(before, after): &(f64, f64)| {
                step.trust == Trust::Read
                    && step.amount == Some(after - before)
                    && (1..LONGEST_PLAIN_STEP).contains(&(to - from))
            };
            match (
                log.mark_at(from).zip(log.mark_at(to)).filter(is_plain),
                stretches.last_mut(),
            ) {
                (Some((before, after)), Some(Stretch::Plain(_, _, end, level)))
                    if (*end, *level) == (from, before) =>
                {
                    (*end, *level) = (to, after)
                }
                (Some((before, after)), _) => {
                    stretches.push(Stretch::Plain(from, before, to, after))
                }
                (None, _) => stretches.push(Stretch::Odd(*step)),
            }
        }
        Self {
            stretches,
            findings: verdict
                .findings
                .iter()
                .filter(|finding| finding.range.to >= range.from && finding.range.from < range.to)
                .copied()
                .collect(),
            rejected: verdict
                .rejected
                .iter()
                .filter(|(time, _)| range.contains(*time))
                .copied()
                .collect(),
        }
    }

    pub fn len(&self) -> usize {
        self.stretches.len() + self.findings.len() + self.rejected.len()
    }

    /// Whether it has anything but plain steps from a time on.
    pub fn has_trouble_since(&self, time: i64) -> bool {
        self.findings.iter().any(|finding| finding.range.to >= time)
    }

    /// Adds its steps to those of an earlier range. `beside` has, ascending, the readings on both sides of each
    /// edge of a window. The plain steps between two edges come as one.
    pub fn unfold(&self, mut beside: &[Reading], verdict: &mut Verdict) {
        let mut add = |step: Step| {
            if verdict
                .steps
                .last()
                .is_none_or(|last| step.range.from >= last.range.to && step != *last)
            {
                verdict.steps.push(step);
            }
        };
        for stretch in &self.stretches {
            let (mut from, last) = match *stretch {
                Stretch::Odd(step) => {
                    add(step);
                    continue;
                }
                Stretch::Plain(time, value, end, level) => (
                    Reading { time, value },
                    Reading {
                        time: end,
                        value: level,
                    },
                ),
            };
            for to in take_before(&mut beside, last.time).iter().chain([&last]) {
                if to.time > from.time {
                    add(Step {
                        range: TimeRange::new(from.time, to.time),
                        amount: Some(to.value - from.value),
                        trust: Trust::Read,
                    });
                    from = *to;
                }
            }
        }
        let new = Vec::from_iter(
            self.findings
                .iter()
                .filter(|finding| !verdict.findings.contains(finding)),
        );
        verdict.findings.extend(new);
        verdict.rejected.extend(&self.rejected);
    }
}

//! Readings and rolled-up hours to the values of PromQL's windows.
//!
//! What lies between two neighbouring edges is added up once, and each window joins its parts.

use std::collections::BTreeSet;

use super::cuts::{Cuts, Over, Sliding};
use crate::answer::notes::Caveat;
use crate::meter::carry::Carry;
use crate::meter::kind::{LONGEST_STEP, MeterKind};
use crate::meter::steps::Meter;
use crate::meter::{Step, add_steps, rolled};
use crate::readings::Reading;
use crate::readings::feed::{Consumer, take_before};
use crate::readings::hour::Hour;
use crate::readings::summary::{Extremes, Summary};
use crate::time::SECOND;

/// What lies after one edge, up to and including the next.
#[derive(Clone, Copy, Default)]
struct Part {
    summary: Summary,
    /// Of the meter steps that end in it: their sum, and their length.
    increase: Option<f64>,
    covered_millis: i64,
}

struct Parts {
    cuts: Cuts,
    /// The first has all that comes before the first edge.
    parts: Vec<Part>,
    /// A step that is longer than this gets a caveat.
    longest_step: i64,
    caveats: BTreeSet<Caveat>,
}

impl Parts {
    fn add_summary(&mut self, summary: &Summary) {
        let index = self.cuts.index_of(summary.extremes.last.time);
        if let Some(part) = self.parts.get_mut(index) {
            part.summary.extend(summary);
        }
    }

    fn add_step(&mut self, step: Step) {
        let index = self.cuts.index_of(step.range.to);
        let Some(part) = self.parts.get_mut(index).filter(|_| index > 0) else {
            return;
        };
        match step.amount {
            Some(_) => part.covered_millis += step.range.len(),
            None => _ = self.caveats.insert(Caveat::GapMakesNoStep),
        }
        if step.amount.is_some() && step.range.len() > self.longest_step {
            self.caveats.insert(Caveat::StepOutlastsRange);
        }
        part.increase = add_steps(part.increase, step.amount);
    }
}

pub struct SlidingWindows {
    sliding: Sliding,
    parts: Parts,
    /// `None` unless the windows need steps.
    meter: Option<Meter>,
}

/// The windows that a series of this kind is cut into. An interval reading stands at the start of
/// its interval, so there a window includes its start and not its end, as in `/aggregates`.
pub fn for_meter(mut sliding: Sliding, meter: MeterKind) -> Sliding {
    if meter == MeterKind::Interval && sliding.over.is_of_a_meter() {
        sliding.ends.first -= 1;
    }
    sliding
}

/// An hour's summary without its first reading. Its extremes hold only as far as `Cuts` allows.
fn without_first(whole: &Summary) -> Summary {
    let first = whole.extremes.first.value;
    let count = whole.count as f64;
    Summary {
        count: whole.count - 1,
        sum: whole.sum - first,
        m2: (whole.m2 - (first - whole.sum / count).powi(2) * count / (count - 1.0)).max(0.0),
        extremes: Extremes {
            first: whole.extremes.last,
            ..whole.extremes
        },
        direction: None,
    }
}

impl SlidingWindows {
    /// `sliding` has been through `for_meter`, and `cuts` are its edges.
    pub fn new(sliding: Sliding, cuts: Cuts, meter: MeterKind, before: &Carry) -> Self {
        let has_steps = sliding.over.is_of_a_meter() && meter != MeterKind::Interval;
        let parts = Parts {
            parts: vec![Part::default(); cuts.times.len()],
            cuts,
            longest_step: if sliding.over == Over::Increase {
                sliding.length
            } else {
                i64::MAX
            },
            caveats: BTreeSet::new(),
        };
        let mut windows = Self {
            sliding,
            parts,
            meter: has_steps.then(|| Meter::new(meter)),
        };
        before.replay(&mut windows);
        windows
    }

    /// Whether readings from this time on, which is past the windows, could still change one.
    pub fn wants_readings_from(&self, time: i64) -> bool {
        self.meter.as_ref().is_some_and(|meter| {
            let is_near = meter
                .kept()
                .is_some_and(|kept| time - kept.time <= LONGEST_STEP);
            is_near && meter.doubts_fall_by(self.sliding.ends.last())
        })
    }

    /// Each window's value, and what a reader of them should know.
    pub fn finish(mut self) -> (Vec<Option<f64>>, BTreeSet<Caveat>) {
        if let Some(meter) = &mut self.meter {
            meter.finish(&mut |step| self.parts.add_step(step));
        }
        let mut last = None;
        let carry_on = |part: &Part| {
            last = (part.summary.count > 0)
                .then_some(part.summary.extremes.last)
                .or(last);
            last
        };
        let lasts: Vec<Option<Reading>> = self.parts.parts.iter().map(carry_on).collect();
        let values = self
            .sliding
            .ends
            .iter()
            .map(|end| self.value(end, &lasts))
            .collect();
        (values, self.parts.caveats)
    }

    /// `lasts` has the last reading up to each edge.
    fn value(&self, end: i64, lasts: &[Option<Reading>]) -> Option<f64> {
        let Sliding { length, over, .. } = self.sliding;
        let Parts { cuts, parts, .. } = &self.parts;
        let last_part = cuts.index_of(end);
        let last = lasts[last_part].filter(|last| last.time > end - length)?;
        let start = || cuts.index_of(end - length);
        let inside = || &parts[start() + 1..=last_part];
        let summary = || {
            let mut summary = Summary::default();
            inside()
                .iter()
                .for_each(|part| summary.extend(&part.summary));
            summary
        };
        let increase = || match self.meter {
            Some(_) => inside()
                .iter()
                .map(|part| part.increase)
                .fold(None, add_steps),
            None => Some(summary().sum),
        };
        let variance = |summary: Summary| summary.m2 / summary.count as f64;
        Some(match over {
            Over::Last => last.value,
            Over::LastTime => last.time as f64 / SECOND as f64,
            Over::Present => 1.0,
            Over::Count => summary().count as f64,
            Over::Sum => summary().sum,
            Over::Mean => summary().mean()?,
            Over::Min => summary().extremes.min.value,
            Over::Max => summary().extremes.max.value,
            Over::Variance => variance(summary()),
            Over::Stddev => variance(summary()).sqrt(),
            Over::Increase => increase()?,
            Over::Rate => {
                let covered = match self.meter {
                    Some(_) => inside().iter().map(|part| part.covered_millis).sum(),
                    None => length,
                };
                increase().filter(|_| covered > 0)? / (covered as f64 / SECOND as f64)
            }
            Over::Delta => {
                let is_near = |before: &Reading| end - length - before.time <= LONGEST_STEP;
                let first = || {
                    inside()
                        .iter()
                        .find(|part| part.summary.count > 0)
                        .map(|part| part.summary.extremes.first)
                };
                let from = lasts[start()].filter(is_near).or_else(first);
                last.value - from.filter(|from| from.time < last.time)?.value
            }
        })
    }
}

impl Consumer for SlidingWindows {
    fn add_readings(&mut self, mut readings: &[Reading]) {
        if let Some(meter) = &mut self.meter {
            for &reading in readings {
                meter.add(reading, &mut |step| self.parts.add_step(step));
            }
        }
        while let Some(first) = readings.first() {
            let cuts = &self.parts.cuts;
            let Some(&edge) = cuts.times.get(cuts.index_of(first.time)) else {
                return;
            };
            self.parts
                .add_summary(&Summary::of(take_before(&mut readings, edge + 1), false));
        }
    }

    fn add_hour(&mut self, hour: &Hour) {
        if let Some(meter) = &mut self.meter
            && !rolled::replay(meter, hour, &mut |step| self.parts.add_step(step))
        {
            self.parts.caveats.insert(Caveat::EarlierRollups);
        }
        // PromQL knows no headings, so their mean is a plain one.
        let summary = Summary {
            direction: None,
            ..hour.summary
        };
        let Extremes { first, last, .. } = summary.extremes;
        if summary.count < 2
            || self.parts.cuts.index_of(first.time) == self.parts.cuts.index_of(last.time)
        {
            return self.parts.add_summary(&summary);
        }
        self.parts.add_summary(&Summary::of(&[first], false));
        self.parts.add_summary(&without_first(&summary));
    }
}

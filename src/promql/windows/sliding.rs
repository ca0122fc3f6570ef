//! Readings and rolled-up hours to the values of PromQL's windows.
//!
//! What lies between two neighbouring edges is added up once, and each window joins its parts.

use super::cuts::{Cuts, Over, Sliding};
use crate::answer::error::Result;
use crate::engine::driver::{Recipe, Reducer, SeriesRead, Surroundings};
use crate::engine::line::Figures;
use crate::engine::plan::Plan;
use crate::meter::add_steps;
use crate::meter::carry::Carry;
use crate::meter::kind::{Gaps, LONGEST_STEP, MeterKind};
use crate::meter::notes::STEP_OUTLASTS_RANGE;
use crate::meter::windows::{Edges, MeterWindows, StepRules, StepTotals};
use crate::readings::Reading;
use crate::readings::feed::{Consumer, SeriesData, feed, take_before};
use crate::readings::hour::Hour;
use crate::readings::summary::{Extremes, Summary};
use crate::table::cell::CqlType;
use crate::time::{SECOND, TimeRange};

/// The edges, as a meter's steps are shared among them.
struct StepEdges {
    cuts: Cuts,
    longest_step: i64,
}

impl Edges for StepEdges {
    fn range(&self) -> TimeRange {
        let times = &self.cuts.times;
        TimeRange::new(times[0], times[times.len() - 1])
    }

    fn window_from(&self, from: i64) -> (i64, i64) {
        let next = self.cuts.times.get(self.cuts.index_of(from + 1));
        (next.copied().unwrap_or(from), self.longest_step)
    }
}

pub struct SlidingWindows {
    sliding: Sliding,
    cuts: Cuts,
    /// For each edge, what lies after the one before, up to and including itself.
    parts: Vec<Summary>,
    /// `None` unless the windows need steps.
    meter: Option<MeterWindows<StepEdges>>,
    /// Once the meter has finished, the steps that end in each part but the first.
    steps: Vec<(TimeRange, StepTotals)>,
}

/// The windows that a series of this kind is cut into. An interval reading stands at the start of
/// its interval, so there a window includes its start and not its end, as in `/aggregates`.
pub fn for_meter(mut sliding: Sliding, meter: MeterKind) -> Sliding {
    if !meter.is_register() && sliding.over.is_of_a_meter() {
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
    pub fn new(sliding: Sliding, cuts: Cuts, kind: MeterKind, before: &Carry) -> Self {
        let mut windows = Self {
            sliding,
            parts: vec![Summary::default(); cuts.times.len()],
            cuts,
            meter: None,
            steps: Vec::new(),
        };
        before.replay(&mut windows);
        if sliding.over.is_of_a_meter() && kind.is_register() {
            let edges = StepEdges {
                cuts: windows.cuts.clone(),
                longest_step: if sliding.over == Over::Increase {
                    sliding.length
                } else {
                    i64::MAX
                },
            };
            let rules = StepRules {
                kind,
                increase: Some(Gaps::End),
                has_rate: false,
                long_step: STEP_OUTLASTS_RANGE,
            };
            windows.meter = Some(MeterWindows::new(edges, rules, before));
        }
        windows
    }

    fn add_summary(&mut self, summary: &Summary) {
        let index = self.cuts.index_of(summary.extremes.last.time);
        if let Some(part) = self.parts.get_mut(index) {
            part.extend(summary);
        }
    }

    /// Each window's value. No reading may follow.
    pub fn values(&mut self) -> Vec<Option<f64>> {
        if let Some(meter) = &mut self.meter {
            meter.finish();
            self.steps = meter.take_finished();
        }
        let mut last = None;
        let carry_on = |part: &Summary| {
            last = (part.count > 0).then_some(part.extremes.last).or(last);
            last
        };
        let lasts: Vec<Option<Reading>> = self.parts.iter().map(carry_on).collect();
        self.sliding
            .ends
            .iter()
            .map(|end| self.value(end, &lasts))
            .collect()
    }

    /// `lasts` has the last reading up to each edge.
    fn value(&self, end: i64, lasts: &[Option<Reading>]) -> Option<f64> {
        let Sliding { length, over, .. } = self.sliding;
        let Self { cuts, parts, .. } = self;
        let last_part = cuts.index_of(end);
        let last = lasts[last_part].filter(|last| last.time > end - length)?;
        let start = || cuts.index_of(end - length);
        let inside = || &parts[start() + 1..=last_part];
        let summary = || {
            let mut summary = Summary::default();
            inside().iter().for_each(|part| summary.extend(part));
            summary
        };
        let steps = || {
            self.steps[start()..last_part]
                .iter()
                .map(|(_, steps)| steps)
        };
        let increase = || match self.meter {
            Some(_) => steps().map(|steps| steps.increase).fold(None, add_steps),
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
                    Some(_) => steps().map(|steps| steps.ended_millis).sum(),
                    None => length,
                };
                increase().filter(|_| covered > 0)? / (covered as f64 / SECOND as f64)
            }
            Over::Delta => {
                let is_near = |before: &Reading| end - length - before.time <= LONGEST_STEP;
                let first = || {
                    inside()
                        .iter()
                        .find(|part| part.count > 0)
                        .map(|part| part.extremes.first)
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
            meter.add_readings(readings);
        }
        while let Some(first) = readings.first() {
            let cuts = &self.cuts;
            let Some(&edge) = cuts.times.get(cuts.index_of(first.time)) else {
                return;
            };
            self.add_summary(&Summary::of(take_before(&mut readings, edge + 1), false));
        }
    }

    fn add_hour(&mut self, hour: &Hour) {
        if let Some(meter) = &mut self.meter {
            meter.add_hour(hour);
        }
        // PromQL knows no headings, so their mean is a plain one.
        let summary = Summary {
            direction: None,
            ..hour.summary
        };
        let Extremes { first, last, .. } = summary.extremes;
        if summary.count < 2 || self.cuts.index_of(first.time) == self.cuts.index_of(last.time) {
            return self.add_summary(&summary);
        }
        self.add_summary(&Summary::of(&[first], false));
        self.add_summary(&without_first(&summary));
    }
}

impl Reducer for SlidingWindows {
    fn add(&mut self, data: &SeriesData, series: &SeriesRead) -> Result<()> {
        feed(data, &series.slice.fields, std::slice::from_mut(self));
        Ok(())
    }

    fn wants_readings_from(&self, time: i64) -> bool {
        self.meter
            .as_ref()
            .is_some_and(|meter| meter.wants_readings_from(time))
    }

    /// A figure for each instant.
    fn finish(mut self, series: &SeriesRead) -> Vec<Figures> {
        let values = self.values();
        if let Some(meter) = &self.meter {
            series
                .reader
                .findings
                .note_all(meter.caveats(false).about(series.slice.name()));
        }
        let figure = |(time, value): (i64, Option<f64>)| Reading {
            time,
            value: value.unwrap_or(f64::NAN),
        };
        let kind = match self.sliding.over {
            Over::Last | Over::Min | Over::Max => series.slice.fields[0].kind,
            _ => CqlType::Double,
        };
        vec![Figures::of_readings(
            kind,
            self.sliding.ends.iter().zip(values).map(figure),
        )]
    }
}

/// What the series with the same meter rule and length of window have in common.
pub struct SlidingRecipe {
    pub plan: Plan,
    pub sliding: Sliding,
    pub cuts: Cuts,
    pub meter: MeterKind,
}

impl Recipe for SlidingRecipe {
    type Reducer = SlidingWindows;

    fn plan(&self) -> &Plan {
        &self.plan
    }

    fn reducer(&self, _: &SeriesRead, sides: Surroundings) -> SlidingWindows {
        SlidingWindows::new(
            self.sliding,
            self.cuts.clone(),
            self.meter,
            &sides.before[0],
        )
    }
}

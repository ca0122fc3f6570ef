//! Readings and rolled-up hours to the values of PromQL's windows.
//!
//! What lies between two neighbouring edges is added up once, and each window joins its parts.

use super::cuts::{Cuts, Over, Sliding};
use crate::answer::error::Result;
use crate::engine::driver::{Recipe, Reducer, SeriesRead, Surroundings};
use crate::engine::line::Figures;
use crate::engine::plan::{Need, Plan};
use crate::engine::read::carry::Carry;
use crate::meter::add_steps;
use crate::meter::kind::{Gaps, MeterKind, MeterRules};
use crate::meter::log::MeterLog;
use crate::meter::windows::{Edges, MeterWindows, Remarks};
use crate::readings::Reading;
use crate::readings::feed::{Consumer, SeriesData, feed, take_before};
use crate::readings::hour::Hour;
use crate::readings::rhythm::{Beats, Hold, LONGEST_STATE};
use crate::readings::summary::{Extremes, Summary};
use crate::table::cell::CqlType;
use crate::time::{SECOND, TimeRange};

impl Edges for Cuts {
    fn range(&self) -> TimeRange {
        TimeRange::new(self.times[0], self.times[self.times.len() - 1])
    }

    fn window_from(&self, from: i64) -> (i64, i64) {
        let next = self
            .times
            .get(self.index_of(from + 1))
            .copied()
            .unwrap_or(from);
        (next, next - from)
    }
}

pub struct SlidingWindows {
    sliding: Sliding,
    cuts: Cuts,
    /// For each edge, what lies after the one before, up to and including itself.
    parts: Vec<Summary>,
    /// `None` unless the windows need steps.
    meter: Option<MeterWindows<Cuts>>,
    /// For a bare selector, how far it may look back beyond the length of its windows.
    hold: Option<Hold>,
    beats: Beats,
    /// Once the meter has finished, the use in each part but the first, and the time that it covers.
    steps: Vec<(Option<f64>, i64)>,
    remarks: Remarks,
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
    /// `cuts` are the edges of the windows.
    pub fn new(
        sliding: Sliding,
        cuts: Cuts,
        rules: MeterRules,
        hold: Option<Hold>,
        before: Carry,
    ) -> Self {
        let log = before.log.unwrap_or_else(|| MeterLog::new(rules.kind));
        let meter = sliding
            .over
            .is_of_a_meter()
            .then(|| MeterWindows::new(cuts.clone(), rules, log, before.last));
        let mut windows = Self {
            sliding,
            parts: vec![Summary::default(); cuts.times.len()],
            cuts,
            meter,
            hold,
            beats: Beats::default(),
            steps: Vec::new(),
            remarks: Remarks::default(),
        };
        windows.carry_in(before.last);
        windows
    }

    fn carry_in(&mut self, last_before: Option<Reading>) {
        if let Some(first) = self.parts.first_mut().filter(|first| first.count == 0) {
            *first = Summary::of(last_before.as_slice(), false);
        }
    }

    /// For each edge, the last reading up to it.
    fn lasts(&self) -> Vec<Option<Reading>> {
        let mut last = None;
        let carry_on = |part: &Summary| {
            last = (part.count > 0).then_some(part.extremes.last).or(last);
            last
        };
        self.parts.iter().map(carry_on).collect()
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
            self.remarks = meter.finish(Gaps::Spread, &[], |_, totals| {
                self.steps.push((totals.spread, totals.covered_millis))
            });
        }
        let lasts = self.lasts();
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
        let start = || cuts.index_of(end - length);
        if over.is_of_a_meter() {
            let steps = &self.steps[start()..last_part];
            let increase = steps
                .iter()
                .map(|&(amount, _)| amount)
                .fold(None, add_steps)?;
            let covered: i64 = steps.iter().map(|&(_, millis)| millis).sum();
            return if over == Over::Increase {
                Some(increase)
            } else {
                (covered > 0).then(|| increase / (covered as f64 / SECOND as f64))
            };
        }
        let still_holds = |last: &Reading| {
            self.hold
                .is_some_and(|hold| end - last.time < hold.at(&self.beats, last.time))
        };
        let last = lasts[last_part].filter(|last| last.time > end - length || still_holds(last))?;
        let inside = || &parts[start() + 1..=last_part];
        let summary = || {
            let mut summary = Summary::default();
            inside().iter().for_each(|part| summary.extend(part));
            summary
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
            Over::Increase | Over::Rate => return None,
            Over::Delta => {
                let is_near = |before: &Reading| end - length - before.time <= LONGEST_STATE;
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
        if self.hold.is_some() {
            self.beats.add_readings(readings);
        }
        while let Some(first) = readings.first() {
            let index = self.cuts.index_of(first.time);
            let Some(&edge) = self.cuts.times.get(index) else {
                return;
            };
            let inside = take_before(&mut readings, edge + 1);
            self.parts[index].extend(&match self.sliding.over.needs_sums() {
                true => Summary::of(inside, false),
                false => Summary::without_sums(inside),
            });
        }
    }

    fn add_hour(&mut self, hour: &Hour) {
        if let Some(meter) = &mut self.meter {
            meter.add_hour(hour);
        }
        if self.hold.is_some() {
            self.beats.add_hour(hour);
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

    /// Most selectors find a reading in each window, and so need nothing earlier.
    fn late_need(&self) -> Option<Need> {
        if let Some(meter) = self.meter.as_ref().and_then(MeterWindows::wants_earlier) {
            return Some(Need {
                meter: Some(meter),
                ..Need::default()
            });
        }
        let hold = self.hold?;
        let has_rhythm = matches!(hold, Hold::Learned(_));
        let lasts = self.lasts();
        let is_unsettled = |end: i64| {
            lasts[self.cuts.index_of(end)].is_none_or(|last| {
                has_rhythm
                    && last.time <= end - self.sliding.length
                    && !self.beats.are_enough_at(last.time)
            })
        };
        self.sliding.ends.iter().any(is_unsettled).then_some(Need {
            nearest: Some(hold.longest()),
            has_rhythm,
            meter: None,
        })
    }

    fn add_earlier(&mut self, wider: Vec<Carry>) {
        for wider in wider {
            self.carry_in(wider.last);
            self.beats = wider.beats.followed_by(std::mem::take(&mut self.beats));
            if let Some((meter, log)) = self.meter.as_mut().zip(wider.log) {
                meter.add_earlier(log);
            }
        }
    }

    /// A figure for each instant.
    fn finish(mut self, series: &SeriesRead) -> Vec<Figures> {
        let values = self.values();
        series
            .reader
            .findings
            .note_all(std::mem::take(&mut self.remarks).about(series.slice.name()));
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
    pub hold: Option<Hold>,
}

impl Recipe for SlidingRecipe {
    type Reducer = SlidingWindows;

    fn plan(&self) -> &Plan {
        &self.plan
    }

    fn reducer(&self, series: &SeriesRead, mut sides: Surroundings) -> SlidingWindows {
        let rules = MeterRules {
            kind: self.meter,
            max_rate: series.slice.series()[0].max_rate(),
        };
        SlidingWindows::new(
            self.sliding,
            self.cuts.clone(),
            rules,
            self.hold,
            sides.before.pop().unwrap_or_default(),
        )
    }
}

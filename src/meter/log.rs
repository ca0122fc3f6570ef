//! Gathers what the judge needs of one meter, and says when it needs more.

use std::ops::Range;

use super::intervals::judge_intervals;
use super::judge::{has_trouble_from, judge};
use super::kind::{HORIZON, LONGEST_STEP, MeterKind, MeterRules, NEAR, NEIGHBOURS, is_a_silence};
use super::marks::{self, Mark};
use super::step::Verdict;
use crate::readings::Reading;
use crate::readings::feed::{Consumer, take_before};
use crate::readings::hour::Hour;
use crate::readings::summary::Summary;
use crate::time::{HOUR, TimeRange, floor_to};

/// A search for context stops after this many raw readings, which is over the horizon at one a minute.
/// Where the meter is in doubt it reads ten times as many.
const MOST_RAW_CONTEXT: usize = 25_000;
const MOST_RAW_IN_DOUBT: usize = 10 * MOST_RAW_CONTEXT;

#[derive(Clone, Debug, Default)]
pub struct MeterLog {
    rules: MeterRules,
    /// Of a register.
    marks: Vec<Mark>,
    /// Of an interval meter.
    stretches: Vec<Summary>,
    /// The raw readings of the last hour, which may go on.
    open: Vec<Reading>,
    /// The raw readings outside the range.
    raw_count: usize,
    /// Once it has what precedes the range, the range's end.
    range_end: Option<i64>,
}

impl MeterLog {
    pub fn new(kind: MeterKind) -> Self {
        Self {
            rules: MeterRules {
                kind,
                max_rate: None,
            },
            ..Self::default()
        }
    }

    /// Goes on into a range, which ends at this time.
    pub fn continued(self, rules: MeterRules, end: i64) -> Self {
        Self {
            rules,
            raw_count: 0,
            range_end: Some(end),
            ..self
        }
    }

    /// Ends a stretch of an interval meter early, at the edge of a window.
    pub fn cut(&mut self) {
        if !self.rules.kind.is_register() {
            self.close();
        }
    }

    fn close(&mut self) {
        if self.open.is_empty() {
            return;
        }
        if self.rules.kind.is_register() {
            marks::of_readings(&self.open, self.rules.kind, &mut self.marks);
        } else {
            self.stretches.push(Summary::of(&self.open, false));
        }
        self.open.clear();
    }

    /// `later` must start on an hour.
    pub fn followed_by(mut self, mut later: Self) -> Self {
        self.close();
        self.marks.append(&mut later.marks);
        self.stretches.append(&mut later.stretches);
        Self {
            rules: later.rules,
            open: later.open,
            raw_count: self.raw_count + later.raw_count,
            range_end: later.range_end,
            ..self
        }
    }

    /// Takes in what a wider search has found before its own first hour.
    pub fn widen(&mut self, mut wider: Self) {
        wider.close();
        let first = self
            .readings()
            .next()
            .map_or(i64::MAX, |first| floor_to(first.time, HOUR));
        wider.marks.retain(|mark| mark.time < first);
        wider
            .stretches
            .retain(|stretch| stretch.extremes.first.time < first);
        wider.raw_count = 0;
        *self = wider.followed_by(std::mem::take(self));
    }

    /// The readings that it knows, ascending.
    fn readings(&self) -> impl DoubleEndedIterator<Item = Reading> + Clone {
        let marks = self
            .marks
            .iter()
            .map(|&Mark { time, value, .. }| Reading { time, value });
        let stretches = self
            .stretches
            .iter()
            .flat_map(|stretch| [stretch.extremes.first, stretch.extremes.last]);
        marks.chain(stretches).chain(self.open.iter().copied())
    }

    /// Whether some readings, outwards from a time, have enough changes to judge it by.
    fn has_neighbours(&self, outwards: impl Iterator<Item = Reading>) -> bool {
        let kind = self.rules.kind;
        let mut last: Option<Reading> = None;
        let is_news = |reading: &Reading| {
            let is_news = match kind {
                MeterKind::Cumulative => {
                    reading.value != 0.0 && last.is_none_or(|last| last.value != reading.value)
                }
                MeterKind::Resetting | MeterKind::Net | MeterKind::Interval => {
                    last != Some(*reading)
                }
            };
            last = Some(*reading);
            is_news
        };
        outwards
            .filter(is_news)
            .nth(if kind == MeterKind::Net {
                0
            } else {
                NEIGHBOURS
            })
            .is_some()
    }

    /// For the readings before a range: whether a search that has gone this far back may stop. The first
    /// search keeps to the horizon, and a later one reaches further.
    pub fn reaches_back(&self, searched: i64, reach: i64) -> bool {
        let (furthest, most_raw) = if reach > HORIZON {
            (LONGEST_STEP, MOST_RAW_IN_DOUBT)
        } else {
            (HORIZON, MOST_RAW_CONTEXT)
        };
        searched >= furthest
            || self.raw_count >= most_raw
            || (searched >= reach && self.has_neighbours(self.readings().rev()))
    }

    /// Whether some readings, inwards from the first or the last, need nothing from beyond a time up
    /// to which no other was found.
    fn end_plainly(
        &self,
        inwards: impl Iterator<Item = Reading> + Clone,
        searched_to: i64,
    ) -> bool {
        let (Some(end), Some(third)) = (inwards.clone().next(), inwards.clone().nth(2)) else {
            return false;
        };
        let pause = (searched_to - end.time).abs();
        let is_silent = is_a_silence(pause, (end.time - third.time).abs());
        if matches!(self.rules.kind, MeterKind::Net | MeterKind::Interval) {
            return is_silent;
        }
        // Two rises in a row give the meter a pace.
        let is_a_rise = |a: &Reading, b: &Reading| (a.value > b.value) == (a.time > b.time);
        let second = inwards
            .clone()
            .enumerate()
            .find(|(_, reading)| reading.value != end.value);
        second.is_some_and(|(index, second)| {
            let may_be_frozen = index > 1 && pause < HORIZON;
            let third = inwards
                .skip(index)
                .find(|reading| reading.value != second.value);
            is_silent
                && !may_be_frozen
                && is_a_rise(&end, &second)
                && third.is_some_and(|third| is_a_rise(&second, &third))
        })
    }

    /// Some of the marks and, if those run to the end, those of the last hour so far.
    fn marks_of(&self, indices: Range<usize>) -> Vec<Mark> {
        let open = if indices.end == self.marks.len() {
            &self.open[..]
        } else {
            &[]
        };
        let mut marks = self.marks[indices].to_vec();
        marks::of_readings(open, self.rules.kind, &mut marks);
        marks
    }

    fn index_of(&self, time: i64) -> usize {
        self.marks.partition_point(|mark| mark.time < time)
    }

    /// Whether the steps from a time on could be judged otherwise, given more of what came before.
    pub fn doubts_its_start(&self, time: i64) -> bool {
        let before = self.readings().take_while(|reading| reading.time < time);
        let is_covered = !self.rules.kind.is_register()
            || self
                .readings()
                .next()
                .is_some_and(|first| first.time <= time);
        let has_context = self.has_neighbours(before)
            || (is_covered && self.end_plainly(self.readings(), time - HORIZON));
        if !has_context {
            return true;
        }
        if !self.rules.kind.is_register() {
            let early = self
                .stretches
                .partition_point(|stretch| stretch.extremes.first.time < time + HORIZON);
            return !judge_intervals(&self.stretches[..early], self.rules)
                .findings
                .is_empty();
        }
        let end = self
            .marks
            .len()
            .min(self.index_of(time + HORIZON) + NEIGHBOURS);
        has_trouble_from(&self.marks_of(0..end), self.rules, 0)
    }

    /// Whether readings from `time` on could change a step that starts before `end`.
    pub fn wants_readings_from(&self, time: i64, end: i64) -> bool {
        let Some(last) = self.readings().next_back() else {
            return false;
        };
        if time - last.time > LONGEST_STEP || self.raw_count >= MOST_RAW_IN_DOUBT {
            return false;
        }
        if self.raw_count >= MOST_RAW_CONTEXT {
            return self.has_trouble_near(end);
        }
        let beyond = self
            .readings()
            .rev()
            .take_while(|reading| reading.time >= end);
        if !self.has_neighbours(beyond) {
            let is_covered = !self.rules.kind.is_register() || last.time >= end;
            return !is_covered
                || !self.end_plainly(self.readings().rev(), time)
                || self.has_trouble_near(end);
        }
        self.rules.kind != MeterKind::Net
            && time < end + HORIZON
            && (time < end + NEAR || self.has_trouble_near(end))
    }

    /// Whether any reading since a horizon before a time needs a second look.
    fn has_trouble_near(&self, end: i64) -> bool {
        if !self.rules.kind.is_register() {
            let late = self
                .stretches
                .partition_point(|stretch| stretch.extremes.first.time < end - HORIZON);
            return !judge_intervals(&self.stretches[late..], self.rules)
                .findings
                .is_empty();
        }
        let [context, recent] = [2, 1].map(|horizons| {
            self.index_of(end - horizons * HORIZON)
                .saturating_sub(NEIGHBOURS)
        });
        has_trouble_from(
            &self.marks_of(context..self.marks.len()),
            self.rules,
            recent - context,
        )
    }

    pub fn has_reading_in(&self, range: TimeRange) -> bool {
        self.readings().any(|reading| range.contains(reading.time))
    }

    pub fn verdict(&mut self) -> Verdict {
        self.close();
        if self.rules.kind.is_register() {
            judge(&self.marks, self.rules)
        } else {
            judge_intervals(&self.stretches, self.rules)
        }
    }

    /// The value of the last mark up to a time.
    pub fn value_at(&self, time: i64) -> Option<f64> {
        let after = self.marks.partition_point(|mark| mark.time <= time);
        self.marks[..after].last().map(|mark| mark.value)
    }

    /// The value of a mark of exactly this time.
    pub fn mark_at(&self, time: i64) -> Option<f64> {
        self.marks
            .get(self.index_of(time))
            .and(self.value_at(time))
            .filter(|_| self.marks[self.index_of(time)].time == time)
    }
}

impl Consumer for MeterLog {
    fn add_readings(&mut self, mut readings: &[Reading]) {
        while let Some(first) = readings.first() {
            let start = floor_to(first.time, HOUR);
            if self.open.first().is_some_and(|open| open.time < start) {
                self.close();
            }
            let of_hour = take_before(&mut readings, start + HOUR);
            if self.range_end.is_none_or(|end| start + HOUR > end) {
                self.raw_count += of_hour.len();
            }
            self.open.extend_from_slice(of_hour);
        }
    }

    #[inline]
    fn add_hour(&mut self, hour: &Hour) {
        self.close();
        if self.rules.kind.is_register() {
            marks::of_hour(hour, self.rules.kind, &mut self.marks);
        } else {
            self.stretches.push(hour.summary);
        }
    }
}

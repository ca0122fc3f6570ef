//! Readings to the spans for which each state held.

use crate::readings::Reading;
use crate::readings::feed::Consumer;
use crate::readings::hour::Hour;
use crate::readings::rhythm::{Beats, Hold};
use crate::time::{HOUR, TimeRange};

/// A merged span tells this many states apart, which bounds the work on a field that is no state at all.
const MOST_MERGED_STATES: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Span {
    pub range: TimeRange,
    /// `None` where no reading holds.
    pub value: Option<f64>,
    /// It stands for several that were too short to draw.
    pub is_mixed: bool,
}

/// Spans that tile a range. Neighbours differ, and those that are too short are merged.
pub struct Spans {
    range: TimeRange,
    shortest: i64,
    hold: Hold,
    beats: Beats,
    last: Option<Reading>,
    /// The state that is going on.
    open: Span,
    /// The states of the short spans just before it, each with its time in all.
    short: Vec<(Option<f64>, i64)>,
    short_range: Option<TimeRange>,
    finished: Vec<Span>,
}

impl Spans {
    /// `before` is the last reading before the range, and `beats` the rhythm until then.
    pub fn new(
        range: TimeRange,
        shortest: i64,
        hold: Hold,
        (before, beats): (Option<Reading>, Beats),
    ) -> Self {
        let open = Span {
            range: TimeRange::new(range.from, range.from),
            value: None,
            is_mixed: false,
        };
        Self {
            range,
            shortest,
            hold,
            beats,
            last: before,
            open,
            short: Vec::new(),
            short_range: None,
            finished: Vec::new(),
        }
    }

    pub fn count(&self) -> usize {
        self.finished.len()
    }

    pub fn finish(mut self) -> Vec<Span> {
        self.hold_until(self.range.to);
        self.close();
        self.merge_short();
        self.finished
    }

    #[inline]
    fn hold_until(&mut self, time: i64) {
        if let Some(last) = self.last {
            // No rhythm makes a hold shorter than an hour.
            let hold = if time - last.time <= HOUR {
                self.hold.longest()
            } else {
                self.hold.at(&self.beats, last.time)
            };
            self.extend(Some(last.value), time.min(last.time + hold));
        }
        self.extend(None, time);
    }

    #[inline]
    fn extend(&mut self, value: Option<f64>, to: i64) {
        let (from, to) = (self.open.range.to, to.min(self.range.to));
        if to <= from {
            return;
        }
        if value != self.open.value {
            self.close();
            self.open = Span {
                range: TimeRange::new(from, from),
                value,
                is_mixed: false,
            };
        }
        self.open.range.to = to;
    }

    fn close(&mut self) {
        let Span { range, value, .. } = self.open;
        if range.is_empty() {
            return;
        }
        if range.len() >= self.shortest {
            self.merge_short();
            return self.push(self.open);
        }
        match self.short.iter().position(|&(known, _)| known == value) {
            Some(place) => self.short[place].1 += range.len(),
            None if self.short.len() < MOST_MERGED_STATES => self.short.push((value, range.len())),
            None => {}
        }
        let all = self.short_range.unwrap_or(range).hull(range);
        self.short_range = Some(all);
        if all.len() >= self.shortest {
            self.merge_short();
        }
    }

    /// The state that held longest stands for them. A short span between long ones stays as it is.
    fn merge_short(&mut self) {
        let longest = self.short.iter().rev().max_by_key(|(_, millis)| *millis);
        if let Some((range, &(value, _))) = self.short_range.take().zip(longest) {
            self.push(Span {
                range,
                value,
                is_mixed: self.short.len() > 1,
            });
        }
        self.short.clear();
    }

    fn push(&mut self, span: Span) {
        match self.finished.last_mut() {
            Some(last) if (last.value, last.is_mixed) == (span.value, span.is_mixed) => {
                last.range.to = span.range.to
            }
            _ => self.finished.push(span),
        }
    }
}

impl Consumer for Spans {
    fn add_readings(&mut self, readings: &[Reading]) {
        self.beats.add_readings(readings);
        for &reading in readings {
            self.hold_until(reading.time);
            self.last = Some(reading);
        }
    }

    fn add_break(&mut self, time: i64) {
        self.hold_until(time);
        self.last = None;
    }

    /// The plan gives only hours whose readings are all alike, and that lie within one hold.
    fn add_hour(&mut self, hour: &Hour) {
        self.beats.add_hour(hour);
        for reading in [hour.summary.extremes.first, hour.summary.extremes.last] {
            self.hold_until(reading.time);
            self.last = Some(reading);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spans(
        readings: &[(i64, f64)],
        shortest: i64,
        hold: Hold,
    ) -> Vec<(i64, i64, Option<f64>, bool)> {
        let readings = Vec::from_iter(
            readings
                .iter()
                .map(|&(time, value)| Reading { time, value }),
        );
        let (before, inside) =
            readings.split_at(readings.partition_point(|reading| reading.time < 0));
        let mut spans = Spans::new(
            TimeRange::new(0, 100),
            shortest,
            hold,
            (before.last().copied(), Beats::default()),
        );
        spans.add_readings(inside);
        spans
            .finish()
            .iter()
            .map(|span| (span.range.from, span.range.to, span.value, span.is_mixed))
            .collect()
    }

    #[test]
    fn spans_start_with_the_state_that_held_and_end_with_its_hold() {
        let readings = [(-5, 1.0), (10, 1.0), (20, 9.0), (20, 2.0), (70, 2.0)];
        assert_eq!(
            spans(&readings, 0, Hold::OfState),
            [(0, 20, Some(1.0), false), (20, 100, Some(2.0), false)]
        );
        assert_eq!(
            spans(&readings[2..], 0, Hold::Given(40)),
            [
                (0, 20, None, false),
                (20, 60, Some(2.0), false),
                (60, 70, None, false),
                (70, 100, Some(2.0), false)
            ]
        );
    }

    #[test]
    fn short_spans_merge_into_their_longest_state_and_a_lone_one_stays() {
        let readings = [
            (0, 0.0),
            (30, 1.0),
            (31, 0.0),
            (60, 1.0),
            (64, 0.0),
            (65, 1.0),
            (70, 0.0),
        ];
        assert_eq!(
            spans(&readings, 10, Hold::OfState),
            [
                (0, 30, Some(0.0), false),
                (30, 31, Some(1.0), false),
                (31, 60, Some(0.0), false),
                (60, 70, Some(1.0), true),
                (70, 100, Some(0.0), false)
            ]
        );
    }
}

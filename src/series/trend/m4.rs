//! A line for a chart: the first, last, lowest and highest reading of each column.

use std::hint::select_unpredictable;

use super::plan::Gap;
use crate::readings::Reading;
use crate::readings::feed::{Consumer, take_before};
use crate::readings::hour::Hour;
use crate::readings::rhythm::{Beats, Hold};
use crate::readings::summary::Extremes;
use crate::time::{TimeRange, floor_to};

pub struct M4 {
    step: i64,
    columns: Vec<(TimeRange, Extremes)>,
    beats: Beats,
    /// Ascending: where a formula has no value, at most one for each column.
    breaks: Vec<i64>,
}

impl M4 {
    pub fn new(step: i64) -> Self {
        Self {
            step,
            columns: Vec::new(),
            beats: Beats::default(),
            breaks: Vec::new(),
        }
    }

    #[inline]
    fn column_at(&self, time: i64) -> TimeRange {
        // Mostly it is the last column or the next, which takes no division.
        let start = match self.columns.last() {
            Some((last, _)) if last.contains(time) => last.from,
            Some((last, _)) if (last.to..last.to + self.step).contains(&time) => last.to,
            _ => floor_to(time, self.step),
        };
        TimeRange::new(start, start + self.step)
    }

    #[inline]
    fn add(&mut self, range: TimeRange, extremes: Extremes) {
        match self.columns.last_mut() {
            Some((last, column)) if *last == range => column.extend(&extremes),
            _ => self.columns.push((range, extremes)),
        }
    }

    /// The points, ascending, with NaN where the line breaks: at a pause longer than `gap` allows, and at
    /// what is `missing`, whose columns are left out. `edges` are the readings before and after the
    /// range.
    pub fn finish(
        self,
        gap: Gap,
        hold: Hold,
        edges: [Option<Reading>; 2],
        missing: &[TimeRange],
    ) -> Vec<Reading> {
        let is_missing = |range: TimeRange| missing.iter().any(|missing| missing.overlaps(range));
        let [before, after] = edges.map(|edge| Extremes::of(edge.as_slice()));
        let whole = self
            .columns
            .iter()
            .filter(|(range, _)| !is_missing(*range))
            .map(|(_, column)| *column);
        let mut points: Vec<Reading> = Vec::with_capacity(self.columns.len() * 4);
        for column in before.into_iter().chain(whole).chain(after) {
            if let Some(last) = points.last() {
                let pause = TimeRange::new(last.time + 1, column.first.time);
                let is_too_long = match gap {
                    Gap::Default => {
                        pause.len() >= 2 * self.step
                            && pause.len() >= hold.longest_line(&self.beats, last.time)
                    }
                    Gap::Never => false,
                    Gap::LongerThan(gap) => pause.len() >= gap,
                };
                let next_break = self
                    .breaks
                    .get(self.breaks.partition_point(|&time| time < pause.from));
                let is_broken =
                    !matches!(gap, Gap::Never) && next_break.is_some_and(|&time| time < pause.to);
                if !pause.is_empty() && (is_too_long || is_broken || is_missing(pause)) {
                    points.push(Reading {
                        time: pause.from,
                        value: f64::NAN,
                    });
                }
            }
            add_distinct(&mut points, &column);
        }
        points
    }
}

impl Consumer for M4 {
    fn add_readings(&mut self, mut readings: &[Reading]) {
        self.beats.add_readings(readings);
        while let Some(first) = readings.first() {
            let column = self.column_at(first.time);
            if let Some(extremes) = Extremes::of(take_before(&mut readings, column.to)) {
                self.add(column, extremes);
            }
        }
    }

    fn add_break(&mut self, time: i64) {
        self.breaks
            .pop_if(|last| floor_to(*last, self.step) == floor_to(time, self.step));
        self.breaks.push(time);
    }

    fn add_hour(&mut self, hour: &Hour) {
        self.beats.add_hour(hour);
        self.add(
            self.column_at(hour.summary.extremes.first.time),
            hour.summary.extremes,
        );
    }
}

/// Appends a column's readings in the order of time, each of them once.
#[inline]
fn add_distinct(
    points: &mut Vec<Reading>,
    &Extremes {
        first,
        last,
        min,
        max,
    }: &Extremes,
) {
    let (early, late) = select_unpredictable(max.time < min.time, (max, min), (min, max));
    let is_same = |a: Reading, b: Reading| (a.time == b.time) & (a.value == b.value);
    let are_repeats = [
        false,
        is_same(early, first),
        is_same(late, first) | is_same(late, early),
        is_same(last, first) | is_same(last, early) | is_same(last, late),
    ];
    // Each is written, and a repeat overwritten, since a branch here would often be guessed wrong.
    let mut end = points.len();
    points.extend([first; 4]);
    for (reading, is_repeat) in [first, early, late, last].into_iter().zip(are_repeats) {
        points[end] = reading;
        end += usize::from(!is_repeat);
    }
    points.truncate(end);
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::{readings, seeded, small_values};
    use crate::time::HOUR;

    /// Keeps each reading that is its column's first, last, first lowest or first highest.
    fn naive(readings: &[Reading], step: i64) -> Vec<Reading> {
        let mut kept = Vec::new();
        for column in readings.chunk_by(|a, b| a.time / step == b.time / step) {
            let lowest = column
                .iter()
                .position(|a| column.iter().all(|b| a.value <= b.value));
            let highest = column
                .iter()
                .position(|a| column.iter().all(|b| a.value >= b.value));
            let chosen = [Some(0), lowest, highest, Some(column.len() - 1)];
            kept.extend(
                (0..column.len())
                    .filter(|&row| chosen.contains(&Some(row)))
                    .map(|row| column[row]),
            );
        }
        kept
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn keeps_each_columns_extremes_however_the_pages_fall(
            readings in readings(small_values()),
            hours in 1..5i64,
            page_rows in 1..9usize,
        ) {
            let mut line = M4::new(hours * HOUR);
            readings.chunks(page_rows).for_each(|page| line.add_readings(page));
            prop_assert_eq!(line.finish(Gap::Never, Hold::OfState, [None, None], &[]), naive(&readings, hours * HOUR));
        }
    }

    #[test]
    fn breaks_at_a_long_pause_and_at_what_is_missing() {
        let mut line = M4::new(10);
        line.add_readings(&[0, 10, 50, 60, 70].map(|time| Reading { time, value: 1.0 }));
        let points = line.finish(
            Gap::LongerThan(30),
            Hold::OfState,
            [None, None],
            &[TimeRange::new(62, 63)],
        );
        let breaks: Vec<(i64, bool)> = points
            .iter()
            .map(|point| (point.time, point.value.is_nan()))
            .collect();
        assert_eq!(
            breaks,
            [
                (0, false),
                (10, false),
                (11, true),
                (50, false),
                (51, true),
                (70, false)
            ]
        );
    }
}

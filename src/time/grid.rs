//! A range cut into windows: the columns of a trend, the windows of aggregates, or a fleet's days.

use super::period::Period;
use super::zone::Tz;
use super::{ALL_TIME, TimeRange};

#[derive(Clone, Copy, Debug)]
pub struct Grid {
    pub range: TimeRange,
    /// `None` makes the range one window.
    pub step: Option<Period>,
    pub tz: Tz,
}

impl Grid {
    /// The number of windows, by their nominal length.
    pub fn about_windows(&self) -> usize {
        self.step.map_or(1, |step| {
            (self.range.len() / step.nominal_millis()) as usize + 1
        })
    }

    /// The unclipped start of the window that holds `time`.
    pub fn start_of(&self, time: i64) -> i64 {
        self.step
            .map_or(self.range.from, |step| step.floor(time, self.tz))
    }

    /// The end, within the range, of the window that holds `time`.
    pub fn end_of(&self, time: i64) -> i64 {
        self.step.map_or(self.range.to, |step| {
            step.next(time, self.tz).min(self.range.to)
        })
    }

    /// The unclipped end of its last window.
    pub fn end(&self) -> i64 {
        self.step.map_or(self.range.to, |step| {
            step.next((self.range.to - 1).max(self.range.from), self.tz)
        })
    }

    /// Its range, widened to whole windows as far as that does not reach into the future.
    pub fn aligned(self, now: i64) -> Self {
        let whole = TimeRange::new(
            self.start_of(self.range.from),
            self.end().min(now.max(self.range.to)),
        );
        Self {
            range: whole.intersect(ALL_TIME),
            ..self
        }
    }

    /// The unclipped starts of the first and the last window, where the range or the present cuts them.
    pub fn cut_starts(&self, now: i64) -> Vec<i64> {
        let (from, until) = (self.range.from, self.range.to.min(now));
        let first = Some(self.start_of(from)).filter(|&start| start < from);
        let last = (self.step.is_some() && self.end() > until)
            .then(|| self.start_of((until - 1).max(from)));
        let mut starts = Vec::from_iter(first.into_iter().chain(last));
        starts.dedup();
        starts
    }

    /// Each window's unclipped start, ascending.
    pub fn starts(self) -> impl Iterator<Item = i64> {
        self.windows().map(move |window| {
            if window.from == self.range.from {
                self.start_of(window.from)
            } else {
                window.from
            }
        })
    }

    /// Each window's part of the range, ascending.
    pub fn windows(self) -> impl Iterator<Item = TimeRange> {
        let starting = move |from: i64| {
            (from < self.range.to).then(|| TimeRange::new(from, self.end_of(from)))
        };
        std::iter::successors(starting(self.range.from), move |window| starting(window.to))
    }
}

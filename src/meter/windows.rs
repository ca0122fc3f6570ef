//! Meter steps to the increase and the rate of each window.

use super::carry::Carry;
use super::kind::{Gaps, LONGEST_STEP, MeterKind};
use super::notes::{EARLIER_ROLLUPS, GAP_MAKES_NO_STEP, NO_STEP};
use super::steps::Meter;
use super::{Step, add_steps, rolled};
use crate::answer::notes::{Caveat, Caveats};
use crate::readings::Reading;
use crate::readings::feed::Consumer;
use crate::readings::hour::Hour;
use crate::time::TimeRange;
use crate::time::schedule::Pieces;

/// They are known later than the window's readings.
#[derive(Clone, Copy, Default)]
pub struct StepTotals {
    pub increase: Option<f64>,
    /// The window's shares of the steps that cross it, and the time that those cover.
    pub spread: Option<f64>,
    pub covered_millis: i64,
    /// The length of the steps that end in it.
    pub ended_millis: i64,
    /// Whether a read failed on which each depends.
    pub lacks_increase: bool,
    pub lacks_spread: bool,
}

/// How a range is cut into the windows that steps are shared among.
pub trait Edges {
    fn range(&self) -> TimeRange;

    /// The end of the window that starts at this time, and the longest step that is no surprise in
    /// it.
    fn window_from(&self, from: i64) -> (i64, i64);
}

impl Edges for Pieces {
    fn range(&self) -> TimeRange {
        self.grid.range
    }

    fn window_from(&self, from: i64) -> (i64, i64) {
        let grid = &self.grid;
        let whole_end = grid
            .step
            .map_or(grid.range.to, |step| step.next(from, grid.tz));
        let whole_start = if from == grid.range.from {
            grid.start_of(from)
        } else {
            from
        };
        let window_end = whole_end.min(grid.range.to);
        let end = if self.schedule.is_some() {
            self.end_of(from)
        } else {
            window_end
        };
        (
            end,
            if end < window_end { end } else { whole_end } - whole_start,
        )
    }
}

/// What is wanted of a meter's steps.
#[derive(Clone, Copy)]
pub struct StepRules {
    pub kind: MeterKind,
    /// `None` if no increase is asked for.
    pub increase: Option<Gaps>,
    /// Whether a rate is asked for, of the steps that cross each window.
    pub has_rate: bool,
    /// What is said of a step that outlasts the window in which it counts.
    pub long_step: Caveat,
}

/// The window that steps are being added to. Under a schedule, each piece is one.
#[derive(Default)]
struct Window {
    /// Its part of the range. The window after the last is empty.
    range: TimeRange,
    /// The length of the whole window, of which the range may have only a part.
    length: i64,
    /// The sum of the steps that end in it.
    ended: Option<f64>,
    ended_millis: i64,
    /// The sum of its shares of the steps that cross it, and the time that they cover.
    spread: Option<f64>,
    covered_millis: i64,
    /// From the first to the last reading of those steps.
    reach: Option<TimeRange>,
}

impl Window {
    fn starting(from: i64, edges: &impl Edges) -> Self {
        let (end, length) = edges.window_from(from);
        Self {
            range: TimeRange::new(from, end),
            length,
            ..Self::default()
        }
    }

    #[inline]
    fn take_share(&mut self, step: Step) {
        let Some(amount) = step.amount else { return };
        let inside = step.range.intersect(self.range).len();
        let share = match step.range.len() {
            whole if whole == inside => amount,
            _ if inside == 0 => return,
            whole => amount * inside as f64 / whole as f64,
        };
        self.spread = add_steps(self.spread, Some(share));
        self.covered_millis += inside;
        self.reach = Some(self.reach.unwrap_or(step.range).hull(step.range));
    }
}

/// A window is finished only when a later step comes, so these can lag far behind the readings.
struct Allotment<E> {
    edges: E,
    range: TimeRange,
    rules: StepRules,
    current: Window,
    finished: Vec<(TimeRange, StepTotals)>,
    has_step: bool,
    caveats: Caveats,
    missing: Vec<TimeRange>,
}

impl<E: Edges> Allotment<E> {
    #[inline]
    fn add(&mut self, step: Step) {
        if step.range.to <= self.range.from {
            return;
        }
        if step.amount.is_none() && step.range.from < self.range.to {
            self.caveats.insert(GAP_MAKES_NO_STEP);
        }
        while !self.current.range.is_empty() && self.current.range.to < step.range.to {
            if !step.range.is_empty() {
                self.current.take_share(step);
            }
            self.close();
        }
        if self.current.range.is_empty() {
            return;
        }
        self.current.take_share(step);
        self.current.ended = add_steps(self.current.ended, step.amount);
        self.current.ended_millis += step.amount.map_or(0, |_| step.range.len());
        if self.rules.increase == Some(Gaps::End)
            && step.amount.is_some()
            && step.range.len() > self.current.length
        {
            self.caveats.insert(self.rules.long_step);
        }
    }

    fn close(&mut self) {
        let next = Window::starting(self.current.range.to, &self.edges);
        let window = std::mem::replace(&mut self.current, next);
        let TimeRange { from, to } = window.range;
        // Where no step reaches an end of the window, an unread reading beyond it might have.
        let reach = window.reach.unwrap_or(TimeRange::new(to, from));
        let since = if reach.from <= from {
            reach.from
        } else {
            from - LONGEST_STEP
        };
        let until = if reach.to >= to {
            reach.to
        } else {
            to + LONGEST_STEP
        };
        let is_read = |until: i64| {
            let needed = TimeRange::new(since, until + 1);
            !self.missing.iter().any(|missing| missing.overlaps(needed))
        };
        let lacks_spread = !is_read(until);
        let (increase, lacks_increase) = match self.rules.increase {
            Some(Gaps::End) => (window.ended, !is_read(to)),
            Some(Gaps::Spread) | None => (window.spread, lacks_spread),
        };
        self.has_step |= increase.is_some() && !lacks_increase;
        let totals = StepTotals {
            increase,
            spread: window.spread,
            covered_millis: window.covered_millis,
            ended_millis: window.ended_millis,
            lacks_increase,
            lacks_spread,
        };
        self.finished.push((window.range, totals));
    }
}

pub struct MeterWindows<E> {
    meter: Meter,
    allotment: Allotment<E>,
    /// Whether the step that crosses the end of the range is needed.
    spreads: bool,
}

impl<E: Edges> MeterWindows<E> {
    pub fn new(edges: E, rules: StepRules, before: &Carry) -> Self {
        let range = edges.range();
        let allotment = Allotment {
            current: Window::starting(range.from, &edges),
            edges,
            range,
            rules,
            finished: Vec::new(),
            has_step: false,
            caveats: Caveats::default(),
            missing: Vec::new(),
        };
        let mut windows = Self {
            meter: Meter::new(rules.kind),
            allotment,
            spreads: rules.has_rate || rules.increase == Some(Gaps::Spread),
        };
        before.replay(&mut windows);
        windows
    }

    /// What could not be read so far. It must be known before any later reading is added.
    pub fn set_missing(&mut self, missing: &[TimeRange]) {
        self.allotment.missing = missing.to_vec();
    }

    /// Whether readings from this time on could still change a window.
    pub fn wants_readings_from(&self, time: i64) -> bool {
        let range = self.allotment.range;
        let Some(kept) = self.meter.kept().filter(|_| !range.is_empty()) else {
            return false;
        };
        let is_open = self.meter.doubts_fall_by(range.to) || (self.spreads && kept.time < range.to);
        is_open && time - kept.time <= LONGEST_STEP
    }

    pub fn finish(&mut self) {
        self.meter.finish(&mut |step| self.allotment.add(step));
        while !self.allotment.current.range.is_empty() {
            self.allotment.close();
        }
    }

    pub fn take_finished(&mut self) -> Vec<(TimeRange, StepTotals)> {
        std::mem::take(&mut self.allotment.finished)
    }

    /// Call it after `finish`.
    pub fn caveats(&self, has_readings: bool) -> Caveats {
        let Allotment {
            caveats,
            has_step,
            missing,
            ..
        } = &self.allotment;
        let mut caveats = caveats.clone();
        if has_readings && !has_step && missing.is_empty() {
            caveats.insert(NO_STEP);
        }
        caveats
    }
}

impl<E: Edges> Consumer for MeterWindows<E> {
    fn add_readings(&mut self, readings: &[Reading]) {
        for &reading in readings {
            self.meter
                .add(reading, &mut |step| self.allotment.add(step));
        }
    }

    fn add_hour(&mut self, hour: &Hour) {
        let is_beyond_need =
            hour.start >= self.allotment.range.to && !self.wants_readings_from(hour.start);
        let is_exact = rolled::replay(&mut self.meter, hour, &mut |step| self.allotment.add(step));
        if !is_exact && !is_beyond_need {
            self.allotment.caveats.insert(EARLIER_ROLLUPS);
        }
    }
}

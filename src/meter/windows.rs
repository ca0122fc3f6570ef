//! A meter's steps to the use of each window, and what that is worth.

use super::add_steps;
use super::kind::{Gaps, HORIZON, LONGEST_STEP, MeterKind, MeterRules};
use super::levels::Levels;
use super::log::MeterLog;
use super::notes::{self, GAP_MAKES_NO_STEP, NO_STEP, STEP_OUTLASTS_WINDOW};
use super::step::{Finding, Step, Trust, Verdict};
use crate::answer::notes::{Caveats, Note};
use crate::readings::Reading;
use crate::readings::feed::{Consumer, take_before};
use crate::readings::hour::Hour;
use crate::readings::status::{SHARE_THAT_MATTERS, Status};
use crate::time::schedule::Pieces;
use crate::time::{HOUR, MINUTE, TimeRange};

/// A reading is as good as on a window's edge if it is off by this part of the window, and an hour at
/// most. One of a meter that reports at least hourly may be off by a quarter.
const OFF_THE_EDGE: i64 = 50;
const SHORT_STEP: i64 = HOUR + 6 * MINUTE;
/// Within a long step, use may be this many times as brisk on one side of an edge as on the other.
const UNEVENNESS: f64 = 3.0;

#[derive(Clone, Copy, Default)]
pub struct StepTotals {
    /// The steps that count in the window whole, by `gaps=end`.
    pub ended: Option<f64>,
    /// The window's shares of the steps that cross it, and the time that those cover.
    pub spread: Option<f64>,
    pub covered_millis: i64,
    /// Its whole length, of which the range may have only a part.
    pub wanted_millis: i64,
    /// The use that may belong elsewhere.
    pub doubtful: f64,
    /// The time that lies among rejected or frozen readings.
    pub bridged_millis: i64,
    /// What it is worth apart from those.
    pub status: Status,
    pub rejected: i64,
    /// The register at its ends, or as near to them as steps reach. Only if they are asked for.
    pub opening: Option<f64>,
    pub closing: Option<f64>,
    /// Whether a read failed on which each depends.
    pub lacks_ended: bool,
    pub lacks_spread: bool,
}

impl StepTotals {
    pub fn worth(&self) -> Status {
        let is_doubtful = self.doubtful > SHARE_THAT_MATTERS * self.spread.unwrap_or(0.0).abs()
            || self.bridged_millis as f64 > SHARE_THAT_MATTERS * self.wanted_millis as f64;
        let of_doubt = if is_doubtful {
            Status::Estimated
        } else {
            Status::Measured
        };
        self.status
            .max(of_doubt)
            .max(Status::of_coverage(self.covered_millis, self.wanted_millis))
    }

    #[inline]
    fn take_share(&mut self, step: &Step, window: TimeRange) {
        let Some(amount) = step.amount else { return };
        let (inside, whole) = (step.range.intersect(window).len(), step.range.len());
        if inside == 0 && whole > 0 {
            return;
        }
        let share = if inside == whole {
            amount
        } else {
            amount * inside as f64 / whole as f64
        };
        self.spread = add_steps(self.spread, Some(share));
        self.covered_millis += inside;
        match step.trust {
            Trust::Read => {}
            Trust::Bridged => {
                self.doubtful += share.abs();
                self.bridged_millis += inside;
            }
            Trust::Guessed => self.status = self.status.max(Status::Estimated),
        }
        if inside == whole {
            return;
        }
        for edge in [window.from, window.to] {
            let off = (edge - step.range.from).min(step.range.to - edge);
            let leeway = if whole <= SHORT_STEP {
                self.wanted_millis / 4
            } else {
                HOUR.min(self.wanted_millis / OFF_THE_EDGE)
            };
            if off > leeway {
                self.doubtful += amount.abs() * (UNEVENNESS * off as f64 / whole as f64).min(1.0);
            }
        }
    }
}

/// How a range is cut into the windows that steps are shared among.
pub trait Edges {
    fn range(&self) -> TimeRange;

    /// The end of the window that starts at this time, and its length if the range did not cut it.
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

/// What a reader of a meter's windows should know.
#[derive(Default)]
pub struct Remarks {
    caveats: Caveats,
    findings: Vec<Finding>,
}

impl Remarks {
    pub fn about(self, line: &str) -> impl Iterator<Item = Note> {
        self.caveats.about(line).chain(
            self.findings
                .into_iter()
                .map(move |finding| notes::of_finding(line, finding)),
        )
    }
}

/// Takes a meter's readings in ascending time. Its windows are known only once it has them all.
pub struct MeterWindows<E> {
    edges: E,
    kind: MeterKind,
    log: MeterLog,
    /// The raw readings on each side of every edge. They place a step more finely than marks do.
    beside_edges: Vec<Reading>,
    last_raw: Option<Reading>,
    next_edge: i64,
    wants_levels: bool,
    /// One that was reached earlier, in place of the log's, and whether the range has a reading.
    pub given: Option<(Verdict, bool)>,
}

impl<E: Edges> MeterWindows<E> {
    /// `before` is the log of what precedes the range, and `last` its last reading.
    pub fn new(edges: E, rules: MeterRules, before: MeterLog, last: Option<Reading>) -> Self {
        Self {
            next_edge: edges.range().from,
            log: before.continued(rules, edges.range().to),
            edges,
            kind: rules.kind,

            beside_edges: Vec::new(),
            last_raw: last,
            wants_levels: false,
            given: None,
        }
    }

    pub fn with_levels(self, wants_levels: bool) -> Self {
        Self {
            wants_levels: wants_levels && self.kind.is_register(),
            ..self
        }
    }

    /// Whether readings from this time on could still change a window.
    pub fn wants_readings_from(&self, time: i64) -> bool {
        let range = self.edges.range();
        !range.is_empty() && self.log.wants_readings_from(time, range.to)
    }

    /// How far before the range it now needs to know the readings, if further than it first did.
    pub fn wants_earlier(&self) -> Option<(MeterKind, i64)> {
        let range = self.edges.range();
        (!range.is_empty() && self.log.doubts_its_start(range.from))
            .then_some((self.kind, 2 * HORIZON))
    }

    pub fn add_earlier(&mut self, wider: MeterLog) {
        self.log.widen(wider);
    }

    fn pass_edges_up_to(&mut self, time: i64) {
        let range = self.edges.range();
        while self.next_edge <= time {
            if self.next_edge >= range.to {
                self.next_edge = i64::MAX;
            } else {
                self.next_edge = self.edges.window_from(self.next_edge).0;
            }
        }
    }

    /// Cuts the steps of rising runs at the readings beside the edges.
    fn refined(&self, steps: Vec<Step>) -> Vec<Step> {
        if self.beside_edges.is_empty() {
            return steps;
        }
        let mut refined = Vec::with_capacity(steps.len());
        let mut beside = &self.beside_edges[..];
        for mut step in steps {
            take_before(&mut beside, step.range.from + 1);
            let inside = take_before(&mut beside, step.range.to);
            let can_be_cut = !inside.is_empty() && step.trust == Trust::Read;
            if can_be_cut
                && let Some((mut level, mut left)) =
                    self.log.value_at(step.range.from).zip(step.amount)
            {
                for reading in inside {
                    let rise = reading.value - level;
                    if self.kind == MeterKind::Net || (0.0..=left).contains(&rise) {
                        refined.push(Step {
                            range: TimeRange::new(step.range.from, reading.time),
                            amount: Some(rise),
                            ..step
                        });
                        (level, left, step.range.from) = (reading.value, left - rise, reading.time);
                    }
                }
                step.amount = Some(left);
            }
            refined.push(step);
        }
        refined
    }

    /// Gives `out` each window's part of the range, and its totals. `missing` could not be read.
    pub fn finish(
        &mut self,
        gaps: Gaps,
        missing: &[TimeRange],
        mut out: impl FnMut(TimeRange, StepTotals),
    ) -> Remarks {
        let range = self.edges.range();
        let (mut verdict, has_readings) = self
            .given
            .take()
            .unwrap_or_else(|| (self.log.verdict(), self.log.has_reading_in(range)));
        verdict
            .findings
            .retain(|finding| finding.range.to >= range.from && finding.range.from < range.to);
        let mut remarks = Remarks {
            findings: verdict.findings,
            ..Remarks::default()
        };
        let steps = self.refined(verdict.steps);
        let levels = self
            .wants_levels
            .then(|| Levels::new(&steps, &self.log, gaps));
        let mut steps = &steps[steps.partition_point(|step| step.range.to <= range.from)..];
        let mut rejected = verdict
            .rejected
            .iter()
            .skip_while(|(time, _)| *time < range.from)
            .peekable();

        let (mut from, mut has_step) = (range.from, false);
        while from < range.to {
            let (to, wanted_millis) = self.edges.window_from(from);
            let window = TimeRange::new(from, to);
            let status = if window.len() < wanted_millis {
                Status::Partial
            } else {
                Status::Measured
            };
            let mut totals = StepTotals {
                wanted_millis,
                status,
                ..StepTotals::default()
            };
            let mut reach: Option<TimeRange> = None;
            while let Some(step) = steps
                .first()
                .filter(|step| step.range.from < to || step.range.to <= to)
            {
                totals.take_share(step, window);
                reach = Some(reach.unwrap_or(step.range).hull(step.range));
                let counts_here = if self.kind.is_register() {
                    step.range.to <= to
                } else {
                    step.range.from >= from
                };
                if counts_here {
                    totals.ended = add_steps(totals.ended, step.amount);
                }
                if step.range.len() > LONGEST_STEP {
                    remarks.caveats.insert(GAP_MAKES_NO_STEP);
                } else if counts_here
                    && gaps == Gaps::End
                    && self.kind.is_register()
                    && step.range.len() > wanted_millis
                {
                    remarks.caveats.insert(STEP_OUTLASTS_WINDOW);
                }
                if step.range.to > to {
                    break;
                }
                steps = &steps[1..];
            }
            while let Some((_, count)) = rejected.next_if(|(time, _)| *time < to) {
                totals.rejected += count;
            }
            if !missing.is_empty() {
                note_failed_reads(&mut totals, window, reach, missing);
            }
            if let Some((levels, reach)) = levels.as_ref().zip(reach) {
                let known = reach.intersect(window);
                (totals.opening, totals.closing) = (levels.at(known.from), levels.at(known.to));
            }
            has_step |= totals.spread.is_some();
            out(window, totals);
            from = to;
        }
        if has_readings && !has_step && missing.is_empty() {
            remarks.caveats.insert(NO_STEP);
        }
        remarks
    }
}

/// Where no step reaches an end of the window, an unread reading beyond it might have.
fn note_failed_reads(
    totals: &mut StepTotals,
    window: TimeRange,
    reach: Option<TimeRange>,
    missing: &[TimeRange],
) {
    let since = reach
        .map(|reach| reach.from)
        .filter(|&from| from <= window.from)
        .unwrap_or(window.from - LONGEST_STEP);
    let until = reach
        .map(|reach| reach.to)
        .filter(|&to| to >= window.to)
        .unwrap_or(window.to + LONGEST_STEP);
    let lacks = |until: i64| {
        missing
            .iter()
            .any(|missing| missing.overlaps(TimeRange::new(since, until + 1)))
    };
    (totals.lacks_ended, totals.lacks_spread) = (lacks(window.to), lacks(until));
}

impl<E: Edges> Consumer for MeterWindows<E> {
    fn add_readings(&mut self, mut readings: &[Reading]) {
        while let Some(&first) = readings.first() {
            if first.time >= self.next_edge {
                self.log.cut();
                self.pass_edges_up_to(first.time);
                if self.kind.is_register() {
                    let before = self
                        .last_raw
                        .filter(|last| self.beside_edges.last() != Some(last));
                    self.beside_edges.extend(before.into_iter().chain([first]));
                }
            }
            let inside = take_before(&mut readings, self.next_edge);
            self.last_raw = inside.last().copied();
            self.log.add_readings(inside);
        }
    }

    #[inline]
    fn add_hour(&mut self, hour: &Hour) {
        self.last_raw = None;
        self.log.add_hour(hour);
    }
}

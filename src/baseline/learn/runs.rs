//! Runs of hours in which a sensor is silent or does not move, and which of them are unlike it.

use std::ops::Range;

use super::hours::{WEEK, with_values};

const SHORTEST_SILENCE: usize = 3;
const SHORTEST_FLAT_RUN: usize = 6;
/// A run is like earlier ones if it is at most this many times as long, and these hours more.
const LIKENESS: f64 = 1.5;
const SLACK: f64 = 3.0;
/// Such runs are a habit if they come this often, or fill this share of the time. Rarer ones were
/// faults, and must not hide the next.
const HABITUAL_EVERY: usize = 2 * WEEK;
const HABITUAL_SHARE: f64 = 0.25;
/// Whether plant is usually off changes with the season.
const SEASON: usize = 8 * WEEK;

pub type Run = Range<usize>;

/// The runs of hours for which something holds.
pub fn runs_of(holds: &[bool]) -> Vec<Run> {
    let runs = holds.chunk_by(|a, b| a == b).scan(0, |end, chunk| {
        *end += chunk.len();
        Some(*end - chunk.len()..*end)
    });
    runs.filter(|run| holds[run.start]).collect()
}

/// What the runs of some past hours show of a sensor's habits.
struct Habit {
    /// A run of up to this many hours is like it.
    longest: f64,
}

impl Habit {
    fn of(runs: &[Run], past: Range<usize>) -> Self {
        let within = |run: &Run| {
            run.end
                .min(past.end)
                .saturating_sub(run.start.max(past.start))
        };
        let mut lengths: Vec<usize> = runs.iter().map(within).filter(|&hours| hours > 0).collect();
        lengths.sort_unstable_by(|a, b| b.cmp(a));
        let often = (past.len() / HABITUAL_EVERY).max(2);
        let mut hours = 0;
        for (longer_ones, &length) in lengths.iter().enumerate() {
            hours += length;
            if longer_ones + 1 >= often || hours as f64 >= HABITUAL_SHARE * past.len() as f64 {
                // A run that fills most of the past says that any length is ordinary.
                let likeness = if 2 * length > past.len() {
                    f64::INFINITY
                } else {
                    LIKENESS
                };
                return Self {
                    longest: likeness * length as f64 + SLACK,
                };
            }
        }
        Self { longest: 0.0 }
    }

    /// The runs that reach into the hours from `from` on, and are too long.
    fn unlike(&self, runs: Vec<Run>, from: usize, shortest: usize) -> Vec<Run> {
        let is_unlike =
            |run: &Run| run.end > from && run.len() >= shortest && run.len() as f64 > self.longest;
        runs.into_iter().filter(is_unlike).collect()
    }
}

/// The hours before `from`, less those of a run that is still going on then. That run is on trial,
/// so it is no evidence.
fn before_ongoing(runs: &[Run], first: usize, from: usize) -> Range<usize> {
    let ongoing = runs.iter().find(|run| run.start < from && run.end > from);
    first..ongoing.map_or(from, |run| run.start).max(first)
}

/// `is_silent` has an item for each hour that has ended.
pub fn unusual_silences(is_silent: &[bool], from: usize) -> Vec<Run> {
    let Some(first) = is_silent.iter().position(|is_silent| !is_silent) else {
        return Vec::new();
    };
    let mut runs = runs_of(is_silent);
    runs.retain(|run| run.start > first);
    let past = before_ongoing(&runs, first, from);
    Habit::of(&runs, past).unlike(runs, from, SHORTEST_SILENCE)
}

/// Zero is judged apart, since plant that is off reads zero for hours and nothing else for long.
pub fn unusual_flat_runs(values: &[f64], from: usize) -> Vec<Run> {
    let Some(first) = values.iter().position(|value| !value.is_nan()) else {
        return Vec::new();
    };
    // The mean of equal readings varies in its last digits with their number.
    let is_same = |a: &f64, b: &f64| (a - b).abs() <= 1e-9 * a.abs();
    let hours: Vec<usize> = with_values(values, 0..values.len()).collect();
    let goes_on =
        |a: &usize, b: &usize| b - a <= SHORTEST_SILENCE && is_same(&values[*a], &values[*b]);
    let runs = hours.chunk_by(goes_on).filter(|run| run.len() > 1);
    let runs = runs.map(|run| run[0]..run[run.len() - 1] + 1);
    let (at_zero, others): (Vec<Run>, Vec<Run>) = runs.partition(|run| values[run.start] == 0.0);
    let season = from.saturating_sub(SEASON).max(first)..from;
    let mut unusual = Habit::of(&at_zero, season).unlike(at_zero, from, SHORTEST_FLAT_RUN);
    let mut past = before_ongoing(&others, first, from);
    // A series that has hardly been seen to move is a flat one.
    if past.len() < WEEK {
        past = first..from;
    }
    unusual.extend(Habit::of(&others, past).unlike(others, from, SHORTEST_FLAT_RUN));
    unusual
}

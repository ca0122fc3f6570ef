//! Tells a meter that froze and caught up from one that rested.

use std::ops::Range;

use super::kind::{HORIZON, NEAR, NEIGHBOURS, is_a_silence};
use super::marks::Mark;
use super::pace::{Pace, USUAL, rate};
use crate::time::DAY;

/// A meter with more stretches of equal readings than this, within the horizon, often rests.
const MOST_OTHER_RESTS: usize = 2;
/// A catch-up is this many times the rises beside it.
const CATCH_UP: f64 = 1.5;
/// It also has at least this share of what the slowest of them would have used meanwhile.
const LEAST_SHARE: f64 = 0.1;

pub struct Freeze {
    /// The indices of the marks that only repeat the one before.
    pub repeats: Range<usize>,
    /// Otherwise it may as well be a rest.
    pub is_sure: bool,
}

/// A stretch of equal readings, and the rise that ends it.
struct Rest<'a> {
    first: &'a Mark,
    last: &'a Mark,
    after: &'a Mark,
    /// The rates of the two steps on each side, the nearer pair first. They are zero where none is.
    beside: [f64; 4],
}

impl<'a> Rest<'a> {
    fn new(marks: &'a [Mark], repeats: &Range<usize>) -> Option<Self> {
        let (last, after) = (&marks[repeats.end - 1], marks.get(repeats.end)?);
        let pause = after.time - last.time;
        let is_cut_off =
            pause > HORIZON && is_a_silence(pause, last.time - marks[repeats.end - 2].time);
        let rate_to =
            |index: usize| Some(rate(marks.get(index.checked_sub(1)?)?, marks.get(index)?));
        let ends = [
            repeats.start - 1,
            repeats.end + 1,
            repeats.start.saturating_sub(2),
            repeats.end + 2,
        ];
        (after.value > last.value && last.value != 0.0 && !is_cut_off).then(|| Self {
            first: &marks[repeats.start - 1],
            last,
            after,
            beside: ends.map(|index| rate_to(index).unwrap_or(0.0)),
        })
    }

    fn outruns(&self, beside: &[f64]) -> bool {
        beside
            .iter()
            .all(|beside| rate(self.last, self.after) > CATCH_UP * beside)
    }

    /// Whether the rise is about what the meter would have used, had it gone on.
    fn catches_up(&self) -> bool {
        let is_enough =
            |beside: &f64| *beside > 0.0 && rate(self.first, self.after) >= LEAST_SHARE * beside;
        self.outruns(&self.beside[..2]) && self.beside[..2].iter().any(is_enough)
    }

    fn interrupts_a_run(&self) -> bool {
        self.beside.iter().all(|&beside| beside > 0.0)
    }

    /// Whether the meter runs at about one rate before, across and after it.
    fn is_in_a_steady_run(&self) -> bool {
        let rates = || {
            self.beside
                .into_iter()
                .chain([rate(self.first, self.after)])
        };
        self.interrupts_a_run() && rates().all(|one| rates().all(|other| one <= 2.0 * other))
    }
}

pub fn freezes(marks: &[Mark], pace: &Pace<'_>) -> Vec<Freeze> {
    let mut rests: Vec<Range<usize>> = Vec::new();
    for index in (1..marks.len()).filter(|&index| marks[index].value == marks[index - 1].value) {
        match rests.last_mut() {
            Some(rest) if rest.end == index => rest.end += 1,
            _ => rests.push(index..index + 1),
        }
    }
    let ends = |rest: &Range<usize>| (marks[rest.start - 1].time, marks[rest.end - 1].time);
    let as_a_freeze = |repeats: &Range<usize>| {
        let (from, to) = ends(repeats);
        let near = &rests[rests.partition_point(|other| ends(other).1 < from - HORIZON)
            ..rests.partition_point(|other| ends(other).0 <= to + HORIZON)];
        let never_rests = near.len() <= MOST_OTHER_RESTS + 1;
        if repeats.end == marks.len() {
            let was_running = matches!(marks[..repeats.start], [.., a, b, c] if a.value < b.value && b.value < c.value);
            return (never_rests && was_running && to - from > DAY).then(|| Freeze {
                repeats: repeats.clone(),
                is_sure: false,
            });
        }
        let rest = Rest::new(marks, repeats)?;
        let is_as_long = |(start, end): &(i64, i64)| 2 * (end - start) >= to - from;
        let is_long = || {
            near.iter()
                .map(ends)
                .filter(is_as_long)
                .nth(MOST_OTHER_RESTS + 1)
                .is_none()
        };
        let is_brief = to - from <= NEAR || repeats.len() <= NEIGHBOURS;
        let ends_in_a_leap =
            rest.outruns(&rest.beside[..2]) && !pace.is_within(USUAL, rest.last, rest.after);

        let is_sure = (rest.catches_up()
            && (never_rests || (repeats.len() > 1 && rest.is_in_a_steady_run())))
            || (ends_in_a_leap && is_long());
        let is_possible = ends_in_a_leap
            || (rest.interrupts_a_run()
                && (rest.outruns(&rest.beside)
                    || (never_rests && (is_brief || rest.outruns(&rest.beside[1..2])))));
        let fits = || pace.is_within(USUAL, rest.first, rest.after);
        ((is_sure || is_possible) && fits()).then(|| Freeze {
            repeats: repeats.clone(),
            is_sure,
        })
    };
    rests.iter().filter_map(as_a_freeze).collect()
}

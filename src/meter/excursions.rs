//! Drops the readings that leave a meter's course and come back to it: spikes, dips and zeros.

use super::kind::{HORIZON, LONGEST_STEP, MeterKind, NEAR, NEIGHBOURS, is_a_silence};
use super::marks::{Mark, is_large_fall};
use super::pace::{Brisk, PLAUSIBLE, Pace, USUAL, rate};

/// The way back from a dip is at least this many times a brisk rise. A new register that climbs past
/// the old one takes no such step.
const LEAP: f64 = 1.5;
/// A series with thousands of falls that never come back is no meter, and is searched no further.
const MOST_LOOKS: usize = 5_000_000;
const MARKS_OF_A_HORIZON: usize = 5_000;

/// A logger that cannot reach its meter writes zeros. After a positive reading they are dropped, but
/// for the last one before a lower reading, from which a new register may count.
pub fn without_false_zeros(marks: &[Mark]) -> Vec<Mark> {
    let mut kept: Vec<Mark> = Vec::with_capacity(marks.len());
    let mut last_zero = None;
    for mark in marks {
        let level = kept.last().map_or(0.0, |last| last.value);
        if mark.value == 0.0 && level > 0.0 {
            last_zero = Some(*mark);
            continue;
        }
        kept.extend(last_zero.take().filter(|_| mark.value < level));
        kept.push(*mark);
    }
    kept
}

/// The shortest excursions go first, so that a spike is never taken for the end of a dip.
pub fn without_excursions(mut marks: Vec<Mark>, pace: &Pace<'_>) -> Vec<Mark> {
    let mut longest = 1;
    loop {
        let (kept, odd_steps) = without_those_up_to(longest, &marks, pace);
        let is_hopeless = odd_steps * longest.min(MARKS_OF_A_HORIZON) > MOST_LOOKS;
        if odd_steps == 0 || is_hopeless || longest >= marks.len() {
            return kept;
        }
        (marks, longest) = (kept, 4 * longest);
    }
}

/// It also returns how many odd steps are left.
fn without_those_up_to(longest: usize, mut rest: &[Mark], pace: &Pace<'_>) -> (Vec<Mark>, usize) {
    let mut kept: Vec<Mark> = Vec::with_capacity(rest.len());
    let mut odd_steps = 0;
    while let Some(next) = rest.first() {
        if let Some(from) = kept.last().filter(|_| pace.is_odd(&kept, next)) {
            let ahead = undoing_step(from, rest, pace)
                .or_else(|| way_back(from, &rest[..rest.len().min(longest + 1)], pace));
            // Of two ways that drop as many, the one that leaves the meter less at rest wins.
            let is_better = |&count: &usize| {
                ahead != Some(count)
                    || rate(&kept[kept.len() - 1 - count], next) > rate(from, &rest[count])
            };
            let behind = false_top(&kept, next, ahead.unwrap_or(longest), pace).filter(is_better);
            match (ahead, behind) {
                (_, Some(count)) => kept.truncate(kept.len() - count),
                (Some(count), None) => rest = &rest[count..],
                (None, None) => {}
            }
            odd_steps += usize::from(pace.is_odd(&kept, &rest[0]));
        }
        kept.extend(rest.split_off_first());
    }
    (kept, odd_steps)
}

/// Whether a fall is no more than a register's jitter.
fn is_small_fall(from: &Mark, to: &Mark, pace: &Pace<'_>) -> bool {
    let is_slight =
        |brisk: Brisk| from.value - to.value <= PLAUSIBLE * brisk.over(to.time - from.time);
    !is_large_fall(from.value, to.value) && pace.near(from, to).is_none_or(is_slight)
}

/// How many marks after an odd step come before a lone one that just undoes it. Readings with a wrong
/// digit count on, so they may pass the old value long before they are right again.
fn undoing_step(from: &Mark, ahead: &[Mark], pace: &Pace<'_>) -> Option<usize> {
    let jump = ahead[0].value - from.value;
    let brisk = pace
        .near(from, &ahead[0])
        .filter(|_| pace.rules.kind == MeterKind::Cumulative)?;
    let hidden = brisk.over(ahead[0].time - from.time);
    if jump.abs() < hidden || is_large_fall(from.value, ahead[0].value) {
        return None;
    }
    let rise = |pair: &[Mark]| pair[1].value - pair[0].value;
    let steps = (1..).zip(ahead.windows(2));
    let (count, pair) = steps
        .take_while(|(_, pair)| pair[0].time - ahead[0].time <= HORIZON)
        .find(|(_, pair)| !(0.0..jump.abs()).contains(&rise(pair)))?;
    let usual = brisk.over(pair[1].time - pair[0].time);
    let stands_out = if jump > 0.0 {
        -rise(pair) > 0.75 * jump
    } else {
        rise(pair) > LEAP * usual
    };
    (stands_out && (0.0..=LEAP * (hidden + usual)).contains(&(jump + rise(pair)))).then_some(count)
}

/// How many of the marks after an odd step lie off the course, if one of the rest is back on it.
fn way_back(from: &Mark, ahead: &[Mark], pace: &Pace<'_>) -> Option<usize> {
    let jump = ahead[0].value - from.value;
    let is_resetting = pace.rules.kind == MeterKind::Resetting;
    let stuck = ahead
        .iter()
        .take_while(|mark| !is_resetting && mark.value == ahead[0].value)
        .last();
    let horizon = stuck.unwrap_or(&ahead[0]).time + if is_resetting { NEAR } else { HORIZON };
    for (count, pair) in (1..).zip(ahead.windows(2)) {
        let [last, back] = [&pair[0], &pair[1]];
        if (count > NEIGHBOURS && last.time > horizon)
            || back.time - from.time > LONGEST_STEP
            || back.gain.is_some()
        {
            return None;
        }
        if back.value < from.value {
            continue;
        }
        let fits = || pace.is_within(PLAUSIBLE, from, back);
        if jump > 0.0 {
            let comes_down = last.value - back.value >= jump / 2.0;
            let comes_up = last.value < from.value && back.value - from.value < jump / 2.0;
            if (comes_down || comes_up) && fits() {
                return Some(count);
            }
        } else if fits() {
            let leaps = pace
                .near(last, back)
                .is_none_or(|brisk| rate(last, back) > LEAP * brisk.rate);
            let may_leap = !is_resetting || pace.near(last, back).is_some();
            let is_back = last.value > back.value
                || (leaps && may_leap)
                || is_small_fall(from, &ahead[0], pace);
            return is_back.then_some(count);
        }
    }
    None
}

/// How many of the last marks, up to `most`, were too high, if the fall to `next` shows that. Their
/// own rise was too small to stand out.
fn false_top(kept: &[Mark], next: &Mark, most: usize, pace: &Pace<'_>) -> Option<usize> {
    let top = kept.last().filter(|top| next.value < top.value)?;
    if matches!(kept, [.., before, _] if is_a_silence(next.time - top.time, top.time - before.time))
    {
        return None;
    }
    let is_near =
        |&count: &usize| count <= NEIGHBOURS || next.time - kept[kept.len() - count].time <= NEAR;
    let mut counts = (1..=most.min(kept.len() - 1)).take_while(is_near);
    let count = counts.find(|&count| kept[kept.len() - 1 - count].value <= next.value)?;
    let base = &kept[kept.len() - 1 - count];
    let has_no_pace = pace.rules.kind == MeterKind::Cumulative && pace.near(top, next).is_none();
    let is_false = is_small_fall(top, next, pace) || (has_no_pace && base.value > 0.0);
    (is_false && pace.is_within(USUAL, base, next)).then_some(count)
}

//! What a counter that starts over on a schedule leaves unknown.

use super::kind::is_a_silence;
use super::marks::Mark;
use super::pace::{PLAUSIBLE, Pace, rate};
use super::step::Trust;
use crate::time::DAY;

/// How far the step to the last of some marks can be trusted.
pub fn trust_of_step(marks: &[Mark], pace: &Pace<'_>) -> Trust {
    let [earlier @ .., from, to] = marks else {
        return Trust::Read;
    };
    let millis = to.time - from.time;
    // An hour with too many falls to keep was never judged.
    let has_a_spike = |gain: f64| {
        pace.near(from, to)
            .is_some_and(|brisk| gain > PLAUSIBLE * brisk.over(millis))
    };
    let may_hide_resets =
        |before: &Mark| millis > DAY && is_a_silence(millis, from.time - before.time);
    // What it counted from its last reading to the reset is lost.
    let was_running = |before: &Mark| {
        to.value < from.value && 2.0 * to.value < rate(before, from) * millis as f64
    };
    if to.gain.is_some_and(has_a_spike) || earlier.last().is_some_and(may_hide_resets) {
        Trust::Guessed
    } else if to.gain.is_none() && earlier.last().is_some_and(was_running) {
        Trust::Bridged
    } else {
        Trust::Read
    }
}

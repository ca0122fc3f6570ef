//! When the use within a step over rejected readings happened.

use super::marks::Mark;
use super::pace::{Pace, USUAL};
use super::step::Step;
use crate::time::TimeRange;

/// Readings that are all off by one amount still count truly, so they give the step its shape.
/// `None` unless they rise by most of it, and leave a usual amount for its two ends.
pub fn shaped_by_rejected(bridge: &Step, marks: &[Mark], pace: &Pace<'_>) -> Option<Vec<Step>> {
    let TimeRange { from, to } = bridge.range;
    let inside = marks.get(
        marks.partition_point(|mark| mark.time <= from)
            ..marks.partition_point(|mark| mark.time < to),
    )?;
    let [first, _, .., last] = inside else {
        return None;
    };
    let at_the_ends = bridge.amount? - (last.value - first.value);
    let (lead, tail) = (
        TimeRange::new(from, first.time),
        TimeRange::new(last.time, to),
    );
    let millis = lead.len() + tail.len();
    let fits = (0.0..=USUAL * pace.near(first, last)?.over(millis)).contains(&at_the_ends);
    if !fits
        || last.value - first.value <= at_the_ends
        || !inside.is_sorted_by_key(|mark| mark.value)
    {
        return None;
    }
    let of_end = |range: TimeRange| (range, at_the_ends * range.len() as f64 / millis as f64);
    let own = inside.windows(2).map(|pair| {
        (
            TimeRange::new(pair[0].time, pair[1].time),
            pair[1].value - pair[0].value,
        )
    });
    let parts = [of_end(lead)].into_iter().chain(own).chain([of_end(tail)]);
    Some(
        parts
            .map(|(range, amount)| Step {
                range,
                amount: Some(amount),
                ..*bridge
            })
            .collect(),
    )
}

//! Finds the lasting rises of a fuel gauge.

use super::gauge::{Gauge, LEVEL_MARGIN};
use crate::fleet::judge::event::LONGEST_INTERVAL;
use crate::time::MINUTE;

/// A rise has to stand out from the slosh by this many standard errors.
const CERTAINTY: f64 = 5.0;
/// A gauge's floats are not exact, and a rise of just `refuel_pct` counts.
const ROUNDING: f64 = 1e-4;
const SLOT: i64 = 15 * MINUTE;
/// A slow rise has this many slots at least, each of this many readings and this much above the
/// last.
const FEWEST_SLOTS: usize = 4;
const FEWEST_IN_SLOT: usize = 3;
const LEAST_SLOT_RISE: f64 = 0.5;
const MOST_OF: f64 = 0.9;

/// The indices of the last reading before a rise, and of the first at its top.
#[derive(Clone, Copy, Debug)]
pub struct Rise {
    pub start: usize,
    pub end: usize,
}

/// The refuels in ascending time. Each starts at or after the end of the one before.
pub fn find(gauge: &Gauge, refuel_pct: f64) -> Vec<Rise> {
    let mut refuels: Vec<Rise> = Vec::new();
    for rise in rises(gauge)
        .into_iter()
        .filter(|&rise| lasts(gauge, rise, refuel_pct))
    {
        // Slosh breaks one refuel into several rises, and the rises just round it seem to last too.
        match refuels.last_mut() {
            Some(last) if is_same_refuel(gauge, *last, rise) => last.end = rise.end,
            _ => refuels.push(rise),
        }
    }
    let mut refuels = refuels
        .into_iter()
        .map(|refuel| trimmed(gauge, refuel))
        .collect();
    for slow in slow_rises(gauge, refuel_pct) {
        add_slow_rise(gauge, &mut refuels, slow);
    }
    refuels
}

/// The rises that go on from one quarter of an hour to the next, as when a battery charges. Noise
/// hides those from a comparison of minutes. Each comes with its size.
fn slow_rises(gauge: &Gauge, refuel_pct: f64) -> Vec<(Rise, f64)> {
    let mut slots: Vec<Slot> = Vec::new();
    let mut start = 0;
    for times in gauge
        .times
        .chunk_by(|a, b| a.div_euclid(SLOT) == b.div_euclid(SLOT))
    {
        let readings = start..start + times.len();
        start = readings.end;
        if times.len() >= FEWEST_IN_SLOT {
            slots.push(Slot {
                number: times[0].div_euclid(SLOT),
                middle: readings.start.midpoint(readings.end),
                level: gauge.median(&readings),
            });
        }
    }
    let mut rises = Vec::new();
    let climbs =
        |a: &Slot, b: &Slot| b.number == a.number + 1 && b.level > a.level + LEAST_SLOT_RISE;
    for run in slots
        .chunk_by(climbs)
        .filter(|run| run.len() >= FEWEST_SLOTS)
    {
        let (first, last) = (&run[0], &run[run.len() - 1]);
        let rise = Rise {
            start: first.middle,
            end: last.middle,
        };
        let amount = last.level - first.level;
        if amount >= refuel_pct && amount >= CERTAINTY * gauge.noise_around(rise.start, rise.end) {
            rises.push((rise, amount));
        }
    }
    rises
}

/// A quarter of an hour, with the index of its middle reading and its median.
struct Slot {
    number: i64,
    middle: usize,
    level: f64,
}

/// A slow rise takes in the refuels that it overlaps, unless one of them already accounts for it.
fn add_slow_rise(gauge: &Gauge, refuels: &mut Vec<Rise>, (slow, amount): (Rise, f64)) {
    let first = refuels.partition_point(|refuel| refuel.end <= slow.start);
    let end = refuels.partition_point(|refuel| refuel.start < slow.end);
    let overlapped = &refuels[first..end];
    if let [only] = overlapped
        && gauge.values[only.end] - gauge.values[only.start] >= MOST_OF * amount
    {
        return;
    }
    let whole = overlapped.iter().fold(slow, |whole, refuel| Rise {
        start: whole.start.min(refuel.start),
        end: whole.end.max(refuel.end),
    });
    refuels.splice(first..end, [whole]);
}

fn is_same_refuel(gauge: &Gauge, earlier: Rise, later: Rise) -> bool {
    later.start < gauge.after(earlier.end, LEVEL_MARGIN, &gauge.all()).end
}

/// Each run of readings that only rise, or pause briefly on the way.
fn rises(gauge: &Gauge) -> Vec<Rise> {
    let Gauge { times, values, .. } = gauge;
    let mut rises: Vec<Rise> = Vec::new();
    for index in gauge.all().filter(|&index| gauge.rises_at(index)) {
        let goes_on = |last: &Rise| {
            let is_flat = values[last.end..index]
                .iter()
                .all(|&value| value == values[last.end]);
            let longest = if last.end + 1 == index {
                LONGEST_INTERVAL
            } else {
                LEVEL_MARGIN
            };
            is_flat && times[index] - times[last.end] <= longest
        };
        match rises.last_mut() {
            Some(last) if goes_on(last) => last.end = index,
            _ => rises.push(Rise {
                start: index - 1,
                end: index,
            }),
        }
    }
    rises
}

fn lasts(gauge: &Gauge, rise: Rise, refuel_pct: f64) -> bool {
    let before = gauge.before(rise.start, LEVEL_MARGIN, &gauge.all());
    let after = gauge.after(rise.end, LEVEL_MARGIN, &gauge.all());
    let is_enough = |amount: f64, readings: [f64; 2]| {
        let error = || {
            gauge.noise_around(rise.start, rise.end)
                * (1.0 / readings[0] + 1.0 / readings[1]).sqrt()
        };
        amount > 0.0 && amount + ROUNDING >= refuel_pct && amount >= CERTAINTY * error()
    };
    let of_medians = gauge.median(&after) - gauge.median(&before);
    if is_enough(of_medians, [&before, &after].map(Gauge::sampled)) {
        return true;
    }
    // Burning hides a small refuel from the medians. A steady gauge shows it directly, provided
    // that it does not hang on one reading.
    let next_before = gauge.values[rise.start.saturating_sub(1).max(before.start)];
    let next_after = gauge.values[(rise.end + 1).min(after.end - 1)];
    let is_steady = gauge.is_steady(&before) && gauge.is_steady(&after) && next_after > next_before;
    is_steady
        && is_enough(
            gauge.values[rise.end] - gauge.values[rise.start],
            [1.0, 1.0],
        )
}

/// Cuts off the slosh at each end, so that the fuel burned meanwhile is not lost in the refuel.
fn trimmed(gauge: &Gauge, refuel: Rise) -> Rise {
    let values = &gauge.values;
    let low = gauge.median(&gauge.before(refuel.start, LEVEL_MARGIN, &gauge.all()));
    let high = gauge.median(&gauge.after(refuel.end, LEVEL_MARGIN, &gauge.all()));
    let is_one_run = values[refuel.start..=refuel.end].is_sorted();
    if is_one_run {
        return refuel;
    }
    // The refuel is half done where as many readings are low as lie before that place.
    let lows = values[refuel.start..=refuel.end]
        .iter()
        .filter(|&&value| value < low.midpoint(high))
        .count();
    let middle = (refuel.start + lows).clamp(refuel.start + 1, refuel.end);
    Rise {
        start: (refuel.start..middle)
            .rfind(|&index| values[index] <= low)
            .unwrap_or(refuel.start),
        end: (middle..=refuel.end)
            .find(|&index| values[index] >= high)
            .unwrap_or(refuel.end),
    }
}

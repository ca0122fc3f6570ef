//! Finds the fixes that put a vehicle where it cannot have been.

use super::event::{Event, Fix, NEIGHBOURHOOD, SAME_PLACE_M, kmh};
use crate::fleet::settings::Fleet;

const MOST_STRAYS_IN_A_ROW: usize = 3;
/// A brisk vehicle's acceleration and braking, in m/s², and its top speed, in m/s.
const ACCELERATION: f64 = 1.5;
const TOP_SPEED: f64 = 30.0;
/// A parked receiver's fix can wander this far and come back, however slowly it reports.
const LONGEST_WOBBLE_M: f64 = 2.0 * SAME_PLACE_M;

/// Whether no vehicle could have gone from one fix to the other.
pub fn is_implausible(metres: f64, millis: i64, fleet: &Fleet) -> bool {
    // Between fixes that are a moment apart, mere jitter would be too fast.
    metres >= SAME_PLACE_M / 2.0 && kmh(metres, millis) > fleet.implausible_kmh
}

/// Drops the stray fixes from their events, and returns the rest.
pub fn drop_strays(events: &mut [Event], fleet: &Fleet) -> Vec<Fix> {
    let fixes = Fix::all_of(events);
    let mut kept: Vec<Fix> = Vec::with_capacity(fixes.len());
    let mut rest = &fixes[..];
    while let Some(&next) = rest.first() {
        let strays = leading_strays(&kept, rest, fleet);
        if strays == 0 {
            kept.push(next);
        }
        for stray in &rest[..strays] {
            events[stray.event].position = None;
            events[stray.event].is_dropped = true;
        }
        rest = &rest[strays.max(1)..];
    }
    kept
}

/// How many of the first of `rest` are strays, given the fixes that were kept before them.
fn leading_strays(kept: &[Fix], rest: &[Fix], fleet: &Fleet) -> usize {
    let Some((from, earlier)) = kept.split_last() else {
        return 0;
    };
    let entry_m = from.metres_to(&rest[0]);
    if entry_m < SAME_PLACE_M / 2.0 || rest[0].time - from.time > NEIGHBOURHOOD {
        return 0;
    }
    for count in 1..=MOST_STRAYS_IN_A_ROW.min(rest.len() - 1) {
        let (suspects, later) = rest.split_at(count);
        let last = &suspects[count - 1];
        if later[0].time - last.time > NEIGHBOURHOOD {
            break;
        }
        let excursion = Excursion {
            before: earlier.last(),
            from,
            suspects,
            to: &later[0],
            after: later.get(1),
            entry: (entry_m, rest[0].time - from.time),
            exit: (last.metres_to(&later[0]), later[0].time - last.time),
        };
        if excursion.is_too_fast(fleet) || excursion.is_impossible_dash() {
            return count;
        }
    }
    0
}

/// Some suspect fixes, and the fixes on each side of them.
struct Excursion<'a> {
    before: Option<&'a Fix>,
    from: &'a Fix,
    suspects: &'a [Fix],
    to: &'a Fix,
    after: Option<&'a Fix>,
    /// The metres and milliseconds of the legs that lead into the suspects and out of them.
    entry: (f64, i64),
    exit: (f64, i64),
}

impl Excursion<'_> {
    fn is_too_fast(&self, fleet: &Fleet) -> bool {
        let [enters_too_fast, exits_too_fast] =
            [self.entry, self.exit].map(|(metres, millis)| is_implausible(metres, millis, fleet));
        if !enters_too_fast && !exits_too_fast {
            return false;
        }
        let is_cut_off = enters_too_fast && exits_too_fast;
        if is_cut_off && self.suspects.len() == 1 {
            return true;
        }
        let direct_m = self.from.metres_to(self.to);
        if is_implausible(direct_m, self.to.time - self.from.time, fleet) {
            return false;
        }
        // A long pause on one side makes that leg look plausible, but the detour still shows.
        let is_far_off = |fix: &Fix| {
            fix.metres_to(self.from).min(fix.metres_to(self.to)) > direct_m.max(SAME_PLACE_M)
        };
        is_cut_off || self.suspects.iter().all(is_far_off)
    }

    /// Whether it goes from a standstill to one other place and back, in less time than that takes.
    fn is_impossible_dash(&self) -> bool {
        // Both legs are about equally long if it comes back, and most excursions end here.
        let may_come_back = (self.entry.0 - self.exit.0).abs() < 2.0 * SAME_PLACE_M;
        let is_too_quick = |(metres, millis): (f64, i64)| metres > reach_from_standstill(millis);
        let is_wobble = self.suspects.len() == 1 && self.entry.0 < LONGEST_WOBBLE_M;
        if !may_come_back
            || self.entry.0 < SAME_PLACE_M
            || !(is_wobble || is_too_quick(self.entry) || is_too_quick(self.exit))
        {
            return false;
        }
        let is_near = |a: &Fix, b: &Fix| a.metres_to(b) < SAME_PLACE_M;
        let comes_back = self.from.metres_to(self.to) < SAME_PLACE_M.min(self.entry.0 / 2.0);
        let stands = |at: &Fix, neighbour: Option<&Fix>| {
            neighbour.is_none_or(|neighbour| at.metres_to(neighbour) < SAME_PLACE_M / 2.0)
        };
        comes_back
            && (stands(self.from, self.before) || stands(self.to, self.after))
            && self
                .suspects
                .iter()
                .all(|fix| is_near(fix, &self.suspects[0]))
    }
}

/// The metres that a vehicle can cover in a time, from one standstill to the next.
fn reach_from_standstill(millis: i64) -> f64 {
    let seconds = millis as f64 / 1e3;
    let peak_speed = (ACCELERATION * seconds / 2.0).min(TOP_SPEED);
    peak_speed * (seconds - peak_speed / ACCELERATION)
}

//! Tells travel from jitter, leg by leg. It goes by positions alone, since speeds can be false.

use super::event::{
    Event, Fix, LONGEST_INTERVAL, Leg, NEIGHBOURHOOD, SAME_PLACE_M, kmh, millis_for,
};
use super::jitter::Bends;
use super::strays::is_implausible;
use crate::fleet::settings::Fleet;
use crate::time::{MINUTE, SECOND};

/// A smaller move than this is not told from standing, however good the receiver.
const LEAST_MOVE_M: f64 = 20.0;
/// These are multiples of the jitter: a move that is likely real, one that is certainly real, and
/// one that the jitter hardly lengthens or turns.
const LIKELY: f64 = 4.0;
const CERTAIN: f64 = 8.0;
const STRAIGHT: f64 = 10.0;
/// No jitter makes a leg this long.
const BEYOND_JITTER_M: f64 = 200.0;
/// A short leg is travel only if the vehicle gets somewhere within this time on each side of it, or
/// within this many fixes.
pub const PROGRESS_MARGIN: i64 = 150 * SECOND;
const PROGRESS_FIXES: usize = 2;
/// A pause of this many times the tracker's interval is a silence too.
const MISSED_FIXES: i64 = 4;
/// Over a long silence, a vehicle is taken to have stood for the time that this speed leaves over.
const SLOWEST_JOURNEY_KMH: f64 = 10.0;
/// If it stood, its drive is taken to have been at this speed.
const USUAL_JOURNEY_KMH: f64 = 30.0;

/// Gives each fix the leg that ends at it.
pub fn measure_legs(events: &mut [Event], fixes: &[Fix], fleet: &Fleet) {
    for pair in fixes.windows(2) {
        let millis = pair[1].time - pair[0].time;
        let standing = Leg {
            millis,
            metres: 0.0,
            moving_millis: 0,
            is_travel: false,
        };
        events[pair[1].event].leg = (millis <= NEIGHBOURHOOD).then_some(standing);
    }
    // The fixes beyond a jump say nothing of the motion on this side of it.
    for track in fixes.chunk_by(|from, to| !is_jump(from, to, fleet)) {
        let mut bends = Bends::new(track);
        for start in 0..track.len() - 1 {
            let place = Place { track, start };
            let Some(metres) = place.travelled_metres(&mut bends, fleet) else {
                continue;
            };
            let is_switched_off = events[place.from().event].rpm == Some(0.0);
            let moving_millis = place.moving_millis(metres, is_switched_off, fleet);
            events[place.to().event].leg = Some(Leg {
                millis: place.millis(),
                metres,
                moving_millis,
                is_travel: true,
            });
        }
    }
}

fn is_jump(from: &Fix, to: &Fix, fleet: &Fleet) -> bool {
    let millis = to.time - from.time;
    let metres = from.metres_to(to);
    millis > NEIGHBOURHOOD || (metres >= BEYOND_JITTER_M && is_implausible(metres, millis, fleet))
}

/// The speed is taken over a minute at most, since a longer time may be a short drive and a wait.
fn is_quick_enough(metres: f64, millis: i64, fleet: &Fleet) -> bool {
    kmh(metres, millis.min(MINUTE)) > fleet.moving_kmh
}

/// A leg in its place on a track.
#[derive(Clone, Copy)]
struct Place<'a> {
    track: &'a [Fix],
    /// The index of the leg's first fix.
    start: usize,
}

impl Place<'_> {
    fn from(&self) -> &Fix {
        &self.track[self.start]
    }

    fn to(&self) -> &Fix {
        &self.track[self.start + 1]
    }

    fn millis(&self) -> i64 {
        self.to().time - self.from().time
    }

    /// The distance that counts for the leg. `None` if it is no travel.
    fn travelled_metres(&self, bends: &mut Bends<'_>, fleet: &Fleet) -> Option<f64> {
        let (from, to) = (self.from(), self.to());
        if from.position == to.position {
            return None;
        }
        let metres = from.great_circle_metres_to(to);
        let jitter_m = if metres >= BEYOND_JITTER_M {
            0.0
        } else {
            bends.jitter_m(self.start)
        };
        let place_m = SAME_PLACE_M.max(CERTAIN * jitter_m);
        if metres >= place_m {
            let is_travel = is_quick_enough(metres, self.millis(), fleet)
                && !is_implausible(metres, self.millis(), fleet);
            return is_travel.then_some(metres);
        }
        if !self.is_in_motion(jitter_m, fleet) || !self.gets_somewhere(place_m) {
            return None;
        }
        if metres >= STRAIGHT * jitter_m {
            return Some(metres);
        }
        // Only the part of the leg that lies along the way counts, so that the jitter cancels out.
        let mut ways = self.widening();
        let (first, last) = ways
            .find(|(first, last)| first.metres_to(last) >= STRAIGHT * jitter_m)
            .or(self.widening().last())?;
        Some(metres * cosine(from.offset_to(to), first.offset_to(last)))
    }

    /// A brief leg is judged by the fixes round it, over long enough for a slow vehicle to show.
    fn is_in_motion(&self, jitter_m: f64, fleet: &Fleet) -> bool {
        let least_m = LEAST_MOVE_M.max(LIKELY * jitter_m);
        let needed_millis = millis_for(least_m, fleet.moving_kmh).min(2 * MINUTE);
        let margin = if self.millis() < needed_millis {
            needed_millis / 2
        } else {
            0
        };
        let (earlier, later) = self.track.split_at(self.start + 1);
        let first = &earlier[earlier.partition_point(|fix| fix.time < self.from().time - margin)];
        let last = &later[later.partition_point(|fix| fix.time <= self.to().time + margin) - 1];
        let metres = first.metres_to(last);
        metres >= least_m && is_quick_enough(metres, last.time - first.time, fleet)
    }

    /// Whether the fixes round the leg lead from one place to another.
    fn gets_somewhere(&self, place_m: f64) -> bool {
        // At a U-turn both ends are at one place, and both are far from the leg.
        let is_far = |(first, last): (&Fix, &Fix)| {
            first.metres_to(last) >= place_m || self.to().metres_to(last) >= 2.0 * place_m
        };
        self.widening().any(is_far)
    }

    /// Pairs of fixes from before and after the leg, ever further out, as far as shows progress.
    fn widening(&self) -> impl Iterator<Item = (&Fix, &Fix)> {
        let (earlier, later) = self.track.split_at(self.start + 1);
        let within = |margin: i64| {
            let before = earlier.len()
                - 1
                - earlier.partition_point(|fix| fix.time < self.from().time - margin);
            let after = later.partition_point(|fix| fix.time <= self.to().time + margin) - 1;
            [before, after]
        };
        let [near, usual] = [PROGRESS_MARGIN, LONGEST_INTERVAL].map(within);
        let [before, after] = [0, 1].map(|side| near[side].max(usual[side].min(PROGRESS_FIXES)));
        let reaches = std::iter::successors(Some(1), move |&reach| {
            (reach < before.max(after)).then_some(2 * reach)
        });
        reaches.map(move |reach: usize| {
            (
                &earlier[self.start - reach.min(before)],
                &later[reach.min(after)],
            )
        })
    }

    /// A travelled leg is all driving, unless it is a silence with time for a stop to spare.
    fn moving_millis(&self, metres: f64, is_switched_off: bool, fleet: &Fleet) -> i64 {
        let millis = self.millis();
        let before = self.track[..=self.start]
            .last_chunk()
            .map(|[a, b]| b.time - a.time);
        let is_long = millis > LONGEST_INTERVAL;
        let is_silence = is_long || before.is_some_and(|interval| millis > MISSED_FIXES * interval);
        // A short silence may be a crawl through a tunnel, so it gets the benefit of the doubt.
        let slowest_kmh = if is_long || is_switched_off {
            SLOWEST_JOURNEY_KMH
        } else {
            fleet.moving_kmh
        };
        let had_time_to_stop =
            is_silence && millis.saturating_sub(millis_for(metres, slowest_kmh)) >= fleet.stop;
        if had_time_to_stop {
            millis_for(metres, USUAL_JOURNEY_KMH).clamp(0, millis - 1)
        } else {
            millis
        }
    }
}

/// The cosine of the angle between two ways. It is 1 if either has no direction.
fn cosine(a: (f64, f64), b: (f64, f64)) -> f64 {
    let lengths = a.0.hypot(a.1) * b.0.hypot(b.1);
    if lengths > 0.0 {
        (a.0 * b.0 + a.1 * b.1) / lengths
    } else {
        1.0
    }
}

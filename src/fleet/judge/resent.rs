//! Finds the fixes that a tracker or a gateway has sent again, under a later time.

use std::collections::HashMap;

use super::event::{Event, Fix, SAME_PLACE_M};
use crate::time::MINUTE;

const LONGEST_DELAY: i64 = 30 * MINUTE;
/// A delay counts once this many repeats with it have each come between new fixes.
const FEWEST_REPEATS: usize = 3;

/// Repeats among the true fixes make a track run to and fro.
fn zigzags(fixes: &[Fix]) -> bool {
    let turns_back = |three: &&[Fix]| {
        let (out, back) = (three[0].offset_to(&three[1]), three[1].offset_to(&three[2]));
        out.0 * back.0 + out.1 * back.1 < -SAME_PLACE_M.powi(2) / 16.0
    };
    fixes
        .windows(3)
        .filter(turns_back)
        .nth(FEWEST_REPEATS - 1)
        .is_some()
}

/// Takes the readings off each event that repeats an earlier one exactly, after a steady delay.
pub fn drop_resent(events: &mut [Event]) {
    let fixes = Fix::all_of(events);
    if !zigzags(&fixes) {
        return;
    }
    let readings = |fix: &Fix| {
        let Event {
            speed, rpm, fuel, ..
        } = events[fix.event];
        [
            Some(fix.position.x()),
            Some(fix.position.y()),
            speed,
            rpm,
            fuel,
        ]
        .map(|number| number.map(f64::to_bits))
    };
    let mut seen = HashMap::new();
    let mut delay_of = |fix: &Fix| {
        Some(fix.time - seen.insert(readings(fix), fix.time)?)
            .filter(|&delay| delay <= LONGEST_DELAY)
    };
    let delays: Vec<Option<i64>> = fixes.iter().map(&mut delay_of).collect();
    // On a true circuit, one repeat follows another. A parked vehicle repeats its own place.
    let mut repeats: HashMap<i64, usize> = HashMap::new();
    for index in 1..fixes.len() {
        if let (None, Some(delay)) = (delays[index - 1], delays[index])
            && fixes[index - 1].metres_to(&fixes[index]) >= SAME_PLACE_M / 2.0
            && delays.get(index + 1) == Some(&None)
        {
            *repeats.entry(delay).or_default() += 1;
        }
    }
    for (fix, delay) in fixes.iter().zip(delays) {
        if delay
            .and_then(|delay| repeats.get(&delay))
            .is_some_and(|&count| count >= FEWEST_REPEATS)
        {
            events[fix.event] = Event {
                time: fix.time,
                is_dropped: true,
                ..Event::default()
            };
        }
    }
}

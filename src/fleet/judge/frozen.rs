//! Finds where a receiver repeats one position while the vehicle drives on.

use super::event::{Event, Fix, LONGEST_INTERVAL, Leg};
use crate::fleet::settings::Fleet;
use crate::time::{HOUR, MINUTE};

/// A parked tracker may repeat its last speed, so the engine must be well above idling too.
const DRIVING_KMH: f64 = 15.0;
const DRIVING_RPM: f64 = 1_100.0;
const SHORTEST_FREEZE: i64 = MINUTE;

fn driving_kmh(event: &Event, fleet: &Fleet) -> Option<f64> {
    let kmh = event.speed? * fleet.kmh_per_unit;
    (kmh >= DRIVING_KMH && event.rpm? >= DRIVING_RPM).then_some(kmh)
}

/// Gives the legs of each freeze their distance by the speed. So it does the leg after, whose jump
/// only makes up for them.
pub fn reckon_frozen_legs(events: &mut [Event], fixes: &[Fix], fleet: &Fleet) {
    let mut start = 0;
    for same in fixes.chunk_by(|a, b| a.position == b.position) {
        let with_next = &fixes[start..fixes.len().min(start + same.len() + 1)];
        start += same.len();
        if same.len() < 2 {
            continue;
        }
        let reckoned = |pair: &[Fix]| {
            let millis = pair[1].time - pair[0].time;
            let [from, to] = [0, 1].map(|end| driving_kmh(&events[pair[end].event], fleet));
            let metres = from?.midpoint(to?) * 1e3 * millis as f64 / HOUR as f64;
            (millis <= LONGEST_INTERVAL).then_some((
                pair[1].event,
                Leg {
                    millis,
                    metres,
                    moving_millis: millis,
                    is_travel: true,
                },
            ))
        };
        let frozen: i64 = same
            .windows(2)
            .filter_map(reckoned)
            .map(|(_, leg)| leg.millis)
            .sum();
        if frozen < SHORTEST_FREEZE {
            continue;
        }
        let legs: Vec<(usize, Leg)> = with_next.windows(2).filter_map(reckoned).collect();
        for (index, leg) in legs {
            events[index].leg = Some(leg);
            events[index].is_reckoned = true;
        }
    }
}

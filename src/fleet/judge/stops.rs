//! What a vehicle does between its travelled legs: it pauses within a trip, ends one, or idles.

use super::event::{Event, Fix, LONGEST_INTERVAL};
use crate::fleet::settings::Fleet;

/// A trip is a chain of travelled legs, between which the vehicle never stands for `stop`.
pub fn mark_trips(events: &mut [Event], fixes: &[Fix], fleet: &Fleet) {
    let mut last_arrival: Option<&Fix> = None;
    for pair in fixes.windows(2) {
        let (from, to) = (&pair[0], &pair[1]);
        let Some(leg) = events[to.event].travelled_leg() else {
            continue;
        };
        let stood_in_silence = leg.moving_millis < leg.millis;
        let first_in_trip = match last_arrival.replace(to) {
            _ if stood_in_silence => {
                events[to.event].starts_trip = true;
                to.event
            }
            Some(arrival) if from.time - arrival.time < fleet.stop => arrival.event + 1,
            _ => {
                events[from.event].starts_trip = true;
                from.event + 1
            }
        };
        for event in &mut events[first_in_trip..=to.event] {
            event.is_in_trip = true;
        }
    }
}

/// Gives each event the time since the one before, if the vehicle stood with its engine on.
pub fn mark_idling(events: &mut [Event], fixes: &[Fix], fleet: &Fleet) {
    let mut fixes_ahead = fixes;
    // The time and value of the last rpm, since not every event of a tracker need have one.
    let mut last_rpm: Option<(i64, f64)> = None;
    for index in 1..events.len() {
        let (before, event) = (&events[index - 1], &events[index]);
        last_rpm = before.rpm.map(|rpm| (before.time, rpm)).or(last_rpm);
        while fixes_ahead.first().is_some_and(|fix| fix.event < index) {
            fixes_ahead = &fixes_ahead[1..];
        }
        let Some((rpm_time, _)) = last_rpm.filter(|&(_, rpm)| rpm > 0.0) else {
            continue;
        };
        // Over more than a stop, the engine has to be seen running at both ends.
        let runs_at_end = event.rpm.is_some_and(|rpm| rpm > 0.0);
        let longest = if runs_at_end {
            LONGEST_INTERVAL
        } else {
            fleet.stop.min(LONGEST_INTERVAL)
        };
        let reports_motion = |event: &Event| event.speed.map(|speed| fleet.is_moving_at(speed));
        let stands = match fixes_ahead.first().and_then(|fix| events[fix.event].leg) {
            Some(leg) => {
                let is_still_rolling =
                    before.travelled_leg().is_some() && reports_motion(before) == Some(true);
                !leg.is_travel && !is_still_rolling
            }
            // With no positions, only the speeds can tell.
            None => reports_motion(before) == Some(false) && reports_motion(event) == Some(false),
        };
        if stands && event.time - rpm_time <= longest {
            events[index].idle_millis = event.time - before.time;
        }
    }
}

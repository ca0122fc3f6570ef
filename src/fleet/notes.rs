//! What an answer says of its vehicles.

use crate::answer::notes::{Caveat, Note};
use crate::time::TimeRange;
use crate::time::zone::Tz;

pub const NO_EVENTS: Caveat = Caveat::new("no_events", |names| {
    format!(
        "There are no events of {names} in this range. Check the name or id: /v1/devices lists \
         the known ones."
    )
});

pub const DISTANCE_UNKNOWN: Caveat = Caveat::new("distance_unknown", |names| {
    format!(
        "The fixes of {names} do not show all of their travel; each vehicle's own /trips says \
         why."
    )
});

pub const IDLING_UNKNOWN: Caveat = Caveat::new("idling_unknown", |names| {
    format!("Some or all events of {names} have no rpm, so idle time is missing there.")
});

pub const NO_SUMMARISED_DAYS: Caveat = Caveat::new("no_summarised_days", |names| {
    format!("No recent day of {names} is summarised, so its figures are null.")
});

pub const PARKED_FUEL_UNKNOWN: Caveat = Caveat::new("parked_fuel_unknown", |names| {
    format!(
        "Some recent days of {names} do not say how much fuel went while parked. `trendgate \
         rollup --from now-15d` redoes them."
    )
});

pub const DAYS_SINCE_SERVICE_ARE_MISSING: Caveat = Caveat::new(
    "days_since_service_are_missing",
    |names| {
        format!(
            "Some days since the service of {names} have no summary, so it may have run further, and \
         be due sooner."
        )
    },
);

pub const NO_VEHICLE_MATCHES: Note = Note::fixed(
    "no_vehicle_matches",
    "No vehicle matches; /v1/devices lists them, with their labels.",
);

pub const OTHER_FLEET_SETTINGS: Note = Note::fixed(
    "other_fleet_settings",
    "Some of these days were summarised with other fleet settings, rules, geofences or zone rules \
     than this service has. `trendgate rollup`, with the same --config and --geofences, redoes \
     them while the raw events live.",
);

pub const NO_POSITIONS: Note = Note::fixed(
    "no_positions",
    "This device's events in this range have no valid position, so its distance, trips and visits \
     are unknown.",
);

pub const NO_RPM: Note = Note::fixed(
    "no_rpm",
    "This device's events in this range have no rpm, so the idle time of its trips is unknown.",
);

pub const EARLIER_FLEET_RULES: Note = Note::fixed(
    "earlier_fleet_rules",
    "Some of these days were summarised by earlier rules, which lose distance between sparse \
     fixes and take slosh for refuels. `trendgate rollup` redoes them while the raw events live.",
);

pub const NO_ZONES: Note =
    Note::fixed("no_zones", "The service has no zones; give it --geofences.");

pub const NO_RULES: Note = Note::fixed(
    "no_rules",
    "The service has no rules; add [[fleet.rules]] to its config.",
);

pub fn days_of_fleet_zone(tz: Tz) -> Note {
    let words =
        format!("Days are cut in {tz}, the service's fleet.tz, and not in the tz of this request.");
    Note::new("days_of_fleet_zone", words)
}

pub fn only_summarised_days(count: usize, [first, last]: &[String; 2]) -> Note {
    let words = format!(
        "Only the {count} summarised days of the range are counted, from {first} to {last}, since the \
         others have too many events to read. `trendgate rollup` summarises them."
    );
    Note::new("only_summarised_days", words)
}

/// The vehicle was somewhere else after a silence that is too long to count.
pub fn moved_unseen(silence: TimeRange) -> Note {
    Note::of_range("moved_unseen", silence, |from, to| {
        format!(
            "This device has no fix from {from} to {to}, and moved meanwhile. No distance is \
             counted across a silence of over 24 hours."
        )
    })
}

pub fn unranked_for_idling(count: usize) -> Note {
    let words = format!(
        "Vehicles that report no rpm are left out, since their idle time is unknown: {count} in \
         all."
    );
    Note::new("unranked_for_idling", words)
}

pub fn summaries_end(day: &str) -> Note {
    let words = format!(
        "The last summarised day is {day}, and these figures end there. `trendgate rollup` adds \
         any later days."
    );
    Note::new("summaries_end", words)
}

pub const POSITION_WAS_FROZEN: Caveat = Caveat::new("position_was_frozen", |names| {
    format!(
        "The position of {names} was frozen during a drive, so that distance goes by the speed."
    )
});

pub fn position_was_frozen(range: TimeRange) -> Note {
    Note::of_range("position_was_frozen_at", range, |from, to| {
        format!(
            "This device's position was frozen during a drive, between {from} and {to}, so that distance goes by its speed."
        )
    })
}

pub const NEW_VEHICLES_UNKNOWN: Note = Note::fixed(
    "new_vehicles_unknown",
    "The search for new vehicles failed, so any that `trendgate rollup` has not seen are left out.",
);

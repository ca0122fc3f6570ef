//! Fingerprints of the settings that summarised days were made with. They are stored, so the
//! texts that are hashed here must not change between releases.

use std::fmt::Write;

use geo::CoordsIter;

use crate::fleet::settings::{Fleet, RuleTest};
use crate::table::Table;
use crate::table::column::Role;
use crate::tiers::provenance::{definition, fingerprint, layout};

/// For a checkpoint of the days of vehicles. A row has its zone in its key, and a checkpoint does
/// not.
pub fn of_fleet_days(events: &Table, fleet: &Fleet) -> i64 {
    fingerprint(&format!("{} {}", of_fleet(events, fleet), fleet.tz))
}

/// For the days of vehicles. New rules change it, so that the job redoes the days that it can.
pub fn of_fleet(events: &Table, fleet: &Fleet) -> i64 {
    fingerprint(&format!("{}\nrules 3", settings(events, fleet)))
}

/// Those of the same settings, under today's rules and under format 2's.
pub fn of_same_settings(events: &Table, fleet: &Fleet) -> [i64; 2] {
    [
        of_fleet(events, fleet),
        fingerprint(&settings(events, fleet)),
    ]
}

fn settings(events: &Table, fleet: &Fleet) -> String {
    let mut text = layout(events);
    let mut add = |word: &dyn std::fmt::Display| write!(text, "\n{word}").unwrap_or_default();
    for role in [
        Role::Latitude,
        Role::Longitude,
        Role::Speed,
        Role::Rpm,
        Role::Fuel,
    ] {
        let column = events
            .role(role)
            .map(|index| definition(&events.columns[index]));
        add(&column.unwrap_or_default());
    }
    for amount in [
        fleet.kmh_per_unit,
        fleet.moving_kmh,
        fleet.implausible_kmh,
        fleet.refuel_pct,
        fleet.stop as f64,
    ] {
        add(&amount);
    }
    for corner in fleet.zones.areas.iter().flat_map(CoordsIter::coords_iter) {
        add(&format_args!("{} {}", corner.x, corner.y));
    }
    for rule in fleet.rules.iter() {
        rule.devices.iter().for_each(|device| add(device));
        match &rule.test {
            RuleTest::Speed { limit, zone } => add(&format_args!(
                "speed {limit} {}",
                zone.map_or(0, |zone| zone + 1)
            )),
            RuleTest::EngineOn { period } => {
                add(&format_args!("engine_on {} {}", period.from, period.to))
            }
            RuleTest::OffRoute { metres, route, .. } => {
                // The tree keeps its lines in an order of its own.
                let mut lines: Vec<String> = route
                    .iter()
                    .map(|line| {
                        format!(
                            "{:.6} {:.6} {:.6} {:.6}",
                            line.start.x, line.start.y, line.end.x, line.end.y
                        )
                    })
                    .collect();
                lines.sort();
                add(&format_args!("off_route {metres} {}", lines.join(" ")));
            }
        }
    }
    text
}

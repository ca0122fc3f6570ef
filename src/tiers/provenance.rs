//! Fingerprints of the settings that a derived row was made with.
//!
//! They are stored, so the texts that are hashed here must not change between releases. They have
//! what decides a row's figures, and leave out what does not, such as the name of a route.

use std::fmt::Write;

use geo::CoordsIter;
use sha2::{Digest, Sha256};

use crate::fleet::settings::{Fleet, RuleTest};
use crate::table::bucket::Spelling;
use crate::table::{Column, Role, Table};

/// The column of both derived tables. It is null in the rows of another writer.
pub const COLUMN: &str = "made_with";

fn fingerprint(text: &str) -> i64 {
    let hash = Sha256::digest(text);
    i32::from_be_bytes([hash[0], hash[1], hash[2], hash[3]]).into()
}

/// What decides which rows a read finds, and their times.
fn layout(table: &Table) -> String {
    let mut words: Vec<String> = table.keys.iter().map(|key| key.name.clone()).collect();
    words.push(format!(
        "{} {}",
        table.time.name,
        table.unit.lower_bound(86_400_000)
    ));
    for rule in table.bucket.iter().chain(&table.placement.sliced) {
        words.push(format!("{} {}", rule.period, rule.tz));
        for (column, spelling) in &rule.columns {
            let spelling = match spelling {
                Spelling::Start => "start",
                Spelling::EpochSeconds => "epoch_seconds",
                Spelling::Index => "index",
                Spelling::Format(format) => format,
            };
            words.push(format!("{} {spelling}", column.name));
        }
    }
    words.extend(table.shard_values().iter().map(i64::to_string));
    words.join("\n")
}

fn definition(column: &Column) -> String {
    let sources: Vec<&str> = column
        .stored()
        .iter()
        .map(|source| source.name.as_str())
        .collect();
    format!(
        "{} {}",
        sources.join(","),
        column.role == Some(Role::Heading)
    )
}

/// For the hourly rollups of these columns.
pub fn of_fields(table: &Table, columns: impl IntoIterator<Item = usize>) -> i64 {
    let mut fields: Vec<String> = columns
        .into_iter()
        .map(|index| definition(&table.columns[index]))
        .collect();
    fields.sort();
    fingerprint(&format!("{}\n{}", layout(table), fields.join("\n")))
}

/// For a checkpoint of the days of vehicles. A row has its zone in its key, and a checkpoint does
/// not.
pub fn of_fleet_days(events: &Table, fleet: &Fleet) -> i64 {
    fingerprint(&format!("{} {}", of_fleet(events, fleet), fleet.tz))
}

/// For the days of vehicles.
pub fn of_fleet(events: &Table, fleet: &Fleet) -> i64 {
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
    fingerprint(&text)
}

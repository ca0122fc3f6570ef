//! The fleet's settings, zones and rules.

pub mod geofences;
pub mod section;
pub mod zones;

use std::collections::BTreeSet;
use std::sync::Arc;

use self::zones::Zones;
use geo::Line;
use rstar::RTree;

use crate::time::grid::Grid;
use crate::time::period::Period;
use crate::time::text::parse_duration;
use crate::time::zone::{Tz, offset};
use crate::time::{DAY, TimeRange, civil};

const SPEED_UNITS: [(&str, f64); 4] = [
    ("km/h", 1.0),
    ("mph", 1.609_344),
    ("m/s", 3.6),
    ("knots", 1.852),
];

/// The column of a file that has the unit of its speeds.
pub const SPEED_UNIT: &str = "speed_unit";

#[derive(Clone, Debug)]
pub struct Fleet {
    pub tz: Tz,
    /// Kilometres an hour in one unit of the speed column.
    pub kmh_per_unit: f64,
    pub moving_kmh: f64,
    pub implausible_kmh: f64,
    pub refuel_pct: f64,
    /// How long a vehicle must stand to end a trip, in milliseconds.
    pub stop: i64,
    pub zones: Arc<Zones>,
    pub rules: Arc<[Rule]>,
}

pub fn parse_stop(text: &str) -> Result<i64, String> {
    Some(parse_duration(text)?)
        .filter(|stop| (1..=DAY).contains(stop))
        .ok_or_else(|| "a stop is from 1ms to 24h".to_owned())
}

impl Fleet {
    /// Such as `2026-10-27`.
    pub fn date_of(&self, time: i64) -> String {
        civil(time + offset(self.tz, time)).date().to_string()
    }

    pub fn speed_unit(&self) -> &'static str {
        SPEED_UNITS
            .iter()
            .find(|(_, kmh)| *kmh == self.kmh_per_unit)
            .unwrap_or(&SPEED_UNITS[0])
            .0
    }

    /// `speed` is in the speed column's unit.
    pub fn is_moving_at(&self, speed: f64) -> bool {
        speed * self.kmh_per_unit > self.moving_kmh
    }

    pub fn days(&self, range: TimeRange) -> Grid {
        Grid {
            range,
            step: Some(Period::DAY),
            tz: self.tz,
        }
    }
}

#[derive(Debug)]
pub struct Rule {
    pub name: String,
    /// Empty for every device.
    pub devices: BTreeSet<String>,
    pub test: RuleTest,
}

#[derive(Debug)]
pub enum RuleTest {
    /// `limit` is in the speed column's unit.
    Speed {
        limit: f64,
        zone: Option<usize>,
    },
    EngineOn {
        period: TimeRange,
    },
    /// The route's segments have their longitudes scaled by `lon_scale`, so that nearest means
    /// nearest on the ground.
    OffRoute {
        metres: f64,
        route: RTree<Line>,
        lon_scale: f64,
    },
}

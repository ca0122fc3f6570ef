//! The fleet's settings, and a device's day as a row of the summary table (`docs/rollups.md` has the format).

use std::{collections::BTreeSet, sync::Arc};

use chrono_tz::Tz;
use geo::{Intersects, Line, MultiPolygon, Point};
use rstar::RTree;
use rstar::primitives::{GeomWithData, Rectangle};
use serde::Serialize;
use utoipa::ToSchema;

use super::batch::Batch;
use super::cell::{Cell, CqlType};
use super::grid::Grid;
use super::period::Period;
use super::rollup::added_table;
use super::table::{Series, Source, Table};
use super::time::{DAY, TimeRange, civil, offset};
use super::time_text::parse_duration;

#[derive(Clone, Debug)]
pub struct Fleet {
    pub tz: Tz,
    /// Kilometres an hour in one unit of the speed column.
    pub kmh_per_unit: f64,
    pub moving_kmh: f64,
    pub implausible_kmh: f64,
    pub refuel_pct: f64,
    /// The longest pause within a trip, in milliseconds.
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

    pub fn days(&self, range: TimeRange) -> Grid {
        Grid { range, step: Some(Period::DAY), tz: self.tz }
    }
}

#[derive(Debug, Default)]
pub struct Zones {
    pub names: Vec<String>,
    pub areas: Vec<MultiPolygon>,
    pub bounds: RTree<GeomWithData<Rectangle<[f64; 2]>, usize>>,
    pub features: Vec<geojson::Feature>,
}

impl Zones {
    /// The indices of the zones that hold a position, borders included.
    pub fn at(&self, position: Point) -> impl Iterator<Item = usize> {
        let candidates = self.bounds.locate_all_at_point(position.into()).map(|bounds| bounds.data);
        candidates.filter(move |&zone| self.areas[zone].intersects(&position))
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
    /// The route's segments have their longitudes scaled by `lon_scale`, so that nearest means nearest on the ground.
    OffRoute {
        metres: f64,
        route: RTree<Line>,
        lon_scale: f64,
    },
}

/// What one device did on one day.
#[derive(Clone, Debug, Default, PartialEq, Serialize, ToSchema)]
pub struct DayTotals {
    pub events: i64,
    /// Metres of the legs of trips that end on this day.
    pub distance_m: f64,
    pub moving_s: f64,
    pub idle_s: f64,
    /// Trips that start on this day.
    pub trips: i64,
    /// Null if the day has no two fuel readings to compare.
    pub fuel_used_pct: Option<f64>,
    pub refuels: i64,
    pub refuelled_pct: f64,
    pub max_speed: Option<f64>,
    /// Seconds inside any geofence.
    pub dwell_s: f64,
    /// Anomalies that start on this day.
    pub anomalies: i64,
}

const COLUMNS: [(&str, CqlType); 12] = [
    ("device_id", CqlType::Text),
    ("events", CqlType::Bigint),
    ("distance_m", CqlType::Double),
    ("moving_s", CqlType::Double),
    ("idle_s", CqlType::Double),
    ("trips", CqlType::Bigint),
    ("fuel_used_pct", CqlType::Double),
    ("refuels", CqlType::Bigint),
    ("refuelled_pct", CqlType::Double),
    ("max_speed", CqlType::Double),
    ("dwell_s", CqlType::Double),
    ("anomalies", CqlType::Bigint),
];

/// The device id of the row that says that every device of its day has been written.
pub const DAY_IS_COMPLETE: &str = "";
/// The roster of devices is stored as a day that starts at the epoch.
pub const ROSTER_TIME: TimeRange = TimeRange::new(0, 1);

pub fn device_days_table(keyspace: &str) -> Table {
    let source = Source { keyspace: keyspace.to_owned(), table: "device_days".to_owned() };
    Table { ties: 1, ..added_table(source, &["source", "tz"], ("bucket", Period::DAY), "day_start", &COLUMNS) }
}

pub fn days_series(events: &Table, tz: Tz) -> Arc<Series> {
    Series::of_texts([&events.source.to_string(), tz.name()])
}

pub fn roster_series(events: &Table) -> Arc<Series> {
    Series::of_texts([&events.source.to_string(), ""])
}

impl DayTotals {
    /// The row's device id and totals.
    pub fn from_row(batch: &Batch, row: usize) -> (&str, Self) {
        let number = |column: usize| batch.cell(column, row).number();
        let amount = |column: usize| number(column).unwrap_or(0.0);
        let count = |column: usize| batch.cell(column, row).integer().unwrap_or(0);
        let totals = Self {
            events: count(1),
            distance_m: amount(2),
            moving_s: amount(3),
            idle_s: amount(4),
            trips: count(5),
            fuel_used_pct: number(6),
            refuels: count(7),
            refuelled_pct: amount(8),
            max_speed: number(9),
            dwell_s: amount(10),
            anomalies: count(11),
        };
        (if let Cell::Text(device) = batch.cell(0, row) { device } else { DAY_IS_COMPLETE }, totals)
    }

    pub fn to_row<'a>(&self, device: &'a str) -> [Cell<'a>; 12] {
        [
            Cell::Text(device),
            Cell::Int(self.events),
            Cell::Double(self.distance_m),
            Cell::Double(self.moving_s),
            Cell::Double(self.idle_s),
            Cell::Int(self.trips),
            self.fuel_used_pct.map_or(Cell::Null, Cell::Double),
            Cell::Int(self.refuels),
            Cell::Double(self.refuelled_pct),
            self.max_speed.map_or(Cell::Null, Cell::Double),
            Cell::Double(self.dwell_s),
            Cell::Int(self.anomalies),
        ]
    }
}

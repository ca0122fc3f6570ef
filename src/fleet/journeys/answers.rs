//! Trips, visits and anomalies, as JSON and files have them.

use serde::Serialize;
use utoipa::ToSchema;

use crate::encode::lists::{ListColumn, Listed, column};
use crate::fleet::settings::zones::Zones;
use crate::table::cell::CqlType::{Boolean, Double, Text, Timestamp};
use crate::table::cell::{Cell, double_or_null};
use crate::time::rfc3339::Time;

#[derive(Clone, Copy, Debug, Serialize, ToSchema)]
pub struct Trip {
    pub start: Time,
    pub end: Time,
    /// `[lon, lat]`.
    pub start_pos: [f64; 2],
    pub end_pos: [f64; 2],
    pub distance_m: f64,
    /// In the unit of the speed column; null if it has no value.
    pub max_speed: Option<f64>,
    /// Null if the trip has no rpm.
    #[schema(required)]
    pub idle_s: Option<f64>,
    pub fuel_used_pct: Option<f64>,
    /// The range may have cut it.
    pub clipped: bool,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Visit {
    pub zone: String,
    /// The first and last fix inside the zone.
    pub start: Time,
    pub end: Time,
    pub dwell_s: f64,
    /// It reaches beyond the range, or has the first or last fix that is known.
    pub clipped: bool,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Anomaly {
    pub rule: String,
    pub start: Time,
    pub end: Time,
    /// The highest speed, rpm, or metres from the route.
    #[schema(value_type = Option<f64>)]
    pub peak: f64,
    /// That of the peak.
    pub unit: &'static str,
}

/// A trip, and what follows from it.
#[derive(Debug, Serialize, ToSchema)]
pub struct PlacedTrip {
    #[serde(flatten)]
    pub trip: Trip,
    pub duration_s: f64,
    /// The smallest geofence round each end.
    #[schema(required)]
    pub start_zone: Option<String>,
    #[schema(required)]
    pub end_zone: Option<String>,
}

impl Trip {
    pub fn placed_in(self, zones: &Zones) -> PlacedTrip {
        PlacedTrip {
            duration_s: (self.end.0 - self.start.0) as f64 / 1e3,
            start_zone: zones.smallest_at(self.start_pos.into()),
            end_zone: zones.smallest_at(self.end_pos.into()),
            trip: self,
        }
    }
}

impl Listed for PlacedTrip {
    fn columns() -> Vec<ListColumn<Self>> {
        let number = |name: &str, value: fn(&Self) -> Option<f64>| {
            column(name, Double, move |trip: &Self| double_or_null(value(trip)))
        };
        vec![
            column("start", Timestamp, |placed: &Self| {
                Cell::Int(placed.trip.start.0)
            }),
            column("end", Timestamp, |placed: &Self| {
                Cell::Int(placed.trip.end.0)
            }),
            number("duration_s", |placed| Some(placed.duration_s)),
            number("distance_m", |placed| Some(placed.trip.distance_m)),
            number("max_speed", |placed| placed.trip.max_speed),
            number("idle_s", |placed| placed.trip.idle_s),
            number("fuel_used_pct", |placed| placed.trip.fuel_used_pct),
            column("start_zone", Text, |placed: &Self| {
                Cell::text_or_null(placed.start_zone.as_deref())
            }),
            column("end_zone", Text, |placed: &Self| {
                Cell::text_or_null(placed.end_zone.as_deref())
            }),
            number("start_lat", |placed| Some(placed.trip.start_pos[1])),
            number("start_lon", |placed| Some(placed.trip.start_pos[0])),
            number("end_lat", |placed| Some(placed.trip.end_pos[1])),
            number("end_lon", |placed| Some(placed.trip.end_pos[0])),
            column("clipped", Boolean, |placed: &Self| {
                Cell::Bool(placed.trip.clipped)
            }),
        ]
    }
}

impl Listed for Visit {
    fn columns() -> Vec<ListColumn<Self>> {
        vec![
            column("zone", Text, |visit: &Self| Cell::Text(&visit.zone)),
            column("start", Timestamp, |visit: &Self| Cell::Int(visit.start.0)),
            column("end", Timestamp, |visit: &Self| Cell::Int(visit.end.0)),
            column("dwell_s", Double, |visit: &Self| {
                Cell::Double(visit.dwell_s)
            }),
            column("clipped", Boolean, |visit: &Self| Cell::Bool(visit.clipped)),
        ]
    }
}

impl Listed for Anomaly {
    fn columns() -> Vec<ListColumn<Self>> {
        vec![
            column("rule", Text, |anomaly: &Self| Cell::Text(&anomaly.rule)),
            column("start", Timestamp, |anomaly: &Self| {
                Cell::Int(anomaly.start.0)
            }),
            column("end", Timestamp, |anomaly: &Self| Cell::Int(anomaly.end.0)),
            column("peak", Double, |anomaly: &Self| {
                double_or_null(Some(anomaly.peak).filter(|peak| peak.is_finite()))
            }),
            column("unit", Text, |anomaly: &Self| Cell::Text(anomaly.unit)),
        ]
    }
}

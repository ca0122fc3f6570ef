//! What vehicles did, as answers have it.

use std::sync::Arc;

use geo::Point;
use serde::Serialize;
use utoipa::ToSchema;

use crate::fleet::settings::Zones;
use crate::table::rows::SeriesRows;
use crate::time::Time;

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
    pub idle_s: f64,
    pub fuel_used_pct: Option<f64>,
    /// The range may have cut it.
    pub clipped: bool,
}

/// Positions with their times, oldest first.
pub type Path = Vec<(i64, Point)>;

/// What one device did on one day.
#[derive(Clone, Debug, Default, PartialEq, Serialize, ToSchema)]
pub struct DayTotals {
    pub events: i64,
    /// Metres of the legs of trips that end on this day.
    pub distance_m: f64,
    pub moving_s: f64,
    /// Null if the day has events but no rpm.
    #[schema(required)]
    pub idle_s: Option<f64>,
    /// Trips that start on this day.
    pub trips: i64,
    /// Null if the day has no two fuel readings to compare.
    pub fuel_used_pct: Option<f64>,
    /// The part of that which went while it was parked. Only the health report shows it.
    #[serde(skip)]
    pub parked_fuel_loss_pct: Option<f64>,
    pub refuels: i64,
    pub refuelled_pct: f64,
    pub max_speed: Option<f64>,
    /// Seconds inside any geofence.
    pub dwell_s: f64,
    /// Anomalies that start on this day.
    pub anomalies: i64,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Day {
    #[schema(format = Date)]
    pub day: String,
    #[serde(flatten)]
    pub totals: DayTotals,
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
}

/// Which vehicle a row is about.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct VehicleId {
    pub device_id: String,
    /// From the catalog, or as the vehicle was loaded.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>, nullable = false)]
    pub name: Option<Arc<str>>,
}

/// A row of an answer about many vehicles.
#[derive(Debug, Serialize, ToSchema)]
pub struct OfVehicle<T> {
    #[serde(flatten)]
    pub vehicle: VehicleId,
    #[serde(flatten)]
    pub row: T,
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

#[derive(Debug, Serialize, ToSchema)]
pub struct Ranked {
    #[serde(flatten)]
    pub vehicle: VehicleId,
    /// Null for a ratio with nothing to divide by.
    #[schema(required)]
    pub value: Option<f64>,
}

/// Where a vehicle was last seen.
#[derive(Debug)]
pub struct LatestFix {
    /// One row of the events table.
    pub event: SeriesRows,
    pub is_stale: Option<bool>,
    pub name: Option<Arc<str>>,
}

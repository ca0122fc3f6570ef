//! What a vehicle did on a day, as the table, JSON and files have it.

use serde::Serialize;
use utoipa::ToSchema;

use crate::encode::lists::{ListColumn, Listed, column};
use crate::fleet::journeys::trips::higher;
use crate::meter::add_steps;
use crate::table::cell::CqlType::{Bigint, Double, Text};
use crate::table::cell::{Cell, double_or_null};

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
    /// Without what went while it was parked. Null if the day has no two fuel readings to compare.
    pub fuel_used_pct: Option<f64>,
    /// What the gauge fell by while it was parked. Null if that is not known.
    pub parked_fuel_loss_pct: Option<f64>,
    pub refuels: i64,
    pub refuelled_pct: f64,
    pub max_speed: Option<f64>,
    /// Seconds inside any geofence.
    pub dwell_s: f64,
    /// Anomalies that start on this day.
    pub anomalies: i64,
}

impl DayTotals {
    /// The tally and the stored rows count the parked loss as fuel used. An answer does not.
    pub fn with_loss_apart(mut self) -> Self {
        self.fuel_used_pct = self
            .fuel_used_pct
            .map(|used| used - self.parked_fuel_loss_pct.unwrap_or(0.0));
        self
    }

    /// The totals of two stretches of time together.
    pub fn plus(&self, other: &Self) -> Self {
        Self {
            events: self.events + other.events,
            distance_m: self.distance_m + other.distance_m,
            moving_s: self.moving_s + other.moving_s,
            idle_s: add_steps(self.idle_s, other.idle_s),
            trips: self.trips + other.trips,
            fuel_used_pct: add_steps(self.fuel_used_pct, other.fuel_used_pct),
            parked_fuel_loss_pct: add_steps(self.parked_fuel_loss_pct, other.parked_fuel_loss_pct),
            refuels: self.refuels + other.refuels,
            refuelled_pct: self.refuelled_pct + other.refuelled_pct,
            max_speed: higher(self.max_speed, other.max_speed),
            dwell_s: self.dwell_s + other.dwell_s,
            anomalies: self.anomalies + other.anomalies,
        }
    }

    /// Call it once nothing more will be added. A vehicle that sent nothing did not idle.
    pub fn close(&mut self) {
        if self.events == 0 {
            self.idle_s = Some(0.0);
        }
    }
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Day {
    #[schema(format = Date)]
    pub day: String,
    #[serde(flatten)]
    pub totals: DayTotals,
}

impl Listed for Day {
    fn columns() -> Vec<ListColumn<Self>> {
        let number = |name: &str, value: fn(&Self) -> Option<f64>| {
            column(name, Double, move |day: &Self| double_or_null(value(day)))
        };
        let count = |name: &str, value: fn(&Self) -> i64| {
            column(name, Bigint, move |day: &Self| Cell::Int(value(day)))
        };
        vec![
            column("day", Text, |day: &Self| Cell::Text(&day.day)),
            count("events", |day| day.totals.events),
            number("distance_m", |day| Some(day.totals.distance_m)),
            number("moving_s", |day| Some(day.totals.moving_s)),
            number("idle_s", |day| day.totals.idle_s),
            count("trips", |day| day.totals.trips),
            number("fuel_used_pct", |day| day.totals.fuel_used_pct),
            count("refuels", |day| day.totals.refuels),
            number("refuelled_pct", |day| Some(day.totals.refuelled_pct)),
            number("max_speed", |day| day.totals.max_speed),
            number("dwell_s", |day| Some(day.totals.dwell_s)),
            count("anomalies", |day| day.totals.anomalies),
            number("parked_fuel_loss_pct", |day| {
                day.totals.parked_fuel_loss_pct
            }),
        ]
    }
}

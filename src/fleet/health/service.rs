//! How far a vehicle has run since its service, and when the next is due.

use crate::catalog::Vehicle;
use crate::fleet::days::totals::DayTotals;

/// The days from which a vehicle's rate is taken.
pub const RATE_DAYS: i64 = 28;
/// A vehicle that hardly runs has no date that anybody would plan by.
const FURTHEST_DAYS: f64 = 3_650.0;

/// Kilometres and engine hours.
#[derive(Clone, Copy, Default)]
pub struct Wear {
    pub km: f64,
    pub engine_h: f64,
    /// Whether any day had an rpm, without which the hours lack idling.
    pub knows_idling: bool,
}

impl Wear {
    pub fn add(&mut self, day: &DayTotals) {
        self.km += day.distance_m / 1e3;
        self.engine_h += (day.moving_s + day.idle_s.unwrap_or(0.0)) / 3_600.0;
        self.knows_idling |= day.idle_s.is_some();
    }

    /// For each interval that the catalog gives, how much of it this is.
    fn shares(&self, vehicle: &Vehicle) -> [Option<f64>; 2] {
        [
            vehicle.service_every_km.map(|every| self.km / every),
            vehicle
                .service_every_engine_h
                .map(|every| self.engine_h / every),
        ]
    }

    /// That of the interval which it has used the most of.
    pub fn share_of_interval(&self, vehicle: &Vehicle) -> Option<f64> {
        self.shares(vehicle).into_iter().flatten().reduce(f64::max)
    }

    /// In how many days it reaches an interval, if it goes on as in some recent days.
    pub fn days_until_due(
        &self,
        vehicle: &Vehicle,
        recent: &Self,
        recent_days: usize,
    ) -> Option<i64> {
        let intervals = self.shares(vehicle).into_iter().zip(recent.shares(vehicle));
        let days = intervals
            .filter_map(|(used, lately)| Some((1.0 - used?) / lately? * recent_days as f64));
        let soonest = days
            .filter(|&days| days <= FURTHEST_DAYS)
            .reduce(f64::min)?;
        Some(soonest.ceil() as i64)
    }
}

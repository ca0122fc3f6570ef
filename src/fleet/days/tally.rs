//! Judged events to a total for each day. A leg or a fuel step belongs to the day on which it ends.

use super::parked_fuel::ParkedFuel;
use super::totals::DayTotals;
use crate::fleet::journeys::episodes::Episodes;
use crate::fleet::journeys::trips::higher;
use crate::fleet::judge::event::{Event, as_printed};
use crate::fleet::settings::Fleet;
use crate::meter::add_steps;
use crate::time::TimeRange;
use crate::time::grid::Grid;

pub struct Days<'a> {
    fleet: &'a Fleet,
    device: &'a str,
    visits: Episodes,
    anomalies: Episodes,
    parked_fuel: ParkedFuel,
    days: Vec<(TimeRange, DayTotals)>,
}

impl<'a> Days<'a> {
    pub fn new(fleet: &'a Fleet, device: &'a str, grid: Grid) -> Self {
        let days = grid
            .windows()
            .map(|day| (day, DayTotals::default()))
            .collect();
        Self {
            fleet,
            device,
            visits: Episodes::default(),
            anomalies: Episodes::default(),
            parked_fuel: ParkedFuel::default(),
            days,
        }
    }

    /// Events outside the range only tell what is already going on at its start.
    pub fn add(&mut self, event: &Event) {
        let stays_in_zone = self.visits.visit(event, self.fleet);
        let anomalies = self.anomalies.check_rules(event, self.fleet, self.device);
        let parked_loss = self.parked_fuel.add(event, self.fleet);
        self.visits.forget_closed();
        self.anomalies.forget_closed();
        let index = self.days.partition_point(|(day, _)| day.to <= event.time);
        let Some((_, totals)) = self
            .days
            .get_mut(index)
            .filter(|(day, _)| day.contains(event.time))
        else {
            return;
        };
        let seconds = |millis: i64| millis as f64 / 1e3;
        totals.events += 1;
        totals.trips += i64::from(event.starts_trip);
        totals.anomalies += anomalies;
        totals.idle_s = add_steps(totals.idle_s, event.idle_seconds());
        totals.max_speed = higher(totals.max_speed, event.speed.filter(|_| !event.is_dropped));
        totals.fuel_used_pct = add_steps(totals.fuel_used_pct, event.fuel_used);
        totals.parked_fuel_loss_pct = add_steps(totals.parked_fuel_loss_pct, parked_loss);
        if let Some(rise) = event.refuel {
            totals.refuels += 1;
            totals.refuelled_pct += rise;
        }
        let Some(leg) = event.leg else { return };
        totals.distance_m += leg.metres;
        totals.moving_s += seconds(leg.moving_millis);
        if stays_in_zone {
            totals.dwell_s += seconds(leg.millis);
        }
    }

    /// Each day's part of the range, and its totals.
    pub fn finish(mut self) -> Vec<(TimeRange, DayTotals)> {
        for (_, totals) in &mut self.days {
            totals.max_speed = totals.max_speed.map(as_printed);
            // A few legs of jitter can point backwards.
            totals.distance_m = totals.distance_m.max(0.0);
            totals.close();
        }
        self.days
    }
}

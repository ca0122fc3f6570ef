//! One vehicle's days to its maintenance indicators. Days are numbered from 1970.

use chrono::NaiveDate;

use super::indicators::{
    EARLIER_DAYS, ExcessFuel, Flag, FuelHistory, Health, KIND_LABEL, RECENT_DAYS, WorkDay,
};
use super::service::{RATE_DAYS, Wear};
use crate::catalog::Vehicle;
use crate::fleet::days::totals::DayTotals;
use crate::time::{DAY, civil};

/// In percent of a tank. A smaller loss is never flagged.
const LEAST_PARKED_LOSS: f64 = 5.0;
/// A loss must also be this many times what the gauge wanders.
const CLEAR_OF_NOISE: f64 = 4.0;
const SERVICE_NOTICE_DAYS: i64 = 14;
/// Idling is flagged from this share and these hours, if it is also this far above the fleet's.
const MUCH_IDLING: f64 = 0.4;
const MANY_IDLE_HOURS: f64 = 7.0;
const TIMES_THE_FLEETS_IDLING: f64 = 1.5;
/// A day with less work than this says nothing of an engine's thirst.
const LEAST_KM: f64 = 1.0;
const LEAST_IDLE_H: f64 = 0.25;
/// A vehicle may well stand for this many days after its service, with its tracker off.
const QUIET_DAYS: i64 = 7;

pub fn day_number(date: &str) -> Option<i64> {
    Some(date.parse::<NaiveDate>().ok()?.to_epoch_days().into())
}

fn date_of(day: i64) -> String {
    civil(day * DAY).date().to_string()
}

fn rounded(value: f64, decimals: i32) -> f64 {
    let scale = 10f64.powi(decimals);
    // Adding zero turns a negative zero into a plain one.
    (value * scale).round() / scale + 0.0
}

pub struct Logbook {
    vehicle: Vehicle,
    serviced_on: Option<i64>,
    /// The last day that counts.
    last_day: i64,
    first_seen: Option<i64>,
    since_service: Wear,
    /// The day on which that reached an interval.
    due_since: Option<i64>,
    of_rate_days: Wear,
    /// Of the recent days that have an rpm.
    idle_s: f64,
    engine_s: f64,
    /// Each recent or earlier day's fall of the gauge while parked. A rise is negative.
    parked_losses: Vec<(i64, f64)>,
    /// Whether a recent day has its fuel, but not what went while parked.
    pub lacks_parked_losses: bool,
    pub fuel: FuelHistory,
}

/// What a vehicle is judged against.
pub struct FleetFacts<'a> {
    /// The days that are summarised, ascending.
    pub days: &'a [i64],
    pub usual_idle_share: f64,
}

impl Logbook {
    pub fn new(vehicle: Vehicle, last_day: i64) -> Self {
        Self {
            serviced_on: vehicle.serviced_on.as_deref().and_then(day_number),
            last_day,
            first_seen: None,
            since_service: Wear::default(),
            due_since: None,
            of_rate_days: Wear::default(),
            idle_s: 0.0,
            engine_s: 0.0,
            parked_losses: Vec::new(),
            lacks_parked_losses: false,
            fuel: FuelHistory {
                kind: vehicle.description.labels.get(KIND_LABEL).cloned(),
                ..FuelHistory::default()
            },
            vehicle,
        }
    }

    /// The oldest day that counts.
    pub fn first_day(&self) -> i64 {
        let oldest_learned = self.last_day - RECENT_DAYS - EARLIER_DAYS + 1;
        self.serviced_on
            .unwrap_or(oldest_learned)
            .min(oldest_learned)
    }

    /// Days come oldest first.
    pub fn add(&mut self, day: i64, totals: &DayTotals) {
        let amounts = [
            totals.distance_m,
            totals.moving_s,
            totals.idle_s.unwrap_or(0.0),
        ];
        if totals.events == 0 || day > self.last_day || amounts.iter().any(|&amount| amount < 0.0) {
            return;
        }
        // Older days are read only for the sake of another vehicle.
        if day < self.first_day() {
            return;
        }
        self.first_seen.get_or_insert(day);
        if self
            .serviced_on
            .is_some_and(|serviced_on| day >= serviced_on)
        {
            self.since_service.add(totals);
            if self.since_service.share_of_interval(&self.vehicle) >= Some(1.0) {
                self.due_since.get_or_insert(day);
            }
        }
        let age = self.last_day - day;
        self.lacks_parked_losses |= age < RECENT_DAYS
            && totals.fuel_used_pct.is_some()
            && totals.parked_fuel_loss_pct.is_none();
        if age < RATE_DAYS {
            self.of_rate_days.add(totals);
        }
        if let Some(idle_s) = totals.idle_s.filter(|_| age < RECENT_DAYS) {
            self.idle_s += idle_s;
            self.engine_s += idle_s + totals.moving_s;
        }
        if age < RECENT_DAYS + EARLIER_DAYS {
            self.parked_losses
                .extend(totals.parked_fuel_loss_pct.map(|pct| (day, pct)));
            let fuel = &mut self.fuel;
            let days = if age < RECENT_DAYS {
                &mut fuel.recent
            } else {
                &mut fuel.earlier
            };
            days.extend(work_day(totals));
        }
    }

    pub fn is_seen(&self) -> bool {
        self.first_seen.is_some()
    }

    pub fn idle_share(&self) -> Option<f64> {
        (self.engine_s > 0.0).then(|| self.idle_s / self.engine_s)
    }

    /// Whether it may have run on days since its service that are not summarised.
    pub fn may_lack_days(&self, fleet: &FleetFacts<'_>) -> bool {
        let Some((serviced_on, first_seen)) = self.serviced_on.zip(self.first_seen) else {
            return false;
        };
        let summarised = fleet.days.len() - fleet.days.partition_point(|&day| day < serviced_on);
        (summarised as i64) < self.last_day - serviced_on + 1
            || first_seen > serviced_on + QUIET_DAYS
    }

    /// The recent days' loss, and its flag if the gauge's own wandering does not explain it.
    fn parked_loss(&self) -> Option<(f64, Option<Flag>)> {
        let is_recent = |(day, _): &&(i64, f64)| self.last_day - day < RECENT_DAYS;
        let recent = || self.parked_losses.iter().filter(is_recent);
        let &(worst_day, worst_pct) = recent().max_by(|a, b| a.1.total_cmp(&b.1))?;
        let pct: f64 = recent().map(|(_, pct)| pct).sum();
        // Parked fuel never rises, so the days on which it seems to are half of the pure noise.
        let rises = self
            .parked_losses
            .iter()
            .map(|(_, pct)| pct.min(0.0).powi(2));
        let noise = (2.0 * rises.sum::<f64>() / self.parked_losses.len() as f64).sqrt();
        let is_clear = |loss: f64, days: usize| {
            loss >= LEAST_PARKED_LOSS.max(CLEAR_OF_NOISE * noise * (days as f64).sqrt())
        };
        // A slope can lower the gauge on one day and give it back on the next.
        let is_flagged = is_clear(pct, recent().count()) || is_clear(worst_pct.min(pct), 2);
        let flag = is_flagged.then(|| Flag::ParkedLoss {
            pct,
            worst_day: date_of(worst_day),
            worst_pct,
        });
        Some((pct.max(0.0), flag))
    }

    /// The day on which its service is or was due, and its flag.
    fn service(&self, fleet: &FleetFacts<'_>) -> Option<(i64, Option<Flag>)> {
        let wear = &self.since_service;
        if let Some(day) = self.due_since {
            let share = wear.share_of_interval(&self.vehicle)?;
            let since = date_of(day);
            return Some((day, Some(Flag::ServiceOverdue { share, since })));
        }
        let rate_from = self.first_seen?.max(self.last_day - RATE_DAYS + 1);
        let rate_days = fleet.days.iter().filter(|&&day| day >= rate_from).count();
        let counted_until = self.last_day.max(self.serviced_on? - 1);
        let day =
            counted_until + wear.days_until_due(&self.vehicle, &self.of_rate_days, rate_days)?;
        let (in_days, on) = (day - self.last_day, date_of(day));
        Some((
            day,
            (in_days <= SERVICE_NOTICE_DAYS).then_some(Flag::ServiceDue { in_days, on }),
        ))
    }

    fn idling(&self, fleet: &FleetFacts<'_>) -> Option<Flag> {
        let (share, hours) = (self.idle_share()?, self.idle_s / 3_600.0);
        let least = MUCH_IDLING.max(TIMES_THE_FLEETS_IDLING * fleet.usual_idle_share);
        (share >= least && hours >= MANY_IDLE_HOURS).then_some(Flag::Idling { share, hours })
    }

    /// Its indicators, and its most urgent flag.
    pub fn finish(
        &self,
        fleet: &FleetFacts<'_>,
        excess: Option<ExcessFuel>,
    ) -> (Health, Option<Flag>) {
        let (parked_loss, of_loss) = self.parked_loss().unzip();
        let (due_on, of_service) = self.service(fleet).unzip();
        let of_excess = excess
            .filter(|excess| excess.is_clear)
            .map(Flag::ExcessFuel);
        let flags = [
            of_loss.flatten(),
            of_excess,
            of_service.flatten(),
            self.idling(fleet),
        ];
        let flags: Vec<Flag> = flags.into_iter().flatten().collect();
        let wear = self
            .serviced_on
            .and(self.first_seen)
            .map(|_| self.since_service);
        let knows_hours = |wear: &Wear| wear.knows_idling || wear.engine_h == 0.0;
        let sentences: Vec<String> = flags.iter().map(Flag::to_string).collect();
        let health = Health {
            km_since_service: wear.map(|wear| rounded(wear.km, 1)),
            engine_h_since_service: wear
                .filter(knows_hours)
                .map(|wear| rounded(wear.engine_h, 1)),
            service_due_on: due_on.map(date_of),
            idle_share: self.idle_share().map(|share| rounded(share, 3)),
            parked_fuel_loss_pct: parked_loss.map(|pct| rounded(pct, 1)),
            excess_fuel: excess.map(|excess| rounded(excess.share, 3)),
            flags_as_text: sentences.join(" "),
            flags: sentences,
        };
        (health, flags.into_iter().next())
    }
}

fn work_day(totals: &DayTotals) -> Option<WorkDay> {
    let day = WorkDay {
        km: totals.distance_m / 1e3,
        moving_h: totals.moving_s / 3_600.0,
        idle_h: totals.idle_s.unwrap_or(0.0) / 3_600.0,
        fuel_pct: totals.clone().with_loss_apart().fuel_used_pct?,
    };
    let is_real = [day.km, day.idle_h, day.fuel_pct]
        .iter()
        .all(|amount| amount.abs() < 1e9);
    (is_real && (day.km >= LEAST_KM || day.idle_h >= LEAST_IDLE_H)).then_some(day)
}

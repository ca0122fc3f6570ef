//! Device days to a ranking.

use std::collections::BTreeMap;

use super::totals::{DayTotals, Ranked, VehicleId};
use crate::engine::select::choice::Measure;

const METRES_IN_100_KM: f64 = 100_000.0;

/// A measure of one device: an amount and, for a ratio, what it is divided by.
#[derive(Clone, Copy, Default)]
struct Terms {
    amount: f64,
    divisor: Option<f64>,
}

/// `None` if the day says nothing of the measure.
fn terms(measure: Measure, day: &DayTotals) -> Option<Terms> {
    let total = |amount: f64| Terms {
        amount,
        divisor: None,
    };
    let ratio = |amount: f64, divisor: f64| Terms {
        amount,
        divisor: Some(divisor),
    };
    Some(match measure {
        Measure::Distance => total(day.distance_m),
        Measure::IdleShare => ratio(day.idle_s?, day.idle_s? + day.moving_s),
        Measure::FuelPer100Km => match day.fuel_used_pct {
            Some(used) => ratio(used, day.distance_m / METRES_IN_100_KM),
            None => ratio(0.0, 0.0),
        },
        Measure::Dwell => total(day.dwell_s),
        Measure::Anomalies => total(day.anomalies as f64),
    })
}

pub struct Ranking {
    measure: Measure,
    /// `None` for a device of which no day says anything.
    sums: BTreeMap<String, Option<Terms>>,
}

impl Ranking {
    pub fn new(measure: Measure) -> Self {
        Self {
            measure,
            sums: BTreeMap::new(),
        }
    }

    pub fn add(&mut self, device: &str, day: &DayTotals) {
        let sum = self.sums.entry(device.to_owned()).or_default();
        if let Some(terms) = terms(self.measure, day) {
            let sum = sum.get_or_insert_default();
            sum.amount += terms.amount;
            sum.divisor = terms
                .divisor
                .map(|divisor| divisor + sum.divisor.unwrap_or(0.0));
        }
    }

    /// How many devices have no place in the ranking.
    pub fn unranked(&self) -> usize {
        self.sums.values().filter(|sum| sum.is_none()).count()
    }

    /// The highest comes first, and a ratio with nothing to divide by comes last.
    pub fn finish(self, named: impl Fn(&str) -> VehicleId) -> Vec<Ranked> {
        let ranked = |(device_id, sum): (String, Option<Terms>)| {
            let sum = sum?;
            let value = sum.amount / sum.divisor.unwrap_or(1.0);
            Some(Ranked {
                vehicle: named(&device_id),
                value: value.is_finite().then_some(value),
            })
        };
        let mut devices: Vec<Ranked> = self.sums.into_iter().filter_map(ranked).collect();
        let place = |ranked: &Ranked| ranked.value.unwrap_or(f64::NEG_INFINITY);
        devices.sort_by(|a, b| place(b).total_cmp(&place(a)));
        devices
    }
}

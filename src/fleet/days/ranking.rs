//! Device days to a ranking.

use std::collections::BTreeMap;

use serde::Serialize;
use strum::{EnumString, VariantNames};
use utoipa::ToSchema;

use super::device_days::DeviceDay;
use super::summarised::{each_summarised_day, no_summaries};
use super::totals::DayTotals;
use crate::answer::error::Result;
use crate::encode::lists::{ListColumn, Listed, column, of_part};
use crate::engine::budget::estimates::LISTING_BYTES;
use crate::engine::request::Request;
use crate::engine::select::choice::What;
use crate::fleet::notes;
use crate::fleet::vehicles::chosen::FleetQuestion;
use crate::fleet::vehicles::id::VehicleId;
use crate::fleet::vehicles::names::VehicleNames;
use crate::table::cell::CqlType::Double;
use crate::table::cell::double_or_null;
use crate::time::TimeRange;

/// What vehicles are ranked by.
#[derive(Clone, Copy, Debug, PartialEq, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Measure {
    Distance,
    IdleShare,
    #[strum(serialize = "fuel_per_100km")]
    FuelPer100Km,
    Dwell,
    Anomalies,
}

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

pub struct RankingAnswer {
    /// The first and last day that it covers.
    pub days: [String; 2],
    /// The days between those that are not summarised.
    pub missing_days: Vec<String>,
    pub devices: Vec<Ranked>,
}

/// Ranks the vehicles over the summarised days that the range touches.
pub async fn ranking(
    request: &Request,
    question: &FleetQuestion,
    by: Measure,
) -> Result<RankingAnswer> {
    let selection = request.select(&What::Events, &question.matchers)?;
    let reader = &request.reader;
    let fleet = &*question.fleet;
    request.memory().reserve(2 * LISTING_BYTES).await?;
    let mut ranking = Ranking::new(by);
    let add = |row: DeviceDay<'_>| ranking.add(row.device, &row.totals);
    let complete_days = each_summarised_day(reader, &selection, fleet, question.range, add).await?;
    let (&first, &last) = complete_days
        .first()
        .zip(complete_days.last())
        .ok_or_else(no_summaries)?;
    if ranking.unranked() > 0 {
        reader
            .findings
            .note(notes::unranked_for_idling(ranking.unranked()));
    }
    let names = VehicleNames::read(request).await?;
    let all_days = fleet.days(TimeRange::new(first, last)).starts();
    let missing_days = all_days.filter(|day| complete_days.binary_search(day).is_err());
    let days = [first, last].map(|day| fleet.date_of(day));
    // A file has no place for the days that it covers.
    if reader.options.is_bulk && fleet.days(question.range).starts().count() > complete_days.len() {
        reader
            .findings
            .note(notes::only_summarised_days(complete_days.len(), &days));
    }
    Ok(RankingAnswer {
        days,
        missing_days: missing_days.map(|day| fleet.date_of(day)).collect(),
        devices: ranking.finish(|id| names.of(id)),
    })
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Ranked {
    #[serde(flatten)]
    pub vehicle: VehicleId,
    /// Null for a ratio with nothing to divide by.
    #[schema(required)]
    pub value: Option<f64>,
}

impl Listed for Ranked {
    fn columns() -> Vec<ListColumn<Self>> {
        let value = column("value", Double, |ranked: &Self| {
            double_or_null(ranked.value)
        });
        of_part(VehicleId::columns(), |ranked: &Self| &ranked.vehicle)
            .chain([value])
            .collect()
    }
}

//! Device days to a ranking.

use std::collections::BTreeMap;

use futures::TryStreamExt;
use serde::Serialize;
use strum::{EnumString, VariantNames};
use utoipa::ToSchema;

use super::coverage::{Coverage, FromEvents};
use super::totals::DayTotals;
use crate::answer::error::Result;
use crate::encode::lists::{ListColumn, Listed, column, of_part};
use crate::engine::read::slice::Slice;
use crate::engine::request::Request;
use crate::fleet::notes;
use crate::fleet::vehicles::chosen::{FleetQuestion, Vehicles};
use crate::fleet::vehicles::id::VehicleId;
use crate::table::cell::CqlType::Double;
use crate::table::cell::double_or_null;
use crate::tiers::tiling::{Tier, share_out};
use crate::time::{ALL_TIME, TimeRange};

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

impl Measure {
    pub fn unit(self) -> &'static str {
        match self {
            Self::Distance => "m",
            Self::IdleShare => "share",
            Self::FuelPer100Km => "%/100 km",
            Self::Dwell => "s",
            Self::Anomalies => "count",
        }
    }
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
        Measure::FuelPer100Km => match day.clone().with_loss_apart().fuel_used_pct {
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

/// Ranks the vehicles over the days that the range touches: from summaries, and from events for
/// the rest, such as today.
pub async fn ranking(
    request: &Request,
    question: &FleetQuestion,
    by: Measure,
) -> Result<RankingAnswer> {
    let reader = &request.reader;
    let fleet = &*question.fleet;
    let all_days = fleet.days(ALL_TIME);
    let TimeRange { from, to } = question
        .range
        .intersect(TimeRange::new(ALL_TIME.from, request.now() + 1));
    let range = TimeRange::new(
        all_days.start_of(from),
        if from < to {
            all_days.end_of(to - 1)
        } else {
            all_days.start_of(from)
        },
    );
    reader.bounds.check_grid(fleet.days(range), 1)?;
    let question = FleetQuestion {
        range,
        ..question.clone()
    };
    let vehicles = Vehicles::select(request, &question, 1).await?;
    let mut ranking = Ranking::new(by);
    let add = |device: &str, _, totals: &DayTotals| ranking.add(device, totals);
    let coverage = Coverage::read(reader, &vehicles, fleet, range, add).await?;
    let mut counted_days: Vec<i64> = fleet.days(range).starts().collect();

    let unread = coverage.unsummarised(&with_new_vehicles(request, &vehicles, &coverage).await);
    let partitions = unread
        .iter()
        .map(|slice| reader.bounds.partitions(slice.table(), 1, slice.range));
    // Each read also looks at the day before and the day after.
    let fits = reader
        .bounds
        .limits
        .check_partitions(partitions.map(|count| count + 2).sum());
    if fits.is_ok() {
        let mut reads = coverage.read_events(reader, fleet, unread);
        while let Some(FromEvents {
            device,
            days,
            survey,
        }) = reads.try_next().await?
        {
            if matches!(by, Measure::Distance | Measure::FuelPer100Km) {
                vehicles.note_unseen_travel(&survey, device.name());
            }
            days.iter()
                .filter(|(_, day)| day.events > 0)
                .for_each(|(_, day)| ranking.add(device.name(), day));
        }
    } else {
        let complete_days = coverage.summarised_days;
        if complete_days.is_empty() {
            fits?;
        }
        let ends = [complete_days[0], complete_days[complete_days.len() - 1]]
            .map(|day| fleet.date_of(day));
        reader
            .findings
            .note(notes::only_summarised_days(complete_days.len(), &ends));
        counted_days = complete_days;
    }
    if ranking.unranked() > 0 {
        reader
            .findings
            .note(notes::unranked_for_idling(ranking.unranked()));
    }
    let [first, last] =
        [counted_days.first(), counted_days.last()].map(|day| day.copied().unwrap_or(range.from));
    let missing_days = fleet
        .days(TimeRange::new(first, last))
        .starts()
        .filter(|day| counted_days.binary_search(day).is_err());
    Ok(RankingAnswer {
        days: [first, last].map(|day| fleet.date_of(day)),
        missing_days: missing_days.map(|day| fleet.date_of(day)).collect(),
        devices: ranking.finish(|id| vehicles.names.of(id)),
    })
}

/// The selected vehicles, and any that has begun to report since the last summarised day.
async fn with_new_vehicles(
    request: &Request,
    vehicles: &Vehicles<'_>,
    coverage: &Coverage,
) -> Slice {
    let (reader, known) = (&request.reader, vehicles.slice.clone());
    let parts = share_out(known.range, &coverage.summarised);
    let recent = parts.into_iter().rfind(|&(tier, _)| tier == Tier::Raw);
    // Without a roster, the vehicles were found by a walk already.
    let Some((_, recent)) = recent.filter(|_| !coverage.enrolled.is_empty()) else {
        return known;
    };
    let listings = &request.engine.listings;
    let found = listings.with_devices_of(recent, known.clone(), &vehicles.selection, reader);
    found.await.unwrap_or_else(|_| {
        reader.findings.note(notes::NEW_VEHICLES_UNKNOWN);
        known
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

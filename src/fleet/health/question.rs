//! Each vehicle's maintenance indicators, from the summarised days and the catalog.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::fuel::excess_fuel;
use super::indicators::{Flag, Health};
use super::logbook::{FleetFacts, Logbook, day_number};
use crate::answer::error::Result;
use crate::baseline::learn::numbers::median;
use crate::engine::budget::estimates::LISTING_BYTES;
use crate::engine::request::Request;
use crate::engine::select::choice::{Matcher, What};
use crate::fleet::days::device_days::DeviceDay;
use crate::fleet::days::summarised::{each_summarised_day, last_summarised_day, no_summaries};
use crate::fleet::notes::{
    self, DAYS_SINCE_SERVICE_ARE_MISSING, NO_SUMMARISED_DAYS, PARKED_FUEL_UNKNOWN,
};
use crate::fleet::settings::Fleet;
use crate::fleet::vehicles::chosen::{FleetQuestion, Vehicles, Whose};
use crate::fleet::vehicles::id::OfVehicle;
use crate::time::zone::{first_instant, offset};
use crate::time::{ALL_TIME, DAY, TimeRange};

/// A vehicle's hundred days, as its health is learned from them.
pub const LOGBOOK_BYTES: usize = 16_000;

/// How far back the last summarised day is looked for, and a service's days.
const SEARCHED: i64 = 3_660 * DAY;
/// A day is summarised soon after its end, so a last one that is older shows a job that has stopped.
const STALE: i64 = 3 * DAY;
/// Fewer vehicles have no usual idling.
const SMALLEST_FLEET: usize = 3;

pub struct FleetHealth {
    /// The last day that counts.
    pub last_day: String,
    /// The most urgent first.
    pub devices: Vec<OfVehicle<Health>>,
}

fn number_of(fleet: &Fleet, day_start: i64) -> i64 {
    (day_start + offset(fleet.tz, day_start)).div_euclid(DAY)
}

/// Every vehicle that the caller may see is read, so that a choice of some changes no figure.
pub async fn health(
    request: &Request,
    settings: Arc<Fleet>,
    matchers: Vec<Matcher>,
    until: i64,
) -> Result<FleetHealth> {
    let searched = TimeRange::new(until - SEARCHED, until).intersect(ALL_TIME);
    let question = FleetQuestion::new(Whose::Many(matchers), searched, settings);
    let (reader, fleet) = (&request.reader, &*question.fleet);
    let chosen = Vehicles::select(request, &question, 1).await?;
    let everyone = request.select(&What::Events, &[])?;
    let fleet_size = request
        .engine
        .listings
        .slice(&everyone, reader, searched)
        .await?
        .series()
        .len();
    request
        .memory()
        .reserve(LISTING_BYTES + fleet_size * LOGBOOK_BYTES)
        .await?;
    let last_start = last_summarised_day(reader, fleet, searched)
        .await?
        .ok_or_else(no_summaries)?;
    if until - last_start > STALE {
        reader
            .findings
            .note(notes::summaries_end(&fleet.date_of(last_start)));
    }
    let last_day = number_of(fleet, last_start);

    let open = |id: &str| {
        let vehicle = request.catalog.vehicles.get(id).cloned();
        Logbook::new(vehicle.unwrap_or_default(), last_day)
    };
    let ids = chosen.slice.series().iter().map(|series| &series.name);
    let mut logbooks: BTreeMap<String, Logbook> = ids.map(|id| (id.clone(), open(id))).collect();
    let first_day = logbooks
        .values()
        .map(Logbook::first_day)
        .fold(last_day, i64::min);
    let range = TimeRange::new(first_instant(fleet.tz, first_day * DAY), last_start + 1)
        .intersect(searched);
    let add = |row: DeviceDay<'_>| {
        let logbook = logbooks
            .entry(row.device.to_owned())
            .or_insert_with(|| open(row.device));
        logbook.add(number_of(fleet, row.day_start), &row.totals);
    };
    let starts = each_summarised_day(reader, &everyone, fleet, range, add).await?;
    let days: Vec<i64> = starts
        .iter()
        .map(|&start| number_of(fleet, start))
        .collect();

    let take_fuel = |logbook: &mut Logbook| std::mem::take(&mut logbook.fuel);
    let histories: Vec<_> = logbooks.values_mut().map(take_fuel).collect();
    let excesses = request
        .engine
        .workers
        .run(move || excess_fuel(&histories))
        .await?;
    let facts = FleetFacts {
        days: &days,
        usual_idle_share: usual_idle_share(&logbooks),
    };
    let mut rows = Vec::new();
    for ((id, logbook), excess) in logbooks.iter().zip(excesses) {
        if chosen.selection.device(id).is_none() {
            continue;
        }
        let vehicle = chosen.names.of(id);
        if !logbook.is_seen() {
            chosen.note(NO_SUMMARISED_DAYS, id);
        } else if logbook.may_lack_days(&facts) {
            chosen.note(DAYS_SINCE_SERVICE_ARE_MISSING, id);
        }
        if logbook.lacks_parked_losses {
            chosen.note(PARKED_FUEL_UNKNOWN, id);
        }
        let (row, flag) = logbook.finish(&facts, excess);
        rows.push((flag, OfVehicle { vehicle, row }));
    }
    Ok(FleetHealth {
        last_day: fleet.date_of(last_start),
        devices: by_urgency(rows),
    })
}

fn usual_idle_share(logbooks: &BTreeMap<String, Logbook>) -> f64 {
    let shares: Vec<f64> = logbooks.values().filter_map(Logbook::idle_share).collect();
    if shares.len() < SMALLEST_FLEET {
        0.0
    } else {
        median(shares)
    }
}

/// Vehicles without a flag come last, by the day of their next service.
fn by_urgency(mut rows: Vec<(Option<Flag>, OfVehicle<Health>)>) -> Vec<OfVehicle<Health>> {
    let urgency = |(flag, vehicle): &(Option<Flag>, OfVehicle<Health>)| {
        let due_on = vehicle.row.service_due_on.as_deref().and_then(day_number);
        let unflagged = (u8::MAX, due_on.map_or(f64::INFINITY, |day| day as f64));
        flag.as_ref().map_or(unflagged, Flag::urgency)
    };
    rows.sort_by(|a, b| {
        let (a, b) = (urgency(a), urgency(b));
        a.0.cmp(&b.0).then(a.1.total_cmp(&b.1))
    });
    rows.into_iter().map(|(_, vehicle)| vehicle).collect()
}

//! The summaries, trips and visits of many vehicles.

use axum::response::Response;
use serde::Serialize;
use utoipa::ToSchema;

use super::summary as summaries;
use super::totals::{Day, OfVehicle, PlacedTrip, Visit};
use crate::answer::error::{Error, Result};
use crate::engine::request::Request;
use crate::engine::select::choice::{FleetQuestion, SummaryQuestion};
use crate::fleet::journeys::questions as fleet_journeys;
use crate::fleet::settings::parse_stop;
use crate::http::answer::{Notes, Range};
use crate::http::call::Call;
use crate::http::choice::vehicle_matchers;
use crate::http::export::File;
use crate::http::parameters::{
    AsFile, EXPLAIN, InRange, OfFleet, PERIOD, SOURCE, STOP, ZONE, parameter_set,
};
use crate::time::period::Period;

parameter_set!(ForSummary = PERIOD, SOURCE, EXPLAIN);
parameter_set!(ForTrips = STOP);
parameter_set!(ForVisits = ZONE);

#[derive(Serialize, ToSchema)]
struct FleetSummary {
    #[serde(flatten)]
    range: Range,
    /// The zone whose days these are.
    tz: &'static str,
    /// `day` is the first of each period.
    rows: Vec<OfVehicle<Day>>,
    #[serde(flatten)]
    notes: Notes,
}

/// Each vehicle's distance, idling and fuel, by day, week or month
///
/// Days are those of `fleet.tz`, and so is a bare date without `tz`. Summarised days serve where
/// there are any, and events elsewhere.
#[utoipa::path(
    get,
    path = "/v1/fleet/summary",
    tag = "fleet",
    params(OfFleet, InRange, ForSummary, AsFile),
    responses((status = 200, description = "By vehicle, and oldest first", body = FleetSummary))
)]
pub async fn fleet_summary(call: Call) -> Result<Response> {
    let request = call.request()?;
    let query = &call.query;
    let tz = request.fleet_tz();
    let question = SummaryQuestion {
        asked_tz: query.given_tz()?,
        matchers: vehicle_matchers(&call),
        range: query.range_of_days(request.now(), tz)?,
        step: query.step(PERIOD)?.unwrap_or(Some(Period::DAY)),
        source: query.word(SOURCE)?,
    };
    if let Some(step @ Period::Fixed(_)) = question.step {
        let why = "a summary is of whole days; use 1d, 1w, 1mo or all";
        return Err(Error::bad_parameter(PERIOD.name, &step.to_string(), why));
    }
    let answer = |rows: Vec<OfVehicle<Day>>, notes: Notes| FleetSummary {
        range: question.range.into(),
        tz: tz.name(),
        rows,
        notes,
    };
    if query.flag(EXPLAIN)? {
        let plan = summaries::explain(&request, &question).await?;
        return call.json(&answer(Vec::new(), Notes::explaining(&request, plan)));
    }
    let rows = summaries::summary(&request, &question).await?;
    if let Some(export) = call.export {
        return File::of_list("fleet-summary", question.range, rows)
            .send(&call, &request, export)
            .await;
    }
    call.json(&answer(rows, Notes::of(&request)))
}

fn question(call: &Call, request: &Request) -> Result<FleetQuestion> {
    Ok(FleetQuestion {
        matchers: vehicle_matchers(call),
        range: call.query.range(request.now())?,
        stop: call.query.parsed(STOP, parse_stop)?,
    })
}

#[derive(Serialize, ToSchema)]
struct FleetTrips {
    #[serde(flatten)]
    range: Range,
    trips: Vec<OfVehicle<PlacedTrip>>,
    #[serde(flatten)]
    notes: Notes,
}

/// The trips of every vehicle
#[utoipa::path(
    get,
    path = "/v1/fleet/trips",
    tag = "fleet",
    params(OfFleet, InRange, ForTrips, AsFile),
    responses((status = 200, description = "Oldest first", body = FleetTrips))
)]
pub async fn fleet_trips(call: Call) -> Result<Response> {
    let request = call.request()?;
    let question = question(&call, &request)?;
    let trips = fleet_journeys::trips(&request, &question).await?;
    if let Some(export) = call.export {
        return File::of_list("fleet-trips", question.range, trips)
            .send(&call, &request, export)
            .await;
    }
    call.json(&FleetTrips {
        range: question.range.into(),
        trips,
        notes: Notes::of(&request),
    })
}

#[derive(Serialize, ToSchema)]
struct FleetVisits {
    #[serde(flatten)]
    range: Range,
    visits: Vec<OfVehicle<Visit>>,
    #[serde(flatten)]
    notes: Notes,
}

/// Who was in a geofence
///
/// Every visit that overlaps the range, whole.
#[utoipa::path(
    get,
    path = "/v1/fleet/visits",
    tag = "fleet",
    params(OfFleet, InRange, ForVisits, AsFile),
    responses((status = 200, description = "Oldest first", body = FleetVisits))
)]
pub async fn fleet_visits(call: Call) -> Result<Response> {
    let request = call.request()?;
    let question = question(&call, &request)?;
    let zones: Vec<&str> = call
        .query
        .all(ZONE.name)
        .filter(|zone| !zone.is_empty())
        .collect();
    let visits = fleet_journeys::visits(&request, &question, &zones).await?;
    if let Some(export) = call.export {
        return File::of_list("fleet-visits", question.range, visits)
            .send(&call, &request, export)
            .await;
    }
    call.json(&FleetVisits {
        range: question.range.into(),
        visits,
        notes: Notes::of(&request),
    })
}

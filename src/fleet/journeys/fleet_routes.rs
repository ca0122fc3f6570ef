//! The trips and visits of many vehicles.

use axum::response::Response;
use serde::Serialize;
use utoipa::ToSchema;

use super::answers::{PlacedTrip, Visit};
use super::questions::{self, FleetQuestion};
use crate::answer::error::Result;
use crate::engine::request::Request;
use crate::fleet::settings::parse_stop;
use crate::fleet::vehicles::id::OfVehicle;
use crate::http::answer::{Notes, Range};
use crate::http::call::Call;
use crate::http::choice::vehicle_matchers;
use crate::http::export::File;
use crate::http::parameters::{AsFile, InRange, OfFleet, STOP, ZONE, parameter_set};

parameter_set!(ForTrips = STOP);
parameter_set!(ForVisits = ZONE);

pub fn question(call: &Call, request: &Request) -> Result<FleetQuestion> {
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
    let trips = questions::trips(&request, &question).await?;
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
    let visits = questions::visits(&request, &question, &zones).await?;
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

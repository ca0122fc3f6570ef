//! The trips, visits and anomalies of one vehicle, or of many.

use std::sync::Arc;

use axum::extract::State;
use axum::response::Response;
use serde::Serialize;
use utoipa::ToSchema;

use super::answers::{Anomaly, PlacedTrip, Visit};
use super::questions;
use crate::answer::error::Result;
use crate::encode::lists::with_unit;
use crate::fleet::parameters::{OfFleet, WithStop};
use crate::fleet::settings::SPEED_UNIT;
use crate::fleet::state::FleetState;
use crate::fleet::vehicles::chosen::{FleetQuestion, Whose};
use crate::fleet::vehicles::id::{OfVehicle, without_ids};
use crate::http::answer::{Notes, Range};
use crate::http::call::Call;
use crate::http::export::list_or_file;
use crate::http::options::{FromSource, InFormat, WithTimes};
use crate::http::parameters::parameters;
use crate::http::range::InRange;

parameters! {
    pub struct InZones {
        /// Only visits to this geofence.
        zone: Vec<String>,
    }
}

#[derive(Serialize, ToSchema)]
struct Trips {
    #[serde(flatten)]
    range: Range,
    trips: Vec<PlacedTrip>,
    /// Fixes at (0, 0), off the globe, or where the vehicle cannot have been.
    dropped_fixes: usize,
    #[serde(flatten)]
    notes: Notes,
}

/// Trips
///
/// A trip is a chain of legs on which the vehicle went somewhere. It ends when the vehicle stands
/// for `stop`.
#[utoipa::path(
    get,
    path = "/v1/devices/{id}/trips",
    tag = "devices",
    params(InRange, FromSource, WithStop, InFormat, WithTimes),
    responses((status = 200, description = "Oldest first", body = Trips))
)]
pub async fn trips(
    call: Call,
    state: State<Arc<FleetState>>,
    range: InRange,
    stop: WithStop,
) -> Result<Response> {
    let request = call.request()?;
    let range = range.at(request.now())?;
    let question = FleetQuestion::new(
        Whose::One(call.name.clone()),
        range,
        stop.applied_to(&state),
    );
    let (trips, dropped_fixes) = questions::trips(&request, &question).await?;
    let json = |trips, notes| Trips {
        range: range.into(),
        trips,
        dropped_fixes,
        notes,
    };
    list_or_file(
        &call,
        &request,
        ("trips", range),
        with_unit(without_ids(trips), SPEED_UNIT, question.fleet.speed_unit()),
        json,
    )
    .await
}

#[derive(Serialize, ToSchema)]
struct Visits {
    #[serde(flatten)]
    range: Range,
    visits: Vec<Visit>,
    #[serde(flatten)]
    notes: Notes,
}

/// Visits to geofences
///
/// Every visit that overlaps the range, whole.
#[utoipa::path(
    get,
    path = "/v1/devices/{id}/visits",
    tag = "devices",
    params(InRange, FromSource, InFormat, WithTimes),
    responses((status = 200, description = "Oldest first", body = Visits))
)]
pub async fn visits(call: Call, state: State<Arc<FleetState>>, range: InRange) -> Result<Response> {
    let request = call.request()?;
    let range = range.at(request.now())?;
    let question = FleetQuestion::new(Whose::One(call.name.clone()), range, state.settings());
    let visits = questions::visits(&request, &question, &[]).await?;
    let json = |visits, notes| Visits {
        range: range.into(),
        visits,
        notes,
    };
    list_or_file(
        &call,
        &request,
        ("visits", range),
        without_ids(visits),
        json,
    )
    .await
}

#[derive(Serialize, ToSchema)]
struct Anomalies {
    #[serde(flatten)]
    range: Range,
    anomalies: Vec<Anomaly>,
    #[serde(flatten)]
    notes: Notes,
}

/// Spans that break a rule
#[utoipa::path(
    get,
    path = "/v1/devices/{id}/anomalies",
    tag = "devices",
    params(InRange, FromSource, WithStop, InFormat, WithTimes),
    responses((status = 200, description = "Oldest first", body = Anomalies))
)]
pub async fn anomalies(
    call: Call,
    state: State<Arc<FleetState>>,
    range: InRange,
    stop: WithStop,
) -> Result<Response> {
    let request = call.request()?;
    let range = range.at(request.now())?;
    let question = FleetQuestion::new(
        Whose::One(call.name.clone()),
        range,
        stop.applied_to(&state),
    );
    let anomalies = questions::anomalies(&request, &question).await?;
    let json = |anomalies, notes| Anomalies {
        range: range.into(),
        anomalies,
        notes,
    };
    list_or_file(
        &call,
        &request,
        ("anomalies", range),
        without_ids(anomalies),
        json,
    )
    .await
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
    params(OfFleet, InRange, FromSource, WithStop, InFormat, WithTimes),
    responses((status = 200, description = "Oldest first", body = FleetTrips))
)]
pub async fn fleet_trips(
    call: Call,
    state: State<Arc<FleetState>>,
    of: OfFleet,
    range: InRange,
    stop: WithStop,
) -> Result<Response> {
    let request = call.request()?;
    let range = range.at(request.now())?;
    let question = FleetQuestion::new(Whose::Many(of.matchers()), range, stop.applied_to(&state));
    let (trips, _) = questions::trips(&request, &question).await?;
    let json = |trips, notes| FleetTrips {
        range: range.into(),
        trips,
        notes,
    };
    list_or_file(
        &call,
        &request,
        ("fleet-trips", range),
        with_unit(trips, SPEED_UNIT, question.fleet.speed_unit()),
        json,
    )
    .await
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
    params(OfFleet, InRange, FromSource, InZones, InFormat, WithTimes),
    responses((status = 200, description = "Oldest first", body = FleetVisits))
)]
pub async fn fleet_visits(
    call: Call,
    state: State<Arc<FleetState>>,
    of: OfFleet,
    range: InRange,
    mut zones: InZones,
) -> Result<Response> {
    let request = call.request()?;
    let range = range.at(request.now())?;
    let question = FleetQuestion::new(Whose::Many(of.matchers()), range, state.settings());
    zones.zone.retain(|zone| !zone.is_empty());
    let visits = questions::visits(&request, &question, &zones.zone).await?;
    let json = |visits, notes| FleetVisits {
        range: range.into(),
        visits,
        notes,
    };
    list_or_file(&call, &request, ("fleet-visits", range), visits, json).await
}

#[derive(Serialize, ToSchema)]
struct FleetAnomalies {
    #[serde(flatten)]
    range: Range,
    anomalies: Vec<OfVehicle<Anomaly>>,
    #[serde(flatten)]
    notes: Notes,
}

/// Every vehicle's breaches of a rule
#[utoipa::path(
    get,
    path = "/v1/fleet/anomalies",
    tag = "fleet",
    params(OfFleet, InRange, FromSource, WithStop, InFormat, WithTimes),
    responses((status = 200, description = "Oldest first", body = FleetAnomalies))
)]
pub async fn fleet_anomalies(
    call: Call,
    state: State<Arc<FleetState>>,
    of: OfFleet,
    range: InRange,
    stop: WithStop,
) -> Result<Response> {
    let request = call.request()?;
    let range = range.at(request.now())?;
    let question = FleetQuestion::new(Whose::Many(of.matchers()), range, stop.applied_to(&state));
    let anomalies = questions::anomalies(&request, &question).await?;
    let json = |anomalies, notes| FleetAnomalies {
        range: range.into(),
        anomalies,
        notes,
    };
    list_or_file(&call, &request, ("fleet-anomalies", range), anomalies, json).await
}

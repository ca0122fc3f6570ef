//! The maintenance indicators of vehicles.

use std::sync::Arc;

use axum::extract::State;
use axum::response::Response;
use serde::Serialize;
use utoipa::ToSchema;

use super::indicators::Health;
use super::question::health;
use crate::answer::error::Result;
use crate::fleet::parameters::{OfFleet, Until};
use crate::fleet::state::FleetState;
use crate::fleet::vehicles::id::OfVehicle;
use crate::http::answer::Notes;
use crate::http::call::Call;
use crate::http::export::list_or_file;
use crate::http::options::InFormat;
use crate::http::range::Start;
use crate::time::TimeRange;

#[derive(Serialize, ToSchema)]
struct FleetHealth {
    /// The last summarised day before `to`, from which the last 14 days count.
    #[schema(format = Date)]
    last_day: String,
    devices: Vec<OfVehicle<Health>>,
    #[serde(flatten)]
    notes: Notes,
}

/// Which vehicles need attention
///
/// From the days that `trendgate rollup` has summarised, and from the catalog of vehicles. It says
/// what was seen, and predicts no failure.
#[utoipa::path(
    get,
    path = "/v1/fleet/health",
    tag = "fleet",
    params(OfFleet, Until, InFormat),
    responses((status = 200, description = "The most urgent first", body = FleetHealth))
)]
pub async fn fleet_health(
    call: Call,
    state: State<Arc<FleetState>>,
    of: OfFleet,
    until: Until,
) -> Result<Response> {
    let request = call.request()?;
    let (fleet, now) = (state.settings(), request.now());
    let until = until.range_from(&Start { from: None }, now)?.to.min(now);
    let answer = health(&request, fleet, of.matchers(), until).await?;
    let json = |devices, notes| FleetHealth {
        last_day: answer.last_day,
        devices,
        notes,
    };
    let instant = TimeRange::new(until, until);
    list_or_file(
        &call,
        &request,
        ("fleet-health", instant),
        answer.devices,
        json,
    )
    .await
}

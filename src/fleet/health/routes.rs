//! The maintenance indicators of vehicles.

use axum::response::Response;
use serde::Serialize;
use utoipa::ToSchema;

use super::indicators::{Health, HealthQuestion};
use super::question::health;
use crate::answer::error::Result;
use crate::fleet::vehicles::id::OfVehicle;
use crate::http::answer::Notes;
use crate::http::call::Call;
use crate::http::choice::vehicle_matchers;
use crate::http::export::File;
use crate::http::parameters::{OfFleet, parameter_set};
use crate::time::TimeRange;

parameter_set!(ForHealth = TO, TZ, FORMAT);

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
    params(OfFleet, ForHealth),
    responses((status = 200, description = "The most urgent first", body = FleetHealth))
)]
pub async fn fleet_health(call: Call) -> Result<Response> {
    let request = call.request()?;
    let until = call
        .query
        .range_of_days(request.now(), request.fleet_tz())?
        .to;
    let question = HealthQuestion {
        matchers: vehicle_matchers(&call),
        until: until.min(request.now()),
    };
    let answer = health(&request, &question).await?;
    if let Some(export) = call.export {
        let instant = TimeRange::new(question.until, question.until);
        let file = File::of_list("fleet-health", instant, answer.devices);
        return file.send(&call, &request, export).await;
    }
    call.json(&FleetHealth {
        last_day: answer.last_day,
        devices: answer.devices,
        notes: Notes::of(&request),
    })
}

//! All vehicles at once.

use std::sync::Arc;

use axum::extract::State;
use axum::response::Response;
use serde::Serialize;
use utoipa::ToSchema;

use super::fixes::{append_fixes, positions_list};
use super::id::VehicleId;
use super::list::{self, zones};
use super::positions::{PositionsQuestion, positions};
use crate::answer::error::Result;
use crate::answer::notes::Told;
use crate::catalog::{Labels, Vehicle};
use crate::encode::json::{JsonObject, to_json};
use crate::fleet::parameters::OfFleet;
use crate::fleet::state::FleetState;
use crate::http::answer::{Notes, Row};
use crate::http::call::{Call, GEO_JSON, JSON};
use crate::http::export::File;
use crate::http::options::{InFormat, WithTimes};
use crate::http::parameters::parameters;
use crate::http::range::{AsOf, InZone, Staleness};
use crate::http::values::Millis;
use crate::time::TimeRange;

parameters! {
    pub struct ForPositions {
        as_of: AsOf,
        zone: InZone,
        /// How far back to look.
        within: Millis = "1d",
        staleness: Staleness,
    }
}

// This is the shape for the OpenAPI document. The handler writes the answer piece by piece.
#[derive(Serialize, ToSchema)]
struct Positions {
    /// An event of each device, and its `name` if that is known. With `stale_after`, each has
    /// `stale` too.
    #[schema(value_type = Vec<Row>)]
    devices: (),
    #[serde(flatten)]
    notes: Notes,
}

/// Where every vehicle is
///
/// Each device's newest valid fix, now or as of `at`. Callers share one read.
#[utoipa::path(
    get,
    path = "/v1/fleet/latest",
    tag = "fleet",
    params(OfFleet, ForPositions, InFormat, WithTimes),
    responses((status = 200, description = "Sorted by device", body = Positions))
)]
pub async fn fleet_latest(
    call: Call,
    state: State<Arc<FleetState>>,
    of: OfFleet,
    asked: ForPositions,
) -> Result<Response> {
    let request = call.request()?;
    let at = asked.as_of.instant(&asked.zone, request.now())?;
    let instant = at.unwrap_or(request.now());
    let question = PositionsQuestion {
        matchers: of.matchers(),
        at,
        fresh_since: asked.staleness.fresh_since(instant),
        within: asked.within.0,
    };
    let (layout, fixes) = positions(&request, &state, &question).await?;
    if let Some(export) = call.export {
        let list = positions_list(layout, fixes, question.fresh_since.is_some());
        return File::of_list("fleet-latest", TimeRange::new(instant, instant), list)
            .send(&call, &request, export)
            .await;
    }
    let mut devices = JsonObject::new().array("devices");
    append_fixes(&mut devices, &layout, &fixes);
    Ok(call.send(JSON, devices.end().members(&Notes::of(&request))?.finish()))
}

/// A GeoJSON FeatureCollection.
#[derive(Serialize, ToSchema)]
struct Geofences<'a> {
    r#type: &'static str,
    #[schema(value_type = Vec<Object>)]
    features: Vec<&'a geojson::Feature>,
}

/// The zones of `--geofences`
#[utoipa::path(
    get,
    path = "/v1/geofences",
    tag = "fleet",
    responses(
        (
            status = 200,
            description = "As the file has them",
            body = Geofences,
            content_type = "application/geo+json",
        ),
    )
)]
pub async fn geofences(call: Call, state: State<Arc<FleetState>>) -> Result<Response> {
    let fleet = state.settings();
    let geofences = Geofences {
        r#type: "FeatureCollection",
        features: zones(&call.app.engine, &call.scope, &fleet)?,
    };
    Ok(call.send(GEO_JSON, to_json(&geofences)?))
}

#[derive(Serialize, ToSchema)]
struct Devices {
    devices: Vec<String>,
    /// Those of them that have a name or are in the catalog.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(required = false)]
    vehicles: Vec<VehicleInfo>,
    settings: FleetSettings,
    #[serde(flatten)]
    told: Told,
}

/// What a client needs of the config to show the fleet's figures.
#[derive(Serialize, ToSchema)]
struct FleetSettings {
    tz: &'static str,
    speed_unit: &'static str,
    /// How long a vehicle must stand to end a trip.
    stop_ms: i64,
    /// Without any, no breach is ever counted.
    has_rules: bool,
}

#[derive(Serialize, ToSchema)]
struct VehicleInfo {
    #[serde(flatten)]
    id: VehicleId,
    #[schema(value_type = BTreeMap<String, String>)]
    labels: Labels,
    #[schema(format = Date)]
    serviced_on: Option<String>,
    service_every_km: Option<f64>,
    service_every_engine_h: Option<f64>,
}

impl VehicleInfo {
    fn new((id, known): (VehicleId, Option<Vehicle>)) -> Option<Self> {
        let known = known.or_else(|| id.name.is_some().then(Vehicle::default))?;
        Some(Self {
            id,
            labels: known.description.labels.clone(),
            serviced_on: known.serviced_on,
            service_every_km: known.service_every_km,
            service_every_engine_h: known.service_every_engine_h,
        })
    }
}

/// The devices
///
/// Those that `trendgate rollup` has seen or, without it, those of a cached walk of the events
/// table.
#[utoipa::path(
    get,
    path = "/v1/devices",
    tag = "fleet",
    params(OfFleet),
    responses((status = 200, description = "Sorted ids", body = Devices))
)]
pub async fn devices(call: Call, state: State<Arc<FleetState>>, of: OfFleet) -> Result<Response> {
    let fleet = state.settings();
    let request = call.request()?;
    let found = list::devices(&request, &of.matchers()).await?;
    call.json(&Devices {
        devices: found.iter().map(|(id, _)| id.device_id.clone()).collect(),
        vehicles: found.into_iter().filter_map(VehicleInfo::new).collect(),
        settings: FleetSettings {
            tz: fleet.tz.name(),
            speed_unit: fleet.speed_unit(),
            stop_ms: fleet.stop,
            has_rules: !fleet.rules.is_empty(),
        },
        told: request.told(),
    })
}

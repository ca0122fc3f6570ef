//! All vehicles at once.

use axum::response::Response;
use serde::Serialize;
use utoipa::ToSchema;

use super::positions::{positions, ranking};
use crate::answer::error::Result;
use crate::encode::answers::JsonRows;
use crate::encode::json::{JsonObject, to_json};
use crate::encode::lists;
use crate::engine::select::choice::{PositionsQuestion, RankingQuestion};
use crate::fleet::days::totals::Ranked;
use crate::http::answer::{Notes, Row};
use crate::http::call::{Call, GEO_JSON, JSON};
use crate::http::choice::vehicle_matchers;
use crate::http::export::File;
use crate::http::parameters::{
    AT, AsFile, BY, InRange, OfFleet, STALE_AFTER, WITHIN, parameter_set,
};
use crate::series::listings::zones;
use crate::time::{DAY, TimeRange};

parameter_set!(ForPositions = AT, TZ, WITHIN, STALE_AFTER);
parameter_set!(ForRanking = BY);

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
    params(OfFleet, ForPositions, AsFile),
    responses((status = 200, description = "Sorted by device", body = Positions))
)]
pub async fn fleet_latest(call: Call) -> Result<Response> {
    let request = call.request()?;
    let query = &call.query;
    let at = query.time(AT, request.now())?;
    let instant = at.unwrap_or(request.now());
    let question = PositionsQuestion {
        matchers: vehicle_matchers(&call),
        at,
        fresh_since: query.duration(STALE_AFTER)?.map(|age| instant - age),
        within: query.duration(WITHIN)?.unwrap_or(DAY),
    };
    let (layout, fixes) = positions(&request, &question).await?;
    if let Some(export) = call.export {
        let list = lists::positions(layout, fixes, question.fresh_since.is_some());
        return File::of_list("fleet-latest", TimeRange::new(instant, instant), list)
            .send(&call, &request, export)
            .await;
    }
    let mut devices = JsonObject::new().array("devices");
    JsonRows::new(&layout).append_fixes(&mut devices, &fixes);
    Ok(call.send(JSON, devices.end().members(&Notes::of(&request))?.finish()))
}

#[derive(Serialize, ToSchema)]
struct Ranking {
    /// The first and last day that it covers.
    days: [String; 2],
    /// Days between those that are not summarised, and so not counted.
    missing_days: Vec<String>,
    /// Highest first.
    devices: Vec<Ranked>,
    #[serde(flatten)]
    notes: Notes,
}

/// Vehicles in order of a measure
///
/// From the whole days that `trendgate rollup` has summarised, among those that the range touches.
/// Without `tz`, a bare date is one of `fleet.tz`.
#[utoipa::path(
    get,
    path = "/v1/fleet/ranking",
    tag = "fleet",
    params(OfFleet, InRange, ForRanking, AsFile),
    responses((status = 200, description = "The ranking", body = Ranking))
)]
pub async fn fleet_ranking(call: Call) -> Result<Response> {
    let request = call.request()?;
    let question = RankingQuestion {
        matchers: vehicle_matchers(&call),
        range: call
            .query
            .range_of_days(request.now(), request.fleet_tz())?,
        by: call.query.word(BY)?,
    };
    let answer = ranking(&request, &question).await?;
    if let Some(export) = call.export {
        let file = File::of_list("fleet-ranking", question.range, answer.devices);
        return file.send(&call, &request, export).await;
    }
    call.json(&Ranking {
        days: answer.days,
        missing_days: answer.missing_days,
        devices: answer.devices,
        notes: Notes::of(&request),
    })
}

/// A GeoJSON FeatureCollection.
#[derive(Serialize, ToSchema)]
struct Geofences<'a> {
    r#type: &'static str,
    #[schema(value_type = Vec<Object>)]
    features: &'a [geojson::Feature],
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
pub async fn geofences(call: Call) -> Result<Response> {
    let zones = zones(&call.app.engine, &call.scope)?;
    let geofences = Geofences {
        r#type: "FeatureCollection",
        features: &zones.features,
    };
    Ok(call.send(GEO_JSON, to_json(&geofences)?))
}

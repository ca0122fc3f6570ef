//! One vehicle's trips, track, days, visits and anomalies.

use axum::response::Response;
use serde::Serialize;
use utoipa::ToSchema;

use super::answers::{Anomaly, PlacedTrip, Trip, Visit};
use super::of_one::{self, VehicleQuestion};
use super::track::Path;
use crate::answer::error::Result;
use crate::encode::json::to_json;
use crate::fleet::days::totals::Day;
use crate::fleet::settings::parse_stop;
use crate::http::answer::{Notes, Range};
use crate::http::call::{Call, GEO_JSON};
use crate::http::export::File;
use crate::http::parameters::{AsFile, InRange, STOP, TOLERANCE, parameter_set};
use crate::time::TimeRange;

parameter_set!(ForTrips = STOP);
parameter_set!(ForTrack = STOP, TOLERANCE);

const DEFAULT_TOLERANCE_M: f64 = 10.0;

fn question(call: &Call, range: TimeRange) -> Result<VehicleQuestion> {
    Ok(VehicleQuestion {
        device: call.name.clone(),
        stop: call.query.parsed(STOP, parse_stop)?,
        range,
    })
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
    params(InRange, ForTrips, AsFile),
    responses((status = 200, description = "Oldest first", body = Trips))
)]
pub async fn trips(call: Call) -> Result<Response> {
    let request = call.request()?;
    let question = question(&call, call.query.range(request.now())?)?;
    let (trips, dropped_fixes) = of_one::trips(&request, &question).await?;
    if let Some(export) = call.export {
        return File::of_list("trips", question.range, trips)
            .send(&call, &request, export)
            .await;
    }
    call.json(&Trips {
        range: question.range.into(),
        trips,
        dropped_fixes,
        notes: Notes::of(&request),
    })
}

/// A GeoJSON FeatureCollection.
#[derive(Serialize, ToSchema)]
struct Track {
    r#type: &'static str,
    #[serde(flatten)]
    range: Range,
    features: Vec<TripFeature>,
    #[serde(flatten)]
    notes: Notes,
}

#[derive(Serialize, ToSchema)]
struct TripFeature {
    r#type: &'static str,
    geometry: LineString,
    properties: TripProperties,
}

#[derive(Serialize, ToSchema)]
struct LineString {
    r#type: &'static str,
    coordinates: Vec<[f64; 2]>,
}

#[derive(Serialize, ToSchema)]
struct TripProperties {
    #[serde(flatten)]
    trip: Trip,
    /// The time of each position, in epoch milliseconds.
    ts: Vec<i64>,
}

impl From<(Trip, Path)> for TripFeature {
    fn from((trip, path): (Trip, Path)) -> Self {
        let ts = path.iter().map(|&(time, _)| time).collect();
        let coordinates = path.iter().map(|&(_, position)| position.into()).collect();
        Self {
            r#type: "Feature",
            geometry: LineString {
                r#type: "LineString",
                coordinates,
            },
            properties: TripProperties { trip, ts },
        }
    }
}

fn parse_metres(text: &str) -> Result<f64, String> {
    let metres = text
        .parse()
        .ok()
        .filter(|metres| (0.0..1e9).contains(metres));
    metres.ok_or_else(|| "use metres, from 0 up".to_owned())
}

/// Trips as lines on a map
#[utoipa::path(
    get,
    path = "/v1/devices/{id}/track",
    tag = "devices",
    params(InRange, ForTrack),
    responses(
        (
            status = 200,
            description = "A line for each trip",
            body = Track,
            content_type = "application/geo+json",
        ),
    )
)]
pub async fn track(call: Call) -> Result<Response> {
    let request = call.request()?;
    let question = question(&call, call.query.range(request.now())?)?;
    let tolerance = call
        .query
        .parsed(TOLERANCE, parse_metres)?
        .unwrap_or(DEFAULT_TOLERANCE_M);
    let trips = of_one::track(&request, &question, tolerance).await?;
    let track = Track {
        r#type: "FeatureCollection",
        range: question.range.into(),
        features: trips.into_iter().map(TripFeature::from).collect(),
        notes: Notes::of(&request),
    };
    Ok(call.send(GEO_JSON, to_json(&track)?))
}

#[derive(Serialize, ToSchema)]
struct Summary {
    #[serde(flatten)]
    range: Range,
    /// The zone whose days these are.
    tz: &'static str,
    days: Vec<Day>,
    #[serde(flatten)]
    notes: Notes,
}

/// Distance, idling and fuel, day by day
///
/// Days are those of `fleet.tz`, and so is a bare date without `tz`. A day at an edge covers only
/// its part of the range.
#[utoipa::path(
    get,
    path = "/v1/devices/{id}/summary",
    tag = "devices",
    params(InRange, ForTrips, AsFile),
    responses((status = 200, description = "Oldest first", body = Summary))
)]
pub async fn summary(call: Call) -> Result<Response> {
    let request = call.request()?;
    let tz = request.fleet_tz();
    let question = question(&call, call.query.range_of_days(request.now(), tz)?)?;
    let days = of_one::days(&request, &question).await?;
    if let Some(export) = call.export {
        return File::of_list("summary", question.range, days)
            .send(&call, &request, export)
            .await;
    }
    call.json(&Summary {
        range: question.range.into(),
        tz: tz.name(),
        days,
        notes: Notes::of(&request),
    })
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
    params(InRange, AsFile),
    responses((status = 200, description = "Oldest first", body = Visits))
)]
pub async fn visits(call: Call) -> Result<Response> {
    let request = call.request()?;
    let question = question(&call, call.query.range(request.now())?)?;
    let visits = of_one::visits(&request, &question).await?;
    if let Some(export) = call.export {
        return File::of_list("visits", question.range, visits)
            .send(&call, &request, export)
            .await;
    }
    call.json(&Visits {
        range: question.range.into(),
        visits,
        notes: Notes::of(&request),
    })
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
    params(InRange, ForTrips, AsFile),
    responses((status = 200, description = "Oldest first", body = Anomalies))
)]
pub async fn anomalies(call: Call) -> Result<Response> {
    let request = call.request()?;
    let question = question(&call, call.query.range(request.now())?)?;
    let anomalies = of_one::anomalies(&request, &question).await?;
    if let Some(export) = call.export {
        return File::of_list("anomalies", question.range, anomalies)
            .send(&call, &request, export)
            .await;
    }
    call.json(&Anomalies {
        range: question.range.into(),
        anomalies,
        notes: Notes::of(&request),
    })
}

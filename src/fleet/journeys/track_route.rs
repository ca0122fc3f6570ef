//! One vehicle's trips as lines on a map.

use std::sync::Arc;

use axum::extract::State;
use axum::response::Response;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa::openapi::Type;

use super::answers::Trip;
use super::questions;
use super::track::Path;
use crate::answer::error::Result;
use crate::encode::json::to_json;
use crate::fleet::parameters::WithStop;
use crate::fleet::state::FleetState;
use crate::fleet::vehicles::chosen::{FleetQuestion, Whose};
use crate::fleet::vehicles::id::without_ids;
use crate::http::answer::{Notes, Range};
use crate::http::call::{Call, GEO_JSON};
use crate::http::options::FromSource;
use crate::http::parameters::{Value, parameters};
use crate::http::range::InRange;

parameters! {
    pub struct ForTrack {
        /// How far, in metres, the line may stray from a fix.
        tolerance: Metres = "10",
    }
}

pub struct Metres(f64);

impl Value for Metres {
    const TYPE: Type = Type::Number;

    fn parse(text: &str) -> Result<Self, String> {
        let metres = text
            .parse()
            .ok()
            .filter(|metres| (0.0..1e9).contains(metres));
        metres
            .map(Self)
            .ok_or_else(|| "use metres, from 0 up".to_owned())
    }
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

/// Trips as lines on a map
#[utoipa::path(
    get,
    path = "/v1/devices/{id}/track",
    tag = "devices",
    params(InRange, FromSource, WithStop, ForTrack),
    responses(
        (
            status = 200,
            description = "A line for each trip",
            body = Track,
            content_type = "application/geo+json",
        ),
    )
)]
pub async fn track(
    call: Call,
    state: State<Arc<FleetState>>,
    range: InRange,
    stop: WithStop,
    asked: ForTrack,
) -> Result<Response> {
    let request = call.request()?;
    let range = range.at(request.now())?;
    let question = FleetQuestion::new(
        Whose::One(call.name.clone()),
        range,
        stop.applied_to(&state),
    );
    let trips = questions::tracks(&request, &question, asked.tolerance.0).await?;
    let track = Track {
        r#type: "FeatureCollection",
        range: range.into(),
        features: without_ids(trips)
            .into_iter()
            .map(TripFeature::from)
            .collect(),
        notes: Notes::of(&request),
    };
    Ok(call.send(GEO_JSON, to_json(&track)?))
}

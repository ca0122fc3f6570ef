//! The snapshot of one site, or of several.

use axum::extract::State;
use axum::response::Response;
use serde::Serialize;
use utoipa::ToSchema;

use super::encode::{append_points, latest_values, open_snapshot};
use super::overwritten::Overwritten;
use super::snapshot::{LatestQuestion, latest, latest_of_sites};
use crate::answer::error::{Error, Result};
use crate::answer::notes::Missing;
use crate::catalog::series::SITE;
use crate::encode::json::JsonObject;
use crate::engine::request::Request;
use crate::engine::select::choice::Matcher;
use crate::engine::select::latest_value::LatestValue;
use crate::http::answer::Described;
use crate::http::call::{Call, JSON};
use crate::http::choice::{OfPoints, Sites};
use crate::http::export::File;
use crate::http::options::{InFormat, Partial, WithTimes};
use crate::http::parameters::{Usual, parameters};
use crate::http::range::{AsOf, InZone, Staleness};
use crate::http::values::Millis;
use crate::table::cell::Cell;
use crate::time::TimeRange;
use crate::time::rfc3339::Time;

parameters! {
    pub struct ForLatest {
        points: OfPoints,
        staleness: Staleness,
        as_of: AsOf,
        /// With `at`: how far back to look. Default: `{default}`.
        within: Usual<Millis> = "1d",
        zone: InZone,
    }
}

#[derive(Serialize, ToSchema)]
pub struct Remarks {
    /// With `partial=true`: what could not be read.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    missing: Option<Vec<Missing>>,
    /// Why the answer is empty, or what it lacks.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    hint: Option<String>,
}

impl Remarks {
    pub fn of(request: &Request) -> Self {
        Self {
            missing: request.missing(),
            hint: request.hint(),
        }
    }
}

// This is the shape for the OpenAPI document. The handler writes the answer piece by piece.
#[derive(Serialize, ToSchema)]
pub struct Snapshot<'a> {
    site: &'a str,
    /// Sorted by name.
    points: Vec<Point<'a>>,
    #[serde(flatten)]
    remarks: Remarks,
}

#[derive(Serialize, ToSchema)]
struct SnapshotOfSites<'a> {
    points: Vec<PointOfSite<'a>>,
    #[serde(flatten)]
    remarks: Remarks,
}

#[derive(Serialize, ToSchema)]
pub struct PointOfSite<'a> {
    site: &'a str,
    #[serde(flatten)]
    point: Point<'a>,
}

#[derive(Serialize, ToSchema)]
struct Point<'a> {
    point_id: &'a str,
    #[schema(required)]
    ts: Option<Time>,
    #[schema(value_type = Option<f64>, required)]
    value: Cell<'static>,
    /// With `stale_after`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    stale: Option<bool>,
    #[serde(flatten)]
    described: Described,
}

/// Every point's latest value
///
/// A value that seems stale is checked against the newest readings. `at=now` answers from the readings
/// alone.
#[utoipa::path(
    get,
    path = "/v1/sites/{site}/latest",
    tag = "sites",
    params(ForLatest, Partial, InFormat, WithTimes),
    responses((status = 200, description = "The snapshot", body = Snapshot))
)]
pub async fn site_latest(
    call: Call,
    overwritten: State<Overwritten>,
    asked: ForLatest,
) -> Result<Response> {
    let request = call.request()?;
    let question = question(
        &call,
        Matcher::any_of(SITE, [call.name.as_str()]),
        asked,
        request.now(),
    )?;
    let points = latest(&request, &overwritten, &question).await?;
    send(&call, &request, &question, Some(&call.name), points).await
}

/// The latest values of several sites
#[utoipa::path(
    get,
    path = "/v1/latest",
    tag = "sites",
    params(Sites, ForLatest, Partial, InFormat, WithTimes),
    responses((status = 200, description = "Sorted by site, and then by name", body = SnapshotOfSites))
)]
pub async fn sites_latest(
    call: Call,
    overwritten: State<Overwritten>,
    sites: Sites,
    asked: ForLatest,
) -> Result<Response> {
    let request = call.request()?;
    let question = question(&call, sites.matcher()?, asked, request.now())?;
    let points = latest_of_sites(&request, &overwritten, &question).await?;
    send(&call, &request, &question, None, points).await
}

async fn send(
    call: &Call,
    request: &Request,
    question: &LatestQuestion,
    only_site: Option<&str>,
    points: Vec<LatestValue>,
) -> Result<Response> {
    if let Some(export) = call.export {
        let instant = question.range.map_or(request.now(), |range| range.to - 1);
        let list = latest_values(points, only_site.is_none(), question.fresh_since.is_some());
        return File::of_list("latest", TimeRange::new(instant, instant), list)
            .send(call, request, export)
            .await;
    }
    let mut array = match only_site {
        Some(site) => open_snapshot(site)?,
        None => JsonObject::new().array("points"),
    };
    append_points(&mut array, &points);
    Ok(call.send(JSON, array.end().members(&Remarks::of(request))?.finish()))
}

fn question(call: &Call, sites: Matcher, asked: ForLatest, now: i64) -> Result<LatestQuestion> {
    let at = asked.as_of.instant(&asked.zone, now)?;
    if let (None, Some(within)) = (at, call.query.only("within")?) {
        return Err(Error::bad_parameter(
            "within",
            within,
            "it goes with at=, such as at=now",
        ));
    }
    Ok(LatestQuestion {
        matchers: asked.points.at(sites)?,
        range: at.map(|at| TimeRange::new(at - asked.within.value.0, at + 1)),
        fresh_since: asked.staleness.fresh_since(at.unwrap_or(now)),
    })
}

//! The snapshot of one site, or of several.

use axum::extract::State;
use axum::response::Response;
use serde::Serialize;
use strum::VariantNames;
use utoipa::ToSchema;
use utoipa::openapi::ObjectBuilder;

use super::encode::{append_points, latest_values, open_snapshot};
use super::overwritten::Overwritten;
use super::snapshot::{LatestQuestion, latest, latest_of_sites};
use crate::answer::error::{Code, Error, Result};
use crate::answer::notes::{Missing, Told};
use crate::catalog::series::SITE;
use crate::encode::json::JsonObject;
use crate::engine::request::Request;
use crate::engine::select::choice::Matcher;
use crate::engine::select::latest_value::LatestValue;
use crate::fault::judge::{Fault, Kind};
use crate::http::answer::Described;
use crate::http::call::{Call, JSON};
use crate::http::choice::{OfPoints, Sites};
use crate::http::export::File;
use crate::http::options::{InFormat, InUnit, Partial, WithTimes};
use crate::http::parameters::{Commas, Usual, Value, parameters};
use crate::http::range::{AsOf, InZone, Staleness};
use crate::http::values::{Millis, one_of, schema_of_words};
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
        /// Keep only the points that need someone: for `any` cause, or for this one.
        fault: Commas<Kinds>,
        in_unit: InUnit,
    }
}

pub struct Kinds(Vec<Kind>);

impl Value for Kinds {
    fn parse(text: &str) -> Result<Self, String> {
        let words = if text.eq_ignore_ascii_case("any") {
            Kind::VARIANTS
        } else {
            &[text]
        };
        words
            .iter()
            .map(|word| one_of(word).map_err(|why| why + ", or any"))
            .collect::<Result<_, _>>()
            .map(Self)
    }

    fn schema() -> ObjectBuilder {
        schema_of_words(["any"].into_iter().chain(Kind::VARIANTS.iter().copied()))
    }
}

#[derive(Serialize, ToSchema)]
pub struct Remarks {
    /// With `partial=true`: what could not be read.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    missing: Option<Vec<Missing>>,
    #[serde(flatten)]
    told: Told,
}

impl Remarks {
    pub fn of(request: &Request) -> Self {
        Self {
            missing: request.missing(),
            told: request.told(),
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
    /// Only if the point needs someone. Streams leave it out.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    fault: Option<Fault>,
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
        let list = latest_values(
            points,
            only_site.is_none(),
            question.fresh_since.is_some(),
            !question.faults.is_empty(),
        );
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
    let faults = Vec::from_iter(asked.fault.0.into_iter().flat_map(|kinds| kinds.0));
    if at.is_some() && !faults.is_empty() {
        return Err(Error::new(
            Code::BadParameter,
            "Faults are known only as they are now, so fault= does not go with at=.",
        ));
    }
    Ok(LatestQuestion {
        faults,
        unit: asked.in_unit.unit,
        matchers: asked.points.at(sites)?,
        range: at.map(|at| TimeRange::new(at - asked.within.value.0, at + 1)),
        fresh_since: asked.staleness.fresh_since(at.unwrap_or(now)),
    })
}

//! A site's snapshot.

use axum::http::HeaderMap;
use axum::response::Response;
use serde::Serialize;
use utoipa::ToSchema;

use super::encode::{append_points, latest_values, open_snapshot};
use super::snapshot::{LatestQuestion, latest};
use crate::answer::error::{Error, Result};
use crate::answer::notes::Missing;
use crate::engine::request::Request;
use crate::http::answer::Described;
use crate::http::call::{Call, JSON};
use crate::http::choice::point_matchers;
use crate::http::etag::ETag;
use crate::http::export::File;
use crate::http::parameters::{AT, AsFile, ForLatest, STALE_AFTER, WITHIN, parameter_set};
use crate::table::cell::Cell;
use crate::time::rfc3339::Time;
use crate::time::{DAY, TimeRange};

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

parameter_set!(AsOf = AT, WITHIN, TZ, PARTIAL);

// This is the shape for the OpenAPI document. The handler writes the answer piece by piece.
#[derive(Serialize, ToSchema)]
struct Snapshot<'a> {
    site: &'a str,
    /// Sorted by name.
    points: Vec<Point<'a>>,
    #[serde(flatten)]
    remarks: Remarks,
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
/// The table keeps the last write, which a late reading can be. `at=now` answers from the readings
/// instead.
#[utoipa::path(
    get,
    path = "/v1/sites/{site}/latest",
    tag = "sites",
    params(ForLatest, AsOf, AsFile),
    responses(
        (status = 200, description = "The snapshot, with an ETag", body = Snapshot),
        (status = 304, description = "It still has the ETag of If-None-Match"),
    )
)]
pub async fn site_latest(headers: HeaderMap, call: Call) -> Result<Response> {
    let request = call.request()?;
    let question = question(&call, request.now())?;
    let points = latest(&request, &question).await?;
    if let Some(export) = call.export {
        let instant = question.range.map_or(request.now(), |range| range.to - 1);
        let list = latest_values(points, question.fresh_since.is_some());
        return File::of_list("latest", TimeRange::new(instant, instant), list)
            .send(&call, &request, export)
            .await;
    }
    let mut array = open_snapshot(&call.name)?;
    append_points(&mut array, &points);
    let body = array.end().members(&Remarks::of(&request))?.finish();
    Ok(ETag::of(&body).answer(&headers, call.send(JSON, body)))
}

fn question(call: &Call, now: i64) -> Result<LatestQuestion> {
    let query = &call.query;
    let matchers = point_matchers(call)?;
    let at = query.time(AT, now)?;
    let fresh_since = query
        .duration(STALE_AFTER)?
        .map(|age| at.unwrap_or(now) - age);
    if let (None, Some(within)) = (at, query.text(WITHIN)?) {
        return Err(Error::bad_parameter(
            WITHIN.name,
            within,
            "it goes with at=, such as at=now",
        ));
    }
    let within = query.duration(WITHIN)?.unwrap_or(DAY);
    let range = at.map(|at| TimeRange::new(at - within, at + 1));
    Ok(LatestQuestion {
        matchers,
        range,
        fresh_since,
    })
}

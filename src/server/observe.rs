//! Gives each request an id, a log line and its metrics.

use std::time::Instant;

use axum::extract::{MatchedPath, Request};
use axum::http::{HeaderMap, HeaderName, HeaderValue, header};
use axum::middleware::Next;
use axum::response::Response;
use tracing::Instrument;

use crate::answer::error::Error;
use crate::http::gate::TenantName;
use crate::http::problem::as_problem;
use crate::metrics::METRICS;

pub const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");
const LONGEST_ID: usize = 128;

pub async fn observe(request: Request, next: Next) -> Response {
    let started = Instant::now();
    let is_plain = |id: &&str| {
        (1..=LONGEST_ID).contains(&id.len())
            && id
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
    };
    let given = request
        .headers()
        .get(REQUEST_ID)
        .and_then(|id| id.to_str().ok())
        .filter(is_plain);
    let id = given.map_or_else(|| format!("{:016x}", fastrand::u64(..)), str::to_owned);
    let route = request
        .extensions()
        .get::<MatchedPath>()
        .map_or("unmatched", MatchedPath::as_str)
        .to_owned();
    // The query is left out of the log, since it may hold a key.
    let uri = request.uri().clone();
    let span = tracing::info_span!(
        "request",
        id,
        trace_id = trace_id(request.headers()),
        tenant = tracing::field::Empty
    );
    let mut response = as_problem(next.run(request).instrument(span.clone()).await);
    let status = response.status().as_u16();
    let elapsed = started.elapsed();
    let path = uri.path();
    let ms = elapsed.as_micros() as f64 / 1e3;
    match response
        .extensions()
        .get::<Error>()
        .filter(|_| status >= 500)
    {
        Some(error) => {
            tracing::warn!(parent: &span, path, status, ms, code = ?error.code, detail = error.detail, cause = error.cause, "failed")
        }
        None => tracing::info!(parent: &span, path, status, ms, "answered"),
    }
    METRICS
        .request_seconds
        .get_or_create(&[("route", route.clone())])
        .observe(elapsed.as_secs_f64());
    METRICS
        .requests
        .get_or_create(&[("route", route), ("status", status.to_string())])
        .inc();
    if let Some(TenantName(tenant)) = response.extensions().get() {
        METRICS.count_request_of(tenant, status);
    }
    response
        .headers_mut()
        .extend(HeaderValue::try_from(id).map(|id| (REQUEST_ID, id)));
    response.headers_mut().insert(
        header::X_CONTENT_TYPE_OPTIONS,
        HeaderValue::from_static("nosniff"),
    );
    response
}

/// The trace that a W3C `traceparent` header names.
fn trace_id(headers: &HeaderMap) -> Option<&str> {
    let id = headers
        .get("traceparent")?
        .to_str()
        .ok()?
        .split('-')
        .nth(1)?;
    (id.len() == 32 && id.bytes().all(|digit| digit.is_ascii_hexdigit())).then_some(id)
}

//! Where Prometheus's API differs from ours: its durations, its `timeout=`, and its errors.

use std::time::Duration;

use axum::Json;
use axum::extract::Request;
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use serde_json::json;

use crate::answer::error::{Code, Error, Result};
use crate::engine::budget::admission::within_deadline;
use crate::http::call::Call;
use crate::http::query_string::QueryString;
use crate::promql::language::guard::LONGEST_QUERY;
use crate::time::ALL_TIME;

/// A form may spell each byte of a query as three.
pub const LONGEST_BODY: usize = 4 * LONGEST_QUERY;

/// Marks the failure of a query that was well formed, which Prometheus tells from bad input.
#[derive(Clone, Copy)]
pub struct Unprocessable;

/// The first value that is not empty, since a form's empty box counts as none.
pub fn first<'a>(query: &'a QueryString, name: &'a str) -> Option<&'a str> {
    query.all(name).find(|value| !value.is_empty())
}

/// In milliseconds, from seconds or from a duration such as `5m`.
pub fn duration(query: &QueryString, name: &str) -> Result<Option<i64>> {
    let Some(text) = first(query, name) else {
        return Ok(None);
    };
    let seconds = text.parse().ok().or_else(|| {
        Some(
            promql_parser::util::parse_duration(text)
                .ok()?
                .as_secs_f64(),
        )
    });
    let millis = seconds
        .map(|seconds: f64| (seconds * 1e3).round() as i64)
        .filter(|millis| (1..ALL_TIME.to).contains(millis));
    millis.map(Some).ok_or_else(|| {
        Error::bad_parameter(
            name,
            text,
            "use seconds above zero, or a duration such as 5m",
        )
    })
}

pub async fn heed_timeout(request: Request, next: Next) -> Result<Response> {
    let call = request.extensions().get::<Call>();
    match call.map_or(Ok(None), |call| duration(&call.query, "timeout"))? {
        Some(millis) => {
            within_deadline(Duration::from_millis(millis as u64), next.run(request)).await
        }
        None => Ok(next.run(request).await),
    }
}

/// Grafana reads the body of a 400, a 422 and a 503, and of no other error.
pub async fn as_prometheus_error(response: Response) -> Response {
    let Some(error) = response.extensions().get::<Error>().cloned() else {
        return response;
    };
    let is_unprocessable = response.extensions().get::<Unprocessable>().is_some();
    let (status, kind) = match error.code {
        Code::LimitExceeded => (StatusCode::UNPROCESSABLE_ENTITY, "execution"),
        Code::BadParameter if is_unprocessable => (StatusCode::UNPROCESSABLE_ENTITY, "execution"),
        Code::ReadTimeout | Code::DeadlineExceeded => (StatusCode::SERVICE_UNAVAILABLE, "timeout"),
        Code::TooManyRequests => (response.status(), "unavailable"),
        Code::Internal => (response.status(), "internal"),
        _ if response.status().is_server_error() => {
            (StatusCode::SERVICE_UNAVAILABLE, "unavailable")
        }
        _ => (response.status(), "bad_data"),
    };
    let (mut parts, _) = response.into_parts();
    parts.status = status;
    parts.headers.insert(
        header::CONTENT_TYPE,
        HeaderValue::from_static("application/json"),
    );
    parts.headers.remove(header::CONTENT_LENGTH);
    let body = Json(json!({"status": "error", "errorType": kind, "error": error.detail}));
    (parts, body).into_response()
}

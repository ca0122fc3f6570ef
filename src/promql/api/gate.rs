//! The key, the admission and the deadline of a Prometheus request, and its errors.

use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::body::{Body, to_bytes};
use axum::extract::{Request, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use serde_json::json;

use crate::answer::error::{Code, Error, Result};
use crate::engine::budget::admission::{Work, within_deadline};
use crate::http::app::App;
use crate::http::call::Call;
use crate::http::gate::{asks_for_fresh, key_of};
use crate::http::query_string::QueryString;
use crate::promql::language::guard::LONGEST_QUERY;
use crate::time::ALL_TIME;

/// A form may spell each byte of a query as three.
const LONGEST_BODY: usize = 4 * LONGEST_QUERY;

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

pub async fn guard(State(app): State<Arc<App>>, request: Request, next: Next) -> Response {
    let response = admit_and_run(app, request, next).await.into_response();
    match response.extensions().get::<Error>().cloned() {
        Some(error) => as_prometheus_error(response, error),
        None => response,
    }
}

async fn admit_and_run(app: Arc<App>, request: Request, next: Next) -> Result<Response> {
    let (mut parts, body) = request.into_parts();
    let in_url = parts.uri.query().unwrap_or_default().to_owned();
    let key = key_of(&parts.headers, &QueryString::parse(&in_url));
    let scope = app.scope_of(key.as_deref())?;
    let admission = Some(Arc::new(app.engine.places.admit(Work::Answer)?));
    let deadline = app.engine.settings.capacity.deadline;
    let too_long = |_| {
        Error::new(
            Code::BadParameter,
            format!("the body may have {LONGEST_BODY} bytes"),
        )
    };
    let form = within_deadline(deadline, to_bytes(body, LONGEST_BODY))
        .await?
        .map_err(too_long)?;
    // The form's values go first.
    let query = Arc::new(QueryString::parse(&format!(
        "{}&{in_url}",
        String::from_utf8_lossy(&form)
    )));
    let timeout = duration(&query, "timeout")?.map(|millis| Duration::from_millis(millis as u64));
    let is_fresh = asks_for_fresh(&parts.headers);
    parts.extensions.insert(Call {
        app,
        key,
        scope,
        name: String::new(),
        query,
        export: None,
        admission,
        is_fresh,
    });
    let response = next.run(Request::from_parts(parts, Body::empty()));
    within_deadline(timeout.unwrap_or(deadline).min(deadline), response).await
}

/// Grafana reads the body of a 400, a 422 and a 503, and of no other error.
fn as_prometheus_error(response: Response, error: Error) -> Response {
    let is_unprocessable = response.extensions().get::<Unprocessable>().is_some();
    let (status, kind) = match error.code {
        Code::LimitExceeded => (StatusCode::UNPROCESSABLE_ENTITY, "execution"),
        Code::BadParameter if is_unprocessable => (StatusCode::UNPROCESSABLE_ENTITY, "execution"),
        Code::ReadTimeout | Code::DeadlineExceeded => (StatusCode::SERVICE_UNAVAILABLE, "timeout"),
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

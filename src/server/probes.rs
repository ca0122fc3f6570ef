//! Health and metrics.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, Uri};
use axum::response::Response;
use serde::Serialize;
use utoipa::ToSchema;

use crate::answer::error::{Code, Error, Result};
use crate::engine::readiness::check_ready;
use crate::engine::select::grant::forbidden;
use crate::http::app::App;
use crate::http::call::Call;
use crate::http::gate::scope_if_any;
use crate::http::problem::Problem;
use crate::metrics::METRICS;

const PROBE_TIMEOUT: Duration = Duration::from_secs(3);

#[derive(Serialize, ToSchema)]
pub struct Health {
    status: &'static str,
    /// What is wrong with some tables, while the rest still serve.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    hint: Option<String>,
}

/// Whether the process is up
#[utoipa::path(
    get,
    path = "/healthz",
    tag = "service",
    responses((status = 200, description = "It is", body = Health))
)]
pub async fn healthz() -> Json<Health> {
    Json(Health {
        status: "ok",
        hint: None,
    })
}

/// Whether a read from the cluster works
#[utoipa::path(
    get,
    path = "/readyz",
    tag = "service",
    responses(
        (status = 200, description = "It does", body = Health),
        (
            status = 503,
            description = "It does not",
            body = Problem,
            content_type = "application/problem+json",
        ),
    )
)]
pub async fn readyz(
    State(app): State<Arc<App>>,
    headers: HeaderMap,
    uri: Uri,
) -> Result<Json<Health>> {
    let unready = |detail: &str| Error::new(Code::ClusterUnavailable, detail);
    if app.is_stopping.load(Relaxed) {
        return Err(unready("The service is stopping."));
    }
    let scope = scope_if_any(&app, &headers, &uri);
    let check =
        tokio::time::timeout(PROBE_TIMEOUT, check_ready(&app.engine, scope.as_deref())).await;
    let hint = check.map_err(|_| unready("The cluster did not answer in time."))?;
    let hint = hint.map_err(|error| Error {
        code: Code::ClusterUnavailable,
        ..error
    })?;
    Ok(Json(Health {
        status: "ready",
        hint,
    }))
}

/// Prometheus metrics
#[utoipa::path(
    get,
    path = "/metrics",
    tag = "service",
    responses(
        (
            status = 200,
            description = "OpenMetrics text",
            content_type = "application/openmetrics-text",
        ),
    )
)]
pub async fn metrics(call: Call) -> Result<Response> {
    // They count every caller's requests.
    if !call.scope.is_unlimited() {
        return Err(forbidden(
            "the metrics, which need a key with no limit on its scope",
        ));
    }
    let mut text = String::new();
    prometheus_client::encoding::text::encode(&mut text, &METRICS.registry)
        .map_err(Error::internal)?;
    Ok(call.send(
        "application/openmetrics-text; version=1.0.0; charset=utf-8",
        text.into_bytes(),
    ))
}

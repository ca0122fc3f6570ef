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
use crate::engine::rollup_status::{RollupStatus, rollup_statuses};
use crate::engine::select::grant::forbidden;
use crate::engine::service::Engine;
use crate::http::app::App;
use crate::http::call::Call;
use crate::http::gate::scope_if_any;
use crate::http::problem::Problem;
use crate::metrics::METRICS;
use crate::time::{self, SECOND};

const PROBE_TIMEOUT: Duration = Duration::from_secs(3);
const STATUS_TIMEOUT: Duration = Duration::from_secs(1);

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
    let scope = scope_if_any(&app, &headers, &uri).await;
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
    measure_rollups(&call.app.engine).await;
    let mut text = String::new();
    prometheus_client::encoding::text::encode(&mut text, &METRICS.registry)
        .map_err(Error::internal)?;
    Ok(call.send(
        "application/openmetrics-text; version=1.0.0; charset=utf-8",
        text.into_bytes(),
    ))
}

/// While the cluster is away, the gauges are left out and the other metrics still come.
async fn measure_rollups(engine: &Engine) {
    let read = async { rollup_statuses(engine.backend()?).await };
    let statuses = tokio::time::timeout(STATUS_TIMEOUT, read).await;
    let gauges = [
        &METRICS.rollup_lag_seconds,
        &METRICS.rollup_sweep_age_seconds,
    ];

    gauges.iter().for_each(|gauge| gauge.clear());
    for RollupStatus {
        table,
        sites,
        marks,
    } in statuses.into_iter().flatten().flatten()
    {
        let labels = [("table", table), ("sites", sites.join(","))];
        for (gauge, since) in gauges.iter().zip([marks.rolled_until, marks.searched_at]) {
            gauge
                .get_or_create(&labels)
                .set((time::now() - since) / SECOND);
        }
    }
}

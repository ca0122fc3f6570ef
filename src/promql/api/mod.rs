//! Prometheus's HTTP API, under `/api/v1/`.

pub mod conventions;
pub mod encode;
mod listings;
mod query;

use std::sync::Arc;

use axum::middleware::{from_fn, from_fn_with_state, map_response};
use axum::routing::get;
use axum::{Extension, Router};

use self::conventions::{LONGEST_BODY, as_prometheus_error, heed_timeout};
use crate::http::app::App;
use crate::http::gate::{Gate, Metering, Takes, guard};
use crate::latest::overwritten::Overwritten;

pub fn routes(app: &Arc<App>, overwritten: Overwritten) -> Router {
    macro_rules! get_or_post {
        ($handler:expr) => {
            get($handler).post($handler)
        };
    }
    let gate = Gate {
        app: app.clone(),
        takes: Takes::Form(LONGEST_BODY),
        metering: Metering::Counted,
        zone_of_dates: Arc::new(|_| None),
    };
    Router::new()
        .route("/api/v1/query", get_or_post!(query::instant))
        .route("/api/v1/query_range", get_or_post!(query::range))
        .route("/api/v1/series", get_or_post!(listings::series))
        .route("/api/v1/labels", get_or_post!(listings::labels))
        .route(
            "/api/v1/label/{name}/values",
            get_or_post!(listings::label_values),
        )
        .route("/api/v1/metadata", get_or_post!(listings::metadata))
        .route(
            "/api/v1/status/buildinfo",
            get_or_post!(listings::build_info),
        )
        .route("/api/v1/rules", get_or_post!(listings::rules))
        .route("/api/v1/query_exemplars", get_or_post!(listings::exemplars))
        .route_layer(Extension(overwritten))
        .route_layer(from_fn(heed_timeout))
        .route_layer(from_fn_with_state(gate, guard))
        .route_layer(map_response(as_prometheus_error))
}

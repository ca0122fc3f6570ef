//! Prometheus's HTTP API, under `/api/v1/`. It follows Prometheus's conventions and not ours, so it
//! has a gate of its own.

pub mod encode;
mod gate;
mod listings;
mod query;

use std::sync::Arc;

use axum::Router;
use axum::middleware::from_fn_with_state;
use axum::routing::get;

use crate::http::app::App;

pub fn routes(app: &Arc<App>) -> Router {
    macro_rules! get_or_post {
        ($handler:expr) => {
            get($handler).post($handler)
        };
    }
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
        .route_layer(from_fn_with_state(app.clone(), gate::guard))
}

//! The handlers. Each file has its routes' answers, annotations and code.

mod aggregates;
mod fleet;
mod journeys;
mod latest;
mod listings;
mod live;
mod rows;
mod service;
mod trend;

use std::sync::Arc;

use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::App;

/// Routes that take no place among the requests in progress: streams have places of their own, and metrics
/// matter most when the service is full.
pub const UNMETERED: [&str; 2] = ["/v1/sites/{site}/latest/stream", "/metrics"];

/// The routes behind the gate.
pub fn guarded() -> OpenApiRouter {
    OpenApiRouter::new()
        .routes(routes!(listings::sites))
        .routes(routes!(latest::site_latest))
        .routes(routes!(live::site_latest_stream))
        .routes(routes!(rows::site_readings))
        .routes(routes!(trend::site_trend))
        .routes(routes!(aggregates::site_aggregates))
        .routes(routes!(listings::devices))
        .routes(routes!(rows::device_events))
        .routes(routes!(trend::device_trend))
        .routes(routes!(aggregates::device_aggregates))
        .routes(routes!(journeys::trips))
        .routes(routes!(journeys::track))
        .routes(routes!(journeys::summary))
        .routes(routes!(journeys::visits))
        .routes(routes!(journeys::anomalies))
        .routes(routes!(fleet::fleet_latest))
        .routes(routes!(fleet::fleet_ranking))
        .routes(routes!(fleet::geofences))
        .routes(routes!(listings::tables))
        .routes(routes!(rows::table_rows))
        .routes(routes!(trend::table_trend))
        .routes(routes!(aggregates::table_aggregates))
        .routes(routes!(service::metrics))
}

/// The routes that need no key.
pub fn open() -> OpenApiRouter<Arc<App>> {
    OpenApiRouter::new().routes(routes!(service::healthz)).routes(routes!(service::readyz))
}

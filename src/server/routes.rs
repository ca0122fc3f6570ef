//! Every route of the OpenAPI document.

use std::sync::Arc;

use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::features::Features;
use super::probes;
use crate::baseline::routes as expected;
use crate::fleet::days::routes as fleet_reports;
use crate::fleet::health::routes as fleet_health;
use crate::fleet::journeys::{routes as journeys, track_route};
use crate::fleet::vehicles::routes as fleet;
use crate::http::app::App;
use crate::latest::{snapshot_route, table_route};
use crate::live::routes as live;
use crate::series::aggregates::routes as aggregates;
use crate::series::listings::routes as listings;
use crate::series::listings::series_route;
use crate::series::rows::routes as rows;
use crate::series::states::routes as states;
use crate::series::trend::routes as trend;

/// The routes that need a key, and take a place among the requests in progress.
pub fn metered() -> OpenApiRouter<Features> {
    OpenApiRouter::new()
        .routes(routes!(listings::sites))
        .routes(routes!(listings::site_points))
        .routes(routes!(snapshot_route::site_latest))
        .routes(routes!(snapshot_route::sites_latest))
        .routes(routes!(rows::site_readings))
        .routes(routes!(trend::site_trend))
        .routes(routes!(states::site_states))
        .routes(routes!(aggregates::site_aggregates))
        .routes(routes!(expected::site_expected))
        .routes(routes!(aggregates::aggregates_of_sites))
        .routes(routes!(fleet::devices))
        .routes(routes!(rows::device_events))
        .routes(routes!(trend::device_trend))
        .routes(routes!(states::device_states))
        .routes(routes!(aggregates::device_aggregates))
        .routes(routes!(expected::device_expected))
        .routes(routes!(journeys::trips))
        .routes(routes!(track_route::track))
        .routes(routes!(fleet_reports::summary))
        .routes(routes!(journeys::visits))
        .routes(routes!(journeys::anomalies))
        .routes(routes!(fleet::fleet_latest))
        .routes(routes!(fleet_reports::fleet_ranking))
        .routes(routes!(fleet_health::fleet_health))
        .routes(routes!(fleet_reports::fleet_summary))
        .routes(routes!(journeys::fleet_trips))
        .routes(routes!(journeys::fleet_visits))
        .routes(routes!(journeys::fleet_anomalies))
        .routes(routes!(fleet::geofences))
        .routes(routes!(listings::tables))
        .routes(routes!(series_route::table_series))
        .routes(routes!(table_route::table_latest))
        .routes(routes!(rows::table_rows))
        .routes(routes!(trend::table_trend))
        .routes(routes!(states::table_states))
        .routes(routes!(aggregates::table_aggregates))
        .routes(routes!(expected::table_expected))
}

/// The routes that need a key and take no place. Streams have places of their own, and metrics
/// matter most when the service is full.
pub fn unmetered() -> OpenApiRouter<Features> {
    OpenApiRouter::new()
        .routes(routes!(live::site_latest_stream))
        .routes(routes!(live::stream))
        .routes(routes!(probes::metrics))
}

/// The routes that need no key.
pub fn open() -> OpenApiRouter<Arc<App>> {
    OpenApiRouter::new()
        .routes(routes!(probes::healthz))
        .routes(routes!(probes::readyz))
}

//! Puts the routes behind the gate, and the layers round them.

use std::sync::Arc;

use axum::response::IntoResponse;
use axum::{Router, middleware};
use tower_http::CompressionLevel;
use tower_http::catch_panic::CatchPanicLayer;
use tower_http::compression::CompressionLayer;
use tower_http::compression::predicate::{NotForContentType, Predicate, SizeAbove};

use super::caching::say_what_may_be_kept;
use super::cors::cors;
use super::features::Features;
use super::{docs, explorer, observe, openapi, routes};
use crate::answer::error::Error;
use crate::encode::file::Export;
use crate::http::app::App;
use crate::http::form;
use crate::http::gate::{Gate, Metering, Takes, guard};
use crate::promql;

/// Higher levels cost more time than they save on the wire.
const GZIP_LEVEL: i32 = 2;
const SMALLEST_GZIPPED_BYTES: u16 = 1_024;

pub fn router(app: &Arc<App>, features: Features) -> Router {
    let specification = Arc::new(openapi::document(&[]));
    let parameters = Arc::new(openapi::query_parameters(&specification));
    let (fleet, overwritten) = (features.fleet.clone(), features.overwritten.clone());
    let zone_of_dates = Arc::new(move |route: &str| {
        let is_of_vehicles = route.starts_with("/v1/devices/") || route.starts_with("/v1/fleet/");
        is_of_vehicles.then(|| fleet.settings().tz)
    });
    let gate = |metering: Metering| {
        let gate = Gate {
            app: app.clone(),
            takes: Takes::Declared(parameters.clone()),
            metering,
            zone_of_dates: zone_of_dates.clone(),
        };
        middleware::from_fn_with_state(gate, guard)
    };

    let compressible = SizeAbove::new(SMALLEST_GZIPPED_BYTES.into())
        .and(NotForContentType::SSE)
        .and(NotForContentType::IMAGES)
        .and(NotForContentType::const_new(Export::Parquet.media_type()))
        .and(NotForContentType::const_new(Export::Xlsx.media_type()));
    let compression = CompressionLayer::new()
        .quality(CompressionLevel::Precise(GZIP_LEVEL))
        .compress_when(compressible);
    let router = Router::from(routes::metered())
        .route_layer(gate(Metering::Counted))
        .merge(Router::from(routes::unmetered()).route_layer(gate(Metering::Free)))
        .with_state(features)
        .merge(Router::from(routes::open()).with_state(app.clone()))
        .merge(docs::routes(app.clone(), specification))
        .merge(explorer::routes())
        .merge(promql::api::routes(app, overwritten))
        .layer(CatchPanicLayer::custom(|_| {
            Error::internal("a handler panicked").into_response()
        }))
        .layer(middleware::from_fn(observe::observe))
        .layer(middleware::from_fn_with_state(
            app.clone(),
            say_what_may_be_kept,
        ))
        .layer(compression);
    let router = if app.cors_origins.is_empty() {
        router
    } else {
        router.layer(cors(&app.cors_origins))
    };
    // A router's own layers run after it has chosen by the method.
    Router::new()
        .fallback_service(router)
        .layer(middleware::map_request(form::route_as_get))
}

//! `/openapi.json` and the page at `/docs`. Both answer anyone, and name only the caller's tables.

use std::sync::Arc;

use axum::http::{HeaderMap, Uri, header};
use axum::routing::get;
use axum::{Json, Router};
use utoipa::openapi::OpenApi;
use utoipa_swagger_ui::SwaggerUi;

use super::openapi;
use crate::engine::select::grant::covers_table;
use crate::http::app::App;
use crate::http::gate::scope_if_any;

const STARTER: &str = include_str!("../../explorer/api-docs.js");

/// `public` is the document with no table of the user's.
pub fn routes(app: Arc<App>, public: Arc<OpenApi>) -> Router {
    let document = async move |headers: HeaderMap, uri: Uri| {
        let described = &app.engine.settings.described;
        let scope = scope_if_any(&app, &headers, &uri);
        let mut tables = described.named.clone();
        tables.retain(|table| {
            let is_covered = |scope| covers_table(scope, &table.name, described);
            table.origin.is_some() && scope.as_deref().is_some_and(is_covered)
        });
        Json(if tables.is_empty() {
            public
        } else {
            Arc::new(openapi::document(&tables))
        })
    };
    let starter = async || ([(header::CONTENT_TYPE, "text/javascript")], STARTER);
    Router::new()
        .route("/openapi.json", get(document))
        .route("/docs/swagger-initializer.js", get(starter))
        .merge(SwaggerUi::new("/docs"))
}

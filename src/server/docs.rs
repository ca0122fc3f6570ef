//! `/openapi.json` and the page at `/docs`. Both answer anyone, and name only the caller's tables.

use std::sync::Arc;

use axum::extract::Path;
use axum::http::{HeaderMap, StatusCode, Uri, header};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::get;
use axum::{Json, Router};
use utoipa::openapi::OpenApi;
use utoipa_swagger_ui::Config;

use super::openapi;
use crate::engine::select::grant::covers_table;
use crate::http::app::App;
use crate::http::gate::scope_if_any;

const STARTER: &str = include_str!("../../explorer/api-docs.js");

/// `public` is the document with no table of the user's.
pub fn routes(app: Arc<App>, public: Arc<OpenApi>) -> Router {
    let document = async move |headers: HeaderMap, uri: Uri| {
        let described = &app.engine.settings.described;
        let scope = scope_if_any(&app, &headers, &uri).await;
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
        // It is relative, since a proxy may serve all this under a prefix.
        .route("/docs", get(async || Redirect::to("docs/")))
        .route("/docs/", get(async || swagger_file("")))
        .route(
            "/docs/{*name}",
            get(async |Path(name): Path<String>| swagger_file(&name)),
        )
}

fn swagger_file(name: &str) -> Response {
    match utoipa_swagger_ui::serve(name, Arc::new(Config::default())) {
        Ok(Some(file)) => {
            let encoding = file
                .gzpipped
                .then_some([(header::CONTENT_ENCODING, "gzip")]);
            (
                [(header::CONTENT_TYPE, file.content_type)],
                encoding,
                file.bytes.into_owned(),
            )
                .into_response()
        }
        _ => StatusCode::NOT_FOUND.into_response(),
    }
}

//! The explorer's files, served from the binary.

use std::sync::LazyLock;

use axum::Router;
use axum::http::{HeaderMap, header};
use axum::response::Response;
use axum::routing::get;

use super::etag::ETag;

/// Only this origin. Plotly writes its own styles into the page, and probes for image formats with
/// `data:` URLs.
const POLICY: &str = "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; \
                      object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors \
                      'self'";
const JAVASCRIPT: &str = "text/javascript; charset=utf-8";

macro_rules! modules {
    ($($name:literal),*) => {
        &[$((concat!("/explorer/", $name, ".js"), include_str!(concat!("explorer/", $name, ".js")))),*]
    };
}

const MODULES: &[(&str, &str)] = modules![
    "anomalies",
    "api",
    "card",
    "cells",
    "chart",
    "controls",
    "csv",
    "dom",
    "fleet",
    "fleet_lists",
    "fleet_maps",
    "footer",
    "format",
    "key",
    "labels",
    "latest_data",
    "list",
    "list_card",
    "live",
    "main",
    "map",
    "panels",
    "periods",
    "plot",
    "points",
    "range",
    "report_card",
    "report_figures",
    "report_request",
    "reports",
    "rows",
    "series",
    "sites",
    "state",
    "table",
    "tables",
    "time",
    "toolbar",
    "traces",
    "vehicles"
];

/// The crate offers plotly.js only as the first of some script elements.
static PLOTLY_JS: LazyLock<String> = LazyLock::new(|| {
    let elements = plotly::Plot::offline_js_sources();
    let script = elements
        .split_once('>')
        .and_then(|(_, rest)| rest.split_once("</script>"));
    script
        .expect("the plotly crate embeds plotly.js")
        .0
        .to_owned()
});
static PLOTLY: LazyLock<File> = LazyLock::new(|| File::new(JAVASCRIPT, &PLOTLY_JS));

#[derive(Clone, Copy)]
struct File {
    media_type: &'static str,
    text: &'static str,
    tag: ETag,
}

impl File {
    fn new(media_type: &'static str, text: &'static str) -> Self {
        Self {
            media_type,
            text,
            tag: ETag::of(text.as_bytes()),
        }
    }

    /// Browsers keep a file but ask before each use, so an upgrade never mixes old modules with
    /// new.
    fn answer(self, request: &HeaderMap) -> Response {
        let headers = [
            (header::CONTENT_TYPE, self.media_type),
            (header::CONTENT_SECURITY_POLICY, POLICY),
        ];
        self.tag.answer(request, (headers, self.text))
    }
}

pub fn routes() -> Router {
    let icon = File::new("image/svg+xml", include_str!("explorer/icon.svg"));
    let others = [
        (
            "/",
            File::new(
                "text/html; charset=utf-8",
                include_str!("explorer/index.html"),
            ),
        ),
        (
            "/explorer/style.css",
            File::new(
                "text/css; charset=utf-8",
                include_str!("explorer/style.css"),
            ),
        ),
        ("/explorer/icon.svg", icon),
        ("/favicon.ico", icon),
    ];
    let files = MODULES
        .iter()
        .map(|&(path, text)| (path, File::new(JAVASCRIPT, text)))
        .chain(others);
    let plotly = get(async |request: HeaderMap| PLOTLY.answer(&request));
    files.fold(
        Router::new().route("/explorer/plotly.min.js", plotly),
        |router, (path, file)| {
            router.route(
                path,
                get(async move |request: HeaderMap| file.answer(&request)),
            )
        },
    )
}

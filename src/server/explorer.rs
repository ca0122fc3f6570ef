//! The files of `explorer/`, served from the binary.

use std::sync::LazyLock;

use axum::Router;
use axum::body::Bytes;
use axum::http::{HeaderMap, header};
use axum::response::Response;
use axum::routing::get;
use headers::HeaderMapExt;
use include_dir::{Dir, include_dir};

use crate::http::etag::ETag;

/// Only this origin. Plotly writes its own styles into the page, and probes for image formats with
/// `data:` URLs.
const POLICY: &str = "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; \
                      object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors \
                      'self'";

static FOLDER: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/explorer");

/// The crate offers plotly.js only as the first of some script elements.
static PLOTLY: LazyLock<File> = LazyLock::new(|| {
    let elements = plotly::Plot::offline_js_sources();
    let (script, _) = elements
        .split_once('>')
        .and_then(|(_, rest)| rest.split_once("</script>"))
        .expect("the plotly crate embeds plotly.js");
    File::new("plotly.min.js", script.to_owned().into())
});

#[derive(Clone)]
struct File {
    media_type: &'static str,
    bytes: Bytes,
    tag: ETag,
}

impl File {
    fn new(name: &str, bytes: Bytes) -> Self {
        let media_type = match name.rsplit('.').next() {
            Some("html") => "text/html; charset=utf-8",
            Some("css") => "text/css; charset=utf-8",
            Some("svg") => "image/svg+xml",
            _ => "text/javascript; charset=utf-8",
        };
        Self {
            media_type,
            tag: ETag::of(&bytes),
            bytes,
        }
    }

    /// Browsers keep a file but ask before each use, so an upgrade never mixes old modules with
    /// new.
    fn answer(&self, request: &HeaderMap) -> Response {
        let headers = [
            (header::CONTENT_TYPE, self.media_type),
            (header::CONTENT_SECURITY_POLICY, POLICY),
        ];
        self.tag
            .answer(request.typed_get().as_ref(), (headers, self.bytes.clone()))
    }
}

fn paths_of(name: &str) -> Vec<String> {
    match name {
        "index.html" => vec!["/".to_owned()],
        "icon.svg" => vec!["/favicon.ico".to_owned(), format!("/explorer/{name}")],
        _ => vec![format!("/explorer/{name}")],
    }
}

fn routes_of(folder: &'static Dir<'_>) -> Router {
    let mut router = folder
        .dirs()
        .map(routes_of)
        .fold(Router::new(), Router::merge);
    for embedded in folder.files() {
        let name = embedded.path().to_string_lossy();
        let file = File::new(&name, Bytes::from_static(embedded.contents()));
        let handler = get(async move |request: HeaderMap| file.answer(&request));
        for path in paths_of(&name) {
            router = router.route(&path, handler.clone());
        }
    }
    router
}

pub fn routes() -> Router {
    let plotly = get(async |request: HeaderMap| PLOTLY.answer(&request));
    routes_of(&FOLDER).route("/explorer/plotly.min.js", plotly)
}

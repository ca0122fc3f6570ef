//! Tells browsers and proxies what they may keep.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{HeaderValue, header};
use axum::middleware::Next;
use axum::response::Response;

use crate::http::app::App;
use crate::http::range::Closed;

/// Rows can arrive late, so no answer may be used again without asking, unless `--closed-max-age` allows it. An error is not kept at
/// all, and what depends on a key is kept by no shared cache.
pub async fn say_what_may_be_kept(
    State(app): State<Arc<App>>,
    request: Request,
    next: Next,
) -> Response {
    let is_keyed = app.needs_key();
    let mut response = next.run(request).await;
    let is_error = response.status().as_u16() >= 400;
    let media_type = response.headers().get(header::CONTENT_TYPE);
    let is_stream = media_type.is_some_and(|media_type| media_type == "text/event-stream");
    let control = match (is_error, is_keyed) {
        // A proxy that compresses would hold the events back.
        (false, false) if is_stream => "no-cache, no-transform",
        (false, true) if is_stream => "private, no-cache, no-transform",
        (true, false) => "no-store",
        (true, true) => "private, no-store",
        (false, false) => "no-cache",
        (false, true) => "private, no-cache",
    };
    let varies = if is_keyed {
        "accept-encoding, authorization"
    } else {
        "accept-encoding"
    };
    let max_age = app
        .engine
        .settings
        .freshness
        .closed_max_age
        .filter(|_| !is_error && response.extensions().get::<Closed>().is_some());
    let lasting = max_age.and_then(|age| {
        control
            .replace("no-cache", &format!("max-age={}", age.as_secs()))
            .parse()
            .ok()
    });
    let headers = response.headers_mut();
    headers.insert(
        header::CACHE_CONTROL,
        lasting.unwrap_or(HeaderValue::from_static(control)),
    );
    headers.append(header::VARY, HeaderValue::from_static(varies));
    response
}

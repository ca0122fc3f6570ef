//! Lets pages from other origins call the API.

use std::time::Duration;

use axum::http::{HeaderValue, Method, header};
use tower_http::cors::{AllowHeaders, AllowOrigin, CorsLayer};

use super::observe;
use crate::http::export;

const PREFLIGHT_LIFETIME: Duration = Duration::from_secs(3_600);

pub type Origin = HeaderValue;

/// An origin as a browser sends it, or `*`.
pub fn parse_origin(text: &str) -> Result<HeaderValue, String> {
    let origin = text.trim().trim_end_matches('/').to_lowercase();
    let is_origin = origin == "*"
        || origin
            .split_once("://")
            .is_some_and(|(_, host)| !host.is_empty() && !host.contains(['/', '*']));
    origin
        .parse()
        .ok()
        .filter(|_| is_origin)
        .ok_or_else(|| "use a scheme, host and port such as http://localhost:5173, or *".to_owned())
}

pub fn cors(origins: &[HeaderValue]) -> CorsLayer {
    let is_open = origins.iter().any(|origin| origin == "*");
    CorsLayer::new()
        .allow_origin(if is_open {
            AllowOrigin::any()
        } else {
            AllowOrigin::list(origins.iter().cloned())
        })
        .allow_methods([Method::GET, Method::HEAD, Method::POST])
        .allow_headers(AllowHeaders::mirror_request())
        .expose_headers([
            header::ETAG,
            header::RETRY_AFTER,
            header::CONTENT_DISPOSITION,
            observe::REQUEST_ID,
            export::HINT,
        ])
        .max_age(PREFLIGHT_LIFETIME)
}

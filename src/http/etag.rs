//! Answers that a client may keep, as long as it asks before each use.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use headers::{HeaderMapExt, IfNoneMatch};
use twox_hash::XxHash64;

#[derive(Clone)]
pub struct ETag(headers::ETag);

impl ETag {
    /// It is weak, since the same body may travel gzipped or not.
    pub fn of(body: &[u8]) -> Self {
        let tag = format!("W/\"{:016x}\"", XxHash64::oneshot(0, body));
        Self(tag.parse().expect("hexadecimal digits make a tag"))
    }

    /// The full answer, or a 304 if the request has it already.
    pub fn answer(&self, known: Option<&IfNoneMatch>, full: impl IntoResponse) -> Response {
        let mut response = match known {
            Some(known) if !known.precondition_passes(&self.0) => {
                StatusCode::NOT_MODIFIED.into_response()
            }
            _ => full.into_response(),
        };
        response.headers_mut().typed_insert(self.0.clone());
        response
    }
}

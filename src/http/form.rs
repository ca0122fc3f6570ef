//! Parameters in the body of a POST, for lists of names that are too long for a URL.

use axum::body::{Body, to_bytes};
use axum::extract::Request;
use axum::http::Method;
use axum::http::request::Parts;
use headers::{ContentType, HeaderMapExt};

use super::query_string::QueryString;
use crate::answer::error::{Code, Error, Result};

pub const MEDIA_TYPE: &str = "application/x-www-form-urlencoded";
/// Of a `/v1` request. It holds 200 names of the greatest length.
pub const LONGEST_BYTES: usize = 1_000_000;

/// Marks a request that came as a POST.
#[derive(Clone)]
pub struct Posted;

/// Every `/v1` route only reads, so a POST to one is routed as its GET.
pub async fn route_as_get(mut request: Request) -> Request {
    if request.method() == Method::POST && request.uri().path().starts_with("/v1/") {
        *request.method_mut() = Method::GET;
        request.extensions_mut().insert(Posted);
    }
    request
}

pub async fn read(
    parts: &Parts,
    body: Body,
    longest: usize,
    query: &QueryString,
) -> Result<QueryString> {
    let refuse = |why: String| Error::new(Code::BadParameter, why);
    let form = to_bytes(body, longest)
        .await
        .map_err(|_| refuse(format!("the body may have {longest} bytes")))?;
    if parts.headers.typed_get() == Some(ContentType::json()) && !form.is_empty() {
        return Err(refuse(format!(
            "the body must be a form, of the type {MEDIA_TYPE}"
        )));
    }
    Ok(query.clone().with_form(&form))
}

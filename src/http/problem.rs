//! Errors as RFC 9457 problem details.

use axum::Json;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use utoipa::ToSchema;

use crate::answer::error::{Code, Error};

pub const MEDIA_TYPE: &str = "application/problem+json";
pub const RETRY_AFTER_SECONDS: u16 = 2;

#[derive(Serialize, ToSchema)]
pub struct Problem {
    r#type: &'static str,
    title: &'static str,
    status: u16,
    code: Code,
    detail: String,
    /// For some refusals, a stable word for their kind, such as `mixed_units` or the flag of a limit.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    reason: Option<&'static str>,
}

fn status_of(code: Code) -> StatusCode {
    match code {
        Code::BadParameter | Code::UnknownParameter | Code::BadCursor | Code::LimitExceeded => {
            StatusCode::BAD_REQUEST
        }
        Code::Unauthorized => StatusCode::UNAUTHORIZED,
        Code::Forbidden => StatusCode::FORBIDDEN,
        Code::NotFound => StatusCode::NOT_FOUND,
        Code::MethodNotAllowed => StatusCode::METHOD_NOT_ALLOWED,
        Code::TooManyRequests => StatusCode::TOO_MANY_REQUESTS,
        Code::ServiceFull
        | Code::IssuerUnavailable
        | Code::ArchiveUnavailable
        | Code::ClusterUnavailable
        | Code::ClusterOverloaded => StatusCode::SERVICE_UNAVAILABLE,
        Code::ClusterRefused | Code::ArchiveDamaged => StatusCode::BAD_GATEWAY,
        Code::ReadTimeout | Code::DeadlineExceeded => StatusCode::GATEWAY_TIMEOUT,
        Code::Internal => StatusCode::INTERNAL_SERVER_ERROR,
    }
}

impl From<Error> for Problem {
    fn from(
        Error {
            code,
            detail,
            reason,
            ..
        }: Error,
    ) -> Self {
        let status = status_of(code);
        Self {
            r#type: "about:blank",
            title: status.canonical_reason().unwrap_or_default(),
            status: status.as_u16(),
            code,
            detail,
            reason,
        }
    }
}

/// The error itself goes along as an extension, for the log.
impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let status = status_of(self.code);
        let mut response = (
            status,
            [(header::CONTENT_TYPE, MEDIA_TYPE)],
            Json(Problem::from(self.clone())),
        )
            .into_response();
        response.headers_mut().extend(match status {
            StatusCode::SERVICE_UNAVAILABLE | StatusCode::TOO_MANY_REQUESTS => {
                Some((header::RETRY_AFTER, RETRY_AFTER_SECONDS.into()))
            }
            StatusCode::UNAUTHORIZED => {
                Some((header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer")))
            }
            StatusCode::METHOD_NOT_ALLOWED => {
                Some((header::ALLOW, HeaderValue::from_static("GET,HEAD,POST")))
            }
            _ => None,
        });
        response.extensions_mut().insert(self);
        response
    }
}

/// Gives the router's own refusals the form of every other error.
pub fn as_problem(response: Response) -> Response {
    let (code, detail) = match response.status() {
        _ if response.extensions().get::<Error>().is_some() => return response,
        StatusCode::NOT_FOUND => (
            Code::NotFound,
            "No such route; /docs lists them. A / within a name is written %2F.",
        ),
        StatusCode::METHOD_NOT_ALLOWED => (
            Code::MethodNotAllowed,
            "This API only reads; use GET, or POST with a form.",
        ),
        status if status.is_client_error() => (Code::BadParameter, "The path is malformed."),
        _ => return response,
    };
    Error::new(code, detail).into_response()
}

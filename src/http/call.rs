//! A request that has passed the gate, as a handler gets it.

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::header;
use axum::http::request::Parts;
use axum::response::Response;
use bytes::Bytes;
use headers::IfNoneMatch;
use serde::Serialize;

use super::app::App;
use super::etag::ETag;
use super::options::{FromSource, Partial};
use super::query_string::QueryString;
use crate::answer::error::{Error, Result};
use crate::encode::file::Export;
use crate::engine::budget::admission::Admission;
use crate::engine::budget::tenants::Tenant;
use crate::engine::plan::Sources;
use crate::engine::read::reader::ReadOptions;
use crate::engine::request::Request;
use crate::engine::select::access::Scope;

pub const JSON: &str = "application/json";
pub const GEO_JSON: &str = "application/geo+json";
const LONG_TEXT_BYTES: usize = 100_000_000;

#[derive(Clone)]
pub struct Call {
    pub app: Arc<App>,
    /// The API key or the token, as it was sent.
    pub key: Option<String>,
    /// A route only hands this to the engine, which applies it.
    pub scope: Arc<Scope>,
    pub tenant: Tenant,
    /// The site, device or table in the path, if there is one.
    pub name: String,
    pub query: Arc<QueryString>,
    /// `None` for a JSON answer.
    pub export: Option<Export>,
    pub is_explained: bool,
    pub admission: Option<Arc<Admission>>,
    pub is_fresh: bool,
    /// The answers that the client has already.
    pub known_tags: Option<IfNoneMatch>,
}

impl<S: Sync> FromRequestParts<S> for Call {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        parts
            .extensions
            .remove()
            .ok_or_else(|| Error::internal("a route is outside the gate"))
    }
}

impl Call {
    /// Whether the key still allows what it did when the call began.
    pub async fn is_still_allowed(&self) -> bool {
        self.app
            .pass(self.key.as_deref())
            .await
            .is_ok_and(|pass| pass.scope == self.scope)
    }

    /// What a question needs in order to read on this caller's behalf.
    pub fn request(&self) -> Result<Request> {
        let options = ReadOptions {
            is_bulk: self.export.is_some(),
            is_fresh: self.is_fresh,
            is_partial: self.query.read::<Partial>()?.partial,
            is_raw: matches!(
                self.query.read(),
                Ok(FromSource {
                    source: Sources::Raw
                })
            ),
        };
        if options.is_bulk && options.is_partial {
            let why = "a file has no place to say what is missing; use format=json";
            return Err(Error::bad_parameter("partial", "true", why));
        }
        let admission = self.admission.clone();
        let admission = admission.ok_or_else(|| Error::internal("an unmetered route reads"))?;
        Request::begin(&self.app.engine, &self.scope, admission, options)
    }

    pub fn json(&self, answer: &impl Serialize) -> Result<Response> {
        // A long text that grew by doubling would be held twice. Room that is never written to
        // takes no memory.
        let reserved = self
            .admission
            .as_ref()
            .map_or(0, |admission| admission.memory.bytes());
        let mut text = Vec::with_capacity(if reserved > LONG_TEXT_BYTES {
            reserved
        } else {
            0
        });
        serde_json::to_writer(&mut text, answer).map_err(Error::internal)?;
        Ok(self.send(JSON, text))
    }

    pub fn send(&self, media_type: &'static str, body: Vec<u8>) -> Response {
        let tag = ETag::of(without_stats(&body));
        tag.answer(
            self.known_tags.as_ref(),
            (
                [(header::CONTENT_TYPE, media_type)],
                self.keeping_its_place(body),
            ),
        )
    }

    pub fn keeping_its_place(&self, body: Vec<u8>) -> Bytes {
        if let Some(admission) = &self.admission {
            admission.memory.shrink_to(body.len());
        }
        Bytes::from_owner(Unsent {
            body,
            _admission: self.admission.clone(),
        })
    }
}

/// An answer keeps its request's place and memory until it has been sent, which bounds what stalled
/// clients can hold.
struct Unsent {
    body: Vec<u8>,
    _admission: Option<Arc<Admission>>,
}

impl AsRef<[u8]> for Unsent {
    fn as_ref(&self) -> &[u8] {
        &self.body
    }
}

/// An answer's `stats` come last, and differ each time.
fn without_stats(json: &[u8]) -> &[u8] {
    const OPENING: &[u8] = br#","stats":{"partitions":"#;
    const LONGEST_STATS: usize = 200;
    let start = json.len().saturating_sub(LONGEST_STATS);
    let found = json[start..]
        .windows(OPENING.len())
        .rposition(|text| text == OPENING);
    found.map_or(json, |place| &json[..start + place])
}

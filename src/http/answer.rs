//! What JSON answers have in common.

use std::sync::Arc;

use axum::http::header;
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use serde::Serialize;
use utoipa::ToSchema;

use super::call::Call;
use crate::engine::{Admission, Plan, Run};
use crate::model::error::{Error, Result};
use crate::model::query::{Missing, Stats};
use crate::model::time::{Time, TimeRange};

/// The range that was read, `[from, to)`.
#[derive(Serialize, ToSchema)]
pub struct Range {
    from: Time,
    to: Time,
}

impl From<TimeRange> for Range {
    fn from(range: TimeRange) -> Self {
        Self { from: Time(range.from), to: Time(range.to) }
    }
}

/// What ends every answer over a range.
#[derive(Serialize, ToSchema)]
pub struct Notes {
    /// Why the answer is empty, or what it lacks.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    hint: Option<String>,
    /// With `partial=true`: what could not be read.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    missing: Option<Vec<Missing>>,
    /// With `explain=true`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    plan: Option<Plan>,
    stats: Stats,
}

impl Notes {
    pub fn of(run: &Run, plan: Option<Plan>) -> Self {
        Self { hint: run.hint.get().cloned(), missing: run.missing(), plan, stats: run.stats() }
    }
}

/// An answer keeps its request's place until it has been sent, which bounds what stalled clients can hold.
struct Unsent {
    body: Vec<u8>,
    _admission: Option<Arc<Admission>>,
}

impl AsRef<[u8]> for Unsent {
    fn as_ref(&self) -> &[u8] {
        &self.body
    }
}

pub fn to_json(value: &impl Serialize) -> Result<Vec<u8>> {
    serde_json::to_vec(value).map_err(Error::internal)
}

/// A JSON object, with one array that the caller encodes straight into it.
pub struct ObjectWithArray(pub Vec<u8>);

impl ObjectWithArray {
    /// Writes the members of `before`, and opens the array. Each item must be followed by a comma.
    pub fn open(before: &impl Serialize, array: &str) -> Result<Self> {
        let mut text = to_json(before)?;
        text.pop();
        text.extend_from_slice(format!("{}\"{array}\":[", if text.len() > 1 { "," } else { "" }).as_bytes());
        Ok(Self(text))
    }

    pub fn is_array_empty(&self) -> bool {
        self.0.ends_with(b"[")
    }

    /// Closes the array, and writes the members of `after`.
    pub fn close(mut self, after: &impl Serialize) -> Result<Vec<u8>> {
        self.0.pop_if(|last| *last == b',');
        let after = to_json(after)?;
        self.0.extend_from_slice(if after == b"{}" { b"]" } else { b"]," });
        self.0.extend_from_slice(&after[1..]);
        Ok(self.0)
    }
}

impl Call {
    pub fn json(&self, answer: &impl Serialize) -> Result<Response> {
        Ok(self.send("application/json", to_json(answer)?))
    }

    pub fn send(&self, media_type: &'static str, body: Vec<u8>) -> Response {
        let body = Bytes::from_owner(Unsent { body, _admission: self.admission.clone() });
        ([(header::CONTENT_TYPE, media_type)], body).into_response()
    }
}

//! Events as the body of a response.

use async_stream::try_stream;
use axum::body::Body;
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures::StreamExt;
use futures::stream::BoxStream;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::Instant;

use super::gzip::{self, Gzip};
use crate::answer::error::{Code, Error, Result};
use crate::encode::json::to_json;
use crate::engine::budget::heavy::made_aside;
use crate::http::call::Call;
use crate::http::problem::{Problem, RETRY_AFTER_SECONDS};

const KEEP_ALIVE: Duration = Duration::from_secs(15);
const KEY_CHECKS: Duration = Duration::from_secs(1);

pub type Pieces = Box<dyn Iterator<Item = Vec<u8>> + Send>;

pub fn event(name: &str, id: Option<String>, data: Pieces) -> Pieces {
    let id = id.map(|id| format!("id: {id}\n")).unwrap_or_default();
    let mut head = format!(
        "event: {name}\n{id}retry: {}\ndata: ",
        RETRY_AFTER_SECONDS * 1_000
    )
    .into_bytes();
    let mut data = data.peekable();
    Box::new(std::iter::from_fn(move || {
        let piece = data.next()?;
        let end: &[u8] = if data.peek().is_none() { b"\n\n" } else { b"" };
        Some([&std::mem::take(&mut head)[..], &piece, end].concat())
    }))
}

pub fn problem(name: &str, error: Error) -> Result<Pieces> {
    Ok(event(
        name,
        None,
        Box::new(std::iter::once(to_json(&Problem::from(error))?)),
    ))
}

/// It ends when the key expires, is revoked or gets another scope. With `says_expired`, its last event says so.
pub fn respond(
    call: Call,
    request: &HeaderMap,
    events: BoxStream<'static, Result<Pieces>>,
    says_expired: bool,
) -> Result<Response> {
    let is_gzipped = gzip::is_accepted(request);
    // The second header asks nginx not to hold events back.
    let headers = [
        ("content-type", "text/event-stream"),
        ("x-accel-buffering", "no"),
    ];
    let encoding = is_gzipped.then_some([(header::CONTENT_ENCODING, "gzip")]);
    let is_heavy = call.query.is_long();
    let events = events
        .take_until(call.app.shutdown.clone().cancelled_owned())
        .boxed();
    let body = body(
        while_allowed(call, events, says_expired),
        is_gzipped.then(Gzip::default),
    );
    let body = if is_heavy { made_aside(body)? } else { body };
    Ok((headers, encoding, Body::from_stream(body)).into_response())
}

fn while_allowed(
    call: Call,
    mut events: BoxStream<'static, Result<Pieces>>,
    says_expired: bool,
) -> BoxStream<'static, Result<Pieces>> {
    try_stream! {
let mut last_sent = Instant::now();
loop {
let next = tokio::time::timeout(KEY_CHECKS, events.next()).await;
            if !call.is_still_allowed().await {
                break;
            }
            let pieces: Pieces = match next {
Ok(Some(event)) => event?,
Ok(None) => return,
Err(_) if last_sent.elapsed() < KEEP_ALIVE => continue,
Err(_) => Box::new(std::iter::once(b":\n\n".to_vec())),
};
last_sent = Instant::now();
yield pieces;
}
if says_expired {
yield problem("expired", Error::new(Code::Unauthorized, "The key or token has expired, been revoked or changed its scope."))?;
}
}.boxed()
}

fn body(
    mut events: BoxStream<'static, Result<Pieces>>,
    mut gzip: Option<Gzip>,
) -> BoxStream<'static, Result<Bytes>> {
    try_stream! {
    let turn = Arc::new(Semaphore::new(1));
    while let Some(pieces) = events.next().await {
    for mut text in pieces? {
    if let Some(gzip) = &mut gzip { text = gzip.piece(&text)?; }
    let turn = turn.clone().acquire_owned().await.map_err(Error::internal)?;
    yield Bytes::from_owner(Piece { text, _turn: turn });
    }
    }
    if let Some(gzip) = gzip { yield Bytes::from(gzip.end()); }
    }
    .boxed()
}

/// The next piece waits until this one has been written, so none pile up for a slow client.
struct Piece {
    text: Vec<u8>,
    _turn: OwnedSemaphorePermit,
}

impl AsRef<[u8]> for Piece {
    fn as_ref(&self) -> &[u8] {
        &self.text
    }
}

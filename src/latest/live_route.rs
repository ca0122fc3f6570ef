//! A site's snapshot as Server-Sent Events.

use std::sync::Arc;
use std::time::Duration;

use async_stream::try_stream;
use axum::body::Body;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures::StreamExt;
use futures::stream::BoxStream;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::encode::{append_points, open_snapshot};
use super::live::{LiveEvent, Points, live};
use super::overwritten::Overwritten;
use super::polls::Polls;
use crate::answer::error::{Error, Result};
use crate::encode::json::to_json;
use crate::engine::budget::heavy::made_aside;
use crate::engine::select::latest_value::LatestValue;
use crate::http::call::Call;
use crate::http::choice::OfPoints;
use crate::http::problem::{Problem, RETRY_AFTER_SECONDS};
use crate::http::range::Staleness;
use crate::http::values::Millis;

const KEEP_ALIVE: Duration = Duration::from_secs(15);
/// An event is sent in pieces of this many points.
const PIECE_POINTS: usize = 128;

type Pieces = Box<dyn Iterator<Item = Vec<u8>> + Send>;

/// The snapshot, live
///
/// A `snapshot` event, then `update` events with the points that changed or turned stale. An outage
/// sends `unavailable` with a problem as its data, and a new `snapshot` when it is over. The stream
/// never ends by itself, so try it with `curl -N` or `EventSource`.
#[utoipa::path(
    get,
    path = "/v1/sites/{site}/latest/stream",
    tag = "sites",
    params(OfPoints, Staleness),
    responses(
        (
            status = 200,
            description = "Events whose data is a Snapshot",
            content_type = "text/event-stream",
        ),
    )
)]
pub async fn site_latest_stream(
    call: Call,
    polls: State<Polls>,
    State(overwritten): State<Overwritten>,
    of: OfPoints,
    staleness: Staleness,
) -> Result<Response> {
    let stale_after = staleness.stale_after.map(|Millis(age)| age);
    let events = live(
        &call.app.engine,
        (&polls, overwritten),
        call.scope.clone(),
        of.matchers(&call)?,
        stale_after,
    )?;
    let events = events.take_until(call.app.shutdown.clone().cancelled_owned());
    // The second header asks nginx not to hold events back.
    let headers = [
        ("content-type", "text/event-stream"),
        ("x-accel-buffering", "no"),
    ];
    let is_heavy = call.query.is_long();
    let body = body(call, events.boxed());
    let body = if is_heavy { made_aside(body)? } else { body };
    Ok((headers, Body::from_stream(body)).into_response())
}

/// It ends when the key expires, is revoked or gets another scope.
fn body(
    call: Call,
    mut events: BoxStream<'static, LiveEvent>,
) -> BoxStream<'static, Result<Bytes>> {
    try_stream! {
        let turn = Arc::new(Semaphore::new(1));
        loop {
            let pieces: Pieces = match tokio::time::timeout(KEEP_ALIVE, events.next()).await {
                _ if !call.is_still_allowed() => return,
                Ok(Some(event)) => encode(&call.name, event)?,
                Ok(None) => return,
                Err(_) => Box::new(std::iter::once(b":\n\n".to_vec())),
            };
            for text in pieces {
                let turn = turn.clone().acquire_owned().await.map_err(Error::internal)?;
                yield Bytes::from_owner(Piece { text, _turn: turn });
            }
        }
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

fn encode(site: &str, event: LiveEvent) -> Result<Pieces> {
    let (name, mut data): (&str, Pieces) = match event {
        LiveEvent::Snapshot(points) => ("snapshot", in_pieces(site, points)?),
        LiveEvent::Update(points) => ("update", in_pieces(site, points)?),
        LiveEvent::Unavailable(error) => {
            let problem = [to_json(&Problem::from(error))?, b"\n\n".to_vec()].concat();
            ("unavailable", Box::new(std::iter::once(problem)))
        }
    };
    let head = format!(
        "event: {name}\nretry: {}\ndata: ",
        RETRY_AFTER_SECONDS * 1_000
    );
    let first = [head.into_bytes(), data.next().unwrap_or_default()].concat();
    Ok(Box::new(std::iter::once(first).chain(data)))
}

/// An event's data, up to the empty line that ends it.
fn in_pieces(site: &str, mut points: Points) -> Result<Pieces> {
    let mut unfinished = Some(open_snapshot(site)?);
    Ok(Box::new(std::iter::from_fn(move || {
        let mut array = unfinished.take()?;
        let some: Vec<LatestValue> = points.by_ref().take(PIECE_POINTS).collect();
        append_points(&mut array, &some);
        if some.len() < PIECE_POINTS {
            return Some([array.end().finish(), b"\n\n".to_vec()].concat());
        }
        Some(unfinished.insert(array).take_text())
    })))
}

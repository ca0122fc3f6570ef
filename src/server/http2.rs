//! One HTTP/2 connection.
//!
//! A client can stop taking one answer and keep its socket lively, so no timeout of the socket would
//! tell. Each answer is watched instead.

use std::pin::{Pin, pin};
use std::sync::{Arc, Weak};
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use axum::Router;
use axum::body::Body;
use bytes::Bytes;
use futures::TryFutureExt;
use hyper::body::{Body as HttpBody, Frame, SizeHint};
use hyper::server::conn::http2;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::service::TowerToHyperService;
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_util::sync::CancellationToken;

/// An answer is handed over in pieces of this size, so that its progress shows.
const PIECE_BYTES: usize = 64 * 1_024;
/// It has room for the longest URL that HTTP/1.1 takes, and a token.
const LONGEST_HEADERS: u32 = 128 * 1_024;
const CHECKS_IN_A_TIMEOUT: u32 = 4;

/// Since when an answer has waited for its client. It is `None` while the client waits for it.
type Waiting = Mutex<Option<Instant>>;

struct Watched {
    body: Body,
    unsent: Bytes,
    waiting: Arc<Waiting>,
}

impl HttpBody for Watched {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, axum::Error>>> {
        *self.waiting.lock() = None;
        while self.unsent.is_empty() {
            let Some(frame) = ready!(Pin::new(&mut self.body).poll_frame(context)) else {
                return Poll::Ready(None);
            };
            self.unsent = frame?.into_data().unwrap_or_default();
        }
        // A copy does not keep the request's place, as the answer's own bytes do.
        let length = self.unsent.len().min(PIECE_BYTES);
        let piece = Bytes::copy_from_slice(&self.unsent.split_to(length));
        *self.waiting.lock() = Some(Instant::now());
        Poll::Ready(Some(Ok(Frame::data(piece))))
    }

    fn is_end_stream(&self) -> bool {
        self.unsent.is_empty() && self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body
            .size_hint()
            .exact()
            .map_or_else(SizeHint::new, |left| {
                SizeHint::with_exact(left + self.unsent.len() as u64)
            })
    }
}

/// It drops a client that takes no bytes of some answer, or that asks for nothing, for `stall_timeout`.
pub async fn serve(
    io: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    routes: TowerToHyperService<Router>,
    shutdown: CancellationToken,
    stall_timeout: Duration,
) {
    let answers: Arc<Mutex<Vec<Weak<Waiting>>>> = Arc::default();
    let begun = answers.clone();
    let service = service_fn(move |request| {
        let waiting = Arc::new(Waiting::default());
        begun.lock().push(Arc::downgrade(&waiting));
        routes.call(request).map_ok(|response| {
            response.map(|body| Watched {
                body,
                unsent: Bytes::new(),
                waiting,
            })
        })
    });
    let mut http = http2::Builder::new(TokioExecutor::new());
    http.max_header_list_size(LONGEST_HEADERS)
        .max_send_buf_size(PIECE_BYTES);
    let mut connection = pin!(http.serve_connection(TokioIo::new(io), service));
    let mut checks = tokio::time::interval(stall_timeout / CHECKS_IN_A_TIMEOUT);
    let (mut used_at, mut is_closing) = (Instant::now(), false);
    loop {
        tokio::select! {
            _ = &mut connection => return,
            () = shutdown.cancelled(), if !is_closing => {}
            _ = checks.tick() => {
                let mut answers = answers.lock();
                if !answers.is_empty() {
                    used_at = Instant::now();
                }
                answers.retain(|answer| answer.strong_count() > 0);
                let waited_since = answers.iter().filter_map(|answer| *answer.upgrade()?.lock()).min();
                let has_stalled = waited_since.is_some_and(|since| since.elapsed() > stall_timeout);
                // An idle client is first asked to go, so that a request on its way is not lost.
                if has_stalled || used_at.elapsed() > 2 * stall_timeout {
                    return;
                }
            }
        }
        if !is_closing && (shutdown.is_cancelled() || used_at.elapsed() > stall_timeout) {
            connection.as_mut().graceful_shutdown();
            is_closing = true;
        }
    }
}

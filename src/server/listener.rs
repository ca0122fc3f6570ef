//! Accepts connections, drops those that stall, and drains on shutdown.

use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use socket2::SockRef;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio_io_timeout::TimeoutStream;
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::features::Features;
use super::http2;
use super::https::{HTTP2, Https};
use super::router::router;
use crate::http::app::App;

/// The system cuts it down to its own most.
const BACKLOG: i32 = 65_535;
const PAUSE_AFTER_FAILED_ACCEPT: Duration = Duration::from_millis(100);

/// Listens, with room for a crowd: as many open files as the system allows, and a long backlog.
pub async fn listen(address: &str) -> std::io::Result<TcpListener> {
    if let Err(error) = rlimit::increase_nofile_limit(u64::MAX) {
        tracing::warn!(%error, "cannot raise the limit on open files");
    }
    let listener = TcpListener::bind(address).await?;
    SockRef::from(&listener).listen(BACKLOG)?;
    Ok(listener)
}

/// Serves until `app.shutdown`, and then gives the requests in progress one deadline to finish.
pub async fn serve(
    listener: TcpListener,
    https: Option<Arc<Https>>,
    app: Arc<App>,
    features: Features,
) {
    let service = TowerToHyperService::new(router(&app, features).with_state(()));
    let capacity = &app.engine.settings.capacity;
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new())
        .header_read_timeout(capacity.stall_timeout);
    let connections = TaskTracker::new();
    while let Some(accepted) = app.shutdown.run_until_cancelled(listener.accept()).await {
        match accepted {
            Ok((socket, _)) => {
                let connection = Connection {
                    http: http.clone(),
                    service: service.clone(),
                    shutdown: app.shutdown.clone(),
                    stall_timeout: capacity.stall_timeout,
                };
                socket.set_nodelay(true).ok();
                match &https {
                    Some(https) => {
                        connections.spawn(connection.serve_https(socket, https.acceptor()))
                    }
                    None => connections.spawn(connection.serve(socket)),
                };
            }
            // Most likely the process is out of file descriptors, which passes.
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                tokio::time::sleep(PAUSE_AFTER_FAILED_ACCEPT).await;
            }
        }
    }
    drop(listener);
    connections.close();
    tracing::info!("draining");
    if tokio::time::timeout(capacity.deadline, connections.wait())
        .await
        .is_err()
    {
        tracing::warn!("the deadline has passed; cutting the connections that are left");
    }
}

struct Connection {
    http: http1::Builder,
    service: TowerToHyperService<Router>,
    shutdown: CancellationToken,
    stall_timeout: Duration,
}

impl Connection {
    /// In HTTP/1.0, a close is all that ends a streamed answer, so a cut one would look whole. The
    /// socket is therefore set to be reset when it is closed, which the kernel does even if the
    /// process is killed. That is undone once every answer is known to be whole.
    async fn serve(self, socket: TcpStream) {
        SockRef::from(&socket).set_linger(Some(Duration::ZERO)).ok();
        let timed = self.timed(socket);
        if let Some(timed) = self.serve_http1(timed).await {
            SockRef::from(timed.get_ref()).set_linger(None).ok();
        }
    }

    /// TLS marks a whole answer by itself.
    async fn serve_https(self, socket: TcpStream, acceptor: TlsAcceptor) {
        let handshake =
            tokio::time::timeout(self.stall_timeout, acceptor.accept(self.timed(socket)));
        let Some(Ok(Ok(secured))) = self.shutdown.run_until_cancelled(handshake).await else {
            return;
        };
        if secured.get_ref().1.alpn_protocol() == Some(HTTP2) {
            http2::serve(secured, self.service, self.shutdown, self.stall_timeout).await;
        } else {
            self.serve_http1(secured).await;
        }
    }

    fn timed(&self, socket: TcpStream) -> Pin<Box<TimeoutStream<TcpStream>>> {
        let mut timed = TimeoutStream::new(socket);
        timed.set_write_timeout(Some(self.stall_timeout));
        Box::pin(timed)
    }

    /// It gives the socket back if every answer was whole.
    async fn serve_http1<S: AsyncRead + AsyncWrite + Unpin>(self, socket: S) -> Option<S> {
        let mut connection = self
            .http
            .serve_connection(TokioIo::new(socket), self.service);
        let outcome = match self.shutdown.run_until_cancelled(&mut connection).await {
            Some(outcome) => outcome,
            None => {
                Pin::new(&mut connection).graceful_shutdown();
                (&mut connection).await
            }
        };
        let is_whole = match outcome {
            Ok(()) => true,
            // Both come before any answer: a malformed request, or none in time.
            Err(error) => error.is_parse() || error.is_timeout(),
        };
        is_whole.then(|| connection.into_parts().io.into_inner())
    }
}

//! What `serve` and `demo` share: their flags, logging, the socket and the stop signal.

use std::io::IsTerminal;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tokio::net::TcpListener;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use super::reload::reload_on;
use crate::archive::served::ServedArchive;
use crate::auth::keys::{Keys, doubts};
use crate::config::Config;
use crate::engine::budget::capacity::Capacity;
use crate::engine::budget::limits::Limits;
use crate::engine::read::reader::Backend;
use crate::engine::service::{Engine, Settings};
use crate::http::app::App;
use crate::server::cors::{Origin, parse_origin};
use crate::server::features::Features;
use crate::server::https::{Https, HttpsOptions};
use crate::server::listener::{listen, serve};
use crate::store::cache::Cache;
use crate::store::freshness::Freshness;
use crate::time::zone::ZONE_RULES;

const USUAL_SHUTDOWN_DELAY: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Service")]
pub struct ServiceOptions {
    /// The address to serve on
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8080")]
    listen: String,
    #[command(flatten)]
    https: HttpsOptions,
    /// Let pages from this origin call the API, or from any with *; may be repeated
    #[arg(
        long = "cors-origin",
        value_name = "ORIGIN",
        value_delimiter = ',',
        value_parser = parse_origin
    )]
    cors_origins: Vec<Origin>,
    /// Serve beyond loopback even though the config has no API keys, tokens or issuer
    #[arg(long)]
    pub allow_anonymous: bool,
    /// Go on taking requests for this long after SIGTERM, until a load balancer has noticed
    /// [default: 5s, or 0s on loopback]
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    shutdown_delay: Option<Duration>,
    /// How log lines are written to standard error
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    log_format: LogFormat,
    /// off, error, warn, info (a line for each request) or debug
    #[arg(long, value_name = "LEVEL", default_value = "info")]
    log_level: LevelFilter,
    #[command(flatten)]
    limits: Limits,
    #[command(flatten)]
    capacity: Capacity,
    #[command(flatten)]
    freshness: Freshness,
}

pub struct Service {
    listener: TcpListener,
    https: Option<Arc<Https>>,
    pub app: Arc<App>,
    features: Features,
    pub url: String,
    shutdown_delay: Duration,
}

impl ServiceOptions {
    fn start_logging(&self) {
        // The driver logs each reconnection, which `/readyz` and the failed requests already tell
        // of.
        let others = if self.log_level >= LevelFilter::DEBUG {
            LevelFilter::INFO
        } else {
            self.log_level.min(LevelFilter::ERROR)
        };
        let filter = Targets::new()
            .with_default(others)
            .with_target(env!("CARGO_CRATE_NAME"), self.log_level);
        let lines = tracing_subscriber::fmt::layer()
            .with_writer(std::io::stderr)
            .with_target(false)
            .log_internal_errors(false);
        let lines = match self.log_format {
            LogFormat::Json => lines
                .json()
                .flatten_event(true)
                .with_span_list(false)
                .boxed(),
            LogFormat::Text => lines.with_ansi(std::io::stderr().is_terminal()).boxed(),
        };
        tracing_subscriber::registry()
            .with(lines)
            .with(filter)
            .init();
    }

    /// What it keeps of its files takes a share of `--max-memory-mb`.
    pub fn open_archive(&mut self, url: &str) -> Result<Arc<ServedArchive>> {
        const SHARE_OF_MEMORY: u32 = 16;
        let megabytes = self.capacity.max_memory_mb.div_ceil(SHARE_OF_MEMORY);
        self.capacity.max_memory_mb -= megabytes;
        let is_caching = self.freshness.cache_mb != Some(0);
        ServedArchive::open(
            url,
            self.capacity.deadline,
            megabytes as usize * 1_000_000,
            is_caching,
        )
        .context("--archive")
    }

    pub async fn bind(self, config: Config, max_reads: usize, page_rows: usize) -> Result<Service> {
        self.start_logging();
        let https = self.https.read()?;
        let listener = listen(&self.listen).await.with_context(|| {
            format!("cannot listen on {}; choose another --listen", self.listen)
        })?;
        let address = listener.local_addr()?;
        let is_loopback = address.ip().to_canonical().is_loopback();
        ensure!(
            is_loopback || self.allow_anonymous || !config.access.is_empty(),
            "{address} is open to the network and the config has no API keys; add one with \
             `trendgate key new`, or give --allow-anonymous"
        );

        for doubt in doubts(&config.access.keys, &Keys::new()) {
            tracing::warn!("{doubt}");
        }
        let usual_delay = if is_loopback {
            Duration::ZERO
        } else {
            USUAL_SHUTDOWN_DELAY
        };
        let settings = Settings {
            described: config.tables,
            limits: self.limits,
            freshness: self.freshness.within(self.capacity.max_memory_mb),
            capacity: self.capacity,
            max_reads,
            page_rows,
        };
        let features = Features::new(config.fleet, &settings.freshness);
        let app = App::new(
            Engine::new(settings, config.catalog),
            config.access,
            self.cors_origins,
        )?;
        tracing::info!(
            tzdata = ZONE_RULES.version,
            source = ZONE_RULES.source(),
            "zone rules"
        );
        Ok(Service {
            listener,
            app: Arc::new(app),
            features,
            url: format!(
                "{}://{address}",
                if https.is_some() { "https" } else { "http" }
            ),
            https,
            shutdown_delay: self.shutdown_delay.unwrap_or(usual_delay),
        })
    }
}

/// Makes the engine answer from a backend, through the cache unless that is off.
pub fn serve_from(engine: &Engine, mut backend: Backend) {
    let freshness = &engine.settings.freshness;
    if freshness.cache_bytes() > 0 {
        backend.store = Arc::new(Cache::new(backend.store, freshness.clone()));
    }
    engine.serve_from(backend);
}

impl Service {
    /// Prints `greeting`, and serves until SIGTERM or SIGINT, or until `background` fails.
    /// On SIGHUP, it takes up the config that `reread` gives.
    pub async fn run(
        self,
        greeting: &str,
        hangups: Signal,
        reread: impl Fn() -> Result<Config> + Send + Sync + 'static,
        background: impl Future<Output = Result<()>>,
    ) -> Result<()> {
        let mut terminate = signal(SignalKind::terminate())?;
        let mut interrupt = signal(SignalKind::interrupt())?;
        tokio::spawn(reload_on(
            hangups,
            self.app.clone(),
            self.features.clone(),
            self.https.clone(),
            reread,
        ));
        super::print(format!("Listening on {}\n{greeting}", self.url))?;
        let app = self.app.clone();
        let server = tokio::spawn(serve(self.listener, self.https, self.app, self.features));
        let background = async {
            background.await?;
            std::future::pending().await
        };
        let outcome = tokio::select! {
            failure = background => failure,
            _ = terminate.recv() => {
                app.is_stopping.store(true, Relaxed);
                tokio::time::timeout(self.shutdown_delay, interrupt.recv()).await.ok();
                Ok(())
            }
            _ = interrupt.recv() => Ok(()),
        };
        app.shutdown.cancel();
        // A second Ctrl-C does not wait for the drain.
        tokio::select! {
            drained = server => drained?,
            _ = interrupt.recv() => {}
        }
        outcome
    }
}

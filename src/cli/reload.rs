//! Takes up changed files on SIGHUP. A request in progress keeps the settings that it began with.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio_util::task::AbortOnDropHandle;

use crate::config::{Config, table_to_toml};
use crate::engine::catalog_check::{catalog_faults, matches_of_globs};
use crate::http::app::App;
use crate::server::features::Features;
use crate::server::https::Https;
use crate::table::set::TableSet;

const MOST_WARNINGS: usize = 100;
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

/// From this call on, SIGHUP does not end the process, and is kept until it is asked for.
pub fn hangups() -> std::io::Result<Signal> {
    signal(SignalKind::hangup())
}

pub async fn reload_on(
    mut hangups: Signal,
    app: Arc<App>,
    features: Features,
    https: Option<Arc<Https>>,
    reread: impl Fn() -> Result<Config>,
) {
    loop {
        let _check = AbortOnDropHandle::new(tokio::spawn(log_what_the_files_match(app.clone())));
        if hangups.recv().await.is_none() {
            return;
        }
        if let Some(Err(fault)) = https.as_deref().map(Https::reread) {
            tracing::error!(cause = format!("{fault:#}"), "the old certificate stays");
        }
        let reread = tokio::task::block_in_place(&reread);
        if let Err(fault) = reread.and_then(|config| take_up(&app, &features, config)) {
            tracing::error!(
                cause = format!("{fault:#}"),
                "not reloaded; the old settings stay"
            );
        }
    }
}

/// It waits for as long as the cluster is away.
async fn log_what_the_files_match(app: Arc<App>) {
    let mut pause = Duration::from_millis(200);
    let scopes = app.scopes();
    let (faults, matches) = loop {
        match futures::try_join!(
            catalog_faults(&app.engine),
            matches_of_globs(&app.engine, &scopes)
        ) {
            Ok(found) => break found,
            Err(_) => tokio::time::sleep(pause).await,
        }
        pause = LONGEST_PAUSE.min(2 * pause);
    };
    matches
        .iter()
        .for_each(|sentence| tracing::info!("{sentence}"));
    for fault in faults.iter().take(MOST_WARNINGS) {
        tracing::warn!("{fault}");
    }
    if faults.len() > MOST_WARNINGS {
        tracing::warn!(
            "and {} more rows of the catalog",
            faults.len() - MOST_WARNINGS
        );
    }
}

fn take_up(app: &App, features: &Features, config: Config) -> Result<()> {
    let printed = |tables: &TableSet| -> Vec<String> {
        tables
            .served()
            .filter_map(|table| table_to_toml(table).ok())
            .collect()
    };
    if printed(&config.tables) != printed(&app.engine.settings.described) {
        tracing::warn!("the config's tables have changed, which takes a restart");
    }
    let (keys, takes_nothing) = (config.access.keys.len(), config.access.is_empty());
    // A token may name vehicles of the catalog.
    app.replace_credentials(config.access, || app.engine.replace_catalog(config.catalog))?;
    features.fleet.replace(config.fleet);
    if takes_nothing && app.needs_key() {
        tracing::warn!("no API key is left, so every request is refused");
    }
    tracing::info!(keys, "reloaded");
    Ok(())
}

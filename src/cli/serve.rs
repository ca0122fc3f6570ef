//! `serve`: listens at once, and connects in the background.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use tokio::task::AbortHandle;

use super::reload::hangups;
use super::service::{ServiceOptions, serve_from};
use crate::archive::served::ServedArchive;
use crate::config::ConfigOptions;
use crate::engine::archive_watch;
use crate::engine::read::reader::Backend;
use crate::engine::service::Engine;
use crate::store::cassandra::{Cassandra, ClusterOptions, ConnectError};
use crate::table::set::TableSet;
use crate::tiers::hourly_rollups;

const RECONNECT_PAUSE: Duration = Duration::from_secs(1);
/// How often to look for tables and columns that were absent.
const SURVEY_PAUSE: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
pub struct Serve {
    /// Read the raw rows that have expired in the cluster from this archive: a folder, s3://bucket/prefix or gs://bucket/prefix
    #[arg(long, value_name = "URL")]
    archive: Option<String>,
    #[command(flatten)]
    cluster: ClusterOptions,
    #[command(flatten)]
    config: ConfigOptions,
    #[command(flatten)]
    service: ServiceOptions,
}

impl Serve {
    pub async fn run(mut self) -> Result<()> {
        let hangups = hangups()?;
        let config = self.config.load()?;
        let described = config.tables.clone();
        let archive = self
            .archive
            .as_deref()
            .map(|url| self.service.open_archive(url))
            .transpose()?;
        let service = self
            .service
            .bind(
                config,
                self.cluster.max_reads.into(),
                self.cluster.page_rows.into(),
            )
            .await?;
        let files = self.config.clone();
        let attachment = Attachment {
            engine: service.app.engine.clone(),
            described,
            cluster: self.cluster,
            config: self.config,
            connection: None,
            served: TableSet::default(),
            archive,
            watch: None,
        };
        service
            .run("", hangups, move || files.load(), attachment.keep_up())
            .await
    }
}

/// Each table's name and number of columns, which is enough to tell that one has appeared or grown.
fn outline(tables: &TableSet) -> BTreeSet<(String, usize)> {
    let bucketed = tables
        .bucketed()
        .map(|table| (table.source.to_string(), table.columns.len()));
    let latest = tables
        .latest
        .iter()
        .map(|table| (table.source.to_string(), 0));
    bucketed.chain(latest).collect()
}

/// Attaches the engine to a cluster. After an outage, the driver reconnects by itself.
struct Attachment {
    engine: Arc<Engine>,
    described: TableSet,
    cluster: ClusterOptions,
    config: ConfigOptions,
    connection: Option<Cassandra>,
    served: TableSet,
    archive: Option<Arc<ServedArchive>>,
    /// The task that keeps up what is known of the archive of the served tables.
    watch: Option<AbortHandle>,
}

impl Attachment {
    /// Serves the tables that exist, and any that appear later.
    async fn keep_up(mut self) -> Result<()> {
        let mut last_complaint = String::new();
        while outline(&self.served) != outline(&self.described) {
            match self.survey().await {
                Ok(()) => {}
                Err(ConnectError::Refused(cause)) if self.engine.backend().is_err() => {
                    return Err(cause);
                }
                Err(failure) if failure.to_string() == last_complaint => {}
                Err(failure) => {
                    last_complaint = failure.to_string();
                    tracing::warn!("{last_complaint}; trying again");
                }
            }
            tokio::time::sleep(if self.engine.backend().is_err() {
                RECONNECT_PAUSE
            } else {
                SURVEY_PAUSE
            })
            .await;
        }
        Ok(())
    }

    async fn survey(&mut self) -> Result<(), ConnectError> {
        let cassandra = match &self.connection {
            Some(connected) => connected,
            None => self
                .connection
                .insert(Cassandra::connect(&self.cluster).await?),
        };
        let found = cassandra
            .survey(&self.described, &self.config.keyspace)
            .await?;
        // A table that has been dropped stays, so that its reads say what became of it.
        let tables = found.clone().or(&self.served);
        if outline(&tables) == outline(&self.served) {
            return Ok(());
        }
        cassandra.prepare_reads(&found).await?;
        self.served = tables.clone();
        let rollup_keyspace = self.config.rollup_keyspace();
        if rollup_keyspace != self.config.keyspace
            && tables.derived(&hourly_rollups::FORMAT).is_none()
        {
            tracing::warn!(
                keyspace = rollup_keyspace,
                "--rollup-keyspace has no rollup table yet"
            );
        }
        let mut backend = Backend::new(Arc::new(cassandra.clone()), tables);
        if let Some(archive) = &self.archive {
            self.watch.take().inspect(AbortHandle::abort);
            self.watch = Some(archive_watch::start(archive, &backend).await);
            backend.archive = Some(archive.clone());
        }
        serve_from(&self.engine, backend);
        let names: Vec<String> = outline(&self.served)
            .into_iter()
            .map(|(name, _)| name)
            .collect();
        tracing::info!(tables = ?names, "serving");
        Ok(())
    }
}

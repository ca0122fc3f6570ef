//! The commands that work on a cluster's tables and then end: `init`, `load`, `rollup`,
//! `archive`, `forget` and `inspect`.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tokio::signal::unix::Signal;

use super::print;
use super::reload::hangups;
use crate::config::names::parse_source;
use crate::config::{Config, ConfigOptions, table_to_toml, tables_from_toml};
use crate::engine::read::reader::Backend;
use crate::fleet::vehicles::device_names;
use crate::import::rows::options::{Kind, LoadOptions};
use crate::import::rows::reader::DeviceNames;
use crate::jobs::archive::ArchiveOptions;
use crate::jobs::copies::{self, Copies, parse_copies};
use crate::jobs::forget::ForgetOptions;
use crate::jobs::init::{add_derived_columns, migrate, statements};
use crate::jobs::inspect::options::InspectOptions;
use crate::jobs::inspect::{Inspection, inspect, read_back};
use crate::jobs::load::{dry_run, load};
use crate::jobs::rollup::options::RollupOptions;
use crate::jobs::sample::Sample;
use crate::jobs::{Target, names, rollup};
use crate::store::cassandra::{Cassandra, ClusterOptions, ConnectError};
use crate::table::derived::Format;
use crate::tiers::sealed_days;

#[derive(clap::Args)]
pub struct Place {
    /// Ride out an outage of the cluster or of the archive's bucket that lasts this long
    #[arg(long, value_name = "DURATION", default_value = "60s", value_parser = humantime::parse_duration, help_heading = "Cluster")]
    retry_for: Duration,
    #[command(flatten)]
    cluster: ClusterOptions,
    #[command(flatten)]
    config: ConfigOptions,
}

impl Place {
    async fn cluster(&self) -> Result<Cassandra, ConnectError> {
        let mut options = self.cluster.clone();
        options.retry_for = self.retry_for;
        Cassandra::connect(&options).await
    }

    async fn connect(&self) -> Result<(Cassandra, Config)> {
        let config = self.config.load()?;
        Ok((self.cluster().await?, config))
    }

    async fn target_on(&self, cassandra: Cassandra, config: Config) -> Result<Target> {
        let tables = cassandra
            .survey(&config.tables, &self.config.keyspace)
            .await?;
        let cassandra = Arc::new(cassandra);
        Ok(Target {
            backend: Backend::new(cassandra.clone(), tables),
            sink: cassandra,
            fleet: config.fleet,
        })
    }

    /// The tables as they are.
    async fn target(&self) -> Result<Target> {
        let (cassandra, config) = self.connect().await?;
        self.target_on(cassandra, config).await
    }

    async fn keep_names(&self, device_names: &DeviceNames) -> Result<()> {
        if device_names.is_empty() {
            return Ok(());
        }
        let keep = async {
            names::store(
                &self.target_with(&[&device_names::FORMAT]).await?,
                device_names,
            )
            .await
        };
        keep.await
            .context("the rows are loaded, but not the vehicles' names")
    }

    /// The tables of a load, which brings any rollups up to date.
    async fn target_of_load(&self) -> Result<Target> {
        let (cassandra, config) = self.connect().await?;
        let found = cassandra
            .survey(&config.tables, &self.config.keyspace)
            .await?;
        if rollup::FORMATS
            .iter()
            .any(|format| found.derived(format).is_some())
        {
            migrate(&cassandra, &config.tables, &rollup::FORMATS).await?;
        }
        self.target_on(cassandra, config).await
    }

    /// The tables, once these derived ones have been created and have all their columns.
    async fn target_with(&self, formats: &[&Format]) -> Result<Target> {
        let (cassandra, config) = self.connect().await?;
        // Nothing is created for a keyspace that has no table to derive from.
        cassandra
            .survey(&config.tables, &self.config.keyspace)
            .await?;
        migrate(&cassandra, &config.tables, formats).await?;
        self.target_on(cassandra, config).await
    }
}

#[derive(clap::Args)]
pub struct Init {
    /// Replicas in a data centre, for a new keyspace; may be repeated [default: those of
    /// --keyspace, or 3 in each, or as many as it has nodes]
    #[arg(long, value_name = "DC=N", value_delimiter = ',', value_parser = parse_copies)]
    replication: Vec<Copies>,
    /// Only show the CQL
    #[arg(long)]
    print: bool,
    #[command(flatten)]
    place: Place,
}

impl Init {
    pub async fn run(self) -> Result<()> {
        let config = &self.place.config;
        let (keyspace, rollup_keyspace) = (&config.keyspace, config.rollup_keyspace());
        let statements = |replication| statements(keyspace, rollup_keyspace, Some(&replication));
        let connection = self.place.cluster().await;
        let replication = match &connection {
            Ok(cassandra) if !self.print || self.replication.is_empty() => {
                copies::choose(cassandra, &self.replication, keyspace, rollup_keyspace).await?
            }
            _ => copies::unchecked(&self.replication),
        };
        if self.print {
            let printed: Vec<String> = statements(replication)
                .iter()
                .map(|statement| statement.printed() + "\n")
                .collect();
            return print(printed.join("\n"));
        }
        let cassandra = connection?;
        for statement in statements(replication) {
            let (subject, is_new) = statement.apply(&cassandra).await?;
            eprintln!(
                "{} {subject}",
                if is_new { "created" } else { "already has" }
            );
        }
        let described = config.load()?.tables;
        add_derived_columns(&cassandra, described.derived.iter()).await?;
        // A table that was there already may differ from ours.
        cassandra.survey(&described, &config.keyspace).await?;
        Ok(())
    }
}

#[derive(clap::Subcommand)]
pub enum Load {
    /// A long file (site,point_id,ts,value,quality) or a wide one (a time, then a column for each
    /// point)
    Readings(Files),
    /// A file with a device, a time, and any of the events table's columns
    Events(Files),
    /// The demo's building and fleet, into empty tables only
    Sample(Place),
}

#[derive(clap::Args)]
pub struct Files {
    #[arg(value_name = "FILE.csv", required = true)]
    files: Vec<PathBuf>,
    /// Show how each file would be read, and write nothing; it needs no cluster
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    options: LoadOptions,
    #[command(flatten)]
    place: Place,
}

impl Files {
    async fn load(self, kind: Kind) -> Result<()> {
        let target = self.place.target_of_load().await?;
        let mut bad_rows = 0;
        for file in &self.files {
            let loaded = load(&target, file, Some(kind), &self.options, None).await?;
            bad_rows += loaded.bad_rows;
            self.place.keep_names(&loaded.device_names).await?;
        }
        ensure!(
            bad_rows == 0,
            "{bad_rows} bad rows were not loaded; fix them and run it again, which is safe"
        );
        Ok(())
    }

    async fn try_out(self, kind: Kind) -> Result<()> {
        let tables = self.place.config.load()?.tables;
        let mut bad_rows = 0;
        for file in &self.files {
            let (report, bad_in_file) = dry_run(&tables, file, kind, &self.options).await?;
            print(report)?;
            bad_rows += bad_in_file;
        }
        ensure!(bad_rows == 0, "{bad_rows} bad rows would not be loaded");
        Ok(())
    }
}

impl Load {
    pub async fn run(self) -> Result<()> {
        let (kind, files) = match self {
            Self::Readings(files) => (Kind::Readings, files),
            Self::Events(files) => (Kind::Events, files),
            Self::Sample(place) => {
                let sample = Sample::new(place.target_of_load().await?);
                sample.check_tables_are_empty().await?;
                eprintln!(
                    "wrote {} rows of sample data",
                    sample.write_history().await?
                );
                return place.keep_names(&sample.device_names()).await;
            }
        };
        if files.dry_run {
            files.try_out(kind).await
        } else {
            files.load(kind).await
        }
    }
}

#[derive(clap::Args)]
pub struct Rollup {
    #[command(flatten)]
    options: RollupOptions,
    #[command(flatten)]
    place: Place,
}

impl Rollup {
    pub async fn run(self) -> Result<()> {
        let say = |line: String| eprintln!("{line}");
        if !self.options.follow {
            return self.options.run(self.target().await?, say).await;
        }
        let mut hangups = hangups()?;
        let mut target = self.target().await?;
        // Stopping a pass at any point leaves no wrong row.
        loop {
            target = tokio::select! {
                outcome = self.options.run(target, say) => return outcome,
                target = self.reloaded(&mut hangups) => target,
            };
            eprintln!("reloaded");
        }
    }

    async fn target(&self) -> Result<Target> {
        // Whoever listed a unit has made the tables.
        if self.options.units.run_unit {
            return self.place.target().await;
        }
        let of_seals = (!self.options.no_seal).then_some(&sealed_days::FORMAT);
        self.place
            .target_with(&Vec::from_iter(rollup::FORMATS.into_iter().chain(of_seals)))
            .await
    }

    /// Waits for a SIGHUP at which the files are sound.
    async fn reloaded(&self, hangups: &mut Signal) -> Target {
        loop {
            hangups.recv().await;
            let checked = |target| self.options.chosen_tables(&target).map(|_| target);
            match self.target().await.and_then(checked) {
                Ok(target) => return target,
                Err(fault) => eprintln!("not reloaded; the old settings stay: {fault:#}"),
            }
        }
    }
}

#[derive(clap::Args)]
pub struct Archive {
    #[command(flatten)]
    options: ArchiveOptions,
    #[command(flatten)]
    place: Place,
}

impl Archive {
    pub async fn run(self) -> Result<()> {
        let (cassandra, config) = self.place.connect().await?;
        let target = self.place.target_on(cassandra.clone(), config).await?;
        let mut schemas = HashMap::new();
        for table in target.backend.tables.served() {
            let schema = cassandra.schema(&table.source).await?;
            schemas.extend(schema.map(|schema| (table.source.clone(), schema)));
        }
        self.options
            .run(target, schemas, self.place.retry_for)
            .await
    }
}

#[derive(clap::Args)]
pub struct Forget {
    #[command(flatten)]
    options: ForgetOptions,
    #[command(flatten)]
    place: Place,
}

impl Forget {
    pub async fn run(self) -> Result<()> {
        let target = self.place.target().await?;
        self.options
            .run(&target, self.place.retry_for, |line| eprintln!("{line}"))
            .await
    }
}

#[derive(clap::Args)]
pub struct Inspect {
    #[arg(value_name = "KEYSPACE.TABLE")]
    table: String,
    #[command(flatten)]
    options: InspectOptions,
    #[command(flatten)]
    place: Place,
}

impl Inspect {
    pub async fn run(self) -> Result<()> {
        let source =
            parse_source(&self.table, &self.place.config.keyspace).map_err(anyhow::Error::msg)?;
        let cassandra = self.place.cluster().await?;
        let say = |line: String| eprintln!("{line}");
        let Inspection { table, witnesses } =
            inspect(&cassandra, source, &self.options, say).await?;
        let text = table_to_toml(&table)?;
        let keyspace = &table.source.keyspace;
        let found = cassandra
            .survey(&tables_from_toml(&text, keyspace)?, keyspace)
            .await?;
        read_back(&cassandra, found.table(&table.name)?, &witnesses).await?;
        say(format!(
            "check: the config finds all {} of the sampled rows that were tried",
            witnesses.len()
        ));
        print(text)
    }
}

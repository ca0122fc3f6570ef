//! `demo`: the same API over the embedded store.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};

use super::reload::hangups;
use super::service::{ServiceOptions, serve_from};
use crate::config::{ConfigOptions, StandIns};
use crate::engine::read::reader::Backend;
use crate::import::rows::options::{Kind, LoadOptions};
use crate::jobs::load::load;
use crate::jobs::rollup::options::RollupOptions;
use crate::jobs::sample::{self, Sample};
use crate::jobs::{Target, names};
use crate::store::embedded::Embedded;
use crate::table::key::SeriesKey;
use crate::time::TimeRange;
use crate::time::rfc3339::Time;

const DEFAULT_SITE: &str = "demo";
const SAMPLE_PATHS: [&str; 9] = [
    "/v1/sites/HQ/latest",
    "/v1/sites/HQ/readings?point=L3-Z04.CO2&limit=3",
    "/v1/sites/HQ/trend?point=L3-Z04.CO2&from=now-7d&width=100",
    "/v1/sites/HQ/aggregates?match=*.KWH&from=now-7d/d&step=1d&agg=increase",
    "/v1/sites/HQ/expected?point=MTR-MAIN.KW&driver=ROOF.TEMP&from=now-3d/d",
    "/v1/devices/van-1/events?limit=3",
    "/v1/devices/van-1/trips",
    "/v1/fleet/ranking?from=now-7d",
    "/v1/fleet/health",
];

#[derive(clap::Args)]
pub struct Demo {
    /// CSV files of readings or events to serve in place of the sample
    #[arg(value_name = "FILE.csv")]
    files: Vec<PathBuf>,
    /// Answer from raw rows alone
    #[arg(long)]
    no_rollups: bool,
    /// Add the site Tower to the sample, with a thermometer in each of this many rooms
    #[arg(long, value_name = "N", default_value_t = 0, conflicts_with = "files", value_parser = clap::value_parser!(u16).range(..=2_000))]
    rooms: u16,
    /// Rows in a page of the embedded store
    #[arg(
        long,
        value_name = "N",
        default_value_t = 5_000,
        value_parser = clap::value_parser!(u16).range(1..)
    )]
    page_rows: u16,
    #[command(flatten)]
    load: LoadOptions,
    #[command(flatten)]
    config: ConfigOptions,
    #[command(flatten)]
    service: ServiceOptions,
}

/// Paths that cover a file's rows.
fn paths(kind: Kind, series: &SeriesKey, range: TimeRange) -> Vec<String> {
    let escape = |name: &String| {
        form_urlencoded::byte_serialize(name.as_bytes())
            .collect::<String>()
            .replace('+', "%20")
    };
    let names: Vec<String> = series.texts.iter().map(escape).collect();
    let range = format!("from={}&to={}", Time(range.from), Time(range.to));
    let (subject, query, rows, extra) = match kind {
        Kind::Readings => (
            "sites",
            format!("point={}&{range}", names[1]),
            "readings",
            "latest".to_owned(),
        ),
        Kind::Events => ("devices", range.clone(), "events", format!("trips?{range}")),
    };
    let subject = format!("/v1/{subject}/{}", names[0]);
    vec![
        format!("{subject}/{rows}?{query}&limit=3"),
        format!("{subject}/trend?{query}&width=100"),
        format!("{subject}/aggregates?{query}&step=1d"),
        format!("{subject}/{extra}"),
    ]
}

impl Demo {
    pub async fn run(mut self) -> Result<()> {
        let hangups = hangups()?;
        let is_sample = self.files.is_empty();
        let mut stand_ins = StandIns::default();
        if is_sample {
            stand_ins.points = Some(sample::POINTS);
            stand_ins.vehicles = Some(&sample::VEHICLES);
            // The sample's rule names one of its zones.
            if self.config.geofences.is_none() {
                stand_ins.config = sample::CONFIG;
                stand_ins.geofences = Some(sample::GEOFENCES);
            }
        }
        let files = self.config.clone();
        let read_config = move || files.load_or(stand_ins);
        let config = read_config()?;
        let store = Arc::new(Embedded::new(self.page_rows.into()));
        let tables = config.tables.clone();
        let target = Target {
            backend: Backend::new(store.clone(), tables.clone()),
            sink: store.clone(),
            fleet: config.fleet.clone(),
        };
        self.service.allow_anonymous |= is_sample;
        let service = self
            .service
            .bind(config, usize::from(u8::MAX), self.page_rows.into())
            .await?;
        let sample = Sample::new(target.clone()).with_rooms(self.rooms.into());
        let mut examples = Vec::new();
        if is_sample {
            sample.write_history().await?;
            names::store(&target, &sample.device_names()).await?;
            examples.extend(SAMPLE_PATHS.map(str::to_owned));
        }
        for file in &self.files {
            let loaded = load(&target, file, None, &self.load, Some(DEFAULT_SITE)).await?;
            names::store(&target, &loaded.device_names).await?;
            let (series, range) = loaded
                .contents
                .with_context(|| format!("{} has no good row", file.display()))?;
            examples.extend(paths(loaded.kind, &series, range));
        }
        if !self.no_rollups {
            RollupOptions::default().run(target.clone(), drop).await?;
        }
        serve_from(&service.app.engine, Backend::new(store, tables));
        let url = &service.url;
        let curls: String = examples
            .iter()
            .map(|path| format!("  curl '{url}{path}'\n"))
            .collect();
        let greeting = format!("\n  Explorer  {url}/\n  API docs  {url}/docs/\n\n{curls}\n");
        let keep_rolling_up = async {
            if self.no_rollups {
                return Ok(());
            }
            RollupOptions::following().run(target, drop).await
        };
        let keep_going = async {
            if is_sample {
                futures::try_join!(sample.keep_reporting(), keep_rolling_up)?;
            }
            Ok(())
        };
        service
            .run(&greeting, hangups, read_config, keep_going)
            .await
    }
}

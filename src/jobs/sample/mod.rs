//! An invented office building and delivery fleet. Each value depends only on its time, and on
//! when the sample was started.

mod building;
mod vans;

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use anyhow::{Result, ensure};

use super::Target;
use super::load::writer::Writer;
use crate::import::rows::reader::DeviceNames;
use crate::table::Table;
use crate::table::cell::Cell;
use crate::table::column::Role;
use crate::table::key::SeriesKey;
use crate::time::{self, DAY, MINUTE, SECOND, ceil_to, floor_to};

pub const CONFIG: &str = include_str!("config.toml");
pub const GEOFENCES: &str = include_str!("zones.geojson");
pub const POINTS: &str = include_str!("points.csv");
pub static VEHICLES: LazyLock<String> = LazyLock::new(vans::catalog);
const BUILDING_DAYS: i64 = 14;
const FLEET_DAYS: i64 = 7;
/// Before those, there are sparser rows back to this many days, for the baselines to learn from.
const LEARNED_DAYS: i64 = 42;
const LIVE_INTERVAL: i64 = 5 * SECOND;

/// Values by role. One without a role goes to a field that has none.
type Values = Vec<(Option<Role>, f64)>;

/// From -1 to 1, the same for the same arguments.
fn noise(seed: usize, time: i64) -> f64 {
    fastrand::Rng::with_seed((time as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ seed as u64).f64()
        * 2.0
        - 1.0
}

fn van_name(van: usize) -> String {
    format!("van-{}", van + 1)
}

fn rounded(value: f64, decimals: i32) -> f64 {
    (value * 10f64.powi(decimals)).round() / 10f64.powi(decimals)
}

fn push(
    writer: &mut Writer<'_>,
    table: &Table,
    series: &Arc<SeriesKey>,
    time: i64,
    values: &Values,
) {
    let cells = table.columns.iter().map(|column| {
        values
            .iter()
            .find(|(role, _)| *role == column.role)
            .map_or(Cell::Null, |&(_, value)| column.kind.nearest(value))
    });
    writer.push(series, time, cells.collect());
}

pub struct Sample {
    target: Target,
    /// The faults lie a fixed time before this.
    started: i64,
    rooms: usize,
}

impl Sample {
    pub fn new(target: Target) -> Self {
        Self {
            target,
            started: floor_to(time::now(), MINUTE),
            rooms: 0,
        }
    }

    /// Adds a site with a thermometer in each of this many rooms.
    pub fn with_rooms(self, rooms: usize) -> Self {
        Self { rooms, ..self }
    }

    pub async fn check_tables_are_empty(&self) -> Result<()> {
        let reader = self.target.reader();
        let tables = &self.target.backend.tables;
        let refusal = "is not empty, and sample data goes into empty tables only";
        for table in tables.readings.iter().chain(&tables.events) {
            ensure!(!reader.has_rows(table).await?, "{} {refusal}", table.source);
        }
        if let Some(table) = &tables.latest {
            ensure!(
                !reader.has_latest_values().await?,
                "{} {refusal}",
                table.source
            );
        }
        Ok(())
    }

    /// Buffers the building's readings and the fleet's events at these times, for the tables that
    /// exist.
    fn writers(
        &self,
        readings: impl Iterator<Item = i64> + Clone,
        events: impl Iterator<Item = i64> + Clone,
    ) -> Result<Vec<Writer<'_>>> {
        let tables = &self.target.backend.tables;
        let mut writers = Vec::new();
        if let Some(table) = &tables.readings {
            ensure!(
                table.ties == 0 && table.keys.iter().all(|key| key.kind.is_text()),
                "the sample does not suit {}",
                table.source
            );
            let mut writer = Writer::new(&self.target, table.clone());
            for (index, series) in building::series(self.rooms).enumerate() {
                for time in readings.clone() {
                    if let Some(values) = building::reading(index, time, self.started) {
                        push(&mut writer, table, &series, time, &values);
                    }
                }
            }
            writers.push(writer);
        }
        if let Some(table) = &tables.events {
            ensure!(table.ties == 0, "the sample does not suit {}", table.source);
            let mut writer = Writer::new(&self.target, table.clone());
            for van in 0..vans::COUNT {
                let series = tables.device(&van_name(van))?;
                events.clone().for_each(|time| {
                    push(
                        &mut writer,
                        table,
                        &series,
                        time,
                        &vans::event(van, time, self.started),
                    )
                });
            }
            writers.push(writer);
        }
        Ok(writers)
    }

    pub fn device_names(&self) -> DeviceNames {
        let tables = &self.target.backend.tables;
        let with_id = |name: String| Some((tables.device(&name).ok()?.texts.concat(), name));
        (0..vans::COUNT).map(van_name).filter_map(with_id).collect()
    }

    /// Returns the number of rows.
    pub async fn write_history(&self) -> Result<usize> {
        let days_ago = |days: i64| floor_to(self.started, DAY) - days * DAY;
        let times = |days: i64, interval: i64, sparse_interval: i64| {
            let sparse = (days_ago(LEARNED_DAYS)..days_ago(days)).step_by(sparse_interval as usize);
            sparse.chain((days_ago(days)..=time::now()).step_by(interval as usize))
        };
        let readings = times(BUILDING_DAYS, MINUTE, 15 * MINUTE);
        let events = times(FLEET_DAYS, 30 * SECOND, 3 * MINUTE);
        let mut rows = 0;
        for writer in self.writers(readings, events)? {
            rows += writer.finish().await?.rows();
        }
        Ok(rows)
    }

    /// Returns only if a write fails.
    pub async fn keep_reporting(&self) -> Result<()> {
        loop {
            let next = ceil_to(time::now() + 1, LIVE_INTERVAL);
            tokio::time::sleep(Duration::from_millis((next - time::now()).max(0) as u64)).await;
            for writer in self.writers([next].into_iter(), [next].into_iter())? {
                writer.finish_live().await?;
            }
        }
    }
}

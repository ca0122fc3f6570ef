//! The readings that both trendgate and VictoriaMetrics are fed.

use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::floor::Floor;
use crate::seed::{DAY, HOUR, READINGS, YEAR, csv_file, flush};
use crate::services::trendgate_on;
use crate::victoria::{Victoria, bytes_under};

pub const KEYSPACE: &str = "bench_charts";
pub const SECOND: i64 = 1_000;
pub const MINUTE: i64 = 60 * SECOND;

struct Point {
    site: &'static str,
    name: String,
    readings: Vec<(i64, f64)>,
}

/// A slow wave with noise, to two decimals. A time always gives the same value.
fn points(
    site: &'static str,
    numbers: std::ops::Range<u64>,
    times: impl Iterator<Item = i64> + Clone,
) -> impl Iterator<Item = Point> {
    numbers.map(move |number| {
        let reading = |time: i64| {
            let noise = fastrand::Rng::with_seed(time as u64 * 1_000 + number).f64();
            let wave = (time as f64 / (229.2 * MINUTE as f64) + number as f64).sin();
            (
                time,
                ((600.0 + 250.0 * wave + 40.0 * noise) * 100.0).round() / 100.0,
            )
        };
        Point {
            site,
            name: format!("P{number}"),
            readings: times.clone().map(reading).collect(),
        }
    })
}

fn every(interval: i64, from: i64, to: i64) -> impl Iterator<Item = i64> + Clone {
    (from..to).step_by(interval as usize)
}

fn history() -> Vec<Point> {
    let first_days = |interval: i64, days: i64| every(interval, YEAR, YEAR + days * DAY);
    let is_a_change = |time: &i64| {
        let is_working_hour = (7..19).contains(&(time % DAY / HOUR));
        fastrand::Rng::with_seed(*time as u64).u32(..if is_working_hour { 30 } else { 3_000 }) == 0
    };
    let changes = Vec::from_iter(first_days(SECOND, 30).filter(is_a_change));
    points("HQ", 0..1, first_days(MINUTE, 365))
        .chain(points("HQ", 1..10, first_days(MINUTE, 60)))
        .chain(points("Plant", 0..1, first_days(SECOND, 30)))
        .chain(points("Floor", 0..200, first_days(5 * MINUTE, 7)))
        .chain(points("Sparse", 0..10, first_days(4 * HOUR, 30)))
        .chain(points("OnChange", 0..10, changes.iter().copied()))
        .collect()
}

/// They run an hour ahead, so that a chart which ends now always finds new readings.
fn live() -> Vec<Point> {
    let now = chrono::Utc::now().timestamp_millis();
    let last_days =
        |interval: i64, days: i64| every(interval, now / DAY * DAY - days * DAY, now + HOUR);
    points("LivePlant", 0..1, last_days(SECOND, 1))
        .chain(points("LiveHQ", 0..10, last_days(MINUTE, 7)))
        .collect()
}

fn run(arguments: &[&str]) -> Result<()> {
    ensure!(
        trendgate_on(KEYSPACE, arguments).status()?.success(),
        "{arguments:?} failed"
    );
    Ok(())
}

fn load(points: &[Point]) -> Result<()> {
    let rows = points.iter().flat_map(
        |Point {
             site,
             name,
             readings,
         }| {
            readings
                .iter()
                .map(move |(time, value)| format!("{site},{name},{time},{value},0"))
        },
    );
    run(&[
        "load",
        "readings",
        &csv_file(READINGS, rows)?.path().to_string_lossy(),
    ])
}

/// Feeds both, and rolls trendgate's up. Returns the number of readings.
pub async fn feed(victoria: &Victoria) -> Result<usize> {
    let (history, live) = (history(), live());
    run(&["init"])?;
    if !Floor::on(KEYSPACE).await?.has_site("OnChange").await? {
        load(&history)?;
    }
    load(&live)?;
    run(&["rollup"])?;
    flush(&[KEYSPACE])?;
    for point in history.iter().chain(&live) {
        victoria
            .import(point.site, &point.name, &point.readings)
            .await?;
    }
    victoria.settle().await?;
    Ok(history
        .iter()
        .chain(&live)
        .map(|point| point.readings.len())
        .sum())
}

/// The size of some tables' files.
pub fn disk_bytes(tables: &[&str]) -> Result<u64> {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/cassandra");
    let folder = String::from_utf8(Command::new(script).arg("dir").output()?.stdout)?;
    let mut bytes = 0;
    for entry in std::fs::read_dir(Path::new(folder.trim()).join("node1/data").join(KEYSPACE))? {
        let entry = entry?;
        if tables
            .iter()
            .any(|table| entry.file_name().to_string_lossy().starts_with(table))
        {
            bytes += bytes_under(&entry.path())?;
        }
    }
    Ok(bytes)
}

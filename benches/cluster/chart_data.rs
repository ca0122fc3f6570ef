//! The readings that both trendgate and VictoriaMetrics are fed.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};
use scylla::client::session_builder::SessionBuilder;
use scylla::value::{CqlDate, CqlTimestamp};

use crate::floor::Floor;
use crate::seed::{DAY, HOUR, READINGS, YEAR, csv_file, flush};
use crate::services::{node, trendgate_on};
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

/// The one-minute points run an hour ahead, so that a chart which ends now always finds them whole.
fn live(now: i64) -> Vec<Point> {
    let days_ago = |days: i64| now / DAY * DAY - days * DAY;
    points("LivePlant", 0..1, every(SECOND, days_ago(1), now))
        .chain(points(
            "LiveHQ",
            0..10,
            every(MINUTE, days_ago(7), now + HOUR),
        ))
        .collect()
}

fn this_second() -> i64 {
    chrono::Utc::now().timestamp() * SECOND
}

/// Goes on writing the one-second point to both. It returns only if that fails.
pub async fn keep_reporting(victoria: &Victoria, mut from: i64) -> Result<()> {
    let session = SessionBuilder::new()
        .known_node(node())
        .use_keyspace(KEYSPACE, false)
        .build()
        .await?;
    let insert = session.prepare("INSERT INTO readings_by_point_day (site, point_id, day, ts, value, quality) VALUES (?, ?, ?, ?, ?, 0)").await?;
    loop {
        let to = this_second();
        for Point {
            site,
            name,
            readings,
        } in points("LivePlant", 0..1, every(SECOND, from, to))
        {
            for &(time, value) in &readings {
                let day = CqlDate((time / DAY) as u32 + (1 << 31));
                session
                    .execute_unpaged(&insert, (site, &name, day, CqlTimestamp(time), value))
                    .await?;
            }
            victoria.import(site, &name, &readings).await?;
        }
        from = to;
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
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

/// Feeds both, and rolls trendgate's up. Returns the number of readings, and the end of the live ones.
pub async fn feed(victoria: &Victoria) -> Result<(usize, i64)> {
    let history = history();
    run(&["init"])?;
    if !Floor::on(KEYSPACE).await?.has_site("OnChange").await? {
        load(&history)?;
    }
    let now = this_second();
    let live = live(now);
    load(&live)?;
    run(&["rollup"])?;
    flush(&[KEYSPACE])?;
    for point in history.iter().chain(&live) {
        victoria
            .import(point.site, &point.name, &point.readings)
            .await?;
    }
    victoria.settle().await?;
    Ok((
        history
            .iter()
            .chain(&live)
            .map(|point| point.readings.len())
            .sum(),
        now,
    ))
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

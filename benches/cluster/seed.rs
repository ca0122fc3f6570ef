//! Noisy, realistic data, written once through `trendgate load` and flushed.

use std::io::{BufWriter, Write};
use std::process::Command;

use anyhow::{Result, ensure};

use tempfile::NamedTempFile;

use crate::services::{ROLLUPS, trendgate, trendgate_on};

pub const HOUR: i64 = 3_600_000;
pub const DAY: i64 = 24 * HOUR;
/// 2025-01-01 and 2025-12-01.
pub const YEAR: i64 = 1_735_689_600_000;
pub const DECEMBER: i64 = YEAR + 334 * DAY;
pub const FEBRUARY: i64 = YEAR + 31 * DAY;
pub const POINTS: usize = 10;
pub const CAMPUS_POINTS: usize = 20_000;
pub const VEHICLES: usize = 2_000;
const EVENTS: &str = "device_id,ts,lat,lon,speed,heading,fuel_pct,rpm,io_flags";
pub const READINGS: &str = "site,point_id,ts,value,quality";

pub fn vehicle(number: usize) -> uuid::Uuid {
    uuid::Uuid::from_u128(number as u128 + 1)
}

fn run(arguments: &[&str]) -> Result<()> {
    ensure!(
        trendgate(arguments).args(ROLLUPS).status()?.success(),
        "{arguments:?} failed"
    );
    Ok(())
}

fn load(kind: &str, header: &str, rows: impl Iterator<Item = String>) -> Result<()> {
    run(&[
        "load",
        kind,
        &csv_file(header, rows)?.path().to_string_lossy(),
    ])
}

pub fn csv_file(header: &str, rows: impl Iterator<Item = String>) -> Result<NamedTempFile> {
    let mut file = BufWriter::new(NamedTempFile::new()?);
    [header.to_owned()]
        .into_iter()
        .chain(rows)
        .try_for_each(|row| writeln!(file, "{row}"))?;
    Ok(file.into_inner()?)
}

/// A noisy reading of a minute of the year.
fn reading(point: usize, minute: i64) -> String {
    let value =
        600.0 + 250.0 * (minute as f64 / 229.2 + point as f64).sin() + 40.0 * fastrand::f64();
    format!(
        "HQ,L3-Z0{point}.CO2,{},{value:.2},{}",
        YEAR + minute * 60_000,
        u8::from(fastrand::u8(..) == 0)
    )
}

/// A keyspace that has nothing but some points over the year's first days.
pub async fn seed_alone(keyspace: &str, points: usize, days: i64) -> Result<()> {
    seed_every(1, keyspace, points, days).await
}

/// The same, with a reading every so many minutes.
pub async fn seed_every(minutes: usize, keyspace: &str, points: usize, days: i64) -> Result<()> {
    let run = |arguments: &[&str]| {
        let status = trendgate_on(keyspace, arguments).status()?;
        ensure!(status.success(), "{arguments:?} failed");
        Ok(())
    };
    run(&["init"])?;
    if crate::floor::Floor::on(keyspace)
        .await?
        .has_site("HQ")
        .await?
    {
        return Ok(());
    }
    let of_point = |point: usize| {
        (0..days * 1_440)
            .step_by(minutes)
            .map(move |minute| reading(point, minute))
    };
    let file = csv_file(READINGS, (0..points).flat_map(of_point))?;
    run(&["load", "readings", &file.path().to_string_lossy()])?;
    flush(&[keyspace])
}

/// A vehicle that drives for 40 minutes of every two hours.
fn event(number: usize, time: i64) -> String {
    let minutes = time as f64 / 60_000.0;
    let noise = fastrand::f64();
    let driven = (minutes / 120.0).floor() * 40.0 + (minutes % 120.0).min(40.0);
    let is_moving = minutes % 120.0 < 40.0;
    let lat = 52.0 + 0.2 * (driven / 30.0).sin();
    let lon = -1.0 + 0.3 * (driven / 37.0).cos();
    let (speed, rpm) = if is_moving {
        (25.0 + 30.0 * noise, 1_500.0 + 900.0 * noise)
    } else {
        (0.0, 0.0)
    };
    let fuel = 95.0 - driven % 800.0 / 10.0;
    format!(
        "{},{time},{lat:.6},{lon:.6},{speed:.1},{:.0},{fuel:.1},{rpm:.0},{}",
        vehicle(number),
        noise * 359.0,
        u8::from(is_moving)
    )
}

/// Gives every vehicle a fix at this time.
pub fn report_positions(time: i64) -> Result<()> {
    load(
        "events",
        EVENTS,
        (0..VEHICLES).map(|number| event(number, time)),
    )
}

/// What a meter reads at a time. Its use varies from hour to hour, and is 240 on each UTC day.
fn meter_value(time: i64) -> f64 {
    let hours = (time - YEAR) / HOUR;
    let wobble = if hours % 24 == 0 {
        0.0
    } else {
        fastrand::f64()
    };
    (5_000 + 10 * hours) as f64 + wobble
}

/// It is read each hour of the year.
pub fn seed_a_meter() -> Result<()> {
    let times = (YEAR - 4 * HOUR..=YEAR + 365 * DAY).step_by(HOUR as usize);
    load(
        "readings",
        READINGS,
        times.map(|time| format!("Campuses,M00000.KWH,{time},{:.2},0", meter_value(time))),
    )?;
    run(&["rollup", "--site", "Campuses"])?;
    flush(&["bench_rollups"])
}

/// With no keyspace, all of them.
pub fn flush(keyspace: &[&str]) -> Result<()> {
    for step in ["flush", "compact"] {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/cassandra");
        let status = Command::new(script)
            .args(["nodetool", "single", step])
            .args(keyspace)
            .status()?;
        ensure!(status.success(), "nodetool {step} failed");
    }
    Ok(())
}

pub async fn seed() -> Result<()> {
    fastrand::seed(1);
    run(&["init"])?;
    if !crate::floor::Floor::connect()
        .await?
        .has_site("Campus")
        .await?
    {
        load(
            "readings",
            READINGS,
            (0..POINTS).flat_map(|point| (0..525_600).map(move |minute| reading(point, minute))),
        )?;
        // One vehicle reports every 30 s; the others need only enough to have a summary each day.
        let fleet = (1..VEHICLES).flat_map(|number| {
            (0..62).map(move |half| event(number, DECEMBER + half / 2 * DAY + half % 2 * 60_000))
        });
        load(
            "events",
            EVENTS,
            (0..31 * 2_880)
                .map(|tick| event(0, DECEMBER + tick * 30_000))
                .chain(fleet),
        )?;
        run(&[
            "rollup",
            "--config",
            concat!(env!("CARGO_MANIFEST_DIR"), "/benches/cluster/fleet.toml"),
        ])?;
        load(
            "readings",
            READINGS,
            (0..CAMPUS_POINTS).map(|point| {
                format!(
                    "Campus,B{:02}-Z{:03}.TEMP,{DECEMBER},{:.2},0",
                    point / 500,
                    point % 500,
                    20.0 + fastrand::f64()
                )
            }),
        )?;
        flush(&[])?;
    }
    Ok(())
}

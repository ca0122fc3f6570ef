//! `archive` and `rollup` against the floor, and the rates from which the docs project a large estate.

use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use parquet::file::reader::{FileReader, SerializedFileReader};
use scylla::client::session_builder::SessionBuilder;

use crate::floor::{Floor, Read};
use crate::measure::{Target, median, millis, report};
use crate::seed::{DAY, YEAR, seed_alone};
use crate::services::{node, peak_mib, trendgate_on};

const DAYS: i64 = 2;
const ROUNDS: usize = 5;
const ROLLUP_ROUNDS: usize = 3;

struct Cost {
    millis: f64,
    peak_mib: f64,
}

/// A whole process, from its start to its end.
fn cost_of(keyspace: &str, arguments: &[&str]) -> Result<Cost> {
    let started = Instant::now();
    let mut process = trendgate_on(keyspace, arguments)
        .stderr(Stdio::null())
        .spawn()?;
    let mut peak = 0.0;
    loop {
        if let Some(status) = process.try_wait()? {
            ensure!(status.success(), "{arguments:?} failed");
            return Ok(Cost {
                millis: started.elapsed().as_secs_f64() * 1e3,
                peak_mib: peak,
            });
        }
        peak = peak_mib(&process).unwrap_or(peak);
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// The rows and the bytes of the archive's files.
fn contents(archive: &Path) -> Result<(usize, u64)> {
    let (mut rows, mut bytes) = (0, 0);
    for day in std::fs::read_dir(archive.join("readings_by_point_day"))? {
        let file = std::fs::File::open(day?.path().join("rows.parquet"))?;
        bytes += file.metadata()?.len();
        rows += SerializedFileReader::new(file)?
            .metadata()
            .file_metadata()
            .num_rows() as usize;
    }
    Ok((rows, bytes))
}

async fn forget_rollups(keyspace: &str) -> Result<()> {
    let session = SessionBuilder::new().known_node(node()).build().await?;
    for table in ["hourly_rollups", "packed_rollups", "sealed_days"] {
        session
            .query_unpaged(format!("TRUNCATE {keyspace}.{table}"), ())
            .await?;
    }
    Ok(())
}

/// Each round has the floor, a first run, and a run with nothing to change.
async fn time_rollups(keyspace: &str, (floor, read): (&Floor, &Read), what: &str) -> Result<()> {
    let (mut of_floor, mut first, mut unchanged) = (Vec::new(), Vec::new(), Vec::new());
    for _ in 0..ROLLUP_ROUNDS {
        forget_rollups(keyspace).await?;
        of_floor.push(millis(floor.read(read)).await?);
        first.push(cost_of(keyspace, &["rollup"])?.millis);
        unchanged.push(cost_of(keyspace, &["rollup"])?.millis);
    }
    let floor = ("floor", median(&of_floor));
    report(
        &format!("A first rollup of {what}"),
        floor,
        median(&first),
        "ms",
        Target::AtMost(2.5),
    );
    report(
        "A plain rollup of them with nothing to change",
        floor,
        median(&unchanged),
        "ms",
        Target::AtMost(1.3),
    );
    Ok(())
}

/// A table with a history, and a young one with more series.
pub async fn rollups() -> Result<()> {
    for (keyspace, points, days) in [("bench_history", 60, 59), ("bench_350_points", 350, DAYS)] {
        seed_alone(keyspace, points, days).await?;
        let floor = Floor::on(keyspace).await?;
        let read = Read::Readings {
            points: 0..points,
            days: YEAR / DAY..YEAR / DAY + days,
        };
        let rows = floor.read(&read).await?;
        time_rollups(
            keyspace,
            (&floor, &read),
            &format!("{rows} rows of {days} days"),
        )
        .await?;
    }
    Ok(())
}

pub async fn run() -> Result<()> {
    for points in [350, 3_500] {
        let keyspace = format!("bench_{points}_points");
        seed_alone(&keyspace, points, DAYS).await?;
        let floor = Floor::on(&keyspace).await?;
        let days = YEAR / DAY..YEAR / DAY + DAYS;
        let read = Read::Readings {
            points: 0..points,
            days,
        };
        let rows = floor.read(&read).await?;
        let (mut of_floor, mut of_archive, mut peak) = (Vec::new(), Vec::new(), 0.0_f64);
        let folder = tempfile::tempdir()?;
        let url = folder.path().to_string_lossy();
        for _ in 0..ROUNDS {
            std::fs::remove_dir_all(&folder)?;
            of_floor.push(millis(floor.read(&read)).await?);
            let cost = cost_of(&keyspace, &["archive", &url])?;
            of_archive.push(cost.millis);
            peak = peak.max(cost.peak_mib);
        }
        let (archived, bytes) = contents(folder.path())?;
        ensure!(archived == rows, "the floor reads other rows");
        let floor = ("floor", median(&of_floor));
        let bytes_a_row = bytes as f64 / rows as f64;
        let work = format!("Archive of {rows} rows, at {bytes_a_row:.1} bytes each");
        report(&work, floor, median(&of_archive), "ms", Target::AtMost(1.5));
        let again = cost_of(&keyspace, &["archive", &url, "--to", "now"])?;
        report(
            "The same again, merged with the first copy",
            floor,
            again.millis,
            "ms",
            Target::None,
        );
        let work = "Its peak memory, the higher of the two";
        let peak = peak.max(again.peak_mib);
        report(work, ("allowed", 200.0), peak, "MiB", Target::AtMost(1.0));
        let checked = cost_of(&keyspace, &["archive", &url])?;
        report(
            "A plain run with nothing to copy",
            floor,
            checked.millis,
            "ms",
            Target::None,
        );
    }
    Ok(())
}

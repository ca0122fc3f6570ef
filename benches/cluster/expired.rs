//! Rows that only the archive has, against DuckDB on the same files.

use std::path::Path;

use anyhow::{Result, ensure};
use futures::FutureExt;
use rustix::process::Signal;
use scylla::client::session_builder::SessionBuilder;

use crate::estate::{DuckDb, archive_of};
use crate::measure::{Target, median, millis, race, report};
use crate::minio::{self, Minio};
use crate::seed::{DAY, READINGS, YEAR, csv_file, seed_every};
use crate::services::{Service, node, trendgate_on};

const KEYSPACE: &str = "bench_expired";
const POINTS: usize = 3_500;
const DAYS: i64 = 30;
const MINUTES_APART: usize = 15;
const ROWS: usize = DAYS as usize * 1_440 / MINUTES_APART;
const ROUNDS: usize = 21;

/// Archives the rows, and leaves the cluster only one later day of one point. Returns the folder.
async fn seeded() -> Result<String> {
    let folder = archive_of(KEYSPACE);
    let run = |arguments: &[&str]| {
        ensure!(
            trendgate_on(KEYSPACE, arguments).status()?.success(),
            "{arguments:?} failed"
        );
        Ok(())
    };
    seed_every(MINUTES_APART, KEYSPACE, POINTS, DAYS).await?;
    let session = SessionBuilder::new().known_node(node()).build().await?;
    let later = session
        .query_unpaged(
            format!("SELECT site FROM {KEYSPACE}.latest_by_site WHERE site = 'Later'"),
            (),
        )
        .await?;
    if later.into_rows_result()?.rows_num() == 0 {
        std::fs::remove_dir_all(&folder).ok();
        run(&["archive", &folder])?;
        session
            .query_unpaged(format!("TRUNCATE {KEYSPACE}.readings_by_point_day"), ())
            .await?;
        let rows = (0..1_440)
            .map(|minute| format!("Later,P,{},{minute},0", YEAR + DAYS * DAY + minute * 60_000));
        run(&[
            "load",
            "readings",
            &csv_file(READINGS, rows)?.path().to_string_lossy(),
        ])?;
    }
    Ok(folder)
}

fn bytes_of_files(folder: &str) -> Result<f64> {
    let mut bytes = 0;
    for day in std::fs::read_dir(Path::new(folder).join("readings_by_point_day"))? {
        bytes += day?.path().join("rows.parquet").metadata()?.len();
    }
    Ok(bytes as f64)
}

/// Each round asks for another point.
fn point(round: usize) -> String {
    format!("L3-Z0{}.CO2", (round * 1_013 + 7) % POINTS)
}

fn path(round: usize) -> String {
    format!(
        "/v1/sites/HQ/readings?point={}&from={YEAR}&to={}&order=asc&limit=10000",
        point(round),
        YEAR + DAYS * DAY
    )
}

fn query(url: &str, round: usize) -> String {
    format!(
        "SELECT epoch_ms(ts), value, quality FROM read_parquet('{url}/readings_by_point_day/*/rows.parquet') WHERE site = 'HQ' AND point_id = '{}'",
        point(round)
    )
}

/// It reports the first request of a new service, and all that the service has fetched by then.
async fn start(
    variables: &[(&str, &str)],
    url: &str,
    place: &str,
    all_bytes: f64,
) -> Result<Service> {
    let service =
        Service::trendgate_with(variables, KEYSPACE, &["--archive", url, "--cache-mb", "0"])
            .await?;
    let answer = service.json(&path(ROUNDS)).await?;
    ensure!(
        answer["rows"].as_array().map(Vec::len) == Some(ROWS),
        "the archive gave other rows"
    );
    let first = answer["stats"]["elapsed_ms"].as_f64().unwrap_or_default();
    let fetched = service.metric("archive_read_bytes_total").await?;
    let work = format!(
        "The bytes for a new service's first 30 days of a point, from {place}, in {first:.0} ms"
    );
    report(
        &work,
        ("the files", all_bytes / 1e3),
        fetched / 1e3,
        "kB",
        Target::AtMost(0.02),
    );
    Ok(service)
}

async fn from_folder(folder: &str, all_bytes: f64) -> Result<()> {
    let (service, duckdb) = (
        start(&[], folder, "a folder", all_bytes).await?,
        DuckDb::start()?,
    );
    duckdb.time("SET parquet_metadata_cache = true")?;
    ensure!(
        duckdb.time(&query(folder, ROUNDS))?.1 == ROWS,
        "DuckDB gave other rows"
    );
    let (mut theirs, mut ours) = (Vec::new(), Vec::new());
    for round in 0..ROUNDS {
        theirs.push(duckdb.time(&query(folder, round))?.0);
        ours.push(millis(service.fetch_anew(&path(round))).await?);
    }
    report(
        "30 days of one point, from a folder",
        ("DuckDB", median(&theirs)),
        median(&ours),
        "ms",
        Target::AtMost(0.5),
    );
    Ok(())
}

async fn from_minio(folder: &str, all_bytes: f64) -> Result<()> {
    let minio = Minio::with_copy_of(folder.as_ref()).await?;
    let service = start(&minio.variables(), minio::URL, "MinIO", all_bytes).await?;
    let theirs = minio.time_duckdb(&Vec::from_iter(
        (0..ROUNDS).map(|round| query(minio::URL, round)),
    ))?;
    let mut ours = Vec::new();
    for round in 0..ROUNDS {
        ours.push(millis(service.fetch_anew(&path(round))).await?);
    }
    report(
        "30 days of one point, from MinIO",
        ("DuckDB", median(&theirs)),
        median(&ours),
        "ms",
        Target::AtMost(0.5),
    );

    let without = Service::trendgate_on(KEYSPACE, &["--cache-mb", "0"]).await?;
    let recent = format!(
        "/v1/sites/Later/trend?point=P&from={}&to={}",
        YEAR + DAYS * DAY,
        YEAR + (DAYS + 1) * DAY
    );
    minio.service.signal(Signal::STOP)?;
    let [usual, frozen] = race(
        301,
        [&|| without.fetch(&recent).boxed_local(), &|| {
            service.fetch(&recent).boxed_local()
        }],
    )
    .await?;
    report(
        "A day that has not expired, while MinIO is frozen",
        ("with no archive", usual),
        frozen,
        "ms",
        Target::AtMost(1.1),
    );
    Ok(())
}

pub async fn run() -> Result<()> {
    let folder = seeded().await?;
    let all_bytes = bytes_of_files(&folder)?;
    from_folder(&folder, all_bytes).await?;
    from_minio(&folder, all_bytes).await
}

//! How a report's time and memory grow with its series.

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use futures::FutureExt;
use serde_json::Value;

use crate::measure::{Target, median, millis, race, report};
use crate::seed::{self, DAY, ESTATE_METERS, FEBRUARY, YEAR, YEAR_METERS};
use crate::services::{ROLLUPS, Service};

const ROUNDS: usize = 3;
/// What each seeded meter uses on a UTC day.
const DAILY_USE: usize = 240;

const DEADLINE_MS: f64 = 30_000.0;
/// With it, a report that misses the default deadline still gets a figure.
const LONG_DEADLINE: [&str; 2] = ["--deadline", "5m"];
const CATALOG: [&str; 2] = [
    "--points",
    concat!(env!("CARGO_MANIFEST_DIR"), "/benches/cluster/points.csv"),
];

/// What one run of a report took, in a fresh process with default limits.
struct Cold {
    body: String,
    millis: f64,
    peak_mib: f64,
}

async fn cold(path: &str) -> Result<Cold> {
    let service = Service::trendgate(&[ROLLUPS, CATALOG, LONG_DEADLINE].concat()).await?;
    let started = Instant::now();
    let body = service.send(path).await?.text().await?;
    Ok(Cold {
        body,
        millis: started.elapsed().as_secs_f64() * 1e3,
        peak_mib: service.peak_mib()?,
    })
}

fn median_of(runs: &[Cold], figure: fn(&Cold) -> f64) -> f64 {
    median(&runs.iter().map(figure).collect::<Vec<_>>())
}

/// The first line of a JSON report must have this total over all of its windows.
async fn against_deadline(
    work: &str,
    path: &str,
    expected: usize,
    allowed: (&str, f64),
) -> Result<()> {
    let mut runs = Vec::new();
    for _ in 0..ROUNDS {
        let run = cold(path).await?;
        let answer: Value = serde_json::from_str(&run.body)?;
        let windows = answer["series"][0]["increase"]
            .as_array()
            .context("no series")?;
        let total: f64 = windows.iter().filter_map(Value::as_f64).sum();
        ensure!(
            (total - expected as f64).abs() < 1.0 && answer["hint"].is_null(),
            "a wrong total: {answer}"
        );
        runs.push(run);
    }
    report(
        work,
        allowed,
        median_of(&runs, |run| run.millis),
        "ms",
        Target::AtMost(1.0),
    );
    Ok(())
}

fn month_total(glob: &str) -> String {
    let range = format!("from={FEBRUARY}&to={}", FEBRUARY + 28 * DAY);
    format!("/v1/sites/Estate/aggregates?match={glob}&{range}&step=1mo&agg=increase&combine=sum")
}

fn months_by_floor() -> String {
    let range = format!("from={YEAR}&to={}", YEAR + 365 * DAY);
    format!(
        "/v1/sites/Campuses/aggregates?match=*&{range}&step=1mo&agg=increase&combine=sum&by=floor"
    )
}

async fn month_total_as_csv(glob: &str, meters: usize) -> Result<Cold> {
    let run = cold(&format!("{}&format=csv", month_total(glob))).await?;
    let total_and_members = format!(",{}.0,{meters},{meters},", meters * 28 * DAILY_USE);
    ensure!(
        run.body.contains(&total_and_members),
        "a wrong total: {}",
        run.body
    );
    Ok(run)
}

/// The two sizes take turns, so that a slow spell of the machine hits them alike.
async fn growth_of_a_file() -> Result<()> {
    let mut small = Vec::new();
    let mut large = Vec::new();
    for _ in 0..ROUNDS {
        small.push(month_total_as_csv("*0.KWH", ESTATE_METERS / 10).await?);
        large.push(month_total_as_csv("*", ESTATE_METERS).await?);
    }
    report(
        "A month's total of 20,000 meters as CSV, cold",
        ("2,000 meters", median_of(&small, |run| run.millis)),
        median_of(&large, |run| run.millis),
        "ms",
        Target::AtMost(11.0),
    );
    report(
        "Its peak memory",
        ("2,000 meters", median_of(&small, |run| run.peak_mib)),
        median_of(&large, |run| run.peak_mib),
        "MiB",
        Target::None,
    );
    Ok(())
}

async fn refuse_percentile() -> Result<()> {
    // Ten points' years are 5,256,000 readings.
    let service = Service::trendgate(&["--max-rows-read", "2500000"]).await?;
    let path = format!(
        "/v1/sites/HQ/aggregates?match=*&from={YEAR}&to={}&step=all&agg=p95",
        YEAR + 365 * DAY
    );
    let refusal = async {
        ensure!(
            service.fetch(&path).await.is_err(),
            "the percentile was answered"
        );
        Ok(0)
    };
    let work = format!(
        "A percentile of too many readings, refused in {:.0} ms",
        millis(refusal).await?
    );
    report(
        &work,
        ("its readings", 5_256_000.0),
        service.metric("rows_read_total").await?,
        "rows read",
        Target::AtMost(0.01),
    );
    Ok(())
}

/// A mean is from the same rollups, so the difference is what judging a meter costs.
async fn one_meters_year() -> Result<()> {
    let service = Service::trendgate(&[&ROLLUPS[..], &["--cache-mb", "0"]].concat()).await?;
    let path = |statistic: &str| {
        format!(
            "/v1/sites/Campuses/aggregates?point=M00000.KWH&from={YEAR}&to={}&step=1d&agg={statistic}",
            YEAR + 365 * DAY
        )
    };
    let (mean, increase) = (path("mean"), path("increase"));
    let [mean, increase] = race(
        61,
        [&|| service.fetch_anew(&mean).boxed_local(), &|| {
            service.fetch_anew(&increase).boxed_local()
        }],
    )
    .await?;
    report(
        "A clean meter's year by day, from rollups, cache off",
        ("its mean", mean),
        increase,
        "ms",
        Target::None,
    );
    Ok(())
}

pub async fn run() -> Result<()> {
    seed::seed_meters().await?;
    one_meters_year().await?;
    against_deadline(
        "A year's months for 1,000 meters, summed by floor, cold",
        &months_by_floor(),
        YEAR_METERS / 10 * 365 * DAILY_USE,
        ("a third of the deadline", DEADLINE_MS / 3.0),
    )
    .await?;
    against_deadline(
        "A month's total of 20,000 meters, cold",
        &month_total("*"),
        ESTATE_METERS * 28 * DAILY_USE,
        ("the deadline", DEADLINE_MS),
    )
    .await?;
    growth_of_a_file().await?;
    refuse_percentile().await
}

//! trendgate against VictoriaMetrics, a bare driver and a Python service, on the local Cassandra. `benches/run`
//! starts it.

mod archive;
mod chart_data;
mod charts;
mod crowd;
mod dashboard;
mod estate;
mod expired;
mod floor;
mod formulas;
mod measure;
mod minio;
mod panels;
mod reports;
mod seed;
mod services;
mod tenants;
mod victoria;
mod workloads;

use std::time::{Duration, Instant};

use anyhow::Result;

use crate::floor::Floor;
use crate::workloads::Bench;

const WARM_UP: Duration = Duration::from_secs(60);

#[tokio::main]
async fn main() -> Result<()> {
    let chosen: Vec<String> = std::env::args()
        .skip(1)
        .filter(|argument| !argument.starts_with('-'))
        .collect();
    let is_chosen = |name: &str| chosen.is_empty() || chosen.iter().any(|wanted| wanted == name);
    println!("| Work | Baseline | trendgate | Ratio | Target | Met |\n|---|---|---|---|---|---|");
    if is_chosen("charts") {
        charts::run().await?;
    }
    if chosen == ["charts"] {
        return Ok(());
    }
    seed::seed().await?;
    let bench = Bench::start(Floor::connect().await?).await?;
    bench.check_answers_agree().await?;
    eprintln!("warming the JVM");
    let started = Instant::now();
    while started.elapsed()
        < if chosen.is_empty() {
            WARM_UP
        } else {
            WARM_UP / 20
        }
    {
        bench.warm_up().await?;
    }

    macro_rules! run {
        ($($workload:ident),+) => {$(
            if is_chosen(stringify!($workload)) {
                bench.$workload().await?;
            }
        )+};
    }
    run!(
        rows, trend, throughput, year, expected, herd, latest, tiles, exports, fleet
    );
    if is_chosen("panels") {
        panels::run().await?;
    }
    if is_chosen("dashboard") {
        dashboard::run().await?;
    }
    if is_chosen("formulas") {
        formulas::run().await?;
    }
    if is_chosen("faults") {
        formulas::faults().await?;
    }
    estate::run(is_chosen).await?;
    if is_chosen("reports") {
        reports::run().await?;
    }
    if is_chosen("rollup") {
        archive::rollups().await?;
    }
    if is_chosen("archive") {
        archive::run().await?;
    }
    if is_chosen("expired") {
        expired::run().await?;
    }
    if is_chosen("tenants") {
        tenants::run().await?;
    }
    if is_chosen("crowd") {
        crowd::run().await?;
    }
    Ok(())
}

//! A formula and a cost against the request for their inputs, and the list of faults against a snapshot.

use anyhow::Result;
use futures::FutureExt;

use crate::dashboard::compare;
use crate::estate::{self, LARGE, METERS, ROOMS};
use crate::measure::{Target, race, report};
use crate::seed::{DAY, FEBRUARY};
use crate::services::Service;

const FLAGS: [&str; 6] = [
    "--cache-mb",
    "0",
    "--points",
    concat!(env!("CARGO_MANIFEST_DIR"), "/benches/cluster/points.csv"),
    "--config",
    concat!(env!("CARGO_MANIFEST_DIR"), "/benches/cluster/tariffs.toml"),
];

pub async fn run() -> Result<()> {
    let path = |route: &str, days: i64| {
        format!(
            "/v1/sites/S0000/{route}&from={FEBRUARY}&to={}",
            FEBRUARY + days * DAY
        )
    };
    let timed = async |service: &Service, work: String, inputs: String, ours: String| {
        compare(
            service,
            &work,
            ("its inputs", &inputs),
            &ours,
            Target::AtMost(1.3),
        )
        .await
    };
    let (meters, rooms) = (
        Service::trendgate_on(estate::seeded(&METERS).await?, &FLAGS).await?,
        Service::trendgate_on(estate::seeded(&ROOMS).await?, &FLAGS).await?,
    );
    for (size, days) in [("a day", 1), ("28 days", 28)] {
        let (use_of, mean_of) = (
            |query: &str| path(&format!("aggregates?step=1d&agg=auto&{query}"), days),
            |query: &str| path(&format!("aggregates?step=1h&agg=mean&{query}"), days),
        );
        timed(
            &meters,
            format!("A meter less 10 submeters, for {size}"),
            use_of("point=M00001.KWH&match=M0001?.KWH"),
            use_of("point=REST"),
        )
        .await?;
        timed(
            &rooms,
            format!("A difference of two temperatures, for {size}"),
            mean_of("point=M00001.TEMP&point=M00002.TEMP"),
            mean_of("point=DT"),
        )
        .await?;
        timed(
            &meters,
            format!("The cost of 100 meters, for {size}"),
            use_of("match=M001??.KWH"),
            path("aggregates?step=1d&agg=cost&match=M001??.KWH", days),
        )
        .await?;
    }
    Ok(())
}

/// Every one of these meters has long been silent, so the list is as long as it can be.
pub async fn faults() -> Result<()> {
    let service = Service::trendgate_on(estate::seeded(&LARGE).await?, &FLAGS[..2]).await?;
    // The service checks each old value against its readings once, a hundred at a time.
    while !service.json("/v1/sites/S0000/latest").await?["hint"].is_null() {}
    let without_habits = Service::trendgate_on(
        LARGE.keyspace,
        &[&FLAGS[..2], &["--rollup-keyspace", "none"]].concat(),
    )
    .await?;
    while !without_habits.json("/v1/sites/S0000/latest").await?["hint"].is_null() {}
    for (work, query) in [
        ("The faults of 20,000 points, all of them silent", "any"),
        ("The same, with none of the kind", "stuck"),
    ] {
        let path = format!("/v1/latest?site=*&fault={query}");
        let [snapshot, faults] = race(
            21,
            [
                &|| without_habits.fetch_anew("/v1/latest?site=*").boxed_local(),
                &|| service.fetch_anew(&path).boxed_local(),
            ],
        )
        .await?;
        report(
            work,
            ("their snapshot with no habits", snapshot),
            faults,
            "ms",
            Target::AtMost(2.0),
        );
    }
    Ok(())
}

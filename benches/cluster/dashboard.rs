//! A dashboard's panels against a trend of the same readings, and a stream's cost to the cluster.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use futures::future::try_join_all;
use futures::{FutureExt, StreamExt, TryStreamExt, stream};
use scylla::client::session_builder::SessionBuilder;

use crate::measure::{Target, race, report};
use crate::seed::{DAY, POINTS, YEAR};
use crate::services::{ROLLUPS, Service, node};

const SUBSCRIBERS: usize = 2_000;
const POLL: Duration = Duration::from_secs(2);
const COUNTED_POLLS: u32 = 10;

pub async fn compare(
    service: &Service,
    work: &str,
    (name, baseline): (&str, &str),
    path: &str,
    target: Target,
) -> Result<()> {
    let [baseline, ours] = race(
        41,
        [&|| service.fetch_anew(baseline).boxed_local(), &|| {
            service.fetch_anew(path).boxed_local()
        }],
    )
    .await?;
    report(work, (name, baseline), ours, "ms", target);
    Ok(())
}

async fn panels() -> Result<()> {
    let service = Service::trendgate(&[&ROLLUPS[..], &["--cache-mb", "0"]].concat()).await?;
    for (size, points, days) in [
        ("a day of one point", 1, 1),
        ("a week of 10 points", POINTS, 7),
    ] {
        let names = String::from_iter((0..points).map(|point| format!("&point=L3-Z0{point}.CO2")));
        let path = |route: &str, days_before: i64| {
            let from = YEAR + 14 * DAY;
            format!(
                "/v1/sites/HQ/{route}{names}&from={}&to={}",
                from - days_before * DAY,
                from + days * DAY
            )
        };
        let trend = path("trend?width=700", 0);
        for (panel, route) in [
            ("States", "states?width=700"),
            ("Time in a state", "aggregates?step=1d&agg=hours_in:600"),
            (
                "A histogram",
                "aggregates?step=all&agg=histogram:400:1400:10",
            ),
            ("A band", "aggregates?width=700&agg=min,mean,max"),
        ] {
            compare(
                &service,
                &format!("{panel} of {size}"),
                ("its trend", &trend),
                &path(route, 0),
                Target::AtMost(1.5),
            )
            .await?;
        }
        let compared = path(
            &format!("aggregates?width=700&agg=auto&compare=-{days}d"),
            0,
        );
        compare(
            &service,
            &format!("A comparison of {size}"),
            ("both ranges' trend", &path("trend?width=1400", days)),
            &compared,
            Target::AtMost(1.5),
        )
        .await?;
    }
    Ok(())
}

/// These have no readings to draw. Their walk is shared, so the caches are on.
async fn lists() -> Result<()> {
    let service = Service::trendgate(&[]).await?;
    for (size, site) in [("10", "HQ"), ("20,000", "Campus")] {
        let own = format!("/v1/sites/{site}/latest");
        compare(
            &service,
            &format!("`/v1/latest` of {size} points"),
            ("the site's own", &own),
            &format!("/v1/latest?site={site}"),
            Target::AtMost(1.5),
        )
        .await?;
    }
    let table = "/v1/tables/device_events";
    for (size, keys) in [
        (
            "one vehicle",
            format!("&key.device_id={}", crate::seed::vehicle(0)),
        ),
        ("2,000 vehicles", String::new()),
    ] {
        let series = format!("{table}/series?limit=2000{keys}");
        let latest = format!("{table}/latest?{keys}");
        service.fetch(&series).await?;
        let [series, latest] = race(
            11,
            [&|| service.fetch_anew(&series).boxed_local(), &|| {
                service.fetch_anew(&latest).boxed_local()
            }],
        )
        .await?;
        report(
            &format!("A table's `/latest` of {size}"),
            ("its `/series`", series),
            latest,
            "ms",
            Target::None,
        );
    }
    Ok(())
}

async fn until(response: &mut reqwest::Response, words: &str) -> Result<()> {
    let mut text = String::new();
    while !text.contains(words) {
        text += str::from_utf8(&response.chunk().await?.context("a stream ended")?)?;
    }
    Ok(())
}

/// The cluster's reads over some polls, and the milliseconds until the last subscriber has a write.
async fn follow(subscribers: usize) -> Result<(f64, f64)> {
    let service = Service::trendgate(&[]).await?;
    let session = SessionBuilder::new()
        .known_node(node())
        .use_keyspace("bench", false)
        .build()
        .await?;
    let write = async || {
        let value = fastrand::u32(1_000_000..);
        let insert = "INSERT INTO latest_by_site (site, point_id, ts, value) VALUES ('Live', 'P0', toTimestamp(now()), ?)";
        session
            .query_unpaged(insert, (f64::from(value),))
            .await
            .map(|_| value.to_string())
    };
    let first = write().await?;
    let open = async |_| {
        let mut response = service.send("/v1/stream?site=Live").await?;
        until(&mut response, &first).await.map(|()| response)
    };
    let mut streams: Vec<_> = stream::iter(0..subscribers)
        .map(open)
        .buffered(64)
        .try_collect()
        .await?;
    let before = service.cluster_reads().await?;
    tokio::time::sleep(POLL * COUNTED_POLLS).await;
    let reads = service.cluster_reads().await? - before;
    // The first wait ends just after a poll, which is the worst time for the second write.
    let mut waited = Duration::ZERO;
    for _ in 0..2 {
        let (value, written) = (write().await?, Instant::now());
        try_join_all(streams.iter_mut().map(|response| until(response, &value))).await?;
        waited = waited.max(written.elapsed());
    }
    Ok((reads, waited.as_secs_f64() * 1e3))
}

pub async fn run() -> Result<()> {
    panels().await?;
    lists().await?;
    let ((one, _), (many, millis)) = (follow(1).await?, follow(SUBSCRIBERS).await?);
    report(
        "2,000 subscribers of one site, for 10 polls",
        ("one", one),
        many,
        "reads",
        Target::AtMost(1.1),
    );
    report(
        "Until the last of them has a write",
        ("a poll and 500 ms", POLL.as_secs_f64() * 1e3 + 500.0),
        millis,
        "ms",
        Target::AtMost(1.0),
    );
    Ok(())
}

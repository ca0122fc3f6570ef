//! What judging a meter costs, and how soon too large a report is refused.

use anyhow::{Result, ensure};
use futures::FutureExt;

use crate::measure::{Target, millis, race, report};
use crate::seed::{self, DAY, YEAR};
use crate::services::{ROLLUPS, Service};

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
    seed::seed_a_meter()?;
    one_meters_year().await?;
    refuse_percentile().await
}

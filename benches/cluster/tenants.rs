//! One tenant's tiles while another floods the service, and what a token costs.

use std::cell::Cell;
use std::time::Duration;

use anyhow::Result;
use futures::FutureExt;
use futures::future::join_all;
use jsonwebtoken::{EncodingKey, Header};
use serde_json::json;

use crate::measure::{Target, millis, quantile, race, report};
use crate::seed::{DAY, POINTS, YEAR};
use crate::services::{ROLLUPS, Service, size_of_body};

const SECRET: &str = "only for the benchmark, and 32 bytes";
const TILES: usize = 1_000;
const PAUSE_BETWEEN_TILES: Duration = Duration::from_millis(10);
/// Each is more than the default limit.
const FLOODING_REQUESTS: usize = 300;
const FLOODING_EXPORTS: usize = 20;
const FLOODING_STREAMS: usize = 5_100;
const RETRY_AFTER: Duration = Duration::from_secs(2);

fn token(name: &str) -> Result<String> {
    let claims =
        json!({"sub": name, "sites": ["HQ"], "exp": chrono::Utc::now().timestamp() + 3_600});
    Ok(jsonwebtoken::encode(
        &Header::default(),
        &claims,
        &EncodingKey::from_secret(SECRET.as_bytes())?,
    )?)
}

/// Each is of another day and point. Any that fails ends the run.
async fn tiles_p99(service: &Service, token: &str) -> Result<f64> {
    let mut times = Vec::new();
    for tile in 0..TILES {
        let from = YEAR + (tile % 360) as i64 * DAY;
        let path = format!(
            "/v1/sites/HQ/trend?point=L3-Z0{}.CO2&from={from}&to={}&width=200&access_token={token}",
            tile % 7,
            from + DAY
        );
        times.push(millis(service.fetch(&path)).await?);
        tokio::time::sleep(PAUSE_BETWEEN_TILES).await;
    }
    Ok(quantile(&times, 0.99))
}

/// It never ends by itself. A caller that is refused waits as it is told.
async fn flood(url: &str, token: &str, answered: &Cell<usize>) {
    let Ok(client) = reqwest::Client::builder().no_proxy().build() else {
        return;
    };
    let fetch = async |path: &str| {
        size_of_body(
            client
                .get(format!("{url}{path}"))
                .send()
                .await?
                .error_for_status()?,
        )
        .await
    };
    let points = String::from_iter((0..POINTS).map(|point| format!("point=L3-Z0{point}.CO2&")));
    let path = |route: &str, days: i64| {
        format!(
            "/v1/sites/HQ/{route}&{points}from={YEAR}&to={}&access_token={token}",
            YEAR + days * DAY
        )
    };
    let (request, export) = (path("trend?width=700", 7), path("readings?format=csv", 365));
    let stream = format!("/v1/stream?site=HQ&access_token={token}");
    let kinds = [
        (&request, FLOODING_REQUESTS),
        (&export, FLOODING_EXPORTS),
        (&stream, FLOODING_STREAMS),
    ];
    let caller = async |path: &String| loop {
        match fetch(path).await {
            Ok(_) if *path == request => answered.set(answered.get() + 1),
            _ => tokio::time::sleep(RETRY_AFTER).await,
        }
    };
    join_all(
        kinds
            .into_iter()
            .flat_map(|(path, count)| std::iter::repeat_n(path, count))
            .map(caller),
    )
    .await;
}

pub async fn run() -> Result<()> {
    rlimit::increase_nofile_limit(u64::MAX)?;
    let folder = tempfile::tempdir()?;
    let config = folder.path().join("config.toml");
    std::fs::write(folder.path().join("secret"), SECRET)?;
    std::fs::write(&config, "[tokens]\nsecret_file = \"secret\"\n")?;
    let config = config.to_string_lossy();
    let service =
        Service::trendgate(&[&ROLLUPS[..], &["--cache-mb", "0", "--config", &config]].concat())
            .await?;
    let (modest, greedy) = (token("modest")?, token("greedy")?);

    let open = Service::trendgate(&[]).await?;
    let with_token = format!("/v1/tables?access_token={modest}");
    let [without, with] = race(
        2_001,
        [&|| open.fetch("/v1/tables").boxed_local(), &|| {
            service.fetch(&with_token).boxed_local()
        }],
    )
    .await?;
    report(
        "What a token adds to a repeated request",
        ("allowed", 100.0),
        (with - without) * 1e3,
        "µs",
        Target::AtMost(1.0),
    );

    tiles_p99(&service, &modest).await?;
    let quiet = tiles_p99(&service, &modest).await?;
    // The flood has a thread of its own, so that the tiles do not wait for it in this client.
    let (stop, stopped) = tokio::sync::oneshot::channel::<()>();
    let url = service.url.clone();
    let flooder = std::thread::spawn(move || {
        let answered = Cell::new(0);
        let until_stopped = async {
            tokio::select! { () = flood(&url, &greedy, &answered) => {} _ = stopped => {} }
        };
        tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?
            .block_on(until_stopped);
        anyhow::Ok(answered.get())
    });
    tokio::time::sleep(2 * RETRY_AFTER).await;
    let crowded = tiles_p99(&service, &modest).await?;
    drop(stop);
    let answered = flooder
        .join()
        .map_err(|_| anyhow::anyhow!("the flood panicked"))??;
    let work =
        format!("A tenant's tile p99, cache off, while another floods and gets {answered} charts");
    report(&work, ("quiet", quiet), crowded, "ms", Target::AtMost(3.0));
    Ok(())
}

//! Everyday charts, against VictoriaMetrics on the same readings.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use futures::FutureExt;
use serde_json::Value;

use crate::chart_data::{self, KEYSPACE, MINUTE};
use crate::measure::{Target, Work, median, race, report, sustain};
use crate::seed::{DAY, HOUR, YEAR};
use crate::services::Service;
use crate::victoria::Victoria;

const PEER: &str = "VictoriaMetrics";
const ROUNDS: usize = 41;
const CONNECTIONS: usize = 32;

#[derive(Clone, Copy)]
enum Kind {
    /// Of this many pixels.
    Trend(usize),
    DailyP95,
    /// `max_over_time`, through Prometheus's API on both sides.
    Panel,
    /// Of the days of Asia/Kolkata.
    LocalMaxima,
}

#[derive(Clone, Copy)]
struct Chart {
    site: &'static str,
    /// It names this many of the site's points.
    points: usize,
    /// With none, it ends now.
    from: Option<i64>,
    days: i64,
    kind: Kind,
    /// Of a column or a window.
    step: i64,
    is_cached: bool,
}

impl Chart {
    fn of(site: &'static str, days: i64, kind: Kind, step: i64) -> Self {
        Self {
            site,
            points: 10,
            from: Some(YEAR),
            days,
            kind,
            step,
            is_cached: false,
        }
    }

    fn names(&self) -> impl Iterator<Item = String> {
        (0..self.points).map(|number| format!("P{number}"))
    }

    fn range(&self) -> (i64, i64) {
        let from = self
            .from
            .unwrap_or_else(|| chrono::Utc::now().timestamp_millis() - self.days * DAY);
        (from, from + self.days * DAY)
    }

    fn ours(&self) -> String {
        let (from, to) = self.range();
        let points = String::from_iter(self.names().map(|name| format!("&point={name}")));
        let route = match self.kind {
            Kind::Trend(width) => format!("trend?width={width}"),
            Kind::DailyP95 => "aggregates?step=1d&agg=p95".to_owned(),
            Kind::LocalMaxima => "aggregates?step=1d&agg=max&tz=Asia/Kolkata".to_owned(),
            Kind::Panel => return self.promql("max_over_time("),
        };
        format!(
            "/v1/sites/{}/{route}{points}&from={from}&to={to}",
            self.site
        )
    }

    fn theirs(&self) -> String {
        let path = self.promql(match self.kind {
            Kind::Trend(_) => "rollup_candlestick(",
            Kind::DailyP95 => "quantile_over_time(0.95,",
            Kind::Panel | Kind::LocalMaxima => "max_over_time(",
        });
        if self.is_cached {
            path
        } else {
            path + "&nocache=1"
        }
    }

    /// A window of PromQL includes its end, so it ends a millisecond early to match one of ours.
    fn promql(&self, function: &str) -> String {
        let (from, to) = self.range();
        let early = i64::from(!matches!(self.kind, Kind::Panel));
        let [start, end, step] =
            [from + self.step - early, to - early, self.step].map(|millis| millis as f64 / 1e3);
        let points = Vec::from_iter(self.names()).join("|");
        let selector = format!("reading{{site=\"{}\",point=~\"{points}\"}}", self.site);
        format!(
            "/api/v1/query_range?query={function}{selector}[{step}s])&start={start}&end={end}&step={step}"
        )
    }
}

/// The charts that have a target, as a share of the peer's time.
fn everyday_charts() -> [(&'static str, Chart, f64); 7] {
    let trend = |site, days, width, step| Chart::of(site, days, Kind::Trend(width), step);
    [
        (
            "A week of 10 one-minute points, 700 pixels",
            trend("HQ", 7, 700, 15 * MINUTE),
            0.5,
        ),
        (
            "30 days of them, 1,500 pixels",
            trend("HQ", 30, 1_500, 30 * MINUTE),
            0.5,
        ),
        (
            "Each of those days' p95",
            Chart::of("HQ", 30, Kind::DailyP95, DAY),
            0.5,
        ),
        (
            "The week in PromQL, as `max_over_time` at 15 minutes",
            Chart::of("HQ", 7, Kind::Panel, 15 * MINUTE),
            0.7,
        ),
        (
            "Three days of a one-second point",
            Chart {
                points: 1,
                ..trend("Plant", 3, 1_000, 5 * MINUTE)
            },
            1.0,
        ),
        (
            "The last day of a one-second point, refreshed, caches on",
            Chart {
                points: 1,
                from: None,
                is_cached: true,
                ..trend("LivePlant", 1, 1_000, 2 * MINUTE)
            },
            1.0,
        ),
        (
            "A year of one point",
            Chart {
                points: 1,
                ..trend("HQ", 365, 1_000, 12 * HOUR)
            },
            0.5,
        ),
    ]
}

fn other_charts() -> [(&'static str, Chart); 11] {
    let trend = |site, days, width, step| Chart::of(site, days, Kind::Trend(width), step);
    let last_week = Chart {
        from: None,
        ..trend("LiveHQ", 7, 700, 15 * MINUTE)
    };
    [
        ("The week at 200 pixels", trend("HQ", 7, 200, HOUR)),
        (
            "The week at 3,000 pixels",
            trend("HQ", 7, 3_000, 5 * MINUTE),
        ),
        (
            "The week of one point",
            Chart {
                points: 1,
                ..trend("HQ", 7, 700, 15 * MINUTE)
            },
        ),
        (
            "A week of 200 five-minute points",
            Chart {
                points: 200,
                ..trend("Floor", 7, 700, 15 * MINUTE)
            },
        ),
        ("A week of 10 points that ends now", last_week),
        (
            "The same, caches on",
            Chart {
                is_cached: true,
                ..last_week
            },
        ),
        (
            "30 days' maxima of 10 points at +05:30",
            Chart {
                from: Some(YEAR + DAY - 330 * MINUTE),
                ..Chart::of("HQ", 30, Kind::LocalMaxima, DAY)
            },
        ),
        (
            "30 days of 10 points that report on change",
            trend("OnChange", 30, 1_500, 30 * MINUTE),
        ),
        (
            "The same, caches on",
            Chart {
                is_cached: true,
                ..trend("OnChange", 30, 1_500, 30 * MINUTE)
            },
        ),
        (
            "30 days of 10 four-hourly points",
            trend("Sparse", 30, 1_500, 30 * MINUTE),
        ),
        (
            "30 days of a one-second point",
            Chart {
                points: 1,
                ..trend("Plant", 30, 1_000, HOUR)
            },
        ),
    ]
}

/// The figures of Prometheus's answer, series after series.
fn promql_figures(answer: &Value) -> Result<Vec<f64>> {
    let series = answer["data"]["result"].as_array().context("no result")?;
    let samples = series
        .iter()
        .filter_map(|series| series["values"].as_array())
        .flatten();
    samples
        .map(|sample| Ok(sample[1].as_str().context("no value")?.parse()?))
        .collect()
}

fn our_figures(answer: &Value, member: &str) -> Result<Vec<f64>> {
    let series = answer["series"].as_array().context("no series")?;
    Ok(series
        .iter()
        .filter_map(|series| series[member].as_array())
        .flatten()
        .filter_map(Value::as_f64)
        .collect())
}

struct Contenders {
    cold: Service,
    warm: Service,
    victoria: Victoria,
}

impl Contenders {
    fn ours(&self, chart: &Chart) -> &Service {
        if chart.is_cached {
            &self.warm
        } else {
            &self.cold
        }
    }

    /// Windows must agree one by one. The two sides choose a trend's points differently, so only its peak must.
    async fn check_answers_agree(&self, chart: &Chart) -> Result<()> {
        let answer = self.ours(chart).json(&chart.ours()).await?;
        let mut theirs = promql_figures(&self.victoria.service.json(&chart.theirs()).await?)?;
        let peak = |figures: Vec<f64>| Vec::from_iter(figures.into_iter().reduce(f64::max));
        let ours = match chart.kind {
            Kind::Trend(_) => {
                ensure!(answer["step_ms"] == chart.step, "the columns differ");
                theirs = peak(theirs);
                peak(our_figures(&answer, "value")?)
            }
            Kind::DailyP95 => our_figures(&answer, "p95")?,
            Kind::LocalMaxima => our_figures(&answer, "max")?,
            Kind::Panel => promql_figures(&answer)?,
        };
        let are_close = ours
            .iter()
            .zip(&theirs)
            .all(|(ours, theirs)| (ours - theirs).abs() < 1e-6);
        ensure!(
            !ours.is_empty() && ours.len() == theirs.len() && are_close,
            "the answers to {} differ",
            chart.ours()
        );
        let raw = self.cold.json(&(chart.ours() + "&source=raw")).await?;
        let is_as_raw = ["series", "data"]
            .iter()
            .all(|member| answer[member] == raw[member]);
        ensure!(
            is_as_raw || chart.from.is_none(),
            "raw rows give another answer to {}",
            chart.ours()
        );
        Ok(())
    }

    async fn time(&self, work: &str, chart: &Chart, target: Target) -> Result<()> {
        self.check_answers_agree(chart).await?;
        let theirs: Work =
            &|| async { self.victoria.service.fetch_anew(&chart.theirs()).await }.boxed_local();
        let ours: Work =
            &|| async { self.ours(chart).fetch_anew(&chart.ours()).await }.boxed_local();
        let [theirs, ours] = race(ROUNDS, [theirs, ours]).await?;
        report(work, (PEER, theirs), ours, "ms", target);
        Ok(())
    }

    /// The peer's rate, and ours.
    async fn rates(&self, chart: &Chart, rounds: usize) -> Result<[f64; 2]> {
        let contenders: [Work; 2] = [
            &|| async { self.victoria.service.fetch(&chart.theirs()).await }.boxed_local(),
            &|| async { self.ours(chart).fetch(&chart.ours()).await }.boxed_local(),
        ];
        let mut rates = [Vec::new(), Vec::new()];
        for turn in (0..2).cycle().take(2 * rounds) {
            let started = Instant::now();
            let requests = sustain(CONNECTIONS, Duration::from_secs(1), contenders[turn])
                .await?
                .len();
            rates[turn].push(requests as f64 / started.elapsed().as_secs_f64());
        }
        Ok(rates.map(|rates| median(&rates)))
    }

    async fn time_without_rollup(&self, work: &str, chart: &Chart) -> Result<()> {
        let theirs: Work =
            &|| async { self.victoria.service.fetch_anew(&chart.theirs()).await }.boxed_local();
        let raw: Work = &|| {
            async {
                self.ours(chart)
                    .fetch_anew(&(chart.ours() + "&source=raw"))
                    .await
            }
            .boxed_local()
        };
        let [theirs, raw] = race(7, [theirs, raw]).await?;
        report(
            &format!("{work}, from raw rows"),
            (PEER, theirs),
            raw,
            "ms",
            Target::None,
        );
        Ok(())
    }
}

/// The same number of columns over ten times the rows, from seals.
async fn growth() -> Result<()> {
    let service = Service::trendgate_on(KEYSPACE, &["--cache-mb", "0"]).await?;
    let chart = |days, width| {
        Chart {
            points: 1,
            ..Chart::of("Plant", days, Kind::Trend(width), 0)
        }
        .ours()
    };
    let (small, large) = (chart(3, 1_500), chart(30, 1_500));
    let [small_ms, large_ms] = race(
        21,
        [&|| service.fetch_anew(&small).boxed_local(), &|| {
            service.fetch_anew(&large).boxed_local()
        }],
    )
    .await?;
    report(
        "A trend of 2,592,000 sealed rows",
        ("259,200 rows", small_ms),
        large_ms,
        "ms",
        Target::AtMost(11.0),
    );
    sustain(CONNECTIONS, Duration::from_secs(3), &|| {
        service.fetch(&large).boxed_local()
    })
    .await?;
    report(
        "Peak memory with that on 32 connections",
        ("the budget", 977.0),
        service.peak_mib()?,
        "MiB",
        Target::AtMost(1.0),
    );
    Ok(())
}

fn disk_use(victoria: &Victoria, readings: usize) -> Result<()> {
    let each = |bytes: u64| bytes as f64 / readings as f64;
    let theirs = (PEER, each(victoria.disk_bytes()?));
    let tables: [(&str, &[&str]); 3] = [
        ("raw rows", &["readings_by_point_day"]),
        ("seals", &["sealed_days"]),
        ("rollups and packs", &["hourly_rollups", "packed_rollups"]),
    ];
    for (what, tables) in tables {
        report(
            &format!("Disk for a reading, {what}"),
            theirs,
            each(chart_data::disk_bytes(tables)?),
            "bytes",
            Target::None,
        );
    }
    Ok(())
}

pub async fn run() -> Result<()> {
    let victoria = Victoria::start().await?;
    let (readings, fed_until) = chart_data::feed(&victoria).await?;
    let contenders = Contenders {
        cold: Service::trendgate_on(KEYSPACE, &["--cache-mb", "0"]).await?,
        warm: Service::trendgate_on(KEYSPACE, &[]).await?,
        victoria,
    };
    tokio::select! {
    outcome = compare(&contenders) => outcome?,
    failure = chart_data::keep_reporting(&contenders.victoria, fed_until) => failure?,
    }
    growth().await?;
    disk_use(&contenders.victoria, readings)
}

async fn compare(contenders: &Contenders) -> Result<()> {
    // This warms the JVM.
    for (_, chart, _) in everyday_charts() {
        contenders.rates(&chart, 4).await?;
    }
    for (work, chart, target) in everyday_charts() {
        contenders
            .time(work, &chart, Target::AtMost(target))
            .await?;
        let [theirs, ours] = contenders.rates(&chart, 3).await?;
        report(
            "The same on 32 connections",
            (PEER, theirs),
            ours,
            "a second",
            Target::None,
        );
    }
    for (work, chart) in other_charts() {
        contenders.time(work, &chart, Target::None).await?;
    }
    for (work, chart, _) in everyday_charts() {
        contenders.time_without_rollup(work, &chart).await?;
    }
    Ok(())
}

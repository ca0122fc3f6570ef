//! The workloads. Each prints its lines of the table.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use futures::FutureExt;
use futures::future::try_join_all;
use serde_json::Value;

use crate::floor::{Floor, Read};
use crate::measure::{Target, Work, median, millis, quantile, race, report, sustain};
use crate::seed::{CAMPUS_POINTS, DAY, DECEMBER, POINTS, VEHICLES, YEAR, vehicle};
use crate::services::{ROLLUPS, Service};

const CACHE_OFF: [&str; 2] = ["--cache-mb", "0"];
const CONNECTIONS: usize = 32;
const LOCAL_MONTHS: &str = "/v1/sites/HQ/aggregates?point=L3-Z00.CO2&from=2025-01-01&to=2026-01-01&step=1mo&tz=Europe/Berlin&agg=mean,max";

pub struct Bench {
    floor: Floor,
    python: Service,
    /// Cache off, no rollups.
    cold: Service,
    /// Cache off, with rollups.
    rolled: Service,
    /// Cache on, with rollups.
    warm: Service,
}

/// The floor's read of the year's first days, and the same as a path.
fn readings(route: &str, points: usize, days: i64) -> (Read, String) {
    let time = |millis: i64| {
        chrono::DateTime::from_timestamp_millis(millis)
            .unwrap_or_default()
            .format("%FT%TZ")
    };
    let names: String = (0..points)
        .map(|point| format!("&point=L3-Z0{point}.CO2"))
        .collect();
    let read = Read::Readings {
        points: 0..points,
        days: YEAR / DAY..YEAR / DAY + days,
    };
    (
        read,
        format!(
            "/v1/sites/HQ/{route}&from={}&to={}{names}",
            time(YEAR),
            time(YEAR + days * DAY)
        ),
    )
}

impl Bench {
    pub async fn start(floor: Floor) -> Result<Self> {
        let cold = Service::trendgate(&CACHE_OFF).await?;
        let rolled = Service::trendgate(&[CACHE_OFF, ROLLUPS].concat()).await?;
        Ok(Self {
            floor,
            python: Service::python().await?,
            cold,
            rolled,
            warm: Service::trendgate(&ROLLUPS).await?,
        })
    }

    pub async fn check_answers_agree(&self) -> Result<()> {
        let (read, path) = readings("readings?limit=100000", 1, 30);
        let rows = async |service: &Service| {
            anyhow::Ok(
                service.json(&path).await?["rows"]
                    .to_string()
                    .replace(".000Z", "Z"),
            )
        };
        let expected = rows(&self.python).await?;
        ensure!(
            expected.matches("\"ts\"").count() == self.floor.read(&read).await?,
            "the floor reads other rows"
        );
        for service in [&self.cold, &self.warm, &self.warm] {
            ensure!(
                rows(service).await? == expected,
                "trendgate and the Python service disagree"
            );
        }
        let (read, path) = readings("trend?", 1, 365);
        let raw = self.cold.json(&path).await?;
        ensure!(
            raw["stats"]["rows_read"] == self.floor.read(&read).await?,
            "the floor reads other rows"
        );
        for service in [&self.rolled, &self.warm, &self.warm] {
            ensure!(
                service.json(&path).await?["series"] == raw["series"],
                "rollups change the trend"
            );
        }
        let maxima = async |service: &Service| {
            anyhow::Ok(service.json(LOCAL_MONTHS).await?["series"][0]["max"].take())
        };
        ensure!(
            maxima(&self.rolled).await? == maxima(&self.cold).await?,
            "rollups change the months"
        );
        Ok(())
    }

    pub async fn warm_up(&self) -> Result<()> {
        for read in [
            readings("", POINTS, 30).0,
            Read::Latest("Campus"),
            Read::Events {
                days: DECEMBER / DAY..DECEMBER / DAY + 30,
            },
        ] {
            self.floor.read(&read).await?;
        }
        self.cold.fetch(&readings("trend?", POINTS, 10).1).await?;
        self.rolled
            .fetch(&readings("trend?", POINTS, 365).1)
            .await
            .map(drop)
    }

    /// The floor's and a service's median times.
    async fn against_floor(
        &self,
        rounds: usize,
        read: &Read,
        service: &Service,
        path: &str,
    ) -> Result<[f64; 2]> {
        race(
            rounds,
            [&|| self.floor.read(read).boxed_local(), &|| {
                service.fetch_anew(path).boxed_local()
            }],
        )
        .await
    }

    pub async fn rows(&self) -> Result<()> {
        let (read, path) = readings("readings?limit=100000", 1, 30);
        let floor: Work = &|| self.floor.read(&read).boxed_local();
        let [floor, python, cold] = race(
            61,
            [
                floor,
                &|| self.python.fetch_anew(&path).boxed_local(),
                &|| self.cold.fetch_anew(&path).boxed_local(),
            ],
        )
        .await?;
        report(
            "30 days of one point as JSON rows, cache off",
            ("floor", floor),
            cold,
            "ms",
            Target::AtMost(1.15),
        );
        report("The same", ("Python", python), cold, "ms", Target::None);
        Ok(())
    }

    pub async fn trend(&self) -> Result<()> {
        let (read, path) = readings("trend?", POINTS, 30);
        let [floor, cold] = self.against_floor(21, &read, &self.cold, &path).await?;
        report(
            "30-day trend of 10 points, no rollups, cache off",
            ("floor", floor),
            cold,
            "ms",
            Target::AtMost(1.1),
        );
        Ok(())
    }

    pub async fn throughput(&self) -> Result<()> {
        let (read, path) = readings("readings?limit=100000", 1, 1);
        let contenders: [Work; 4] = [
            &|| self.floor.read(&read).boxed_local(),
            &|| self.python.fetch(&path).boxed_local(),
            &|| self.cold.fetch(&path).boxed_local(),
            &|| self.warm.fetch(&path).boxed_local(),
        ];
        let mut rates = [const { Vec::new() }; 4];
        let mut served = [0.0; 4];
        let cpu_before = [self.python.cpu_seconds()?, self.cold.cpu_seconds()?];
        for turn in (0..4).cycle().take(4 * 7) {
            let started = Instant::now();
            let requests = sustain(CONNECTIONS, Duration::from_millis(1_500), contenders[turn])
                .await?
                .len() as f64;
            rates[turn].push(requests / started.elapsed().as_secs_f64());
            served[turn] += requests * 1_440.0;
        }
        let [floor, python, cold, warm] = rates.map(|rates| median(&rates));
        report(
            "One day as JSON on 32 connections, cache off",
            ("floor", floor),
            cold,
            "a second",
            Target::AtLeast(0.85),
        );
        report(
            "The same",
            ("Python", python),
            cold,
            "a second",
            Target::None,
        );
        report(
            "The same, warm",
            ("floor", floor),
            warm,
            "a second",
            Target::AtLeast(15.0),
        );
        let of_python = (self.python.cpu_seconds()? - cpu_before[0]) / served[1] * 1e9;
        let of_trendgate = (self.cold.cpu_seconds()? - cpu_before[1]) / served[2] * 1e9;
        report(
            "Service CPU per row served, cache off",
            ("Python", of_python),
            of_trendgate,
            "ns",
            Target::AtMost(0.14),
        );
        Ok(())
    }

    pub async fn year(&self) -> Result<()> {
        let (read, trend) = readings("trend?", 1, 365);
        let [floor, cold, months, warm] = race(
            31,
            [
                &|| self.floor.read(&read).boxed_local(),
                &|| self.rolled.fetch_anew(&trend).boxed_local(),
                &|| self.rolled.fetch_anew(LOCAL_MONTHS).boxed_local(),
                &|| self.warm.fetch_anew(&trend).boxed_local(),
            ],
        )
        .await?;
        for (work, millis, times) in [
            ("A year's trend from rollups, cache off", cold, 60.0),
            ("The same, warm", warm, 500.0),
            (
                "A year's local months, mean and max, cache off",
                months,
                60.0,
            ),
        ] {
            report(
                work,
                ("floor, raw", floor),
                millis,
                "ms",
                Target::Faster(times),
            );
        }
        Ok(())
    }

    pub async fn expected(&self) -> Result<()> {
        let hours =
            "/v1/sites/HQ/aggregates?point=L3-Z00.CO2&from=2025-01-01&to=2026-01-01&step=1h";
        let alone = "/v1/sites/HQ/expected?point=L3-Z00.CO2&from=2025-12-25&to=2026-01-01";
        let driven = format!("{alone}&driver=L3-Z01.CO2");
        let model = self.rolled.json(&driven).await?["series"][0]["model"].take();
        ensure!(
            model["hours"] == 358 * 24 && model["kind"] != "median",
            "trees did not learn the year"
        );
        let [hours, alone, cold, warm] = race(
            31,
            [
                &|| self.rolled.fetch_anew(hours).boxed_local(),
                &|| self.rolled.fetch_anew(alone).boxed_local(),
                &|| self.rolled.fetch_anew(&driven).boxed_local(),
                &|| self.warm.fetch_anew(&driven).boxed_local(),
            ],
        )
        .await?;
        for (work, millis, target) in [
            (
                "A week's /expected from a year of history, cache off",
                alone,
                Target::AtMost(20.0),
            ),
            ("The same with a driver", cold, Target::AtMost(20.0)),
            ("The same, warm", warm, Target::None),
        ] {
            report(
                work,
                ("the year's hourly /aggregates", hours),
                millis,
                "ms",
                target,
            );
        }
        Ok(())
    }

    /// The reads that so many callers of a new service cause.
    async fn reads_of(callers: usize, path: &str) -> Result<f64> {
        let service = Service::trendgate(&ROLLUPS).await?;
        let before = service.cluster_reads().await?;
        try_join_all((0..callers).map(|_| service.fetch(path))).await?;
        Ok(service.cluster_reads().await? - before)
    }

    pub async fn herd(&self) -> Result<()> {
        let path = readings("trend?source=raw", 1, 30).1;
        let one = Self::reads_of(1, &path).await?;
        let all = Self::reads_of(200, &path).await?;
        report(
            "200 identical requests at once, cold",
            ("one", one),
            all,
            "reads",
            Target::AtMost(1.1),
        );
        Ok(())
    }

    pub async fn latest(&self) -> Result<()> {
        let path = "/v1/sites/Campus/latest";
        ensure!(
            self.cold.json(path).await?["points"]
                .as_array()
                .map(Vec::len)
                == Some(CAMPUS_POINTS),
            "points are missing"
        );
        // The seeded values are all old, so the first snapshots also look for newer readings.
        let read = Read::Latest("Campus");
        let [floor, checking] = self.against_floor(21, &read, &self.cold, path).await?;
        report(
            "Latest for 20,000 stale points, checking 100 each time",
            ("floor", floor),
            checking,
            "ms",
            Target::None,
        );
        for _ in 0..CAMPUS_POINTS / 100 {
            self.cold.fetch(path).await?;
        }
        let [floor, cold] = self.against_floor(61, &read, &self.cold, path).await?;
        report(
            "Latest for 20,000 points, cache off",
            ("floor", floor),
            cold,
            "ms",
            Target::AtMost(1.3),
        );
        Ok(())
    }

    pub async fn tiles(&self) -> Result<()> {
        let (read, export) = readings("readings?format=csv", 1, 365);
        let tile = readings("trend?width=200", 1, 1).1;
        let backgrounds: [Work; 2] = [&|| self.floor.read(&read).boxed_local(), &|| {
            self.cold.fetch(&export).boxed_local()
        }];
        let mut times = [Vec::new(), Vec::new()];
        let duration = Duration::from_secs(4);
        let tiles: Work = &|| self.cold.fetch(&tile).boxed_local();
        for turn in (0..2).cycle().take(2 * 3) {
            times[turn].extend(
                futures::try_join!(
                    sustain(1, duration, tiles),
                    sustain(4, duration, backgrounds[turn])
                )?
                .0,
            );
        }
        let [floor, exports] = times.map(|times| quantile(&times, 0.99));
        report(
            "Tile p99 while four exports run",
            ("beside the floor's reads", floor),
            exports,
            "ms",
            Target::AtMost(3.0),
        );
        Ok(())
    }

    pub async fn exports(&self) -> Result<()> {
        for format in ["csv", "ndjson", "parquet"] {
            let mut figures = Vec::new();
            for days in [35, 350] {
                let service = Service::trendgate(&CACHE_OFF).await?;
                let path = readings(&format!("readings?format={format}"), POINTS, days).1;
                figures.push((millis(service.fetch(&path)).await?, service.peak_mib()?));
            }
            let peak = figures[0].1.max(figures[1].1);
            report(
                &format!("Export of 5,040,000 rows as {format}"),
                ("504,000 rows", figures[0].0),
                figures[1].0,
                "ms",
                Target::AtMost(11.0),
            );
            report(
                "Its peak memory, the higher of the two",
                ("allowed", 100.0),
                peak,
                "MiB",
                Target::AtMost(1.0),
            );
        }
        Ok(())
    }

    pub async fn fleet(&self) -> Result<()> {
        let read = Read::Events {
            days: DECEMBER / DAY..DECEMBER / DAY + 30,
        };
        let range = format!("from={DECEMBER}&to={}", DECEMBER + 30 * DAY);
        let path = format!("/v1/devices/{}/trips?{range}", vehicle(0));
        let length = |list: &Value| list.as_array().map(Vec::len);
        ensure!(
            length(&self.cold.json(&path).await?["trips"]) == Some(30 * 12),
            "trips are missing"
        );
        let [floor, cold] = self.against_floor(31, &read, &self.cold, &path).await?;
        ensure!(
            self.rolled.json(&path).await?["trips"] == self.cold.json(&path).await?["trips"],
            "seals change the trips"
        );
        let [beside, sealed] = self.against_floor(31, &read, &self.rolled, &path).await?;
        report(
            "30 days of one vehicle's trips, from seals, cache off",
            ("floor", beside),
            sealed,
            "ms",
            Target::Faster(3.0),
        );
        report(
            "The same from raw rows",
            ("floor", floor),
            cold,
            "ms",
            Target::AtMost(1.2),
        );

        let ranking = self
            .rolled
            .json(&format!("/v1/fleet/ranking?{range}"))
            .await?;
        ensure!(
            length(&ranking["devices"]) == Some(VEHICLES),
            "vehicles are missing"
        );
        let rows = ranking["stats"]["rows_read"].as_f64().context("no stats")?;
        let work = format!(
            "A month's ranking of 2,000 vehicles, in {:.0} ms",
            ranking["stats"]["elapsed_ms"].as_f64().unwrap_or(f64::NAN)
        );
        report(
            &work,
            ("its summaries", 30.0 * (VEHICLES + 1) as f64),
            rows,
            "rows read",
            Target::AtMost(1.1),
        );

        let now = chrono::Utc::now().timestamp_millis();
        crate::seed::report_positions(now)?;
        let one = Self::reads_of(1, "/v1/fleet/latest").await?;
        let all = Self::reads_of(50, "/v1/fleet/latest").await?;
        report(
            "50 callers of the fleet's positions",
            ("one", one),
            all,
            "reads",
            Target::AtMost(1.0),
        );
        Ok(())
    }
}

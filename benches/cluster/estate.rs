//! Reports of thousands of series, against DuckDB on the archive of the same readings.

use std::cell::RefCell;
use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use anyhow::{Context, Result, ensure};
use futures::FutureExt;

use crate::floor::Floor;
use crate::measure::{Target, median, millis, race, report};
use crate::seed::{DAY, FEBRUARY, flush};
use crate::services::{Service, trendgate_on};

const ROUNDS: usize = 9;
const FLAGS: [&str; 4] = [
    "--cache-mb",
    "0",
    "--points",
    concat!(env!("CARGO_MANIFEST_DIR"), "/benches/cluster/points.csv"),
];

/// Hourly series from February on. Each has readings of its own, and a tenth are dirty.
pub struct Estate {
    pub keyspace: &'static str,
    about: &'static str,
    suffix: &'static str,
    sites: usize,
    points: usize,
    days: i64,
}

pub const METERS: Estate = Estate {
    keyspace: "bench_2000_meters",
    about: "2,000 meters",
    suffix: "KWH",
    sites: 1,
    points: 2_000,
    days: 28,
};
pub const ROOMS: Estate = Estate {
    keyspace: "bench_2000_rooms",
    about: "2,000 temperatures",
    suffix: "TEMP",
    ..METERS
};
pub const LARGE: Estate = Estate {
    keyspace: "bench_20000_meters",
    about: "20,000 meters",
    points: 20_000,
    ..METERS
};
const SITES: Estate = Estate {
    keyspace: "bench_1000_sites",
    about: "1,000 sites of 20 meters",
    sites: 1_000,
    points: 20,
    ..METERS
};
const YEAR: Estate = Estate {
    keyspace: "bench_year_of_meters",
    about: "1,000 meters",
    points: 1_000,
    days: 365,
    ..METERS
};

fn duck() -> Result<Command> {
    let mut command = Command::new(
        std::env::var("BENCH_PYTHON").context("run benches/run, which sets BENCH_PYTHON")?,
    );
    command.args([
        "-B",
        concat!(env!("CARGO_MANIFEST_DIR"), "/benches/python/duck.py"),
    ]);
    Ok(command)
}

pub fn archive_of(keyspace: &str) -> String {
    format!("{}/{keyspace}", env!("CARGO_TARGET_TMPDIR"))
}

/// Loads, rolls up and archives it, unless that has been done. Returns its keyspace.
pub async fn seeded(estate: &Estate) -> Result<&'static str> {
    let run = |arguments: &[&str]| {
        ensure!(
            trendgate_on(estate.keyspace, arguments).status()?.success(),
            "{arguments:?} failed"
        );
        Ok(())
    };
    run(&["init"])?;
    if !Floor::on(estate.keyspace).await?.has_site("S0000").await? {
        let file = tempfile::Builder::new()
            .suffix(".csv")
            .tempfile()?
            .into_temp_path();
        let sizes =
            [estate.sites, estate.points, estate.days as usize].map(|size| size.to_string());
        ensure!(
            duck()?
                .arg(estate.suffix)
                .args(sizes)
                .arg(&file)
                .status()?
                .success(),
            "DuckDB wrote no readings"
        );
        run(&["load", "readings", &file.to_string_lossy()])?;
        run(&["rollup"])?;
        std::fs::remove_dir_all(archive_of(estate.keyspace)).ok();
        run(&["archive", &archive_of(estate.keyspace)])?;
        flush(&[estate.keyspace])?;
    }
    Ok(estate.keyspace)
}

/// A process that stays up, and times each query itself.
pub struct DuckDb(RefCell<(Child, Lines<BufReader<ChildStdout>>)>);

impl DuckDb {
    pub fn start() -> Result<Self> {
        let mut process = duck()?
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let answers = BufReader::new(process.stdout.take().context("no pipe")?).lines();
        Ok(Self(RefCell::new((process, answers))))
    }

    /// Its milliseconds, and its number of rows.
    pub fn time(&self, query: &str) -> Result<(f64, usize)> {
        let (process, answers) = &mut *self.0.borrow_mut();
        writeln!(process.stdin.as_mut().context("no pipe")?, "{query}")?;
        Ok(serde_json::from_str(
            &answers.next().context("DuckDB has ended")??,
        )?)
    }
}

impl Estate {
    fn path(&self, query: &str) -> String {
        format!(
            "/v1/aggregates?site=*&match=*.{}&from={FEBRUARY}&to={}&{query}",
            self.suffix,
            FEBRUARY + self.days * DAY
        )
    }

    /// Ours must have as many figures as DuckDB's has rows.
    async fn against_duckdb(
        &self,
        service: &Service,
        work: &str,
        query: &str,
        sql: &str,
    ) -> Result<()> {
        let rows = format!(
            "read_parquet('{}/readings_by_point_day/*/rows.parquet') WHERE epoch_ms(ts) >= {FEBRUARY} AND epoch_ms(ts) < {}",
            archive_of(self.keyspace),
            FEBRUARY + self.days * DAY
        );
        let (duckdb, path, sql) = (
            DuckDb::start()?,
            self.path(query),
            sql.replace("READINGS", &rows),
        );
        let answer = service.json(&path).await?;
        let count = |list: &str| answer[list].as_array().map_or(0, Vec::len);
        ensure!(
            count("series") * count("ts") == duckdb.time(&sql)?.1,
            "{work}: the answers differ in size"
        );
        let (mut theirs, mut ours) = (Vec::new(), Vec::new());
        for _ in 0..ROUNDS {
            theirs.push(duckdb.time(&sql)?.0);
            ours.push(millis(service.fetch_anew(&path)).await?);
        }
        report(
            &format!("{work}, of {}", self.about),
            ("DuckDB", median(&theirs)),
            median(&ours),
            "ms",
            Target::AtMost(if self.sites > 1 { 3.0 } else { 1.0 }),
        );
        Ok(())
    }

    async fn within(&self, service: &Service, work: &str, query: &str, allowed: f64) -> Result<()> {
        let path = self.path(query);
        let [ours] = race(ROUNDS, [&|| service.fetch_anew(&path).boxed_local()]).await?;
        report(
            &format!("{work}, of {}", self.about),
            ("allowed", allowed),
            ours,
            "ms",
            Target::AtMost(if self.sites > 1 { 3.0 } else { 1.0 }),
        );
        Ok(())
    }

    async fn run(&self) -> Result<()> {
        const USE: &str =
            "(SELECT site, point_id, max(value) - min(value) AS used FROM READINGS GROUP BY ALL)";
        let service = Service::trendgate_on(seeded(self).await?, &FLAGS).await?;
        if self.days > 31 {
            return self
                .within(
                    &service,
                    "A year's months by floor",
                    "step=1mo&agg=increase&combine=sum&by=floor",
                    1_000.0,
                )
                .await;
        }
        if self.suffix == "KWH" {
            let by_floor = format!("SELECT point_id[6], sum(used) FROM {USE} GROUP BY ALL");
            self.against_duckdb(
                &service,
                "A month's totals by floor",
                "step=1mo&agg=increase&combine=sum&by=floor",
                &by_floor,
            )
            .await?;
            self.against_duckdb(
                &service,
                "A month's top ten",
                "step=all&agg=increase&top=10",
                &format!("FROM {USE} ORDER BY used DESC LIMIT 10"),
            )
            .await?;
        }
        if self.suffix == "TEMP" || self.sites > 1 {
            let means = "SELECT floor, day, avg(mean) FROM (SELECT point_id[6] AS floor, epoch_ms(ts) // 86400000 AS day, site, point_id, avg(value) AS mean FROM READINGS GROUP BY ALL) GROUP BY ALL";
            self.against_duckdb(
                &service,
                "Each day's mean by floor",
                "step=1d&agg=mean&combine=mean&by=floor",
                means,
            )
            .await?;
        }
        if self.sites * self.points >= LARGE.points {
            self.within(
                &service,
                "Each one's month as CSV",
                "step=1mo&agg=increase&format=csv",
                2_000.0,
            )
            .await?;
            report(
                "Its peak memory",
                ("the budget", 1_024e6 / 1_048_576.0),
                service.peak_mib()?,
                "MiB",
                Target::AtMost(1.0),
            );
        }
        Ok(())
    }
}

/// `estate` stands for them all.
pub async fn run(is_chosen: impl Fn(&str) -> bool) -> Result<()> {
    for estate in [METERS, ROOMS, LARGE, SITES, YEAR] {
        if is_chosen("estate") || is_chosen(estate.keyspace) {
            estate.run().await?;
        }
    }
    Ok(())
}

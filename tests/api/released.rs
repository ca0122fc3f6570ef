//! What released versions stored must open, and give the answers that they gave.
//!
//! Each folder of `tests/released` was recorded from one release, and is never edited.
//! `docs/development.md` says what it holds.

use std::path::{Path, PathBuf};

use futures::{StreamExt, stream};
use parquet::file::reader::{FileReader, SerializedFileReader};
use serde_json::Value;

use crate::harness::*;

/// Derived rows name the keyspace of their raw rows, and this one stands for the test's own.
const RECORDED_KEYSPACE: &str = "recorded_keyspace";

const ANY_QUALITY: &str = "--good-quality any";
/// Each flag, and the file that it names if the release has one.
const CONFIG_FILES: [(&str, &str); 4] = [
    ("--config", "trendgate.toml"),
    ("--geofences", "zones.geojson"),
    ("--points", "points.csv"),
    ("--vehicles", "vehicles.csv"),
];

pub struct Release {
    folder: PathBuf,
    pub keyspace: Keyspace,
    /// The flags that name the release's config, zones and catalogs.
    pub config: String,
}

impl Release {
    /// Creates the release's tables with plain CQL, and fills them with its rows.
    pub async fn restore(name: &str) -> Self {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("tests/released")
            .join(name);
        let keyspace = Keyspace::empty().await;
        for statement in read(&folder.join("schema.cql"))
            .trim()
            .split_terminator(';')
        {
            keyspace.cql(statement).await;
        }
        for file in std::fs::read_dir(folder.join("rows")).unwrap() {
            let path = file.unwrap().path();
            let table = path.file_stem().unwrap().to_str().unwrap();
            let rows = read(&path).replace(RECORDED_KEYSPACE, &keyspace.name);
            let insert = async |row: &str| {
                let statement = format!("INSERT INTO {table} JSON $${row}$$ DEFAULT UNSET");
                keyspace.cql(&statement).await;
            };
            stream::iter(rows.lines())
                .for_each_concurrent(8, insert)
                .await;
        }
        let files = CONFIG_FILES.map(|(flag, name)| (flag, folder.join(name)));
        let flags = files.iter().filter(|(_, path)| path.exists());
        let flags: Vec<String> = flags
            .map(|(flag, path)| format!("{flag} {}", path.display()))
            .collect();
        let config = flags.join(" ");
        Self {
            folder,
            keyspace,
            config,
        }
    }

    async fn assert_answers_match(&self, flags: &str) {
        let api = self
            .keyspace
            .serve(&format!("{} {ANY_QUALITY} {flags}", self.config))
            .await;
        let mut differences = String::new();
        let recordings = read(&self.folder.join("answers.jsonl"));
        assert!(recordings.lines().count() > 30);
        for line in recordings.lines() {
            let recorded: Value = line.parse().unwrap();
            let path = recorded["path"].as_str().unwrap();
            let key = recorded["key"].as_str().unwrap();
            let response = api
                .request(&with_released_defaults(path))
                .bearer_auth(key)
                .send()
                .await
                .unwrap();
            assert_eq!(response.status().as_u16(), recorded["status"], "{path}");
            let mut expected = recorded["answer"].clone();
            let mut actual: Value = if expected.is_string() {
                response.text().await.unwrap().into()
            } else {
                response.json_body().await
            };
            correct(path, &mut expected, &actual);
            for answer in [&mut actual, &mut expected] {
                // A cursor is opaque. The recorded requests show that an old one still works.
                if let Some(Value::String(cursor)) = answer.get_mut("next_cursor") {
                    cursor.clear();
                }
                // PromQL gives its series in no order.
                if let Some(Value::Array(series)) = answer.pointer_mut("/data/result") {
                    series.sort_by_key(|series| series["metric"].to_string());
                }
            }
            if !keeps(&actual, &expected) {
                differences += &format!("{path}\n  actual: {actual}\nreleased: {expected}\n");
            }
        }
        assert!(differences.is_empty(), "{differences}");
    }
}

/// A request as the changelog says to write it, to keep the defaults of formats 1 and 2.
fn with_released_defaults(path: &str) -> String {
    let defaults = [
        ("/aggregates", "gaps", "end"),
        ("/aggregates", "hold", "24h"),
        ("/api/", "lookback_delta", "90m"),
        ("/events", "tz", "UTC"),
        ("van-2/trend", "tz", "UTC"),
        ("van-2/aggregates", "tz", "UTC"),
    ];
    let lacking = defaults
        .iter()
        .filter(|(route, name, _)| path.contains(route) && !path.contains(&format!("{name}=")));
    lacking.fold(path.to_owned(), |path, (_, name, value)| {
        format!("{path}&{name}={value}")
    })
}

/// Puts today's figure in the place of each that a release had wrong, if it is near the truth.
fn correct(path: &str, released: &mut Value, actual: &Value) {
    const DIRTY: &str = "DIRTY.KWH&step=3h&agg=increase&from";
    // The meter used as much in those hours as it did on its other day. Two points of fuel went while parked.
    const WRONG: [(&str, &str, f64); 5] = [
        (DIRTY, "/series/0/increase/5", 8.9),
        (DIRTY, "/series/0/increase/8", 5.3),
        (DIRTY, "/series/0/increase/12", 8.9),
        ("/fleet/summary", "/rows/3/fuel_used_pct", 3.0),
        (
            "by=fuel_per_100km&label",
            "/devices/0/value",
            100.0 * 6.0 / 26.687,
        ),
    ];
    for (_, pointer, truth) in WRONG.iter().filter(|(route, ..)| path.contains(route)) {
        let figure = actual.pointer(pointer).unwrap();
        assert!(
            (figure.as_f64().unwrap() / truth - 1.0).abs() < 0.03,
            "{path}: {actual}"
        );
        *released.pointer_mut(pointer).unwrap() = figure.clone();
    }
}

fn read(path: &Path) -> String {
    std::fs::read_to_string(path).unwrap()
}

/// Whether an answer has all that the released one had. An object may have gained members, and the
/// lines of a file may have gained columns.
fn keeps(actual: &Value, released: &Value) -> bool {
    match (actual, released) {
        (Value::Object(actual), Value::Object(released)) => released
            .iter()
            .all(|(name, old)| actual.get(name).is_some_and(|new| keeps(new, old))),
        (Value::Array(actual), Value::Array(released)) => {
            actual.len() == released.len()
                && actual
                    .iter()
                    .zip(released)
                    .all(|(new, old)| keeps(new, old))
        }
        (Value::String(actual), Value::String(released)) if released.contains('\n') => {
            let goes_on = |(new, old): (&str, &str)| {
                new == old || new.starts_with(&format!("{},", old.trim_end_matches('}')))
            };
            actual.lines().count() == released.lines().count()
                && actual.lines().zip(released.lines()).all(goes_on)
        }
        _ => is_close(actual, released, 1.0),
    }
}

async fn assert_answers_outlast_a_rollup(format: &str) {
    let release = Release::restore(format).await;
    let totals = async || {
        let hours = release
            .keyspace
            .number("SELECT sum(count) FROM hourly_rollups")
            .await;
        [
            hours,
            release
                .keyspace
                .number("SELECT sum(events) FROM device_days")
                .await,
        ]
    };
    let recorded = totals().await;
    release.assert_answers_match("").await;
    release
        .assert_answers_match("--cache-mb 0 --page-rows 3")
        .await;
    release
        .keyspace
        .run(&format!("rollup {} {ANY_QUALITY}", release.config))
        .await
        .ok();
    release.assert_answers_match("").await;

    // The second run has the first one's receipts, and no raw row.

    let taken_over = totals().await;
    assert!(
        taken_over[0] >= recorded[0] && taken_over[1] >= recorded[1],
        "{taken_over:?} {recorded:?}"
    );
    for table in ["readings_by_point_day", "device_events"] {
        release.keyspace.cql(&format!("TRUNCATE {table}")).await;
    }
    release
        .keyspace
        .run(&format!("rollup {} {ANY_QUALITY}", release.config))
        .await
        .ok();
    assert_eq!(totals().await, taken_over);
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn format_1_gives_its_answers_before_and_after_a_rollup() {
    assert_answers_outlast_a_rollup("format-1").await;
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn format_2_gives_its_answers_before_and_after_a_rollup() {
    assert_answers_outlast_a_rollup("format-2").await;
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn meters_of_format_2_are_judged_by_default_though_their_raw_rows_are_gone() {
    let release = Release::restore("format-2").await;
    for _before_and_after_a_rollup in 0..2 {
        let api = release.keyspace.serve(&release.config).await;
        let answer = api.get("/v1/sites/HQ/aggregates?point=DIRTY.KWH&step=3h&agg=increase&from=2026-10-23T03:00&to=2026-10-24T21:00&access_token=everything").await;
        let series = &answer["series"][0];
        assert!(
            list(&series["increase"])
                .iter()
                .all(|used| (0.0..10.0).contains(&used.as_f64().unwrap())),
            "{answer}"
        );
        assert_eq!(
            [&series["status"][5], &series["status"][4]],
            ["measured", "estimated"],
            "{answer}"
        );
        assert_hint(&answer, "2719202");
        release
            .keyspace
            .run(&format!("rollup {}", release.config))
            .await
            .ok();
    }
}

pub fn parquet_rows(path: &Path) -> Vec<String> {
    let file = SerializedFileReader::try_from(path).unwrap();
    let rows = file.get_row_iter(None).unwrap();
    rows.map(|row| row.unwrap().to_string()).collect()
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn an_archived_day_of_format_2_keeps_its_rows_when_a_late_one_joins_them() {
    let release = Release::restore("format-2").await;
    let keyspace = &release.keyspace;
    let lake = tempfile::tempdir().unwrap();
    let day_of = |table: &str| format!("{table}/day=2026-10-24/rows.parquet");
    let tables = [
        ("readings_by_point_day", 372, 1),
        ("device_events", 18, 0),
        ("pumps", 6, 0),
    ];
    let recorded = release.folder.join("archive");
    for (table, ..) in tables {
        let source = format!("_trendgate/sources/{table}");
        let own_source = read(&recorded.join(&source)).replace(RECORDED_KEYSPACE, &keyspace.name);
        let file = std::fs::read(recorded.join(day_of(table))).unwrap();
        for (name, bytes) in [(source, own_source.into_bytes()), (day_of(table), file)] {
            let path = lake.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, bytes).unwrap();
        }
    }

    keyspace
        .insert_readings("late", [(at("2026-10-24 12:00"), 7)])
        .await;
    let again = format!(
        "archive {} --from 2026-10-24 --to 2026-10-25",
        lake.path().display()
    );
    keyspace
        .run(&format!("{again} {}", release.config))
        .await
        .ok();
    for (table, count, late) in tables {
        let before = parquet_rows(&recorded.join(day_of(table)));
        let after = parquet_rows(&lake.path().join(day_of(table)));
        assert_eq!(
            (before.len(), after.len()),
            (count, count + late),
            "{table}"
        );
        assert_eq!(before, after[..count], "{table}");
    }
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn a_derived_table_that_lacks_a_column_serves_and_rollup_adds_it() {
    let release = Release::restore("format-1").await;
    release
        .keyspace
        .cql("ALTER TABLE hourly_rollups DROP tied_start")
        .await;
    release.assert_answers_match("").await;
    let job = release
        .keyspace
        .run(&format!("rollup {}", release.config))
        .await
        .ok();
    assert!(
        job.stderr.contains("added the column tied_start"),
        "{}",
        job.stderr
    );
    assert_eq!(
        release
            .keyspace
            .count("hourly_rollups WHERE tied_start = true ALLOW FILTERING")
            .await,
        0
    );
}

/// The first format's row for an hour of 640, 640.5, 1.2, 641.5 and 642, which took the dip for a
/// reset.
async fn write_dip(keyspace: &Keyspace, point: &str, hour: i64) {
    let reading = |n: i64, value: f64| format!("{}, {value}", hour + n * MINUTE);
    let (first, last, min) = (reading(1, 640.0), reading(5, 642.0), reading(3, 1.2));
    let columns = "source, series, field, month, hour, count, first_ts, first, last_ts, last, \
                   min_ts, min, max_ts, max, sum, m2, area, increase";
    let key = format!(
        "'{}.readings_by_point_day', '[\"HQ\",\"{point}\"]'",
        keyspace.name
    );
    let row = format!(
        "{key}, 'value', '2026-10-01', {hour}, 5, {first}, {last}, {min}, {last}, 2565.2, 327476, \
         115392000, 642.5"
    );
    keyspace
        .insert(&format!("hourly_rollups ({columns})"), [row])
        .await;
    let bookmark = format!(
        "{key}, 'done:[\"value\"]', '2026-10-01', {}, 0",
        hour / DAY * DAY
    );
    keyspace
        .insert(
            "hourly_rollups (source, series, field, month, hour, count)",
            [bookmark],
        )
        .await;
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn an_old_hour_is_judged_anew_and_an_old_day_is_redone_or_hinted_at() {
    let release = Release::restore("format-1").await;
    let keyspace = &release.keyspace;
    let hour = at("2026-10-25 08:00");
    for point in ["living", "expired"] {
        write_dip(keyspace, point, hour).await;
    }
    let readings = (1..).zip([640.0, 640.5, 1.2, 641.5, 642.0]);
    keyspace
        .insert_readings(
            "living",
            readings.map(|(n, value)| (hour + n * MINUTE, value)),
        )
        .await;
    let api = keyspace
        .serve(&format!("{} --cache-mb 0", release.config))
        .await;
    let ask = async |path: &str| {
        let answer = api.get(&format!("{path}&access_token=everything")).await;
        let hint = answer["hint"].as_str().unwrap_or_default();
        (
            hint.contains("earlier rules"),
            answer["series"][0]["increase"][0].as_f64(),
        )
    };
    let meter = async |point: &str| {
        ask(&format!("/v1/sites/HQ/aggregates?point={point}&from=2026-10-25&to=2026-10-26&step=1d&agg=increase")).await
    };
    let ranking = async |day: &str| {
        ask(&format!(
            "/v1/fleet/ranking?from={day}T06:00&to={day}T07:00"
        ))
        .await
        .0
    };
    assert_eq!(meter("living").await, (false, Some(2.0)));
    assert!(ranking("2026-10-25").await);

    keyspace
        .run(&format!("rollup {}", release.config))
        .await
        .ok();
    for point in ["living", "expired"] {
        assert_eq!(meter(point).await, (false, Some(2.0)));
    }
    // The service that was running finds the new columns by itself.
    eventually("the redone day", async || !ranking("2026-10-25").await).await;
    assert!(ranking("2026-10-24").await);
    let again = keyspace
        .run(&format!("rollup {}", release.config))
        .await
        .ok()
        .stderr;
    assert_eq!(
        again.matches(", 0 rollup rows written").count(),
        3,
        "{again}"
    );
}

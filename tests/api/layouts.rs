//! Tables of other people's design: `inspect`, then `serve`, must give back exactly what plain CQL
//! wrote.

use chrono::{DateTime, Datelike, TimeZone, Timelike};
use chrono_tz::Tz;
use serde_json::{Value, json};

use crate::harness::*;

const SENSOR: &str = "11111111-2222-4333-8444-555555555555";

struct Layout {
    /// The columns other than `v`, and the primary key.
    definition: &'static str,
    /// The columns that `values` fills, and the query that names the series.
    columns: &'static str,
    series: &'static str,
    /// The CQL values of the row with this time and number.
    values: fn(i64, i64) -> String,
    /// About how far apart rows lie.
    spacing: i64,
    flags: &'static str,
}

fn local(time: i64, tz: Tz) -> DateTime<Tz> {
    tz.timestamp_millis_opt(time).unwrap()
}

fn utc(time: i64) -> DateTime<Tz> {
    local(time, Tz::UTC)
}

pub fn timeuuid(time: i64, n: i64) -> String {
    let ticks = (time * 10_000 + 0x01B2_1DD2_1381_4000 + n) as u64;
    uuid::Builder::from_gregorian_timestamp(ticks, 7, &[1; 6])
        .into_uuid()
        .to_string()
}

fn layout(
    definition: &'static str,
    columns: &'static str,
    series: &'static str,
    spacing: i64,
    values: fn(i64, i64) -> String,
) -> Layout {
    Layout {
        definition,
        columns,
        series,
        values,
        spacing,
        flags: "",
    }
}

fn layouts() -> Vec<Layout> {
    let id = "key.id=a";
    vec![
        layout(
            "id text, bucket timestamp, t timestamp, PRIMARY KEY ((id, bucket), t))",
            "id, bucket, t",
            id,
            20 * MINUTE,
            |t, _| format!("'a', {}, {t}", t / HOUR * HOUR),
        ),
        layout(
            "d text, id uuid, t timeuuid, PRIMARY KEY ((d, id), t)) WITH CLUSTERING ORDER BY (t \
             DESC)",
            "d, id, t",
            "key.id=11111111-2222-4333-8444-555555555555",
            7 * HOUR,
            |t, n| format!("'{}', {SENSOR}, {}", utc(t).format("%F"), timeuuid(t, n)),
        ),
        layout(
            "id int, bucket int, t bigint, PRIMARY KEY ((id, bucket), t))",
            "id, bucket, t",
            "key.id=10",
            7 * HOUR,
            |t, _| format!("10, {}, {t}", utc(t).format("%Y%m%d")),
        ),
        layout(
            "id text, b text, t timestamp, PRIMARY KEY ((id, b), t))",
            "id, b, t",
            id,
            7 * HOUR,
            |t, _| format!("'a', '{}', {t}", utc(t).format("%Y%m%d")),
        ),
        layout(
            "id text, p text, t timestamp, PRIMARY KEY ((id, p), t))",
            "id, p, t",
            id,
            5 * DAY,
            |t, _| format!("'a', '{}', {t}", utc(t).format("%Y-%m")),
        ),
        layout(
            "id text, w date, t timestamp, PRIMARY KEY ((id, w), t))",
            "id, w, t",
            id,
            2 * DAY,
            |t, _| {
                format!(
                    "'a', '{}', {t}",
                    utc(t).date_naive().week(chrono::Weekday::Mon).first_day()
                )
            },
        ),
        layout(
            "id bigint, year smallint, t timestamp, PRIMARY KEY ((year, id), t))",
            "id, year, t",
            "key.id=-5",
            15 * DAY,
            |t, _| format!("-5, {}, {t}", utc(t).year()),
        ),
        layout(
            "id text, bucket bigint, t bigint, PRIMARY KEY ((id, bucket), t))",
            "id, bucket, t",
            id,
            4 * MINUTE,
            |t, _| format!("'a', {}, {}", t / (20 * MINUTE) * 1_200, t * 1_000 + 7),
        ),
        layout(
            "id text, bucket bigint, t timestamp, PRIMARY KEY ((id, bucket), t))",
            "id, bucket, t",
            id,
            2 * DAY,
            |t, _| format!("'a', {}, {t}", t / (10 * DAY) * 10 * DAY),
        ),
        layout(
            "id text, bucket int, t timestamp, PRIMARY KEY ((id, bucket), t))",
            "id, bucket, t",
            id,
            2 * HOUR,
            |t, _| format!("'a', {}, {t}", t / (6 * HOUR)),
        ),
        layout(
            "id text, y int, m int, d int, h tinyint, t timestamp, PRIMARY KEY ((y, m, id, d, h), \
             t))",
            "id, y, m, d, h, t",
            id,
            25 * MINUTE,
            |t, _| {
                format!(
                    "'a', {}, {}, {}, {}, {t}",
                    utc(t).year(),
                    utc(t).month(),
                    utc(t).day(),
                    utc(t).hour()
                )
            },
        ),
        layout(
            "id text, year int, week int, t timestamp, PRIMARY KEY ((id, year, week), t))",
            "id, year, week, t",
            id,
            2 * DAY,
            |t, _| {
                format!(
                    "'a', {}, {}, {t}",
                    utc(t).iso_week().year(),
                    utc(t).iso_week().week()
                )
            },
        ),
        layout(
            "id text, t timestamp, PRIMARY KEY (id, t)) WITH CLUSTERING ORDER BY (t DESC)",
            "id, t",
            id,
            3 * DAY,
            |t, _| format!("'a', {t}"),
        ),
        layout(
            "day date, t timestamp, PRIMARY KEY (day, t))",
            "day, t",
            "",
            7 * HOUR,
            |t, _| format!("'{}', {t}", utc(t).format("%F")),
        ),
        layout(
            "id text, day date, bucket int, t timestamp, PRIMARY KEY ((id, day, bucket), t))",
            "id, day, bucket, t",
            id,
            7 * HOUR,
            |t, n| format!("'a', '{}', {}, {t}", utc(t).format("%F"), n / 3 % 3),
        ),
        Layout {
            flags: "--bucket-tz America/Santiago",
            ..layout(
                "id text, day date, t timestamp, PRIMARY KEY ((id, day), t))",
                "id, day, t",
                id,
                7 * HOUR,
                |t, _| {
                    format!(
                        "'a', '{}', {t}",
                        local(t, Tz::America__Santiago).format("%F")
                    )
                },
            )
        },
        layout(
            "id text, start timestamp, t timestamp, PRIMARY KEY ((id, start), t))",
            "id, start, t",
            id,
            7 * HOUR,
            |t, _| {
                format!(
                    "'a', {}, {t}",
                    local(t, Tz::Asia__Kathmandu)
                        .with_time(chrono::NaiveTime::MIN)
                        .unwrap()
                        .timestamp_millis()
                )
            },
        ),
    ]
}

/// The flag that gives a command the config which `inspect` makes of some tables.
pub async fn inspected(keyspace: &Keyspace, files: &Files, tables: &[(String, &str)]) -> String {
    let mut config = String::new();
    for (table, flags) in tables {
        config += &keyspace
            .run(&format!("inspect {}.{table} {flags}", keyspace.name))
            .await
            .ok()
            .stdout;
    }
    format!("--config {}", files.write("trendgate.toml", config))
}

pub async fn serve_inspected(
    keyspace: &Keyspace,
    files: &Files,
    tables: &[(String, &str)],
    flags: &str,
) -> Service {
    let config = inspected(keyspace, files, tables).await;
    Service::start(&format!(
        "serve --nodes 127.0.0.1:{} {config} {flags}",
        port(0)
    ))
    .await
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn every_layout_gives_back_the_rows_written() {
    let keyspace = Keyspace::empty().await;
    let files = Files::new();
    let layouts = layouts();
    let new_year = at("2026-01-01");
    let mut written = Vec::new();
    for (index, layout) in layouts.iter().enumerate() {
        keyspace
            .cql(&format!(
                "CREATE TABLE t{index} (v double, {}",
                layout.definition
            ))
            .await;
        let offsets = sample(5, proptest::collection::vec(1..layout.spacing - 1, 30));
        let mut times: Vec<i64> = (-15..15)
            .zip(offsets)
            .map(|(n, offset)| new_year + n * layout.spacing + offset)
            .chain([new_year - 1, new_year])
            .collect();
        times.sort();
        keyspace
            .insert(
                &format!("t{index} (v, {})", layout.columns),
                (0..)
                    .zip(&times)
                    .map(|(n, &time)| format!("{n}, {}", (layout.values)(time, n))),
            )
            .await;
        written.push(times);
    }
    let tables: Vec<_> = layouts
        .iter()
        .enumerate()
        .map(|(index, layout)| (format!("t{index}"), layout.flags))
        .collect();
    let api = serve_inspected(&keyspace, &files, &tables, "--page-rows 2").await;
    for (index, (layout, times)) in layouts.iter().zip(written).enumerate() {
        let query = format!("{}&from={}&to={}", layout.series, times[0], times[31] + 1);
        let mut expected: Vec<Value> = (0..)
            .zip(&times)
            .map(|(n, &time)| json!([iso(time), f64::from(n)]))
            .collect();
        for (order, limit) in [("asc", 1), ("desc", 1), ("asc", 100), ("desc", 100)] {
            let rows = api
                .all_rows(
                    &format!("/v1/tables/t{index}/rows?{query}&order={order}"),
                    limit,
                )
                .await;
            assert_eq!(
                rows.iter()
                    .map(|row| json!([row["t"], row["v"]]))
                    .collect::<Vec<_>>(),
                expected,
                "{}",
                layout.definition
            );
            expected.reverse();
        }
        assert_eq!(
            api.get(&format!(
                "/v1/tables/t{index}/aggregates?{query}&step=all&agg=sum"
            ))
            .await["series"][0]["sum"],
            json!([496.0])
        );
    }
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn rows_that_share_a_time_keep_their_order_and_every_type_its_value() {
    let keyspace = Keyspace::empty().await;
    let files = Files::new();
    let noon = at("2026-10-27 12:00");
    let fields = "\"Temp \"\"C\"\"\" float, d decimal, big varint, b boolean, s text, n bigint, i8 \
                  tinyint, i16 smallint";
    let key = "PRIMARY KEY ((\"deviceId\", \"Day\"), \"Time\", seq, tag)) WITH CLUSTERING ORDER BY \
               (\"Time\" DESC, seq ASC, tag DESC)";
    keyspace
        .cql(&format!(
            "CREATE TABLE \"Mixed\" (\"deviceId\" text, \"Day\" date, \"Time\" timestamp, seq \
             int, tag text, {fields}, raw blob, {key}"
        ))
        .await;
    let keys: Vec<(i64, i32, &str)> = [noon, noon + HOUR]
        .into_iter()
        .flat_map(|time| {
            [
                (time, -1, "z"),
                (time, 2, "a"),
                (time, 2, "b"),
                (time, 10, "a"),
            ]
        })
        .collect();
    let values = "47.6, -12.50, 123456789012345678901234567890, true, 'say \"hi\"', \
                  9007199254740993, -128, 300";
    let into = "\"Mixed\" (\"deviceId\", \"Day\", \"Time\", seq, tag, \"Temp \"\"C\"\"\", d, big, \
                b, s, n, i8, i16)";
    keyspace
        .insert(
            into,
            keys.iter().map(|(time, seq, tag)| {
                format!("'a', '2026-10-27', {time}, {seq}, '{tag}', {values}")
            }),
        )
        .await;
    assert!(
        keyspace
            .run("inspect Mixed")
            .await
            .ok()
            .stderr
            .contains("warning: \"raw\" is left out")
    );
    let api = serve_inspected(
        &keyspace,
        &files,
        &[("Mixed".to_owned(), "--rollup")],
        "--page-rows 1",
    )
    .await;
    let query = "key.deviceId=a&from=2026-10-27&to=2026-10-28";
    let mut expected: Vec<Value> = keys
        .iter()
        .map(|(time, seq, tag)| json!([iso(*time), seq, tag]))
        .collect();
    for order in ["asc", "desc"] {
        let rows = api
            .all_rows(&format!("/v1/tables/Mixed/rows?{query}&order={order}"), 1)
            .await;
        assert_eq!(
            rows.iter()
                .map(|row| json!([row["Time"], row["seq"], row["tag"]]))
                .collect::<Vec<_>>(),
            expected
        );
        expected.reverse();
    }
    let row = r#""Temp \"C\"":47.6,"b":true,"big":123456789012345678901234567890,"d":-12.50,"i16":300,"i8":-128,"n":9007199254740993,"s":"say \"hi\""}"#;
    assert!(
        api.text(&format!("/v1/tables/Mixed/rows?{query}&limit=1"))
            .await
            .contains(row)
    );
    assert_eq!(
        pluck(&api.get("/v1/tables").await["tables"][0]["keys"], "name"),
        json!(["deviceId"])
    );
    assert_eq!(
        api.get("/openapi.json").await["paths"]["/v1/tables/Mixed/trend"]["get"]["parameters"][0]["name"],
        "key.deviceId"
    );

    let config = format!(
        "--config {}",
        files.write(
            "again.toml",
            keyspace.run("inspect Mixed --rollup").await.ok().stdout
        )
    );
    keyspace.run(&format!("rollup {config}")).await.ok();
    let rolled = keyspace.serve(&config).await;
    let path = format!("/v1/tables/Mixed/aggregates?{query}&field=d&field=b&step=1d&agg=count,sum");
    assert_eq!(
        rolled.get(&path).await["series"],
        json!([{"name": "a:d", "count": [8], "sum": [-100.0], "status": ["partial"]}, {"name": "a:b", "count": [8], "sum": [8.0], "status": ["partial"]}])
    );
    assert_eq!(
        pluck(
            &rolled.get(&format!("{path}&explain=true")).await["plan"]["segments"],
            "source"
        ),
        json!(["rollup"])
    );
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn a_one_second_series_in_four_shards_is_complete_and_in_order() {
    let keyspace = Keyspace::empty().await;
    let files = Files::new();
    let start = at("2026-10-27 22:30");
    keyspace
        .cql(
            "CREATE TABLE hot (id text, hour timestamp, shard tinyint, t timestamp, v int, PRIMARY \
             KEY ((id, hour, shard), t))",
        )
        .await;
    let shards = sample(6, proptest::collection::vec(0..4u8, 10_800));
    let rows = (0..).zip(shards).map(|(n, shard): (i64, u8)| {
        let time = start + n * SECOND;
        format!("'a', {}, {shard}, {time}, {n}", time / HOUR * HOUR)
    });
    keyspace.insert("hot (id, hour, shard, t, v)", rows).await;
    assert!(
        keyspace
            .run("inspect hot")
            .await
            .ok()
            .stderr
            .contains("[0, 1, 2, 3]")
    );
    let api = serve_inspected(
        &keyspace,
        &files,
        &[("hot".to_owned(), "")],
        "--page-rows 250",
    )
    .await;
    let rows = api
        .all_rows(
            "/v1/tables/hot/rows?key.id=a&from=2026-10-27&to=2026-10-29",
            777,
        )
        .await;
    assert!(
        rows.iter()
            .map(|row| row["v"].as_i64().unwrap())
            .eq((0..10_800).rev())
    );
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn inspect_names_the_flag_that_settles_what_a_sample_cannot() {
    let keyspace = Keyspace::empty().await;
    let files = Files::new();
    keyspace
        .cql(
            "CREATE TABLE doubt (id text, b timestamp, shard int, t timestamp, v int, PRIMARY KEY \
             ((id, b, shard), t))",
        )
        .await;
    keyspace
        .run("inspect doubt")
        .await
        .fails_saying(&["no rows"]);
    keyspace
        .run("inspect absent")
        .await
        .fails_saying(&["no table"]);
    let write = async |bucket: &str, time: &str| {
        keyspace
            .insert(
                "doubt (id, b, shard, t, v)",
                [format!("'a', {}, 2, {}, 1", at(bucket), at(time))],
            )
            .await
    };
    write("2026-10-27", "2026-10-27 03:00").await;
    keyspace
        .run("inspect doubt")
        .await
        .fails_saying(&["--bucket-width"]);
    keyspace
        .run("inspect doubt --bucket-width 1d")
        .await
        .fails_saying(&["--shards"]);
    keyspace
        .run("inspect doubt --bucket-width 1d --shards 1")
        .await
        .fails_saying(&["too few"]);
    let config = keyspace
        .run("inspect doubt --bucket-width 1d --shards 4")
        .await
        .ok()
        .stdout;
    let line = config
        .lines()
        .position(|line| line.contains("\"v\""))
        .unwrap()
        + 1;
    let wrong = files.write(
        "wrong.toml",
        config.replace(
            "{ name = \"v\", type = \"int\" }",
            "{ name = \"v\", type = \"double\" }",
        ),
    );
    keyspace
        .run(&format!("serve --listen 127.0.0.1:0 --config {wrong}"))
        .await
        .fails_saying(&[
            &format!("line {line}, tables.doubt.fields"),
            "int, not double",
        ]);
    keyspace.cql("TRUNCATE doubt").await;
    write("2026-01-26 23:00", "2026-01-27 22:00").await;
    write("2026-01-27 23:00", "2026-01-28 03:00").await;
    keyspace
        .run("inspect doubt --shards 4")
        .await
        .fails_saying(&["--bucket-tz"]);
    keyspace
        .run("inspect doubt --shards 4 --bucket-tz Europe/Zurich")
        .await
        .ok();
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn inspect_reports_a_second_format_and_a_stray_row() {
    let keyspace = Keyspace::empty().await;
    keyspace
        .cql(
            "CREATE TABLE t (id text, month text, t timestamp, v int, PRIMARY KEY ((id, \
                  month), t))",
        )
        .await;
    let write = async |month: &str, day: &str| {
        keyspace
            .insert(
                "t (id, month, t, v)",
                [format!("'a', '{month}', {}, 1", at(day))],
            )
            .await
    };
    for month in ["2026-10", "2026-11", "2026-12"] {
        write(month, &format!("{month}-01")).await;
        write(month, &format!("{month}-28")).await;
    }
    assert!(
        keyspace
            .run("inspect t")
            .await
            .ok()
            .stderr
            .contains(r#""%Y-%m" (2027-02), but the sample fits "%Y-%-m""#)
    );
    write("2026-12", "2026-11-15").await;
    keyspace
        .run("inspect t")
        .await
        .fails_saying(&["--bucket-width"]);
    let told = keyspace
        .run("inspect t --bucket-width 1mo --bucket-tz UTC")
        .await
        .ok();
    assert!(
        told.stderr
            .contains("1 row in the bucket of another time, as that of 2026-11-15"),
        "{}",
        told.stderr
    );
    assert!(told.stdout.contains("%Y-%m"));
}

//! Sealed days on a real cluster. They must always answer as the raw rows do.

use serde_json::{Value, json};

use crate::harness::*;
use crate::layouts::inspected;

const DAYS: &str = "from=2026-10-01&to=2026-10-04";
const SECOND_DAY: &str = "site = 'HQ' AND point_id = 'p' AND day = '2026-10-02'";

fn minutes(from: &str, count: i64) -> impl Iterator<Item = (i64, i64)> + use<> {
    let from = at(from);
    (0..count).map(move |minute| (from + minute * MINUTE, minute % 100))
}

/// The point `p` reads each minute of the first three days of October, and is sealed.
async fn sealed() -> (Keyspace, Service) {
    let keyspace = Keyspace::initialised().await;
    keyspace
        .insert_readings("p", minutes("2026-10-01", 3 * 1_440))
        .await;
    let job = keyspace.run("rollup").await.ok();
    assert!(job.stderr.contains("3 days sealed"), "{}", job.stderr);
    let api = keyspace.serve("--cache-mb 0").await;
    (keyspace, api)
}

/// The answer but for its `stats`, which raw rows must give too.
async fn checked(api: &Service, path: &str) -> Value {
    let mut answers = [
        api.get(path).await,
        api.get(&format!("{path}&source=raw")).await,
    ];
    for answer in &mut answers {
        answer.as_object_mut().unwrap().remove("stats");
    }
    assert!(
        is_close(&answers[0], &answers[1], 1.0),
        "{path}: {:.900}\n{:.900}",
        answers[0].to_string(),
        answers[1].to_string()
    );
    answers[0].take()
}

/// Each day's count and highest reading. A percentile needs every reading, so no rollup serves.
async fn days(api: &Service) -> Value {
    let answer = checked(
        api,
        &format!("/v1/sites/HQ/aggregates?point=p&{DAYS}&step=1d&agg=count,p100"),
    )
    .await;
    json!([answer["series"][0]["count"], answer["series"][0]["p100"]])
}

async fn tiers_of(api: &Service, path: &str) -> Value {
    pluck(
        &api.get(&format!("{path}&explain=true")).await["plan"]["segments"],
        "source",
    )
}

async fn tiers(api: &Service) -> Value {
    tiers_of(api, &format!("/v1/sites/HQ/trend?point=p&{DAYS}")).await
}

async fn lifetimes(keyspace: &Keyspace) -> Vec<i64> {
    let texts = keyspace
        .texts("SELECT cast(TTL(seal) AS text) FROM sealed_days")
        .await;
    texts.iter().map(|text| text.parse().unwrap()).collect()
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn seals_serve_whatever_needs_readings_and_never_raw_rows() {
    let (keyspace, api) = sealed().await;
    let (start, end) = (
        at("2026-10-01 01:00") / SECOND,
        at("2026-10-03 20:00") / SECOND,
    );
    let questions = [
        format!("/v1/sites/HQ/trend?point=p&{DAYS}&width=700"),
        format!("/v1/sites/HQ/trend?point=p&{DAYS}&quality=1"),
        format!("/v1/sites/HQ/aggregates?point=p&{DAYS}&step=1d&agg=p95,median,max"),
        format!("/v1/sites/HQ/aggregates?point=p&{DAYS}&step=1d&of=mean:15m&agg=max"),
        "/v1/sites/HQ/aggregates?point=p&from=2026-10-02&to=2026-10-03&step=1d&tz=Asia/Kolkata&agg=max".to_owned(),
        format!("/api/v1/query_range?query=max_over_time(reading{{site=\"HQ\",point=\"p\"}}[7m])&start={start}&end={end}&step=420"),
    ];
    let mut before = Vec::new();
    for path in &questions {
        before.push(checked(&api, path).await);
    }
    let stats = api.get(&questions[0]).await["stats"].take();
    assert_eq!([&stats["partitions"], &stats["rows_read"]], [1, 4_320]);
    assert_eq!(
        tiers_of(&api, &questions[4]).await,
        json!(["sealed", "rollup", "sealed"])
    );
    assert_eq!(
        tiers_of(&api, &format!("{}&source=raw", questions[0])).await,
        json!(["raw"])
    );

    // Until the job looks again, only an answer that read a raw row can change.
    keyspace
        .insert_readings(
            "p",
            minutes("2026-10-01", 3 * 1_440).map(|(time, _)| (time, 500)),
        )
        .await;
    for (path, before) in questions.iter().zip(before) {
        let mut answer = api.get(path).await;
        answer.as_object_mut().unwrap().remove("stats");
        assert_eq!(answer, before, "{path}");
    }
    assert_eq!(
        api.get(&format!("/v1/sites/HQ/readings?point=p&{DAYS}&limit=1"))
            .await["rows"][0]["value"],
        500.0
    );
    assert_eq!(
        api.get(&format!("{}&source=raw", questions[2])).await["series"][0]["max"],
        json!([500.0, 500.0, 500.0])
    );
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn seals_follow_corrections_deletions_and_loads() {
    let (keyspace, api) = sealed().await;
    assert!(!keyspace.run("rollup").await.ok().stderr.contains("sealed"));

    keyspace
        .insert_readings("p", [(at("2026-10-02 07:30"), 700)])
        .await;
    keyspace
        .run("rollup --from 2026-10-02T07:00 --to 2026-10-02T08:00")
        .await
        .ok();
    assert_eq!(
        days(&api).await,
        json!([[1_440, 1_440, 1_440], [99.0, 700.0, 99.0]])
    );

    keyspace
        .cql(&format!(
            "DELETE FROM readings_by_point_day WHERE {SECOND_DAY} AND ts = {}",
            at("2026-10-02 07:30")
        ))
        .await;
    keyspace.run("rollup").await.ok();
    assert_eq!(
        days(&api).await,
        json!([[1_440, 1_439, 1_440], [99.0, 99.0, 99.0]])
    );
    assert_eq!(tiers(&api).await, json!(["sealed"]));

    let files = Files::new();
    let late = files.write("late.csv", "ts,p\n2026-10-03T10:00:30Z,300\n");
    keyspace
        .run(&format!("load readings --site HQ {late}"))
        .await
        .ok();
    assert_eq!(
        days(&api).await,
        json!([[1_440, 1_439, 1_441], [99.0, 99.0, 300.0]])
    );
    assert_eq!(tiers(&api).await, json!(["sealed"]));

    keyspace
        .cql(&format!(
            "DELETE FROM readings_by_point_day WHERE {SECOND_DAY}"
        ))
        .await;
    keyspace.run("rollup").await.ok();
    assert_eq!(
        days(&api).await,
        json!([[1_440, 0, 1_441], [99.0, null, 300.0]])
    );

    // Rollups outlive a table that is emptied, and seals do not.
    keyspace.cql("TRUNCATE readings_by_point_day").await;
    keyspace
        .run("rollup --incremental --search-every 0s")
        .await
        .ok();
    assert_eq!(keyspace.count("sealed_days").await, 0);
    assert_hint(
        &checked(&api, &format!("/v1/sites/HQ/trend?point=p&{DAYS}")).await,
        "expired",
    );
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn a_backfill_into_a_hole_of_a_seal_shows_at_once() {
    let keyspace = Keyspace::initialised().await;
    let is_out = |&(time, _): &(i64, i64)| {
        [
            ("2026-10-01 09:10", "2026-10-01 09:25"),
            ("2026-10-02 22:00", "2026-10-03 03:00"),
        ]
        .iter()
        .any(|(from, to)| (at(from)..at(to)).contains(&time))
    };
    keyspace
        .insert_readings(
            "p",
            minutes("2026-10-01", 3 * 1_440).filter(|reading| !is_out(reading)),
        )
        .await;
    keyspace.run("rollup").await.ok();
    let api = keyspace.serve("--cache-mb 0").await;
    assert_eq!(days(&api).await[0], json!([1_425, 1_320, 1_260]));
    keyspace
        .insert_readings("p", minutes("2026-10-01", 3 * 1_440).filter(is_out))
        .await;
    assert_eq!(days(&api).await[0], json!([1_440, 1_440, 1_440]));
    assert_eq!(tiers(&api).await, json!(["sealed"]));
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn raw_rows_serve_in_place_of_a_damaged_seal_until_rollup_mends_it() {
    let (keyspace, api) = sealed().await;
    let whole = days(&api).await;
    let second_day = format!(
        "source = '{}.readings_by_point_day' AND series = '[\"HQ\",\"p\"]' AND month = '2026-10-01' AND since = {}",
        keyspace.name,
        at("2026-10-02")
    );
    let seals = keyspace.texts("SELECT toJson(seal) FROM sealed_days").await;
    let [first, second] = [0, 1].map(|day| seals[day].trim_matches('"'));
    // The last is the sound seal of another day.
    for blob in [
        "null",
        "0x",
        "0x63aabbccdd",
        &second[..second.len() - 2],
        first,
    ] {
        keyspace
            .cql(&format!(
                "UPDATE sealed_days SET seal = {blob} WHERE {second_day}"
            ))
            .await;
        assert_eq!(days(&api).await, whole, "{blob}");
        assert_eq!(tiers(&api).await, json!(["sealed", "raw", "sealed"]));
        assert!(
            keyspace
                .run("rollup")
                .await
                .ok()
                .stderr
                .contains("1 days sealed")
        );
    }
    keyspace.cql("DROP TABLE sealed_days").await;
    assert_eq!(days(&api).await, whole);
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn no_seal_makes_none_and_leaves_none_that_is_wrong() {
    let (keyspace, api) = sealed().await;
    keyspace
        .insert_readings("p", [(at("2026-10-02 07:30"), 700)])
        .await;
    keyspace
        .insert_readings("q", minutes("2026-10-01", 100))
        .await;
    keyspace.run("rollup --no-seal").await.ok();
    assert_eq!(days(&api).await[1], json!([99.0, 700.0, 99.0]));
    assert_eq!(keyspace.count("sealed_days").await, 2);

    keyspace.cql("DROP TABLE sealed_days").await;
    assert!(
        !keyspace
            .run("rollup --no-seal")
            .await
            .ok()
            .stderr
            .contains("sealed")
    );
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn a_seal_never_outlives_a_cell_and_has_a_lease_if_none_expires() {
    let keyspace = Keyspace::empty().await.with_contract_tables().await;
    keyspace
        .insert_readings("p", minutes("2026-10-01", 3 * 1_440))
        .await;
    let doom = async |seconds: i64, column: &str| {
        let row = format!("{SECOND_DAY} AND ts = {}", at("2026-10-02 12:00"));
        keyspace
            .cql(&format!(
                "UPDATE readings_by_point_day USING TTL {seconds} SET {column} WHERE {row}"
            ))
            .await;
        keyspace.run("rollup").await.ok();
    };
    doom(5_000, "quality = 0").await;
    let lives = lifetimes(&keyspace).await;
    let lease = 28 * DAY / SECOND;
    assert!(
        (4_700..5_000).contains(&lives[1]) && (lease - 300..=lease).contains(&lives[0]),
        "{lives:?}"
    );

    // The cache must not keep it alive either.
    let api = keyspace.serve("").await;
    doom(15, "value = 900").await;
    let trend = format!("/v1/sites/HQ/trend?point=p&{DAYS}");
    api.get(&trend).await;
    eventually("the reading expires", async || {
        keyspace
            .number("SELECT count(value) FROM readings_by_point_day")
            .await
            == 4_319
    })
    .await;
    assert_eq!(lifetimes(&keyspace).await.len(), 2);
    assert_eq!(tiers(&api).await, json!(["sealed", "raw", "sealed"]));
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn a_day_whose_rollups_outlive_some_rows_is_not_sealed_and_keeps_its_hint() {
    let (keyspace, api) = sealed().await;
    let first_day = "site = 'HQ' AND point_id = 'p' AND day = '2026-10-01'";
    keyspace
        .cql(&format!(
            "DELETE FROM readings_by_point_day WHERE {first_day} AND ts < {}",
            at("2026-10-01 09:30")
        ))
        .await;
    keyspace.run("rollup").await.ok();
    assert_eq!(tiers(&api).await, json!(["raw", "sealed"]));
    assert_hint(
        &checked(&api, &format!("/v1/sites/HQ/trend?point=p&{DAYS}")).await,
        "expired",
    );
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn a_full_day_with_shards_ties_text_and_bad_readings_is_sealed_in_parts() {
    let keyspace = Keyspace::empty().await;
    let files = Files::new();
    keyspace.cql("CREATE TABLE pumps (id text, day date, shard int, ts timestamp, seq int, bar float, flow text, running boolean, litres decimal, \
        quality int, PRIMARY KEY ((id, day, shard), ts, seq))").await;
    let row = |n: i64| {
        let time = at("2026-10-01") + n / 3 * 20 * SECOND;
        let bar = if n % 11 == 0 {
            "null".to_owned()
        } else {
            format!("{}.25", n % 17)
        };
        format!(
            "'a', '2026-10-01', {}, {time}, {n}, {bar}, '{} é', {}, {n}.123456789012345678901, {}",
            n % 2,
            n % 5,
            n % 7 == 0,
            u8::from(n % 97 == 0)
        )
    };
    keyspace
        .insert(
            "pumps (id, day, shard, ts, seq, bar, flow, running, litres, quality)",
            (0..3 * 4_320).map(row),
        )
        .await;
    let config = r#"
        [tables.pumps]
        source = "pumps"
        rollup = true
        good_quality = [0]
        keys = [{ name = "id", type = "text" }]
        time = { name = "ts", type = "timestamp" }
        bucket = { width = "1d", columns = [{ name = "day", type = "date" }] }
        shard = { name = "shard", type = "int", values = [0, 1] }
        clustering = [{ name = "seq", type = "int" }]
        fields = [{ name = "bar", type = "float" }, { name = "flow", type = "text" }, { name = "running", type = "boolean" },
          { name = "litres", type = "decimal" }, { name = "quality", type = "int", role = "quality" }]"#;
    let flags = format!("--config {}", files.write("pumps.toml", config));
    keyspace.run(&format!("rollup {flags}")).await.ok();
    assert!(keyspace.count("sealed_days").await > 3);
    let api = keyspace.serve(&flags).await;
    let day = "key.id=a&from=2026-10-01T00:07&to=2026-10-02";
    for question in [
        "trend?width=2000",
        "aggregates?step=10m&agg=count,first,last,p90,rejected",
        "aggregates?step=5m&agg=count&quality=1",
    ] {
        let path = format!("/v1/tables/pumps/{question}&{day}");
        assert_eq!(list(&checked(&api, &path).await["series"]).len(), 3);
        assert_eq!(tiers_of(&api, &path).await, json!(["sealed"]));
    }

    // Under another description of the table, they are not believed.
    let other = inspected(&keyspace, &files, &[("pumps".to_owned(), "--rollup")]).await;
    let api = keyspace.serve(&other).await;
    assert_eq!(
        tiers_of(&api, &format!("/v1/tables/pumps/trend?{day}")).await,
        json!(["raw"])
    );
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn the_samples_journeys_are_the_same_from_seals() {
    let api = serve_sample().await;
    let days = "from=now-6d/d&to=now-1d/d";
    for route in ["trips", "track", "visits", "anomalies", "summary"] {
        checked(&api, &format!("/v1/devices/van-1/{route}?{days}")).await;
    }
    let partitions = async |source: &str| {
        api.get(&format!("/v1/devices/van-1/trips?{days}&source={source}"))
            .await["stats"]["partitions"]
            .as_i64()
    };
    assert!(partitions("auto").await < partitions("raw").await);
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn a_refresh_reads_only_what_is_new_and_shows_a_lagging_writers_rows_at_once() {
    let keyspace = Keyspace::empty().await;
    let files = Files::new();
    // With no buckets, its partition is open at any time of day.
    keyspace
        .cql("CREATE TABLE live (id text, ts timestamp, v double, PRIMARY KEY (id, ts))")
        .await;
    let start = now() - 3 * HOUR;
    let write = async |seconds: std::ops::Range<i64>| {
        keyspace
            .insert(
                "live (id, ts, v)",
                seconds
                    .step_by(10)
                    .map(|second| format!("'a', {}, 1", start + second * SECOND)),
            )
            .await
    };
    write(0..7_000).await;
    let api = keyspace
        .serve(&format!(
            "{} --page-rows 100",
            inspected(&keyspace, &files, &[("live".to_owned(), "")]).await
        ))
        .await;
    let refresh = async |rest: &str| {
        let before = api.cluster_reads().await;
        let answer = api
            .get(&format!(
                "/v1/tables/live/aggregates?key.id=a&from={start}&to=now&step=all&agg=count{rest}"
            ))
            .await;
        (
            answer["series"][0]["count"][0].as_i64().unwrap(),
            api.cluster_reads().await - before,
        )
    };
    assert_eq!(refresh("").await, (700, 8.0));
    assert_eq!(refresh("").await, (700, 1.0));
    write(7_000..7_500).await;
    assert_eq!(refresh("").await, (750, 1.0));

    // A row among those that are kept waits for the cache's lifetime, but never on a route of raw rows.
    write(5..6).await;
    assert_eq!(refresh("").await.0, 750);
    assert_eq!(refresh("&source=raw").await.0, 751);
    assert_eq!(
        list(
            &api.get(&format!(
                "/v1/tables/live/rows?key.id=a&from={start}&limit=1000"
            ))
            .await["rows"]
        )
        .len(),
        751
    );
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn seals_cost_a_slow_series_in_one_partition_neither_reads_nor_its_limit() {
    let keyspace = Keyspace::empty().await;
    let files = Files::new();
    keyspace
        .cql("CREATE TABLE meters (id text, ts timestamp, v double, PRIMARY KEY (id, ts))")
        .await;
    let days = (0..90).filter(|day| day % 10 != 5);
    keyspace
        .insert(
            "meters (id, ts, v)",
            days.map(|day| format!("'a', {}, {day}", at("2026-01-01") + day * DAY)),
        )
        .await;
    let config = inspected(&keyspace, &files, &[("meters".to_owned(), "--rollup")]).await;
    keyspace.run(&format!("rollup {config}")).await.ok();
    let api = keyspace
        .serve(&format!("{config} --cache-mb 0 --max-partitions 1"))
        .await;
    let path =
        "/v1/tables/meters/aggregates?key.id=a&from=2026-01-01&to=2026-04-01&step=30m&agg=max";
    assert_eq!(checked(&api, path).await["series"][0]["max"][89 * 48], 89.0);
    let before = api.cluster_reads().await;
    api.get(path).await;
    assert!(api.cluster_reads().await - before < 25.0);
}

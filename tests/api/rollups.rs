//! `rollup` on a real cluster: what it saves, and what it survives.

use serde_json::{Value, json};

use crate::harness::*;

async fn counts(api: &Service, query: &str) -> Value {
    api.get(&format!(
        "/v1/sites/HQ/aggregates?point=p&agg=count&{query}"
    ))
    .await["series"][0]["count"]
        .clone()
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn a_year_survives_a_killed_rollup_and_is_then_read_from_few_rows() {
    let year: String = (0..525_600)
        .map(|n| format!("HQ,p,{},{}\n", at("2025-01-01") + n * MINUTE, n % 60))
        .collect();
    let fixture = Fixture::new(
        Store::Cassandra,
        &[&format!("site,point_id,ts,value\n{year}")],
    )
    .await;
    let keyspace = fixture.keyspace.as_ref().unwrap();
    let range = "point=p&from=2025-01-01&to=2026-01-01";
    let mut job = command(&format!("rollup --max-rows-per-s 60000 {}", keyspace.flags))
        .spawn()
        .unwrap();
    eventually("the first rollups", async || {
        keyspace.count("hourly_rollups").await > 0
    })
    .await;
    job.kill().await.unwrap();
    let api = keyspace.serve("--cache-mb 0").await;
    let hourly = async || {
        let answer = api
            .get(&format!("/v1/sites/HQ/aggregates?{range}&agg=count,mean"))
            .await;
        assert!(
            answer["series"]
                == json!([{"name": "p", "count": vec![60; 8_760], "mean": vec![29.5; 8_760]}])
        );
        answer["stats"]["rows_read"].as_i64().unwrap()
    };
    assert!(
        (366..525_600).contains(&hourly().await),
        "the job was killed midway"
    );
    assert!(
        !keyspace
            .run("rollup")
            .await
            .ok()
            .stderr
            .contains(" 8760 rollup rows"),
        "it resumes"
    );
    assert!(
        keyspace
            .run("rollup")
            .await
            .ok()
            .stderr
            .contains("1 series, 0 rollup rows written")
    );
    assert_eq!(hourly().await, 365);
    assert_eq!(
        api.get(&format!("/v1/sites/HQ/trend?{range}")).await["stats"]["rows_read"],
        365
    );
    let tight = keyspace.serve("--max-partitions 20").await;
    tight.get(&format!("/v1/sites/HQ/trend?{range}")).await;
    assert_eq!(
        tight
            .answer(&format!("/v1/sites/HQ/trend?{range}&source=raw"))
            .await
            .0,
        400
    );
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn late_rows_show_after_the_next_rollup_or_load() {
    let keyspace = Keyspace::empty().await.with_contract_tables().await;
    let files = Files::new();
    let recent = now() / HOUR * HOUR - 20 * HOUR;
    let old = now() / HOUR * HOUR - 9 * DAY;
    // With a reading a minute, neither hour has a hole.
    let minutes = (0..60).flat_map(|minute| [recent, old].map(|hour| (hour + minute * MINUTE, 1)));
    keyspace.insert_readings("p", minutes).await;
    assert!(
        keyspace
            .run("rollup --site HQ --site Nowhere")
            .await
            .ok()
            .stderr
            .contains("\"Nowhere\" has no rows")
    );
    let api = keyspace.serve("--cache-mb 0").await;
    let both = async || {
        json!([
            counts(&api, &format!("from={recent}&to={}", recent + HOUR)).await[0],
            counts(&api, &format!("from={old}&to={}", old + HOUR)).await[0]
        ])
    };
    keyspace
        .insert_readings("p", [(recent + 1, 1), (old + 1, 1)])
        .await;
    assert_eq!(both().await, json!([60, 60]));
    keyspace
        .run("rollup --incremental --recheck-every 0s --site HQ --site Nowhere")
        .await
        .ok();
    assert_eq!(both().await, json!([61, 60]));
    keyspace
        .run(&format!("rollup --from {old} --to {}", old + 1))
        .await
        .ok();
    assert_eq!(both().await, json!([61, 61]));
    keyspace
        .run(&format!(
            "load readings --site HQ {}",
            files.write("late.csv", format!("ts,p\n{},1\n", old + 2))
        ))
        .await
        .ok();
    assert_eq!(both().await, json!([61, 62]));
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn rollups_outlive_the_raw_rows() {
    let keyspace = Keyspace::empty().await.with_contract_tables().await;
    let added = Keyspace::empty().await;
    let flag = format!("--rollup-keyspace {}", added.name);
    let readings = || (0..96).map(|n| (at("2026-10-27") + n * 30 * MINUTE, 100 + n));
    keyspace.insert_readings("p", readings()).await;
    keyspace.run(&format!("rollup {flag}")).await.ok();
    keyspace
        .cql("ALTER TABLE readings_by_point_day WITH default_time_to_live = 1")
        .await;
    keyspace.insert_readings("p", readings()).await;
    eventually("expiry", async || {
        keyspace.count("readings_by_point_day").await == 0
    })
    .await;
    keyspace
        .cql("ALTER TABLE readings_by_point_day WITH default_time_to_live = 0")
        .await;
    keyspace
        .insert_readings("p", [(at("2026-10-27 05:10"), 1)])
        .await;
    assert!(
        keyspace
            .run(&format!("rollup {flag} --from 2026-10-27"))
            .await
            .ok()
            .stderr
            .contains("--force")
    );

    let api = keyspace.serve(&format!("{flag} --cache-mb 0")).await;
    let day = "from=2026-10-27&to=2026-10-28";
    let whole = api
        .get(&format!(
            "/v1/sites/HQ/aggregates?point=p&{day}&step=1d&agg=count,increase"
        ))
        .await;
    assert_eq!(
        (&whole["series"], &whole["hint"]),
        (
            &json!([{"name": "p", "count": [48], "increase": [48.0], "status": ["measured"]}]),
            &Value::Null
        )
    );
    for needs_raw in [
        "aggregates?step=5m",
        "aggregates?source=raw",
        "aggregates?tz=Asia/Kolkata&step=1h",
        "trend?width=1000",
    ] {
        let answer = api
            .get(&format!("/v1/sites/HQ/{needs_raw}&point=p&{day}"))
            .await;
        assert!(
            answer["hint"].as_str().unwrap().contains("expired"),
            "{needs_raw}"
        );
    }
    keyspace
        .run(&format!("rollup {flag} --from 2026-10-27 --force"))
        .await
        .ok();
    assert_eq!(counts(&api, &format!("{day}&step=1d")).await, json!([1]));
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn a_stray_time_costs_little_and_a_new_device_gets_its_past() {
    let keyspace = Keyspace::initialised().await;
    let drive = async |device: u8, time: i64| {
        let fix = |n: i64| {
            format!(
                "00000000-0000-4000-8000-00000000000{device}, '{}', {}, 1, 1.0{n}",
                &iso(time)[..10],
                time + n * MINUTE
            )
        };
        keyspace
            .insert(
                "device_events (device_id, bucket, ts, lat, lon)",
                [fix(0), fix(1)],
            )
            .await;
    };
    drive(1, 0).await;
    drive(1, at("2026-10-27")).await;
    keyspace.run("rollup").await.ok();
    assert_eq!(
        keyspace
            .count("device_days WHERE device_id = '' AND tz = 'UTC' ALLOW FILTERING")
            .await,
        2
    );
    drive(2, at("2026-10-27")).await;
    for range in ["--from 2026-11-01", ""] {
        keyspace.run(&format!("rollup {range}")).await.ok();
    }
    assert_eq!(
        list(
            &keyspace
                .serve("")
                .await
                .get("/v1/fleet/ranking?from=2026-10-27")
                .await["devices"]
        )
        .len(),
        2
    );
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn another_job_can_write_the_documented_format() {
    let keyspace = Keyspace::initialised().await;
    let hour = at("2026-10-27 08:00");
    let columns = "source, series, field, month, hour, count, first_ts, first, last_ts, last, \
                   min_ts, min, max_ts, max, sum, m2, area, increase";
    let first = format!("{hour}, 10");
    let last = format!("{}, 30", hour + 30 * MINUTE);
    let row = format!(
        "'{}.readings_by_point_day', '[\"HQ\",\"p\"]', 'value', '2026-10-01', {hour}, 2, {first}, \
         {last}, {first}, {last}, 40, 200, 18000000, 20",
        keyspace.name
    );
    keyspace
        .insert(&format!("hourly_rollups ({columns})"), [row])
        .await;
    let answer = keyspace
        .serve("")
        .await
        .get(&format!(
            "/v1/sites/HQ/aggregates?point=p&from={hour}&to={}&agg=mean,stddev,time_mean,increase",
            hour + HOUR
        ))
        .await;
    assert_close(
        &answer["series"],
        json!([{"name": "p", "mean": [20], "stddev": [200f64.sqrt()], "time_mean": [20], "increase": [20], "status": ["partial"]}]),
    );
}

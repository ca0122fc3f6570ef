//! Tables in their second year: cut by retention, expired, described anew, or dropped.

use serde_json::json;

use crate::harness::*;

const VAN: &str = "00000000-0000-0000-0000-000000000001";

fn today() -> i64 {
    now() - now() % DAY
}

/// A van that drives 10 km northwards at noon of each of these days ago, and a point beside it.
async fn with_days(days_ago: &[i64]) -> Fixture {
    let mut events = "device_id,ts,lat,lon,speed\n".to_owned();
    let mut readings = "site,point_id,ts,value\n".to_owned();
    for ago in days_ago {
        for minute in 0..=10 {
            let time = today() - ago * DAY + 12 * HOUR + minute * MINUTE;
            events += &format!("{VAN},{time},{},2,60\n", 1.0 + 0.009 * minute as f64);
            readings += &format!("HQ,p,{time},{minute}\n");
        }
    }
    Fixture::new(Store::Cassandra, &[&events, &readings]).await
}

async fn expire_day(keyspace: &Keyspace, ago: i64) {
    let day = &iso(today() - ago * DAY)[..10];
    keyspace
        .cql(&format!(
            "DELETE FROM device_events WHERE device_id = {VAN} AND bucket = '{day}'"
        ))
        .await;
    keyspace.cql(&format!("DELETE FROM readings_by_point_day WHERE site = 'HQ' AND point_id = 'p' AND day = '{day}'")).await;
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn no_answer_hides_a_cut_by_retention() {
    let fixture = with_days(&[10, 2]).await;
    let api = fixture.serve("--retention 5d --latest-lifetime 1h").await;
    for path in [
        "/v1/sites/HQ/readings?point=p&format=csv",
        "/v1/sites/HQ/readings?point=p&format=ndjson&limit=15",
        "/v1/sites/HQ/readings?point=p&format=parquet&from=now-20d",
        "/v1/sites/HQ/aggregates?point=p&format=csv&from=now-20d",
    ] {
        let hint = api
            .send(path)
            .await
            .headers()
            .get("trendgate-hint")
            .cloned();
        assert!(format!("{hint:?}").contains("--retention"), "{path}");
    }
    assert_hint(
        &api.get("/v1/sites/HQ/latest?at=now-4d&within=10d").await,
        "--retention",
    );
    assert_hint(
        &api.get("/v1/sites/HQ/readings?point=p&limit=15").await,
        "--retention",
    );
    assert_eq!(
        api.get("/v1/sites/HQ/latest?at=now&within=20d").await["hint"],
        json!(null)
    );
    let strict = fixture.serve("--retention 1d --latest-lifetime 1h").await;
    for _caller in 0..2 {
        assert_hint(
            &strict.get("/v1/fleet/latest?within=20d").await,
            "--retention",
        );
    }
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn every_vehicle_route_notices_expired_events() {
    let fixture = with_days(&[10, 9]).await;
    let keyspace = fixture.keyspace.as_ref().unwrap();
    // This one has summarised days, and no hourly rollups.
    let own = include_str!("../../src/config/built_in.toml").replace("rollup = true", "");
    let configs = [
        String::new(),
        format!("--config {}", fixture.files.write("own.toml", own)),
    ];
    keyspace.run("rollup").await.ok();
    let routes = ["trips", "track", "summary", "visits", "anomalies"];
    for is_expired in [false, true] {
        for config in &configs {
            let api = keyspace.serve(config).await;
            for route in routes {
                let answer = api
                    .get(&format!("/v1/devices/{VAN}/{route}?from=now-12d/d"))
                    .await;
                assert_eq!(
                    answer["hint"].to_string().contains("expired"),
                    is_expired,
                    "{answer}"
                );
            }
        }
        expire_day(keyspace, 10).await;
    }
    expire_day(keyspace, 9).await;
    let api = keyspace.serve("").await;
    assert_hint(&api.get("/v1/fleet/latest?within=20d").await, "expired");
    assert_hint(
        &api.get("/v1/sites/HQ/latest?at=now&within=20d").await,
        "expired",
    );
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn rollups_of_a_corrected_config_are_not_trusted_and_are_redone() {
    let keyspace = Keyspace::initialised().await;
    keyspace.cql("CREATE TABLE s (id text, day date, shard int, ts timestamp, v double, PRIMARY KEY ((id, day, shard), ts))").await;
    let row = |n: i64| {
        let time = at("2026-10-01") + n * MINUTE;
        format!("'a', '{}', {}, {time}, 1", &iso(time)[..10], n % 8)
    };
    keyspace
        .insert("s (id, day, shard, ts, v)", (0..2_880).map(row))
        .await;
    let files = Files::new();
    let config = |shards: usize| {
        let text = format!(
            r#"[tables.s]
            source = "s"
            rollup = true
            keys = [{{ name = "id", type = "text" }}]
            time = {{ name = "ts", type = "timestamp" }}
            bucket = {{ width = "1d", columns = [{{ name = "day", type = "date" }}] }}
            shard = {{ name = "shard", type = "int", values = {:?} }}
            fields = [{{ name = "v", type = "double" }}]"#,
            (0..shards).collect::<Vec<_>>()
        );
        format!("--config {}", files.write(&format!("{shards}.toml"), text))
    };
    keyspace.run(&format!("rollup {}", config(4))).await.ok();
    let api = keyspace.serve(&format!("{} --cache-mb 0", config(8))).await;
    let path = "/v1/tables/s/aggregates?key.id=a&from=2026-10-01&to=2026-10-03&step=1d&agg=count";
    assert_eq!(
        api.get(path).await["series"][0]["count"],
        json!([1_440, 1_440])
    );

    keyspace.cql("DELETE FROM s WHERE id = 'a' AND day = '2026-10-01' AND shard IN (0, 1, 2, 3, 4, 5, 6, 7)").await;
    keyspace.run(&format!("rollup {}", config(8))).await.ok();
    let answer = api.get(path).await;
    assert_eq!(answer["series"][0]["count"], json!([720, 1_440]));
    assert_hint(&answer, "another config");
    let redone = api.get(&path.replace("10-01", "10-02")).await;
    assert_eq!(
        (&redone["stats"]["rows_read"], &redone["hint"]),
        (&json!(1), &json!(null))
    );
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn days_of_other_fleet_settings_have_a_hint_until_they_are_redone() {
    let fixture = with_days(&[10]).await;
    let keyspace = fixture.keyspace.as_ref().unwrap();
    keyspace.run("rollup").await.ok();
    let rule = "[[fleet.rules]]\nname = \"fast\"\nkind = \"speed\"\nlimit = 50\n";
    let config = format!("--config {}", fixture.files.write("fleet.toml", rule));
    let api = keyspace.serve(&format!("{config} --cache-mb 0")).await;
    let path = "/v1/fleet/ranking?from=now-20d&by=anomalies";
    assert_hint(&api.get(path).await, "other fleet settings");
    keyspace.run(&format!("rollup {config}")).await.ok();
    let redone = api.get(path).await;
    assert_eq!(
        (&redone["devices"][0]["value"], &redone["hint"]),
        (&json!(1.0), &json!(null))
    );
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn a_row_from_a_wrong_clock_is_not_the_latest_value() {
    let recent = now() - HOUR;
    let fixture = Fixture::new(
        Store::Cassandra,
        &[&format!(
            "site,point_id,ts,value\nHQ,p,2062-01-01,9\nHQ,p,{recent},1\n"
        )],
    )
    .await;
    let keyspace = fixture.keyspace.as_ref().unwrap();
    let api = keyspace.serve("--cache-mb 0").await;
    let latest = async || api.get("/v1/sites/HQ/latest").await;
    let point = |time: i64, value: f64| json!([{"point_id": "p", "ts": iso(time), "value": value}]);
    assert_eq!(
        latest().await,
        json!({"site": "HQ", "points": point(recent, 1.0)})
    );

    // Another writer puts it there.
    keyspace
        .insert(
            "latest_by_site (site, point_id, ts, value)",
            ["'HQ', 'p', '2062-01-01', 9".to_owned()],
        )
        .await;
    assert_eq!(latest().await["points"], point(recent, 1.0));
    assert_hint(&latest().await, "over a day ahead");
    let mut stream = crate::live::Events::open(&api, "/v1/sites/HQ/latest/stream").await;
    assert_eq!(stream.next().await.unwrap().1["points"], point(recent, 1.0));

    let later = fixture.files.write(
        "later.csv",
        format!("site,point_id,ts,value\nHQ,p,{},2\n", recent + 1),
    );
    keyspace.run(&format!("load readings {later}")).await.ok();
    assert_eq!(
        latest().await,
        json!({"site": "HQ", "points": point(recent + 1, 2.0)})
    );
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn raw_rows_serve_while_the_derived_tables_are_dropped() {
    let fixture = with_days(&[3]).await;
    let keyspace = fixture.keyspace.as_ref().unwrap();
    let api = fixture.serve_rolled_up("", "--cache-mb 0").await;
    let path = format!(
        "/v1/sites/HQ/trend?point=p&from={}&to={}&width=10",
        today() - 9 * DAY,
        today()
    );
    let before = api.get(&path).await;
    keyspace.cql("DROP TABLE hourly_rollups").await;
    keyspace.cql("DROP TABLE device_days").await;
    let during = api.get(&path).await;
    assert_eq!(during["series"], before["series"]);
    assert_hint(&during, "rollup table has been dropped");
    assert_hint(&api.get("/readyz").await, "hourly_rollups has been dropped");
    assert_eq!(api.get("/v1/devices").await["devices"], json!([VAN]));
    assert_eq!(
        pluck(
            &api.get("/v1/fleet/ranking?from=now-9d").await["devices"],
            "device_id"
        ),
        json!([VAN])
    );

    keyspace.run("rollup").await.ok();
    let after = api.get(&path).await;
    assert_eq!(
        (&after["series"], &after["hint"]),
        (&before["series"], &json!(null))
    );
    assert_eq!(api.get("/readyz").await, json!({"status": "ready"}));
}

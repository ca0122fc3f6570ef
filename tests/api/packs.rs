//! The packed tier on a real cluster. It must always answer as the typed rollup rows do.

use scylla_proxy::{
    Condition, Reaction, RequestOpcode, RequestReaction, RequestRule, RunningProxy,
};
use serde_json::{Value, json};

use crate::harness::*;
use crate::released::Release;

const DAYS: &str = "from=2026-10-01&to=2026-10-05&step=1d";

/// The point `p` reads 1 at each half hour of the first four days of October, and is rolled up.
async fn rolled_up() -> (Keyspace, Service) {
    let keyspace = Keyspace::initialised().await;
    let readings = (0..4 * 48).map(|n| (at("2026-10-01") + n * 30 * MINUTE, 1));
    keyspace.insert_readings("p", readings).await;
    let job = keyspace.run("rollup").await.ok();
    assert!(
        job.stderr.contains("96 rollup rows written, 4 days packed"),
        "{}",
        job.stderr
    );
    let api = keyspace.serve("--cache-mb 0").await;
    (keyspace, api)
}

/// Each window's count, and the rows that were read for them.
async fn counts(api: &Service, query: &str) -> Value {
    let answer = api
        .get(&format!(
            "/v1/sites/HQ/aggregates?point=p&agg=count&{query}"
        ))
        .await;
    json!([answer["series"][0]["count"], answer["stats"]["rows_read"]])
}

fn october_of_p(keyspace: &Keyspace) -> String {
    format!(
        "source = '{}.readings_by_point_day' AND series = '[\"HQ\",\"p\"]' AND field = 'value' AND \
         month = '2026-10-01'",
        keyspace.name
    )
}

/// Writes an hour's row as another job would.
async fn write_hour(keyspace: &Keyspace, hour: &str, count: i64) {
    let hour = at(hour);
    let readings =
        ["first", "last", "min", "max"].map(|name| format!("{name}_ts = {hour}, {name} = 1"));
    keyspace
        .cql(&format!(
            "UPDATE hourly_rollups SET count = {count}, sum = {count}, m2 = 0, area = 0, {} WHERE \
             {} AND hour = {hour}",
            readings.join(", "),
            october_of_p(keyspace)
        ))
        .await;
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn local_days_come_from_packs_in_any_whole_hour_zone() {
    let (_keyspace, api) = rolled_up().await;
    for zone in ["Pacific/Honolulu", "Europe/Berlin", "Pacific/Kiritimati"] {
        let query = format!("from=2026-10-02&to=2026-10-04&step=1d&tz={zone}");
        assert_eq!(counts(&api, &query).await, json!([[48, 48], 3]), "{zone}");
    }
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn typed_rows_serve_in_place_of_a_damaged_pack_until_rollup_mends_it() {
    let (keyspace, api) = rolled_up().await;
    let second_day = format!("{} AND day = {}", october_of_p(&keyspace), at("2026-10-02"));
    for blob in ["0x01", "0x0100000000ffff", "0x63aabbccdd", "0x", "null"] {
        assert_eq!(counts(&api, DAYS).await, json!([[48, 48, 48, 48], 4]));
        keyspace
            .cql(&format!(
                "UPDATE packed_rollups SET hours = {blob} WHERE {second_day}"
            ))
            .await;
        assert_eq!(
            counts(&api, DAYS).await,
            json!([[48, 48, 48, 48], 4 + 24]),
            "{blob}"
        );
        let job = keyspace.run("rollup").await.ok();
        assert!(
            job.stderr.contains(" 0 rollup rows written, 1 days packed"),
            "{}",
            job.stderr
        );
    }
    keyspace.cql("DROP TABLE packed_rollups").await;
    assert_eq!(counts(&api, DAYS).await, json!([[48, 48, 48, 48], 96]));
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn another_writers_new_hour_serves_at_once_and_its_changes_after_a_repack() {
    let (keyspace, api) = rolled_up().await;
    let five_days = async || counts(&api, "from=2026-10-01&to=2026-10-06&step=1d").await[0].take();
    write_hour(&keyspace, "2026-10-05 07:00", 9).await;
    assert_eq!(five_days().await, json!([48, 48, 48, 48, 9]));

    write_hour(&keyspace, "2026-10-02 07:00", 102).await;
    let third_day = format!(
        "hour >= {} AND hour < {}",
        at("2026-10-03"),
        at("2026-10-04")
    );
    keyspace
        .cql(&format!(
            "DELETE FROM hourly_rollups WHERE {} AND {third_day}",
            october_of_p(&keyspace)
        ))
        .await;
    keyspace.cql("TRUNCATE readings_by_point_day").await;
    keyspace.cql("TRUNCATE sealed_days").await;
    keyspace.run("rollup --repack").await.ok();
    assert_eq!(five_days().await, json!([48, 148, 0, 48, 9]));

    keyspace.cql("TRUNCATE hourly_rollups").await;
    keyspace.run("rollup --repack --site HQ").await.ok();
    assert_eq!(five_days().await, json!([0, 0, 0, 0, 0]));
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn packs_follow_a_redo_and_a_load() {
    let (keyspace, api) = rolled_up().await;
    keyspace
        .insert_readings("p", [(at("2026-10-02 07:01"), 1)])
        .await;
    keyspace
        .run("rollup --from 2026-10-02T07:00 --to 2026-10-02T08:00")
        .await
        .ok();
    assert_eq!(counts(&api, DAYS).await, json!([[48, 49, 48, 48], 4]));
    let files = Files::new();
    let late = files.write("late.csv", "ts,p\n2026-10-04T23:59:00Z,1\n");
    keyspace
        .run(&format!("load readings --site HQ {late}"))
        .await
        .ok();
    assert_eq!(counts(&api, DAYS).await, json!([[48, 49, 48, 49], 4]));
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn a_released_keyspace_is_packed_also_where_its_raw_rows_have_expired() {
    let release = Release::restore("format-1").await;
    let keyspace = &release.keyspace;
    keyspace.cql("TRUNCATE readings_by_point_day").await;
    let api = keyspace
        .serve(&format!("{} --cache-mb 0", release.config))
        .await;
    let ask = async || {
        let query = "match=*&from=2026-10-24&to=2026-10-25&step=1h&agg=count,mean,max,time_mean";
        api.get(&format!(
            "/v1/sites/HQ/aggregates?{query}&access_token=everything"
        ))
        .await
    };
    let before = ask().await;
    let points = list(&before["series"]).len() as i64;
    assert!(
        points > 0 && before["stats"]["rows_read"] == 24 * points,
        "{before}"
    );
    keyspace
        .run(&format!("rollup {}", release.config))
        .await
        .ok();
    eventually("the packs", async || {
        ask().await["stats"]["rows_read"] == points
    })
    .await;
    assert_eq!(ask().await["series"], before["series"]);
}

/// To the tables, that is the same as a job that is killed after so many writes.
async fn refusing_writes_after(writes: usize, address: std::net::SocketAddr) -> RunningProxy {
    let mut proxy = crate::faults::proxy_at(address).await;
    let write = || Condition::RequestOpcode(RequestOpcode::Batch);
    proxy.running_nodes[0].change_request_rules(Some(vec![
        RequestRule(
            write().and(Condition::TrueForLimitedTimes(writes)),
            RequestReaction::noop(),
        ),
        RequestRule(write(), RequestReaction::forge().overloaded()),
    ]));
    proxy
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn a_plain_run_mends_a_redo_that_stops_at_any_write() {
    let (keyspace, api) = rolled_up().await;
    let second_day = format!(
        "{} AND hour >= {} AND hour < {}",
        october_of_p(&keyspace),
        at("2026-10-02"),
        at("2026-10-03")
    );
    let mut stops = 0;
    loop {
        keyspace
            .insert_readings("p", [(at("2026-10-02 07:01") + stops, 1)])
            .await;
        let address = free_address();
        let _proxy = refusing_writes_after(stops as usize, address).await;
        let redo = format!(
            "rollup --retry-for 0s --site HQ --from 2026-10-02 --to 2026-10-03 --nodes {address} --keyspace {}",
            keyspace.name
        );
        let has_finished = trendgate(&redo).await.is_ok;
        keyspace.run("rollup").await.ok();
        let typed = format!("SELECT sum(count) FROM hourly_rollups WHERE {second_day}");
        assert_eq!(
            keyspace.number(&typed).await,
            49 + stops,
            "after {stops} writes"
        );
        assert_eq!(
            counts(&api, DAYS).await,
            json!([[48, 49 + stops, 48, 48], 4])
        );
        if has_finished {
            break;
        }
        stops += 1;
    }
    assert_eq!(
        stops, 5,
        "the seal, the pack with its receipt, the hours, the mark, and the block's withdrawal"
    );
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn a_run_that_is_killed_midway_still_follows_a_deletion_and_still_holds_a_loss() {
    for (points, count) in [(1, 0), (5, 24)] {
        let keyspace = Keyspace::initialised().await;
        let names = Vec::from_iter((0..points).map(|number| format!("p{number}")));
        for name in &names {
            keyspace
                .insert_readings(
                    name,
                    (0..48).map(|hour| (at("2026-10-01") + hour * HOUR, 1)),
                )
                .await;
        }
        keyspace.run("rollup").await.ok();
        keyspace.cql(&format!("DELETE FROM readings_by_point_day WHERE site = 'HQ' AND point_id IN ('{}') AND day = '2026-10-02'", names.join("', '"))).await;
        let address = free_address();
        let _proxy = refusing_writes_after(points.min(3), address).await;
        assert!(
            !trendgate(&format!(
                "rollup --retry-for 0s --nodes {address} --keyspace {}",
                keyspace.name
            ))
            .await
            .is_ok
        );
        assert_eq!(keyspace.run("rollup").await.is_ok, points == 1);
        let second_day = format!(
            "SELECT sum(count) FROM hourly_rollups WHERE hour >= {} ALLOW FILTERING",
            at("2026-10-02")
        );
        assert_eq!(keyspace.number(&second_day).await, count * points as i64);
    }
}

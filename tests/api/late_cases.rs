//! Rows that another writer adds, changes or removes, ten days back, after `rollup` has run.

use serde_json::{Value, json};

use crate::harness::*;

const VAN: &str = "00000000-0000-4000-8000-000000000001";
const OTHER_VAN: &str = "00000000-0000-4000-8000-000000000002";

/// The start of one of the days from ten days back.
pub fn day(number: i64) -> i64 {
    now() / DAY * DAY - 10 * DAY + number * DAY
}

pub fn every(interval: i64, from: i64, to: i64) -> impl Iterator<Item = (i64, i64)> + Clone {
    (from..to).step_by(interval as usize).map(|time| (time, 1))
}

/// One statistic of each of the first days.
pub async fn daily(api: &Service, point: &str, statistic: &str, days: i64) -> Value {
    let path = format!(
        "/v1/sites/HQ/aggregates?point={point}&from={}&to={}&step=1d&agg={statistic}",
        day(0),
        day(days)
    );
    api.get(&path).await["series"][0][statistic].take()
}

async fn delete(keyspace: &Keyspace, point: &str, number: i64, condition: &str) {
    let date = &iso(day(number))[..10];
    keyspace.cql(&format!("DELETE FROM readings_by_point_day WHERE site = 'HQ' AND point_id = '{point}' AND day = '{date}' {condition}")).await;
}

/// Each point reads 1 every half hour for four days, and is rolled up.
async fn rolled_up(points: &[&str]) -> (Keyspace, Service) {
    let keyspace = Keyspace::initialised().await;
    for point in points {
        keyspace
            .insert_readings(point, every(30 * MINUTE, day(0), day(4)))
            .await;
    }
    keyspace.run("rollup").await.ok();
    let api = keyspace.serve("--cache-mb 0").await;
    (keyspace, api)
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn a_backfilled_outage_shows_at_once_and_the_daily_turn_rolls_it_up() {
    let keyspace = Keyspace::initialised().await;
    let outages = [
        (
            day(0) + 17 * HOUR + 20 * MINUTE,
            day(4) + 8 * HOUR + 40 * MINUTE,
        ),
        (day(5) + 10 * MINUTE, day(5) + 40 * MINUTE),
    ];
    let is_lost =
        |&(time, _): &(i64, i64)| outages.iter().any(|&(from, to)| (from..to).contains(&time));
    let register = every(10 * MINUTE, day(0), day(6) + 1)
        .map(|(time, _)| (time, (time - day(0)) / MINUTE + 100));
    keyspace
        .insert_readings("p", register.clone().filter(|reading| !is_lost(reading)))
        .await;
    keyspace.run("rollup").await.ok();
    let api = keyspace.serve("--cache-mb 0").await;
    assert_eq!(
        daily(&api, "p", "count", 6).await,
        json!([104, 0, 0, 0, 92, 141])
    );

    keyspace
        .insert_readings("p", register.filter(is_lost))
        .await;
    assert_eq!(daily(&api, "p", "count", 6).await, json!(vec![144; 6]));
    assert_eq!(
        daily(&api, "p", "increase", 6).await,
        json!(vec![1_440.0; 6])
    );
    let (_, counted) = api
        .promql(
            "query",
            &[
                (
                    "query",
                    r#"count_over_time(reading{site="HQ",point="p"}[1d])"#,
                ),
                ("time", &iso(day(1))),
            ],
        )
        .await;
    assert_eq!(counted["data"]["result"][0]["value"][1], "144");

    keyspace
        .run("rollup --incremental --recheck-every 0s")
        .await
        .ok();
    keyspace.cql("TRUNCATE readings_by_point_day").await;
    assert_eq!(daily(&api, "p", "count", 6).await, json!(vec![144; 6]));
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn a_false_reading_that_is_overwritten_or_deleted_is_gone_after_a_plain_run_or_a_sweep() {
    let (keyspace, api) = rolled_up(&["p"]).await;
    let (overwritten, deleted) = (day(1) + HOUR, day(2) + HOUR + 1);
    for job in ["rollup", "rollup --incremental --search-every 0s"] {
        keyspace
            .insert_readings("p", [(overwritten, 999), (deleted, 999)])
            .await;
        keyspace.run(job).await.ok();
        assert_eq!(
            daily(&api, "p", "max", 4).await,
            json!([1.0, 999.0, 999.0, 1.0])
        );
        keyspace.insert_readings("p", [(overwritten, 1)]).await;
        delete(&keyspace, "p", 2, &format!("AND ts = {deleted}")).await;
        let said = keyspace.run(job).await.ok().stderr;
        assert!(said.contains(" 2 rollup rows written"), "{said}");
        assert_eq!(daily(&api, "p", "max", 4).await, json!(vec![1.0; 4]));
    }
    let last_write = "SELECT max(writetime(receipt)) FROM packed_rollups";
    let before = keyspace.number(last_write).await;
    keyspace.run("rollup").await.ok();
    assert_eq!(keyspace.number(last_write).await, before);
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn trimming_keeps_history_and_a_deleted_day_does_not() {
    let (keyspace, api) = rolled_up(&["p"]).await;
    delete(&keyspace, "p", 0, "").await;
    delete(
        &keyspace,
        "p",
        1,
        &format!("AND ts < {}", day(1) + 9 * HOUR + 10 * MINUTE),
    )
    .await;
    delete(&keyspace, "p", 3, "").await;
    for job in ["rollup", "rollup --force"] {
        keyspace.run(job).await.ok();
        assert_eq!(daily(&api, "p", "count", 4).await, json!([48, 48, 48, 0]));
    }
    // Older rows do not turn the trim into a deletion.
    keyspace.insert_readings("p", [(day(-3), 1)]).await;
    keyspace.run("rollup").await.ok();
    assert_eq!(daily(&api, "p", "count", 4).await, json!([48, 48, 48, 0]));
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn rows_that_come_late_into_an_emptied_table_take_no_history() {
    let keyspace = Keyspace::initialised().await;
    let outage = day(1) + 17 * HOUR + 40 * MINUTE;
    keyspace
        .insert_readings(
            "p",
            every(20 * MINUTE, day(0), outage).chain(every(20 * MINUTE, day(2), day(4))),
        )
        .await;
    keyspace.run("rollup").await.ok();
    keyspace.cql("TRUNCATE readings_by_point_day").await;
    keyspace
        .insert_readings(
            "p",
            every(20 * MINUTE, outage, day(2)).chain([(day(0) + HOUR + 1, 9)]),
        )
        .await;
    keyspace.run("rollup").await.ok();

    assert_eq!(
        daily(&keyspace.serve("").await, "p", "count", 4).await,
        json!([72, 72, 72, 72])
    );
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn a_trim_of_a_half_expired_day_keeps_it_whole() {
    let keyspace = Keyspace::initialised().await;
    keyspace
        .insert_readings("p", every(HOUR, day(0) + 30 * MINUTE, day(2)))
        .await;
    keyspace
        .cql("ALTER TABLE readings_by_point_day WITH default_time_to_live = 30")
        .await;
    keyspace
        .insert_readings("p", every(HOUR, day(0) + 4 * HOUR, day(1)))
        .await;
    keyspace.run("rollup").await.ok();
    eventually("expiry", async || {
        keyspace.count("readings_by_point_day").await == 48
    })
    .await;
    delete(
        &keyspace,
        "p",
        0,
        &format!("AND ts < {}", day(0) + 5 * HOUR),
    )
    .await;
    keyspace.run("rollup").await.ok();
    assert_eq!(
        daily(&keyspace.serve("").await, "p", "count", 2).await,
        json!([44, 24])
    );
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn an_emptied_table_gives_new_figures_on_the_days_that_are_filled_again() {
    let points = ["a", "b", "c", "d", "e", "f"];
    for runs_in_between in [0, 1] {
        let (keyspace, api) = rolled_up(&points).await;
        keyspace.cql("TRUNCATE readings_by_point_day").await;
        for _ in 0..runs_in_between {
            keyspace.run("rollup").await.ok();
        }
        for point in points {
            let fewer = every(2 * HOUR, day(1) + HOUR, day(4)).map(|(time, _)| (time, 5));
            keyspace.insert_readings(point, fewer).await;
        }
        keyspace.run("rollup").await.ok();
        assert_eq!(daily(&api, "a", "count", 4).await, json!([48, 12, 12, 12]));
        assert_eq!(
            daily(&api, "f", "mean", 4).await,
            json!([1.0, 5.0, 5.0, 5.0])
        );
    }
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn a_day_that_is_sent_again_after_a_truncation_takes_no_later_one() {
    let (keyspace, api) = rolled_up(&["a", "b", "c", "d", "e", "f"]).await;
    keyspace.cql("TRUNCATE readings_by_point_day").await;
    keyspace
        .insert_readings("a", every(30 * MINUTE, day(1), day(2)))
        .await;
    keyspace.run("rollup").await.ok();
    assert_eq!(daily(&api, "a", "count", 4).await, json!(vec![48; 4]));
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn a_lost_disk_takes_no_history_unless_it_is_forced_to() {
    let points = ["a", "b", "c", "d", "e", "f"];
    for job in ["rollup", "rollup --incremental --search-every 0s"] {
        let (keyspace, api) = rolled_up(&points).await;
        for (point, lost) in points.iter().zip([1, 2, 3].iter().cycle()) {
            delete(&keyspace, point, *lost, "").await;
        }
        keyspace.insert_readings("a", [(day(2) + 1, 1)]).await;
        keyspace
            .run(job)
            .await
            .fails_saying(&["6 series have lost", "--force"]);
        keyspace.run(job).await.ok();
        assert_eq!(daily(&api, "a", "count", 4).await, json!([48, 48, 49, 48]));
        keyspace.run("rollup --force").await.ok();
        assert_eq!(daily(&api, "a", "count", 4).await, json!([48, 0, 49, 48]));
    }
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn one_false_reading_can_be_deleted_from_many_series() {
    let points = ["a", "b", "c", "d", "e", "f"];
    let (keyspace, api) = rolled_up(&points).await;
    for point in points {
        delete(&keyspace, point, 1, &format!("AND ts = {}", day(1) + HOUR)).await;
    }
    keyspace.run("rollup").await.ok();
    assert_eq!(daily(&api, "c", "count", 4).await, json!([48, 47, 48, 48]));
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn hours_that_have_been_lost_are_written_again() {
    let (keyspace, _) = rolled_up(&["p"]).await;
    keyspace.cql("TRUNCATE hourly_rollups").await;
    keyspace.run("rollup").await.ok();
    assert_eq!(
        keyspace
            .number("SELECT sum(count) FROM hourly_rollups")
            .await,
        4 * 48
    );
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn an_answer_that_lacks_expired_rows_says_so() {
    let (keyspace, api) = rolled_up(&["p"]).await;
    keyspace
        .cql("ALTER TABLE readings_by_point_day WITH default_time_to_live = 1")
        .await;
    keyspace
        .insert_readings(
            "p",
            every(HOUR, day(1) + 30 * MINUTE, day(2)).chain(every(30 * MINUTE, day(2), day(3))),
        )
        .await;
    eventually("expiry", async || {
        keyspace.count("readings_by_point_day").await == 120
    })
    .await;
    // The seals would have gone too, had a job seen the new TTL.
    keyspace.cql("TRUNCATE sealed_days").await;
    let of_days = |from: i64, to: i64| format!("point=p&from={}&to={}", day(from), day(to));
    assert_eq!(daily(&api, "p", "count", 4).await, json!(vec![48; 4]));
    assert_hint(
        &api.get(&format!(
            "/v1/sites/HQ/aggregates?{}&step=1d&agg=count,median",
            of_days(1, 2)
        ))
        .await,
        "expired",
    );
    for (days, more, is_noted) in [
        (of_days(0, 4), "", true),
        (of_days(2, 3), "", true),
        (of_days(3, 4), "", false),
        (of_days(0, 4), "&limit=10", false),
        (of_days(0, 4), "&limit=60", true),
        (of_days(0, 4), "&limit=60&order=asc", false),
    ] {
        let page = api
            .get(&format!("/v1/sites/HQ/readings?{days}{more}"))
            .await;
        assert_eq!(
            page["hint"].to_string().contains("expired"),
            is_noted,
            "{days}{more}"
        );
    }
    for (days, is_noted) in [(of_days(0, 4), true), (of_days(3, 4), false)] {
        let file = api
            .send(&format!("/v1/sites/HQ/readings?{days}&format=csv"))
            .await;
        assert_eq!(
            format!("{:?}", file.headers().get("trendgate-hint")).contains("expired"),
            is_noted
        );
    }
}

/// It drives north at a kilometre a minute, from a place that the time gives.
async fn drive(keyspace: &Keyspace, van: &str, from: i64, minutes: std::ops::Range<i64>) {
    let fix = |minute: i64| {
        let time = from + minute * MINUTE;
        format!(
            "{van}, '{}', {time}, {}, 8, 60",
            &iso(time)[..10],
            47.0 + minute as f64 * 0.008_993
        )
    };
    keyspace
        .insert(
            "device_events (device_id, bucket, ts, lat, lon, speed)",
            minutes.map(fix),
        )
        .await;
}

/// The van's kilometres on some days, by the fleet's summary and by its ranking.
async fn kilometres(api: &Service, from: i64, to: i64) -> [f64; 2] {
    let range = format!("from={}&to={}", day(from), day(to));
    let of_van = |rows: &Value, member: &str| {
        let rows = list(rows).iter().filter(|row| row["device_id"] == VAN);
        (rows.filter_map(|row| row[member].as_f64()).sum::<f64>() / 1e3).round()
    };
    [
        of_van(
            &api.get(&format!("/v1/fleet/summary?{range}")).await["rows"],
            "distance_m",
        ),
        of_van(
            &api.get(&format!("/v1/fleet/ranking?{range}")).await["devices"],
            "value",
        ),
    ]
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn a_vehicles_late_day_shows_at_once_and_its_deletion_after_a_plain_run() {
    let keyspace = Keyspace::initialised().await;
    drive(&keyspace, VAN, day(0) + 9 * HOUR, 0..2).await;
    drive(&keyspace, OTHER_VAN, day(3) + 9 * HOUR, 0..10).await;
    keyspace.run("rollup").await.ok();
    let api = keyspace.serve("--cache-mb 0").await;
    drive(&keyspace, VAN, day(3) + 9 * HOUR, 0..60).await;
    assert_eq!(kilometres(&api, 3, 4).await, [59.0; 2]);

    keyspace
        .run("rollup --incremental --recheck-every 0s")
        .await
        .ok();
    assert_eq!(
        keyspace.number("SELECT sum(events) FROM device_days").await,
        72
    );
    let date = &iso(day(3))[..10];
    keyspace
        .cql(&format!(
            "DELETE FROM device_events WHERE device_id = {VAN} AND bucket = '{date}'"
        ))
        .await;
    keyspace.run("rollup").await.ok();
    assert_eq!(kilometres(&api, 3, 4).await, [0.0; 2]);
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn the_next_day_follows_late_events_of_a_day_that_is_redone() {
    let keyspace = Keyspace::initialised().await;
    drive(&keyspace, VAN, day(1), -60..-59).await;
    drive(&keyspace, VAN, day(1), 0..60).await;
    keyspace.run("rollup").await.ok();
    let api = keyspace.serve("--cache-mb 0").await;
    drive(&keyspace, VAN, day(1), -59..0).await;
    keyspace
        .run(&format!("rollup --from {} --to {}", day(0), day(1)))
        .await
        .ok();
    // The leg across midnight ends on the second day.
    assert_eq!(
        [kilometres(&api, 0, 1).await, kilometres(&api, 1, 2).await],
        [[59.0; 2], [60.0; 2]]
    );
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn a_plain_archive_catches_old_changes_and_writes_nothing_else() {
    let (keyspace, _) = rolled_up(&["p"]).await;
    let files = Files::new();
    let archive = async |flags: &str| {
        keyspace
            .run(&format!("archive {} {flags}", files.path("lake")))
            .await
            .ok()
            .stderr
    };
    archive("").await;
    keyspace
        .insert_readings("p", [(day(1) + 1, 7), (day(2), 8)])
        .await;
    assert!(archive("--incremental").await.contains("4 days already"));
    delete(&keyspace, "p", 2, &format!("AND ts > {}", day(2))).await;
    let said = archive("--replace").await;
    assert!(
        said.contains("2 days written") && said.contains("2 days already"),
        "{said}"
    );
    assert!(archive("").await.contains("4 days already"));
    let rows =
        |number: i64| archived_rows(&files.path("lake"), "readings_by_point_day", day(number));
    assert_eq!([1, 2].map(|number| rows(number).len()), [49, 48]);
    assert!(rows(2)[0].contains("value: 8.0"), "{:?}", rows(2));
}

/// The rows of a day's file, as text. A day without a file has none.
pub fn archived_rows(lake: &str, table: &str, day: i64) -> Vec<String> {
    let path = std::path::PathBuf::from(format!(
        "{lake}/{table}/day={}/rows.parquet",
        &iso(day)[..10]
    ));
    if path.exists() {
        crate::released::parquet_rows(&path)
    } else {
        Vec::new()
    }
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn the_metrics_say_how_far_behind_the_rollups_are() {
    let (keyspace, api) = rolled_up(&["p"]).await;
    keyspace.run("rollup --site HQ --settle 5h").await.ok();
    let reads = api.cluster_reads().await;
    let hours = async |name: &str, sites: &str| {
        api.metric(&format!(
            "rollup_{name}_seconds{{table=\"readings_by_point_day\",sites=\"{sites}\"}}"
        ))
        .await
            / 3_600.0
    };
    assert!((0.0..1.5).contains(&hours("lag", "").await));
    assert!((5.0..6.5).contains(&hours("lag", "HQ").await));
    assert!((0.0..0.5).contains(&hours("sweep_age", "").await));
    assert_eq!(api.cluster_reads().await, reads);
}

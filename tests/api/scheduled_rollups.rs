//! `rollup --incremental` and `--follow` on a real cluster: what they cost, and what they catch.

use serde_json::{Value, json};
use tokio::process::Child;

use crate::harness::*;

const POINTS: i64 = 5;

/// Flags under which everything before this hour has settled, and nothing after it.
fn settled_until(hour: i64) -> String {
    format!("--settle {}ms", now() - hour - MINUTE)
}

/// Noon yesterday, so that no run of a test crosses a midnight.
fn noon() -> i64 {
    now() / DAY * DAY - 12 * HOUR
}

/// The partitions and rows that a run says it read, and the reads of raw partitions that the node
/// itself counted.
async fn cost(keyspace: &Keyspace, flags: &str) -> [i64; 3] {
    let node_count = format!(
        "SELECT count FROM system_views.local_read_latency WHERE keyspace_name = '{}' AND \
         table_name = 'readings_by_point_day'",
        keyspace.name
    );
    let before = keyspace.number(&node_count).await;
    let job = keyspace
        .run(&format!("rollup --site HQ {flags}"))
        .await
        .ok();
    let last_line = job.stderr.lines().last().unwrap();
    let numbers: Vec<i64> = last_line
        .split(' ')
        .filter_map(|word| word.parse().ok())
        .collect();
    [
        numbers[0],
        numbers[1],
        keyspace.number(&node_count).await - before,
    ]
}

/// The cost of an hourly run, of a daily recheck and of a plain run.
async fn costs_with_history(days: i64) -> [[i64; 3]; 3] {
    let noon = noon();
    let readings = (0..POINTS).flat_map(|point| {
        let times = (noon - days * DAY..noon + HOUR).step_by(30 * MINUTE as usize);
        times.map(move |time| format!("HQ,p{point},{time},1\n"))
    });
    let file = format!("site,point_id,ts,value\n{}", readings.collect::<String>());
    let fixture = Fixture::new(Store::Cassandra, &[&file]).await;
    let keyspace = fixture.keyspace.as_ref().unwrap();
    cost(keyspace, &format!("--incremental {}", settled_until(noon))).await;
    let later = settled_until(noon + HOUR);
    let hourly = cost(keyspace, &format!("--incremental {later}")).await;
    let new_rows = format!("hourly_rollups WHERE hour = {noon} AND count = 2 ALLOW FILTERING");
    assert_eq!(keyspace.count(&new_rows).await, POINTS);
    let recheck = cost(
        keyspace,
        &format!("--incremental --recheck-every 0s {later}"),
    )
    .await;
    [hourly, recheck, cost(keyspace, &later).await]
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn ten_times_the_history_costs_a_scheduled_run_no_more() {
    let (short, long) = tokio::join!(costs_with_history(10), costs_with_history(100));
    let [hourly, recheck, plain] = long;
    assert_eq!(hourly[2], POINTS, "one raw partition for each point");
    assert_eq!(hourly, short[0]);
    assert_eq!(
        recheck[2], short[1][2],
        "a recheck reads old packs for their holes, but no old raw row"
    );
    assert!(
        plain[0] > 3 * short[2][0],
        "a plain run walks it all: {short:?} {long:?}"
    );
}

async fn rolled_counts(api: &Service, point: &str, hour: i64) -> Value {
    let path = format!(
        "/v1/sites/HQ/aggregates?point={point}&agg=count&from={hour}&to={}",
        hour + HOUR
    );
    let plan = api.get(&format!("{path}&explain=true")).await;
    json!([
        plan["plan"]["segments"][0]["source"],
        api.get(&path).await["series"][0]["count"][0]
    ])
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn a_recheck_catches_late_rows_and_new_series_and_a_search_old_backfills() {
    let keyspace = Keyspace::initialised().await;
    let recent = noon();
    let old = recent - 90 * DAY;
    let older = recent - 170 * DAY;
    keyspace
        .insert_readings("known", (0..60).map(|minute| (recent + minute * MINUTE, 1)))
        .await;
    keyspace.run("rollup").await.ok();
    keyspace.insert_readings("known", [(recent + 1, 1)]).await;
    keyspace
        .insert_readings("new", [(recent, 1), (old, 1), (older, 1)])
        .await;
    keyspace.insert_readings("backfill", [(old, 1)]).await;
    let api = keyspace.serve("--cache-mb 0").await;
    for (flags, late_count, new, backfill) in [
        ("", 60, "raw", "raw"),
        ("--recheck-every 0s", 61, "rollup", "raw"),
        ("--search-every 0s", 61, "rollup", "rollup"),
    ] {
        keyspace
            .run(&format!("rollup --incremental {flags}"))
            .await
            .ok();
        assert_eq!(
            rolled_counts(&api, "known", recent).await,
            json!(["rollup", late_count])
        );
        for hour in [recent, old, older] {
            assert_eq!(
                rolled_counts(&api, "new", hour).await,
                json!([new, 1]),
                "{flags}"
            );
        }
        assert_eq!(
            rolled_counts(&api, "backfill", old).await,
            json!([backfill, 1]),
            "{flags}"
        );
    }
    let next = keyspace.run("rollup --incremental").await.ok();
    assert!(next.stderr.contains("3 series"), "{}", next.stderr);
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn a_recheck_gives_a_new_vehicle_its_past_and_other_settings_start_afresh() {
    let keyspace = Keyspace::initialised().await;
    let old = noon() - 150 * DAY;
    let drive = async |device: u8, time: i64| {
        let id = format!("00000000-0000-4000-8000-00000000000{device}");
        let fix = |n: i64| {
            format!(
                "{id}, '{}', {}, 1, 1.0{n}",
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
    let ranked = async |config: &str| {
        let api = keyspace.serve(config).await;
        let ranking = api
            .get(&format!("/v1/fleet/ranking?from={old}&to={}", old + HOUR))
            .await;
        list(&ranking["devices"]).len()
    };
    drive(1, old).await;
    keyspace.run("rollup --incremental").await.ok();
    drive(2, old).await;
    drive(2, noon()).await;
    keyspace
        .run("rollup --incremental --recheck-every 0s")
        .await
        .ok();
    assert_eq!(ranked("").await, 2);

    let files = Files::new();
    let config = format!(
        "--config {}",
        files.write("zone.toml", "[fleet]\ntz = 'Asia/Tokyo'\n")
    );
    keyspace
        .run(&format!("rollup --incremental {config}"))
        .await
        .ok();
    assert_eq!(ranked(&config).await, 2);
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn a_logger_that_was_offline_has_its_upload_rolled_up_by_the_next_search() {
    let keyspace = Keyspace::initialised().await;
    let offline = noon() - 5 * DAY;
    keyspace
        .insert_readings("silent", [(offline - DAY, 1)])
        .await;
    keyspace
        .insert_readings("resumed", [(offline - DAY, 1), (noon(), 1)])
        .await;
    keyspace.run("rollup --site HQ").await.ok();
    keyspace
        .run("rollup --site HQ --incremental --recheck-every 0s --redo 9d")
        .await
        .ok();
    for point in ["silent", "resumed"] {
        keyspace.insert_readings(point, [(offline, 1)]).await;
    }
    keyspace
        .run("rollup --site HQ --incremental --search-every 0s")
        .await
        .ok();
    let api = keyspace.serve("").await;
    for point in ["silent", "resumed"] {
        assert_eq!(
            rolled_counts(&api, point, offline).await,
            json!(["rollup", 1])
        );
    }
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn a_plain_run_after_a_pause_catches_the_late_rows_of_the_last_turn() {
    let keyspace = Keyspace::initialised().await;
    let last_turn = noon() - 5 * DAY;
    let hour = last_turn - DAY;
    keyspace.insert_readings("p", [(hour, 1)]).await;
    keyspace.run("rollup --site HQ").await.ok();
    let source = format!("{}.readings_by_point_day", keyspace.name);
    keyspace
        .cql(&format!(
            "UPDATE rollup_checkpoints SET rechecked_at = {last_turn} WHERE source = '{source}' \
             AND part = '[\"readings_by_point_day\",\"HQ\"]' AND bucket = '1970-01-01' AND since = 0 \
             AND series = ''"
        ))
        .await;
    keyspace.insert_readings("p", [(hour + 1, 1)]).await;
    keyspace.run("rollup --site HQ").await.ok();
    let api = keyspace.serve("").await;
    assert_eq!(rolled_counts(&api, "p", hour).await, json!(["rollup", 2]));
}

/// Starts a follower on a reading in `hour` and one in the hour before. Its settling time is chosen
/// so that `hour` settles after `wait`.
async fn follow(keyspace: &Keyspace, hour: i64, wait: i64) -> Child {
    keyspace
        .insert_readings("p", [(hour - HOUR, 1), (hour, 1)])
        .await;
    let settle = now() + wait - hour - HOUR;
    let arguments = format!("rollup --follow --settle {settle}ms {}", keyspace.flags);
    command(&arguments).spawn().unwrap()
}

async fn await_rollup(keyspace: &Keyspace, hour: i64) {
    let rows = format!(
        "hourly_rollups WHERE field = 'value' AND hour = {hour} AND count = 1 ALLOW FILTERING"
    );
    eventually("the hour's rollup", async || {
        keyspace.count(&rows).await == 1
    })
    .await;
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn follow_rolls_each_hour_once_it_has_settled() {
    let keyspace = Keyspace::initialised().await;
    let hour = now() / HOUR * HOUR - 2 * HOUR;
    let _job = follow(&keyspace, hour, 8 * SECOND).await;
    await_rollup(&keyspace, hour - HOUR).await;
    await_rollup(&keyspace, hour).await;
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn a_table_that_fails_keeps_no_other_of_a_follower_waiting() {
    let keyspace = Keyspace::initialised().await;
    let hour = now() / HOUR * HOUR - 2 * HOUR;
    let event = format!(
        "00000000-0000-4000-8000-000000000001, '{}', {hour}",
        &iso(hour)[..10]
    );
    keyspace
        .insert("device_events (device_id, bucket, ts)", [event])
        .await;
    // The second hour settles once the events, whose turn comes first, are gone.
    let _job = follow(&keyspace, hour, 12 * SECOND).await;
    await_rollup(&keyspace, hour - HOUR).await;
    keyspace.cql("DROP TABLE device_events").await;
    await_rollup(&keyspace, hour).await;
}

//! The one stream: any mix of series, every reading, and going on at another replica.

use std::time::Duration;

use futures::future::join_all;
use serde_json::{Value, json};

use crate::harness::*;
use crate::layouts::serve_inspected;
use crate::live::Events;

const EVERY_READING: &str = "/v1/stream?site=HQ&point=a&point=b&rows=all";

fn values_of(points: &[Value], point: &str) -> Vec<f64> {
    let own = points.iter().filter(|value| value["point_id"] == point);
    own.filter_map(|value| value["value"].as_f64()).collect()
}

async fn write(keyspace: &Keyspace, point: &str, readings: impl IntoIterator<Item = (i64, i64)>) {
    let row = |(time, value): (i64, i64)| {
        format!("'HQ', '{point}', '{}', {time}, {value}", &iso(time)[..10])
    };
    keyspace
        .insert(
            "readings_by_point_day (site, point_id, day, ts, value)",
            readings.into_iter().map(row),
        )
        .await;
}

/// Takes updates until they hold this many points in all.
async fn take(events: &mut Events, points: &mut Vec<Value>, count: usize) {
    while points.len() < count {
        let (name, data) = events.next().await.unwrap();
        assert_eq!(name, "update", "{data}");
        points.extend_from_slice(list(&data["points"]));
    }
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn each_reading_comes_once_while_a_subscriber_moves_between_replicas() {
    const SECONDS: i64 = 14;
    let keyspace = Keyspace::initialised().await;
    let (mut doomed, other) = (keyspace.serve("").await, keyspace.serve("").await);
    let mut events = Events::open(&doomed, EVERY_READING).await;
    assert_eq!(events.next().await.unwrap().0, "snapshot");
    let writer = async {
        for value in 0..SECONDS {
            write(&keyspace, "a", [(now(), value)]).await;
            // This one's gateway is ten seconds behind, so no single time could say how far a client has got.
            write(&keyspace, "b", [(now() - 10 * SECOND, value)]).await;
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    };
    let subscriber = async {
        let mut points = Vec::new();
        take(&mut events, &mut points, 4).await;
        events = events.resumed_at(&other, EVERY_READING).await;
        take(&mut events, &mut points, 10).await;
        events = events.resumed_at(&doomed, EVERY_READING).await;
        take(&mut events, &mut points, 14).await;
        doomed.process.kill().await.unwrap();
        tokio::time::sleep(Duration::from_secs(3)).await;
        events = events.resumed_at(&other, EVERY_READING).await;
        take(&mut events, &mut points, 2 * SECONDS as usize).await;
        points
    };
    let ((), points) = tokio::join!(writer, subscriber);
    for point in ["a", "b"] {
        assert_eq!(
            values_of(&points, point),
            Vec::from_iter((0..SECONDS).map(|value| value as f64)),
            "{point}"
        );
    }
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn a_long_pause_is_made_up_in_parts_and_another_question_gets_a_snapshot() {
    let keyspace = Keyspace::initialised().await;
    let api = keyspace.serve("--poll 200ms --page-rows 300").await;
    let start = now() - 10 * MINUTE;
    write(&keyspace, "a", [(start, -1)]).await;
    let mut first = Events::open(&api, EVERY_READING).await;
    assert_eq!(
        pluck(&first.next().await.unwrap().1["points"], "value"),
        json!([-1.0, null])
    );
    for point in ["a", "b"] {
        write(
            &keyspace,
            point,
            (0..2_500).map(|value| (start + 1 + value, value)),
        )
        .await;
    }
    let mut points = Vec::new();
    take(
        &mut first.resumed_at(&api, EVERY_READING).await,
        &mut points,
        5_000,
    )
    .await;
    for point in ["a", "b"] {
        assert_eq!(
            values_of(&points, point),
            Vec::from_iter((0..2_500).map(f64::from)),
            "{point}"
        );
    }
    for path in [
        "/v1/stream?site=HQ&point=a&rows=all",
        "/v1/stream?site=HQ&point=a&point=b",
    ] {
        assert_eq!(
            first.resumed_at(&api, path).await.next().await.unwrap().0,
            "snapshot"
        );
    }
    let mut garbled = Events::open(&api, &format!("{EVERY_READING}&last_event_id=x")).await;
    assert_eq!(garbled.next().await.unwrap().0, "snapshot");
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn points_vehicles_and_a_table_share_a_stream_and_subscribers_share_its_reads() {
    const VAN: &str = "0a1b2c3d-2222-4333-8444-55555555abcd";
    let (keyspace, files) = (Keyspace::initialised().await, Files::new());
    keyspace.cql("CREATE TABLE doors (door text, day date, ts timestamp, state text, PRIMARY KEY ((door, day), ts))").await;
    let report = async |time: i64, state: &str, position: &str, value: i32| {
        let day = &iso(time)[..10];
        keyspace
            .insert(
                "doors (door, day, ts, state)",
                [format!("'front', '{day}', {time}, '{state}'")],
            )
            .await;
        keyspace
            .insert(
                "device_events (device_id, bucket, ts, lat, lon)",
                [format!("{VAN}, '{day}', {time}, {position}")],
            )
            .await;
        keyspace
            .insert(
                "latest_by_site (site, point_id, ts, value)",
                [format!("'HQ', 'a', {time}, {value}")],
            )
            .await;
    };
    report(now() - 40 * DAY, "open", "50, 1", 0).await;
    report(now() - 9 * SECOND, "shut", "51, 1", 1).await;
    keyspace
        .insert(
            "doors (door, day, ts, state)",
            [format!(
                "'back', '2026-01-01', {}, 'ajar'",
                at("2026-01-01 12:00")
            )],
        )
        .await;
    let flags = format!("--keyspace {} --poll 1s", keyspace.name);
    let api = serve_inspected(&keyspace, &files, &[("doors".to_owned(), "")], &flags).await;
    let path = "/v1/stream?site=HQ&device=*&table=doors";
    let summary = |data: &Value| {
        [
            pluck(&data["points"], "value"),
            pluck(&data["devices"], "lat"),
            pluck(&data["rows"], "state"),
        ]
    };

    let mut first = Events::open(&api, path).await;
    assert_eq!(
        summary(&first.next().await.unwrap().1),
        [json!([1.0]), json!([51.0]), json!(["ajar", "shut"])]
    );
    // A row without a fix does not move the vehicle.
    report(now() - 2 * SECOND, "open", "52, 1", 2).await;
    report(now(), "locked", "null, null", 3).await;
    let (name, data) = first.resumed_at(&api, path).await.next().await.unwrap();
    assert_eq!(
        (name.as_str(), summary(&data)),
        ("update", [json!([3.0]), json!([52.0]), json!(["locked"])])
    );

    let mut crowd = join_all((0..100).map(|_| Events::open(&api, path))).await;
    join_all(crowd.iter_mut().map(Events::next)).await;
    let (started, before) = (now(), api.cluster_reads().await);
    tokio::time::sleep(Duration::from_secs(3)).await;
    let (reads, polls) = (
        api.cluster_reads().await - before,
        (now() - started) / SECOND + 2,
    );
    // Just after midnight, each of the three series has two buckets to read.
    assert!(
        reads <= (7 * polls) as f64,
        "{reads} reads in {polls} polls"
    );
}

#[tokio::test]
async fn a_stream_refuses_what_it_cannot_follow_is_gzipped_and_says_when_its_key_ends() {
    let fixture = Fixture::new(
        Store::Embedded,
        &[&format!("site,point_id,ts,value\nHQ,a,{},1\n", now())],
    )
    .await;
    let ((key, entry), (_, other_entry)) = (new_key("--site HQ").await, new_key("").await);
    let api = fixture
        .serve(&format!(
            "--config {}",
            fixture.files.write("keys.toml", entry)
        ))
        .await;
    let path = |query: &str| format!("/v1/stream?access_token={key}&{query}");
    for (query, status) in [
        ("", 400),
        ("point=a", 400),
        ("site=HQ&key.site=HQ", 400),
        ("site=HQ&rows=all&stale_after=1m", 400),
        ("table=readings_by_point_day&key.nothing=1", 400),
        ("site=HQ&site=Other", 403),
        ("site=HQ&device=*", 403),
    ] {
        assert_eq!(api.send(&path(query)).await.status(), status, "{query}");
    }
    let mut events = Events::open(&api, &path("site=*")).await;
    assert_eq!(events.next().await.unwrap().1["points"][0]["site"], "HQ");
    let gzipped = api
        .request(&path("site=*"))
        .header("accept-encoding", "br, gzip")
        .send()
        .await
        .unwrap();
    fixture.files.write("keys.toml", other_entry);
    api.reload().await;
    assert_eq!(events.next().await.unwrap().0, "expired");
    assert_eq!(events.next().await, None);
    let text = std::io::read_to_string(flate2::read::GzDecoder::new(
        &gzipped.bytes().await.unwrap()[..],
    ))
    .unwrap();
    assert!(text.contains("event: expired"), "{text}");
}

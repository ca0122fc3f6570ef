//! Server-Sent Events.

use std::time::Duration;

use futures::future::join_all;
use serde_json::{Value, json};

use crate::harness::*;

pub struct Events {
    response: reqwest::Response,
    text: String,
    last_id: String,
}

impl Events {
    pub async fn open(api: &Service, path: &str) -> Self {
        Self {
            response: api.send(path).await.error_for_status().unwrap(),
            text: String::new(),
            last_id: String::new(),
        }
    }

    /// A new connection that goes on after the last event that this one gave.
    pub async fn resumed_at(&self, api: &Service, path: &str) -> Self {
        let response = api
            .request(path)
            .header("last-event-id", &self.last_id)
            .send()
            .await
            .unwrap();
        Self {
            response,
            text: String::new(),
            last_id: self.last_id.clone(),
        }
    }

    /// The next event's name and data, or `None` at a clean end.
    pub async fn next(&mut self) -> Option<(String, Value)> {
        loop {
            while let Some(end) = self.text.find("\n\n") {
                let event: String = self.text.drain(..end + 2).collect();
                let field = |name: &str| event.lines().find_map(|line| line.strip_prefix(name));
                if let Some(id) = field("id: ") {
                    self.last_id = id.to_owned();
                }
                if let Some((name, data)) = field("event: ").zip(field("data: ")) {
                    return Some((name.to_owned(), data.parse().unwrap()));
                }
            }
            let chunk = tokio::time::timeout(Duration::from_secs(120), self.response.chunk())
                .await
                .expect("no event came");
            self.text += str::from_utf8(&chunk.unwrap()?).unwrap();
        }
    }
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn five_hundred_subscribers_cause_the_reads_of_one() {
    let keyspace = Keyspace::empty().await.with_contract_tables().await;
    // A stale value would be checked against the readings.
    let fresh = now() + 10 * MINUTE;
    let write = async |point: &str, value: i32| {
        keyspace
            .insert(
                "latest_by_site (site, point_id, ts, value)",
                [format!("'HQ', '{point}', {fresh}, {value}")],
            )
            .await
    };
    write("a", 1).await;
    write("b", 1).await;
    let api = keyspace.serve("--cache-mb 0 --poll 1s").await;
    let started = now();
    let before = api.cluster_reads().await;
    let mut subscribers =
        join_all((0..500).map(|_| Events::open(&api, "/v1/sites/HQ/latest/stream"))).await;
    for (name, data) in join_all(subscribers.iter_mut().map(Events::next))
        .await
        .into_iter()
        .map(Option::unwrap)
    {
        assert_eq!(
            (name.as_str(), pluck(&data["points"], "point_id")),
            ("snapshot", json!(["a", "b"]))
        );
    }
    write("b", 2).await;
    let at_write = api.cluster_reads().await;
    let update =
        json!({"site": "HQ", "points": [{"point_id": "b", "ts": iso(fresh), "value": 2.0}]});
    assert!(
        join_all(subscribers.iter_mut().map(Events::next))
            .await
            .into_iter()
            .all(|event| event == Some(("update".to_owned(), update.clone())))
    );
    let reads = api.cluster_reads().await;
    assert!(
        reads - at_write <= 2.0,
        "the write took {} polls to arrive",
        reads - at_write
    );
    assert!(
        reads - before <= ((now() - started) / SECOND + 2) as f64,
        "{} reads",
        reads - before
    );

    drop(subscribers);
    eventually("the subscribers leave", async || {
        api.metric("subscribers").await == 0.0
    })
    .await;
    let reads = api.cluster_reads().await;
    tokio::time::sleep(Duration::from_millis(2_500)).await;
    assert_eq!(
        api.cluster_reads().await,
        reads,
        "the poll stops with the last subscriber"
    );
}

#[tokio::test]
async fn a_stream_filters_tells_of_staleness_and_ends_cleanly() {
    let written = now();
    let fixture = Fixture::new(
        Store::Embedded,
        &[&format!(
            "site,point_id,ts,value\nHQ,a.KWH,{written},1\nHQ,b,{written},1\n"
        )],
    )
    .await;
    let mut api = fixture.serve("--poll 50ms --max-subscribers 1").await;
    let mut events = Events::open(
        &api,
        &format!(
            "/v1/sites/HQ/latest/stream?match=*.KWH&stale_after={}ms",
            now() - written + 3 * SECOND
        ),
    )
    .await;
    for (name, stale) in [("snapshot", false), ("update", true)] {
        let points =
            json!([{"point_id": "a.KWH", "ts": iso(written), "value": 1.0, "stale": stale}]);
        assert_eq!(
            events.next().await.unwrap(),
            (name.to_owned(), json!({"site": "HQ", "points": points}))
        );
    }
    assert_eq!(
        Events::open(&api, "/v1/sites/HQ/latest/stream")
            .await
            .next()
            .await
            .unwrap()
            .1["code"],
        "service_full"
    );
    api.terminate().await;
    assert_eq!(events.next().await, None);
    assert!(api.process.wait().await.unwrap().success());
}

//! What is cached and shared, for how long, and what never is.

use futures::future::join_all;
use serde_json::json;

use crate::harness::*;

async fn filled(days: i64) -> Keyspace {
    let keyspace = Keyspace::empty().await.with_contract_tables().await;
    keyspace
        .insert_readings(
            "p",
            (0..days * 144).map(|n| (at("2026-10-01") + n * 10 * MINUTE, n)),
        )
        .await;
    keyspace
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn only_whole_closed_buckets_are_cached_and_answers_do_not_change() {
    let keyspace = filled(6).await;
    let cached = keyspace.serve("--page-rows 50").await;
    let plain = keyspace.serve("--cache-mb 0").await;
    let hits = async |rest: &str| {
        let path = format!("/v1/sites/HQ/{rest}&point=p");
        let mut answer = cached.get(&path).await;
        let mut expected = plain.get(&path).await;
        let stats = answer["stats"].take();
        assert_eq!(expected["stats"].take()["cached_partitions"], 0);
        assert_eq!(answer, expected, "{path}");
        stats["cached_partitions"].as_i64().unwrap()
    };
    cached
        .text("/v1/sites/HQ/readings?point=p&from=2026-10-01&to=2026-10-07&format=csv")
        .await;
    for (rest, first, again) in [
        ("readings?from=2026-10-01&to=2026-10-02&limit=5", 0, 0),
        ("trend?from=2026-10-01T03:00&to=2026-10-01T04:00", 0, 0),
        ("readings?from=2026-10-01&to=2026-10-03", 0, 2),
        (
            "readings?from=2026-10-01T03:00&to=2026-10-02T01:00&order=asc",
            2,
            2,
        ),
        (
            "aggregates?from=2026-10-02&to=2026-10-04T20:00&agg=count,mean",
            1,
            3,
        ),
        ("trend?from=2026-10-04T21:00&to=2026-10-05", 1, 1),
    ] {
        assert_eq!(
            [hits(rest).await, hits(rest).await],
            [first, again],
            "{rest}"
        );
    }
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn a_late_row_shows_with_no_cache_and_after_the_lifetime() {
    let keyspace = filled(1).await;
    let lasting = keyspace.serve("").await;
    let brief = keyspace.serve("--cache-lifetime 1s").await;
    let count = async |api: &Service, range: &str, control: &str| {
        let request = api
            .request(&format!("/v1/sites/HQ/aggregates?point=p&step=all&{range}"))
            .header("cache-control", control);
        request.send().await.unwrap().json_body().await["series"][0]["count"][0]
            .as_i64()
            .unwrap()
    };
    let closed = "from=2026-10-01&to=2026-10-02";
    let open = "from=now/d&to=now%2B1d/d";
    assert_eq!(
        [
            count(&lasting, closed, "").await,
            count(&brief, closed, "").await,
            count(&lasting, open, "").await
        ],
        [144, 144, 0]
    );
    keyspace
        .insert_readings("p", [(at("2026-10-01 00:01"), 1), (now(), 1)])
        .await;
    assert_eq!(
        [
            count(&lasting, closed, "").await,
            count(&lasting, closed, "no-cache").await,
            count(&lasting, open, "").await
        ],
        [144, 145, 1]
    );
    eventually("the lifetime passes", async || {
        count(&brief, closed, "").await == 145
    })
    .await;
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn identical_requests_share_their_reads_even_if_some_hang_up() {
    let keyspace = filled(20).await;
    let path = "/v1/sites/HQ/aggregates?point=p&from=2026-10-01&to=2026-10-21&step=all";
    let api = keyspace.serve("--page-rows 100").await;
    let before = api.cluster_reads().await;
    let impatient = join_all((0..20).map(|n| {
        api.request(path)
            .timeout(std::time::Duration::from_millis(5 * n))
            .send()
    }));
    let (_, answers) = tokio::join!(impatient, join_all((0..200).map(|_| api.get(path))));
    assert!(
        answers
            .iter()
            .all(|answer| answer["series"][0]["count"] == json!([2_880]))
    );
    let reads = api.cluster_reads().await - before;
    assert!(
        (40.0..=60.0).contains(&reads),
        "{reads} reads of 40 pages; a read is started anew only if all its callers left"
    );
}

//! Faults injected by a proxy in front of a real node.

use std::net::SocketAddr;

use scylla_proxy::{
    Condition, Node, Proxy, Reaction, RequestOpcode, RequestReaction, RequestRule, RunningProxy,
    ShardAwareness,
};
use serde_json::{Value, json};

use crate::harness::*;

const RANGE: &str = "point=p&from=2026-10-25&to=2026-10-28";

pub async fn proxy_at(address: SocketAddr) -> RunningProxy {
    let node = Node::builder()
        .real_address(([127, 0, 0, 1], port(0)).into())
        .proxy_address(address)
        .shard_awareness(ShardAwareness::Unaware);
    Proxy::new([node.build()]).run().await.unwrap()
}

/// Four readings on each of three days.
fn readings() -> impl Iterator<Item = (i64, i64)> {
    (0..12).map(|n| (at("2026-10-25") + n * 6 * HOUR, n))
}

async fn serve_through(address: SocketAddr, flags: &str) -> Service {
    let keyspace = Keyspace::empty().await.with_contract_tables().await;
    keyspace.insert_readings("p", readings()).await;
    Service::spawn(&format!(
        "serve --nodes {address} --keyspace {} --page-rows 2 {flags}",
        keyspace.name
    ))
    .await
}

async fn until_ready(api: &Service) {
    eventually("readiness", async || api.answer("/readyz").await.0 == 200).await;
}

/// Lets `good_pages` of the middle day through, and then fails `failures` attempts.
fn inject(proxy: &mut RunningProxy, fault: &RequestReaction, good_pages: usize, failures: usize) {
    let day = ((at("2026-10-26") / DAY) as u32 + (1 << 31)).to_be_bytes();
    let reads = |times| {
        let of_day = Condition::BodyContainsCaseSensitive([[0, 0, 0, 4], day].concat().into());
        Condition::RequestOpcode(RequestOpcode::Execute)
            .and(of_day)
            .and(Condition::TrueForLimitedTimes(times))
    };
    let rules = vec![
        RequestRule(reads(good_pages), RequestReaction::noop()),
        RequestRule(reads(failures), fault.clone()),
    ];
    proxy.running_nodes[0].change_request_rules(Some(rules));
}

async fn check_fault(fault: RequestReaction, status: u16, code: &str) {
    let address = free_address();
    let mut proxy = proxy_at(address).await;
    let api = serve_through(address, "--read-timeout 2s").await;
    let rows = format!("/v1/sites/HQ/readings?{RANGE}&order=asc");
    for good_pages in [0, 1] {
        let mut arm = async || {
            until_ready(&api).await;
            inject(&mut proxy, &fault, good_pages, usize::MAX);
        };
        arm().await;
        let response = api
            .send(&format!("/v1/sites/HQ/aggregates?{RANGE}&step=all"))
            .await;
        assert_eq!(
            (
                response.status().as_u16(),
                response.headers().contains_key("retry-after")
            ),
            (status, status == 503)
        );
        let problem = response.text().await.unwrap();
        assert!(
            problem.contains(code) && !problem.contains("127.0.0.1") && !problem.contains("SELECT"),
            "{problem}"
        );

        arm().await;
        let partial = api.get(&format!("{rows}&partial=true")).await;
        let time = |value: &Value| at(value.as_str().unwrap());
        let is_missing = |instant: i64| {
            list(&partial["missing"])
                .iter()
                .any(|part| (time(&part["from"])..time(&part["to"])).contains(&instant))
        };
        assert_eq!(
            pluck(&partial["rows"], "value"),
            readings()
                .filter(|(time, _)| !is_missing(*time))
                .map(|(_, n)| n as f64)
                .collect::<Value>()
        );
        assert!(is_missing(at("2026-10-26 12:00")));
        // A dropped connection can take its neighbours' reads with it.
        if code != "cluster_unavailable" {
            let from = if good_pages == 0 {
                at("2026-10-26")
            } else {
                at("2026-10-26 06:00") + 1
            };
            assert_eq!(
                partial["missing"],
                json!([{"name": "p", "from": iso(from), "to": iso(at("2026-10-27")), "code": code}])
            );
            if good_pages == 0 {
                let latest = api
                    .get("/v1/sites/HQ/latest?point=p&at=2026-10-26T12:00&partial=true")
                    .await;
                assert_eq!(
                    latest["points"],
                    json!([{"point_id": "p", "ts": null, "value": null}])
                );
            }
            arm().await;
            let days = api
                .get(&format!("/v1/sites/HQ/aggregates?{RANGE}&step=1d&agg=count,increase,time_mean&partial=true"))
                .await;
            let first_increase = (good_pages > 0).then_some(4.0);
            let first_status = if good_pages > 0 {
                "measured"
            } else {
                "partial"
            };
            assert_eq!(
                days["series"],
                json!([{"name": "p", "count": [4, null, 4], "increase": [first_increase, null, 3.0],
                    "time_mean": [1.5, null, 9.5], "status": [first_status, "partial", "partial"]}])
            );
        }

        arm().await;
        let url = format!("{}{rows}&format=csv", api.url);
        let curl = tokio::process::Command::new("curl")
            .args(["--silent", "--fail", "--noproxy", "*", &url])
            .output()
            .await
            .unwrap();
        assert!(
            !curl.status.success(),
            "{}",
            String::from_utf8_lossy(&curl.stdout)
        );
    }
    until_ready(&api).await;
    inject(&mut proxy, &fault, 1, 1);
    assert_eq!(
        list(&api.get(&rows).await["rows"]).len(),
        12,
        "a passing fault is retried, and no failed read was cached"
    );
    assert!(
        api.text("/metrics")
            .await
            .contains("trendgate_driver_errors_total{kind=")
    );
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn a_timeout_is_a_504() {
    check_fault(RequestReaction::forge().read_timeout(), 504, "read_timeout").await;
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn an_overload_is_a_503() {
    check_fault(
        RequestReaction::forge().overloaded(),
        503,
        "cluster_overloaded",
    )
    .await;
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn a_dropped_connection_is_a_503() {
    check_fault(
        RequestReaction::drop_connection(),
        503,
        "cluster_unavailable",
    )
    .await;
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn silence_and_refusals_have_their_statuses() {
    let address = free_address();
    let path = format!("/v1/sites/HQ/readings?{RANGE}");
    let mut proxy = proxy_at(address).await;
    for (flags, fault, status, code) in [
        (
            "--read-timeout 1s",
            RequestReaction::drop_frame(),
            504,
            "read_timeout",
        ),
        (
            "--deadline 1s",
            RequestReaction::drop_frame(),
            504,
            "deadline_exceeded",
        ),
        (
            "",
            RequestReaction::forge().read_failure(),
            502,
            "cluster_refused",
        ),
    ] {
        let api = serve_through(address, flags).await;
        until_ready(&api).await;
        inject(&mut proxy, &fault, 0, usize::MAX);
        let (actual, problem) = api.answer(&path).await;
        assert_eq!((actual, &problem["code"]), (status, &json!(code)));
    }
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn the_service_and_its_streams_outlive_a_cluster_that_is_away() {
    let address = free_address();
    let api = serve_through(address, "--poll 100ms").await;
    let mut events = crate::live::Events::open(&api, "/v1/sites/HQ/latest/stream").await;
    // At first the service has never connected. In the second round it has lost its connection.
    let complaints = [
        format!("cannot reach Cassandra at {address}"),
        "code=ClusterUnavailable".to_owned(),
    ];
    let mut known_log_bytes = 0;
    for complaint in complaints {
        assert_eq!(events.next().await.unwrap().0, "unavailable");
        for (path, status) in [
            ("/healthz", 200),
            ("/readyz", 503),
            ("/v1/sites/HQ/readings?point=p", 503),
        ] {
            assert_eq!(api.answer(path).await.0, status, "{path}");
        }
        eventually("a plain complaint", async || {
            api.log()[known_log_bytes..].contains(&complaint)
        })
        .await;
        let proxy = proxy_at(address).await;
        assert_eq!(events.next().await.unwrap().0, "snapshot");
        assert_eq!(
            list(&api.get(&format!("/v1/sites/HQ/readings?{RANGE}")).await["rows"]).len(),
            12
        );
        known_log_bytes = api.log().len();
        proxy.finish().await.ok();
    }
}

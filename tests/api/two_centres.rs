//! Two data centres: `scripts/cassandra up two`. Node 1 is `far`, and nodes 2 and 3 are `near`.

use futures::FutureExt;
use scylla::client::session_builder::SessionBuilder;
use serde_json::json;

use crate::harness::*;

const DAYS: &str =
    "/v1/sites/HQ/aggregates?point=p&from=2026-09-01&to=2026-10-11&step=all&agg=count";

async fn with_rows(replication: &str) -> Keyspace {
    let keyspace = Keyspace::on(SessionBuilder::new(), port(3), 1).await;
    keyspace.cql(&format!("ALTER KEYSPACE {} WITH replication = {{'class': 'NetworkTopologyStrategy', {replication}}}", keyspace.name)).await;
    let keyspace = keyspace.with_contract_tables().await;
    if replication.contains("'near': 0") {
        return keyspace;
    }

    keyspace
        .insert_readings("p", (0..40).map(|day| (at("2026-09-01") + day * DAY, day)))
        .await;
    keyspace
}

/// A figure that `nodetool` prints of the far node.
async fn of_far_node(command: &str, label: &str) -> usize {
    let printed = cassandra_script(&format!("nodetool two {command}")).await;
    let (_, figure) = printed.split_once(label).unwrap();
    figure.split_whitespace().next().unwrap().parse().unwrap()
}

async fn no_read_and_no_connection_goes_to_the_far_one() {
    let keyspace = with_rows("'near': 2, 'far': 1").await;
    let clients = async || of_far_node("clientstats", "Total connected clients:").await;
    let before = clients().await;
    // Its one contact is the far node.
    let api = keyspace.serve("--datacenter near --cache-mb 0").await;
    for _ in 0..5 {
        assert_eq!(api.get(DAYS).await["series"][0]["count"], json!([40]));
        api.get("/v1/sites").await;
        api.get("/v1/devices").await;
    }
    let table = format!("tablestats {}.readings_by_point_day", keyspace.name);
    assert_eq!(of_far_node(&table, "Local read count:").await, 0);
    assert!(of_far_node(&table, "Local write count:").await > 0);
    assert!(clients().await <= before, "the far node is kept connected");
}

async fn check_named(api: &Service, words: &[&str]) {
    for path in ["/readyz", DAYS] {
        let (status, problem) = api.answer(path).await;
        let detail = problem["detail"].as_str().unwrap_or_default();
        assert!(
            status == 503 && words.iter().all(|word| detail.contains(word)),
            "{path}: {problem}"
        );
    }
}

async fn a_keyspace_with_no_replica_here_is_named() {
    let keyspace = with_rows("'near': 0, 'far': 1").await;
    let api = Service::spawn(&format!("serve {} --datacenter near", keyspace.flags)).await;
    eventually("a connection", async || api.log().contains("serving")).await;
    check_named(
        &api,
        &[&keyspace.name, "has no replica in the data centre \"near\""],
    )
    .await;
}

async fn init_makes_as_many_copies_as_each_has_nodes() {
    let keyspace = Keyspace::on(SessionBuilder::new(), port(3), 1).await;
    trendgate(&format!("init {}_new --datacenter near", keyspace.flags))
        .await
        .ok();
    let made = format!(
        "system_schema.keyspaces WHERE keyspace_name = '{}_new' AND replication = {{'class': 'org.apache.cassandra.locator.NetworkTopologyStrategy', 'far': '1', 'near': '2'}} ALLOW FILTERING",
        keyspace.name
    );
    assert_eq!(keyspace.count(&made).await, 1);
}

async fn one_copy_on_a_node_that_is_down_is_named() {
    let keyspace = with_rows("'near': 1, 'far': 1").await;
    let api = keyspace.serve("--datacenter near --cache-mb 0").await;
    cassandra_script("kill two 3").await;
    // Until the cluster has noticed, its reads time out instead.
    eventually("a failed read", async || api.answer(DAYS).await.0 == 503).await;
    check_named(&api, &["too few replicas that are up", "0 of their 1"]).await;
}

/// The cases share the nodes, and the last one kills one.
#[tokio::test]
#[ignore = "needs the two data centres"]
async fn reads_stay_local_and_a_lack_of_replicas_is_named() {
    let cases = [
        no_read_and_no_connection_goes_to_the_far_one().boxed_local(),
        a_keyspace_with_no_replica_here_is_named().boxed_local(),
        init_makes_as_many_copies_as_each_has_nodes().boxed_local(),
        one_copy_on_a_node_that_is_down_is_named().boxed_local(),
    ];
    let mut failures = 0;
    for case in cases {
        failures += usize::from(
            std::panic::AssertUnwindSafe(case)
                .catch_unwind()
                .await
                .is_err(),
        );
    }
    assert_eq!(failures, 0);
}

//! What is said of a table that has gone or changed, and the copies that `init` makes.

use crate::faults::proxy_at;
use crate::harness::*;

const READINGS: &str = "/v1/sites/HQ/readings?point=p&from=2026-10-27&to=2026-10-28";

async fn check_change(statements: &[&str], words: &str) {
    // Without rollup tables, the service keeps looking at the schema.
    let keyspace = Keyspace::empty().await.with_contract_tables().await;
    let (key, entry) = new_key("").await;
    let files = Files::new();
    let api = keyspace
        .serve(&format!(
            "--cache-mb 0 --config {}",
            files.write("keys.toml", entry)
        ))
        .await;
    for statement in statements {
        keyspace.cql(statement).await;
    }
    keyspace
        .cql("INSERT INTO latest_by_site (site, point_id) VALUES ('HQ', 'p')")
        .await;
    // The next look at the schema must not make the table unknown.
    tokio::time::sleep(std::time::Duration::from_secs(6)).await;
    let (status, problem) = api.answer(&format!("{READINGS}&access_token={key}")).await;
    assert!(
        status == 502 && problem["detail"].as_str().unwrap().contains(words),
        "{problem}"
    );
    assert!(
        api.log().contains(&words.replace('"', "\\\"")),
        "{}",
        api.log()
    );
    assert_hint(
        &api.get(&format!("/readyz?access_token={key}")).await,
        words,
    );
    let for_anyone = api.get("/readyz").await;
    assert_hint(&for_anyone, "A table has been dropped or has changed");
    assert!(!for_anyone.to_string().contains("readings"));
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn a_dropped_table_is_named() {
    check_change(
        &["DROP TABLE readings_by_point_day"],
        "readings_by_point_day has been dropped",
    )
    .await;
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn a_dropped_column_is_named() {
    check_change(
        &["ALTER TABLE readings_by_point_day DROP quality"],
        "has no value column \"quality\"",
    )
    .await;
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn a_changed_type_is_named() {
    let statements = [
        "DROP TABLE readings_by_point_day",
        "CREATE TABLE readings_by_point_day (site text, point_id text, day date, ts timestamp, value bigint, quality tinyint, PRIMARY KEY ((site, point_id, day), ts))",
        "INSERT INTO readings_by_point_day (site, point_id, day, ts, value) VALUES ('HQ', 'p', '2026-10-27', '2026-10-27Z', 7)",
    ];
    check_change(&statements, "is bigint, not double").await;
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn init_refuses_copies_that_it_cannot_make() {
    let keyspace = Keyspace::empty().await;
    let new = format!("init {}_new --replication datacenter1=3", keyspace.flags);
    trendgate(&new)
        .await
        .fails_saying(&["3 copies need 3 nodes", "has 1"]);
    keyspace.cql(&format!("ALTER KEYSPACE {} WITH replication = {{'class': 'SimpleStrategy', 'replication_factor': 2}}", keyspace.name)).await;
    keyspace
        .run("init --replication 1")
        .await
        .fails_saying(&["already has", "'replication_factor': 2"]);
    let printed = keyspace
        .run("init --print --rollup-keyspace other")
        .await
        .ok()
        .stdout;
    assert!(
        printed.contains(
            "other WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 2}"
        )
    );
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn a_job_rides_out_an_outage_of_the_cluster() {
    use scylla_proxy::{Condition, RequestOpcode, RequestReaction, RequestRule};
    let keyspace = Keyspace::initialised().await;
    keyspace
        .insert_readings("in_an_outage", [(at("2026-03-01"), 1)])
        .await;
    let address = free_address();
    let mut proxy = proxy_at(address).await;
    let of_the_point = Condition::BodyContainsCaseSensitive(Box::from(*b"in_an_outage"));
    let for_a_while = Condition::RequestOpcode(RequestOpcode::Execute)
        .and(of_the_point)
        .and(Condition::TrueForLimitedTimes(6));
    proxy.running_nodes[0].change_request_rules(Some(vec![RequestRule(
        for_a_while,
        RequestReaction::forge().overloaded(),
    )]));
    let files = Files::new();
    let archive = format!(
        "archive {} --nodes {address} --keyspace {}",
        files.path("out"),
        keyspace.name
    );
    assert!(
        trendgate(&archive)
            .await
            .ok()
            .stderr
            .contains("1 day written")
    );
}

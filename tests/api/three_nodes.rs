//! Losing nodes under load: `scripts/cassandra up three`.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use scylla::client::session_builder::SessionBuilder;
use serde_json::json;

use crate::harness::*;
use crate::late_cases::{archived_rows, daily, day, every};

const CLIENTS: usize = 4;

#[tokio::test]
#[ignore = "needs the three Cassandra nodes"]
async fn one_node_can_go_unnoticed_and_two_give_errors_but_no_short_answer() {
    let keyspace = Keyspace::on(SessionBuilder::new(), port(1), 3)
        .await
        .with_contract_tables()
        .await;
    keyspace
        .insert_readings("p", (0..240).map(|n| (at("2026-10-01") + n * HOUR, n)))
        .await;
    let api = keyspace.serve("--cache-mb 0 --page-rows 20").await;
    let statuses = RefCell::new(Vec::new());
    let is_over = Cell::new(false);
    let client = async |_| {
        while !is_over.get() {
            let (status, body) = api
                .answer("/v1/sites/HQ/aggregates?point=p&from=2026-10-01&to=2026-10-11&step=all&agg=count,sum")
                .await;
            assert!(
                status != 200
                    || body["series"]
                        == json!([{"name": "p", "count": [240], "sum": [28_680.0], "status": ["measured"]}]),
                "{body}"
            );
            statuses.borrow_mut().push(status);
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    };
    // The statuses since the last call, once there are this many more.
    let next = async |count: usize| {
        let wanted = statuses.borrow().len() + count;
        eventually("more answers", async || statuses.borrow().len() >= wanted).await;
        statuses.take()
    };
    let all_up = async || {
        let strict = keyspace.serve("--consistency ALL").await;
        let is_whole = async || {
            futures::future::join_all(
                (0..9).map(|n| strict.answer(if n % 2 == 0 { "/v1/sites" } else { "/readyz" })),
            )
            .await
            .iter()
            .all(|answer| answer.0 == 200)
        };
        eventually("every node", is_whole).await;
    };
    let faults = async {
        for (fault, repair) in [
            ("freeze three 3", "thaw three 3"),
            ("kill three 1", "start three 1"),
        ] {
            next(20).await;
            cassandra_script(fault).await;
            let during = next(60).await;
            cassandra_script(repair).await;
            all_up().await;
            let failed: Vec<u16> = during
                .into_iter()
                .chain(next(20).await)
                .filter(|&status| status != 200)
                .collect();
            assert!(
                failed.is_empty(),
                "{fault}: {failed:?} {:?}",
                api.log().lines().find(|line| line.contains("failed"))
            );
        }
        cassandra_script("kill three 2").await;
        cassandra_script("kill three 3").await;
        next(CLIENTS).await;
        let statuses = next(CLIENTS).await;
        assert!(
            statuses.iter().all(|status| [503, 504].contains(status)),
            "{statuses:?}"
        );
        assert_eq!(api.answer("/readyz").await.0, 503);
        cassandra_script("start three 2").await;
        cassandra_script("start three 3").await;
        eventually("recovery", async || {
            next(20).await.iter().all(|&status| status == 200)
        })
        .await;
        is_over.set(true);
    };
    tokio::join!(faults, futures::future::join_all((0..CLIENTS).map(client)));
    assert_eq!(api.answer("/readyz").await.0, 200);
}

#[tokio::test]
#[ignore = "needs the three Cassandra nodes"]
async fn rows_that_a_repair_brings_in_reach_the_rollups_and_the_archive() {
    let keyspace = Keyspace::on(SessionBuilder::new(), port(1), 3).await;
    keyspace.run("init").await.ok();
    let half = |offset: i64| every(HOUR, day(0) + offset, day(3));
    let files = Files::new();
    let (lake, first_half) = (
        files.path("lake"),
        String::from_iter(half(0).map(|(time, _)| format!("{time},1\n"))),
    );
    let first_half = files.write("half.csv", format!("ts,p\n{first_half}"));
    keyspace
        .run(&format!(
            "load readings --site HQ --consistency ALL {first_half}"
        ))
        .await
        .ok();

    // Only the first node gets the other half, and it is away while the jobs run.
    cassandra_script("nodetool three disablehandoff").await;
    cassandra_script("kill three 2").await;
    cassandra_script("kill three 3").await;
    let second_half = files.write(
        "rest.csv",
        format!(
            "ts,p\n{}",
            String::from_iter(half(30 * MINUTE).map(|(time, _)| format!("{time},1\n")))
        ),
    );
    keyspace
        .run(&format!(
            "load readings --site HQ --consistency ONE {second_half}"
        ))
        .await
        .ok();
    cassandra_script("start three 2").await;
    cassandra_script("start three 3").await;
    cassandra_script("nodetool three drain").await;
    cassandra_script("kill three 1").await;
    let flags = format!("--nodes 127.0.0.2:{} --keyspace {}", port(1), keyspace.name);
    let counts_after_the_jobs = async || {
        for job in ["rollup".to_owned(), format!("archive {lake}")] {
            trendgate(&format!("{job} {flags}")).await.ok();
        }
        let api = Service::start(&format!("serve {flags}")).await;
        let archived = Vec::from_iter(
            (0..3).map(|number| archived_rows(&lake, "readings_by_point_day", day(number)).len()),
        );
        [daily(&api, "p", "count", 3).await, json!(archived)]
    };
    assert_eq!(
        counts_after_the_jobs().await,
        [24; 2].map(|count| json!(vec![count; 3]))
    );

    cassandra_script("start three 1").await;
    let repair = format!(
        "nodetool three repair --full {} readings_by_point_day",
        keyspace.name
    );
    eventually("every node", async || {
        cassandra_script("nodetool three status")
            .await
            .matches("\nUN ")
            .count()
            == 3
    })
    .await;
    cassandra_script(&repair).await;
    assert_eq!(
        counts_after_the_jobs().await,
        [48; 2].map(|count| json!(vec![count; 3]))
    );
}

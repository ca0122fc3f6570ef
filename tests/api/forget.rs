//! `trendgate forget` on a real cluster.

use std::fmt::Write;

use crate::harness::*;
use crate::late_cases::{archived_rows, day};
use crate::released::Release;

const DERIVED: [&str; 6] = [
    "sealed_days",
    "hourly_rollups",
    "packed_rollups",
    "rollup_checkpoints",
    "device_days",
    "device_names",
];

/// The rows of the derived tables that have any of some words, and the rest.
async fn derived_rows(keyspace: &Keyspace, words: &[&str]) -> (Vec<String>, Vec<String>) {
    let mut rows = Vec::new();
    let tables = format!(
        "SELECT table_name FROM system_schema.tables WHERE keyspace_name = '{}'",
        keyspace.name
    );
    let tables = keyspace.texts(&tables).await;
    for table in tables
        .iter()
        .filter(|table| DERIVED.contains(&table.as_str()))
    {
        rows.extend(keyspace.texts(&format!("SELECT JSON * FROM {table}")).await);
    }
    rows.into_iter()
        .partition(|row| words.iter().any(|word| row.contains(word)))
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn a_customer_who_leaves_is_removed_and_nobody_else() {
    let mut readings = "site,point_id,ts,value\n".to_owned();
    let mut events = "device_id,ts,lat,lon\n".to_owned();
    for (site, van, days) in [("Leaver", "leaver-van", 0..3), ("HQ", "van", 1..3)] {
        for time in (day(days.start)..day(days.end)).step_by(HOUR as usize) {
            writeln!(readings, "{site},p,{time},1").unwrap();
            writeln!(events, "{van},{time},47,8").unwrap();
        }
    }
    let fixture = Fixture::new(Store::Cassandra, &[&readings, &events]).await;
    let (keyspace, lake) = (
        fixture.keyspace.as_ref().unwrap(),
        fixture.files.path("lake"),
    );
    for job in ["rollup", "rollup --site Leaver", &format!("archive {lake}")] {
        keyspace.run(job).await.ok();
    }
    let api = keyspace.serve("--cache-mb 0").await;
    let vans = api
        .get(&format!(
            "/v1/fleet/summary?device=leaver-van&from={}",
            day(0)
        ))
        .await;
    let van = vans["rows"][0]["device_id"].as_str().unwrap();
    let words = ["Leaver", "leaver-van", van];
    let (theirs, others) = derived_rows(keyspace, &words).await;
    let archived = || {
        let tables = ["readings_by_point_day", "device_events"];
        let rows = tables
            .iter()
            .flat_map(|table| (0..3).flat_map(|number| archived_rows(&lake, table, day(number))));
        rows.partition::<Vec<String>, _>(|row| words.iter().any(|word| row.contains(word)))
    };
    let (_, others_archived) = archived();

    let forget = format!("forget --site Leaver --device leaver-van --archive {lake}");
    keyspace
        .run(&format!("{forget} --yes"))
        .await
        .fails_saying(&["still has raw rows of 1 series", "Leaver"]);
    for date in (0..3).map(|number| iso(day(number))[..10].to_owned()) {
        keyspace.cql(&format!("DELETE FROM readings_by_point_day WHERE site = 'Leaver' AND point_id = 'p' AND day = '{date}'")).await;
        keyspace
            .cql(&format!(
                "DELETE FROM device_events WHERE device_id = {van} AND bucket = '{date}'"
            ))
            .await;
    }
    let said = keyspace.run(&forget).await.ok().stderr;
    for words in [
        "would remove 72 rows from 3 files",
        "hourly_rollups: would remove",
        "give --yes",
        "latest_by_site still has 1",
    ] {
        assert!(said.contains(words), "{said}");
    }
    assert_eq!(
        (derived_rows(keyspace, &words).await.0, archived().0.len()),
        (theirs, 144)
    );

    keyspace.run(&format!("{forget} --yes")).await.ok();
    assert_eq!(derived_rows(keyspace, &words).await, (Vec::new(), others));
    assert_eq!(archived(), (Vec::new(), others_archived));
    for job in [
        "rollup --incremental --search-every 0s",
        "rollup",
        &format!("archive {lake}"),
    ] {
        keyspace.run(job).await.ok();
    }
    assert_eq!(
        (derived_rows(keyspace, &words).await.0, archived().0),
        (Vec::new(), Vec::new())
    );
    assert!(
        keyspace
            .run(&forget)
            .await
            .ok()
            .stderr
            .contains("nothing is stored")
    );
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn a_released_keyspace_forgets_by_key_and_bad_choices_are_refused() {
    let release = Release::restore("format-2").await;
    let keyspace = &release.keyspace;
    let forget = async |flags: &str| {
        keyspace
            .run(&format!("forget {flags} {}", release.config))
            .await
    };
    let (theirs, others) = derived_rows(keyspace, &["DIRTY.KWH"]).await;
    assert!(!theirs.is_empty());
    keyspace.cql("TRUNCATE readings_by_point_day").await;
    forget("--table readings_by_point_day --key site=HQ --key point_id=DIRTY.KWH --yes")
        .await
        .ok();
    assert_eq!(
        derived_rows(keyspace, &["DIRTY.KWH"]).await,
        (Vec::new(), others)
    );
    for (flags, words) in [
        ("--yes", "required"),
        ("--table pumps --yes", "--key"),
        ("--table pumps --key nope=1", "is no key of pumps"),
        ("--table pumps --key nope", "COLUMN=VALUE"),
        ("--site HQ --archive /no/such/lake", "no folder"),
    ] {
        forget(flags).await.fails_saying(&[words]);
    }
}

#[tokio::test]
async fn a_job_s_variable_chooses_nothing_to_forget() {
    let mut forget = command("forget --yes");
    let output = forget.env("TRENDGATE_SITE", "HQ").output().await.unwrap();
    let refusal = String::from_utf8_lossy(&output.stderr);
    assert!(refusal.contains("required arguments"), "{refusal}");
}

//! Requests and settings that could take much time or memory.

use std::fmt::Write;

use serde_json::json;

use crate::harness::*;
use crate::live::Events;

/// A site `HQ` of this many points, each with a reading of a minute ago.
async fn site_of(store: Store, points: usize) -> Fixture {
    let (mut text, time) = ("site,point_id,ts,value\n".to_owned(), now() - MINUTE);
    (0..points).for_each(|point| writeln!(text, "HQ,p{point}.x,{time},{point}").unwrap());
    Fixture::new(store, &[&text]).await
}

async fn assert_refused(api: &Service, query: &str, words: &str) {
    let (status, answer) = api.promql("query", &[("query", query)]).await;
    let is_refused =
        [400, 422].contains(&status) && answer["error"].as_str().unwrap().contains(words);
    assert!(is_refused, "{status} {:.300}", answer.to_string());
}

#[tokio::test]
async fn a_pattern_of_label_replace_is_weighed_before_it_is_compiled() {
    let api = site_of(Store::Embedded, 1).await.serve("").await;
    let pattern = format!("(?i){}", "[\u{1}-\u{10ffff}]".repeat(1_000));
    for argument in [format!("\"{pattern}\""), format!("((`{pattern}`))")] {
        assert_refused(
            &api,
            &format!("label_replace(reading, \"a\", \"(\", \"point\", {argument})"),
            "regular expressions are too large",
        )
        .await;
    }
}

#[tokio::test]
async fn a_matcher_is_weighed_as_it_is_decoded() {
    let api = site_of(Store::Embedded, 1).await.serve("").await;
    for (matcher, count) in [
        (r#"point!~"\x5cw\x7b200}","#.to_owned(), 20),
        (format!("point!~\"{}\",", ".".repeat(9_000)), 6),
    ] {
        assert_refused(
            &api,
            &format!("reading{{{}}}", matcher.repeat(count)),
            "regular expressions are too large",
        )
        .await;
    }
    let names: Vec<String> = (0..5_000).map(|point| format!(r"p{point}\\.x")).collect();
    let (_, answer) = api
        .promql(
            "query",
            &[(
                "query",
                &format!("count(reading{{point=~\"{}|a{{b\"}})", names.join("|")),
            )],
        )
        .await;
    assert_eq!(answer["data"]["result"][0]["value"][1], "1");
}

#[tokio::test]
async fn labels_and_operands_count_against_memory() {
    let api = site_of(Store::Embedded, 3_000)
        .await
        .serve("--max-windows 300000")
        .await;
    let separator = "x".repeat(2_000);
    let joined = (0..30).fold("reading".to_owned(), |inner, level| {
        format!("label_join({inner}, \"l{level}\", \"{separator}\", \"site\", \"point\")")
    });
    assert_refused(
        &api,
        &format!("count({joined})"),
        "values and labels at once",
    )
    .await;
    let nested = format!("{}1{}", "vector(time()) + (".repeat(20), ")".repeat(20));
    assert_refused(
        &api,
        &format!("sum_over_time(({nested})[290000s:1s])"),
        "values and labels at once",
    )
    .await;
}

#[tokio::test]
async fn the_deadline_holds_within_one_series_of_a_range_function() {
    let api = site_of(Store::Embedded, 1)
        .await
        .serve("--deadline 300ms")
        .await;
    let query = "quantile_over_time(0.5, sin(vector(time()))[5h:1s])";
    let before = api.cpu_seconds();
    let form = [
        ("query", query),
        ("start", "1790000000"),
        ("end", "1790010000"),
        ("step", "1"),
    ];
    assert_eq!(
        api.promql("query_range", &form).await.1["errorType"],
        "timeout"
    );
    // Left to itself, the query computes for many times as long.
    tokio::time::sleep(std::time::Duration::from_secs(2)).await;
    assert!(api.cpu_seconds() - before < 2, "the work went on");
}

#[tokio::test]
async fn not_every_glob_of_a_catalog_is_tried_on_every_point() {
    let fixture = site_of(Store::Embedded, 15_000).await;
    let mut catalog = "site,point_id,floor\n".to_owned();
    (0..15_000).for_each(|point| writeln!(catalog, "*,*p{point}.*,{}", point % 3).unwrap());
    let api = fixture
        .serve(&format!(
            "--points {} ",
            fixture.files.write("points.csv", catalog)
        ))
        .await;
    let before = api.cpu_seconds();
    let answer = api
        .get("/v1/sites/HQ/aggregates?label.floor=1&step=all&agg=count&combine=sum")
        .await;
    assert_eq!(answer["series"][0]["count"][0].as_f64(), Some(5_000.0));
    assert!(api.cpu_seconds() - before < 3);
}

#[tokio::test]
async fn not_every_edge_of_a_zone_is_tried_on_every_fix() {
    let corner = |index: u32| {
        let angle = f64::from(index % 20_000) * std::f64::consts::TAU / 20_000.0;
        [8.0 + angle.cos(), 47.0 + angle.sin()]
    };
    let ring: Vec<[f64; 2]> = (0..=20_000).map(corner).collect();
    let zone = json!({"type": "Feature", "properties": {"name": "Canton"}, "geometry": {"type": "Polygon", "coordinates": [ring]}});
    let mut events = "device_id,ts,lat,lon,speed\n".to_owned();
    (0..80_000).for_each(|second| {
        writeln!(
            events,
            "van,{},47,{},4",
            at("2026-10-27") + second * SECOND,
            7.5 + second as f64 * 1e-5
        )
        .unwrap()
    });
    let fixture = Fixture::new(Store::Embedded, &[&events]).await;
    let api = fixture
        .serve(&format!(
            "--geofences {} ",
            fixture.files.write("zone.json", zone.to_string())
        ))
        .await;
    let before = api.cpu_seconds();
    let visits = api
        .get("/v1/devices/van/visits?from=2026-10-27&to=2026-10-28")
        .await;
    assert_eq!(pluck(&visits["visits"], "dwell_s"), json!([79_999.0]));
    assert!(api.cpu_seconds() - before < 2);
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn a_stream_or_a_snapshot_of_a_few_points_reads_only_those() {
    let keyspace = Keyspace::empty().await.with_contract_tables().await;
    keyspace
        .insert(
            "latest_by_site (site, point_id, ts, value)",
            (0..2_000).map(|point| format!("'HQ', 'p{point}', 0, {point}")),
        )
        .await;
    let api = keyspace.serve("--page-rows 40 --poll 1h").await;
    let before = api.cluster_reads().await;
    let (_, snapshot) = Events::open(&api, "/v1/sites/HQ/latest/stream?point=p7")
        .await
        .next()
        .await
        .unwrap();
    assert_eq!(pluck(&snapshot["points"], "value"), json!([7.0]));
    let few = api
        .get("/v1/sites/HQ/latest?point=p9&point=absent&point=p10")
        .await;
    assert_eq!(pluck(&few["points"], "value"), json!([10.0, 9.0]));
    assert!(
        api.cluster_reads().await - before < 20.0,
        "the whole site takes 50 reads"
    );
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn each_of_forty_future_values_gets_its_true_one() {
    let keyspace = Keyspace::empty().await.with_contract_tables().await;
    for point in 10..50 {
        keyspace
            .insert_readings(&format!("p{point}"), [(now() - MINUTE, point)])
            .await;
    }
    keyspace
        .insert(
            "latest_by_site (site, point_id, ts, value)",
            (10..50).map(|point| format!("'HQ', 'p{point}', {}, 0", now() + 400 * DAY)),
        )
        .await;
    let latest = keyspace.serve("").await.get("/v1/sites/HQ/latest").await;
    assert_eq!(
        pluck(&latest["points"], "value"),
        json!(Vec::from_iter((10..50).map(f64::from)))
    );
}

#[tokio::test]
async fn an_alert_may_fire_for_any_number_of_series() {
    let api = site_of(Store::Embedded, 500).await.serve("").await;
    for (limit, count) in [("0", 500), ("300", 300)] {
        let (_, answer) = api
            .promql("query", &[("query", "reading >= 0"), ("limit", limit)])
            .await;
        assert_eq!(list(&answer["data"]["result"]).len(), count);
    }
}

#[tokio::test]
async fn pickers_work_in_an_estate_that_is_too_large_to_list() {
    let fixture = site_of(Store::Embedded, 300).await;
    let points = fixture
        .files
        .write("points.csv", "site,point_id,floor,metric\nHQ,p1*,1,heat\n");
    let api = fixture
        .serve(&format!(
            "--max-series 10 --max-report-series 10 --points {points}"
        ))
        .await;
    for (route, expected) in [
        ("labels?", json!(["__name__", "floor", "point", "site"])),
        ("label/__name__/values?", json!(["heat", "reading"])),
        ("label/site/values?", json!(["HQ"])),
        ("label/floor/values?", json!(["1"])),
        ("label/point/values?limit=2&", json!(["p0.x", "p1.x"])),
    ] {
        assert_eq!(
            api.get(&format!("/api/v1/{route}start=0&end=1")).await["data"],
            expected
        );
    }
}

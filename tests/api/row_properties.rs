//! The merge and cursors against a plain sort.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use serde_json::{Value, json};

use crate::harness::*;

const POINTS: [&str; 5] = ["B", "a", "a.1", "é", "silent"];

/// A coarse grid makes points share times, and puts rows on the buckets' edges.
fn instant() -> impl Strategy<Value = i64> {
    (0..48i64, prop::bool::weighted(0.15)).prop_map(|(tick, is_just_before)| {
        at("2026-10-20") + tick * 3 * HOUR - i64::from(is_just_before)
    })
}

async fn pages_equal_a_plain_sort(store: Store) {
    let key = (instant(), select(&POINTS[..4]));
    let value_and_quality = ((0..1_000).prop_map(f64::from), 0..3i64);
    let rows = BTreeMap::from_iter(sample(
        3,
        prop::collection::vec((key, value_and_quality), 160),
    ));
    let file: String = rows
        .iter()
        .map(|((time, point), (value, quality))| format!("HQ,{point},{time},{value},{quality}\n"))
        .collect();
    let fixture = Fixture::new(store, &[&format!("site,point_id,ts,value,quality\n{file}")]).await;
    for flags in ["--page-rows 1 --cache-mb 0", "--page-rows 3", ""] {
        let api = fixture.serve(flags).await;
        let request = (
            [instant(), instant()],
            any::<bool>(),
            subsequence(&POINTS[..], 1..=5),
            [prop::option::of(0..3i64), prop::option::of(0..3i64)],
            select(&[1, 2, 7, 1_000][..]),
        );
        for_all(
            flags.len() as u64,
            25,
            request,
            async |(mut ends, is_ascending, points, [quality, except], limit)| {
                ends.sort();
                let [from, to] = ends;
                let mut expected: Vec<Value> = rows
                .iter()
                .filter(|((time, point), _)| (from..to).contains(time) && points.contains(point))
                .filter(|(_, row)| quality.is_none_or(|code| code == row.1))
                .filter(|(_, row)| except != Some(row.1))
                .map(|((time, point), (value, quality))| {
                    json!({"point_id": point, "ts": iso(*time), "value": value, "quality": quality})
                })
                .collect();
                if !is_ascending {
                    expected.reverse();
                }
                let choice: String = points
                    .iter()
                    .map(|point| format!("&point={}", escape(point)))
                    .chain(quality.map(|code| format!("&quality={code}")))
                    .chain(except.map(|code| format!("&except_quality={code}")))
                    .collect();
                let path = format!(
                    "/v1/sites/HQ/readings?from={from}&to={to}&order={}{choice}",
                    if is_ascending { "asc" } else { "desc" }
                );
                assert_eq!(api.all_rows(&path, limit).await, expected, "{flags} {path}");
            },
        );
    }
}

async fn a_small_limit_opens_few_partitions(store: Store) {
    let times = (0..365).flat_map(|day| {
        (0..if day == 364 { 11 } else { 1 })
            .map(move |hour| at("2025-01-01") + day * DAY + hour * HOUR)
    });
    let file: String = times.map(|time| format!("HQ,busy,{time},1\n")).collect();
    let api = Fixture::new(
        store,
        &[&format!(
            "site,point_id,ts,value\nHQ,silent,2025-01-01,1\n{file}"
        )],
    )
    .await
    .serve("")
    .await;
    for from in ["from=2025-01-01", ""] {
        let page = api
            .get(&format!(
                "/v1/sites/HQ/readings?point=busy&point=silent&{from}&to=2026-01-01&limit=10"
            ))
            .await;
        assert_eq!(
            (list(&page["rows"]).len(), &page["stats"]["partitions"]),
            (10, &json!(2))
        );
    }
}

async fn a_cursor_pins_a_relative_range_on_any_replica(store: Store) {
    let file: String = (1..=3)
        .map(|n| format!("HQ,p,{},{n}\n", now() - n * HOUR))
        .collect();
    let fixture = Fixture::new(store, &[&format!("site,point_id,ts,value\n{file}")]).await;
    let path = "/v1/sites/HQ/readings?point=p&from=now-1d&limit=2";
    let first = fixture.serve("").await.get(path).await;
    let other = fixture.serve("").await;
    let cursor = first["next_cursor"].as_str().unwrap();
    let second = other.get(&format!("{path}&cursor={cursor}")).await;
    assert_eq!(
        (
            &second["from"],
            &second["to"],
            pluck(&second["rows"], "value")
        ),
        (&first["from"], &first["to"], json!([3.0]))
    );
    let oldest = other.get(&format!("{path}&order=asc")).await["next_cursor"]
        .as_str()
        .unwrap()
        .to_owned();
    let without_from = other
        .get(&format!(
            "/v1/sites/HQ/readings?point=p&order=asc&cursor={oldest}"
        ))
        .await;
    assert_eq!(pluck(&without_from["rows"], "value"), json!([1.0]));
    for changed in ["&order=asc", "&point=q", "&to=2020-01-01"] {
        assert_eq!(
            other
                .answer(&format!("{path}&cursor={cursor}{changed}"))
                .await
                .1["code"],
            "bad_cursor"
        );
    }
}

on_both_stores!(
    pages_equal_a_plain_sort,
    a_small_limit_opens_few_partitions,
    a_cursor_pins_a_relative_range_on_any_replica
);

//! Trends and aggregates against a naive computation, with rollups absent, partial, packed and
//! typed.

use chrono_tz::Tz;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

use crate::harness::*;
use crate::naive::{self, Reading};

/// Each zone, and a day on which its clock changes (or, in Kathmandu, a month's edge).
const ZONES: [(&str, &str); 8] = [
    ("UTC", "2026-04-01"),
    ("Europe/London", "2026-03-29"),
    ("Europe/London", "2026-10-25"),
    ("Asia/Kathmandu", "2026-10-01"),
    ("Australia/Lord_Howe", "2026-04-05"),
    ("Australia/Lord_Howe", "2026-10-04"),
    ("America/Santiago", "2026-04-05"),
    ("America/Santiago", "2026-09-06"),
];
const STATISTICS: &str = "count,sum,mean,min,max,first,last,stddev,time_mean,increase,rate";

const BUSY_PERIODS: [(&str, &str); 3] = [
    ("2026-03-24", "2026-04-10"),
    ("2026-09-01", "2026-09-11"),
    ("2026-09-26", "2026-10-30"),
];
const MOST_READINGS: usize = 5_000;

/// Uneven times, with outages, and with many on the hour itself.
fn times() -> impl Strategy<Value = Vec<i64>> {
    let pause = prop_oneof![
        196 => (1..40 * MINUTE).prop_map(Some),
        59 => Just(None),
        1 => (2 * HOUR..2 * DAY).prop_map(Some),
    ];
    prop::collection::vec(pause, MOST_READINGS).prop_map(|pauses| {
        let mut pauses = pauses.into_iter();
        let mut times = Vec::new();
        for (from, to) in BUSY_PERIODS {
            let mut time = at(from);
            while time < at(to) {
                times.push(time);
                time += pauses.next().unwrap().unwrap_or(HOUR - time % HOUR);
            }
        }
        times
    })
}

fn noise() -> impl Strategy<Value = Vec<f64>> {
    prop::collection::vec((-6..7).prop_map(|n| f64::from(n) * 1.1), MOST_READINGS)
}

/// A register with no fault. The simulator has those with faults.
fn meter() -> impl Strategy<Value = Vec<f64>> {
    prop::collection::vec(0..20, MOST_READINGS).prop_map(|quarters| {
        let rise = |level: &mut f64, quarters: i32| {
            *level += f64::from(quarters) / 4.0;
            Some(*level)
        };
        quarters.into_iter().scan(5_000.0, rise).collect()
    })
}

fn series(seed: u64, values: impl Strategy<Value = Vec<f64>>) -> Vec<Reading> {
    let (times, values) = sample(seed, (times(), values));
    times.into_iter().zip(values).collect()
}

/// A range round a clock change, and the parameters of an aggregate and a trend over it.
#[derive(Debug)]
struct Case {
    zone: &'static str,
    from: i64,
    to: i64,
    step: &'static str,
    fills: bool,
    width: i64,
    has_edges: bool,
    gap: (&'static str, i64),
}

prop_compose! {
    fn case()(
        (zone, day) in select(&ZONES[..]),
        reach in prop::array::uniform2(prop_oneof![2 => 1..4 * DAY, 1 => (1..96i64).prop_map(|n| n * HOUR)]),
        step in select(&["15m", "1h", "1h", "2h", "6h", "1d", "1d", "2d", "1w", "1mo", "all"][..]),
        fills in any::<bool>(),
        width in select(&[1, 7, 40, 150, 1_000][..]),
        has_edges in any::<bool>(),
        gap in select(&[("90m", 90 * MINUTE), ("none", i64::MAX), ("30m", 30 * MINUTE)][..]),
    ) -> Case {
        Case { zone, from: at(day) - reach[0], to: at(day) + reach[1], step, fills, width, has_edges, gap }
    }
}

async fn check_aggregates(api: &Service, point: &str, readings: &[Reading], case: &Case) {
    let Case {
        zone,
        from,
        to,
        step,
        fills,
        ..
    } = *case;
    let fill = if fills { "previous" } else { "none" };
    let path = format!(
        "/v1/sites/HQ/aggregates?point={point}&from={from}&to={to}&step={step}&tz={zone}&agg={STATISTICS}&fill={fill}&meter=net&hold=24h"
    );
    let answer = api.get(&path).await;
    let starts = naive::window_starts(from, to, step, zone.parse::<Tz>().unwrap());
    assert_eq!(answer["ts"], json!(starts), "{path}");
    assert_eq!(answer["hint"], Value::Null, "{path}");
    let mut previous = Value::Null;
    let near = &readings[readings.partition_point(|r| r.0 < from - 2 * DAY)
        ..readings.partition_point(|r| r.0 < to + DAY)];
    for (index, &start) in starts.iter().enumerate() {
        let mut expected = naive::statistics(
            near,
            readings,
            start.max(from),
            starts.get(index + 1).copied().unwrap_or(to),
        );
        if fills && expected["count"] == 0.0 {
            ["mean", "min", "max", "first", "last"]
                .into_iter()
                .for_each(|name| expected[name] = previous[name].clone());
        }
        let actual: Value = STATISTICS
            .split(',')
            .map(|name| (name, answer["series"][0][name][index].clone()))
            .collect();
        assert!(
            is_close(&actual, &expected, 1e3),
            "{path} at {}\n  actual: {actual}\nexpected: {expected}",
            iso(start)
        );
        previous = expected;
    }
}

async fn check_trend(api: &Service, point: &str, readings: &[Reading], case: &Case) {
    let Case {
        from,
        to,
        width,
        has_edges,
        gap,
        ..
    } = *case;
    let path = format!(
        "/v1/sites/HQ/trend?point={point}&from={from}&to={to}&width={width}&edges={has_edges}&gap={}",
        gap.0
    );
    let answer = api.get(&path).await;
    let step = answer["step_ms"].as_i64().unwrap();
    assert!(
        (to - from..2 * (to - from)).contains(&(step * width)),
        "{path}"
    );
    let (ts, value) = naive::line(readings, (from, to), step, gap.1, has_edges);
    assert_eq!(
        answer["series"],
        json!([{"name": point, "ts": ts, "value": value}]),
        "{path}"
    );
}

async fn answers_equal_the_naive_ones(store: Store) {
    let all = [("noise", series(1, noise())), ("meter", series(2, meter()))];
    let file: String = all
        .iter()
        .flat_map(|(point, readings)| {
            readings
                .iter()
                .map(move |(time, value)| format!("HQ,{point},{time},{value}\n"))
        })
        .collect();
    let fixture = Fixture::new(store, &[&format!("site,point_id,ts,value\n{file}")]).await;
    let check_all = async |api: Service, sources: &[&str]| {
        let plan = api
            .get("/v1/sites/HQ/aggregates?point=meter&from=2026-10-24&to=2026-10-26&explain=true")
            .await;
        assert_eq!(pluck(&plan["plan"]["segments"], "source"), json!(sources));
        for_all(sources.concat().len() as u64, 48, case(), async |case| {
            for (point, readings) in &all {
                check_aggregates(&api, point, readings, &case).await;
                check_trend(&api, point, readings, &case).await;
            }
        });
    };
    check_all(fixture.serve("--page-rows 7").await, &["raw"]).await;
    if let Some(keyspace) = &fixture.keyspace {
        for (_, day) in ZONES {
            keyspace
                .run(&format!(
                    "rollup --from {} --to {}",
                    at(day) - 17 * HOUR,
                    at(day) + 5 * HOUR
                ))
                .await
                .ok();
        }
        check_all(
            keyspace.serve("--cache-mb 0").await,
            &["sealed", "rollup", "sealed"],
        )
        .await;
    }
    check_all(fixture.serve_rolled_up("", "").await, &["rollup"]).await;
    if let Some(keyspace) = &fixture.keyspace {
        assert!(keyspace.count("packed_rollups").await > 100);
        keyspace.cql("TRUNCATE packed_rollups").await;
        check_all(keyspace.serve("").await, &["rollup"]).await;
    }
}

on_both_stores!(answers_equal_the_naive_ones);

//! Trends and aggregates against a naive computation, with rollups absent, partial and complete.

use chrono_tz::Tz;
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
const STATISTICS: &str = "count,sum,mean,min,max,first,last,stddev,time_mean,increase";

fn series(seed: u64, is_meter: bool) -> Vec<Reading> {
    let (mut random, mut readings, mut level, mut zeros) = (fastrand::Rng::with_seed(seed), Vec::new(), 5_000.0, 0);
    for (from, to) in [("2026-03-24", "2026-04-10"), ("2026-09-01", "2026-09-11"), ("2026-09-26", "2026-10-30")] {
        let mut time = at(from);
        while time < at(to) {
            level = if random.u8(..) == 0 { 3.0 } else { level + f64::from(random.i32(-2..20)) / 4.0 };
            zeros = if zeros > 0 {
                zeros - 1
            } else if random.u8(..) < 6 && !readings.is_empty() {
                random.i32(1..9)
            } else {
                0
            };
            readings.push((
                time,
                if !is_meter {
                    f64::from(random.i32(-6..7)) * 1.1
                } else if zeros > 0 {
                    0.0
                } else {
                    level
                },
            ));
            time = match random.u8(..) {
                0 => time + random.i64(2 * HOUR..2 * DAY),
                1..60 => time / HOUR * HOUR + HOUR,
                _ => time + random.i64(1..40 * MINUTE),
            };
        }
    }
    readings
}

async fn check(
    api: &Service,
    point: &str,
    readings: &[Reading],
    random: &mut fastrand::Rng,
    (zone, day): (&str, &str),
) {
    let mut offset =
        |days: i64| [random.i64(1..days * DAY), random.i64(1..days * 24) * HOUR][usize::from(random.u8(..) < 80)];
    let (from, to) = (at(day) - offset(4), at(day) + offset(4));
    let (step, fills) =
        (random.choice(["15m", "1h", "1h", "2h", "6h", "1d", "1d", "2d", "1w", "1mo", "all"]).unwrap(), random.bool());
    let fill = if fills { "previous" } else { "none" };
    let path = format!(
        "/v1/sites/HQ/aggregates?point={point}&from={from}&to={to}&step={step}&tz={zone}&agg={STATISTICS}&fill={fill}"
    );
    let (answer, starts) = (api.get(&path).await, naive::window_starts(from, to, step, zone.parse::<Tz>().unwrap()));
    assert_eq!((&answer["ts"], &answer["hint"]), (&json!(starts), &Value::Null), "{path}");
    let (steps, mut previous) = (naive::meter_steps(readings), Value::Null);
    let near =
        &readings[readings.partition_point(|r| r.0 < from - 2 * DAY)..readings.partition_point(|r| r.0 < to + DAY)];
    for (index, &start) in starts.iter().enumerate() {
        let mut expected =
            naive::statistics(near, &steps, start.max(from), starts.get(index + 1).copied().unwrap_or(to));
        if fills && expected["count"] == 0.0 {
            ["mean", "min", "max", "first", "last"]
                .into_iter()
                .for_each(|name| expected[name] = previous[name].clone());
        }
        let actual: Value =
            STATISTICS.split(',').map(|name| (name, answer["series"][0][name][index].clone())).collect();
        assert!(
            is_close(&actual, &expected, 1e3),
            "{path} at {}\n  actual: {actual}\nexpected: {expected}",
            iso(start)
        );
        previous = expected;
    }

    let (width, has_edges) = (random.choice([1, 7, 40, 150, 1_000]).unwrap(), random.bool());
    let gap = random.choice([("", None), ("none", Some(i64::MAX)), ("30m", Some(30 * MINUTE))]).unwrap();
    let path =
        format!("/v1/sites/HQ/trend?point={point}&from={from}&to={to}&width={width}&edges={has_edges}&gap={}", gap.0);
    let answer = api.get(&path).await;
    let step = answer["step_ms"].as_i64().unwrap();
    assert!((to - from..2 * (to - from)).contains(&(step * width)), "{path}");
    let (ts, value) = naive::line(readings, (from, to), step, gap.1.unwrap_or((90 * MINUTE).max(2 * step)), has_edges);
    assert_eq!(answer["series"], json!([{"name": point, "ts": ts, "value": value}]), "{path}");
}

async fn answers_equal_the_naive_ones(store: Store) {
    let all = [("noise", series(1, false)), ("meter", series(2, true))];
    let file: String = all
        .iter()
        .flat_map(|(point, readings)| readings.iter().map(move |(time, value)| format!("HQ,{point},{time},{value}\n")))
        .collect();
    let fixture = Fixture::new(store, &[&format!("site,point_id,ts,value\n{file}")]).await;
    let mut random = fastrand::Rng::with_seed(4);
    let mut check_all = async |api: Service, sources: &[&str]| {
        let plan = api.get("/v1/sites/HQ/aggregates?point=meter&from=2026-10-24&to=2026-10-26&explain=true").await;
        assert_eq!(pluck(&plan["plan"]["segments"], "source"), json!(sources));
        for zone in ZONES.into_iter().cycle().take(32) {
            for (point, readings) in &all {
                check(&api, point, readings, &mut random, zone).await;
            }
        }
    };
    check_all(fixture.serve("--page-rows 7").await, &["raw"]).await;
    if let Some(keyspace) = &fixture.keyspace {
        for (_, day) in ZONES {
            keyspace.run(&format!("rollup --from {} --to {}", at(day) - 17 * HOUR, at(day) + 5 * HOUR)).await.ok();
        }
        check_all(keyspace.serve("--cache-mb 0").await, &["raw", "rollup", "raw"]).await;
    }
    check_all(fixture.serve_rolled_up("", "").await, &["rollup"]).await;
}

on_both_stores!(answers_equal_the_naive_ones);

//! Trips, days, visits, anomalies and rankings.

use futures::future::join_all;
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::harness::*;

const DEVICES: [&str; 3] = ["a", "b", "c"];
const TOTALS: [&str; 7] = [
    "distance_m",
    "moving_s",
    "idle_s",
    "trips",
    "fuel_used_pct",
    "refuels",
    "dwell_s",
];
const ZONES: &str = r#"{"type": "FeatureCollection", "features": [
  {"type": "Feature", "properties": {"name": "Ring"}, "geometry": {"type": "Polygon", "coordinates": [
    [[9, 50.015], [11, 50.015], [11, 50.075], [9, 50.075], [9, 50.015]], [[9.5, 50.035], [9.5, 50.055], [10.5, 50.055], [10.5, 50.035], [9.5, 50.035]]]}},
  {"type": "Feature", "properties": {"name": "Ends"}, "geometry": {"type": "MultiPolygon", "coordinates": [
    [[[9, 49.9], [11, 49.9], [11, 50.005], [9, 50.005], [9, 49.9]]], [[[9, 50.085], [11, 50.085], [11, 51], [9, 51], [9, 50.085]]]]}}]}"#;

#[derive(Clone, Copy, Debug)]
struct Fix {
    time: i64,
    lat: f64,
    lon: f64,
    kmh: Option<f64>,
}

#[derive(Clone, Copy, Debug)]
enum Fault {
    None,
    AtOrigin,
    OffTheGlobe,
    DegreesNorth(f64),
}

/// About four days of driving and parking, with silences, missing speeds and bad fixes.
fn wander() -> impl Strategy<Value = Vec<Fix>> {
    let fault = prop_oneof![
        122 => Just(Fault::None),
        2 => Just(Fault::AtOrigin),
        1 => Just(Fault::OffTheGlobe),
        3 => (0.0..20.0).prop_map(Fault::DegreesNorth),
    ];
    let pause =
        prop_oneof![63 => (1..=11i64).prop_map(|n| n * 30 * SECOND), 1 => MINUTE..200 * MINUTE];
    let degrees = [-0.005..0.005, -0.005..0.005];
    let step = (
        prop::bool::weighted(0.12),
        degrees,
        prop::option::weighted(0.8, 0..90u8),
        fault,
        pause,
    );
    prop::collection::vec(step, 1_500).prop_map(|steps| {
        let mut fix = Fix {
            time: at("2026-10-23"),
            lat: 50.0,
            lon: 10.0,
            kmh: None,
        };
        let mut is_driving = false;
        let mut fixes = Vec::new();
        for (starts_or_stops, [north, east], kmh, fault, pause) in steps {
            is_driving ^= starts_or_stops;
            if is_driving {
                fix.lat += north;
                fix.lon += east;
            }
            fix.kmh = kmh.map(|kmh| if is_driving { kmh.into() } else { 0.0 });
            fixes.push(match fault {
                Fault::None => fix,
                Fault::AtOrigin => Fix {
                    lat: 0.0,
                    lon: 0.0,
                    ..fix
                },
                Fault::OffTheGlobe => Fix { lat: 91.0, ..fix },
                Fault::DegreesNorth(degrees) => Fix {
                    lat: fix.lat + degrees,
                    ..fix
                },
            });
            fix.time += pause;
        }
        fixes.retain(|fix| fix.time < at("2026-10-27"));
        fixes
    })
}

async fn journeys_do_not_depend_on_range_pages_or_summaries(store: Store) {
    let mut file = String::from("device_id,ts,lat,lon,speed,rpm,fuel_pct\n");
    let fleet: Vec<Vec<Fix>> = (0..3).map(|seed| sample(seed, wander())).collect();
    for (device, fixes) in DEVICES.iter().zip(&fleet) {
        let gauges = sample(8, prop::collection::vec(any::<[bool; 2]>(), fixes.len()));
        for (n, (fix, [has_fuel, is_running])) in fixes.iter().zip(gauges).enumerate() {
            let slosh = n * n % 7;
            let fuel = if has_fuel {
                (93 - n / 4 % 90 + slosh).to_string()
            } else {
                String::new()
            };
            let rpm = if is_running { 800 } else { 0 };
            file += &format!(
                "{device},{},{},{},{},{rpm},{fuel}\n",
                fix.time,
                fix.lat,
                fix.lon,
                json!(fix.kmh)
            );
        }
    }
    let fixture = Fixture::new(store, &[&file]).await;
    let settings = fixture.files.write(
        "fleet.toml",
        "[fleet]\ntz = \"Europe/London\"\n[[fleet.rules]]\nname = \"fast\"\nkind = \
         \"speed\"\nlimit = 60",
    );
    let config = format!(
        "--config {settings} --geofences {}",
        fixture.files.write("zones.geojson", ZONES)
    );
    let api = fixture.serve_rolled_up(&config, "").await;
    let paged = fixture
        .serve(&format!("{config} --page-rows 5 --cache-mb 0"))
        .await;
    let whole = "from=2026-10-22&to=2026-10-29&tz=Europe/London";
    for (device, fixes) in DEVICES.iter().zip(&fleet) {
        let answer = api
            .get(&format!("/v1/devices/{device}/trips?{whole}"))
            .await;
        assert!(list(&answer["trips"]).len() > 20);
        let days = api
            .get(&format!("/v1/devices/{device}/summary?{whole}"))
            .await["days"]
            .clone();
        assert_close(
            &json!([total(&days, "distance_m"), total(&days, "trips")]),
            json!([
                total(&answer["trips"], "distance_m"),
                list(&answer["trips"]).len()
            ]),
        );
        for_all(
            8,
            8,
            (0..fixes.len(), 1..30 * HOUR),
            async |(first, length)| {
                let from = fixes[first].time;
                let to = from + length;
                let part = paged
                    .get(&format!("/v1/devices/{device}/trips?from={from}&to={to}"))
                    .await;
                let time = |trip: &Value, end: &str| at(trip[end].as_str().unwrap());
                let is_inside = |trip: &&Value| {
                    time(trip, "start") - 5 * MINUTE >= from && time(trip, "end") + 5 * MINUTE < to
                };
                let unclipped: Vec<_> = list(&part["trips"])
                    .iter()
                    .filter(|trip| trip["clipped"] == false)
                    .collect();
                let inside: Vec<_> = list(&answer["trips"]).iter().filter(is_inside).collect();
                assert_eq!(unclipped, inside, "{device} {from} {to}");
                let mut halves = Vec::new();
                for range in [
                    format!("from=2026-10-22&to={from}"),
                    format!("from={from}&to=2026-10-29"),
                ] {
                    halves.extend(
                        list(
                            &api.get(&format!("/v1/devices/{device}/summary?{range}"))
                                .await["days"],
                        )
                        .clone(),
                    );
                }
                assert_close(
                    &json!(TOTALS.map(|name| total(&json!(halves), name))),
                    json!(TOTALS.map(|name| total(&days, name))),
                );
            },
        );
        let lines = api
            .get(&format!("/v1/devices/{device}/track?{whole}&tolerance=50"))
            .await["features"]
            .clone();
        let ends = |line: &Value| {
            json!([
                iso(line["properties"]["ts"][0].as_i64().unwrap()),
                list(&line["geometry"]["coordinates"]).last()
            ])
        };
        assert!(
            list(&lines).iter().map(ends).eq(list(&answer["trips"])
                .iter()
                .map(|trip| json!([trip["start"], trip["end_pos"]])))
        );
    }

    let range = "from=2026-10-24&to=2026-10-26&tz=Europe/London";
    for by in [
        "distance",
        "idle_share",
        "fuel_per_100km",
        "dwell",
        "anomalies",
    ] {
        let ranking = api.get(&format!("/v1/fleet/ranking?{range}&by={by}")).await;
        assert_eq!(
            (&ranking["days"], &ranking["stats"]["rows_read"]),
            (&json!(["2026-10-24", "2026-10-25"]), &json!(16))
        );
        assert!(
            list(&ranking["devices"])
                .is_sorted_by(|a, b| a["value"].as_f64() >= b["value"].as_f64())
        );
        for ranked in list(&ranking["devices"]) {
            let days = paged
                .get(&format!(
                    "/v1/devices/{}/summary?{range}",
                    ranked["device_id"].as_str().unwrap()
                ))
                .await["days"]
                .clone();
            let sum = |name| total(&days, name);
            let expected = match by {
                "distance" => sum("distance_m"),
                "idle_share" => sum("idle_s") / (sum("idle_s") + sum("moving_s")),
                "fuel_per_100km" => sum("fuel_used_pct") / sum("distance_m") * 1e5,
                "dwell" => sum("dwell_s"),
                _ => sum("anomalies"),
            };
            assert_close(&ranked["value"], json!(expected));
        }
    }
    if let Some(keyspace) = &fixture.keyspace {
        let late = "device_id,ts,lat,lon,speed\nnew,2026-10-25 12:00,10,10,90\nnew,2026-10-25 \
                    12:01,10.01,10,90\n";
        keyspace
            .run(&format!(
                "load events {} {config}",
                fixture.files.write("late.csv", late)
            ))
            .await
            .ok();
        assert_eq!(
            paged.get(&format!("/v1/fleet/ranking?{range}")).await["devices"][3]["value"]
                .as_f64()
                .unwrap()
                .round(),
            1_112.0
        );
        assert_eq!(list(&paged.get("/v1/devices").await["devices"]).len(), 4);
    }
}

async fn zones_and_rules_give_their_spans(store: Store) {
    let start = now() / HOUR * HOUR - HOUR;
    let speeds = [0, 60, 70, 40, 80, 80, 75, 60, 0, 0];
    let drive: String = (0..)
        .zip(speeds)
        .map(|(n, speed)| {
            format!(
                "van,{},{},10,{speed},{}\n",
                start + n * MINUTE,
                50.0 + n as f64 / 100.0,
                700 + n
            )
        })
        .collect();
    let fixture = Fixture::new(
        store,
        &[&format!(
            "device_id,ts,lat,lon,speed,rpm\n{drive}van,{},0,0,0,0\n",
            start + 10 * MINUTE
        )],
    )
    .await;
    fixture.files.write(
        "route.geojson",
        r#"{"type": "LineString", "coordinates": [[10, 49], [10, 50.07]]}"#,
    );
    let rules = format!(
        "[fleet]\nrules = [{{ name = 'ring', kind = 'speed', zone = 'Ring', limit = 50, devices = ['van'] }},
         {{ name = 'other', kind = 'speed', limit = 1, devices = ['car'] }},
         {{ name = 'service', kind = 'engine_on', from = {start}, to = '{}' }},
         {{ name = 'astray', kind = 'off_route', route = 'route.geojson', max_distance_m = 1500 }}]",
        iso(start + 2 * MINUTE)
    );
    let api = fixture
        .serve(&format!(
            "--config {} --geofences {} --latest-lifetime 1h",
            fixture.files.write("rules.toml", rules),
            fixture.files.write("zones.geojson", ZONES)
        ))
        .await;
    let minute = |time: &Value| (at(time.as_str().unwrap()) - start) / MINUTE;
    let visits = api.get("/v1/devices/van/visits").await;
    assert_eq!(
        list(&visits["visits"])
            .iter()
            .map(|visit| json!([
                visit["zone"],
                minute(&visit["start"]),
                visit["dwell_s"],
                visit["clipped"]
            ]))
            .collect::<Value>(),
        json!([
            ["Ends", 0, 0.0, true],
            ["Ring", 2, 60.0, false],
            ["Ring", 6, 60.0, false],
            ["Ends", 9, 0.0, true]
        ])
    );
    let anomalies = api.get("/v1/devices/van/anomalies").await;
    assert_eq!(
        list(&anomalies["anomalies"])
            .iter()
            .map(|span| json!([
                span["rule"],
                minute(&span["start"]),
                minute(&span["end"]),
                span["peak"].as_f64().unwrap().round()
            ]))
            .collect::<Value>(),
        json!([
            ["service", 0, 1, 701.0],
            ["ring", 2, 2, 70.0],
            ["ring", 6, 7, 75.0],
            ["astray", 9, 9, 2_224.0]
        ])
    );
    assert_eq!(
        total(&api.get("/v1/devices/van/summary").await["days"], "idle_s"),
        60.0
    );
    assert_close(
        &api.get("/v1/geofences").await,
        ZONES.parse::<Value>().unwrap(),
    );
    let straight = api.get("/v1/devices/van/track").await;
    assert_eq!(
        straight["features"][0]["properties"]["ts"],
        json!([start, start + 9 * MINUTE])
    );
    let opened_before = api.metric("partitions_total").await;
    for answer in join_all((0..5).map(|_| api.get("/v1/fleet/latest?stale_after=1m"))).await {
        assert_eq!(
            json!([
                minute(&answer["devices"][0]["ts"]),
                answer["devices"][0]["stale"]
            ]),
            json!([9, true])
        );
    }
    let opened_by_five = api.metric("partitions_total").await - opened_before;
    let alone = api
        .request("/v1/fleet/latest")
        .header("cache-control", "no-cache");
    let alone: Value = alone.send().await.unwrap().json_body().await;
    assert!(opened_by_five > 0.0);
    assert_eq!(
        alone["stats"]["partitions"].as_f64(),
        Some(opened_by_five - 1.0),
        "five callers share one read, and that of the names"
    );
    assert_eq!(
        api.get("/v1/fleet/latest?within=1m").await["devices"],
        json!([])
    );
}

on_both_stores!(
    journeys_do_not_depend_on_range_pages_or_summaries,
    zones_and_rules_give_their_spans
);

//! Public building and bus data, from the folder that `REAL_DATA` names.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::harness::*;
use crate::naive;

fn file(name: &str, separator: char) -> (String, Vec<Vec<String>>) {
    let path = format!(
        "{}/{name}",
        std::env::var("REAL_DATA").expect("REAL_DATA names the folder")
    );
    let fields = |line: &str| {
        line.split(separator)
            .map(|field| field.trim_matches('"').to_owned())
            .collect()
    };
    let rows = std::fs::read_to_string(&path)
        .unwrap()
        .lines()
        .skip(1)
        .map(fields)
        .collect();
    (path, rows)
}

async fn assert_reads_back(
    api: &Service,
    path: &str,
    mut expected: Vec<Value>,
    limits: [usize; 2],
) {
    for order in ["asc", "desc"] {
        for limit in limits {
            let rows = api.all_rows(&format!("{path}&order={order}"), limit).await;
            assert!(
                rows == expected,
                "{path} {order} {limit}: {:?}",
                rows.iter().zip(&expected).find(|(a, b)| a != b)
            );
        }
        expected.reverse();
    }
}

fn reading(point: &str, time: i64, value: &str) -> Value {
    json!({"point_id": point, "ts": iso(time), "value": value.parse::<f64>().ok(), "quality": null})
}

#[tokio::test]
#[ignore = "needs Cassandra and REAL_DATA"]
async fn the_office_files_read_back_whole() {
    let keyspace = Keyspace::initialised().await;
    let (occupancy, rows) = file("occupancy/datatraining.txt", ',');
    let (nab, temperatures) = file("nab/ambient_temperature_system_failure.csv", ',');
    keyspace
        .run(&format!("load readings {occupancy} --site mons"))
        .await
        .ok();
    keyspace
        .run(&format!(
            "load readings {nab} --site nab --column value=office"
        ))
        .await
        .ok();
    let api = keyspace.serve("--page-rows 500").await;
    let points = [
        ("CO2", 5),
        ("Humidity", 3),
        ("HumidityRatio", 6),
        ("Light", 4),
        ("Occupancy", 7),
        ("Temperature", 2),
    ];
    let expected = rows
        .iter()
        .flat_map(|row| points.map(|(point, column)| reading(point, at(&row[1]), &row[column])));
    assert_reads_back(
        &api,
        "/v1/sites/mons/readings?match=*&from=2015-01-01&to=2016-01-01",
        expected.collect(),
        [997, 100_000],
    )
    .await;
    let expected = temperatures
        .iter()
        .map(|row| reading("office", at(&row[0]), &row[1]));
    assert_reads_back(
        &api,
        "/v1/sites/nab/readings?point=office&from=2013-01-01&to=2015-01-01",
        expected.collect(),
        [24, 1_000],
    )
    .await;
}

#[tokio::test]
#[ignore = "needs Cassandra and REAL_DATA"]
async fn the_zurich_meter_gives_its_published_days_and_year() {
    let keyspace = Keyspace::initialised().await;
    let (path, rows) = file("hslu-meters/eboBookEleMeter.csv", ';');
    keyspace
        .run(&format!(
            "load readings {path} --site zurich --tz Europe/Zurich"
        ))
        .await
        .ok();
    // The file has a row every 15 minutes, so only its first time needs a zone.
    let expected = (0..).zip(&rows).map(|(n, row)| {
        reading(
            "eleMeterVal",
            at(&rows[0][0]) - HOUR + n * 15 * MINUTE,
            &row[1],
        )
    });
    let all = "/v1/sites/zurich/readings?point=eleMeterVal&from=2014-12-01&to=2016-02-01";
    assert_reads_back(
        &keyspace.serve("").await,
        all,
        expected.collect(),
        [960, 7_777],
    )
    .await;
    let latest = keyspace
        .serve("")
        .await
        .get("/v1/sites/zurich/latest")
        .await;
    let last_time = at(&rows[0][0]) - HOUR + (rows.len() as i64 - 1) * 15 * MINUTE;
    let last_value: f64 = rows[rows.len() - 1][1].parse().unwrap();
    assert_close(
        &latest["points"],
        json!([{"point_id": "eleMeterVal", "ts": iso(last_time), "value": last_value}]),
    );
    for is_rolled_up in [false, true] {
        let api = keyspace.serve("").await;
        let path = "/v1/sites/zurich/aggregates?point=eleMeterVal&from=2015-01-01&to=2016-01-01&tz=Europe/Zurich&agg=count,increase";
        let year = api.get(&format!("{path}&step=1y")).await;
        let days = api.get(&format!("{path}&step=1d")).await["series"][0].clone();
        assert_close(
            &year["series"],
            json!([{"name": "eleMeterVal", "count": [35_040], "increase": [1_015_529], "status": ["measured"]}]),
        );
        assert_eq!(
            year["stats"]["rows_read"].as_i64().unwrap() < 10_000,
            is_rolled_up
        );
        assert_close(
            &json!([
                days["count"][87],
                days["increase"][87],
                days["count"][297],
                days["increase"][297]
            ]),
            json!([92, 1_013, 100, 1_148]),
        );
        let increases: Vec<f64> = list(&days["increase"])
            .iter()
            .map(|day| day.as_f64().unwrap_or(0.0))
            .collect();
        assert_close(
            &json!([increases.len(), increases.iter().sum::<f64>()]),
            json!([365, 1_015_529]),
        );
        keyspace.run("rollup").await.ok();
    }
}

#[tokio::test]
#[ignore = "needs Cassandra and REAL_DATA"]
async fn each_water_meter_gives_its_last_reading_less_its_first() {
    let keyspace = Keyspace::initialised().await;
    let (path, rows) = file("water/meters.csv", ';');
    keyspace
        .run(&format!(
            "load readings {path} --site homes --column userkey=point_id"
        ))
        .await
        .ok();
    let mut meters: BTreeMap<&str, BTreeMap<_, f64>> = BTreeMap::new();
    for row in &rows {
        let time = chrono::NaiveDateTime::parse_from_str(&row[1], "%d/%m/%Y %T").unwrap();
        meters
            .entry(&row[0])
            .or_default()
            .insert(time, row[2].parse().unwrap());
    }
    assert_eq!(meters.len(), 6);
    let check = async || {
        let api = keyspace.serve("").await;
        let days = "/v1/sites/homes/aggregates?step=1d&agg=increase";
        for (meter, readings) in &meters {
            let truth = readings.values().last().unwrap() - readings.values().next().unwrap();
            let answer = api
                .get(&format!(
                    "{days}&point={meter}.meter+reading&from=2016-02&to=2017-04"
                ))
                .await;
            let uses = || {
                list(&answer["series"][0]["increase"])
                    .iter()
                    .filter_map(Value::as_f64)
            };
            let sum: f64 = uses().sum();
            println!("{meter}: {sum:.0} of {truth}");
            assert!(
                (sum / truth - 1.0).abs() <= 0.002 && uses().all(|used| used >= 0.0),
                "{meter}: {}",
                answer["hint"]
            );
        }
        let spiked = api
            .get(&format!(
                "{days}&match=9348c9bb*reading&from=2017-01-17&to=2017-01-18"
            ))
            .await;
        assert!(
            (spiked["series"][0]["increase"][0].as_f64().unwrap() - 230.0).abs() < 20.0,
            "{spiked}"
        );
    };
    check().await;
    keyspace.run("rollup").await.ok();
    keyspace.cql("TRUNCATE readings_by_point_day").await;
    check().await;
}

#[tokio::test]
#[ignore = "needs Cassandra and REAL_DATA"]
async fn every_bus_reads_back_whole_and_drives_its_plausible_legs() {
    let keyspace = Keyspace::initialised().await;
    let api = keyspace.serve("--cache-mb 0").await;
    for (day, distinct_fixes, published_km) in [
        ("2015-03-08", 12_348, 6_603.0),
        ("2015-03-18", 19_690, 50_667.0),
    ] {
        let (path, rows) = file(&format!("capmetro/{day}.csv"), ',');
        assert!(
            keyspace
                .run(&format!("load events {path}"))
                .await
                .ok()
                .stderr
                .contains("name-based UUIDs")
        );
        let mut buses: BTreeMap<&str, BTreeMap<i64, &Vec<String>>> = BTreeMap::new();
        for row in &rows {
            buses.entry(&row[0]).or_default().insert(at(&row[1]), row);
        }
        assert_eq!(
            buses.values().map(BTreeMap::len).sum::<usize>(),
            distinct_fixes
        );
        let range = format!("from={}&to={}", at(day) - 2 * DAY, at(day) + 3 * DAY);
        let mut plausible_km = 0.0;
        let mut answered_km = 0.0;
        for (bus, rows) in buses {
            assert_bus_reads_back(
                &api,
                &format!("/v1/devices/{bus}/events?field=lat,lon,speed&{range}"),
                &rows,
            )
            .await;
            let days = api.get(&format!("/v1/devices/{bus}/summary?{range}")).await["days"].clone();
            let trips = api.get(&format!("/v1/devices/{bus}/trips?{range}")).await["trips"].clone();
            assert_close(
                &json!(total(&trips, "distance_m")),
                json!(total(&days, "distance_m")),
            );
            let km = total(&days, "distance_m") / 1e3;
            assert!(
                (day, bus) != ("2015-03-18", "2205") || (km - 290.0).abs() < 3.0,
                "{km}"
            );
            answered_km += km;
            plausible_km += plausible_metres(&rows) / 1e3;
        }
        println!("{day}: {answered_km:.0} km of {plausible_km:.0}");
        assert_eq!(plausible_km.round(), published_km);
        assert!(
            (answered_km / plausible_km - 1.0).abs() < 0.01,
            "{day}: {answered_km}"
        );
    }
}

fn position(row: &[String]) -> (f64, f64) {
    (row[5].parse().unwrap(), row[6].parse().unwrap())
}

/// The sum of the legs of at most 250 km/h, between fixes that are not at (0, 0).
fn plausible_metres(rows: &BTreeMap<i64, &Vec<String>>) -> f64 {
    let fixes = rows.iter().map(|(&time, row)| (time, position(row)));
    let fixes: Vec<_> = fixes.filter(|fix| fix.1 != (0.0, 0.0)).collect();
    let legs = fixes.windows(2).map(|leg| {
        (
            naive::metres(leg[0].1, leg[1].1),
            (leg[1].0 - leg[0].0) as f64 / HOUR as f64,
        )
    });
    legs.filter(|(metres, hours)| metres / hours <= 250_000.0)
        .map(|leg| leg.0)
        .sum()
}

async fn assert_bus_reads_back(api: &Service, path: &str, rows: &BTreeMap<i64, &Vec<String>>) {
    let id = api.get(path).await["rows"][0]["device_id"].clone();
    let event = |(&time, row): (&i64, &&Vec<String>)| {
        let (lat, lon) = position(row);
        let speed = row[2]
            .parse::<f32>()
            .ok()
            .map(|speed| speed.to_string().parse::<f64>().unwrap());
        json!({"device_id": id, "ts": iso(time), "lat": lat, "lon": lon, "speed": speed})
    };
    assert_reads_back(api, path, rows.iter().map(event).collect(), [41, 1_000]).await;
}

#[tokio::test]
#[ignore = "needs Cassandra and REAL_DATA"]
async fn a_sloshing_tank_has_no_refuel() {
    let keyspace = Keyspace::initialised().await;
    let (path, _) = file("obd/drive.csv", ',');
    keyspace.run(&format!("load events {path}")).await.ok();
    let answer = keyspace
        .serve("")
        .await
        .get("/v1/devices/car/summary?from=2020-01-01&to=2020-01-02")
        .await;
    let day = &answer["days"][0];
    println!("{answer}");
    assert_eq!(day["refuels"], 0);
    assert!(
        (0.0..10.0).contains(&day["fuel_used_pct"].as_f64().unwrap()),
        "{day}"
    );
    // By its speeds, the car stands with its engine on for 6 minutes, then 2.5, then 1.
    assert!(
        (day["idle_s"].as_f64().unwrap() - 570.0).abs() < 5.0,
        "{day}"
    );
    assert!(
        answer["hint"]
            .as_str()
            .unwrap()
            .contains("no valid position")
    );
}

//! Small journeys whose truth is plain to see.

use serde_json::{Value, json};

use crate::harness::*;

pub const DAY_RANGE: &str = "from=2026-10-27&to=2026-10-28";
const METRES_PER_DEGREE: f64 = 111_195.08;
const ZONE: &str = r#"{"type": "Feature", "properties": {"name": "Yard"}, "geometry": {
    "type": "Polygon", "coordinates": [[[9, 49.99], [11, 49.99], [11, 50.01], [9, 50.01], [9, 49.99]]]}}"#;

/// An event this many seconds after 09:00, and this many metres north of the yard.
pub fn event(device: &str, seconds: i64, north_m: i64, speed_rpm_fuel: &str) -> String {
    let time = at("2026-10-27 09:00") + seconds * SECOND;
    let lat = 50.0 + north_m as f64 / METRES_PER_DEGREE;
    format!("{device},{time},{lat},10,{speed_rpm_fuel}\n")
}

/// A fix a minute, at these distances.
pub fn minutes(
    device: &str,
    north_m: impl IntoIterator<Item = i64>,
    speed_rpm_fuel: &str,
) -> String {
    (0..)
        .zip(north_m)
        .map(|(n, north_m)| event(device, n * 60, north_m, speed_rpm_fuel))
        .collect()
}

fn tank(device: &str, spacing_s: i64, levels: impl IntoIterator<Item = i64>) -> String {
    (0..)
        .zip(levels)
        .map(|(n, level)| event(device, n * spacing_s, 0, &format!("0,0,{level}")))
        .collect()
}

fn events() -> String {
    let mut file = "device_id,ts,lat,lon,speed,rpm,fuel_pct\n".to_owned();
    file.extend(
        (0..=10).map(|n| event("halting", n * 120, n * 900, &format!("{},900,", n % 2 * 27))),
    );
    file.extend(
        (0..=40)
            .filter(|n| !(16..24).contains(n))
            .map(|n| event("tunnel", n * 60, n * 1_500, "90,2000,")),
    );
    for (device, moved_m) in [("overnight", 0), ("cold-start", 400)] {
        file += &minutes(device, (0..=5).map(|n| n * 1_000), "60,2000,");
        file.extend((0..=5).map(|n| {
            event(
                device,
                9 * 3_600 + 300 + n * 60,
                5_000 + moved_m + n * 1_000,
                "60,2000,",
            )
        }));
    }
    file.extend((-54..90).map(|n| event("jitter", n * 600, n % 2 * 8, "0,0,")));
    file += &minutes("unknown-speed", (0..=5).map(|n| n * 1_000), "-1,2000,");
    file += &minutes("dash", [0, 0, 0, 3_000, 0, 0], ",,");
    file += &minutes(
        "strays",
        [0, 500, 90_000, 91_000, 90_000, 2_500, 3_000],
        ",,",
    );
    file.extend(
        (0..)
            .zip([0, 0, 4_000, 0, 0])
            .map(|(n, north_m)| event("errand", n * 600, north_m, ",,")),
    );
    file.extend(
        (0..)
            .zip([0, 0, 3_000, 0, 0])
            .map(|(n, north_m)| event("midnight", 15 * 3_600 - 150 + n * 60, north_m, ",,")),
    );
    file += &minutes("pause", [0, 1_000, 1_000, 1_000, 1_000, 2_000], ",900,");
    file += &minutes("no-rpm", [0, 1_000, 1_000, 1_000], "0,,");
    file.extend(
        [(0, 0), (60, 1_000), (36 * 3_600, 9_000)]
            .map(|(seconds, north_m)| event("towed", seconds, north_m, ",0,")),
    );
    file += &minutes("asleep", (0..=5).map(|n| n * 1_000), ",,");
    file.extend((0..=5).map(|n| event("asleep", 1_500 + n * 60, 5_100 + n * 1_000, ",,")));
    file.extend((0..=360).map(|n| {
        event(
            "bin-lorry",
            n * 10,
            n / 12 * 60 + (n % 12).min(2) * 30,
            ",,",
        )
    }));
    file.extend((0..9).map(|n| {
        event(
            "first-stray",
            n * 10,
            if n == 0 { 50_000 } else { n % 3 * 3 },
            ",,",
        )
    }));
    file += &tank("switched-on", 60, [0, 70, 69, 68, 0, 0, 0, 0, 67, 66, 0]);
    file += &tank(
        "charging",
        60,
        (0..300).map(|n| 30 + (n - 60).clamp(0, 180) * 50 / 180 + n % 2),
    );
    let refill = || {
        (25..=30)
            .rev()
            .chain((29..=85).step_by(4))
            .chain((80..85).rev())
    };
    file += &tank("refill", 10, refill());
    file += &tank("small-refill", 60, (20..=40).rev().chain((10..=26).rev()));
    file += &tank("dipping", 600, [50, 50, 50, 44, 50, 50, 50, 58, 50, 50, 50]);
    let visit = (0..60).filter(|n| !(30..=31).contains(n));
    file.extend(visit.map(|n| {
        event(
            "visitor",
            n * 60,
            if (23..=43).contains(&n) { 0 } else { 2_000 },
            ",,",
        )
    }));
    file
}

struct Vehicles(Service);

impl Vehicles {
    async fn ask(&self, device: &str, route: &str, query: &str) -> Value {
        self.0
            .get(&format!("/v1/devices/{device}/{route}?{query}"))
            .await
    }

    async fn day(&self, device: &str) -> Value {
        self.ask(device, "summary", DAY_RANGE).await["days"][0].clone()
    }

    async fn trip_metres(&self, device: &str, query: &str) -> Vec<f64> {
        let answer = self.ask(device, "trips", query).await;
        list(&answer["trips"])
            .iter()
            .map(|trip| trip["distance_m"].as_f64().unwrap().round())
            .collect()
    }

    async fn distances(&self) {
        for (device, expected) in [
            ("halting", &[9_000.0][..]),
            ("tunnel", &[60_000.0]),
            ("overnight", &[5_000.0, 5_000.0]),
            ("cold-start", &[5_000.0, 5_400.0]),
            ("jitter", &[]),
            ("unknown-speed", &[5_000.0]),
            ("dash", &[]),
            ("strays", &[3_000.0]),
            ("errand", &[8_000.0]),
            ("midnight", &[]),
            ("pause", &[2_000.0]),
            ("asleep", &[5_000.0, 5_100.0]),
            ("bin-lorry", &[1_800.0]),
            ("first-stray", &[]),
        ] {
            assert_eq!(
                self.trip_metres(device, DAY_RANGE).await,
                expected,
                "{device}"
            );
            let day = self.day(device).await;
            assert_eq!(
                day["distance_m"].as_f64().unwrap().round(),
                expected.iter().sum::<f64>(),
                "{device}"
            );
            assert_eq!(day["trips"], expected.len(), "{device}");
        }
        assert_eq!(
            self.trip_metres("pause", &format!("{DAY_RANGE}&stop=3m"))
                .await,
            [1_000.0, 1_000.0]
        );
        assert_eq!(
            self.ask("strays", "trips", DAY_RANGE).await["dropped_fixes"],
            3
        );
        assert_eq!(self.day("unknown-speed").await["max_speed"], Value::Null);
        assert!(self.day("cold-start").await["moving_s"].as_f64().unwrap() < 700.0);
        let towed = self
            .ask("towed", "summary", "from=2026-10-27&to=2026-10-30")
            .await;
        assert!(
            towed["hint"].as_str().unwrap().contains("moved meanwhile"),
            "{towed}"
        );
    }

    async fn idling_and_fuel(&self) {
        for (device, idle_s) in [
            ("halting", json!(0.0)),
            ("pause", json!(180.0)),
            ("no-rpm", Value::Null),
        ] {
            assert_eq!(self.day(device).await["idle_s"], idle_s, "{device}");
        }
        for (device, expected) in [
            ("refill", [10, 1, 60]),
            ("small-refill", [36, 1, 6]),
            ("dipping", [0, 0, 0]),
            ("switched-on", [4, 0, 0]),
        ] {
            let day = self.day(device).await;
            assert_close(
                &json!([
                    day["parked_fuel_loss_pct"],
                    day["refuels"],
                    day["refuelled_pct"]
                ]),
                json!(expected),
            );
        }
        let charging = self.day("charging").await;
        assert_eq!(charging["refuels"], 1);
        assert!(
            charging["parked_fuel_loss_pct"].as_f64().unwrap().abs() <= 2.0,
            "{charging}"
        );
        let ranking = self
            .0
            .get(&format!("/v1/fleet/ranking?by=idle_share&{DAY_RANGE}"))
            .await;
        let id = async |device: &str| {
            self.ask(device, "events", DAY_RANGE).await["rows"][0]["device_id"].clone()
        };
        let ranked = pluck(&ranking["devices"], "device_id");
        assert_eq!(ranked[0], id("pause").await);
        assert!(!list(&ranked).contains(&id("no-rpm").await));
        assert!(ranking["hint"].as_str().unwrap().contains("no rpm"));
    }

    async fn visits_and_hints(&self) {
        let minute = self
            .ask(
                "visitor",
                "visits",
                "from=2026-10-27T09:30&to=2026-10-27T09:31",
            )
            .await;
        let visit = json!({"zone": "Yard", "start": iso(at("2026-10-27 09:23")), "end": iso(at("2026-10-27 09:43")), "dwell_s": 1_200.0, "clipped": true});
        assert_eq!(
            (&minute["visits"], &minute["hint"]),
            (&json!([visit]), &Value::Null)
        );
        let later = self
            .ask(
                "visitor",
                "visits",
                "from=2026-10-27T09:44&to=2026-10-27T10:00",
            )
            .await;
        assert_eq!(later["visits"], json!([]));
        for route in [
            "summary",
            "trips",
            "track",
            "visits",
            "anomalies",
            "events",
            "trend",
            "aggregates",
        ] {
            let answer = self.ask("no-such-van", route, DAY_RANGE).await;
            assert!(
                answer["hint"].as_str().unwrap().contains("/v1/devices"),
                "{route}"
            );
        }
        assert_eq!(
            self.ask("halting", "summary", DAY_RANGE).await["hint"],
            Value::Null
        );
    }
}

async fn vehicles_give_their_true_journeys(store: Store) {
    let fixture = Fixture::new(store, &[&events()]).await;
    let zones = fixture.files.write("zones.geojson", ZONE);
    let defaults = "[fleet]\ntz = 'UTC'\nspeed_unit = 'km/h'\nstop = '5m'\nmoving_kmh = \
                    3\nimplausible_kmh = 250\nrefuel_pct = 5";
    for (settings, flags) in [("", ""), (defaults, "--page-rows 1")] {
        let config = format!(
            "--geofences {zones} --config {}",
            fixture.files.write("fleet.toml", settings)
        );
        let vehicles = Vehicles(fixture.serve_rolled_up(&config, flags).await);
        vehicles.distances().await;
        vehicles.idling_and_fuel().await;
        vehicles.visits_and_hints().await;
    }
    let settings = "[fleet]\nstop = '2m'\nmoving_kmh = 55\nimplausible_kmh = 80\nrefuel_pct = 7";
    let config = format!("--config {}", fixture.files.write("fleet.toml", settings));
    let vehicles = Vehicles(fixture.serve(&config).await);
    assert_eq!(
        vehicles.trip_metres("pause", DAY_RANGE).await,
        [1_000.0, 1_000.0]
    );
    for device in ["halting", "tunnel"] {
        assert_eq!(vehicles.day(device).await["trips"], 0, "{device}");
    }
    assert_eq!(vehicles.day("small-refill").await["refuels"], 0);
}

async fn a_bare_date_is_a_day_of_the_fleet(store: Store) {
    let fixes = ["2015-03-08 18:00", "2015-03-09 18:00"].map(|time| format!("bus,{time},30,-97\n"));
    let fixture = Fixture::new(
        store,
        &[&format!("device_id,ts,lat,lon\n{}", fixes.concat())],
    )
    .await;
    let config = fixture
        .files
        .write("fleet.toml", "[fleet]\ntz = 'America/Chicago'");
    let api = fixture
        .serve_rolled_up(&format!("--config {config}"), "")
        .await;
    let range = "from=2015-03-09&to=2015-03-10";
    let summary = api.get(&format!("/v1/devices/bus/summary?{range}")).await;
    assert_eq!(pluck(&summary["days"], "day"), json!(["2015-03-09"]));
    assert_eq!(
        api.get(&format!("/v1/fleet/ranking?{range}")).await["days"],
        json!(["2015-03-09", "2015-03-09"])
    );
    for (path, from) in [
        ("summary?from=2015-03-09", "2015-03-09 05:00"),
        ("summary?from=2015-03-09&tz=UTC", "2015-03-09"),
        ("summary?from=2015-03-09T00:00", "2015-03-09"),
        ("trips?from=2015-03-09", "2015-03-09 05:00"),
        ("trips?from=2015-03-09&tz=UTC", "2015-03-09"),
    ] {
        assert_eq!(
            api.get(&format!("/v1/devices/bus/{path}&to=2015-03-10"))
                .await["from"],
            iso(at(from)),
            "{path}"
        );
    }
}

on_both_stores!(
    vehicles_give_their_true_journeys,
    a_bare_date_is_a_day_of_the_fleet
);

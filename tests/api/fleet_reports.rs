//! The routes about many vehicles, on journeys whose truth is plain.

use serde_json::{Value, json};

use crate::harness::*;

/// A hundredth of a degree of latitude.
const LEG_M: f64 = 1_111.950_8;

/// From 08:00 UTC, ten legs of a minute: north on odd days of the month, and back on even ones.
fn drive(van: &str, lon: f64, day: i64) -> String {
    let start = at("2026-09-30 08:00") + day * DAY;
    let fix = |minute: i64| {
        let north = if day % 2 == 1 { minute } else { 10 - minute };
        format!(
            "{van},{},{},{lon},67,900\n",
            start + minute * MINUTE,
            1.0 + north as f64 / 100.0
        )
    };
    (0..=10).map(fix).collect()
}

fn square(name: &str, half: f64) -> Value {
    let corners = [
        (-1.0, -1.0),
        (1.0, -1.0),
        (1.0, 1.0),
        (-1.0, 1.0),
        (-1.0, -1.0),
    ];
    let ring = corners.map(|(x, y)| [2.0 + x * half, 1.0 + y * half]);
    json!({"type": "Feature", "properties": {"name": name}, "geometry": {"type": "Polygon", "coordinates": [ring]}})
}

async fn reports_cover_the_chosen_vehicles(store: Store) {
    // The first of October is a Thursday.
    let drives = (1..=6)
        .map(|day| drive("ann", 2.0, day))
        .chain([drive("bob", 2.0, 1), drive("cy", 5.0, 1)]);
    let events = format!(
        "device_id,ts,lat,lon,speed,rpm\n{}",
        drives.collect::<String>()
    );
    let fixture = Fixture::new(store, &[&events]).await;
    let files = &fixture.files;
    let zones = json!({"type": "FeatureCollection", "features": [square("town", 0.05), square("yard", 0.005)]});
    let config = format!(
        "--geofences {} --vehicles {} --config {}",
        files.write("zones.json", zones.to_string()),
        files.write(
            "vehicles.csv",
            "device_id,depot,unit\nann,north,\nbob,north,\ncy,south,\ndee,east,sales\n"
        ),
        files.write("fleet.toml", "[fleet]\ntz = \"Europe/Zurich\"\n")
    );
    let api = fixture.serve_rolled_up(&config, "").await;

    // The last day is cut after five legs, so it cannot come from its summary.
    let summary =
        "/v1/fleet/summary?label.depot=north&from=2026-10-01&to=2026-10-06T08:05:30Z&step=1w";
    for source in ["auto", "raw"] {
        let answer = api.get(&format!("{summary}&source={source}")).await;
        let legs = |row: &Value| (row["distance_m"].as_f64().unwrap() / LEG_M * 1e3).round() / 1e3;
        let mut rows: Vec<String> = list(&answer["rows"])
            .iter()
            .map(|row| {
                format!(
                    "{} {} {} {}",
                    row["name"],
                    row["day"],
                    legs(row),
                    row["trips"]
                )
                .replace('"', "")
            })
            .collect();
        rows.sort();
        assert_eq!(
            rows,
            [
                "ann 2026-09-28 40 4",
                "ann 2026-10-05 15 2",
                "bob 2026-09-28 10 1",
                "bob 2026-10-05 0 0"
            ]
        );
    }
    let plan = api.get(&format!("{summary}&device=ann&explain=true")).await;
    assert_eq!(
        pluck(&plan["plan"]["segments"], "source"),
        json!(["rollup", "sealed"])
    );
    assert_eq!(api.answer("/v1/fleet/summary?step=1h").await.0, 400);
    assert_hint(
        &api.get("/v1/fleet/summary?label.depot=west").await,
        "No vehicle matches",
    );

    let trips = &api
        .get("/v1/fleet/trips?device=ann&device=cy&from=2026-10-02&to=2026-10-04")
        .await["trips"];
    assert_eq!(pluck(trips, "name"), json!(["ann", "ann"]));
    assert_eq!(pluck(trips, "duration_s"), json!([600.0, 600.0]));
    assert_eq!(pluck(trips, "start_zone"), json!([null, "yard"]));
    assert_eq!(pluck(trips, "end_zone"), json!(["yard", null]));

    // Ann is parked in the yard overnight, with no fix in this range.
    let visits = "/v1/fleet/visits?zone=yard&from=2026-10-02T20:00&to=2026-10-02T21:00";
    assert_eq!(
        pluck(&api.get(visits).await["visits"], "name"),
        json!(["ann"])
    );
    let file = api
        .text(&format!(
            "{visits}&format=csv&times=local&tz=America/St_Johns"
        ))
        .await;
    assert!(
        file.contains(",ann,yard,2026-10-02T05:40:00.000-02:30,"),
        "{file}"
    );
    assert_eq!(api.answer("/v1/fleet/visits?zone=moon").await.0, 400);

    let then = api
        .get("/v1/fleet/latest?at=2026-10-01T08:04:30&label.depot=south&stale_after=1m")
        .await;
    let fix = &then["devices"][0];
    assert_eq!(
        (list(&then["devices"]).len(), &fix["lat"], &fix["stale"]),
        (1, &json!(1.04), &json!(false))
    );

    for (path, start) in [
        ("/v1/devices/ann/trips", "start,end,duration_s,distance_m"),
        ("/v1/devices/ann/summary", "day,events,distance_m"),
        ("/v1/devices/ann/visits", "zone,start,end"),
        ("/v1/devices/ann/anomalies", "rule,start,end,peak"),
        ("/v1/fleet/ranking", "device_id,name,value"),
    ] {
        let file = api
            .text(&format!("{path}?from=2026-10-01&to=2026-10-07&format=csv"))
            .await;
        assert!(file.starts_with(start), "{path}: {file}");
    }

    for route in [
        "summary?from=2026-10-01&to=2026-10-03",
        "trips?from=2026-10-01&to=2026-10-03",
        "latest?at=2026-10-03",
    ] {
        let answer = api
            .get(&format!("/v1/fleet/{route}&device=ann&device=anne"))
            .await;
        assert_hint(&answer, "no events of \"anne\" in");
    }
    let in_chicago = api.get(&format!("{summary}&tz=America/Chicago")).await;
    assert_hint(&in_chicago, "cut in Europe/Zurich");
    // Only the catalog knows of Dee, since `rollup` has seen none of her events.
    let of_sales = api.get("/v1/fleet/summary?label.unit=sales&step=all").await;
    assert_eq!(pluck(&of_sales["rows"], "name"), json!(["dee"]));
}
on_both_stores!(reports_cover_the_chosen_vehicles);

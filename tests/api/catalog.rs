//! The catalog files: how they are read, what they choose, and where they show.

use serde_json::{Value, json};

use crate::harness::*;
use crate::live::Events;

const READINGS: &str = "site,point_id,ts,value
HQ,a.kwh,2026-10-01 00:00,10\nHQ,a.kwh,2026-10-01 01:00,30\nHQ,a.kwh,2026-10-01 02:00,5
HQ,b.kwh,2026-10-01 00:00,10\nHQ,b.kwh,2026-10-01 01:00,30\nHQ,b.kwh,2026-10-01 02:00,5
HQ,temp,2026-10-01 00:00,20\nHQ,loose,2026-10-01 00:00,1\nSecret,a.kwh,2026-10-01 00:00,1\n";
const POINTS: &str = "site,point,title,unit,kind,hold,floor,Cost Centre
*,*.kwh,,kWh,cumulative,,1,
HQ,b.kwh,Solar,,net,,2,=R&D
HQ,temp,Büro,°C,gauge,30m,2,
Secret,*,,,,,hidden,
HQ,gone,,,,,3,
";
const RANGE: &str = "from=2026-10-01&to=2026-10-01T03:00&step=all";
const UUID: &str = "00000000-0000-0000-0000-0000000000ab";

fn listed_points() -> Value {
    json!([
        {"point_id": "a.kwh", "title": null, "unit": "kWh", "kind": "cumulative", "labels": {"floor": "1"}},
        {"point_id": "b.kwh", "title": "Solar", "unit": "kWh", "kind": "net", "labels": {"floor": "2", "cost_centre": "=R&D"}},
        {"point_id": "loose", "title": null, "unit": null, "kind": null, "labels": {}},
        {"point_id": "temp", "title": "Büro", "unit": "°C", "kind": "gauge", "labels": {"floor": "2"}},
    ])
}

async fn labels_choose_and_describe_points(store: Store) {
    let fixture = Fixture::new(store, &[READINGS]).await;
    let file = fixture.files.write("points.csv", POINTS);
    let api = fixture
        .serve_rolled_up(&format!("--points {file}"), "--poll 100ms")
        .await;
    assert_eq!(
        api.get("/v1/sites/HQ/points").await,
        json!({"points": listed_points()})
    );
    eventually("a warning", async || {
        api.log().contains("line 6: no point matches \"gone\"")
    })
    .await;
    assert_eq!(api.log().matches("no point matches").count(), 1);

    for (choice, expected) in [
        ("label.floor=2", json!(["b.kwh", "temp"])),
        (
            "label.floor=1&label.Floor=2&label.unit=kWh",
            json!(["a.kwh", "b.kwh"]),
        ),
        ("label.kind=net", json!(["b.kwh"])),
        ("match=*.kwh&label.floor=2", json!(["b.kwh"])),
        ("label.floor=", json!(["loose"])),
        ("label.flor=2", json!([])),
    ] {
        let latest = api.get(&format!("/v1/sites/HQ/latest?{choice}")).await;
        assert_eq!(pluck(&latest["points"], "point_id"), expected, "{choice}");
        for route in [
            "trend?from=2026-10-01".to_owned(),
            format!("aggregates?{RANGE}"),
        ] {
            let answer = api.get(&format!("/v1/sites/HQ/{route}&{choice}")).await;
            assert_eq!(pluck(&answer["series"], "name"), expected, "{choice}");
        }
    }
    let rows = api
        .all_rows("/v1/sites/HQ/readings?label.floor=2&from=2026-10-01", 3)
        .await;
    assert_eq!(rows.len(), 4);

    // Each point follows its own kind and hold, unless the request says otherwise.
    let ask = async |query: &str| {
        api.get(&format!("/v1/sites/HQ/aggregates?{RANGE}&{query}"))
            .await
    };
    let meters = ask("label.unit=kWh&agg=increase").await;
    assert_eq!(
        pluck(&meters["series"], "increase"),
        json!([[20.0], [-5.0]])
    );
    assert_eq!(meters["series"][1]["title"], "Solar");
    assert_eq!(
        ask("point=b.kwh&agg=increase&meter=cumulative").await["series"][0]["increase"],
        json!([20.0])
    );
    assert_eq!(
        ask("point=temp&agg=hours_above:0").await["series"][0]["hours_above:0"],
        json!([0.5])
    );
    assert_eq!(
        ask("point=temp&agg=hours_above:0&hold=2h").await["series"][0]["hours_above:0"],
        json!([2.0])
    );
    assert_hint(&ask("point=temp&agg=rate").await, "no meter's kind");
    assert_eq!(
        api.text("/v1/sites/HQ/latest?point=b.kwh&format=csv&times=local&tz=Asia/Kolkata")
            .await,
        "point_id,ts,value,title,unit,cost_centre,floor\nb.kwh,2026-10-01T07:30:00.000+05:30,5.0,Solar,kWh,'=R&D,2\n"
    );

    let mut stream = Events::open(&api, "/v1/sites/HQ/latest/stream?label.floor=1").await;
    assert_eq!(stream.next().await.unwrap().1["points"][0]["unit"], "kWh");
    fixture
        .files
        .write("points.csv", "point,kind\ntemp,thermometer\n");
    api.reload().await;
    assert_eq!(
        api.get("/v1/sites/HQ/points").await["points"],
        listed_points()
    );
    fixture.files.write("points.csv", "point,floor\ntemp,1\n");
    api.reload().await;
    assert_eq!(
        pluck(&stream.next().await.unwrap().1["points"], "point_id"),
        json!(["temp"])
    );
}

async fn a_vehicle_goes_by_its_name(store: Store) {
    let time = now() - HOUR;
    let events =
        format!("device_id,ts,lat,lon\n{UUID},{time},1,1\nbus 7,{time},2,2\nvan,{time},3,3\n");
    let fixture = Fixture::new(store, &[&events]).await;
    let names = |answer: Value| {
        let mut devices = list(&answer["devices"]).clone();
        devices.sort_by_key(|device| device["lat"].to_string());
        pluck(&devices.into(), "name")
    };
    let plain = fixture.serve("").await;
    assert_eq!(
        names(plain.get("/v1/fleet/latest").await),
        json!([null, "bus 7", "van"])
    );

    let vehicles = format!(
        "device_id;name;depot;serviced_on;service_every_km\n{};Big Truck;N;13/02/2026;15.000\nvan;Small Van;S;01/03/2026;\nghost;;N;;\n",
        UUID.to_uppercase()
    );
    let catalog = format!(
        "--vehicles {}",
        fixture.files.write("vehicles.csv", vehicles)
    );
    let api = fixture.serve(&catalog).await;
    assert_eq!(
        names(api.get("/v1/fleet/latest").await),
        json!(["Big Truck", "bus 7", "Small Van"])
    );
    assert_eq!(
        names(api.get("/v1/fleet/latest?label.depot=N").await),
        json!(["Big Truck"])
    );
    for (path, lat) in [
        ("/v1/devices/Big%20Truck/events", 1.0),
        ("/v1/devices/van/events", 3.0),
        ("/v1/tables/device_events/rows?key.device_id=Small+Van", 3.0),
    ] {
        assert_eq!(
            pluck(&api.get(path).await["rows"], "lat"),
            json!([lat]),
            "{path}"
        );
    }
    let van = &api.get("/v1/devices?label.depot=S").await["vehicles"][0];
    assert_eq!(van["serviced_on"], "2026-03-01");
    assert_eq!(
        api.get("/v1/devices?device=Big+Truck").await["vehicles"][0]["service_every_km"],
        15_000.0
    );
    eventually("a warning", async || {
        api.log().contains("line 4: no vehicle matches")
    })
    .await;

    let made = trendgate("key new --device 'Small Van'").await.ok();
    let keys = fixture.files.write("keys.toml", made.stdout);
    let keyed = fixture.serve(&format!("{catalog} --config {keys}")).await;
    let token = format!("access_token={}", made.stderr.trim());
    assert_eq!(
        names(
            keyed
                .get(&format!(
                    "/v1/fleet/latest?label.depot=N&label.depot=S&{token}"
                ))
                .await
        ),
        json!(["Small Van"])
    );
    assert!(
        !keyed
            .text(&format!("/v1/devices?{token}"))
            .await
            .contains("Truck")
    );
    let (status, refusal) = keyed
        .answer(&format!("/v1/devices/Big%20Truck/events?{token}"))
        .await;
    assert!(status == 403 && !refusal.to_string().contains(UUID));
}
on_both_stores!(
    labels_choose_and_describe_points,
    a_vehicle_goes_by_its_name
);

#[tokio::test]
async fn a_scope_bounds_labels_and_groups() {
    let fixture = Fixture::new(Store::Embedded, &[READINGS]).await;
    let made = trendgate("key new --site HQ").await.ok();
    let files = &fixture.files;
    let flags = format!(
        "--points {} --config {}",
        files.write("points.csv", POINTS),
        files.write("keys.toml", made.stdout)
    );
    let api = fixture.serve(&flags).await;
    let path = format!(
        "/v1/aggregates?{RANGE}&label.unit=kWh&combine=sum&by=floor&access_token={}",
        made.stderr.trim()
    );
    assert_eq!(
        pluck(&api.get(&format!("{path}&site=*")).await["series"], "name"),
        json!(["1", "2"])
    );
    assert_eq!(api.answer(&format!("{path}&site=Secret")).await.0, 403);
}

#[tokio::test]
async fn a_file_as_people_save_it_is_read_alike_or_refused_with_its_line() {
    let fixture = Fixture::new(Store::Embedded, &[READINGS]).await;
    let (header, rows) = POINTS.split_once('\n').unwrap();
    let saved = format!(
        "\u{feff}Points;;\n\n{}\n;;;;;;;\n{rows}",
        header.to_uppercase()
    )
    .replace("UNIT", "UoM")
    .replace(',', ";")
    .replace('\n', "\r\n");
    let api = fixture
        .serve(&format!(
            "--points {}",
            fixture.files.write("saved.csv", saved)
        ))
        .await;
    assert_eq!(
        api.get("/v1/sites/HQ/points").await["points"],
        listed_points()
    );
    for (flag, text, words) in [
        ("points", "name,unit\na,b\n", &["no header", "point_id"][..]),
        (
            "points",
            "point,kind\na,metre\n",
            &["line 2", "kind", "cumulative"],
        ),
        ("points", "point,hold\na,15\n", &["line 2", "hold", "15m"]),
        (
            "points",
            "site,point\nHQ,a\n,b\n",
            &["line 3", "site is empty"],
        ),
        (
            "vehicles",
            "device_id,name\na,00000000-0000-0000-0000-000000000012\n",
            &["line 2", "also an id"],
        ),
        (
            "vehicles",
            "device_id,serviced_on\na,46105\n",
            &["line 2", "day number"],
        ),
        ("points", "point,floor,Floor\na,1,2\n", &["two columns"]),
        (
            "vehicles",
            "device_id,serviced_on\na,03/04/2026\n",
            &["line 2", "day or its month"],
        ),
        (
            "vehicles",
            "device_id,name\na,Van\nb,Van\n",
            &["line 2", "line 3", "\"Van\""],
        ),
        (
            "vehicles",
            "device_id,name\na,b\nb,c\n",
            &["line 2", "line 3", "\"b\""],
        ),
    ] {
        trendgate(&format!(
            "openapi --{flag} {}",
            fixture.files.write("bad.csv", text)
        ))
        .await
        .fails_saying(words);
    }
}

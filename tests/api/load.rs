//! `load`, and files as people save them.

use serde_json::{Value, json};

use crate::harness::*;

async fn loaded(text: impl AsRef<[u8]>, flags: &str) -> (Value, String) {
    let files = Files::new();
    let api = Service::start(&format!("demo {} {flags}", files.write("file.csv", text))).await;
    let rows = api
        .all_rows(
            "/v1/sites/demo/readings?match=*&from=2024-01-01&to=2025-01-01&order=asc",
            100,
        )
        .await;
    (
        rows.iter()
            .map(|row| {
                json!([
                    row["point_id"],
                    &row["ts"].as_str().unwrap()[5..16],
                    row["value"]
                ])
            })
            .collect(),
        api.log(),
    )
}

#[tokio::test]
async fn every_usual_way_to_save_a_file_gives_the_same_rows() {
    let utf16: Vec<u8> = "\u{feff}ts\tcafé\r\n2024-01-31 08:00\t1234.5\r\n2024-02-01 08:00\t-2\r\n"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let texts = [
        "point_id,ts,value\ncafé,2024-01-31T08:00:00Z,1234.5\ncafé,2024-02-01T08:00:00Z,-2",
        "\u{feff}Value; Point Id ;TS;\r\n\r\n1.234,5;cafe\u{301};31.01.2024 \
         08:00;\r\n;;;\r\n−2;café;01.02.2024 08:00;\r\n",
        "Meter export, January\n\nDate,Time,café,note\r1/31/2024,8:00 \
         AM,\"1,234.5\",ok\r2/1/2024,8:00 AM,-2e0,fine\r",
        "sep=|\nZeit|café\n31 Jan 2024 09:00+0100|1 234.5\n2024/02/01 08:00|-2\n",
        "\"date\",\"café\"\n\"1\",\"2024-01-31 08:00:00\",1234.5\n\"2\",\"2024-02-01 \
         08:00:00\",-2\n",
        "ts,café\n202401310800,1234.5\n20240201080000,-2\n",
        "ts,café\n20240131T090000+0100,1234.5\n20240201 0800,-2\n",
        ",café\n2024-01-31 08:00:00,1234.5\n2024-02-01 08:00:00,-2\n",
        "ts, point_id, value\n31/01/2024 08:00, \"café\", 1234.5\n01/02/2024 08:00, \"café\", -2\n",
    ];
    for text in texts.map(str::as_bytes).into_iter().chain([&utf16[..]]) {
        let (rows, log) = loaded(text, "").await;
        assert_eq!(
            rows,
            json!([
                ["café", "01-31T08:00", 1234.5],
                ["café", "02-01T08:00", -2.0]
            ]),
            "{}\n{log}",
            String::from_utf8_lossy(text)
        );
    }
}

#[tokio::test]
async fn any_other_spelling_of_time_loads_by_its_format() {
    for (time, flags, utc) in [
        ("2024-01-30 24:00", "", "01-30T23:00"),
        ("20240131", "", "01-30T23:00"),
        ("1706659200", "--time-format %s", "01-31T00:00"),
        ("1/31/24", "--time-format %m/%d/%y", "01-30T23:00"),
        (
            "31.01.24_01:00",
            "--time-format %d.%m.%y_%H:%M",
            "01-31T00:00",
        ),
        (
            "24-01-31_02:00+0200",
            "--time-format %y-%m-%d_%H:%M%z",
            "01-31T00:00",
        ),
    ] {
        let (rows, log) = loaded(
            format!("ts,p\n{time},1\n"),
            &format!("--tz Europe/Zurich {flags}"),
        )
        .await;
        assert_eq!(rows, json!([["p", utc, 1.0]]), "{time}\n{log}");
    }
}

#[tokio::test]
async fn a_fractional_heading_does_not_cost_the_fix() {
    let files = Files::new();
    let text = "vehicle,ts,heading,rpm\nv,2024-01-31,181.4,799.6\nv,2024-02-01,359.7,0\n";
    let api = Service::start(&format!("demo {}", files.write("events.csv", text))).await;
    let rows = &api
        .get("/v1/devices/v/events?from=2024-01-01&to=2024-03-01&order=asc")
        .await["rows"];
    assert_eq!(
        (pluck(rows, "heading"), pluck(rows, "rpm")),
        (json!([181, 0]), json!([800, 0]))
    );
    assert!(api.log().contains("3 values of heading or rpm"));
}

#[tokio::test]
async fn a_name_typed_two_ways_is_kept_apart_and_reported() {
    let two =
        |header: &str, a: &str, b: &str| format!("{header}\n{a},2024-01-31,1\n{b},2024-02-01,2\n");
    for other in [
        "l1 temp",
        "L1\u{a0} Temp",
        "L1 Temp.",
        "L1_Temp",
        "Ｌ１ Temp",
    ] {
        let (rows, log) = loaded(two("point_id,ts,value", "L1 Temp", other), "").await;
        assert_eq!(
            rows,
            json!([["L1 Temp", "01-31T00:00", 1.0], [other, "02-01T00:00", 2.0]])
        );
        assert!(log.contains("2 names in point_id differ only"), "{log}");
    }
    for (text, warning) in [
        (
            two("site,point_id,ts,value", "HQ,p", "hq,p"),
            Some("in site differ only"),
        ),
        (
            two("vehicle,ts,speed", "van-1", "Van 1"),
            Some("such as \"Van 1\" and \"van-1\""),
        ),
        (two("site,point_id,ts,value", "A,temp", "B,Temp"), None),
        (two("point_id,ts,value", "AHU-1.11", "AHU-11.1"), None),
    ] {
        let files = Files::new();
        let log = Service::start(&format!("demo {}", files.write("file.csv", text)))
            .await
            .log();
        assert!(
            warning.map_or(!log.contains("differ only"), |warning| log
                .contains(warning)),
            "{log}"
        );
    }
}

#[tokio::test]
async fn a_repeated_hour_is_settled_by_file_order_in_either_direction() {
    let mut lines = [
        "01:30,1", "02:00,2", "02:30,3", "02:00,4", "02:30,5", "03:00,6",
    ]
    .map(|line| format!("2024-10-27 {line}\n"));
    for _ in 0..2 {
        let (rows, _) = loaded(format!("ts,p\n{}", lines.concat()), "--tz Europe/Zurich").await;
        assert_eq!(
            list(&rows)
                .iter()
                .map(|row| row[2].as_f64().unwrap())
                .collect::<Vec<_>>(),
            [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]
        );
        assert_eq!(
            (&rows[0][1], &rows[5][1]),
            (&json!("10-26T23:30"), &json!("10-27T02:00"))
        );
        lines.reverse();
    }
}

#[tokio::test]
async fn an_ambiguous_or_empty_file_is_refused_with_the_cause() {
    let files = Files::new();
    for (text, words) in [
        ("", &["empty"][..]),
        ("ts,p\n", &["no row"]),
        ("ts,p\n03/04/2024,1\n", &["line 2", "--date-order"]),
        ("ts,p\n13/04/2024,1\n04/13/2024,1\n", &["line 2", "line 3"]),
        ("ts;p\n2024-01-31;1,234\n", &["line 2", "--decimal"]),
        ("ts,p\n45322.5,1\n", &["line 2", "unit"]),
        (
            "sensor,ts,value\na,2024-01-31,1\n",
            &["point_id", "--column"],
        ),
        (
            "sensor,ts,reading\na,2024-01-31,1\nb,2024-01-31,2\n",
            &["--column sensor=point_id"],
        ),
        (
            "ts,Meter Id,kwh\n2024-01-31,101,1\n2024-01-31,102,2\n",
            &["--column MeterId=point_id"],
        ),
        (
            "ts,p\n1/31/24 8:00,1\n",
            &["line 2", "two digits", "--time-format"],
        ),
        ("ts,p\n202402300800,1\n", &["line 2", "not a time"]),
        (
            "ts,p\n\n2024-01-31,\"1\n2024-02-01,2\n",
            &["line 3: a quote"],
        ),
        ("point_id,ts\na,2024-01-31\n", &["value"]),
        ("ts,p,p\n2024-01-31,1,2\n", &["two columns"]),
        ("a,b\n1,2\n", &["time column"]),
    ] {
        trendgate(&format!(
            "demo --listen 127.0.0.1:0 {}",
            files.write("file.csv", text)
        ))
        .await
        .fails_saying(words);
    }
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn bad_rows_are_reported_by_line_and_the_rest_are_loaded() {
    let keyspace = Keyspace::initialised().await;
    let files = Files::new();
    let text = "point_id,ts,value,quality,note\r\np,2026-10-27 \
                12:00,1,0,\r\n\r\np,yesterday,2,0,\r\np,2026-10-27 12:01,x,0,\r\np,2026-10-27 \
                12:02,3,999,\r\np,2026-10-27 12:00,700,0,\r\np,2026-10-27 12:03\r\n";
    let path = files.write("bad.csv", text);
    keyspace
        .run(&format!("load readings {path}"))
        .await
        .fails_saying(&["--site"]);
    for _ in 0..2 {
        let causes = [
            "line 4: ts \"yesterday\"",
            "line 5: value \"x\"",
            "line 6: quality",
            "line 8: it has 2",
            "1 duplicate",
            "ignored columns: \"note\"",
        ];
        keyspace
            .run(&format!("load readings {path} --site HQ"))
            .await
            .fails_saying(&causes);
    }
    assert_eq!(keyspace.count("readings_by_point_day").await, 1);
    assert_eq!(
        keyspace.serve("").await.get("/v1/sites/HQ/latest").await["points"][0]["value"],
        700.0
    );
    keyspace
        .run("load sample")
        .await
        .fails_saying(&["not empty"]);
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn the_sample_goes_into_a_keyspace_that_init_makes() {
    let flags = format!(
        "--nodes 127.0.0.1:{} --keyspace Sample_{}",
        port(0),
        fastrand::u32(..)
    );
    trendgate(&format!("init {flags} --replication nowhere=1"))
        .await
        .fails_saying(&["nowhere", "datacenter1"]);
    assert!(
        trendgate(&format!("init {flags} --replication datacenter1=1"))
            .await
            .ok()
            .stderr
            .contains("created keyspace")
    );
    assert!(
        !trendgate(&format!("init {flags}"))
            .await
            .ok()
            .stderr
            .contains("created")
    );
    trendgate(&format!("load sample {flags}")).await.ok();
    let api = Service::start(&format!("serve {flags}")).await;
    assert_eq!(
        api.get("/v1/sites").await["sites"],
        json!(["HQ", "Warehouse", "Workshops"])
    );
    assert_eq!(list(&api.get("/v1/fleet/latest").await["devices"]).len(), 5);
}

//! Exports in the shapes that utilities and loggers give them. Each is loaded rightly, or refused
//! with advice that does load it rightly.

use crate::harness::*;

/// A file, the flags that it is given, and what has to happen.
struct Case {
    text: &'static str,
    flags: &'static str,
    /// The flags that a refusal has to name first. They are then added.
    advice: &'static str,
    /// A line for each reading: its point, its time in UTC without the year, and its value.
    rows: &'static str,
}

const fn loads(text: &'static str, flags: &'static str, rows: &'static str) -> Case {
    Case {
        text,
        flags,
        advice: "",
        rows,
    }
}

const fn advised(text: &'static str, advice: &'static str, rows: &'static str) -> Case {
    Case {
        text,
        flags: "",
        advice,
        rows,
    }
}

const BOTH_PASSES: &str = "p 10-25T00:00 1; p 10-25T00:15 2; p 10-25T01:00 3; p 10-25T01:15 4";
const BRUSSELS: &str = "--tz Europe/Brussels";

const HEADINGS_AND_CLOCKS: &[Case] = &[
    loads(
        "Interval,kWh\n2026-03-01 00:00 to 2026-03-01 00:15,1\n2026-03-01 00:15 to 2026-03-01 00:30,2\n",
        "",
        "kWh 03-01T00:00 1; kWh 03-01T00:15 2",
    ),
    loads(
        "MTU,kWh\n13.03.2026 00:00 - 13.03.2026 01:00 (CET),1\n13.03.2026 01:00 - 13.03.2026 02:00 (CET),2\n",
        BRUSSELS,
        "kWh 03-12T23:00 1; kWh 03-13T00:00 2",
    ),
    loads(
        "ts,kWh\n2026-03-01T00:00/2026-03-01T01:00+01:00,1\n",
        "",
        "kWh 02-28T23:00 1",
    ),
    loads(
        "Export\n;SB 3000;SB 3000\n;East;West\nTime;[Wh];[Wh]\n2026-03-01 00:00;1;2\n2026-03-01 00:05;3;4\n",
        "",
        "East 03-01T00:00 1; East 03-01T00:05 3; West 03-01T00:00 2; West 03-01T00:05 4",
    ),
    loads(
        ",Hall,,Roof,\nTime,T,H,T,H\n2026-03-01 00:00,1,2,3,4\n",
        "",
        "Hall.H 03-01T00:00 2; Hall.T 03-01T00:00 1; Roof.H 03-01T00:00 4; Roof.T 03-01T00:00 3",
    ),
    advised(
        "ts,T,T\n2026-03-01 00:00,1,2\n",
        "--column 3=NAME",
        "NAME 03-01T00:00 2; T 03-01T00:00 1",
    ),
    loads(
        ",,T\n2026-03-01,00:15,1\n2026-03-01,00:30,2\n",
        "",
        "T 03-01T00:15 1; T 03-01T00:30 2",
    ),
    loads(
        ",,T,H\n,,°C,%\n13/03/2026,00:15,1,5\n13/03/2026,00:30,2,6\n",
        "",
        "H 03-13T00:15 5; H 03-13T00:30 6; T 03-13T00:15 1; T 03-13T00:30 2",
    ),
    advised(
        "2026-03-01 00:00,1,OK\n2026-03-01 00:15,2,OK\n",
        "--column 2=NAME",
        "NAME 03-01T00:00 1; NAME 03-01T00:15 2",
    ),
    loads(
        "Trend log\n2026-03-01;00:15;1,5\n2026-03-01;00:30;2,5\n",
        "--column 3=p",
        "p 03-01T00:15 1.5; p 03-01T00:30 2.5",
    ),
    loads(
        "point_id,ts,value\n'=A1-B2,2026-03-01,1\n'-1F.TEMP,2026-03-01,2\n''+x,2026-03-01,3\n'plain,2026-03-01,4\n",
        "",
        "'+x 03-01T00:00 3; 'plain 03-01T00:00 4; -1F.TEMP 03-01T00:00 2; =A1-B2 03-01T00:00 1",
    ),
];

const SERIES_NAMES: &[Case] = &[
    loads(
        "entity_id,state,last_changed\nsensor.a,20.5,2026-11-02T08:00:00.000Z\nsensor.a,unavailable,2026-11-02T08:10:00.000Z\nsensor.b,40,2026-11-02T08:05:00.000Z\nsensor.b,41,2026-11-02T08:15:00.000Z\n",
        "",
        "sensor.a 11-02T08:00 20.5; sensor.a 11-02T08:10 null; sensor.b 11-02T08:05 40; sensor.b \
         11-02T08:15 41",
    ),
    loads(
        "entity_id,state,last_changed\nswitch.a,on,2026-11-02T08:00Z\nswitch.a,off,2026-11-02T09:00Z\n",
        "",
        "switch.a 11-02T08:00 1; switch.a 11-02T09:00 0",
    ),
    loads(
        "Zeit;Raum;T;F\n2026-11-02 08:00;Bad;1;5\n2026-11-02 08:00;Flur;2;6\n2026-11-02 \
         09:00;Bad;3;7\n2026-11-02 09:00;Flur;4;8\n",
        "--column F= --column Raum=point_id",
        "Bad 11-02T08:00 1; Bad 11-02T09:00 3; Flur 11-02T08:00 2; Flur 11-02T09:00 4",
    ),
    loads(
        "Zeit;Raum;T;F\n2026-11-02 08:00;Büro;1;5\n2026-11-02 08:00;Flur;2;\n2026-11-02 \
         09:00;Büro;3;\n2026-11-02 09:00;Flur;4;8\n",
        "",
        "Büro.F 11-02T08:00 5; Büro.T 11-02T08:00 1; Büro.T 11-02T09:00 3; Flur.F 11-02T09:00 8; \
         Flur.T 11-02T08:00 2; Flur.T 11-02T09:00 4",
    ),
    advised(
        "ts,Pièce (nom),t\n2026-11-02 08:00,cave,1\n2026-11-02 08:01,salon,2\n2026-11-02 \
         09:00,cave,3\n",
        "--column Piècenom=point_id",
        "cave 11-02T08:00 1; cave 11-02T09:00 3; salon 11-02T08:01 2",
    ),
    advised(
        "ts,driver,t\n2026-11-02 08:00,ann,1\n2026-11-02 09:00,bob,2\n",
        "--column driver=",
        "t 11-02T08:00 1; t 11-02T09:00 2",
    ),
    advised(
        "house,point_id,ts,value\neast,t,2026-11-02 08:00,1\nwest,t,2026-11-02 08:00,2\n",
        "--column house=point_id --column point_id=point_id",
        "east.t 11-02T08:00 1; west.t 11-02T08:00 2",
    ),
    advised(
        "ts,Meter Id,kwh\n2026-11-02,101,1\n2026-11-02,102,2\n",
        "--column MeterId=point_id",
        "101 11-02T00:00 1; 102 11-02T00:00 2",
    ),
    advised(
        "sensor,ts,value\na,2026-11-02,1\n",
        "--column sensor=point_id",
        "a 11-02T00:00 1",
    ),
    loads(
        "ts,kwh,Type\n2026-11-02,1,Actual\n2026-11-03,2,Estimated\n2026-11-04,3,Actual\n",
        "",
        "kwh 11-02T00:00 1; kwh 11-03T00:00 2; kwh 11-04T00:00 3",
    ),
];

const TIMES: &[Case] = &[
    loads(
        "# Made: 2025-09-15\nZeit,T,C\n2026-11-02 08:15,(1.5),2-\n",
        "",
        "C 11-02T08:15 -2; T 11-02T08:15 -1.5",
    ),
    loads(
        "Zeit,T,C\n,-,-\n2026-11-02 08:15,1,2\n",
        "",
        "C 11-02T08:15 2; T 11-02T08:15 1",
    ),
    loads(
        "Datum;Zeit;Stand\n02.11.2026;08:15;381,25\n",
        "",
        "Stand 11-02T08:15 381.25",
    ),
    loads(
        "Hora;Fecha;kWh\n08:15;13/11/2026;1\n",
        "",
        "kWh 11-13T08:15 1",
    ),
    loads(
        "Datum,Time,p\n2026-11-02 00:00:00,08:15,1\n",
        "",
        "p 11-02T08:15 1",
    ),
    loads(
        "Date,Start Time,Consumed\n11/13/2026,01:00:00 PM,0.5\n",
        "",
        "Consumed 11-13T13:00 0.5",
    ),
    loads(
        "Date,Slot,p\n2026-11-02,08:00-08:15,1\n2026-11-02,08:15-08:30,2\n",
        "",
        "p 11-02T08:00 1; p 11-02T08:15 2",
    ),
    loads(
        "ts,p\n2026-11-02 08:00-09:00,1\n2026-11-02 09:00-10:00,2\n",
        "",
        "p 11-02T08:00 1; p 11-02T09:00 2",
    ),
    loads(
        "ts,p\n2026-11-02T08:00-08:15,1\n2026-11-02T08:15-08:30,2\n",
        "",
        "p 11-02T08:00 1; p 11-02T08:15 2",
    ),
    // Shortly before five in New York, a time with its offset looks like a period.
    loads("ts,p\n2026-11-02T04:15:00-05:00,1\n", "", "p 11-02T09:15 1"),
    loads("ts,p\n2026-11-02T04:15-05:00,1\n", "", "p 11-02T09:15 1"),
    loads("ts,p\n2026-11-02 04:15:00-05:00,1\n", "", "p 11-02T09:15 1"),
    loads(
        "ts,p\n2026-11-02 04:15-05:00,1\n2026-11-02 04:30-05:00,2\n",
        "",
        "p 11-02T09:15 1; p 11-02T09:30 2",
    ),
    advised(
        "Date,Hour,p\n2026-11-02,7,1\n2026-11-02,8,2.5\n2026-11-03,7,3\n2026-11-03,8,4\n",
        "--column Date=ts --column Hour=ts",
        "p 11-02T07:00 1; p 11-02T08:00 2.5; p 11-03T07:00 3; p 11-03T08:00 4",
    ),
    advised(
        "Tag,Uhr,p\n1/31/26,8:00 PM,1\n",
        "--time-format '%m/%d/%y %I:%M %p'",
        "p 01-31T20:00 1",
    ),
    advised(
        "Zeit,p\n1793606400,1\n",
        "--time-format '%s'",
        "p 11-02T08:00 1",
    ),
    advised(
        "ts,p\n03/04/2026,1\n",
        "--date-order dmy",
        "p 04-03T00:00 1",
    ),
    advised(
        "ts;p\n2026-11-02;1,234\n",
        "--decimal comma",
        "p 11-02T00:00 1.234",
    ),
];

const ZONES: &[Case] = &[
    loads(
        "ts,p\n2026-10-25 02:00,1\n2026-10-25 02:00,3\n2026-10-25 02:15,2\n2026-10-25 02:15,4\n",
        BRUSSELS,
        BOTH_PASSES,
    ),
    loads(
        "ts,p\n2026-10-25 02:15,4\n2026-10-25 02:15,2\n2026-10-25 02:00,3\n2026-10-25 02:00,1\n",
        BRUSSELS,
        BOTH_PASSES,
    ),
    loads(
        "ts,p\n2026-10-25 02:00,1\n2026-10-25 02:15,2\n2026-10-25 02:00,3\n2026-10-25 02:15,4\n",
        BRUSSELS,
        BOTH_PASSES,
    ),
    loads(
        "ts,zone,p\n2026-10-25 02:00,CET,3\n2026-10-25 02:00,CEST,1\n2026-10-25 \
         02:15,CEST,2\n2026-10-25 02:15,CET,4\n",
        BRUSSELS,
        BOTH_PASSES,
    ),
    loads(
        "ts,offset,p\n2026-10-25 02:00,+01:00,3\n2026-10-25 02:00,+02:00,1\n2026-10-25 \
         02:15,+02:00,2\n2026-10-25 02:15,+01:00,4\n",
        "",
        BOTH_PASSES,
    ),
    Case {
        text: "Stamp,p\n01-Nov-26 1:30:00 AM EST,2\n01-Nov-26 1:30:00 AM EDT,1\n",
        flags: "--time-format '%d-%b-%y %I:%M:%S %p %Z'",
        advice: "--tz America/New_York",
        rows: "p 11-01T05:30 1; p 11-01T06:30 2",
    },
    loads(
        "\"Plot Title: 1\"\n\"#\",\"Date Time, GMT-05:00\",\"Temp, °F\"\n1,07/13/2026 08:00:00 \
         AM,70.1\n2,07/13/2026 09:00:00 AM,71\n",
        "--tz America/New_York",
        "Temp, °F 07-13T13:00 70.1; Temp, °F 07-13T14:00 71",
    ),
    loads(
        "ts,p\n2026-07-13 08:00,1\n2026-07-13 09:00Z,2\n",
        "--tz=-05:00",
        "p 07-13T09:00 2; p 07-13T13:00 1",
    ),
    loads(
        "Time zone: Asia/Kolkata\nts,p\n2026-07-13 08:00,1\n",
        "",
        "p 07-13T02:30 1",
    ),
    advised(
        "Zeit (MEZ),p\n2026-07-13 08:00,1\n",
        "--tz Europe/Berlin",
        "p 07-13T06:00 1",
    ),
];

const LABELS_AND_UNITS: &[Case] = &[
    loads(
        "\"TOA5\",\"Roof\",\"CR300\",\"77\"\n\"TIMESTAMP\",\"RECORD\",\"AirT\"\n\"TS\",\"RN\",\"degC\"\n\"\",\"\",\"Avg\"\n\"2026-11-02 \
         08:00:00\",0,4.5\n\"2026-11-02 09:00:00\",1,\"NAN\"\n",
        "",
        "AirT 11-02T08:00 4.5; AirT 11-02T09:00 null",
    ),
    loads(
        "Lfd;Zeit;Ertrag\n;;kWh\n7;02.11.2026 08:00;1\n8;02.11.2026 09:00;2\n",
        "",
        "Ertrag 11-02T08:00 1; Ertrag 11-02T09:00 2",
    ),
    loads(
        "ts,e,t\n2026-11-02,960 kWh,21.5°C\n2026-11-03,\"1,001.5 kWh\",-2 °C\n",
        "",
        "e 11-02T00:00 960; e 11-03T00:00 1001.5; t 11-02T00:00 21.5; t 11-03T00:00 -2",
    ),
];

/// In the shapes of the exports of Enedis (two), Linz AG, SDG&E and IoTaWatt.
const UTILITIES: &[Case] = &[
    loads(
        "Début;Fin;Valeur (en Kw)\n13/03/2026 00:00:00;13/03/2026 00:30:00;0,250\n13/03/2026 \
         00:30:00;13/03/2026 01:00:00;1,500\n",
        "--tz Europe/Paris",
        "Valeur (en Kw) 03-12T23:00 0.25; Valeur (en Kw) 03-12T23:30 1.5",
    ),
    loads(
        "Identifiant PRM;Type de donnees;Date de debut;Date de fin;Unite\n11112222333344;Courbe de \
         charge;01/02/2026;02/02/2026;W\nHorodate;Valeur\n2026-02-01T00:30:00+01:00;100\n2026-02-01T01:00:00+01:00;200\n",
        "",
        "Valeur 01-31T23:30 100; Valeur 02-01T00:00 200",
    ),
    loads(
        "Datum von;Datum bis;Verbrauch in kWh;Ersatzwert\n01.06.2026 00:00;01.06.2026 \
         00:15;0,05;\n",
        "--tz Europe/Vienna",
        "Verbrauch in kWh 05-31T22:00 0.05",
    ),
    loads(
        "\"Reading Start: 9/1/2026\",,,,\n\"UOM: kWh\",,,,\n,,,,\nMeter Number,Date,Start \
         Time,Duration,Consumed\n0012345,09/14/2026,12:00:00 \
         AM,Hour,0.3\n0012345,09/14/2026,01:00:00 AM,Hour,-0.2\n",
        "--tz America/Los_Angeles",
        "Consumed 09-14T07:00 0.3; Consumed 09-14T08:00 -0.2",
    ),
    loads(
        "\"Time\",\"Solar\"\n1793606400000,12.5\n",
        "",
        "Solar 11-02T08:00 12.5",
    ),
];

async fn readings(api: &Service, site: &str) -> String {
    let path = format!("/v1/sites/{site}/readings?match=*&from=2026-01-01&to=2026-12-01");
    let line = |row: &serde_json::Value| {
        let value = row["value"]
            .as_f64()
            .map_or("null".to_owned(), |value| value.to_string());
        format!(
            "{} {} {value}",
            row["point_id"].as_str().unwrap(),
            &row["ts"].as_str().unwrap()[5..16]
        )
    };
    let mut lines: Vec<String> = api.all_rows(&path, 100).await.iter().map(line).collect();
    lines.sort();
    lines.join("; ")
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn each_file_loads_rightly_at_once_or_by_the_advice_given() {
    let keyspace = Keyspace::initialised().await;
    let files = Files::new();
    let api = keyspace.serve("").await;
    let mut faults = Vec::new();
    for (site, case) in [
        SERIES_NAMES,
        TIMES,
        ZONES,
        LABELS_AND_UNITS,
        UTILITIES,
        HEADINGS_AND_CLOCKS,
    ]
    .into_iter()
    .flatten()
    .enumerate()
    {
        let Case {
            text,
            flags,
            advice,
            rows,
        } = case;
        let load = format!(
            "load readings {} --site {site} {flags}",
            files.write("file.csv", text)
        );
        if !advice.is_empty() {
            let refusal = keyspace.run(&load).await;
            if refusal.is_ok || !refusal.stderr.contains(advice) {
                faults.push(format!("{text}no advice {advice} in {}", refusal.stderr));
            }
        }
        let outcome = keyspace.run(&format!("{load} {advice}")).await;
        let found = readings(&api, &site.to_string()).await;
        if !outcome.is_ok || found != *rows {
            faults.push(format!("{text}{}{found}", outcome.stderr));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n\n"));
}

#[tokio::test]
async fn a_file_that_no_flag_can_mend_is_refused_for_its_cause() {
    let files = Files::new();
    for (text, cause) in [
        (
            "Date,00:00-00:15,00:15-00:30\n2026-11-02,1,2\n",
            "a column for each time of day",
        ),
        (
            "ts,e\n2026-11-02,960 kWh\n2026-11-03,1.2 MWh\n",
            "\"1.2 MWh\" is not in \"kWh\"",
        ),
        // The shape of Mint Énergie's export.
        (
            "\"Category\";\"HP\";\"HC\"\n\"du 01/11/2026 au 30/11/2026\";10;20\n",
            "not a time",
        ),
    ] {
        let outcome = trendgate(&format!(
            "load readings --dry-run --site HQ {}",
            files.write("file.csv", text)
        ))
        .await;
        let said = outcome.stdout + &outcome.stderr;
        assert!(
            !outcome.is_ok && said.contains(cause) && !said.contains("give --"),
            "{said}"
        );
    }
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn a_dry_run_shows_the_reading_and_writes_nothing() {
    let keyspace = Keyspace::initialised().await;
    let files = Files::new();
    let path = files.write("file.csv", "#;Datum;Zeit;Stand\n1;02.11.2026;08:15;381,25\n2;02.11.2026;09:15;x\n3;02.11.2026;10:15;383\n");
    let outcome = keyspace
        .run(&format!(
            "load readings {path} --site HQ --tz Europe/Zurich --dry-run"
        ))
        .await;
    for line in [
        "time: \"Datum\", \"Zeit\"",
        "in Europe/Zurich, as --tz says",
        "\"#\" (it counts the rows)",
        "line 3: Stand \"x\": not a number",
        "2 rows of \"Stand\", 2026-11-02T07:15:00.000Z to 2026-11-02T09:15:00.000Z",
        "would leave out 1 bad row",
    ] {
        assert!(
            outcome.stdout.contains(line),
            "{line} in {}",
            outcome.stdout
        );
    }
    assert_eq!(
        keyspace.count("readings_by_point_day").await + keyspace.count("latest_by_site").await,
        0
    );
}

async fn a_null_loaded_over_the_newest_value_leaves_latest_and_readings_alike(store: Store) {
    let header = "site,point_id,ts,value";
    let texts = [
        format!("{header}\nHQ,p,2026-11-02,5\n"),
        format!("{header}\nHQ,p,2026-11-02,NA\n"),
    ];
    let fixture = Fixture::new(store, &[&texts[0], &texts[1]]).await;
    let api = fixture.serve("").await;
    assert_eq!(readings(&api, "HQ").await, "p 11-02T00:00 5");
    assert_eq!(
        api.get("/v1/sites/HQ/latest").await["points"][0]["value"],
        5.0
    );
}

on_both_stores!(a_null_loaded_over_the_newest_value_leaves_latest_and_readings_alike);

#[tokio::test]
async fn a_logger_that_ignores_summer_time_is_told_its_offset() {
    let files = Files::new();
    for times in [["01:30", "02:30", "03:30"], ["01:00", "02:00", "03:00"]] {
        let rows = times.map(|time| format!("2026-03-29 {time},1\n")).concat();
        let load = format!(
            "load readings --dry-run --site HQ {}",
            files.write("file.csv", format!("ts,p\n{rows}"))
        );
        trendgate(&format!("{load} {BRUSSELS}"))
            .await
            .fails_saying(&["nothing was loaded", "--tz=+01:00"]);
        trendgate(&format!("{load} --tz=+01:00")).await.ok();
    }
}

#[tokio::test]
async fn an_export_loads_as_the_same_points() {
    let first = Fixture::new(
        Store::Embedded,
        &["site,point_id,ts,value\nHQ,=A1-B2,2026-11-02,1\nHQ,-1F.TEMP,2026-11-02,-2\n"],
    )
    .await
    .serve("")
    .await;
    let export = first
        .text("/v1/sites/HQ/readings?match=*&from=2026-11-02&format=csv")
        .await;
    let second = Fixture::new(Store::Embedded, &[&export])
        .await
        .serve("--site HQ")
        .await;
    assert_eq!(
        readings(&second, "HQ").await,
        "-1F.TEMP 11-02T00:00 -2; =A1-B2 11-02T00:00 1"
    );
}

#[tokio::test]
async fn a_line_that_is_too_long_is_refused() {
    let files = Files::new();
    for top in ["", "ts,p\n2026-11-02,1\n"] {
        for filler in ["x", ","] {
            let path = files.write("file.csv", top.to_owned() + &filler.repeat(5_000_000));
            trendgate(&format!("load readings --dry-run --site HQ {path}"))
                .await
                .fails_saying(&["too long"]);
        }
    }
}

//! Small inputs that other time-series APIs have answered wrongly, under every setting that must
//! not matter.

use serde_json::{Value, json};

use crate::harness::*;

const READINGS: &str = "site,point_id,ts,value,quality
HQ,midnight,2026-10-27 00:00:00.000,1,0
HQ,midnight,2026-10-27 23:59:59.999,2,0
HQ,midnight,2026-10-28 00:00:00.000,3,0
HQ,four,2026-10-25 01:00,1,0
HQ,four,2026-10-25 02:00,2,1
HQ,four,2026-10-27 01:00,3,2
HQ,four,2026-10-27 02:00,4,0
HQ,edge,2026-10-27 00:30,1,0
HQ,edge,2026-10-27 02:30,2,0
HQ,edge,2026-10-27 03:30,100,0
HQ,kolkata,2026-10-26 18:29,1,0
HQ,kolkata,2026-10-26 18:31,2,0
HQ,week,2026-10-25 12:00,1,0
HQ,week,2026-10-26 12:00,2,0
HQ,mean,2026-10-26 01:00,10,0
HQ,mean,2026-10-26 02:00,10,0
HQ,mean,2026-10-26 03:00,10,0
HQ,mean,2026-10-27 01:00,50,0
HQ,nan,2026-10-27 01:00,1,0
HQ,nan,2026-10-27 01:01,NaN,0
HQ,nan,2026-10-27 01:02,Infinity,0
HQ,nan,2026-10-27 01:03,3,0
HQ,jitter,2026-10-27 00:10,500,0
HQ,jitter,2026-10-27 00:50,500.2,0
HQ,jitter,2026-10-27 01:10,500.1,0
HQ,jitter,2026-10-27 02:10,500.3,0
HQ,dropout,2026-10-27 00:10,500,0
HQ,dropout,2026-10-27 01:10,0,0
HQ,dropout,2026-10-27 02:10,0,0
HQ,dropout,2026-10-27 02:20,501,0
HQ,reset,2026-10-27 00:10,500,0
HQ,reset,2026-10-27 00:20,502,0
HQ,reset,2026-10-27 01:10,1,0
HQ,reset,2026-10-27 01:20,4,0
HQ,before,2026-10-26 23:50,100,0
HQ,before,2026-10-27 00:10,103,0
HQ,before,2026-10-27 00:50,110,0
HQ,late,2026-10-27 12:00,700,0
HQ,AHU/1,2026-10-27 12:00,1,0
HQ,kWh+ L1,2026-10-27 12:00,1,0
HQ,\"mode (0,1)\",2026-10-27 12:00,1,0
HQ,it's 100%25,2026-10-27 12:00,1,0
Büro #2/a,x,2026-10-27 12:00,7,0
";
const LATE_READING: &str = "site,point_id,ts,value\nHQ,late,2026-10-27 11:00,500\n";
const EVENTS: &str = "device_id,ts,lat,lon,speed,heading,fuel_pct,rpm,io_flags
gauge,2026-10-27 01:00,,,,355,47.6,800,8
gauge,2026-10-27 01:30,,,,15,,,7
gauge,2026-10-27 02:00,,,,90,,,
gauge,2026-10-27 02:30,,,,270,,,
island,2026-10-27 10:00:00,30,-97,,,,,
island,2026-10-27 10:00:30,0,0,,,,,
island,2026-10-27 10:01:00,30.001,-97,,,,,
equator,2026-10-27 10:00:00,0,10,,,,,
equator,2026-10-27 10:00:30,0,10.001,,,,,
tank,2026-10-27 10:00,30,-97,0,,40,,
tank,2026-10-27 11:00,30,-97,0,,30,,
tank,2026-10-27 12:00,30,-97,0,,90,,
tank,2026-10-27 13:00,30,-97,0,,85,,
";
const ONE_DAY: &str = "from=2026-10-27&to=2026-10-28";

async fn values(api: &Service, query: &str) -> Value {
    pluck(
        &api.get(&format!("/v1/sites/HQ/readings?{query}")).await["rows"],
        "value",
    )
}

async fn statistic(api: &Service, name: &str, query: &str) -> Value {
    api.get(&format!("/v1/sites/HQ/aggregates?agg={name}&{query}"))
        .await["series"][0][name]
        .clone()
}

async fn raw_rows(api: &Service) {
    let spanning = api
        .get("/v1/sites/HQ/readings?point=midnight&from=2026-10-26T22:00&to=2026-10-28T06:00")
        .await;
    assert_eq!(spanning["stats"]["partitions"], 3);
    let day = api
        .get(&format!("/v1/sites/HQ/readings?point=midnight&{ONE_DAY}"))
        .await;
    assert_eq!(
        day["rows"][0],
        json!({"point_id": "midnight", "ts": "2026-10-27T23:59:59.999Z", "value": 2.0, "quality": 0})
    );
    assert_eq!(
        (pluck(&day["rows"], "value"), &day["stats"]["partitions"]),
        (json!([2.0, 1.0]), &json!(1))
    );

    let four = "point=four&from=2026-10-25&to=2026-10-28";
    assert_eq!(
        values(api, &format!("{four}&limit=3")).await,
        json!([4.0, 3.0, 2.0])
    );
    assert_eq!(
        values(api, &format!("{four}&limit=3&order=asc")).await,
        json!([1.0, 2.0, 3.0])
    );
    assert_eq!(
        values(api, &format!("{four}&quality=1&quality=2")).await,
        json!([3.0, 2.0])
    );
    let cursor = api
        .get(&format!("/v1/sites/HQ/readings?{four}&limit=3"))
        .await["next_cursor"]
        .as_str()
        .unwrap()
        .to_owned();
    let rest = api
        .get(&format!(
            "/v1/sites/HQ/readings?{four}&limit=3&cursor={cursor}"
        ))
        .await;
    assert_eq!(
        (pluck(&rest["rows"], "value"), &rest["next_cursor"]),
        (json!([1.0]), &Value::Null)
    );
    let three = api
        .get("/v1/sites/HQ/readings?point=four&from=2026-10-25T01:30&to=2026-10-28&limit=3")
        .await;
    assert_eq!(
        (list(&three["rows"]).len(), &three["next_cursor"]),
        (3, &Value::Null)
    );

    let tail = api
        .get("/v1/sites/HQ/readings?point=four&to=2026-10-28&limit=2&order=asc")
        .await;
    assert_eq!(
        (pluck(&tail["rows"], "value"), &tail["next_cursor"]),
        (json!([3.0, 4.0]), &Value::Null)
    );
    assert_eq!(
        values(api, "point=four&to=2026-11-26&limit=9").await,
        json!([4.0, 3.0])
    );
    assert_eq!(
        values(api, &format!("point=nan&order=asc&{ONE_DAY}")).await,
        json!([1.0, null, null, 3.0])
    );
    assert_eq!(
        values(api, &format!("match=mid*&match=la?e&order=asc&{ONE_DAY}")).await,
        json!([1.0, 500.0, 700.0, 2.0])
    );
    let unescaped = api
        .get("/v1/sites/HQ/readings?point=four&from=2026-10-27T08:00:00+02:00&to=2026-10-28")
        .await;
    assert_eq!(unescaped["from"], "2026-10-27T06:00:00.000Z");
    assert!(
        unescaped["hint"]
            .as_str()
            .unwrap()
            .contains("2026-10-27T02:00:00.000Z")
    );

    for name in ["AHU/1", "kWh+ L1", "mode (0,1)", "it's 100%25"] {
        let answer = api
            .get(&format!(
                "/v1/sites/HQ/readings?point={}&{ONE_DAY}",
                escape(name)
            ))
            .await;
        assert_eq!(pluck(&answer["rows"], "point_id"), json!([name]));
    }
    assert_eq!(
        api.get(&format!("/v1/sites/{}/latest", escape("Büro #2/a")))
            .await["points"][0]["value"],
        7.0
    );
    assert_eq!(
        api.get("/v1/sites").await,
        json!({"sites": ["Büro #2/a", "HQ"]})
    );
}

async fn latest(api: &Service) {
    let point = async |query: &str| {
        api.get(&format!("/v1/sites/HQ/latest?point=late&{query}"))
            .await["points"]
            .clone()
    };
    let noon = json!([{"point_id": "late", "ts": "2026-10-27T12:00:00.000Z", "value": 700.0}]);
    assert_eq!(
        (point("").await, point("at=2026-10-27T12:00").await),
        (noon.clone(), noon)
    );
    assert_eq!(point("at=2026-10-27T11:59").await[0]["value"], 500.0);
    assert_eq!(
        point("at=2026-10-29").await,
        json!([{"point_id": "late", "ts": null, "value": null}])
    );
    assert_eq!(
        point("at=2026-10-29&within=2d&stale_after=37h").await[0]["stale"],
        false
    );
    assert_eq!(point("stale_after=15m").await[0]["stale"], true);
}

async fn aggregates(api: &Service) {
    assert_close(
        &statistic(
            api,
            "sum",
            "point=edge&from=2026-10-27&to=2026-10-27T03:00&step=2h",
        )
        .await,
        json!([1, 2]),
    );
    for (from, to, hours) in [("10-25", "10-26", 25), ("03-29", "03-30", 23)] {
        let day = format!("point=hourly&from=2026-{from}&to=2026-{to}&tz=Europe/London");
        assert_eq!(
            statistic(api, "count", &format!("{day}&step=1d")).await,
            json!([hours])
        );
        assert_eq!(
            statistic(api, "count", &format!("{day}&step=1h")).await,
            json!(vec![1; hours])
        );
    }
    assert_close(
        &statistic(
            api,
            "sum",
            "point=kolkata&from=2026-10-26&to=2026-10-28&step=1d&tz=Asia/Kolkata",
        )
        .await,
        json!([1, 2]),
    );
    let weeks = api
        .get("/v1/sites/HQ/aggregates?point=week&from=2026-10-25&to=2026-10-27&step=1w&agg=sum")
        .await;
    assert_close(
        &json!([weeks["ts"], weeks["series"][0]["sum"]]),
        json!([[at("2026-10-19"), at("2026-10-26")], [1, 2]]),
    );
    assert_close(
        &statistic(
            api,
            "mean",
            "point=mean&from=2026-10-26&to=2026-10-28&step=all",
        )
        .await,
        json!([20]),
    );
    let finite = api
        .get(&format!(
            "/v1/sites/HQ/aggregates?point=nan&step=all&{ONE_DAY}"
        ))
        .await;
    assert_close(
        &finite["series"],
        json!([{"name": "nan", "count": [2], "mean": [2], "min": [1], "max": [3]}]),
    );
    for (point, increase) in [("jitter", 0.3), ("dropout", 1.0), ("reset", 6.0)] {
        assert_close(
            &statistic(
                api,
                "increase",
                &format!("point={point}&step=all&{ONE_DAY}"),
            )
            .await,
            json!([increase]),
        );
    }
    assert_close(
        &statistic(
            api,
            "increase",
            "point=before&from=2026-10-27&to=2026-10-27T01:00",
        )
        .await,
        json!([8.5]),
    );

    let gauge = async |rest: &str| {
        api.text(&format!(
            "/v1/devices/gauge/{rest}&from=2026-10-27T01:00&to=2026-10-27T03:00"
        ))
        .await
    };
    assert!(
        gauge("events?field=fuel_pct")
            .await
            .contains("\"fuel_pct\":47.6}")
    );
    assert!(
        gauge("trend?field=fuel_pct&width=1")
            .await
            .contains("\"value\":[47.6]")
    );
    assert!(
        gauge("aggregates?field=fuel_pct&step=all&agg=min,max")
            .await
            .contains("\"min\":[47.6],\"max\":[47.6]")
    );
    assert!(
        gauge("aggregates?field=heading&agg=mean")
            .await
            .contains("\"mean\":[5.0,null]")
    );
    assert!(
        gauge("aggregates?field=io_flags.3&agg=mean")
            .await
            .contains("{\"name\":\"io_flags.3\",\"mean\":[0.5,null]}")
    );
}

async fn vehicles(api: &Service) {
    let metres = |value: &Value| value.as_f64().unwrap().round();
    for (device, dropped) in [("island", 1), ("equator", 0)] {
        let answer = api
            .get(&format!("/v1/devices/{device}/trips?{ONE_DAY}"))
            .await;
        assert_eq!(
            (
                metres(&answer["trips"][0]["distance_m"]),
                &answer["dropped_fixes"]
            ),
            (111.0, &json!(dropped))
        );
    }
    let trips = async |range: &str| {
        api.get(&format!("/v1/devices/morning/trips?{range}")).await["trips"].clone()
    };
    let day = trips(ONE_DAY).await;
    let cut = trips("from=2026-10-27T10:10&to=2026-10-28").await;
    assert_eq!(day, trips("from=2026-10-26&to=2026-11-02").await);
    assert_eq!(
        json!([day[0]["start"], day[0]["end"], pluck(&day, "clipped")]),
        json!([
            iso(at("2026-10-27 10:00")),
            iso(at("2026-10-27 10:20")),
            [false]
        ])
    );
    assert_eq!(
        json!([cut[0]["start"], pluck(&cut, "clipped")]),
        json!([iso(at("2026-10-27 10:10")), [true]])
    );

    let night = async |route: &str| {
        api.get(&format!(
            "/v1/devices/night/{route}?from=2026-10-26&to=2026-10-28"
        ))
        .await
    };
    let trips = night("trips").await["trips"].clone();
    let days = night("summary").await["days"].clone();
    assert_eq!(
        (
            list(&trips).len(),
            metres(&trips[0]["distance_m"]),
            pluck(&days, "trips")
        ),
        (1, 2224.0, json!([1, 0]))
    );
    assert_close(
        &trips[0]["distance_m"],
        json!(
            list(&days)
                .iter()
                .map(|day| day["distance_m"].as_f64().unwrap())
                .sum::<f64>()
        ),
    );

    let tank = &api
        .get(&format!("/v1/devices/tank/summary?{ONE_DAY}"))
        .await["days"][0];
    assert_close(
        &json!([
            tank["day"],
            tank["parked_fuel_loss_pct"],
            tank["refuels"],
            tank["refuelled_pct"]
        ]),
        json!(["2026-10-27", 15, 1, 60]),
    );
}

async fn every_case(store: Store) {
    let hours = ["2026-03-28", "2026-10-24"]
        .into_iter()
        .flat_map(|day| (0..72).map(move |hour| at(day) + hour * HOUR));
    let readings = READINGS.to_owned()
        + &hours
            .map(|time| format!("HQ,hourly,{time},1,0\n"))
            .collect::<String>();
    let drives = [
        ("morning", "2026-10-27 10:00"),
        ("night", "2026-10-26 23:50"),
    ]
    .into_iter()
    .flat_map(|(device, start)| {
        (0..=20).map(move |n| {
            format!(
                "{device},{},{},-97,7,,,,\n",
                at(start) + n * MINUTE,
                30.0 + n as f64 / 1e3
            )
        })
    });
    let fixture = Fixture::new(
        store,
        &[
            &readings,
            LATE_READING,
            &(EVENTS.to_owned() + &drives.collect::<String>()),
        ],
    )
    .await;
    for is_rolled_up in [false, true] {
        for flags in [
            "--page-rows 1",
            "--page-rows 1 --cache-mb 0",
            "",
            "--cache-mb 0",
        ] {
            let api = if is_rolled_up {
                fixture.serve_rolled_up("", flags).await
            } else {
                fixture.serve(flags).await
            };
            // The second round finds the cache warm.
            for _ in 0..2 {
                raw_rows(&api).await;
                latest(&api).await;
                aggregates(&api).await;
                vehicles(&api).await;
            }
        }
    }
}

on_both_stores!(every_case);

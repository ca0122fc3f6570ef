//! The Prometheus API as Grafana uses it. `tests/python/test_prometheus_peers.py` compares its
//! figures with those of a real Prometheus.

use reqwest::RequestBuilder;
use serde_json::{Value, json};

use crate::harness::*;

const POINTS: &str = "site,point,unit,kind,hold,metric,floor
HQ,a.b,ppm,gauge,,co2_ppm,1\nHQ,c,ppm,gauge,10m,,2\nHQ,m,kWh,cumulative,,,\n";
const START: i64 = 1_790_812_800;

/// The meter is read on each half hour of 1 October, and uses 2 kWh in each. It dips once.
async fn with_readings(store: Store, config: &str, flags: &str) -> Service {
    let start = START * 1_000;
    let meter = |half: i64| {
        let value = if half == 7 {
            1_011.9
        } else {
            1_000.0 + 2.0 * half as f64
        };
        format!("HQ,m,{},{value}\n", start + half * 30 * MINUTE)
    };
    let readings = format!(
        "site,point_id,ts,value\nHQ,a.b,{start},700\nHQ,c,{start},800\nSecret,hidden,{start},987654\n{}",
        (0..=48).map(meter).collect::<String>()
    );
    let events = format!("device_id,ts,speed\nvan-1,{start},21.1\n");
    let fixture = Fixture::new(store, &[&readings, &events]).await;
    let files = format!(
        "--points {} --config {}",
        fixture.files.write("points.csv", POINTS),
        fixture.files.write("keys.toml", config)
    );
    fixture.serve_rolled_up(&files, flags).await
}

fn encoded(form: &[(&str, &str)]) -> String {
    let pairs: Vec<String> = form
        .iter()
        .map(|(name, value)| format!("{}={}", escape(name), escape(value)))
        .collect();
    pairs.join("&")
}

fn post(api: &Service, route: &str, form: &[(&str, &str)]) -> RequestBuilder {
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    client
        .post(format!("{}/api/v1/{route}", api.url))
        .header("content-type", "application/x-www-form-urlencoded")
        .body(encoded(form))
}

async fn outcome(request: RequestBuilder) -> (u16, Value) {
    let response = request.send().await.unwrap();
    (response.status().as_u16(), response.json_body().await)
}

/// The `data` of a success, which must be the same by POST and by GET.
async fn data(api: &Service, route: &str, form: &[(&str, &str)]) -> Value {
    let (status, answer) = outcome(post(api, route, form)).await;
    assert_eq!(
        (status, &answer["status"]),
        (200, &json!("success")),
        "{form:?}: {answer}"
    );
    let by_get = outcome(api.request(&format!("/api/v1/{route}?{}", encoded(form)))).await;
    assert_eq!(by_get.1["data"], answer["data"]);
    answer["data"].clone()
}

async fn each_request_of_grafana_is_answered(store: Store) {
    let api = with_readings(store, "", "").await;
    let get = async |route: &str, form: &[(&str, &str)]| data(&api, route, form).await;

    // Save & test, and loading.
    assert_eq!(
        get("query", &[("query", "1+1"), ("time", "4")]).await,
        json!({"resultType": "scalar", "result": [4, "2"]})
    );
    let build = get("status/buildinfo", &[]).await;
    assert!(build["version"].is_string() && build.get("features").is_none());
    assert_eq!(get("rules", &[]).await, json!({"groups": []}));
    let exemplars = [
        ("query", "test"),
        ("start", "1790812800000"),
        ("end", "1790814600000"),
    ];
    assert_eq!(get("query_exemplars", &exemplars).await, json!([]));

    // The editor, the builder and variables.
    let listing = |matcher: &'static str| {
        [
            ("match[]", matcher),
            ("start", "1790812800"),
            ("end", "1790899200"),
            ("limit", "40000"),
        ]
    };
    let names = get("label/__name__/values", &listing(r#"{__name__!=""}"#)).await;
    for name in ["reading", "co2_ppm", "device_speed"] {
        assert!(list(&names).contains(&json!(name)), "{names}");
        assert!(get("metadata", &[("limit", "40000")]).await[name][0]["type"].is_string());
    }
    let searched = listing(r#"{__name__=~"(?i).*CO2.*"}"#);
    assert_eq!(
        get("label/__name__/values", &searched).await,
        json!(["co2_ppm"])
    );
    assert_eq!(
        get("labels", &listing("reading")).await,
        json!(["__name__", "floor", "kind", "point", "site", "unit"])
    );
    assert_eq!(
        get("label/point/values", &listing(r#"reading{unit="ppm"}"#)).await,
        json!(["a.b", "c"])
    );
    let co2 = json!({"__name__": "co2_ppm", "site": "HQ", "point": "a.b", "unit": "ppm", "kind": "gauge", "floor": "1"});
    assert_eq!(get("series", &listing("co2_ppm")).await, json!([co2]));

    // A panel with a variable of two values. One point has no rhythm, and one a short hold.
    let panel = [
        ("query", r#"reading{site="HQ",point=~"(a\\.b|c)"}"#),
        ("start", "1790812800"),
        ("end", "1790820000"),
        ("step", "1800.0"),
        ("timeout", "30s"),
    ];
    assert_eq!(
        pluck(&get("query_range", &panel).await["result"], "values"),
        json!([
            [
                [START, "700"],
                [START + 1_800, "700"],
                [START + 3_600, "700"],
                [START + 5_400, "700"],
                [START + 7_200, "700"]
            ],
            [[START, "800"]]
        ])
    );

    // A table or an alert. The form and the URL are merged.
    let merged = post(
        &api,
        "query?time=1790812800.25",
        &[("query", r#"device_speed{device="van-1"}"#)],
    );
    let speed = &outcome(merged).await.1["data"]["result"][0];
    assert_eq!(
        (&speed["metric"]["name"], &speed["value"]),
        (&json!("van-1"), &json!([1_790_812_800.25, "21.1"]))
    );
    let shortened = [
        ("query", "co2_ppm"),
        ("time", "1790813400"),
        ("lookback_delta", "5m"),
    ];
    assert_eq!(get("query", &shortened).await["result"], json!([]));
}

async fn windows_end_with_the_reading_on_their_edge_and_follow_the_meter_rules(store: Store) {
    let api = with_readings(store, "", "").await;
    for source in ["auto", "raw"] {
        // Three windows of eight hours, with the readings 1 to 16, 17 to 32 and 33 to 48.
        for (function, expected) in [
            ("increase", [32.0; 3]),
            ("delta", [32.0; 3]),
            ("3600 * rate", [4.0; 3]),
            ("count_over_time", [16.0; 3]),
            ("min_over_time", [1_002.0, 1_034.0, 1_066.0]),
            ("last_over_time", [1_032.0, 1_064.0, 1_096.0]),
            ("avg_over_time", [1_017.0 - 2.1 / 16.0, 1_049.0, 1_081.0]),
        ] {
            let query = format!(r#"{function}(reading{{site="HQ",point="m"}}[8h])"#);
            let form = [
                ("query", &*query),
                ("start", "2026-10-01T08:00:00Z"),
                ("end", "2026-10-02T00:00:00Z"),
                ("step", "8h"),
                ("source", source),
            ];
            let answer = data(&api, "query_range", &form).await;
            let number = |sample: &Value| sample[1].as_str().unwrap().parse::<f64>().unwrap();
            let values: Vec<f64> = list(&answer["result"][0]["values"])
                .iter()
                .map(number)
                .collect();
            assert_close(&json!([query, values]), json!([query, expected]));
        }
    }
}

async fn a_key_is_a_token_or_a_password_and_its_scope_holds(store: Store) {
    let made = trendgate("key new --site HQ").await.ok();
    let key = made.stderr.trim();
    let api = with_readings(store, &made.stdout, "").await;
    let everything = r#"{__name__=~".+"}"#;
    let form = [
        ("query", everything),
        ("match[]", everything),
        ("time", "1790812800"),
        ("start", "1790812800"),
        ("end", "1790812860"),
        ("step", "60"),
    ];
    for route in [
        "query",
        "query_range",
        "series",
        "labels",
        "label/site/values",
        "label/point/values",
        "label/device/values",
        "label/__name__/values",
        "metadata",
    ] {
        assert_eq!(outcome(post(&api, route, &form)).await.0, 401, "{route}");
        let (status, answer) = outcome(post(&api, route, &form).bearer_auth(key)).await;
        let by_password = outcome(post(&api, route, &form).basic_auth("anyone", Some(key))).await;
        assert_eq!((status, &answer), (200, &by_password.1), "{route}");
        let text = answer.to_string();
        for secret in ["Secret", "hidden", "987654", "van-1", "device"] {
            assert!(!text.contains(secret), "{route}: {text}");
        }
        assert!(
            text.contains("HQ") || !route.contains("quer"),
            "{route}: {text}"
        );
    }
    for query in [
        r#"reading{site="Secret",point="hidden"}"#,
        r#"device_speed{device="van-1"}"#,
    ] {
        assert_eq!(
            outcome(post(&api, "query", &[("query", query)]).bearer_auth(key))
                .await
                .0,
            403,
            "{query}"
        );
    }
}
on_both_stores!(
    each_request_of_grafana_is_answered,
    windows_end_with_the_reading_on_their_edge_and_follow_the_meter_rules,
    a_key_is_a_token_or_a_password_and_its_scope_holds
);

#[tokio::test]
async fn what_cannot_be_answered_is_an_error_and_the_service_lives_on() {
    let api = with_readings(Store::Embedded, "", "--max-series 2").await;
    let nested = format!("{}1{}", "(".repeat(4_000), ")".repeat(4_000));
    let long_sum = vec!["1"; 4_000].join("+");
    for (query, status) in [
        (&*nested, 400),
        (&*long_sum, 400),
        ("reading[1e300]", 400),
        (r#"reading{point=~"\é"}"#, 400),
        ("reading{", 400),
        (r#"{site="HQ" or site="B"}"#, 400),
        (r#"reading{site=~"a)|(b"}"#, 400),
        ("histogram_count(reading)", 422),
        ("reading + on () reading", 422),
        ("sum_over_time(reading[1000d:1s])", 422),
    ] {
        let (actual, answer) = outcome(post(
            &api,
            "query",
            &[("query", query), ("time", "1790812800")],
        ))
        .await;
        assert_eq!(
            (actual, &answer["status"]),
            (status, &json!("error")),
            "{query:.60}: {answer}"
        );
        assert!(answer["errorType"].is_string() && answer["error"].is_string());
    }
    assert_eq!(
        data(
            &api,
            "query",
            &[("query", "count(reading)"), ("time", "1790812800")]
        )
        .await["result"][0]["value"][1],
        "4"
    );
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn every_panel_of_the_sample_dashboard_has_data() {
    let api = serve_sample().await;
    let dashboard: Value = include_str!("../../docker/grafana/sample.json")
        .parse()
        .unwrap();
    assert_eq!(
        dashboard["templating"]["list"][0]["query"],
        "label_values(reading, site)"
    );
    assert_eq!(
        data(&api, "label/site/values", &[("match[]", "reading")]).await,
        json!(["HQ", "Warehouse", "Workshops"])
    );
    let end = now() / HOUR * 3_600;
    let [start, end] = [end - 3 * 86_400, end].map(|seconds| seconds.to_string());
    assert!(list(&dashboard["panels"]).len() >= 6);
    for target in list(&dashboard["panels"])
        .iter()
        .flat_map(|panel| list(&panel["targets"]))
    {
        let query = target["expr"]
            .as_str()
            .unwrap()
            .replace("$site", "HQ")
            .replace("$__interval", "15m")
            .replace("$__range", "259200s");
        let route = if target["instant"] == true {
            "query"
        } else {
            "query_range"
        };
        let form = [
            ("query", &*query),
            ("time", &end),
            ("start", &start),
            ("end", &end),
            ("step", "900"),
        ];
        let answer = data(&api, route, &form).await;
        let legend = target["legendFormat"]
            .as_str()
            .unwrap()
            .trim_matches(['{', '}']);
        let series = list(&answer["result"]);
        assert!(
            series.len() > 1
                && series
                    .iter()
                    .all(|series| series["metric"][legend].is_string()),
            "{query}: {answer}"
        );
    }
}

#[tokio::test]
async fn a_vehicle_is_chosen_or_left_out_by_its_name_and_a_doubtful_increase_has_a_warning() {
    let events = "device_id,ts,speed\nvan-1,2026-10-01 06:00,1\nvan-2,2026-10-01 06:00,2\ncar,2026-10-01 06:00,4\n";
    let readings = "site,point_id,ts,value\nHQ,m,2026-10-01 01:00,10\nHQ,m,2026-10-01 06:00,60\n";
    let fixture = Fixture::new(Store::Embedded, &[events, readings]).await;
    let points = fixture.files.write("points.csv", "point,kind\nm,gauge\n");
    let api = fixture.serve(&format!("--points {points}")).await;
    let ask = async |query: &str| {
        outcome(post(
            &api,
            "query",
            &[("query", query), ("time", "2026-10-01T06:00:00Z")],
        ))
        .await
        .1
    };
    for (matchers, sum) in [
        (r#"device="van-1""#, "1"),
        (r#"device!="van-1""#, "6"),
        (r#"device=~"van-.*""#, "3"),
        (r#"device!~"van-1|van-2""#, "4"),
        (r#"device=~"van-1|car",device!~"v.*""#, "4"),
    ] {
        let answer = ask(&format!("sum(device_speed{{{matchers}}})")).await;
        assert_eq!(answer["data"]["result"][0]["value"][1], sum, "{matchers}");
    }
    for (range, share) in [("1h", "10"), ("5h", "50")] {
        let answer = ask(&format!("increase(reading[{range}])")).await;
        assert_eq!(answer["data"]["result"][0]["value"][1], share);
        assert!(
            answer["warnings"].to_string().contains("no meter's kind"),
            "{answer}"
        );
    }
}

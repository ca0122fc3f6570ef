//! Errors, limits, headers and the OpenAPI document, on the demo.

use serde_json::{Value, json};

use crate::harness::*;

const ONE_READING: &str =
    "site,point_id,ts,value\nHQ,p,2026-10-27 08:15,742\nHQ,p,2026-10-27 08:16,743\n";

async fn small(flags: &str) -> Service {
    Fixture::new(Store::Embedded, &[ONE_READING])
        .await
        .serve(flags)
        .await
}

async fn assert_problem(api: &Service, path: &str, status: u16, code: &str, words: &str) {
    let response = api.send(path).await;
    assert_eq!(
        response.headers()["content-type"],
        "application/problem+json",
        "{path}"
    );
    assert_eq!(response.status(), status, "{path}");
    let problem: Value = response.json_body().await;
    assert_eq!(
        (&problem["status"], &problem["code"]),
        (&json!(status), &json!(code)),
        "{path}: {problem}"
    );
    assert!(
        words
            .split(' ')
            .all(|word| problem["detail"].as_str().unwrap().contains(word)),
        "{path}: {problem}"
    );
}

#[tokio::test]
async fn bad_input_gets_a_problem_that_names_the_cause() {
    let api = small("").await;
    let opened = api.metric("partitions_total").await;
    for (rest, words) in [
        (
            "readings?point=p&from=1793059200&to=1793145600",
            "from 1793059200 unit",
        ),
        ("readings?point=p&to=1793145600000000000", "to unit"),
        (
            "readings?point=p&from=2026-10-28&to=2026-10-27",
            "from after to",
        ),
        (
            "readings?point=p&from=2026-10-25T01:30&tz=Europe/London",
            "from twice",
        ),
        ("readings?point=p&limit=0", "limit 0"),
        ("readings?point=p&limit=1&limit=2", "limit once"),
        ("readings?point=p&order=up", "order up desc asc"),
        ("readings?point=p&quality=good", "quality good"),
        ("readings?point=p&format=xml", "format xml parquet"),
        ("readings?point=p&format=csv&partial=true", "partial"),
        ("readings?point=", "point"),
        ("readings", "point= match="),
        ("trend?point=p&gap=long", "gap long none"),
        (
            "aggregates?point=p&agg=mean,mode",
            "agg mode time_mean increase",
        ),
        ("aggregates?point=p&step=7m", "step 7m 24"),
        ("aggregates?point=p&step=1M", "step mo all"),
        ("aggregates?point=p&tz=Mars/Olympus", "tz IANA"),
        ("latest?within=1h", "within at="),
    ] {
        assert_problem(
            &api,
            &format!("/v1/sites/HQ/{rest}"),
            400,
            "bad_parameter",
            words,
        )
        .await;
    }
    assert_eq!(
        api.metric("partitions_total").await,
        opened,
        "a refusal comes before any read"
    );
    for (path, status, code, words) in [
        (
            "/v1/sites/HQ/readings?point=p&form=now",
            400,
            "unknown_parameter",
            "form from",
        ),
        (
            "/v1/sites/HQ/readings?point=p&cursor=abc",
            400,
            "bad_cursor",
            "cursor abc",
        ),
        ("/v1/sites/%FF/latest", 400, "bad_parameter", "UTF-8"),
        (
            "/v1/devices/d/trend?field=speed.3",
            400,
            "bad_parameter",
            "field io_flags",
        ),
        (
            "/v1/tables/readings_by_point_day/rows?key.site=HQ",
            400,
            "bad_parameter",
            "key.point_id",
        ),
        (
            "/v1/tables/device_events/rows?key.id=1",
            400,
            "unknown_parameter",
            "key.id key.device_id",
        ),
        ("/v1/tables/nothing/rows", 404, "not_found", "nothing"),
        ("/v1/nothing", 404, "not_found", "/docs"),
        ("/docs/nothing", 404, "not_found", "/docs"),
    ] {
        assert_problem(&api, path, status, code, words).await;
    }
    let put = reqwest::Client::builder()
        .no_proxy()
        .build()
        .unwrap()
        .put(format!("{}/v1/sites", api.url))
        .send()
        .await
        .unwrap();
    assert_eq!(put.json_body().await["code"], "method_not_allowed");
    let empty = api
        .get("/v1/sites/HQ/readings?point=p&from=2026-10-27&to=2026-10-27&_=123")
        .await;
    assert_eq!(
        (&empty["rows"], &empty["stats"]["partitions"]),
        (&json!([]), &json!(0))
    );
}

#[tokio::test]
async fn each_limit_names_its_flag() {
    let api = small("--max-rows-read 1").await;
    let many: String = (0..201).map(|n| format!("&point={n}")).collect();
    for (rest, words) in [
        (&*format!("readings?{many}"), "201 200 --max-series"),
        (
            "readings?point=p&from=0001-01-01",
            "100000 --max-partitions",
        ),
        (
            "trend?point=p&from=0001-01-01&source=raw",
            "--max-partitions source=raw",
        ),
        ("trend?point=p&from=1700-01-01", "--max-partitions rollup"),
        ("readings?point=p&limit=100001", "100001 --max-page-rows"),
        ("trend?point=p&width=10001", "10001 --max-width"),
        ("aggregates?point=p&from=0&step=1s", "2000000 --max-windows"),
        (
            "aggregates?point=p&from=2026-10-27&to=2026-10-28&step=5m",
            "--max-rows-read shorter hour",
        ),
    ] {
        assert_problem(
            &api,
            &format!("/v1/sites/HQ/{rest}"),
            400,
            "limit_exceeded",
            words,
        )
        .await;
    }
    assert_eq!(
        api.text("/v1/sites/HQ/readings?point=p&from=2026-10-27&format=csv")
            .await
            .lines()
            .count(),
        3
    );
    let retaining = small("--retention 1h")
        .await
        .get("/v1/sites/HQ/readings?point=p&from=2026-10-27")
        .await;
    assert_eq!(retaining["rows"], json!([]));
    assert!(retaining["hint"].as_str().unwrap().contains("--retention"));
}

#[tokio::test]
async fn answers_carry_the_headers_that_browsers_need() {
    let api = small("--cors-origin http://localhost:5173/").await;
    let from = async |origin: &str, path: &str| {
        api.request(path)
            .header("origin", origin)
            .send()
            .await
            .unwrap()
    };
    for path in ["/v1/sites", "/v1/nothing", "/v1/sites?x=1"] {
        let response = from("http://localhost:5173", path).await;
        assert_eq!(
            response.headers()["access-control-allow-origin"],
            "http://localhost:5173"
        );
        assert!(
            response.headers()["access-control-expose-headers"]
                .to_str()
                .unwrap()
                .starts_with("etag,retry-after,content-disposition")
        );
    }
    assert!(
        !from("http://other.example", "/v1/sites")
            .await
            .headers()
            .contains_key("access-control-allow-origin")
    );

    let tag = api.send("/v1/sites/HQ/latest").await.headers()["etag"].clone();
    let status = async |path: &str| {
        api.request(path)
            .header("if-none-match", &tag)
            .send()
            .await
            .unwrap()
            .status()
    };
    assert_eq!(
        [
            status("/v1/sites/HQ/latest").await,
            status("/v1/sites/HQ/latest?stale_after=1s").await
        ],
        [304, 200]
    );

    let zipped = api
        .request("/openapi.json")
        .header("accept-encoding", "gzip")
        .send()
        .await
        .unwrap()
        .bytes()
        .await
        .unwrap();
    assert_eq!(
        std::io::read_to_string(flate2::read::GzDecoder::new(&zipped[..])).unwrap(),
        api.text("/openapi.json").await
    );

    let traced = api
        .request("/healthz")
        .header("x-request-id", "trace-1")
        .send()
        .await
        .unwrap();
    assert!(traced.headers()["x-request-id"] == "trace-1" && api.log().contains("trace-1"));
}

#[tokio::test]
async fn the_committed_specification_is_current() {
    let committed = include_str!("../../openapi/openapi.json");
    assert!(
        trendgate("openapi").await.ok().stdout == committed,
        "run: cargo run -- openapi > openapi/openapi.json"
    );
    assert_eq!(
        small("").await.get("/openapi.json").await,
        serde_json::from_str::<Value>(committed).unwrap()
    );
}

#[test]
fn no_two_operations_share_an_id() {
    let document: Value = include_str!("../../openapi/openapi.json").parse().unwrap();
    let mut ids = std::collections::HashSet::new();
    for (path, item) in document["paths"].as_object().unwrap() {
        assert!(
            ids.insert(item["get"]["operationId"].as_str().unwrap()),
            "{path}"
        );
    }
}

/// A route with the examples that the docs page fills in.
pub fn example_request(path: &str, operation: &Value) -> String {
    let mut request = format!("{path}?");
    for parameter in operation["parameters"].as_array().into_iter().flatten() {
        let name = parameter["name"].as_str().unwrap();
        let text = |value: &Value| value.to_string().replace('"', "");
        match &parameter["example"] {
            Value::Null => {}
            example if parameter["in"] == "path" => {
                request = request.replace(&format!("{{{name}}}"), &text(example))
            }
            Value::Array(items) => request += &format!("&{name}={}", text(&items[0])),
            Value::Object(members) => request.extend(
                members
                    .iter()
                    .map(|(name, value)| format!("&{name}={}", text(value))),
            ),
            example => request += &format!("&{name}={}", text(example)),
        }
    }
    request
}

#[tokio::test]
async fn every_prefilled_example_returns_data_from_the_demo() {
    let api = Service::start("demo").await;
    for (path, item) in api.get("/openapi.json").await["paths"].as_object().unwrap() {
        if path.starts_with("/v1") && !path.ends_with("/stream") {
            let answer = api.get(&example_request(path, &item["get"])).await;
            let mut lists = answer
                .as_object()
                .unwrap()
                .iter()
                .filter(|(name, value)| value.is_array() && *name != "missing_days")
                .peekable();
            assert!(
                lists.peek().is_some()
                    && lists.all(|(_, items)| !list(items).is_empty())
                    && answer["hint"].is_null(),
                "{path}: {answer}"
            );
        }
    }
    let line = &api
        .get("/v1/sites/HQ/trend?point=L3-Z04.CO2&from=now-3d&width=60")
        .await["series"][0]["value"];
    assert!(
        list(line).contains(&json!(2350.0)) && list(line).contains(&Value::Null),
        "a spike and an outage"
    );
    assert!(
        api.text("/docs/swagger-initializer.js")
            .await
            .contains("validatorUrl: \"none\"")
    );
}

#[tokio::test]
async fn flags_have_variables_whose_values_stay_out_of_the_help() {
    let output = command("serve --help")
        .env("TRENDGATE_USERNAME", "hidden-name")
        .output()
        .await
        .unwrap();
    let help = String::from_utf8(output.stdout).unwrap();
    assert!(help.contains("TRENDGATE_CACHE_MB") && !help.contains("hidden-name"));
    let output = command("init")
        .env("TRENDGATE_PRINT", "1")
        .env("TRENDGATE_REPLICATION", "dc1=3")
        .env("TRENDGATE_ROLLUP_KEYSPACE", "Extra")
        .output()
        .await;
    let cql = String::from_utf8(output.unwrap().stdout).unwrap();
    assert!(
        cql.contains("'dc1': 3")
            && cql.contains("telemetry.device_events")
            && cql.contains("\"Extra\".hourly_rollups"),
        "{cql}"
    );
}

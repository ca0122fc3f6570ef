//! API keys and their scopes.

use serde_json::{Value, json};

use crate::contract::example_request;
use crate::harness::*;

async fn new_key(scope: &str, config: &mut String) -> String {
    let made = trendgate(&format!("key new {scope}")).await.ok();
    *config += &made.stdout;
    assert!(!config.contains(made.stderr.trim()));
    made.stderr.trim().to_owned()
}

/// The status, and the body or a stream's first event.
async fn call(api: &Service, path: &str, key: &str) -> (u16, String) {
    let mut response = api.request(path).bearer_auth(key).send().await.unwrap();
    let status = response.status().as_u16();
    let body = if path.contains("/stream") {
        response.chunk().await.unwrap().unwrap()
    } else {
        response.bytes().await.unwrap()
    };
    (status, String::from_utf8_lossy(&body).into_owned())
}

/// The names are those of the specification's examples, so that every example aims at what must stay hidden.
async fn a_key_gets_nothing_beyond_its_scope_from_any_route(store: Store) {
    let (first, second) = (now() - 2 * DAY, now() - 2 * DAY + MINUTE);
    let readings = format!(
        "site,point_id,ts,value\nHQ,L3-Z04.CO2,{first},987654\nHQ,L3-Z04.CO2,{second},987654\nMine,p,{first},1\n"
    );
    let events = format!(
        "device_id,ts,lat,lon\nvan-1,{first},1.987654,2\nvan-1,{},1.987654,2\nmy-van,{first},1,2\n",
        now() - HOUR
    );
    let (fixture, mut config) = (Fixture::new(store, &[&readings, &events]).await, String::new());
    let all = new_key("", &mut config).await;
    let site = new_key("--site Mine", &mut config).await;
    let device = new_key("--device my-van", &mut config).await;
    let view = new_key("--site Mine --table readings_by_point_day", &mut config).await;
    let api = fixture
        .serve_rolled_up(&format!("--config {}", fixture.files.write("keys.toml", config)), "--log-level debug")
        .await;
    let hidden_device = call(&api, "/v1/devices/van-1/events?limit=1", &all).await.1.parse::<Value>().unwrap()["rows"]
        [0]["device_id"]
        .to_string();

    let paths = api.get("/openapi.json").await["paths"].clone();
    let mut requests: Vec<String> = paths
        .as_object()
        .unwrap()
        .iter()
        .filter(|(path, _)| path.starts_with("/v1"))
        .map(|(path, item)| example_request(path, &item["get"]))
        .collect();
    let page = "/v1/sites/HQ/readings?match=*&from=now-3d&limit=1";
    let cursor = call(&api, page, &all).await.1.parse::<Value>().unwrap()["next_cursor"].as_str().unwrap().to_owned();
    requests.extend([
        format!("{page}&cursor={cursor}"),
        format!("{page}&format=csv"),
        "/v1/sites/HQ/latest?at=now&within=3d".to_owned(),
        "/v1/fleet/latest?device=van-1".to_owned(),
        "/v1/tables/readings_by_point_day/rows?key.site=Mine&key.site=HQ&key.point_id=L3-Z04.CO2".to_owned(),
        format!("/v1/tables/device_events/rows?key.device_id={}", hidden_device.trim_matches('"')),
    ]);
    for request in &requests {
        assert_eq!(call(&api, request, &all).await.0, 200, "{request}");
        assert_eq!(
            [call(&api, request, "tg_wrong").await.0, api.send(request).await.status().as_u16()],
            [401, 401],
            "{request}"
        );
        for key in [&site, &device, &view] {
            let (status, body) = call(&api, request, key).await;
            let is_about_others = ["HQ", "van-1", "device_id="].iter().any(|name| request.contains(name));
            let shows = ["987654", "HQ", &hidden_device].iter().any(|secret| body.contains(secret));
            assert!(status == 403 || (status == 200 && !is_about_others && !shows), "{request}: {status} {body}");
        }
    }
    assert_eq!(api.get(&format!("/v1/sites?access_token={site}")).await["sites"], json!(["Mine"]));
    assert_eq!(call(&api, "/v1/tables/readings_by_point_day/rows?key.site=Mine&key.point_id=p", &site).await.0, 200);
    assert_eq!(call(&api, "/v1/devices/my-van/trips", &device).await.0, 200);
    assert_eq!(call(&api, &format!("{}&cursor={cursor}", page.replace("HQ", "Mine")), &site).await.0, 400);
    for (path, status) in [("/healthz", 200), ("/", 200), ("/docs/", 200), ("/metrics", 401)] {
        assert_eq!(api.send(path).await.status(), status, "{path}");
    }
    assert!(!api.log().contains("tg_"));
}

on_both_stores!(a_key_gets_nothing_beyond_its_scope_from_any_route);

#[tokio::test]
async fn serve_refuses_the_network_without_keys() {
    trendgate("serve --listen 0.0.0.0:0").await.fails_saying(&["--allow-anonymous", "key new"]);
}

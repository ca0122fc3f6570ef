//! API keys and their scopes.

use serde_json::{Value, json};

use crate::contract::example_request;
use crate::harness::*;

async fn add_key(scope: &str, config: &mut String) -> String {
    let (key, entry) = new_key(scope).await;
    *config += &entry;
    assert!(!config.contains(&key));
    key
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

/// The routes that hold no site's or vehicle's data. Every other route is walked.
const WITHOUT_DATA: [&str; 3] = ["/healthz", "/readyz", "/metrics"];
const HIDDEN_VALUE: &str = "987654";

/// A request for each route of the OpenAPI document, and for each of its other forms.
fn requests_of(specification: &Value) -> Vec<String> {
    let mut requests = Vec::new();
    for (path, item) in specification["paths"].as_object().unwrap() {
        if WITHOUT_DATA.contains(&path.as_str()) {
            continue;
        }
        let request = example_request(path, &item["get"]);
        let parameters = item["get"]["parameters"].as_array().into_iter().flatten();
        for parameter in parameters {
            match parameter["name"].as_str().unwrap() {
                "format" => requests.push(format!("{request}&format=csv")),
                "explain" => requests.push(format!("{request}&explain=true")),
                "at" => requests.push(format!("{request}&at=now&within=3d")),
                "device" => requests.push(format!("{request}&device=van-1")),
                "match" => requests.push(format!("{request}&match=*")),
                _ => {}
            }
        }
        requests.push(request);
    }
    requests
}

/// The hidden names are those of the document's examples, so that every example aims at them.
async fn a_key_gets_nothing_beyond_its_scope_from_any_route(store: Store) {
    let first = now() - 2 * DAY;
    let second = first + MINUTE;
    let recent = now() - HOUR;
    let readings = format!(
        "site,point_id,ts,value\nHQ,L3-Z04.CO2,{first},{HIDDEN_VALUE}\n\
         HQ,L3-Z04.CO2,{second},{HIDDEN_VALUE}\nMine,p,{first},1\n"
    );
    let events = format!(
        "device_id,ts,lat,lon\nvan-1,{first},1.{HIDDEN_VALUE},2.01\nvan-1,{second},1.{HIDDEN_VALUE},2\n\
         van-1,{recent},1.{HIDDEN_VALUE},2\nmy-van,{first},1,2\n"
    );
    let fixture = Fixture::new(store, &[&readings, &events]).await;
    let mut config = String::new();
    let all = add_key("", &mut config).await;
    let site = add_key("--site Mine", &mut config).await;
    let device = add_key("--device my-van", &mut config).await;
    let view = add_key("--site Mine --table readings_by_point_day", &mut config).await;
    let both = add_key(
        "--site Mine --device my-van --table device_events",
        &mut config,
    )
    .await;
    let ring = [[1, 0], [3, 0], [3, 3], [1, 3], [1, 0]];
    let zone = json!({"type": "Feature", "properties": {"name": "Depot"}, "geometry": {"type": "Polygon", "coordinates": [ring]}});
    let zones = json!({"type": "FeatureCollection", "features": [zone]});
    let config = format!(
        "--config {} --geofences {}",
        fixture.files.write("keys.toml", config),
        fixture.files.write("zones.json", zones.to_string())
    );
    let api = fixture.serve_rolled_up(&config, "--log-level debug").await;
    let unscoped = async |path: &str| call(&api, path, &all).await.1.parse::<Value>().unwrap();
    let hidden_event = unscoped("/v1/devices/van-1/events?limit=1").await;
    let hidden_device = hidden_event["rows"][0]["device_id"].as_str().unwrap();
    let page = "/v1/sites/HQ/readings?match=*&from=now-3d&limit=1";
    let cursor = unscoped(page).await["next_cursor"]
        .as_str()
        .unwrap()
        .to_owned();

    let mut requests = requests_of(&api.get("/openapi.json").await);
    requests.extend([
        format!("{page}&cursor={cursor}"),
        "/v1/fleet/latest?device=my-van&device=van-1".to_owned(),
        "/v1/tables/readings_by_point_day/rows?key.site=Mine&key.site=HQ&key.point_id=L3-Z04.CO2"
            .to_owned(),
        format!("/v1/tables/device_events/rows?key.device_id={hidden_device}"),
    ]);
    let shows_secret = |body: &str| {
        [HIDDEN_VALUE, "HQ", hidden_device]
            .iter()
            .any(|secret| body.contains(secret))
    };
    for request in &requests {
        // The key for everything goes first, so that whatever is cached or shared holds the
        // secrets.
        let (status, body) = call(&api, request, &all).await;
        assert_eq!(status, 200, "{request}");
        let names_others = ["HQ", "van-1", "device_id="]
            .iter()
            .any(|name| request.contains(name));
        let is_about_settings = ["/v1/tables?", "/v1/geofences?"].contains(&request.as_str());
        assert!(
            names_others || is_about_settings || shows_secret(&body),
            "{request} has nothing to leak"
        );
        assert_eq!(call(&api, request, "tg_wrong").await.0, 401, "{request}");
        assert_eq!(api.send(request).await.status(), 401, "{request}");
        for key in [&site, &device, &view, &both] {
            let (status, body) = call(&api, request, key).await;
            let is_narrowed = status == 200 && !names_others && !shows_secret(&body);
            assert!(status == 403 || is_narrowed, "{request}: {status} {body}");
        }
    }
    assert_eq!(
        api.get(&format!("/v1/sites?access_token={site}")).await["sites"],
        json!(["Mine"])
    );
    assert_eq!(
        call(
            &api,
            "/v1/tables/readings_by_point_day/rows?key.site=Mine&key.point_id=p",
            &site
        )
        .await
        .0,
        200
    );
    assert_eq!(call(&api, "/v1/devices/my-van/trips", &device).await.0, 200);
    assert_eq!(
        call(
            &api,
            &format!("{}&cursor={cursor}", page.replace("HQ", "Mine")),
            &site
        )
        .await
        .0,
        400
    );
    for (path, status) in [
        ("/healthz", 200),
        ("/", 200),
        ("/docs/", 200),
        ("/metrics", 401),
    ] {
        assert_eq!(api.send(path).await.status(), status, "{path}");
    }
    assert!(!api.log().contains("tg_"));
}

on_both_stores!(a_key_gets_nothing_beyond_its_scope_from_any_route);

#[tokio::test]
async fn serve_refuses_the_network_without_keys() {
    trendgate("serve --listen 0.0.0.0:0")
        .await
        .fails_saying(&["--allow-anonymous", "key new"]);
}

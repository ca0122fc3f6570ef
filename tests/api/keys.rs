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
pub async fn call(api: &Service, path: &str, key: &str) -> (u16, String) {
    let mut response = api.request(path).bearer_auth(key).send().await.unwrap();
    let status = response.status().as_u16();
    let body = if path.contains("/stream") {
        response.chunk().await.unwrap().unwrap()
    } else {
        response.bytes().await.unwrap()
    };
    (status, String::from_utf8_lossy(&body).into_owned())
}

/// A key, a signed token and an issuer's token for each scope, which is given as the flags of `key new`.
struct Callers {
    issuer: Issuer,
    signing: SigningKey,
    config: String,
    grants: String,
    all: Vec<String>,
}

impl Callers {
    async fn new(files: &Files) -> Self {
        let signing = SigningKey::new("one");
        let config = format!(
            "[tokens]\nsecret_file = {:?}\n",
            files.write("secret", SECRET)
        );
        Self {
            issuer: Issuer::start(&signing).await,
            signing,
            config,
            grants: String::new(),
            all: Vec::new(),
        }
    }

    async fn add(&mut self, scope: &str) -> String {
        let (key, entry) = new_key(scope).await;
        let settings = entry
            .split_once("[[keys]]")
            .unwrap()
            .1
            .split_once("sha256")
            .unwrap()
            .0;
        self.config += &entry;
        self.grants += &format!("[[oidc.grants]]\nclaim = \"groups\"\nvalue = {scope:?}{settings}");
        self.all.extend([
            key.clone(),
            signed_token(SECRET, toml::from_str(settings).unwrap()),
            self.issuer
                .token(&self.signing, json!({"groups": [scope], "all": true})),
        ]);
        key
    }
}

/// Two tenants' rooms, in a table of their own.
async fn add_hvac(keyspace: &Keyspace, times: [i64; 3]) -> &'static str {
    keyspace.cql("CREATE TABLE hvac (tenant text, room text, ts timestamp, mode text, temp double, PRIMARY KEY ((tenant, room), ts))").await;
    let rows = times.into_iter().flat_map(|time| {
        [
            format!("'HQ', 'HQ room', {time}, 'HQ mode', {HIDDEN_VALUE}"),
            format!("'Mine', 'r1', {time}, 'heat', 1"),
        ]
    });
    keyspace
        .insert("hvac (tenant, room, ts, mode, temp)", rows)
        .await;
    r#"
[tables.hvac]
source = "hvac"
keys = [{ name = "tenant", type = "text" }, { name = "room", type = "text" }]
time = { name = "ts", type = "timestamp" }
fields = [{ name = "mode", type = "text" }, { name = "temp", type = "double" }]
"#
}

/// Each route of a table, and its streams, with the other tenant named and with no key given.
fn requests_of_hvac(specification: &Value) -> Vec<String> {
    let routes = specification["paths"]
        .as_object()
        .unwrap()
        .keys()
        .filter_map(|path| path.strip_prefix("/v1/tables/{name}/"));
    let mut requests = Vec::from_iter(
        routes.map(|route| format!("/v1/tables/hvac/{route}?key.tenant=HQ&key.room=HQ%20room")),
    );
    requests.extend(
        [
            "/v1/tables/hvac/series",
            "/v1/tables/hvac/latest",
            "/v1/stream?table=hvac",
            "/v1/stream?table=hvac&rows=all",
        ]
        .map(str::to_owned),
    );
    requests
}

const PROMQL: [&str; 5] = [
    "/api/v1/series?match[]={__name__=~\".%2B\"}",
    "/api/v1/label/site/values",
    "/api/v1/query?query=last_over_time({__name__=~\".%2B\",site=~\".%2B\"}[3d])",
    "/api/v1/label/tenant/values",
    "/api/v1/query?query=last_over_time({tenant=~\".%2B\"}[3d])",
];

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
        "device_id,ts,lat,lon,speed\nvan-1,{first},1.{HIDDEN_VALUE},2.01,66\nvan-1,{second},1.{HIDDEN_VALUE},2,66\n\
         van-1,{recent},1.{HIDDEN_VALUE},2,0\nmy-van,{first},1,2,0\n"
    );
    let fixture = Fixture::new(store, &[&readings, &events]).await;
    let mut config = String::new();
    let all = add_key("", &mut config).await;
    let mut callers = Callers::new(&fixture.files).await;
    let site = callers.add("--site Mine").await;
    let device = callers.add("--device my-van").await;
    for scope in [
        "--site M*",
        "--device-label customer=mine",
        "--site Mine --table readings_by_point_day",
        "--site Mine --device my-van --table device_events",
        "--where readings_by_point_day.site=Mine",
    ] {
        callers.add(scope).await;
    }
    let mut tenant = None;
    if let Some(keyspace) = &fixture.keyspace {
        config += add_hvac(keyspace, [first, second, recent]).await;
        tenant = Some(callers.add("--where hvac.tenant=Mine").await);
        callers
            .add("--table hvac --where hvac.tenant=Mine --where hvac.room=r1")
            .await;
    }
    let config = [
        config,
        callers.config,
        callers.issuer.config(),
        callers.grants,
        "[[fleet.rules]]\nname = \"Fast\"\nkind = \"speed\"\nlimit = 50\n".to_owned(),
    ]
    .concat();
    let ring = [[1, 0], [3, 0], [3, 3], [1, 3], [1, 0]];
    let zone = json!({"type": "Feature", "properties": {"name": "Depot"}, "geometry": {"type": "Polygon", "coordinates": [ring]}});
    let zones = json!({"type": "FeatureCollection", "features": [zone]});
    let config = format!(
        "--vehicles {} --config {} --geofences {}",
        fixture.files.write(
            "vehicles.csv",
            "device_id,customer\nvan-1,theirs\nmy-van,mine\n"
        ),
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

    let specification = api.get("/openapi.json").await;
    let mut requests = requests_of(&specification);
    requests.extend(
        PROMQL[..if tenant.is_some() { 5 } else { 3 }]
            .iter()
            .map(ToString::to_string),
    );
    requests.extend(tenant.iter().flat_map(|_| requests_of_hvac(&specification)));
    requests.extend([
        format!("{page}&cursor={cursor}"),
        "/v1/fleet/latest?device=my-van&device=van-1".to_owned(),
        "/v1/tables/readings_by_point_day/rows?key.site=Mine&key.site=HQ&key.point_id=L3-Z04.CO2"
            .to_owned(),
        format!("/v1/tables/device_events/rows?key.device_id={hidden_device}"),
    ]);
    let shows_secret = |body: &str| {
        [HIDDEN_VALUE, "HQ", "van-1", hidden_device]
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
        for key in &callers.all {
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
    // A refusal of everything would pass the walk.
    for caller in &callers.all {
        let mut own = String::new();
        for listing in [
            "/v1/sites",
            "/v1/devices",
            "/v1/tables/readings_by_point_day/series",
            "/v1/tables/hvac/latest",
        ] {
            own += &call(&api, listing, caller).await.1;
        }
        assert!(own.contains("Mine") || own.contains("my-van"), "{own}");
        assert!(!api.log().contains(caller));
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

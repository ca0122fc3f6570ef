//! Tokens, an issuer, each tenant's share of the service, and HTTPS.

use std::time::Duration;

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde_json::{Value, json};

use crate::harness::*;
use crate::keys::call;

const TOKENS: &str = "[tokens]\nsecret_file = \"secret\"\n";

/// Two sites of two points.
async fn serve(files: &Files, config: &str, flags: &str) -> Service {
    let mut rows = "site,point_id,ts,value\n".to_owned();
    for series in ["A,p", "A,q", "B,p", "B,q"] {
        rows += &format!("{series},{},1\n", now() - HOUR);
    }
    files.write("secret", format!("{SECRET}\n"));
    Service::start(&format!(
        "demo --no-rollups {} --config {} {flags}",
        files.write("rows.csv", rows),
        files.write("config.toml", config)
    ))
    .await
}

async fn sites(api: &Service, token: &str) -> Value {
    let (status, body) = call(api, "/v1/sites", token).await;
    if status == 200 {
        body.parse::<Value>().unwrap()["sites"].take()
    } else {
        json!(status)
    }
}

#[tokio::test]
async fn a_signed_token_reads_its_scope_until_it_ends() {
    let files = Files::new();
    let api = serve(&files, TOKENS, "").await;
    let seconds = now() / 1_000;
    assert_eq!(api.send("/v1/sites").await.status(), 401);
    for (claims, expected) in [
        (
            json!({"sites": ["A"], "iat": seconds, "aud": "any"}),
            json!(["A"]),
        ),
        (json!({"all": true, "sub": 7}), json!(["A", "B"])),
        (json!({"sub": "acme"}), json!(403)),
        (json!({"all": false}), json!(403)),
        (json!({"all": true, "sites": ["A"]}), json!(403)),
        (json!({"sites": "A"}), json!(403)),
        (json!({"device_labels": {}}), json!(403)),
        (
            json!({"sites": [], "tables": ["readings_by_point_day"]}),
            json!(403),
        ),
        (
            json!({"devices": [], "tables": ["device_events"]}),
            json!(403),
        ),
        (
            json!({"where": {}, "tables": ["readings_by_point_day"]}),
            json!(403),
        ),
        (json!({"sites": ["A"], "devices": []}), json!(["A"])),
        (json!({"where": {"readings_by_point_day": {}}}), json!(403)),
        (
            json!({"where": {"readings_by_point_day": {"value": [1]}}}),
            json!(403),
        ),
        (json!({"all": true, "exp": seconds - 1}), json!(401)),
        (json!({"all": true, "exp": null}), json!(401)),
        (json!({"all": true, "exp": now()}), json!(401)),
        (json!({"all": true, "nbf": seconds + 600}), json!(401)),
    ] {
        assert_eq!(
            sites(&api, &signed_token(SECRET, claims.clone())).await,
            expected,
            "{claims}"
        );
    }
    let good = signed_token(SECRET, json!({"all": true}));
    let unsigned = format!(
        "{}.{}.",
        URL_SAFE_NO_PAD.encode(r#"{"alg":"none"}"#),
        good.split('.').nth(1).unwrap()
    );
    for bad in [
        &unsigned,
        &signed_token(&SECRET.to_uppercase(), json!({"all": true})),
        "a.b.c",
        ".",
    ] {
        assert_eq!(sites(&api, bad).await, 401, "{bad}");
    }

    let config = format!("--config {}", files.path("config.toml"));
    let by_hand = trendgate(&format!("key token {config} --name acme --site B"))
        .await
        .ok()
        .stdout;
    assert_eq!(sites(&api, by_hand.trim()).await, json!(["B"]));
    trendgate(&format!("key token {config}"))
        .await
        .fails_saying(&["--all"]);
    let brief = signed_token(SECRET, json!({"sites": ["A"], "exp": now() / 1_000 + 5}));
    assert!(
        api.text(&format!("/v1/stream?site=A&access_token={brief}"))
            .await
            .contains("event: expired")
    );
    assert_eq!(sites(&api, &brief).await, 401);

    files.write("secret", "too short");
    api.reload().await;
    assert_eq!(sites(&api, &good).await, json!(["A", "B"]));
    files.write("secret", SECRET.to_uppercase());
    api.reload().await;
    assert_eq!(sites(&api, &good).await, 401);
}

#[tokio::test]
async fn grants_add_up_without_mixing_their_columns() {
    let key = SigningKey::new("one");
    let issuer = Issuer::start(&key).await;
    let grants = r#"
        [[oidc.grants]]
        claim = "realm_access.roles"
        value = "a"
        where = { readings_by_point_day = { site = ["A"], point_id = ["p"] } }
        [[oidc.grants]]
        claim = "scope"
        value = "b"
        sites = ["B"]
        where = { readings_by_point_day = { point_id = ["q"] } }
    "#;
    let files = Files::new();
    let api = serve(&files, &(issuer.config() + grants), "").await;
    let token = issuer.token(
        &key,
        json!({"realm_access": {"roles": ["a"]}, "scope": "openid b"}),
    );
    let get = async |path: &str| call(&api, path, &token).await.1.parse::<Value>().unwrap();
    let table = "/v1/tables/readings_by_point_day";
    assert_eq!(
        get(&format!("{table}/series")).await["series"],
        json!([{"site": "A", "point_id": "p"}, {"site": "B", "point_id": "q"}])
    );
    assert_eq!(
        get(&format!("{table}/rows?key.site=A&key.point_id=q")).await["status"],
        403
    );
    assert_eq!(
        pluck(&get("/v1/sites/B/latest").await["points"], "point_id"),
        json!(["q"])
    );
    assert_eq!(
        sites(
            &api,
            &issuer.token(&key, json!({"scope": "bb", "all": true}))
        )
        .await,
        403
    );

    let cut = grants.trim_end().rsplit_once('\n').unwrap().0;
    files.write("config.toml", issuer.config() + cut);
    api.reload().await;
    assert!(api.log().contains("has lost its `where`"));
    assert_eq!(get("/v1/sites/B/readings?point=p").await["status"], 403);
}

#[tokio::test]
async fn an_issuer_s_keys_are_followed_at_a_bounded_rate_and_only_on_its_own_host() {
    let [old, new, forged] = ["old", "new", "old"].map(SigningKey::new);
    let (issuer, elsewhere) = (Issuer::start(&old).await, Issuer::start(&old).await);
    issuer.published.lock().unwrap().keys_url = Some(format!("{}/keys", elsewhere.url));
    let config =
        issuer.config() + "[[oidc.grants]]\nclaim = \"staff\"\nvalue = \"true\"\nall = true\n";
    let api = serve(&Files::new(), &config, "").await;
    let staff = |key: &SigningKey| issuer.token(key, json!({"staff": true}));
    let first = staff(&old);
    assert_eq!(sites(&api, &first).await, 503);
    eventually("advice", async || api.log().contains("oidc.keys_url")).await;
    assert_eq!(elsewhere.published.lock().unwrap().fetches, 0);

    issuer.published.lock().unwrap().keys_url = None;
    eventually("the keys", async || {
        sites(&api, &first).await == json!(["A", "B"])
    })
    .await;
    for claims in [
        json!({"aud": "other"}),
        json!({"aud": null}),
        json!({"iss": elsewhere.url}),
        json!({"iss": null}),
        json!({"exp": 1}),
    ] {
        assert_eq!(
            sites(&api, &issuer.token(&old, claims.clone())).await,
            401,
            "{claims}"
        );
    }
    assert_eq!(sites(&api, &staff(&forged)).await, 401);

    let (began, before) = (
        std::time::Instant::now(),
        issuer.published.lock().unwrap().fetches,
    );
    let second = staff(&new);
    for _ in 0..100 {
        assert_eq!(sites(&api, &second).await, 401);
    }
    assert!(
        issuer.published.lock().unwrap().fetches - before
            <= 1 + began.elapsed().as_secs() as usize / 5
    );
    issuer.publish_only(&new);
    eventually("the new key", async || {
        sites(&api, &second).await == json!(["A", "B"])
    })
    .await;
    assert_eq!(sites(&api, &first).await, 401);
}

#[tokio::test]
async fn a_fault_in_who_may_call_stops_the_start() {
    let files = Files::new();
    files.write("secret", "short");
    let oidc = "[oidc]\nissuer = \"http://127.0.0.1:1\"\naudience = \"t\"\n";
    let key = format!("[[keys]]\nsha256 = \"{}\"\n", "0".repeat(64));
    for (config, words) in [
        (TOKENS.to_owned(), "32 bytes"),
        (oidc.replace("127.0.0.1", "login.invalid"), "https"),
        (
            format!("{oidc}[[oidc.grants]]\nclaim = \"a\"\nvalue = \"b\""),
            "line 4",
        ),
        (format!("{key}were = {{}}"), "were"),
        (
            format!("{key}where = {{ device_events = {{ tenant = [\"a\"] }} }}"),
            "\"tenant\" is not one of the table's keys",
        ),
    ] {
        let arguments = format!(
            "demo {} --listen 127.0.0.1:0 --config {}",
            files.write("rows.csv", "ts,p\n2026-10-27,1\n"),
            files.write("config.toml", config)
        );
        trendgate(&arguments).await.fails_saying(&[words]);
    }
}

#[tokio::test]
async fn a_tenant_s_limits_bind_only_itself_and_it_is_named_as_text() {
    let (key, entry) = new_key("--name acme --site A --max-streams 1 --max-exports 0").await;
    let (admin, for_all) = new_key("").await;
    let api = serve(&Files::new(), &[&entry, &for_all, TOKENS].concat(), "").await;
    let open = api
        .request("/v1/stream?site=A")
        .bearer_auth(&key)
        .send()
        .await
        .unwrap();
    for path in [
        "/v1/stream?site=A",
        "/v1/sites/A/readings?point=p&format=csv",
    ] {
        let refused = api.request(path).bearer_auth(&key).send().await.unwrap();
        assert_eq!(
            (
                refused.status().as_u16(),
                refused.headers().contains_key("retry-after")
            ),
            (429, true)
        );
        assert_eq!(call(&api, path, &admin).await.0, 200);
    }
    drop(open);
    eventually("a free stream", async || {
        call(&api, "/v1/stream?site=A", &key).await.0 == 200
    })
    .await;
    let slow = signed_token(
        SECRET,
        json!({"sub": "x\"} 1\nforged", "all": true, "max_requests_per_s": 1}),
    );
    eventually("a refusal", async || {
        call(&api, "/api/v1/labels", &slow).await.0 == 429
    })
    .await;

    for tenant in 0..250 {
        sites(
            &api,
            &signed_token(SECRET, json!({"sub": tenant, "all": true})),
        )
        .await;
    }
    let metrics = call(&api, "/metrics", &admin).await.1;
    assert!(metrics.contains(r#"tenant="acme",status="429"}"#) && metrics.contains("(others)"));
    assert!(metrics.matches("tenant=").count() < 210);
    assert!(api.log().contains(r#"tenant="acme""#) && !(api.log() + &metrics).contains("\nforged"));
}

/// A day of seconds, of which a download is more than a socket holds.
async fn serve_much(files: &Files, flags: &str) -> Service {
    let name = "p".repeat(200);
    let rows = String::from_iter(
        (0..86_400).map(|second| format!("{},{second}\n", at("2026-10-27") + second * SECOND)),
    );
    files.write("secret", SECRET);
    let (rows, config) = (
        files.write("rows.csv", format!("ts,{name}\n{rows}")),
        files.write("config.toml", TOKENS),
    );
    Service::spawn(&format!(
        "demo --no-rollups {rows} --config {config} {flags}"
    ))
    .await
}

const DOWNLOAD: &str =
    "/v1/sites/demo/readings?match=*&from=2026-10-27&to=2026-10-28&format=ndjson";

#[tokio::test]
async fn one_tenant_may_fill_the_service_and_another_still_gets_in() {
    let api = serve_much(&Files::new(), "--max-subscribers 4")
        .await
        .when_ready()
        .await;
    let [greedy, other] =
        ["greedy", "other"].map(|name| signed_token(SECRET, json!({"sub": name, "all": true})));
    let mut stalled = Vec::new();
    for (path, count) in [(DOWNLOAD, 16), ("/v1/stream?site=demo", 4)] {
        for _ in 0..count {
            stalled.push(
                api.request(path)
                    .bearer_auth(&greedy)
                    .send()
                    .await
                    .unwrap()
                    .error_for_status()
                    .unwrap(),
            );
        }
    }
    assert_eq!(call(&api, DOWNLOAD, &greedy).await.0, 503);
    assert_eq!(call(&api, DOWNLOAD, &other).await.1.lines().count(), 86_400);
    assert!(
        call(&api, "/v1/stream?site=demo", &greedy)
            .await
            .1
            .contains("service_full")
    );
    assert!(
        call(&api, "/v1/stream?site=demo", &other)
            .await
            .1
            .contains("event: snapshot")
    );
}

/// Writes a new certificate and its key, and returns a client that trusts only that.
fn renew_certificate(files: &Files) -> reqwest::ClientBuilder {
    let arguments = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE -keyout key.pem -out cert.pem";
    assert!(
        std::process::Command::new("openssl")
            .args(arguments.split(' '))
            .current_dir(files.path(""))
            .output()
            .unwrap()
            .status
            .success()
    );
    let certificate =
        reqwest::Certificate::from_pem(&std::fs::read(files.path("cert.pem")).unwrap()).unwrap();
    reqwest::Client::builder()
        .no_proxy()
        .tls_certs_only([certificate])
}

#[tokio::test]
async fn https_speaks_both_versions_drops_a_stalled_stream_and_takes_a_new_certificate() {
    let files = Files::new();
    let client = renew_certificate(&files).build().unwrap();
    let flags = format!(
        "--https-cert {} --https-key {} --max-exports 1 --stall-timeout 3s",
        files.path("cert.pem"),
        files.path("key.pem")
    );
    let api = serve_much(&files, &flags).await;
    let token = signed_token(SECRET, json!({"all": true}));
    let get = async |client: &reqwest::Client, path: &str| {
        client
            .get(format!("{}{path}", api.url))
            .bearer_auth(&token)
            .send()
            .await
    };
    eventually("readiness", async || {
        get(&client, "/readyz").await.unwrap().status() == 200
    })
    .await;

    let stalled = get(&client, DOWNLOAD).await.unwrap();
    assert_eq!(stalled.version(), reqwest::Version::HTTP_2);
    // Other answers keep its connection lively meanwhile.
    let is_free = async || {
        get(&client, &format!("{DOWNLOAD}&limit=1"))
            .await
            .is_ok_and(|answer| answer.status() == 200)
    };
    eventually("the stalled export's end", is_free).await;
    assert!(stalled.text().await.is_err());
    let page = get(&client, &DOWNLOAD.replace("format=ndjson", "limit=5000"))
        .await
        .unwrap();
    assert_eq!(list(&page.json_body().await["rows"]).len(), 5_000);

    let renewed = renew_certificate(&files)
        .http1_only()
        .timeout(Duration::from_secs(60))
        .build()
        .unwrap();
    assert!(get(&renewed, "/healthz").await.is_err());
    api.reload().await;
    assert_eq!(
        get(&renewed, DOWNLOAD)
            .await
            .unwrap()
            .text()
            .await
            .unwrap()
            .lines()
            .count(),
        86_400
    );
}

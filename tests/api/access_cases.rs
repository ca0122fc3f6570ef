//! Half-written key files, what a key may learn, and what proxies and plain clients need.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::harness::*;
use crate::reloading::zone;

fn entry(key: &str, rest: &str) -> String {
    format!(
        "[[keys]]\nsha256 = \"{}\"\n{rest}\n",
        hex::encode(Sha256::digest(key))
    )
}

async fn two_sites() -> Fixture {
    let time = now() - MINUTE;
    let readings = format!("site,point_id,ts,value\nHQ,p,{time},1\nOTHER,q,{time},2\n");
    Fixture::new(
        Store::Embedded,
        &[
            &readings,
            &format!("device_id,ts,lat,lon\nvan,{time},40,40\n"),
        ],
    )
    .await
}

async fn serve_with(fixture: &Fixture, config: &str, flags: &str) -> Service {
    fixture
        .serve(&format!(
            "--config {} {flags}",
            fixture.files.write("config.toml", config)
        ))
        .await
}

#[tokio::test]
async fn a_key_file_that_is_cut_anywhere_widens_no_key() {
    let fixture = two_sites().await;
    let typed = entry(
        "typed",
        "tables = [\"readings_by_point_day\"]\nsites = [\"HQ\"]",
    );
    let expired = entry("expired", "sites = [\"OTHER\"]\nexpires = 2020-01-01");
    let (made, made_entry) = new_key("--site HQ").await;
    let whole = format!("{typed}{expired}{made_entry}");
    let api = serve_with(&fixture, &whole, "").await;
    for (end, _) in whole.match_indices('\n') {
        for text in [&whole[..end], &whole] {
            fixture.files.write("config.toml", text);
            api.reload().await;
            for key in ["typed", "expired", &made] {
                let path = format!(
                    "/v1/tables/readings_by_point_day/rows?key.site=OTHER&key.point_id=q&access_token={key}"
                );
                assert_ne!(api.answer(&path).await.0, 200, "{key} after {text}");
            }
        }
    }
}

#[tokio::test]
async fn a_key_for_everything_says_so() {
    let (_, made) = new_key("").await;
    assert!(made.contains("all = true\nsha256 = "), "{made}");
    let fixture = two_sites().await;
    let api = serve_with(&fixture, &entry("old", ""), "").await;
    assert!(api.log().contains("add `all = true`"));
    fixture.files.write(
        "config.toml",
        entry("old", "") + &entry("new", "all = true"),
    );
    api.reload().await;
    for key in ["old", "new"] {
        assert_eq!(
            api.get(&format!("/v1/sites?access_token={key}")).await["sites"],
            json!(["HQ", "OTHER"])
        );
    }
}

#[tokio::test]
async fn a_selector_of_several_sites_is_narrowed_to_the_key() {
    let api = serve_with(&two_sites().await, &entry("hq", "sites = [\"HQ\"]"), "").await;
    let (_, answer) = api
        .promql(
            "query?access_token=hq",
            &[("query", "{site=~\"HQ|OTHER\"}")],
        )
        .await;
    assert_eq!(
        pluck(&pluck(&answer["data"]["result"], "metric"), "site"),
        json!(["HQ"])
    );
}

#[tokio::test]
async fn a_metric_of_another_site_looks_like_none() {
    let fixture = two_sites().await;
    let points = fixture.files.write(
        "points.csv",
        "site,point_id,metric,secret_label\nOTHER,q,secret_metric,x\n",
    );
    let api = serve_with(
        &fixture,
        &entry("hq", "sites = [\"HQ\"]"),
        &format!("--points {points}"),
    )
    .await;
    let ask = async |name: &str| {
        api.promql(
            "query?access_token=hq",
            &[("query", &format!("{name}{{site=\"OTHER\"}}"))],
        )
        .await
    };
    assert_eq!(ask("secret_metric").await, ask("no_such_metric").await);
    for list in ["labels", "label/__name__/values", "metadata"] {
        assert!(
            !api.text(&format!("/api/v1/{list}?access_token=hq"))
                .await
                .contains("secret")
        );
    }
}

#[tokio::test]
async fn a_key_for_a_vehicle_sees_only_the_zones_that_it_lists() {
    let fixture = two_sites().await;
    let zones = format!(
        "--geofences {}",
        fixture.files.write("zones.json", zone("Depot"))
    );
    let api = serve_with(&fixture, &entry("van", "devices = [\"van\"]"), &zones).await;
    assert_eq!(
        api.get("/v1/geofences?access_token=van").await["features"],
        json!([])
    );
    for name in ["Depot", "Nowhere"] {
        assert_eq!(
            api.get(&format!("/v1/fleet/visits?zone={name}&access_token=van"))
                .await["visits"],
            json!([])
        );
    }
    let (key, listed) = new_key("--device van --zone Depot").await;
    fixture.files.write("config.toml", listed);
    api.reload().await;
    assert_eq!(
        list(&api.get(&format!("/v1/geofences?access_token={key}")).await["features"]).len(),
        1
    );
}

const OWN_TABLE: &str = "[tables.secret_table]\nsource = \"secret_table\"\nkeys = [{ name = \"id\", type = \"text\" }]\n\
    time = { name = \"at\", type = \"timestamp\" }\nfields = [{ name = \"secret_column\", type = \"double\" }]\n";

#[tokio::test]
async fn only_a_key_that_covers_a_table_learns_of_it() {
    let keys = entry("hq", "sites = [\"HQ\"]") + &entry("owner", "tables = [\"secret_table\"]");
    let api = serve_with(&two_sites().await, &format!("{OWN_TABLE}{keys}"), "").await;
    for (key, may_know) in [
        ("", false),
        ("wrong", false),
        ("hq", false),
        ("owner", true),
    ] {
        let document = api.text(&format!("/openapi.json?access_token={key}")).await;
        assert_eq!(document.contains("secret_"), may_know, "{key}");
    }
    let refusal = async |name: &str| {
        api.answer(&format!("/v1/tables/{name}/rows?access_token=hq"))
            .await
            .1
            .to_string()
            .replace(name, "")
    };
    assert_eq!(
        refusal("secret_table").await,
        refusal("no_such_table").await
    );
    let query = async |name: &str| {
        api.promql("query?access_token=hq", &[("query", name)])
            .await
    };
    assert_eq!(
        query("secret_table_secret_column").await,
        query("no_such_metric").await
    );
}

#[tokio::test]
async fn the_metrics_need_a_key_with_no_limit() {
    let api = serve_with(
        &two_sites().await,
        &(entry("hq", "sites = [\"HQ\"]") + &entry("all", "")),
        "",
    )
    .await;
    assert_eq!(api.send("/metrics?access_token=hq").await.status(), 403);
    assert_eq!(api.send("/metrics?access_token=all").await.status(), 200);
}

#[tokio::test]
async fn urllib_is_asked_for_its_password_and_a_page_is_not() {
    let api = serve_with(&two_sites().await, &entry("all", ""), "").await;
    let script = "import sys, urllib.request as r\n\
        passwords = r.HTTPPasswordMgrWithDefaultRealm(); passwords.add_password(None, sys.argv[1], 'any', 'all')\n\
        print(r.build_opener(r.ProxyHandler({}), r.HTTPBasicAuthHandler(passwords)).open(sys.argv[1]).read().decode())";
    let python = tokio::process::Command::new("python3")
        .args(["-c", script, &format!("{}/v1/sites", api.url)])
        .output()
        .await
        .unwrap();
    assert_eq!(
        serde_json::from_slice::<Value>(&python.stdout).ok(),
        Some(json!({"sites": ["HQ", "OTHER"]}))
    );
    let from_a_page = api
        .request("/v1/sites")
        .header("referer", &api.url)
        .send()
        .await
        .unwrap();
    assert_eq!(
        Vec::from_iter(from_a_page.headers().get_all("www-authenticate")),
        ["Bearer"]
    );
}

#[tokio::test]
async fn a_stream_tells_proxies_not_to_compress_it() {
    let api = two_sites().await.serve("").await;
    let stream = api.send("/v1/sites/HQ/latest/stream").await;
    assert_eq!(stream.headers()["cache-control"], "no-cache, no-transform");
}

#[tokio::test]
async fn an_idle_connection_outlasts_that_of_a_load_balancer() {
    let help = trendgate("serve --help").await.ok().stdout;
    let (_, of_flag) = help.split_once("--stall-timeout").unwrap();
    let (_, default) = of_flag.split_once("[default: ").unwrap();
    assert!(default.starts_with("75s"));
}

#[tokio::test]
async fn requests_are_still_taken_for_a_while_after_sigterm() {
    let fixture = two_sites().await;
    let mut demo = command(&format!(
        "demo {} --listen 127.0.0.1:0",
        fixture.files.path("0.csv")
    ));
    demo.env("TRENDGATE_SHUTDOWN_DELAY", "1h");
    let mut api = Service::spawn_command(demo).await.when_ready().await;
    api.terminate().await;
    eventually("unreadiness", async || api.answer("/readyz").await.0 == 503).await;
    api.get("/v1/sites").await;
    api.signal("-INT").await;
    assert!(api.process.wait().await.unwrap().success());
}

#[tokio::test]
async fn a_sighup_while_the_service_starts_is_a_reload() {
    // A pipe holds the start up until the signal has been sent.
    let files = Files::new();
    let config = files.path("config.toml");
    assert!(
        std::process::Command::new("mkfifo")
            .arg(&config)
            .status()
            .unwrap()
            .success()
    );
    let flags = format!(
        "serve --config {config} --listen 127.0.0.1:0 --nodes {} --log-level off",
        free_address()
    );
    let mut process = command(&flags)
        .stdout(std::process::Stdio::null())
        .spawn()
        .unwrap();
    let open = async || {
        tokio::fs::OpenOptions::new()
            .write(true)
            .open(&config)
            .await
            .unwrap()
    };
    let pipe = open().await;
    hang_up(&process);
    drop(pipe);
    tokio::time::sleep(std::time::Duration::from_millis(200)).await;
    let died = process.try_wait().unwrap();
    assert_eq!(died, None);
    open().await;
}

fn hang_up(process: &tokio::process::Child) {
    let id = process.id().unwrap().to_string();
    assert!(
        std::process::Command::new("kill")
            .args(["-HUP", &id])
            .status()
            .unwrap()
            .success()
    );
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn a_sighup_makes_a_follower_take_up_its_files() {
    let keyspace = Keyspace::initialised().await;
    let files = Files::new();
    let (config, log) = (files.write("config.toml", ""), files.write("log", ""));
    let mut follower = command(&format!(
        "rollup --follow --config {config} {}",
        keyspace.flags
    ));
    let mut follower = follower
        .stderr(std::fs::File::create(&log).unwrap())
        .spawn()
        .unwrap();
    for (text, words) in [
        ("", "partitions and"),
        ("[fleet", "not reloaded"),
        ("[fleet]", "\nreloaded"),
    ] {
        if !text.is_empty() {
            files.write("config.toml", text);
            hang_up(&follower);
        }
        eventually(words, async || {
            assert_eq!(follower.try_wait().unwrap(), None);
            std::fs::read_to_string(&log).unwrap().contains(words)
        })
        .await;
    }
}

#[tokio::test]
async fn a_glob_in_a_key_reads_the_sites_that_it_matches() {
    let rows: String = ["acme-1", "acme-*", "acmex", "not-acme-1"]
        .map(|site| format!("{site},p,2026-10-01,1\n"))
        .concat();
    let fixture = Fixture::new(
        Store::Embedded,
        &[&format!("site,point_id,ts,value\n{rows}")],
    )
    .await;
    let (wide, wide_entry) = new_key("--site 'acme-*'").await;
    let (literal, literal_entry) = new_key(r"--site 'acme-\*'").await;
    let api = serve_with(&fixture, &(wide_entry + &literal_entry), "").await;
    for (key, sites) in [
        (wide, json!(["acme-*", "acme-1"])),
        (literal, json!(["acme-*"])),
    ] {
        assert_eq!(
            api.get(&format!("/v1/sites?access_token={key}")).await["sites"],
            sites
        );
        let report = api
            .get(&format!(
                "/v1/aggregates?site=*&match=*&from=2026-10-01&to=2026-10-02&access_token={key}"
            ))
            .await;
        assert_eq!(list(&report["series"]).len(), list(&sites).len());
        for other in ["acmex", "not-acme-1"] {
            assert_eq!(
                api.answer(&format!("/v1/sites/{other}/latest?access_token={key}"))
                    .await
                    .0,
                403
            );
        }
    }
    eventually("the matches in the log", async || {
        api.log().contains("acme-1")
    })
    .await;
}

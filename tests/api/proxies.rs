//! What lies between a client and the service, and between the service and its cluster.

use std::net::SocketAddr;

use scylla_proxy::{Condition, Reaction, RequestOpcode, RequestReaction, RequestRule};
use tokio::net::{TcpListener, TcpStream};

use crate::faults::proxy_at;
use crate::harness::*;

/// A real nginx with its default settings, which speak HTTP/1.0 to the service.
struct Nginx {
    url: String,
    _process: tokio::process::Child,
    _files: Files,
}

impl Nginx {
    async fn before(api: &Service) -> Self {
        let files = Files::new();
        let address = free_address();
        let folder = files.path("");
        let temporary: String = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
            .map(|kind| format!("{kind}_temp_path {folder}/{kind};"))
            .concat();
        // Later releases of nginx speak HTTP/1.1 unless told otherwise.
        let location = format!(
            "location / {{ proxy_pass {}; proxy_http_version 1.0; }}",
            api.url
        );
        let config = format!(
            "daemon off; master_process off; pid {folder}/pid; events {{}} \
             http {{ access_log off; {temporary} server {{ listen {address}; {location} }} }}"
        );
        let process = tokio::process::Command::new("nginx")
            .args([
                "-e",
                &files.path("log"),
                "-c",
                &files.write("nginx.conf", config),
            ])
            .kill_on_drop(true)
            .spawn()
            .expect("nginx is needed");
        eventually("nginx", async || TcpStream::connect(address).await.is_ok()).await;
        Self {
            url: format!("http://{address}"),
            _process: process,
            _files: files,
        }
    }

    async fn get(&self, path: &str) -> reqwest::Response {
        let client = reqwest::Client::builder().no_proxy().build().unwrap();
        let response = client
            .get(format!("{}{path}", self.url))
            .send()
            .await
            .unwrap();
        response.error_for_status().unwrap()
    }
}

#[tokio::test]
#[ignore = "needs Cassandra and nginx"]
async fn an_export_that_is_cut_behind_nginx_never_looks_whole() {
    let keyspace = Keyspace::empty().await.with_contract_tables().await;
    keyspace
        .insert_readings("p", (0..4_320).map(|n| (at("2026-10-25") + n * MINUTE, n)))
        .await;
    let cluster = free_address();
    let mut proxy = proxy_at(cluster).await;
    let flags = format!(
        "--nodes {cluster} --keyspace {} --cache-mb 0 --read-timeout 60s",
        keyspace.name
    );
    let mut api = Service::start(&format!("serve {flags}")).await;
    let nginx = Nginx::before(&api).await;
    let export = "/v1/sites/HQ/readings?point=p&from=2026-10-25&to=2026-10-28&format=csv";
    assert_eq!(
        nginx
            .get(export)
            .await
            .text()
            .await
            .unwrap()
            .lines()
            .count(),
        4_321
    );

    let oldest_day = ((at("2026-10-25") / DAY) as u32 + (1 << 31)).to_be_bytes();
    let mut on_oldest_day = |fault: RequestReaction| {
        let reads =
            Condition::BodyContainsCaseSensitive([[0, 0, 0, 4], oldest_day].concat().into());
        let reads = Condition::RequestOpcode(RequestOpcode::Execute).and(reads);
        proxy.running_nodes[0].change_request_rules(Some(vec![RequestRule(reads, fault)]));
    };
    // Its three attempts give the first days time to reach the client.
    on_oldest_day(RequestReaction::forge().overloaded());
    assert!(
        nginx.get(export).await.text().await.is_err(),
        "a failed export looks whole"
    );

    on_oldest_day(RequestReaction::drop_frame());
    let begun = nginx.get(export).await;
    api.process.kill().await.unwrap();
    assert!(begun.text().await.is_err(), "a killed export looks whole");
}

/// Passes connections on to the node, as NAT or `docker -p` does.
pub async fn forward_to_node(node_port: u16) -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.9:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(async move {
        while let Ok((mut outside, _)) = listener.accept().await {
            let mut inside = TcpStream::connect(("127.0.0.1", node_port)).await.unwrap();
            tokio::spawn(
                async move { tokio::io::copy_bidirectional(&mut outside, &mut inside).await },
            );
        }
    });
    address
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn a_node_is_reached_at_another_address_than_it_announces() {
    let keyspace = Keyspace::empty().await.with_contract_tables().await;
    keyspace.insert_readings("p", [(at("2026-10-25"), 7)]).await;
    let outside = forward_to_node(port(0)).await;
    let flags = format!("--nodes {outside} --keyspace {}", keyspace.name);
    let api = Service::start(&format!("serve {flags} --translate 127.0.0.1={outside}")).await;
    assert_eq!(
        api.get("/v1/sites/HQ/readings?point=p&from=2026-10-25")
            .await["rows"][0]["value"],
        7.0
    );
    trendgate(&format!("init {flags} --translate node1"))
        .await
        .fails_saying(&["--translate"]);
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn a_failed_first_look_at_the_cluster_is_no_misspelt_data_centre() {
    let keyspace = Keyspace::empty().await.with_contract_tables().await;
    let cluster = free_address();
    let mut proxy = proxy_at(cluster).await;
    let reads = Condition::RequestOpcode(RequestOpcode::Execute);
    let rule = RequestRule(reads, RequestReaction::forge().server_error());
    proxy.running_nodes[0].change_request_rules(Some(vec![rule]));
    let flags = format!(
        "--nodes {cluster} --keyspace {} --datacenter datacenter1",
        keyspace.name
    );
    let api = Service::spawn(&format!("serve {flags}")).await;
    eventually("a complaint", async || {
        api.log().contains("trying again") || api.log().contains("--datacenter")
    })
    .await;
    proxy.running_nodes[0].change_request_rules(None);
    api.when_ready().await;
}

#[tokio::test]
async fn every_answer_says_who_may_keep_it() {
    let files = Files::new();
    let made = trendgate("key new").await.ok();
    let csv = files.write("a.csv", format!("ts,p\n{},1\n", now() - HOUR));
    let keyed = format!("--config {}", files.write("keys.toml", made.stdout));
    for flags in ["", &keyed] {
        let api = Service::start(&format!("demo {csv} {flags}")).await;
        for path in [
            "/",
            "/openapi.json",
            "/healthz",
            "/metrics",
            "/nowhere",
            "/v1/sites",
            "/v1/sites/demo/latest",
            "/v1/sites/demo/latest/stream",
            "/v1/sites/demo/readings?point=p&format=csv",
            "/v1/sites/demo/trend",
        ] {
            let response = api
                .request(path)
                .bearer_auth(made.stderr.trim())
                .send()
                .await
                .unwrap();
            let header = |name: &str| {
                format!(
                    "{:?}",
                    response.headers().get_all(name).iter().collect::<Vec<_>>()
                )
            };
            let kept = if response.status().is_success() {
                "no-cache"
            } else {
                "no-store"
            };
            assert!(header("cache-control").contains(kept), "{path}");
            assert_eq!(
                header("cache-control").contains("private"),
                !flags.is_empty(),
                "{path}"
            );
            assert_eq!(
                header("vary").contains("authorization"),
                !flags.is_empty(),
                "{path}"
            );
            assert!(header("vary").contains("accept-encoding"), "{path}");
        }
    }
}

#[tokio::test]
#[ignore = "needs nginx"]
async fn a_token_s_stream_passes_nginx_and_says_when_it_has_expired() {
    let files = Files::new();
    let config = files.write(
        "config.toml",
        format!(
            "[tokens]\nsecret_file = {:?}",
            files.write("secret", SECRET)
        ),
    );
    let api = Service::start(&format!(
        "demo {} --config {config}",
        files.write("a.csv", format!("ts,p\n{},1\n", now() - HOUR))
    ))
    .await;
    let nginx = Nginx::before(&api).await;
    let token = signed_token(
        SECRET,
        serde_json::json!({"sites": ["demo"], "exp": now() / 1_000 + 5}),
    );
    let events = nginx
        .get(&format!("/v1/stream?site=demo&access_token={token}"))
        .await
        .text()
        .await
        .unwrap();
    assert!(
        events.starts_with("event: snapshot") && events.contains("event: expired"),
        "{events}"
    );
}

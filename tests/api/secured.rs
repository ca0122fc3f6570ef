//! A node that demands TLS, a client certificate and a password: `scripts/cassandra up secured`.

use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use scylla::client::session_builder::SessionBuilder;
use serde_json::json;

use crate::harness::*;

#[tokio::test]
#[ignore = "needs the secured Cassandra"]
async fn a_select_only_role_is_served_and_each_refusal_names_its_cause() {
    let dir = cassandra_script("dir secured").await;
    let files = Files::new();
    let certificate =
        |name: &str| CertificateDer::from_pem_file(format!("{dir}/{name}.pem")).unwrap();
    let mut roots = rustls::RootCertStore::empty();
    roots.add(certificate("ca")).unwrap();
    let tls = rustls::ClientConfig::builder_with_provider(Arc::new(
        rustls::crypto::aws_lc_rs::default_provider(),
    ));
    let tls = tls
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_root_certificates(roots);
    let tls = tls.with_client_auth_cert(
        vec![certificate("client")],
        PrivateKeyDer::from_pem_file(format!("{dir}/client.key")).unwrap(),
    );
    let admin = SessionBuilder::new()
        .user("cassandra", "cassandra")
        .tls_context(Some(Arc::new(tls.unwrap())));
    let keyspace = Keyspace::on(admin, port(2), 1)
        .await
        .with_contract_tables()
        .await;
    let role = &keyspace.name;
    keyspace
        .cql(&format!(
            "CREATE ROLE {role} WITH LOGIN = true AND PASSWORD = 'open sesame'"
        ))
        .await;
    keyspace
        .cql(&format!("GRANT SELECT ON KEYSPACE {role} TO {role}"))
        .await;
    keyspace
        .insert_readings("p", [(at("2026-10-27"), 742)])
        .await;

    let trust = format!("--tls-ca {dir}/ca.pem");
    let identity = format!("--tls-cert {dir}/client.pem --tls-key {dir}/client.key");
    let login = |password: &str| {
        format!(
            "--username {role} --password-file {}",
            files.write(&password.len().to_string(), password)
        )
    };
    let good = login("open sesame\n");
    let api = keyspace
        .serve(&format!(
            "{trust} {identity} {good} --datacenter datacenter1 --log-level debug"
        ))
        .await;
    assert_eq!(
        pluck(
            &api.get("/v1/sites/HQ/readings?point=p&from=2026-10-27")
                .await["rows"],
            "value"
        ),
        json!([742.0])
    );
    assert_eq!(api.get("/v1/devices").await["devices"], json!([]));
    assert!(!api.log().contains("sesame"));
    keyspace
        .run(&format!("load sample {trust} {identity} {good}"))
        .await
        .fails_saying(&["not empty"]);
    keyspace
        .run(&format!("init {trust} {identity} {good}"))
        .await
        .fails_saying(&["no CREATE permission"]);

    rollup_stops_at_a_table_that_it_may_not_make_or_use(
        &keyspace,
        &format!("{trust} {identity} {good}"),
    )
    .await;

    // The certificate does not have this address, so only a name can match.
    let outside = crate::proxies::forward_to_node(port(2)).await;
    let forwarded = format!(
        "serve --nodes {outside} --translate 127.0.0.1={outside} --keyspace {role} {trust} \
         {identity} {good}"
    );
    Service::start(&format!("{forwarded} --tls-name node.test")).await;
    trendgate(&format!(
        "{forwarded} --tls-name other.test --listen 127.0.0.1:0"
    ))
    .await
    .fails_saying(&["--tls-name"]);

    for (flags, cause) in [
        (
            format!("{trust} {identity} {}", login("wrong")),
            "password in --password-file is wrong",
        ),
        (format!("{trust} {identity}"), "give --username"),
        (
            format!("--tls-ca {dir}/other-ca.pem {identity} {good}"),
            "not trusted by the CA in --tls-ca",
        ),
        (
            format!("{trust} {identity} {good} --datacenter elsewhere"),
            "datacenter1",
        ),
    ] {
        keyspace
            .run(&format!("serve --listen 127.0.0.1:0 {flags}"))
            .await
            .fails_saying(&[cause]);
    }
    keyspace
        .run(&format!("init {good}"))
        .await
        .fails_saying(&["--tls-ca"]);
    keyspace
        .run(&format!("init {trust} {good}"))
        .await
        .fails_saying(&["--tls-cert"]);
}

async fn rollup_stops_at_a_table_that_it_may_not_make_or_use(keyspace: &Keyspace, login: &str) {
    let role = &keyspace.name;
    let create = async |table: &str| {
        let mut statements = include_str!("../../schema.cql").split("\n\n");
        let statement = statements.find(|text| text.contains(&format!("telemetry.{table} (")));
        keyspace
            .cql(&statement.unwrap().replace("telemetry.", ""))
            .await;
    };
    for table in ["hourly_rollups", "device_days"] {
        create(table).await;
        keyspace
            .cql(&format!("GRANT MODIFY ON {table} TO {role}"))
            .await;
    }
    let rollup = format!("rollup --incremental {login}");
    keyspace.run(&rollup).await.fails_saying(&[
        "cannot create the table",
        "packed_rollups",
        "trendgate init",
    ]);
    let later = ["packed_rollups", "sealed_days", "rollup_checkpoints"];
    for table in later {
        create(table).await;
    }
    keyspace
        .run(&rollup)
        .await
        .fails_saying(&["no MODIFY permission"]);
    for table in later {
        keyspace
            .cql(&format!("GRANT MODIFY ON {table} TO {role}"))
            .await;
    }
    // The node keeps a role's permissions for a moment.
    eventually("the grants", async || keyspace.run(&rollup).await.is_ok).await;
    assert_eq!(
        keyspace
            .count("hourly_rollups WHERE count = 1 ALLOW FILTERING")
            .await,
        1
    );
}

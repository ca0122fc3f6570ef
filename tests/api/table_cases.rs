//! Table layouts that public projects use. Each is served rightly, or refused for its true cause.

use serde_json::{Value, json};

use crate::harness::*;
use crate::layouts::{inspected, serve_inspected, timeuuid};

const RANGE: &str = "from=2026-01-01&to=2026-12-01";
const DEVICE: &str = "0a1b2c3d-2222-4333-8444-55555555abcd";

/// `into` is the table with its columns, and each row is their values.
async fn table(keyspace: &Keyspace, definition: &str, into: &str, rows: &[String]) {
    keyspace.cql(&format!("CREATE TABLE {definition}")).await;
    keyspace.insert(into, rows.iter().cloned()).await;
}

async fn serve(keyspace: &Keyspace, files: &Files, tables: &[&str]) -> Service {
    let tables: Vec<_> = tables
        .iter()
        .map(|&name| (name.to_owned(), "--rollup"))
        .collect();
    serve_inspected(
        keyspace,
        files,
        &tables,
        &format!("--keyspace {}", keyspace.name),
    )
    .await
}

/// The sum of each line.
async fn sums(api: &Service, table: &str, keys: &str) -> Value {
    let answer = api
        .get(&format!(
            "/v1/tables/{table}/aggregates?{keys}&{RANGE}&step=all&agg=sum"
        ))
        .await;
    list(&answer["series"])
        .iter()
        .map(|line| line["sum"][0].clone())
        .collect()
}

/// Four times on two days of two months, each with its day.
fn times() -> [(i64, String); 4] {
    [
        "2026-10-01 01:00",
        "2026-10-01 23:30",
        "2026-11-30 00:10",
        "2026-11-30 22:00",
    ]
    .map(|time| (at(time), time[..10].to_owned()))
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn a_metric_before_or_after_the_time_names_a_series_everywhere() {
    let keyspace = Keyspace::empty().await;
    let files = Files::new();
    let rows: Vec<String> = times()
        .iter()
        .flat_map(|(time, day)| {
            [("temp", 20), ("hum", 50)]
                .map(|(metric, value)| format!("'d', '{metric}', '{day}', {time}, {value}"))
        })
        .collect();
    for (name, key) in [
        ("a", "device, metric, day, ts"),
        ("b", "(device, day), ts, metric"),
    ] {
        let definition = format!(
            "{name} (device text, metric text, day date, ts timestamp, v double, PRIMARY KEY \
             ({key}))"
        );
        table(
            &keyspace,
            &definition,
            &format!("{name} (device, metric, day, ts, v)"),
            &rows,
        )
        .await;
    }
    keyspace
        .cql(&format!(
            "INSERT INTO a (device, metric, day, ts, v) VALUES ('d', 'temp', '2026-10-01', {}, 1)",
            at("2026-10-01 12:00")
        ))
        .await;
    let raw = serve(&keyspace, &files, &["a", "b"]).await;
    // This row is in the bucket of another day, so a slice would give it out of order.
    keyspace.cql(&format!("INSERT INTO a (device, metric, day, ts, v) VALUES ('d', 'temp', '2026-10-02', {}, 999)", at("2026-10-20"))).await;
    let keys = "key.device=d&key.metric=temp&key.metric=hum";
    assert_eq!(sums(&raw, "a", keys).await, json!([81.0, 200.0]));
    assert_eq!(sums(&raw, "b", keys).await, json!([80.0, 200.0]));
    let sliced = raw
        .get("/v1/tables/a/rows?key.device=d&key.metric=hum&from=2000-01-01&to=2030-01-01")
        .await;
    assert_eq!(
        (list(&sliced["rows"]).len(), &sliced["stats"]["partitions"]),
        (4, &json!(1))
    );
    let csv = raw
        .text(&format!(
            "/v1/tables/b/rows?key.device=d&key.metric=hum&{RANGE}&format=csv"
        ))
        .await;
    assert_eq!(
        (csv.matches("hum").count(), csv.matches("temp").count()),
        (4, 0)
    );

    let config = format!("--config {}", files.path("trendgate.toml"));
    keyspace.run(&format!("rollup {config}")).await.ok();
    let rolled = keyspace.serve(&config).await;
    for (name, temp) in [("a", 81.0), ("b", 80.0)] {
        assert_eq!(sums(&rolled, name, keys).await, json!([temp, 200.0]));
        let plan = rolled.get(&format!("/v1/tables/{name}/aggregates?{keys}&from=2026-10-01&to=2026-11-01&step=1d&explain=true")).await;
        assert!(
            plan["plan"]["segments"].to_string().contains("rollup"),
            "{plan}"
        );
    }
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn typed_columns_and_text_are_one_number() {
    let keyspace = Keyspace::empty().await;
    let files = Files::new();
    let with = |values: [&str; 4]| -> Vec<String> {
        times()
            .iter()
            .zip(values)
            .map(|((time, _), value)| format!("'d', {time}, {value}"))
            .collect()
    };
    let typed = with(["20, null", "21, null", "null, 20.5", "null, 21.5"]);
    table(
        &keyspace,
        "a (id text, ts timestamp, long_v bigint, dbl_v double, PRIMARY KEY (id, ts))",
        "a (id, ts, long_v, dbl_v)",
        &typed,
    )
    .await;
    table(
        &keyspace,
        "b (id text, ts timestamp, value text, PRIMARY KEY (id, ts))",
        "b (id, ts, value)",
        &with(["'7.5'", "' 8.5'", "'error'", "null"]),
    )
    .await;
    let api = serve(&keyspace, &files, &["a", "b"]).await;
    assert_eq!(sums(&api, "a", "key.id=d").await, json!([83.0]));
    let mean = api
        .get(&format!(
            "/v1/tables/b/aggregates?key.id=d&{RANGE}&step=all&agg=mean,count"
        ))
        .await;
    assert_eq!(
        (&mean["series"][0]["mean"], &mean["series"][0]["count"]),
        (&json!([8.0]), &json!([2]))
    );

    let config = |table: &str, field: &str| {
        let text = format!(
            "[tables.t]\nsource = \"{table}\"\nkeys = [{{ name = \"id\", type = \"text\" }}]\ntime \
             = {{ name = \"ts\", type = \"timestamp\" }}\nfields = [{{ name = \"n\", {field} }}]\n"
        );
        format!("--config {}", files.write("typed.toml", text))
    };
    let by_hand = keyspace
        .serve(&config("a", "columns = [\"long_v\", \"dbl_v\"]"))
        .await;
    assert_eq!(sums(&by_hand, "t", "key.id=d").await, json!([83.0]));
    let wrong = format!(
        "serve --listen 127.0.0.1:0 {}",
        config("b", "columns = [\"value\"]")
    );
    keyspace
        .run(&wrong)
        .await
        .fails_saying(&["line 5", "numeric = true"]);
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn what_cannot_be_served_is_refused_or_named() {
    let keyspace = Keyspace::empty().await;
    let parts = [
        "'s', 2026, 11, 2, 8, 1".to_owned(),
        "'s', 2026, 11, 2, 9, 2".to_owned(),
    ];
    table(&keyspace, "parts (station text, year int, month int, day int, hour int, v int, PRIMARY KEY (station, year, month, day, hour))", "parts (station, year, month, day, hour, v)", &parts).await;
    for flags in ["", "--time-unit s", "--time-unit ms --bucket-width none"] {
        keyspace
            .run(&format!("inspect parts {flags}"))
            .await
            .fails_saying(&["the time is kept in parts"]);
    }
    table(
        &keyspace,
        "floats (id text, t float, v int, PRIMARY KEY (id, t))",
        "floats (id, t, v)",
        &["'a', 0.5, 1".to_owned()],
    )
    .await;
    keyspace
        .run("inspect floats")
        .await
        .fails_saying(&["t float"]);

    let mixed: Vec<String> = times()
        .iter()
        .zip(["co2", "temp"].iter().cycle())
        .map(|((time, _), metric)| format!("'a', {time}, '{metric}', 1"))
        .collect();
    table(
        &keyspace,
        "mixed (id text, ts timestamp, metric text, v int, PRIMARY KEY (id, ts))",
        "mixed (id, ts, metric, v)",
        &mixed,
    )
    .await;
    keyspace
        .run("inspect mixed")
        .await
        .fails_saying(&["would mix them", "--not-key metric"]);
    keyspace.run("inspect mixed --not-key metric").await.ok();

    let mut rows: Vec<String> = times()
        .iter()
        .map(|(time, day)| format!("'a', {}, {time}, 1", at(&format!("{}-01", &day[..7]))))
        .collect();
    rows.extend(["2025-03-01", "2025-04-09"].map(|day| format!("'a', 0, {}, 1", at(day))));
    table(
        &keyspace,
        "older (id text, partition bigint, ts bigint, v int, PRIMARY KEY ((id, partition), ts))",
        "older (id, partition, ts, v)",
        &rows,
    )
    .await;
    let told = keyspace.run("inspect older").await.ok();
    let warning = "warning: the sample has 2 rows in bucket 0 of \"partition\", from \
                   2025-03-01T00:00:00.000Z to 2025-04-09";
    assert!(
        told.stderr.contains(warning) && told.stdout.contains("width = \"1mo\""),
        "{}",
        told.stderr
    );
}

/// In the shapes of ThingsBoard's `ts_kv_cf`, Snap's `metrics`, and tables of bike events, cluster
/// metrics, daily events and daily values.
#[tokio::test]
#[ignore = "needs Cassandra"]
async fn public_layouts_are_served() {
    let keyspace = Keyspace::empty().await;
    let files = Files::new();
    type Values = fn(i64, &str, i64) -> String;
    let layouts: [(&str, &str, &str, Values); 6] = [
        (
            "entity_type text, entity_id timeuuid, key text, partition bigint, ts bigint, bool_v \
             boolean, str_v text, long_v bigint, dbl_v double, PRIMARY KEY ((entity_type, \
             entity_id, key, partition), ts)",
            "entity_type, entity_id, key, partition, ts, long_v, dbl_v",
            "key.entity_type=DEVICE&key.entity_id=13814000-1DD2-11B2-8007-010101010101&key.key=t",
            |time, day, n| {
                format!(
                    "'DEVICE', {}, 't', {}, {time}, {}",
                    timeuuid(0, 0),
                    at(&format!("{}-01", &day[..7])),
                    if n % 2 == 0 {
                        format!("{n}, null")
                    } else {
                        format!("null, {n}")
                    }
                )
            },
        ),
        (
            "ns text, ver int, host text, time timestamp, valtype text, doubleval double, boolval \
             boolean, strval text, tags map<text, text>, PRIMARY KEY ((ns, ver, host), time)",
            "ns, ver, host, time, valtype, doubleval",
            "key.ns=load&key.ver=1&key.host=h&field=doubleval",
            |time, _, n| format!("'load', 1, 'h', {time}, 'doubleval', {n}"),
        ),
        (
            "year int, source text, event_timestamp bigint, event_id uuid, bikes int, PRIMARY KEY \
             ((year, source), event_timestamp, event_id)",
            "year, source, event_timestamp, event_id, bikes",
            "key.source=s",
            |time, _, n| format!("2026, 's', {time}, uuid(), {n}"),
        ),
        (
            "cluster_id uuid, metric_id text, created bigint, value double, PRIMARY KEY \
             ((cluster_id, metric_id), created)",
            "cluster_id, metric_id, created, value",
            "key.cluster_id=0A1B2C3D-2222-4333-8444-55555555ABCD&key.metric_id=m",
            |time, _, n| format!("{DEVICE}, 'm', {time}, {n}"),
        ),
        (
            "bucket text, id timeuuid, n int, PRIMARY KEY (bucket, id)",
            "bucket, id, n",
            "",
            |time, day, n| format!("'{day}', {}, {n}", timeuuid(time, n)),
        ),
        (
            "station text, day date, rain float, PRIMARY KEY (station, day)",
            "station, day, rain",
            "key.station=s",
            |_, _, n| format!("'s', '2026-10-0{n}', {n}"),
        ),
    ];
    for (index, (definition, columns, _, values)) in layouts.iter().enumerate() {
        let rows: Vec<String> = times()
            .iter()
            .zip(1..)
            .map(|((time, day), n)| values(*time, day, n))
            .collect();
        table(
            &keyspace,
            &format!("t{index} ({definition})"),
            &format!("t{index} ({columns})"),
            &rows,
        )
        .await;
    }
    let api = serve(&keyspace, &files, &["t0", "t1", "t2", "t3", "t4", "t5"]).await;
    for (index, (definition, _, keys, _)) in layouts.iter().enumerate() {
        assert_eq!(
            sums(&api, &format!("t{index}"), keys).await,
            json!([10.0]),
            "{definition}"
        );
    }
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn a_uuid_is_one_series_in_any_case_and_a_vehicle_goes_by_its_name() {
    let keyspace = Keyspace::initialised().await;
    let files = Files::new();
    keyspace
        .cql(
            "CREATE TABLE r (s uuid, p uuid, day date, ts timestamp, v double, PRIMARY KEY \
                  (s, p, day, ts))",
        )
        .await;
    keyspace
        .cql("CREATE TABLE l (s uuid, p uuid, ts timestamp, v double, PRIMARY KEY (s, p))")
        .await;
    let upper = DEVICE.to_uppercase();
    let (site, point) = (
        "{ name = \"s\", type = \"uuid\" }",
        "{ name = \"p\", type = \"uuid\" }",
    );
    let time = "time = { name = \"ts\", type = \"timestamp\" }";
    let tables = format!(
        "[tables.r]\nsource = \"r\"\nserves = \"sites\"\nrollup = true\nkeys = [{site}, \
         {point}]\n{time}\nbucket = {{ width = \"1d\", columns = [{{ name = \"day\", type = \
         \"date\" }}] }}\nfields = [{{ name = \"v\", type = \"double\", role = \"value\" \
         }}]\n[latest]\nsource = \"l\"\nsite = {site}\npoint = {point}\n{time}\nvalue = {{ name = \
         \"v\", type = \"double\" }}\n"
    );
    let key = "secret";
    let hash = hex::encode(<sha2::Sha256 as sha2::Digest>::digest(key));
    let scoped = format!(
        "{tables}[[keys]]\nsha256 = \"{hash}\"\nsites = [\"{upper}\"]\ndevices = [\"van-1\"]\n"
    );
    let config = format!("--config {}", files.write("scoped.toml", scoped));
    let readings = files.write(
        "r.csv",
        format!(
            "site,point_id,ts,value\n{DEVICE},{DEVICE},2026-11-02,1\n{upper},{upper},2026-11-03,2\n"
        ),
    );
    keyspace
        .run(&format!("load readings {readings} --site {upper} {config}"))
        .await
        .ok();
    keyspace
        .run(&format!(
            "load events {}",
            files.write("e.csv", "vehicle,ts,speed\nvan-1,2026-11-02,7\n")
        ))
        .await
        .ok();
    let rollup = keyspace
        .run(&format!("rollup --site {upper} {config}"))
        .await
        .ok();
    assert!(!rollup.stderr.contains("has no rows"), "{}", rollup.stderr);

    let api = keyspace.serve(&config).await;
    let get = async |path: String| {
        let answer = api.request(&path).bearer_auth(key).send().await.unwrap();
        serde_json::from_str::<Value>(&answer.text().await.unwrap()).unwrap()
    };
    for choice in [
        format!("point={upper}&point={DEVICE}"),
        "match=0A1B*".to_owned(),
    ] {
        let answer = get(format!(
            "/v1/sites/{upper}/aggregates?{choice}&from=2026-11&to=2026-12&step=all&agg=sum"
        ))
        .await;
        assert_eq!(
            answer["series"],
            json!([{"name": DEVICE, "sum": [3.0], "status": ["partial"]}])
        );
        assert_eq!(
            pluck(
                &get(format!("/v1/sites/{upper}/latest?{choice}")).await["points"],
                "value"
            ),
            json!([2.0])
        );
    }
    let events = get(format!(
        "/v1/tables/device_events/rows?key.device_id=van-1&{RANGE}"
    ))
    .await;
    assert_eq!(pluck(&events["rows"], "speed"), json!([7.0]));
    let other = get(format!(
        "/v1/tables/device_events/rows?key.device_id=van-2&{RANGE}"
    ))
    .await;
    assert_eq!(other["status"], 403);
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn rows_in_a_neighbouring_partition_are_read_and_rolled_up() {
    let (keyspace, files) = (Keyspace::empty().await, Files::new());
    // The reading of 23:59:59 arrives on the next day. On the 2nd it was written twice, and it is all that the 4th has.
    let arrivals = [
        ("01 00:00:30", "01"),
        ("01 23:30", "01"),
        ("01 23:59:59", "02"),
        ("02 00:10", "02"),
        ("02 23:59:58", "02"),
        ("02 23:59:58", "03"),
        ("03 12:00", "03"),
        ("04 23:59:59", "05"),
        ("05 06:00", "05"),
    ];
    let rows = arrivals.map(|(time, day)| {
        format!(
            "'d', '2026-10-{day}', {}, 1",
            at(&format!("2026-10-{time}"))
        )
    });
    table(&keyspace, "late (id text, day date, ts timestamp, v double, PRIMARY KEY ((id, day), ts)) WITH CLUSTERING ORDER BY (ts DESC)", "late (id, day, ts, v)", &rows).await;
    let weeks = [
        ("2025-12-22", 2025, 52),
        ("2025-12-28 23:59", 2025, 52),
        ("2025-12-29", 2025, 1),
        ("2026-01-01", 2026, 1),
        ("2026-01-04 23:59", 2026, 1),
        ("2026-01-05", 2026, 2),
        ("2026-12-31", 2026, 53),
        ("2027-01-01", 2027, 53),
    ];
    let rows = weeks.map(|(time, year, week)| format!("'d', {year}, {week}, {}, 1", at(time)));
    table(&keyspace, "weeks (id text, year int, week int, ts timestamp, v double, PRIMARY KEY ((id, year, week), ts))", "weeks (id, year, week, ts, v)", &rows).await;
    let config = inspected(
        &keyspace,
        &files,
        &["late", "weeks"].map(|name| (name.to_owned(), "--rollup")),
    )
    .await;
    keyspace.run(&format!("rollup {config}")).await.ok();
    let api = keyspace.serve(&config).await;
    for source in ["auto", "raw"] {
        let counts = async |table: &str, range: &str| {
            api.get(&format!(
                "/v1/tables/{table}/aggregates?key.id=d&{range}&agg=count&source={source}"
            ))
            .await["series"][0]["count"]
                .clone()
        };
        assert_eq!(
            counts("late", "from=2026-10-01&to=2026-10-06&step=1d").await,
            json!([3, 2, 1, 1, 1])
        );
        assert_eq!(
            counts("weeks", "from=2025-01-01&to=2027-01-02&step=1y").await,
            json!([3, 4, 1])
        );
    }
    assert_eq!(
        api.all_rows(
            "/v1/tables/late/rows?key.id=d&from=2026-10-01&to=2026-10-06",
            2
        )
        .await
        .len(),
        8
    );

    keyspace
        .insert(
            "late (id, day, ts, v)",
            [format!("'e', '2026-10-09', {}, 1", at("2026-10-01"))],
        )
        .await;
    let said = keyspace.run(&format!("rollup {config}")).await.ok().stderr;
    assert!(
        said.contains(
            r#"wrong bucket, where no chart finds them, such as that of "e" at 2026-10-01"#
        ),
        "{said}"
    );
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn an_address_is_a_key_and_a_double_is_a_time() {
    let (keyspace, files) = (Keyspace::empty().await, Files::new());
    let second = at("2026-10-01 12:00") / SECOND;
    let rows = ["122", "1229", "123", "1234", "124"]
        .map(|fraction| format!("'2001:db8::1', {second}.{fraction}, 0.{fraction}"));
    table(
        &keyspace,
        "hosts (host inet, ts double, v double, PRIMARY KEY (host, ts))",
        "hosts (host, ts, v)",
        &rows,
    )
    .await;
    let api = serve(&keyspace, &files, &["hosts"]).await;
    let rows = api.all_rows(&format!("/v1/tables/hosts/rows?key.host=2001:DB8:0::1&from={second}123&to={second}124&order=asc"), 1).await;
    assert_eq!(pluck(&json!(rows), "v"), json!([0.123, 0.1234]));
    assert_eq!(
        [&rows[0]["host"], &rows[0]["ts"]],
        ["2001:db8::1", "2026-10-01T12:00:00.123Z"]
    );
    assert_eq!(
        api.answer("/v1/tables/hosts/rows?key.host=nowhere").await.0,
        400
    );
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn inspect_suggests_a_zone_that_fits_and_refuses_to_mix_properties() {
    let keyspace = Keyspace::empty().await;
    let times = ["2026-01-10 00:00", "2026-01-10 23:00", "2026-01-11 00:30"];
    let rows = times.map(|local| format!("'d', '{}', {}, 1", &local[..10], at(local) + 8 * HOUR));
    table(
        &keyspace,
        "west (id text, day date, ts timestamp, v double, PRIMARY KEY ((id, day), ts))",
        "west (id, day, ts, v)",
        &rows,
    )
    .await;
    keyspace
        .run(&format!("inspect {}.west", keyspace.name))
        .await
        .fails_saying(&["UTC-8 (such as America/"]);
    let rows = [("temp", 1), ("pressure", 2)].map(|(property, hour)| {
        format!("'d', {}, '{property}', 1", at("2026-01-10") + hour * HOUR)
    });
    table(
        &keyspace,
        "mixed (name text, ts timestamp, property text, value double, PRIMARY KEY (name, ts))",
        "mixed (name, ts, property, value)",
        &rows,
    )
    .await;
    keyspace
        .run(&format!("inspect {}.mixed", keyspace.name))
        .await
        .fails_saying(&["property", "trends would mix them"]);
}

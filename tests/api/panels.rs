//! What a dashboard's panels ask for, of the built-in tables and of one's own.

use reqwest::header::{CACHE_CONTROL, CONTENT_TYPE, ETAG, IF_NONE_MATCH};
use serde_json::{Value, json};

use crate::harness::*;
use crate::layouts::{inspected, serve_inspected};
use crate::live::Events;

const UNIT: &str = "key.tenant=acme&key.unit=1";
const MARCH: &str = "from=2026-03-01&to=2026-03-03";

/// One unit last reported in March, one reports now, and one has only a row of the future.
async fn heat_pumps(keyspace: &Keyspace, files: &Files) -> Service {
    keyspace.cql("CREATE TABLE pumps (tenant text, unit int, day date, ts timestamp, mode text, flow double, rating int static, PRIMARY KEY ((tenant, unit, day), ts))").await;
    let rows = [
        ("acme", 1, at("2026-02-28 22:00"), "off", 20),
        ("acme", 1, at("2026-03-01 06:00"), "Heat", 41),
        ("acme", 1, at("2026-03-01 07:00"), "Heat", 45),
        ("acme", 1, at("2026-03-01 09:30"), "defrost", 10),
        ("acme", 1, at("2026-03-01 09:31"), "Heat", 38),
        ("acme", 1, at("2026-03-02 03:00"), "off", 22),
        ("acme", 1, now() + 400 * DAY, "Heat", 99),
        ("acme", 2, at("2026-03-01 12:00"), "off", 19),
        ("acme", 2, now() - MINUTE, "Heat", 50),
        ("acme", 10, now() + 9 * DAY, "off", 1),
        ("brix", 1, at("2026-03-01 23:59"), "off", 18),
    ];
    let rows = rows.map(|(tenant, unit, time, mode, flow)| {
        format!(
            "'{tenant}', {unit}, '{}', {time}, '{mode}', {flow}, 12",
            &iso(time)[..10]
        )
    });
    keyspace
        .insert("pumps (tenant, unit, day, ts, mode, flow, rating)", rows)
        .await;
    serve_inspected(
        keyspace,
        files,
        &[("pumps".to_owned(), "--rollup")],
        &format!("--keyspace {}", keyspace.name),
    )
    .await
}

fn span(from: &str, to: &str, value: &str) -> Value {
    json!({"from": at(from), "to": at(to), "value": value})
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn a_text_state_is_drawn_and_counted() {
    let (keyspace, files) = (Keyspace::empty().await, Files::new());
    let api = heat_pumps(&keyspace, &files).await;
    let line = async |route: &str, query: &str| {
        api.get(&format!("/v1/tables/pumps/{route}?{UNIT}&{MARCH}&{query}"))
            .await["series"][0]
            .clone()
    };
    assert_eq!(
        line("states", "").await["spans"],
        json!([
            span("2026-03-01", "2026-03-01 06:00", "off"),
            span("2026-03-01 06:00", "2026-03-01 09:30", "Heat"),
            span("2026-03-01 09:30", "2026-03-01 09:31", "defrost"),
            span("2026-03-01 09:31", "2026-03-02 03:00", "Heat"),
            span("2026-03-02 03:00", "2026-03-03", "off"),
        ])
    );
    let days = line("aggregates", "step=1d&agg=hours_in:Heat,count,first,last").await;
    assert_close(&days["hours_in:Heat"], json!([18.0 - 1.0 / 60.0, 3]));
    assert_eq!(
        [&days["count"], &days["first"], &days["last"]],
        [
            &json!([4, 1]),
            &json!(["Heat", "off"]),
            &json!(["Heat", "off"])
        ]
    );
    let misspelled = api
        .get(&format!(
            "/v1/tables/pumps/aggregates?{UNIT}&{MARCH}&agg=hours_in:heat"
        ))
        .await;
    assert_hint(&misspelled, "Heat");
    let file = api
        .text(&format!(
            "/v1/tables/pumps/aggregates?{UNIT}&{MARCH}&field=mode&step=all&agg=last&format=csv"
        ))
        .await;
    assert!(file.lines().nth(1).unwrap().contains(",off,"), "{file}");

    let flows = line(
        "aggregates",
        "field=flow&step=1d&agg=histogram:20:45:5,max&compare=-1d",
    )
    .await;
    assert_eq!(
        flows["histogram:20:45:5"],
        json!([[1, 0, 0, 0, 1, 1, 1], [0, 1, 0, 0, 0, 0, 0]])
    );
    assert_close(&flows["max@-1d"], json!([20, 45]));

    let trend = api
        .get(&format!("/v1/tables/pumps/trend?{UNIT}&{MARCH}"))
        .await;
    assert_eq!(
        pluck(&trend["series"], "name"),
        json!(["acme/1:flow"]),
        "a static column has no history"
    );
    for query in [
        "field=mode&agg=mean",
        "field=rating",
        "agg=histogram:5:1:3",
        "step=1h&width=9",
        "step=1w&compare=-1d",
        "field=mode&agg=last&combine=sum",
    ] {
        assert_eq!(
            api.answer(&format!(
                "/v1/tables/pumps/aggregates?{UNIT}&{MARCH}&{query}"
            ))
            .await
            .0,
            400,
            "{query}"
        );
    }
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn a_table_lists_its_series_and_their_newest_rows() {
    let (keyspace, files) = (Keyspace::empty().await, Files::new());
    let api = heat_pumps(&keyspace, &files).await;
    let all = api.get("/v1/tables/pumps/series").await;
    assert_eq!(
        pluck(&all["series"], "tenant"),
        json!(["acme", "acme", "acme", "brix"])
    );
    let first = api.get("/v1/tables/pumps/series?limit=3").await;
    let rest = api
        .get(&format!(
            "/v1/tables/pumps/series?limit=3&cursor={}",
            first["next_cursor"].as_str().unwrap()
        ))
        .await;
    assert_eq!(
        [&list(&first["series"])[..], list(&rest["series"])].concat(),
        *list(&all["series"])
    );
    assert_eq!(
        (&rest["series"], &rest["next_cursor"]),
        (&json!([{"tenant": "brix", "unit": 1}]), &Value::Null)
    );
    assert_eq!(
        api.answer("/v1/tables/pumps/series?cursor=x").await.1["code"],
        "bad_cursor"
    );

    let flows = async |query: &str| {
        pluck(
            &api.get(&format!("/v1/tables/pumps/latest?{query}")).await["rows"],
            "flow",
        )
    };
    assert_close(&flows("").await, json!([22, 50, 18]));
    assert_close(&flows("key.unit=1").await, json!([22, 18]));
    // The walk that is shared does not know this partition.
    let time = now() - SECOND;
    keyspace
        .insert(
            "pumps (tenant, unit, day, ts, flow)",
            [format!("'brix', 1, '{}', {time}, 33", &iso(time)[..10])],
        )
        .await;
    eventually("the new row", async || {
        is_close(&flows("keys[tenant]=brix").await, &json!([33]), 1.0)
    })
    .await;
    let file = api
        .text("/v1/tables/pumps/latest?field=mode&key.unit=1&key.tenant=acme&format=csv")
        .await;
    assert_eq!(
        Vec::from_iter(file.lines()),
        ["tenant,unit,ts,mode", "acme,1,2026-03-02T03:00:00.000Z,off"]
    );
}

async fn the_latest_values_of_several_sites_come_together(store: Store) {
    let time = now() - MINUTE;
    let readings =
        format!("site,point_id,ts,value\nB,p,{time},1\nA,q,{time},2\nA,p,{time},3\nC,q,{time},4\n");
    let fixture = Fixture::new(store, &[&readings]).await;
    let api = fixture.serve("").await;
    for (query, sites, values) in [
        ("site=*", json!(["A", "A", "B", "C"]), json!([3, 2, 1, 4])),
        (
            "site=C&site=A&site=none&point=q",
            json!(["A", "C"]),
            json!([2, 4]),
        ),
        ("site=?&match=p*&at=now", json!(["A", "B"]), json!([3, 1])),
    ] {
        let answer = api.get(&format!("/v1/latest?{query}")).await;
        assert_eq!(pluck(&answer["points"], "site"), sites, "{query}");
        assert_close(&pluck(&answer["points"], "value"), values);
    }
    assert!(
        api.text("/v1/latest?site=B&format=csv")
            .await
            .starts_with("site,point_id,ts,value")
    );
    assert_eq!(api.answer("/v1/latest").await.0, 400);
}
on_both_stores!(the_latest_values_of_several_sites_come_together);

async fn many_sparklines_with_long_names_come_by_post(store: Store) {
    let names = Vec::from_iter((0..201).map(|number| format!("{number:x>400}")));
    let rows = String::from_iter(
        names
            .iter()
            .enumerate()
            .map(|(value, name)| format!("HQ,{name},2026-03-01T12:00:00Z,{value}\n")),
    );
    let fixture = Fixture::new(store, &[&format!("site,point_id,ts,value\n{rows}")]).await;
    let api = fixture.serve("").await;
    let post = async |query: &str, media_type: &str| {
        let client = reqwest::Client::builder().no_proxy().build().unwrap();
        let form = String::from_iter(names.iter().map(|name| format!("&point={name}")));
        let request = client.post(format!("{}/v1/sites/HQ/{query}&{MARCH}", api.url));
        request
            .header(CONTENT_TYPE, media_type)
            .body(form)
            .send()
            .await
            .unwrap()
            .json_body()
            .await
    };
    let form = "application/x-www-form-urlencoded";
    let trends = post("trend?width=50", form).await;
    assert_close(
        &pluck(&trends["series"], "value"),
        (0..201).map(|value| json!([value])).collect(),
    );
    let windows = post("aggregates?width=48&agg=auto", form).await;
    assert_eq!(
        (&windows["step"], list(&windows["series"]).len()),
        (&json!("1h"), 201)
    );
    assert_eq!(
        post("trend?width=1000", form).await["code"],
        "limit_exceeded"
    );
    assert_eq!(
        post("trend?width=50", "application/json").await["code"],
        "bad_parameter"
    );
}
on_both_stores!(many_sparklines_with_long_names_come_by_post);

#[tokio::test]
async fn a_frontend_may_keep_answers_zoom_finely_and_trace_its_requests() {
    let fixture = Fixture::new(
        Store::Embedded,
        &["site,point_id,ts,value\nHQ,p,2026-03-01T12:00:00Z,1\n"],
    )
    .await;
    let api = fixture.serve("--closed-max-age 1h").await;
    let closed = format!("/v1/sites/HQ/trend?point=p&{MARCH}");
    let first = api.send(&closed).await;
    assert_eq!(first.headers()[CACHE_CONTROL], "max-age=3600");
    let if_changed = async |path: &str| {
        api.request(path)
            .header(IF_NONE_MATCH, &first.headers()[ETAG])
            .send()
            .await
            .unwrap()
            .status()
    };
    assert_eq!(if_changed(&closed).await, 304);
    assert_eq!(if_changed(&closed.replace("=p", "=q")).await, 200);
    for open in [
        "from=2026-03-01",
        "from=now-9d&to=now-8d",
        &format!("{MARCH}&partial=true"),
    ] {
        let response = api
            .send(&format!("/v1/sites/HQ/trend?point=p&{open}"))
            .await;
        assert_eq!(response.headers()[CACHE_CONTROL], "no-cache", "{open}");
    }

    let zoomed = api
        .get(&format!(
            "/v1/sites/HQ/trend?point=p&from={}.75&to=2026-03-02",
            at("2026-03-01")
        ))
        .await;
    assert_eq!(zoomed["from"], iso(at("2026-03-01")));

    let trace = "0af7651916cd43dd8448eb211c80319c";
    api.request("/v1/sites")
        .header("traceparent", format!("00-{trace}-00f067aa0ba902b7-01"))
        .send()
        .await
        .unwrap();
    eventually("the trace's id in the log", async || {
        api.log().contains(trace)
    })
    .await;
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn values_inside_maps_udts_and_tuples_reach_every_panel() {
    let (keyspace, files) = (Keyspace::empty().await, Files::new());
    keyspace
        .cql("CREATE TYPE place (lat double, lon double, label text)")
        .await;
    keyspace.cql("CREATE TABLE rooms (tenant text, room text, day date, ts timestamp, mode text, metrics map<text, double>, pos place, pair tuple<int, text>, PRIMARY KEY ((tenant, room, day), ts)) WITH default_time_to_live = 86400").await;
    let row = |time: i64, mode: &str, metrics: &str| {
        format!(
            "'acme', 'r1', '{}', {time}, '{mode}', {{{metrics}}}, {{lat: 47.5, label: 'roof'}}, (7, 'x')",
            &iso(time)[..10]
        )
    };
    let into = "rooms (tenant, room, day, ts, mode, metrics, pos, pair)";
    // Each of two days has a reading a minute, which counts up from 400. Every other has the dust too.
    let dust = |minute: i64| if minute % 2 == 0 { ", 'pm2.5': 3" } else { "" };
    keyspace
        .insert(
            into,
            (0..2_880).map(|minute| {
                row(
                    at("2026-03-01") + minute * MINUTE,
                    if minute < 600 { "off" } else { "heat" },
                    &format!("'co2': {}{}", 400 + minute, dust(minute)),
                )
            }),
        )
        .await;
    let tables = [("rooms".to_owned(), "--rollup")];
    let config = inspected(&keyspace, &files, &tables).await;
    assert!(
        keyspace
            .run(&format!("rollup {config}"))
            .await
            .ok()
            .stderr
            .contains("2 days sealed")
    );
    let archived = keyspace
        .run(&format!("archive {} {config}", files.path("lake")))
        .await
        .ok()
        .stderr;
    assert!(
        archived.contains(r#"["metrics.*", "pos.lon"]"#) && archived.contains("2880 rows"),
        "{archived}"
    );
    let api = keyspace.serve(&format!("{config} --poll 100ms")).await;
    let room = "key.tenant=acme&key.room=r1";
    for source in ["auto", "raw"] {
        let line = async |route: &str, query: &str| {
            api.get(&format!(
                "/v1/tables/rooms/{route}?{room}&{MARCH}&source={source}&{query}"
            ))
            .await["series"][0]
                .clone()
        };
        let days = line(
            "aggregates",
            "field=metrics.co2&step=1d&agg=mean&compare=-1d",
        )
        .await;
        assert_close(
            &json!([days["mean"], days["mean@-1d"]]),
            json!([[1119.5, 2559.5], [null, 1119.5]]),
        );
        assert_eq!(
            line(
                "aggregates",
                "field=metrics.co2&step=all&agg=histogram:500:700:2"
            )
            .await["histogram:500:700:2"],
            json!([[100, 100, 100, 2580]])
        );
        assert_eq!(
            line("aggregates", "field=metrics.pm2.5&step=all&agg=count").await["count"],
            json!([1440])
        );
        assert_close(
            list(&line("trend", "field=metrics.co2&width=500").await["value"])
                .last()
                .unwrap(),
            json!(3279),
        );
        assert_eq!(
            line("states", "field=mode").await["spans"],
            json!([
                span("2026-03-01", "2026-03-01 10:00", "off"),
                span("2026-03-01 10:00", "2026-03-03", "heat")
            ])
        );
        assert_eq!(
            line("states", "field=pos.label").await["spans"][0]["value"],
            "roof"
        );
    }
    let latest = api.get("/v1/tables/rooms/latest").await["rows"].clone();
    assert_eq!(
        latest,
        json!([{"tenant": "acme", "room": "r1", "ts": "2026-03-02T23:59:00.000Z", "mode": "heat", "metrics.co2": 3279.0, "metrics.pm2.5": null, "pair.0": 7, "pair.1": "x", "pos.label": "roof", "pos.lat": 47.5}])
    );
    let mut events = Events::open(&api, "/v1/stream?table=rooms&key.tenant=acme&rows=all").await;
    assert_eq!(events.next().await.unwrap().1["rows"], latest);
    keyspace
        .insert(into, [row(now(), "cool", "'co2': 555")])
        .await;
    assert_eq!(
        events.next().await.unwrap().1["rows"][0]["metrics.co2"],
        555.0
    );
}

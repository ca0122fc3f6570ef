//! The cookbook, and the edges of the stages. `tests/python/test_real_reports.py` checks the
//! figures.

use serde_json::json;

use crate::harness::*;

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn every_report_of_the_cookbook_is_one_request_as_json_and_as_csv() {
    let api = serve_sample().await;
    let examples = include_str!("../../docs/reports.md").lines();
    let paths: Vec<&str> = examples
        .filter_map(|line| {
            line.strip_prefix("curl 'http://127.0.0.1:8080")?
                .strip_suffix('\'')
        })
        .collect();
    assert!(paths.len() >= 17, "{paths:?}");
    for path in paths {
        let answer = api.get(path).await;
        let mut lists = ["series", "rows", "trips", "visits", "devices"].into_iter();
        let items = lists.find_map(|name| answer[name].as_array()).unwrap();
        let windows = ["ts", "slots"]
            .into_iter()
            .find_map(|name| answer[name].as_array());
        let text = api.text(&format!("{path}&format=csv&times=local")).await;
        let records: Vec<_> = csv::Reader::from_reader(text.as_bytes())
            .records()
            .map(Result::unwrap)
            .collect();
        assert_eq!(
            records.len(),
            items.len() * windows.map_or(1, Vec::len),
            "{path}"
        );
        let has_a_figure = |record: &csv::StringRecord| {
            record
                .iter()
                .skip(2)
                .any(|cell| cell.parse::<f64>().is_ok_and(|number| number > 0.0))
        };
        assert!(records.iter().any(has_a_figure), "{path}: {text}");
    }
}

const METERS: &str = "site,point_id,ts,value
HQ,a,2026-10-01 00:00,0\nHQ,a,2026-10-02 00:00,10\nHQ,a,2026-10-03 00:00,30
HQ,b,2026-10-01 00:00,0\nHQ,b,2026-10-02 00:00,5
HQ,c,2026-10-01 00:00,0\nHQ,c,2026-10-02 00:00,1\nHQ,c,2026-10-03 00:00,2
HQ,t,2026-10-01 00:00,20\n";
const CATALOG: &str = "point,unit,floor\n?,kWh,\na,,1\nb,,1\nt,°C,1\n";
const DAYS: &str = "/v1/sites/HQ/aggregates?from=2026-10-01&to=2026-10-03";

async fn with_meters(store: Store, flags: &str) -> Service {
    let fixture = Fixture::new(store, &[METERS]).await;
    fixture
        .serve(&format!(
            "--points {} {flags}",
            fixture.files.write("points.csv", CATALOG)
        ))
        .await
}

async fn a_total_that_lacks_a_member_does_not_look_complete(store: Store) {
    let api = with_meters(store, "--max-series 2").await;
    let path = format!("{DAYS}&step=1d&label.unit=kWh&agg=increase&combine=sum&by=floor");
    let answer = api.get(&path).await;
    assert_eq!(
        answer["series"],
        json!([
            {"name": "(none)", "unit": "kWh", "units": {"increase": "kWh"}, "increase": [1.0, 1.0],
             "status": ["measured", "measured"], "members": [1, 1], "members_measured": [1, 1], "members_total": 1},
            {"name": "1", "unit": "kWh", "labels": {"floor": "1"}, "units": {"increase": "kWh"}, "increase": [15.0, 20.0],
             "status": ["measured", "partial"], "members": [2, 1], "members_measured": [2, 1], "members_total": 2},
        ])
    );
    assert_hint(&answer, "lack members, such as \"b\"");
    assert_hint(&answer, "missing from \"c\"");
    let file = api.send(&format!("{path}&format=csv")).await;
    assert!(
        file.headers()["trendgate-hint"]
            .to_str()
            .unwrap()
            .contains("lack members")
    );
    let text = file.text().await.unwrap();
    assert!(text.starts_with(
        "name,ts,increase,members,members_total,unit,period,status,title,members_measured\n"
    ));
    assert!(
        text.ends_with("1,2026-10-02T00:00:00.000Z,20.0,1,2,kWh,2026-10-02,partial,,1\n"),
        "{text}"
    );

    let ranked = api
        .get(&format!("{DAYS}&step=all&match=*&agg=stddev&top=9"))
        .await;
    assert_eq!(pluck(&ranked["series"], "name"), json!(["a", "b", "c"]));
    assert_hint(&ranked, "no value to rank \"t\"");
    assert_hint(&ranked, "different units");
    let groups = api
        .get(&format!(
            "{DAYS}&step=all&label.unit=kWh&agg=increase&combine=sum&by=floor&bottom=1"
        ))
        .await;
    assert_eq!(pluck(&groups["series"], "name"), json!(["(none)"]));
}

async fn a_meter_that_stops_within_a_window_is_named(store: Store) {
    let hours = |point: &str, count: i64| -> String {
        (0..=count)
            .map(|hour| format!("HQ,{point},{},{hour}\n", at("2026-10-01") + hour * HOUR))
            .collect()
    };
    let fixture = Fixture::new(
        store,
        &[&format!(
            "site,point_id,ts,value\n{}{}",
            hours("whole", 48),
            hours("dead", 30)
        )],
    )
    .await;
    let api = fixture.serve_rolled_up("", "").await;
    let answer = api
        .get(&format!("{DAYS}&step=all&match=*&agg=increase&combine=sum"))
        .await;
    assert_eq!(answer["series"][0]["increase"], json!([78.0]));
    assert_hint(&answer, "of \"dead\" start late or stop early");
    // It dies at 06:00, between two spans that count.
    for stages in ["combine=sum&during=08:00-18:00", "bottom=1", "combine=mean"] {
        let answer = api
            .get(&format!("{DAYS}&step=all&match=*&agg=increase&{stages}"))
            .await;
        assert_hint(&answer, "of \"dead\" start late or stop early");
    }
    let sound = api
        .get(&format!(
            "{DAYS}&step=all&point=whole&agg=increase&top=1&during=08:00-18:00"
        ))
        .await;
    assert!(sound["hint"].is_null(), "{sound}");

    let of_days =
        "/v1/sites/HQ/aggregates?point=whole&to=2026-10-03&step=all&of=increase:1d&agg=min";
    let whole_days = api.get(&format!("{of_days}&from=2026-10-01")).await;
    assert_eq!(
        json!([whole_days["series"][0]["min"], whole_days["hint"]]),
        json!([[24.0], null])
    );
    assert_hint(
        &api.get(&format!("{of_days}&from=2026-10-01T12:00")).await,
        "cuts a window of of=",
    );
}

async fn hours_beyond_a_threshold_are_those_that_a_person_would_count(store: Store) {
    let quarters: String = (0..24)
        .map(|quarter| format!("HQ,co2,{},1200\n", at("2026-10-01") + quarter * 15 * MINUTE))
        .collect();
    let readings = format!("site,point_id,ts,value\n{quarters}");
    let events = "device_id,ts,fuel_pct\nvan,2026-10-01 00:00,21.1\nvan,2026-10-01 00:30,21.1\nvan,2026-10-01 01:00,21.2\n";
    let fixture = Fixture::new(store, &[&readings, events]).await;
    let api = fixture.serve_rolled_up("", "").await;
    let of_dead_sensor = format!("{DAYS}&step=all&point=co2&agg=hours_above:1000");
    let held_by_rhythm = api.get(&of_dead_sensor).await;
    assert_eq!(
        held_by_rhythm["series"][0]["hours_above:1000"],
        json!([6.75])
    );
    assert_hint(
        &api.get(&format!("{of_dead_sensor}&hold=24h")).await,
        "readings of \"co2\" stop",
    );
    let briefly_held = api.get(&format!("{of_dead_sensor}&hold=15m")).await;
    assert_eq!(briefly_held["series"][0]["hours_above:1000"], json!([6.0]));

    for source in ["auto", "raw"] {
        let path = format!(
            "/v1/devices/van/aggregates?field=fuel_pct&from=2026-10-01&to=2026-10-01T02:00&step=all&agg=hours_above:21.1&source={source}"
        );
        assert_eq!(
            api.get(&path).await["series"][0]["hours_above:21.1"],
            json!([1.0])
        );
    }
}
on_both_stores!(
    a_total_that_lacks_a_member_does_not_look_complete,
    a_meter_that_stops_within_a_window_is_named,
    hours_beyond_a_threshold_are_those_that_a_person_would_count
);

#[tokio::test]
async fn a_combination_without_a_meaning_says_why() {
    let api = with_meters(Store::Embedded, "--max-report-series 3 --max-series 2").await;
    let refusal = async |path: &str| {
        let (status, problem) = api.answer(path).await;
        assert_eq!(status, 400, "{path}: {problem}");
        problem["detail"].as_str().unwrap().to_owned()
    };
    for (query, words) in [
        ("point=a&point=t&combine=sum", "Mixed units"),
        ("point=a&by=floor", "goes with combine="),
        ("point=a&combine=sum&by=wing", "none of the chosen"),
        ("point=a&top=1", "step=all"),
        ("point=a&step=all&top=1&bottom=1", "not both"),
        ("point=a&step=1mo&fold=week", "needs a step"),
        ("point=a&step=all&fold=day", "needs a step"),
        ("point=a&fold=day&fill=previous", "fill="),
        ("point=a&of=rate", "such as rate:15m"),
        ("point=a&of=mean:1d&step=1h", "within one window"),
        ("point=a&of=mean:1w&step=1mo", "within one window"),
        (
            "point=a&of=mean:1h&step=1d&agg=increase",
            "no meter's readings",
        ),
        ("point=a&agg=p101", "p0 to p100"),
        ("point=a&agg=hours_above", "hours_above:X"),
        ("point=a&agg=hours_above:nan", "a number for X"),
        ("point=a&hold=2d", "--max-hold"),
        ("point=a&during=weekdays", "mon-fri 08:00-18:00"),
        ("point=a&during=mon-fri+9-5", "24-hour clock"),
        ("point=a&during=25:00-26:00", "mon-fri 08:00-18:00"),
        (
            "point=a&during=mon+08:00-18:00,sat+09:00-12:00",
            "repeat the parameter",
        ),
        ("point=a&during=mon&except=Monday", "leave no time"),
        ("match=*&agg=coverage&combine=mean", "--max-report-series"),
        ("label.unit=kWh", "--max-series"),
    ] {
        let detail = refusal(&format!("{DAYS}&{query}")).await;
        assert!(detail.contains(words), "{query}: {detail}");
    }
    assert!(refusal("/v1/aggregates?match=*").await.contains("site="));
    assert!(
        refusal("/v1/devices/d/aggregates?combine=sum&field=heading,io_flags")
            .await
            .contains("circle")
    );
    assert!(
        refusal("/v1/devices/d/aggregates?combine=sum&field=speed,rpm")
            .await
            .contains("Mixed units")
    );
    api.get(&format!("{DAYS}&point=a&point=t&agg=coverage&combine=mean"))
        .await;
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn a_percentile_of_too_many_readings_is_refused_before_they_are_read() {
    let keyspace = Keyspace::empty().await.with_contract_tables().await;
    keyspace
        .insert_readings(
            "p",
            (0..20_000).map(|n| (at("2026-10-01") + n * 10 * SECOND, n)),
        )
        .await;
    let api = keyspace.serve("--max-rows-read 10000 --cache-mb 0").await;
    let path = "/v1/sites/HQ/aggregates?point=p&agg=p95&step=all&from=2026-10-01";
    for format in ["json", "csv"] {
        let (_, problem) = api
            .answer(&format!("{path}&to=2026-10-04&format={format}"))
            .await;
        assert!(
            problem["detail"]
                .as_str()
                .unwrap()
                .contains("readings for its percentile")
        );
    }
    assert!(api.metric("rows_read_total").await < 1_000.0);
    let allowed = api.get(&format!("{path}&to=2026-10-02")).await;
    assert_close(&allowed["series"][0]["p95"], json!([8_639.0 * 0.95]));
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn the_series_of_a_table_combine_by_their_keys() {
    let fixture = Fixture::new(Store::Cassandra, &[METERS]).await;
    let api = fixture.serve("").await;
    let path = "/v1/tables/readings_by_point_day/aggregates?key.site=HQ&key.point_id=a&key.point_id=c&from=2026-10-01&to=2026-10-04&step=all&agg=max&combine=sum&by=site";
    assert_eq!(
        api.get(path).await["series"],
        json!([{"name": "HQ", "labels": {"site": "HQ"}, "max": [32.0], "members": [2], "members_total": 2}])
    );
}

#[tokio::test]
async fn the_slots_of_every_series_and_all_recipes_count_against_the_limits() {
    let api = with_meters(
        Store::Embedded,
        "--max-windows 400 --max-partitions 7 --max-series 2",
    )
    .await;
    let total = format!("{DAYS}&label.unit=kWh&combine=sum");
    for (query, flag) in [
        ("step=1h&fold=week", "--max-windows"),
        ("step=1d&agg=increase&source=raw", "--max-partitions"),
    ] {
        let (status, problem) = api.answer(&format!("{total}&{query}")).await;
        assert_eq!(status, 400);
        assert!(
            problem["detail"].as_str().unwrap().contains(flag),
            "{problem}"
        );
    }
}

//! Computed points, units and tariffs, against figures that were worked out apart.

use serde_json::json;

use crate::harness::*;

const CATALOG: &str = r#"site,point,unit,kind,multiply_by,role,submeter_of,tariff,area,computed_as
*,MAIN,kWh,cumulative,,,,t,100,
B,MAIN,,,,,,,300,
A,SUB1,Wh,cumulative,,sub,MAIN,t,100,
A,SUB2,kWh,cumulative,0.5,sub,MAIN,dollars,100,
A,REST,kWh,,,,MAIN,t,100,{MAIN} - sum(role=sub)
A,WHOLE,kWh,,,,,t,,{REST} + {SUB1}
A,SHARE,,,,,,,,{SUB1} / {MAIN}
A,NONE,kWh,,,,,,,{MAIN} - sum(role=absent)
A,SUPPLY,°C,gauge,,,,,,
A,RETURN,°F,gauge,,,,,,
A,KW,kW,gauge,10,,,,,
A,GAS,gal,cumulative,,,,oil,,
A,DT,K,,,,,,,{SUPPLY} - {RETURN}
A,LOGIC,,,,,,,,"if({SUPPLY} > 25 and not {KW} = 0, 1 + 2 * -3, max(abs(-4), 2) / ({SUPPLY} - 20))"
"#;
const TARIFFS: &str = r#"
[[tariffs]]
name = "t"
from = 2026-10-02
currency = "CHF"
per = "kWh"
tz = "UTC"
price = 0.3
daily = 1
bands = [{ during = "22:00-06:00", price = 0.1 }]
[[tariffs]]
name = "t"
from = "2026-10-03 12:00"
currency = "CHF"
per = "MWh"
price = 1000
daily = 2
[[tariffs]]
name = "dollars"
currency = "USD"
per = "kWh"
price = 1
"#;

/// In each hour, MAIN uses 10 kWh, SUB1 2 and SUB2 3. SUB2 and RETURN end with 3 October.
/// SUPPLY is 20 °C until noon and then 30, and RETURN is 59 °F, which is 15 °C.
fn readings() -> String {
    let mut rows = "site,point_id,ts,value\n".to_owned();
    for hour in 0..=6 * 24 {
        let mut add = |series: &str, value: i64| {
            rows += &format!("{series},{},{value}\n", at("2026-09-30") + hour * HOUR)
        };
        add("A,MAIN", 1_000 + 10 * hour);
        add("B,MAIN", 1_000 + 10 * hour);
        add("A,SUB1", 50_000 + 2_000 * hour);
        add("A,SUPPLY", if hour % 24 < 12 { 20 } else { 30 });
        add("A,KW", 2);
        add("A,GAS", 1 + hour);
        if hour <= 4 * 24 {
            add("A,SUB2", 100 + 6 * hour);
            add("A,RETURN", 59);
        }
    }
    rows
}

async fn serve(store: Store, config: &str) -> (Fixture, Service) {
    let fixture = Fixture::new(store, &[&readings()]).await;
    let flags = format!(
        "--points {} --config {}",
        fixture.files.write("points.csv", CATALOG),
        fixture
            .files
            .write("config.toml", format!("{TARIFFS}{config}"))
    );
    let api = fixture.serve_rolled_up(&flags, "").await;
    (fixture, api)
}

const DAYS: &str = "/v1/sites/A/aggregates?from=2026-10-02&to=2026-10-05&step=1d";

async fn formulas_units_and_tariffs_give_the_known_figures(store: Store) {
    let (_fixture, api) = serve(store, "").await;
    // A day at the first prices is 8 h at 0.1 and 16 at 0.3. The next has 6 h at 0.1, 6 at 0.3 and 12 at 1.
    for (query, member, expected) in [
        (
            "point=REST&agg=increase",
            "increase",
            json!([120, 120, null]),
        ),
        (
            "point=REST&agg=auto",
            "status",
            json!(["measured", "measured", "partial"]),
        ),
        (
            "point=REST&agg=rate&unit=W",
            "rate",
            json!([5_000, 5_000, null]),
        ),
        ("point=REST&agg=cost", "cost", json!([28, 72, null])),
        (
            "point=WHOLE&agg=cost&unit=Wh",
            "cost",
            json!([7.0 * 5.6, 7.0 * 14.4, null]),
        ),
        (
            "point=REST&of=increase:6h&agg=max",
            "max",
            json!([30, 30, null]),
        ),
        (
            "point=REST&agg=increase&during=08:00-10:00&per=area",
            "increase",
            json!([0.1, 0.1, null]),
        ),
        ("point=REST&agg=max", "max", json!([null, null, null])),
        (
            "point=NONE&agg=increase",
            "increase",
            json!([null, null, null]),
        ),
        ("point=SHARE&agg=mean", "mean", json!([0.2, 0.2, 0.2])),
        (
            "point=SHARE&agg=mean",
            "status",
            json!(["measured", "measured", "measured"]),
        ),
        ("point=MAIN&agg=cost", "cost", json!([57, 145.5, 242])),
        (
            "point=MAIN&agg=cost&per=area",
            "units",
            json!({"cost": "CHF/area"}),
        ),
        (
            "point=MAIN&agg=opening,closing",
            "closing",
            json!([1_720, 1_960, 2_200]),
        ),
        ("point=SUB2&agg=opening", "opening", json!([194, 266, null])),
        ("point=SUB1&agg=cost", "cost", json!([11.2, 28.8, 48])),
        (
            "label.role=sub&agg=increase&combine=sum&unit=kWh",
            "increase",
            json!([120, 120, 48]),
        ),
        (
            "point=KW&agg=integral&unit=MWh",
            "integral",
            json!([0.48, 0.48, 0.48]),
        ),
        (
            "point=KW&agg=hours_above:19",
            "hours_above:19",
            json!([24, 24, 24]),
        ),
        (
            "point=SUPPLY&agg=hours_above:68&unit=degF",
            "hours_above:68",
            json!([12, 12, 12]),
        ),
        (
            "point=SUPPLY&agg=mean&unit=degF",
            "mean",
            json!([77, 77, 77]),
        ),
        ("point=DT&agg=time_mean", "time_mean", json!([10, 10, 5])),
        ("point=DT&agg=coverage", "coverage", json!([1, 1, 0.125])),
        ("point=DT&agg=max&unit=degF", "max", json!([27, 27, 9])),
        ("point=LOGIC&agg=mean,coverage", "mean", json!([-5, -5, -5])),
        (
            "point=LOGIC&agg=mean,coverage",
            "coverage",
            json!([0.5, 0.5, 0.5]),
        ),
    ] {
        for source in ["auto", "raw"] {
            let answer = api.get(&format!("{DAYS}&{query}&source={source}")).await;
            assert!(
                is_close(&answer["series"][0][member], &expected, 1.0),
                "{query} {source}: {answer}"
            );
        }
    }
    let estate = api.get("/v1/aggregates?site=*&point=MAIN&point=SUB1&from=2026-10-02&to=2026-10-03&step=all&agg=increase&unit=kWh&combine=sum&by=role,tariff&per=area").await;
    assert_eq!(
        pluck(&estate["series"], "name"),
        json!(["(none)/t", "sub/t"])
    );
    assert_close(
        &pluck(&estate["series"], "increase"),
        json!([[1.2], [0.48]]),
    );
    let billed = api.get("/v1/sites/A/aggregates?point=MAIN&from=2026-10-01&to=2026-10-05&step=1mo&anchor=2&agg=increase,cost").await;
    assert_eq!(billed["ts"], json!([at("2026-09-02"), at("2026-10-02")]));
    assert_close(&billed["series"][0]["cost"], json!([null, 444.5]));
    assert_hint(&billed, "before its tariff");

    for (query, words) in [
        ("point=MAIN&point=REST&agg=increase&combine=sum", "twice"),
        ("point=WHOLE&point=SUB1&agg=cost&combine=sum", "twice"),
        ("label.role=sub&agg=cost&combine=sum", "never converted"),
        ("label.role=sub&agg=increase&combine=sum", "unit="),
        ("point=GAS&unit=L", "USgal"),
        ("point=GAS&agg=cost", "\"oil\""),
        ("match=*&unit=kWh", "\"DT\""),
        ("point=KW&per=area", "\"KW\""),
        ("point=KW&anchor=15", "step=1mo"),
    ] {
        let (status, problem) = api.answer(&format!("{DAYS}&{query}")).await;
        assert!(
            status == 400 && problem["detail"].as_str().unwrap().contains(words),
            "{query}: {problem}"
        );
    }
}

async fn every_route_shows_the_same_values(store: Store) {
    let (_fixture, api) = serve(store, "").await;
    let trend = api.get("/v1/sites/A/trend?point=SHARE&point=KW&point=REST&point=DT&from=2026-10-02+11:00&to=2026-10-02+13:00").await;
    assert_close(
        &pluck(&trend["series"], "value"),
        json!([[0.2, 0.2], [20, 20], [1_195, 1_200], [5, 15]]),
    );
    let broken = api
        .get("/v1/sites/A/trend?point=LOGIC&from=2026-10-02+23:00&to=2026-10-03+13:00")
        .await;
    assert_close(&broken["series"][0]["value"], json!([-5, null, -5]));
    let states = api
        .get("/v1/sites/A/states?point=LOGIC&from=2026-10-02&to=2026-10-03")
        .await;
    assert_close(
        &pluck(&states["series"][0]["spans"], "value"),
        json!([null, -5]),
    );
    let then = api
        .get("/v1/sites/A/latest?point=DT&point=SUPPLY&at=2026-10-02+13:00&unit=degF")
        .await;
    assert_close(&pluck(&then["points"], "value"), json!([27, 86]));
    let latest = api.get("/v1/sites/A/latest?point=DT&point=KW").await;
    assert_close(&pluck(&latest["points"], "value"), json!([null, 20]));
    let mut stream = api.send("/v1/stream?site=A&point=KW&point=WHOLE").await;
    let snapshot = String::from_utf8(stream.chunk().await.unwrap().unwrap().to_vec()).unwrap();
    assert!(
        snapshot.contains("\"value\":20.0") && snapshot.contains("WHOLE"),
        "{snapshot}"
    );
    assert!(api.text("/v1/sites/A/points").await.contains("SHARE"));
    assert_eq!(api.answer("/v1/sites/A/readings?point=DT").await.0, 400);
    assert_eq!(api.answer("/v1/sites/A/readings?match=*").await.0, 200);

    let promql = async |query: &str| {
        api.promql(
            "query",
            &[("query", query), ("time", "2026-10-02T00:00:00Z")],
        )
        .await
        .1
    };
    assert_eq!(
        promql(r#"reading{point="KW"}"#).await["data"]["result"][0]["value"][1],
        "20"
    );
    assert!(
        promql(r#"sum(reading{role="sub"})"#).await["warnings"]
            .to_string()
            .contains("different units")
    );
    assert!(promql(r#"sum by (unit) (reading{role="sub"})"#).await["warnings"].is_null());
}

on_both_stores!(
    formulas_units_and_tariffs_give_the_known_figures,
    every_route_shows_the_same_values
);

#[tokio::test]
async fn a_scope_of_some_points_has_no_computed_one() {
    let (key, entry) = new_key("--site A --where readings_by_point_day.point_id=REST --where readings_by_point_day.point_id=SUB1").await;
    let (_fixture, api) = serve(Store::Embedded, &entry).await;
    for (path, list, name) in [
        (format!("{DAYS}&match=*"), "series", "name"),
        ("/v1/sites/A/latest?".to_owned(), "points", "point_id"),
    ] {
        assert_eq!(
            pluck(
                &api.get(&format!("{path}&access_token={key}")).await[list],
                name
            ),
            json!(["SUB1"])
        );
    }
}

#[tokio::test]
async fn a_catalog_as_people_type_it_gives_no_wrong_figure() {
    let fixture = Fixture::new(Store::Embedded, &[&readings()]).await;
    let typed = CATALOG
        .replace("0.5,sub,MAIN", "0.5,Sub,Main")
        .replace("A,SUB2,kWh", "A,SUB2,KWH")
        + r#"A,SUBS,kWh,,,,,,,sum(role=sub)
A,THIRD,kWh,,,,,,,{MAIN} / 3
A,TWO_THIRDS,MWh,,,,,,,{MAIN} * 2 / 3
A,GONE,kWh,cumulative,,old,,,,
A,OLD_REST,kWh,,,,,,,{MAIN} - sum(role=old)
A,DT_F,Δ°F,,,,,,,{SUPPLY} - {RETURN}
A,SETPOINT,°C,,,,,,,"if({SUPPLY} - {RETURN} > 10, 21, 16)"
"#;
    let api = fixture
        .serve_rolled_up(
            &format!("--points {}", fixture.files.write("points.csv", typed)),
            "",
        )
        .await;
    for (query, statistic, expected) in [
        ("point=REST", "increase", json!(120)),
        ("point=OLD_REST", "increase", json!(null)),
        ("point=REST&point=SUB2&combine=sum", "increase", json!(192)),
        (
            "point=THIRD&point=TWO_THIRDS&combine=sum&unit=kWh",
            "increase",
            json!(240),
        ),
        ("point=DT_F", "max", json!(27)),
        ("point=SETPOINT&unit=degF", "max", json!(69.8)),
    ] {
        let answer = api.get(&format!("{DAYS}&{query}&agg={statistic}")).await;
        assert!(
            is_close(&answer["series"][0][statistic][0], &expected, 1.0),
            "{query}: {answer}"
        );
    }
    for points in [
        "MAIN&point=SUB2",
        "MAIN&point=SUBS",
        "WHOLE&point=SUBS",
        "TWO_THIRDS&point=REST",
    ] {
        let (_, problem) = api
            .answer(&format!(
                "{DAYS}&point={points}&agg=increase&combine=sum&unit=kWh"
            ))
            .await;
        assert!(problem.to_string().contains("twice"), "{points}: {problem}");
    }
    for query in [
        "latest?site=a&fault=any",
        "latest?site=A&site=a&point=MAIN",
        "sites/a/latest?fault=any",
    ] {
        assert_hint(&api.get(&format!("/v1/{query}")).await, "No point is known");
    }
}

#[tokio::test]
async fn a_faulty_formula_or_tariff_stops_the_start_and_a_reload_keeps_the_old() {
    let (fixture, api) = serve(Store::Embedded, "").await;
    let start = format!("demo {} --listen 127.0.0.1:0", fixture.files.path("0.csv"));
    let deep = format!("{}1{}", "(".repeat(500), ")".repeat(500));
    for (formula, words) in [
        ("{MAIN} +", "cannot be read"),
        ("MAIN - 1", "{NAME}"),
        ("{X}", "X uses X"),
        ("{MAIN} + {GAS}", "USgal"),
        ("{MAIN} / {KW}", "mixes"),
        ("abs(1; 2)", "cannot be read"),
        (&deep, "levels of brackets"),
        (&format!("{deep}}}"), "levels of brackets"),
        ("\"max({KW}; 0,4)\"", "ambiguous"),
        (&"-".repeat(3_000), "operators"),
    ] {
        let points = fixture
            .files
            .write("points.csv", format!("{CATALOG}A,X,,,,,,,,{formula}\n"));
        trendgate(&format!("{start} --points {points}"))
            .await
            .fails_saying(&["line 16", words]);
    }
    for (good, bad, words) in [
        ("tz = \"UTC\"", "", "give tz"),
        (
            "0.1 }",
            "0.1 }, { during = \"sat\", price = 0 }",
            "overlaps",
        ),
        ("\"MWh\"", "\"m3\"", "different things"),
    ] {
        let config = fixture.files.write("bad.toml", TARIFFS.replace(good, bad));
        trendgate(&format!("{start} --config {config}"))
            .await
            .fails_saying(&["line", words]);
    }
    api.reload().await;
    assert_close(
        &api.get(&format!("{DAYS}&point=REST&agg=increase")).await["series"][0]["increase"][0],
        json!(120),
    );
}

#[tokio::test]
async fn a_fleet_s_summary_adds_up_by_depot_and_its_breaches_are_each_vehicle_s() {
    let api = Service::start("demo").await;
    let range = "from=now-3d/d&to=now/d";
    let by_depot = api
        .get(&format!(
            "/v1/fleet/summary?{range}&step=all&combine=sum&by=depot"
        ))
        .await;
    let north = api
        .get(&format!("/v1/fleet/summary?{range}&label.depot=North"))
        .await;
    assert_eq!(
        (
            pluck(&by_depot["rows"], "name"),
            pluck(&by_depot["rows"], "members")
        ),
        (json!(["North", "South"]), json!([3, 2]))
    );
    assert_close(
        &by_depot["rows"][0]["distance_m"],
        json!(total(&north["rows"], "distance_m")),
    );
    let mut peaks = 0.0;
    for van in 1..=5 {
        peaks += total(
            &api.get(&format!("/v1/devices/van-{van}/anomalies?{range}"))
                .await["anomalies"],
            "peak",
        );
    }
    assert!(peaks > 0.0);
    assert_close(
        &json!(total(
            &api.get(&format!("/v1/fleet/anomalies?{range}")).await["anomalies"],
            "peak"
        )),
        json!(peaks),
    );
    for route in ["anomalies", "trips", "summary"] {
        assert!(
            api.text(&format!("/v1/fleet/{route}?{range}&format=csv"))
                .await
                .trim_end()
                .ends_with(",km/h"),
            "{route}"
        );
    }
}

/// A kWh costs 0.5 on both. A day costs 3 on the first and 0.25 on the second.
fn grid_and_lease() -> String {
    let tariff = |name: &str, daily: f64| {
        format!(
            "[[tariffs]]\nname = '{name}'\ncurrency = 'CHF'\nper = 'kWh'\nprice = 0.5\ndaily = {daily}\n"
        )
    };
    tariff("grid", 3.0) + &tariff("lease", 0.25)
}

#[tokio::test]
async fn a_standing_charge_counts_once_for_each_contract() {
    let fixture = Fixture::new(Store::Embedded, &[&readings()]).await;
    let catalog = "point,unit,kind,submeter_of,tariff,computed_as
MAIN,kWh,cumulative,,grid,
SUB1,Wh,cumulative,Main,lease,
SUB2,kWh,cumulative,MAIN,grid,
GAS,m3,cumulative,,grid,
REST,kWh,,,grid,{MAIN} - {SUB1}
HALF,kWh,,,grid,{MAIN} / 2
LET_HALF,kWh,,,lease,{MAIN} / 2
ALL,Wh,,,grid,{MAIN}
BURNT,kWh,,,grid,{GAS} * 0.5
";
    let points = fixture.files.write("points.csv", catalog);
    let config = fixture.files.write("config.toml", grid_and_lease());
    let api = fixture
        .serve(&format!("--points {points} --config {config}"))
        .await;
    for (point, kwh_an_hour, daily) in [
        ("MAIN", 10.0, 3.0),
        ("SUB1", 2.0, 0.25),
        ("SUB2", 6.0, 0.0),
        ("REST", 8.0, 0.0),
        ("HALF", 5.0, 0.0),
        ("LET_HALF", 5.0, 0.25),
        ("ALL", 10.0, 3.0),
        ("BURNT", 0.5, 3.0),
    ] {
        let bill = api
            .get(&format!("/v1/sites/A/aggregates?point={point}&from=2026-10-01&to=2026-10-03&step=all&agg=cost"))
            .await;
        let expected = json!([48.0 * kwh_an_hour * 0.5 + 2.0 * daily]);
        assert!(
            is_close(&bill["series"][0]["cost"], &expected, 1.0),
            "{point}: {bill}"
        );
        let nights = api
            .get(&format!("/v1/sites/A/aggregates?point={point}&from=2026-10-01&to=2026-10-03&step=all&agg=cost&during=22:00-06:00"))
            .await;
        assert_close(
            &nights["series"][0]["cost"],
            json!([16.0 * kwh_an_hour * 0.5]),
        );
        assert_eq!(
            nights.to_string().contains("cost_of_use_alone"),
            daily > 0.0,
            "{nights}"
        );
    }
}

#[tokio::test]
async fn a_remainder_does_not_take_on_the_use_of_a_silent_submeter() {
    let fixture = Fixture::new(Store::Embedded, &[&readings()]).await;
    let more = "A,BOTH,kWh,,,,,,,{SUB1} + {SUB2}\nA,RATIO,,,,,,,,{SUB2} / {MAIN}\nA,OVER,kWh,,,,,,,{MAIN} - 6 * {SUB1}\n";
    let points = fixture
        .files
        .write("points.csv", format!("{CATALOG}{more}"));
    let api = fixture
        .serve_rolled_up(&format!("--points {points}"), "")
        .await;
    let until = async |point: &str, to: &str| {
        let range = format!("from=2026-10-02&to={to}&step=all&agg=auto");
        api.get(&format!("/v1/sites/A/aggregates?point={point}&{range}"))
            .await
    };
    // SUB2 is known for 48 of the 72 hours. The true remainder is 360, and the plain difference 432.
    for point in ["REST", "RATIO"] {
        let answer = until(point, "2026-10-05").await;
        assert_eq!(answer["series"][0]["auto"], json!([null]), "{point}");
        assert_hint(&answer, "SUB2");
    }
    // An hour without it makes 248 of the true 245, and a sum is only short.
    for (point, to, expected) in [
        ("REST", "2026-10-04+01:00", 248),
        ("BOTH", "2026-10-05", 288),
    ] {
        let answer = until(point, to).await;
        assert_close(&answer["series"][0]["auto"], json!([expected]));
        assert_eq!(answer["series"][0]["status"], json!(["partial"]));
    }
    assert_hint(
        &until("OVER", "2026-10-03").await,
        "more than their main meter",
    );
    assert_eq!(until("REST", "2026-10-03").await["hint"], json!(null));
}

#[tokio::test]
async fn a_sum_of_contracts_bears_each_charge_whatever_another_site_calls_its_meters() {
    let mut rows = "site,point_id,ts,value\n".to_owned();
    for point in ["MAIN1", "MAIN2", "SHOP"] {
        rows += &format!(
            "B,{point},2026-10-01,0\nB,{point},2026-10-01 12:00,5\nB,{point},2026-10-02,10\n"
        );
    }
    let fixture = Fixture::new(Store::Embedded, &[&rows]).await;
    let catalog = "site,point,unit,kind,submeter_of,tariff,computed_as
A,Main1,kWh,cumulative,,grid,
B,MAIN*,kWh,cumulative,,grid,
B,SHOP,kWh,cumulative,MAIN1,lease,
B,BOTH,kWh,,,grid,{MAIN1} + {MAIN2}
B,NET,kWh,,,grid,{MAIN1} - {MAIN2}
";
    let points = fixture.files.write("points.csv", catalog);
    let config = fixture.files.write("config.toml", grid_and_lease());
    let api = fixture
        .serve(&format!("--points {points} --config {config}"))
        .await;
    for (point, cost, is_noted) in [
        ("SHOP", 5.25, false),
        ("BOTH", 16.0, false),
        ("NET", 0.0, true),
    ] {
        let day = "from=2026-10-01&to=2026-10-02&step=all&agg=cost";
        let bill = api
            .get(&format!("/v1/sites/B/aggregates?point={point}&{day}"))
            .await;
        assert_close(&bill["series"][0]["cost"], json!([cost]));
        assert_eq!(
            bill.to_string().contains("no_standing_charge"),
            is_noted,
            "{bill}"
        );
    }
}

#[tokio::test]
async fn a_window_that_the_range_or_the_present_cuts_is_listed() {
    let fixture = Fixture::new(Store::Embedded, &[&readings()]).await;
    let api = fixture.serve("").await;
    let cut = async |range: &str| {
        let path = format!("/v1/sites/A/aggregates?point=SUPPLY&agg=max&{range}");
        api.get(&path).await["partial_windows"].clone()
    };
    assert_eq!(
        cut("from=2026-10-01&to=2026-10-03&step=1d").await,
        json!(null)
    );
    assert_eq!(
        cut("from=2026-10-01T06:00&to=2026-10-03T06:00&step=1d").await,
        json!([at("2026-10-01"), at("2026-10-03")])
    );
    assert_eq!(
        list(&cut("from=now/mo&to=now/mo%2B1mo&step=1mo").await).len(),
        1
    );
}

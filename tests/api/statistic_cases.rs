//! Statistics and charts of sensors that are flagged, sparse or dead, from raw rows and from rollups.

use serde_json::{Value, json};

use crate::harness::*;

const DAY_RANGE: &str = "from=2026-10-27&to=2026-10-28";
const CATALOG: &str = "site,point,unit,kind,fuel
Flats,*,kWh,cumulative,elec
HQ,pump,,state,
";

fn spaced(
    series: &str,
    start: &str,
    spacing: i64,
    values: impl IntoIterator<Item = f64>,
) -> String {
    let row = |(n, value): (i64, f64)| format!("{series},{},{value},\n", at(start) + n * spacing);
    (0..).zip(values).map(row).collect()
}

fn readings() -> String {
    let mut file = "site,point_id,ts,value,quality
HQ,flagged,2026-10-27 08:00,20,0
HQ,flagged,2026-10-27 08:15,-999,24
HQ,flagged,2026-10-27 08:30,21,
HQ,flagged,2026-10-27 09:15,-999,24
HQ,opc,2026-10-27 08:00,5,64
HQ,opc,2026-10-27 08:30,7,64
HQ,pump,2026-10-25 00:00,1,
HQ,pump,2026-10-27 19:00,0,
HQ,pump,2026-10-27 23:00,1,
"
    .to_owned();
    file += &spaced("HQ,power", "2026-10-27", 5 * MINUTE, [10.0; 12 * 12]);
    // Each flat draws 1 kW, and 5 kW in an hour of its own.
    for flat in 0..4 {
        let kwh =
            |quarter: i32| f64::from(quarter + 4 * (quarter - 4 * (8 + flat)).clamp(0, 4)) / 4.0;
        file += &spaced(
            &format!("Flats,{flat}"),
            "2026-10-27",
            15 * MINUTE,
            (0..=96).map(|n| 100.0 + kwh(n)),
        );
    }
    let wave = |count: i32| (0..count).map(|n| f64::from(20 + n % 5));
    file += &spaced("HQ,two-hourly", "2026-10-20", 2 * HOUR, wave(8 * 12));
    file += &spaced("HQ,minutely", "2026-10-27", MINUTE, wave(10 * 60));
    file += &spaced("HQ,minutely", "2026-10-27 11:00", MINUTE, wave(13 * 60));
    file += &spaced("Plant,healthy", "2026-10-20", HOUR, wave(8 * 24));
    file += &spaced("Plant,dead", "2026-10-20", MINUTE, wave(3 * 24 * 60));
    file + &format!("HQ,today,{},7,\n", now() - now() % DAY)
}

struct Sensors(Service);

impl Sensors {
    async fn ask(&self, route: &str, point: &str, query: &str) -> Value {
        self.0
            .get(&format!("/v1/sites/HQ/{route}?point={point}&{query}"))
            .await
    }

    async fn day(&self, point: &str, query: &str) -> Value {
        self.ask("aggregates", point, &format!("{DAY_RANGE}&step=1d&{query}"))
            .await
    }

    async fn selector(&self, point: &str, time: &str, lookback: &str) -> Value {
        let query = format!(r#"reading{{site="HQ",point="{point}"}}"#);
        let form = [
            ("query", query.as_str()),
            ("time", time),
            ("lookback_delta", lookback),
        ];
        self.0.promql("query", &form).await.1["data"]["result"][0]["value"][1].clone()
    }

    async fn bad_readings_leave_the_statistics(&self) {
        let series = &self.day("flagged", "agg=mean,count,rejected").await["series"][0];
        assert_eq!(
            json!([series["mean"], series["count"], series["rejected"]]),
            json!([[20.5], [2], [2]])
        );
        let trend = self.ask("trend", "flagged", DAY_RANGE).await;
        assert_eq!(trend["series"][0]["value"], json!([20.0, 21.0]));
        assert_eq!(
            self.selector("flagged", "2026-10-27T09:20:00Z", "").await,
            "21"
        );
        assert_eq!(
            list(&self.ask("readings", "flagged", DAY_RANGE).await["rows"]).len(),
            4
        );
        let mostly_bad = self.day("opc", "agg=mean").await;
        assert_eq!(mostly_bad["series"][0]["mean"], json!([null]));
        assert_hint(&mostly_bad, "64");
        assert_hint(&mostly_bad, "good-quality");
    }

    async fn a_reading_holds_by_its_series(&self) {
        let energy = &self.day("power", "of=time_mean:1h&agg=sum").await["series"][0];
        assert!(
            (120.0..=130.0).contains(&energy["sum"][0].as_f64().unwrap()),
            "{energy}"
        );
        assert_eq!(energy["status"], json!(["partial"]));
        let as_released = self.day("power", "of=time_mean:1h&agg=sum&hold=24h").await;
        assert_close(&as_released["series"][0]["sum"], json!([240]));

        let pump = self.day("pump", "agg=time_mean").await;
        assert_close(&pump["series"][0]["time_mean"], json!([20.0 / 24.0]));
        let trend = self
            .ask("trend", "pump", &format!("{DAY_RANGE}&edges=true"))
            .await;
        assert_eq!(trend["series"][0]["value"], json!([1.0, 0.0, 1.0]));
        let forgotten = self
            .ask(
                "aggregates",
                "pump",
                "from=2026-12-01&to=2026-12-02&step=1d&agg=time_mean",
            )
            .await;
        assert_close(&forgotten["series"][0]["time_mean"], json!([1]));
        assert_hint(&forgotten, "silent");

        let week = "from=2026-10-21&to=2026-10-28&step=all&agg=coverage&bottom=10";
        let report = self
            .0
            .get(&format!("/v1/aggregates?site=Plant&match=*&{week}"))
            .await;
        assert_eq!(
            pluck(&report["series"], "name"),
            json!(["Plant/dead", "Plant/healthy"])
        );
        assert_close(&report["series"][1]["coverage"], json!([1]));
        let filled = self
            .ask(
                "aggregates",
                "today",
                "from=now-1d/d&to=now/d%2B4d&step=1d&agg=last&fill=previous",
            )
            .await;
        assert_eq!(
            list(&filled["series"][0]["last"])[3..],
            [Value::Null, Value::Null],
            "{filled}"
        );
    }

    async fn series_are_combined_before_their_peak(&self) {
        let day = format!("/v1/aggregates?site=Flats&{DAY_RANGE}&step=1d&combine=sum");
        let peak = &self
            .0
            .get(&format!("{day}&match=*&of=rate:15m&agg=max"))
            .await["series"][0];
        assert_close(&peak["max"], json!([8]));
        assert_eq!(peak["units"]["max"], "kW");
        for (more, typo) in [
            ("match=*&site=Skool", "Skool"),
            ("label.fuel=elec&label.fuel=Heat", "Heat"),
        ] {
            assert_hint(
                &self.0.get(&format!("{day}&agg=increase&{more}")).await,
                typo,
            );
        }
    }

    async fn a_chart_breaks_by_its_series(&self) {
        let breaks = async |point: &str, query: &str| {
            let trend = self.ask("trend", point, query).await;
            list(&trend["series"][0]["value"])
                .iter()
                .filter(|value| value.is_null())
                .count()
        };
        let week = "from=2026-10-21&to=2026-10-28";
        assert_eq!(breaks("two-hourly", week).await, 0);
        assert_eq!(
            breaks("two-hourly", &format!("{week}&gap=90m")).await,
            7 * 12 - 1
        );
        assert_eq!(breaks("minutely", DAY_RANGE).await, 1);
        let late = "2026-10-26T01:40:00Z";
        assert_eq!(self.selector("two-hourly", late, "").await, "22");
        assert_eq!(self.selector("two-hourly", late, "90m").await, Value::Null);
        assert_eq!(
            self.selector("power", "2026-10-27T13:35:00Z", "").await,
            Value::Null
        );
    }
}

async fn sensors_give_their_true_statistics(store: Store) {
    let fixture = Fixture::new(store, &[&readings()]).await;
    let catalog = format!("--points {}", fixture.files.write("points.csv", CATALOG));
    for is_rolled_up in [false, true] {
        let sensors = Sensors(match is_rolled_up {
            false => fixture.serve(&catalog).await,
            true => fixture.serve_rolled_up("", &catalog).await,
        });
        sensors.bad_readings_leave_the_statistics().await;
        sensors.a_reading_holds_by_its_series().await;
        sensors.series_are_combined_before_their_peak().await;
        sensors.a_chart_breaks_by_its_series().await;
    }
}

on_both_stores!(sensors_give_their_true_statistics);

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn a_wrong_good_quality_loses_no_history() {
    let fixture = Fixture::new(Store::Cassandra, &[&readings()]).await;
    let keyspace = fixture.keyspace.as_ref().unwrap();
    keyspace.run("rollup").await.ok();
    keyspace.cql("TRUNCATE readings_by_point_day").await;
    for (flags, opc, flagged) in [
        ("", json!(null), json!(20.5)),
        ("--good-quality 0,64", json!(6), json!(20.5)),
        ("--good-quality any", json!(6), json!(-489.25)),
    ] {
        let sensors = Sensors(keyspace.serve(flags).await);
        assert_close(
            &sensors.day("opc", "agg=mean").await["series"][0]["mean"][0],
            opc,
        );
        assert_close(
            &sensors.day("flagged", "agg=mean").await["series"][0]["mean"][0],
            flagged,
        );
    }
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn an_old_reading_that_was_written_last_is_not_the_latest_value() {
    let keyspace = Keyspace::empty().await.with_contract_tables().await;
    let (old, newest) = (now() - 5 * HOUR, now() - MINUTE);
    let points = || (0..150).map(|n| format!("p{n:03}"));
    for point in points() {
        keyspace
            .insert_readings(&point, [(newest, 2), (old, 1)])
            .await;
    }
    let latest = points().map(|point| format!("'HQ', '{point}', {old}, 1"));
    keyspace
        .insert("latest_by_site (site, point_id, ts, value)", latest)
        .await;
    let api = keyspace.serve("--cache-mb 0").await;
    assert_hint(
        &api.get("/v1/sites/HQ/latest").await,
        "not yet been checked",
    );
    api.get("/v1/sites/HQ/latest").await;
    let reads = api.cluster_reads().await;
    let answer = api.get("/v1/sites/HQ/latest").await;
    assert_eq!(pluck(&answer["points"], "value"), json!(vec![2.0; 150]));
    assert_eq!(
        (&answer["hint"], api.cluster_reads().await - reads),
        (&Value::Null, 1.0)
    );
}

#[tokio::test]
#[ignore = "needs Cassandra"]
async fn an_own_table_takes_any_quality_unless_its_config_names_the_good_codes() {
    let keyspace = Keyspace::empty().await;
    keyspace.cql("CREATE TABLE opc (tag text, ts timestamp, value double, quality int, PRIMARY KEY (tag, ts))").await;
    let rows = [(1, 10, 192), (2, 20, 192), (3, 0, 0)].map(|(hour, value, code)| {
        format!("'a', {}, {value}, {code}", at("2026-10-27") + hour * HOUR)
    });
    keyspace.insert("opc (tag, ts, value, quality)", rows).await;
    let inspected = keyspace.run("inspect opc").await.ok();
    assert!((inspected.stderr + &inspected.stdout).contains("192"));
    let files = Files::new();
    for (setting, mean, bad) in [
        ("", 10, json!([])),
        ("good_quality = [192]", 15, json!([0])),
    ] {
        let config = files.write("opc.toml", format!("{}\n{setting}", inspected.stdout));
        let api = keyspace.serve(&format!("--config {config}")).await;
        let answer = api
            .get(&format!(
                "/v1/tables/opc/aggregates?key.tag=a&field=value&{DAY_RANGE}&step=1d"
            ))
            .await;
        assert_close(&answer["series"][0]["mean"], json!([mean]));
        let left_out = api
            .get(&format!(
                "/v1/tables/opc/rows?key.tag=a&{DAY_RANGE}&bad_quality=true"
            ))
            .await;
        assert_eq!(pluck(&left_out["rows"], "quality"), bad);
    }
}

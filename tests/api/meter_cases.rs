//! Small meters whose true use is plain to see, from raw rows and from rollups.

use serde_json::{Value, json};

use crate::harness::*;

const ONE_DAY: &str = "from=2026-10-27&to=2026-10-28";
const TWO_DAYS: &str = "from=2026-10-27&to=2026-10-29&step=1d";

fn spaced(point: &str, start: &str, spacing: i64, values: &[f64]) -> String {
    let row = |(n, value): (i64, &f64)| format!("HQ,{point},{},{value}\n", at(start) + n * spacing);
    (0..).zip(values).map(row).collect()
}

fn dated(point: &str, readings: &[(&str, i64)]) -> String {
    readings
        .iter()
        .map(|(time, value)| format!("HQ,{point},{},{value}\n", at(time)))
        .collect()
}

fn readings() -> String {
    let dip = [640.0, 640.5, 1.2, 641.5, 642.0];
    let long_dip = [640.0, 640.5, 1.2, 1.3, 1.4, 641.5, 642.0];
    // Zurich is two hours ahead from April to October, and one otherwise.
    let first_of_month = |month: i64| {
        let offset = if (3..10).contains(&month) {
            "+02:00"
        } else {
            "+01:00"
        };
        format!(
            "HQ,monthly,{}-{:02}-01T00:00:00{offset},{}\n",
            2025 + month / 12,
            month % 12 + 1,
            1_000 + month * 100
        )
    };
    let outage: Vec<f64> = (0..24)
        .map(|hour| 1_000.0 + 13.0 * f64::from(hour))
        .collect();
    let after_outage: Vec<f64> = outage
        .iter()
        .map(|value| value + 13.0 * 24.0 + 6.0 * 24.0 * 15.0)
        .collect();
    [
        "site,point_id,ts,value\n".to_owned(),
        spaced("dip", "2026-10-27 08:05", 10 * MINUTE, &dip),
        spaced(
            "dip-over-an-hour",
            "2026-10-27 08:25",
            10 * MINUTE,
            &long_dip,
        ),
        spaced(
            "dip-over-midnight",
            "2026-10-27 23:25",
            10 * MINUTE,
            &long_dip,
        ),
        spaced("daily", "2026-10-27 08:00", 10 * MINUTE, &[0.0, 0.6]),
        spaced(
            "daily",
            "2026-10-28 08:00",
            10 * MINUTE,
            &[0.0, 0.0, 1.5, 6.0],
        ),
        spaced(
            "net",
            "2026-10-27 08:05",
            10 * MINUTE,
            &[5.0, 6.0, 4.0, 2.0, -1.0, -3.0, -2.0],
        ),
        spaced(
            "interval",
            "2026-10-27 08:00",
            15 * MINUTE,
            &[1.0, 2.0, 3.0, 4.0, 5.0, 5.0],
        ),
        dated(
            "bills",
            &[
                ("2026-01-30", 1_000),
                ("2026-02-26", 1_100),
                ("2026-04-03", 1_200),
                ("2026-05-01", 1_300),
            ],
        ),
        dated("two-days", &[("2026-10-27", 100), ("2026-10-29", 148)]),
        dated(
            "half-year",
            &[
                ("2026-01-01", 100),
                ("2026-07-01", 900),
                ("2026-07-02", 905),
            ],
        ),
        dated(
            "two-years",
            &[
                ("2024-07-01", 100),
                ("2026-07-01", 900),
                ("2026-07-02", 905),
            ],
        ),
        dated("lone-é", &[("2026-10-27 12:00", 100)]),
        (0..=12).map(first_of_month).collect(),
        spaced("heat-pump", "2026-02-01", HOUR, &outage),
        spaced("heat-pump", "2026-02-17", HOUR, &after_outage),
    ]
    .concat()
}

const HEADINGS: &str = "device_id,ts,heading
vane,2026-10-27 01:00,355
vane,2026-10-27 01:30,15
vane,2026-10-27 02:00,90
";

struct Meters(Service);

impl Meters {
    async fn ask(&self, point: &str, query: &str) -> Value {
        self.0
            .get(&format!(
                "/v1/sites/HQ/aggregates?point={}&{query}",
                escape(point)
            ))
            .await
    }

    /// Checks the increases, and that the hint has the given words or, with none, is absent.
    async fn check(&self, point: &str, query: &str, expected: Value, hint: Option<&str>) {
        let answer = self.ask(point, &format!("agg=increase&{query}")).await;
        assert!(
            is_close(&answer["series"][0]["increase"], &expected, 1e3),
            "{query}: {answer}"
        );
        let actual = answer["hint"].as_str();
        assert!(
            actual
                .zip(hint)
                .map_or(actual == hint, |(actual, words)| actual.contains(words)),
            "{query}: {answer}"
        );
    }

    async fn kinds(&self) {
        let whole_day = format!("{ONE_DAY}&step=all");
        let rejected = Some("rejected");
        self.check("dip", &whole_day, json!([2]), rejected).await;
        self.check("dip-over-an-hour", &whole_day, json!([2]), rejected)
            .await;
        // The step over the dip is of 40 minutes, and 25 of them are before midnight.
        self.check(
            "dip-over-midnight",
            TWO_DAYS,
            json!([1.125, 0.875]),
            rejected,
        )
        .await;
        self.check("dip-over-midnight", &whole_day, json!([1.125]), rejected)
            .await;
        let second_day = "from=2026-10-28&to=2026-10-29&step=1d";
        self.check("dip-over-midnight", second_day, json!([0.875]), rejected)
            .await;
        self.check(
            "dip-over-midnight",
            &format!("{TWO_DAYS}&gaps=end"),
            json!([0.5, 1.5]),
            rejected,
        )
        .await;
        self.check(
            "daily",
            &format!("{TWO_DAYS}&meter=resetting"),
            json!([0.6, 6]),
            None,
        )
        .await;
        self.check("net", &format!("{whole_day}&meter=net"), json!([-7]), None)
            .await;
        let hours = "from=2026-10-27T08:00&to=2026-10-27T10:00&meter=interval";
        self.check("interval", hours, json!([10, 10]), None).await;
        assert_close(
            &self.ask("interval", &format!("{hours}&agg=rate")).await["series"][0]["rate"],
            json!([10, 20]),
        );
    }

    async fn long_steps(&self) {
        let year = "from=2026-01-01&to=2027-01-01&step=1y";
        self.check("bills", year, json!([300]), None).await;
        self.check("half-year", year, json!([805]), None).await;
        self.check(
            "two-years",
            "from=2024-01-01&to=2027-01-01&step=all",
            json!([5]),
            Some("over 400 days apart"),
        )
        .await;
        let months = "from=2025-01-01&to=2026-01-01&step=1mo&tz=Europe/Zurich";
        self.check("monthly", months, json!(vec![100; 12]), None)
            .await;
        self.check(
            "two-days",
            &format!("{TWO_DAYS}&gaps=end"),
            json!([null, 48]),
            Some("gaps=spread"),
        )
        .await;
        self.check("two-days", TWO_DAYS, json!([24, 24]), None)
            .await;
        self.check("two-days", &format!("{ONE_DAY}&step=1d"), json!([24]), None)
            .await;
        assert_close(
            &self.ask("two-days", &format!("{TWO_DAYS}&agg=rate")).await["series"][0]["rate"],
            json!([1, 1]),
        );
        let hourly = self
            .ask("heat-pump", "from=2026-02-01&to=2026-02-18&agg=rate")
            .await;
        let rates = list(&hourly["series"][0]["rate"])
            .iter()
            .filter_map(Value::as_f64);
        assert_close(&json!(rates.reduce(f64::max)), json!(13));
    }

    async fn hints(&self) {
        self.check(
            "lone-é",
            &format!("{ONE_DAY}&step=1d"),
            json!([null]),
            Some("takes a second reading"),
        )
        .await;
        let spread = self
            .ask("lone-é", &format!("{ONE_DAY}&step=1d&agg=stddev"))
            .await;
        assert_eq!(spread["hint"], Value::Null, "it does have a reading");
        let path = format!(
            "/v1/sites/HQ/aggregates?match=lone*&point=two-days&agg=increase&{TWO_DAYS}&gaps=end&format=csv"
        );
        let file = self.0.send(&path).await;
        let hint = file.headers()["trendgate-hint"].to_str().unwrap();
        assert!(
            hint.contains("gaps=spread") && hint.contains(r#""lone-\u{e9}""#),
            "{hint}"
        );
    }
}

async fn meters_give_their_true_use(store: Store) {
    let fixture = Fixture::new(store, &[&readings(), HEADINGS]).await;
    for is_rolled_up in [false, true] {
        let api = if is_rolled_up {
            fixture.serve_rolled_up("", "").await
        } else {
            fixture.serve("--page-rows 1").await
        };
        let hour = "from=2026-10-27T01:00&to=2026-10-27T02:00";
        let heading = api
            .get(&format!(
                "/v1/devices/vane/aggregates?field=heading&agg=time_mean&{hour}"
            ))
            .await;
        assert_eq!(
            (&heading["series"][0]["time_mean"], &heading["hint"]),
            (&json!([5.0]), &Value::Null)
        );
        let meters = Meters(api);
        meters.kinds().await;
        meters.long_steps().await;
        meters.hints().await;
    }
}

on_both_stores!(meters_give_their_true_use);

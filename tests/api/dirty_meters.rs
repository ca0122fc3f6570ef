//! Meters that spike, dip, freeze and get swapped, and true use that only looks like that.

use std::ops::RangeInclusive;

use serde_json::{Value, json};

use crate::harness::*;

const START: &str = "2026-10-05 08:00";
/// No verdict may depend on how often a meter reports.
const SPACINGS: [i64; 6] = [MINUTE, 10 * MINUTE, 15 * MINUTE, 25 * MINUTE, HOUR, DAY];

/// A meter's readings, the range of its true use, and whether that can only be estimated.
type Story = (&'static str, &'static [f64], RangeInclusive<f64>, bool);

#[rustfmt::skip]
const STORIES: [Story; 8] = [
    ("spike", &[31200., 31201., 31202., 2719202., 31204., 31205.], 5.0..=5.0, false),
    ("long-dip", &[500., 2., 3., 4., 5., 501.], 1.0..=1.0, false),
    ("other-meter-for-a-while",
     &[50000., 50000.1, 50000.2, 18000., 18000.1, 18000.2, 18000.3, 18000.4, 18000.5, 50000.9, 50001.],
     1.0..=1.0, false),
    ("swapped-up", &[4100., 4110., 4120., 18250., 18260., 18270.], 40.0..=50.0, true),
    ("swapped-down", &[50000., 50001., 20000., 20001., 20002., 20003., 20004.], 5.0..=6.0, true),
    ("starts-with-zero", &[0., 12345., 12346., 12347.], 2.0..=3.0, false),
    ("newest-is-half", &[8000., 8002., 8004., 8006., 8008., 4004.], 8.0..=10.0, false),
    ("new-unit", &[250., 250.1, 250.2, 250300., 250400., 250500.], 200.0..=300.3, true),
];

fn spaced(point: &str, start: i64, spacing: i64, values: impl IntoIterator<Item = f64>) -> String {
    let row = |(n, value): (i64, f64)| format!("HQ,{point},{},{value}\n", start + n * spacing);
    (0..).zip(values).map(row).collect()
}

/// A register from 7,000 on, through 40 days of October and November, by the use of each hour.
fn hourly(point: &str, use_of_hour: impl Fn(i64) -> f64) -> String {
    let levels = (0..=40 * 24).map(|end| 7_000.0 + (0..end).map(&use_of_hour).sum::<f64>());
    spaced(point, at("2026-10-01"), HOUR, levels)
}

fn flat(hour: i64) -> f64 {
    [0.1, 0.1, 0.3, 0.2, 0.2, 0.5][(hour % 24 / 4) as usize]
}

/// A meter's name, and the use of each hour.
type Surprise = (&'static str, fn(i64) -> f64);

const SURPRISES: [Surprise; 6] = [
    ("car", |hour| {
        flat(hour)
            + if (500..504).contains(&hour) {
                11.0
            } else {
                0.0
            }
    }),
    ("short-charge", |hour| {
        flat(hour) + if hour == 500 { 11.0 } else { 0.0 }
    }),
    ("heating", |hour| {
        if hour < 800 {
            0.0
        } else {
            40.0 + (hour % 5) as f64
        }
    }),
    ("burst-pipe", |hour| match hour {
        600..=630 => 2_500.0,
        _ if hour % 24 == 7 || hour % 24 == 19 => 60.0,
        _ => 0.0,
    }),
    ("brief-burst", |hour| {
        if hour == 600 {
            2_500.0
        } else {
            flat(hour) * 40.0
        }
    }),
    (
        "irrigation",
        |hour| if hour % 168 == 30 { 2_001.0 } else { 1.0 },
    ),
];

const BY_HAND: [(&str, f64); 7] = [
    ("2026-01-03 09:12", 1_204.0),
    ("2026-01-04 18:40", 1_219.0),
    ("2026-02-20 07:05", 1_790.0),
    ("2026-02-20 07:09", 1_790.0),
    ("2026-03-01 12:00", 1_871.0),
    ("2026-08-14 16:30", 2_402.0),
    ("2026-08-15 10:00", 2_405.0),
];

fn dated(point: &str, readings: &[(&str, f64)]) -> String {
    let row = |(time, value): &(&str, f64)| format!("HQ,{point},{},{value}\n", at(time));
    readings.iter().map(row).collect()
}

fn readings() -> String {
    let mut file = "site,point_id,ts,value\n".to_owned();
    for (name, values, ..) in STORIES {
        for spacing in SPACINGS {
            file += &spaced(
                &format!("{name}-{spacing}"),
                at(START),
                spacing,
                values.iter().copied(),
            );
        }
    }
    let half_past = at(START) + 30 * MINUTE;
    let low = [
        4_700_100.0,
        4_700_200.0,
        4_310_000.0,
        4_700_400.0,
        4_700_500.0,
    ];
    file += &spaced("low-on-the-hour", half_past, 15 * MINUTE, low);
    let digit = [512.81, 512.82, 513.83, 513.83, 512.84, 512.85];
    file += &spaced("wrong-digit", half_past, 15 * MINUTE, digit);
    let frozen = [80_000.0, 80_002.0, 80_004.0, 80_004.0, 80_008.0, 80_010.0];
    file += &spaced("frozen", at(START), HOUR, frozen);
    let tenths = (0..96).map(|n| {
        if n == 41 {
            65_535.0
        } else {
            f64::from(n % 3 + 1) / 10.0
        }
    });
    file += &spaced("tenths", at("2026-10-05"), 15 * MINUTE, tenths);
    file += &spaced("daily-use", at("2026-01-01"), DAY, [24.0; 31]);
    file += &spaced("holed-use", at("2026-01-01"), HOUR, [1.0; 10 * 24]);
    file += &spaced("holed-use", at("2026-01-21"), HOUR, [1.0; 11 * 24]);
    file += &dated(
        "monthly",
        &[
            ("2026-03-01", 0.5),
            ("2026-04-01", 310.5),
            ("2026-05-01", 910.5),
        ],
    );
    let dying = (0..=(31 + 19) * 24).map(|hour| 900.0 + f64::from(hour));
    file += &spaced("dies", at("2026-01-01"), HOUR, dying);
    file += &dated(
        "yearly",
        &[("2025-03-01", 1_000.0), ("2026-03-01", 4_650.0)],
    );
    let boiler = (0..30 * 24).map(|hour| if hour % 24 == 6 { 7.0 } else { 0.01 });
    file += &spaced("boiler", at("2026-09-01"), HOUR, boiler);
    let with = |odd: &'static [(i32, f64)]| {
        (0..30 * 24).map(|hour| {
            odd.iter()
                .find(|odd| odd.0 == hour)
                .map_or(0.5, |odd| odd.1)
        })
    };
    file += &spaced(
        "leak",
        at("2026-09-01"),
        HOUR,
        with(&[(300, 50_300.0), (301, 50_301.0)]),
    );
    let late = (0..30 * 24).map(|hour| match hour {
        300..399 => 0.0,
        399 => 50.0,
        _ => 0.5,
    });
    file += &spaced("late-use", at("2026-09-01"), HOUR, late);
    file += &spaced(
        "watt-hours",
        at("2026-09-01"),
        HOUR,
        (0..24).map(|hour| if hour == 9 { 65_535.0 } else { 250.0 }),
    );
    file += &spaced("short-hour", at("2026-09-01"), 15 * MINUTE, [1.0; 41]);
    file += &spaced("short-hour", at("2026-09-01 10:45"), 15 * MINUTE, [1.0; 53]);
    file += &spaced(
        "today",
        at("2026-09-01"),
        HOUR,
        (0..=72).map(|hour| f64::from(hour % 24)),
    );
    file += &hourly("stuck", |hour| if hour < 20 * 24 { 1.0 } else { 0.0 });
    file += &dated("by-hand", &BY_HAND);
    file.extend(SURPRISES.map(|(name, use_of_hour)| hourly(name, use_of_hour)));
    file
}

struct Meters {
    api: Service,
    /// Without them, only whole hours can be asked for.
    has_raw_rows: bool,
}

#[track_caller]
fn assert_within(value: &Value, truth: &RangeInclusive<f64>, answer: &Value) {
    let is_within = |value: f64| truth.start() - 1e-6 <= value && value <= truth.end() + 1e-6;
    assert!(value.as_f64().is_some_and(is_within), "{truth:?}: {answer}");
}

impl Meters {
    async fn ask(&self, point: &str, query: &str) -> Value {
        self.api
            .get(&format!("/v1/sites/HQ/aggregates?point={point}&{query}"))
            .await
    }

    /// Checks the one window of a range.
    async fn check(&self, point: &str, query: &str, truth: RangeInclusive<f64>, status: &str) {
        let answer = self
            .ask(point, &format!("agg=increase&step=all&{query}"))
            .await;
        assert_within(&answer["series"][0]["increase"][0], &truth, &answer);
        assert_eq!(answer["series"][0]["status"][0], status, "{answer}");
    }

    async fn false_readings_add_nothing(&self) {
        for (name, values, truth, is_estimated) in STORIES {
            for spacing in SPACINGS {
                let point = format!("{name}-{spacing}");
                let month = self
                    .ask(&point, "agg=increase&step=1mo&from=2026-10&to=2026-11")
                    .await;
                assert_within(&month["series"][0]["increase"][0], &truth, &month);
                assert!(month["hint"].is_string(), "{month}");
                let end = at(START) + spacing * (values.len() as i64 - 1);
                if is_estimated && (self.has_raw_rows || end % HOUR == 0) {
                    let range = format!("from={}&to={end}", at(START));
                    self.check(&point, &range, truth.clone(), "estimated").await;
                }
            }
        }
    }

    async fn hints_say_what_was_rejected(&self) {
        let day = "from=2026-10-05&to=2026-10-06&step=1d";
        let spike = self
            .ask(
                &format!("spike-{HOUR}"),
                &format!("{day}&agg=increase,rejected"),
            )
            .await;
        assert_eq!(spike["series"][0]["rejected"], json!([1]));
        assert_hint(&spike, "2719202");
        assert_hint(&spike, "2026-10-05T11:00");
        let dip = self
            .ask(
                &format!("long-dip-{MINUTE}"),
                &format!("{day}&agg=increase,rejected"),
            )
            .await;
        assert_eq!(dip["series"][0]["rejected"], json!([4]));
        let unit = self
            .ask(&format!("new-unit-{HOUR}"), &format!("{day}&agg=increase"))
            .await;
        assert_hint(&unit, "1000 times");
        let net = self
            .ask(
                &format!("swapped-up-{HOUR}"),
                &format!("{day}&agg=increase&meter=net"),
            )
            .await;
        assert_close(&net["series"][0]["increase"], json!([14_170]));
    }

    async fn hours_have_their_own_use(&self) {
        let hours = "from=2026-10-05T08:00&to=2026-10-05T10:00&agg=increase";
        let low = self.ask("low-on-the-hour", hours).await;
        assert_close(&low["series"][0]["increase"], json!([200, 200]));
        let digit = self.ask("wrong-digit", hours).await;
        for hour in list(&digit["series"][0]["increase"]) {
            assert_within(hour, &(0.01..=0.03), &digit);
        }
        let peak = self
            .ask(
                "frozen",
                "from=2026-10-05&to=2026-10-06&step=1d&of=rate:1h&agg=max",
            )
            .await;
        assert_close(&peak["series"][0]["max"], json!([2]));
    }

    async fn interval_readings_are_judged_too(&self) {
        let day = "from=2026-10-05&to=2026-10-06&meter=interval";
        self.check("tenths", day, 18.9..=19.3, "estimated").await;
        let january = "from=2026-01&to=2026-02&meter=interval";
        self.check("daily-use", january, 744.0..=744.0, "measured")
            .await;
        let nights = format!("{january}&during=22:00-06:00");
        self.check("daily-use", &nights, 248.0..=248.0, "estimated")
            .await;
        self.check("holed-use", january, 504.0..=504.0, "partial")
            .await;
        let september = "from=2026-09&to=2026-10&meter=interval";
        self.check("boiler", september, 216.9..=216.9, "measured")
            .await;
        self.check("leak", september, 360.0..=360.0, "estimated")
            .await;
        self.check("late-use", september, 360.0..=360.0, "estimated")
            .await;
        let first_day = "from=2026-09-01&to=2026-09-02&meter=interval";
        self.check("watt-hours", first_day, 6_000.0..=6_000.0, "estimated")
            .await;
        self.check("short-hour", first_day, 94.0..=94.0, "partial")
            .await;
    }

    async fn sparse_and_dead_meters_say_so(&self) {
        // The 17 last days of March use 10 each, and the 14 first of April 20.
        self.check(
            "monthly",
            "from=2026-03-15&to=2026-04-15",
            450.0..=450.0,
            "estimated",
        )
        .await;
        self.check(
            "monthly",
            "from=2026-04&to=2026-05",
            600.0..=600.0,
            "measured",
        )
        .await;
        self.check("dies", "from=2026-01&to=2026-02", 744.0..=744.0, "measured")
            .await;
        self.check("dies", "from=2026-02&to=2026-03", 456.0..=456.0, "partial")
            .await;
        self.check(
            "yearly",
            "from=2025-03&to=2026-03",
            3_650.0..=3_650.0,
            "measured",
        )
        .await;
        self.check(
            "yearly",
            "from=2025-09&to=2025-10",
            300.0..=300.0,
            "estimated",
        )
        .await;
        self.check(
            "by-hand",
            "from=2026-01&to=2026-09",
            1_201.0..=1_201.0,
            "partial",
        )
        .await;
        self.check(
            "stuck",
            "from=2026-10-25&to=2026-10-26",
            0.0..=0.0,
            "estimated",
        )
        .await;
        self.check(
            "today",
            "from=2026-09-02&to=2026-09-03&meter=resetting",
            23.0..=24.0,
            "estimated",
        )
        .await;
        let cut = self
            .ask(
                "dies",
                "from=2026-01-10T06:00&to=2026-01-12&step=1d&agg=increase",
            )
            .await;
        assert_eq!(cut["series"][0]["status"], json!(["partial", "measured"]));
    }

    async fn surprising_use_counts_in_full(&self) {
        for (name, use_of_hour) in SURPRISES {
            let answer = self
                .ask(name, "from=2026-10-01&to=2026-11-10&agg=increase")
                .await;
            let truth: Vec<f64> = (0..40 * 24).map(use_of_hour).collect();
            assert!(
                is_close(&answer["series"][0]["increase"], &json!(truth), 1e5),
                "{name}: {}",
                answer["hint"]
            );
        }
    }

    async fn promql_has_the_same_judge(&self) {
        for (name, _, truth, _) in STORIES {
            let query = format!(r#"increase(reading{{site="HQ",point="{name}-{HOUR}"}}[1d])"#);
            let form = [("query", query.as_str()), ("time", "2026-10-06T00:00:00Z")];
            let (_, answer) = self.api.promql("query", &form).await;
            let value = answer["data"]["result"][0]["value"][1]
                .as_str()
                .unwrap_or_default();
            assert_within(&json!(value.parse::<f64>().ok()), &truth, &answer);
        }
    }

    async fn check_all(&self) {
        self.false_readings_add_nothing().await;
        self.hints_say_what_was_rejected().await;
        self.hours_have_their_own_use().await;
        self.interval_readings_are_judged_too().await;
        self.sparse_and_dead_meters_say_so().await;
        self.surprising_use_counts_in_full().await;
        self.promql_has_the_same_judge().await;
    }
}

async fn dirty_meters_give_their_true_use(store: Store) {
    let fixture = Fixture::new(store, &[&readings()]).await;
    let has_raw_rows = true;
    Meters {
        api: fixture.serve("").await,
        has_raw_rows,
    }
    .check_all()
    .await;
    Meters {
        api: fixture.serve_rolled_up("", "").await,
        has_raw_rows,
    }
    .check_all()
    .await;
    if let Some(keyspace) = &fixture.keyspace {
        keyspace.cql("TRUNCATE readings_by_point_day").await;
        Meters {
            api: keyspace.serve("").await,
            has_raw_rows: false,
        }
        .check_all()
        .await;
    }
}

async fn the_catalog_limits_a_rate_and_a_register_has_no_sum(store: Store) {
    let (_, burst) = SURPRISES[4];
    let rows = format!(
        "site,point_id,ts,value\n{}{}",
        hourly("limited", burst),
        hourly("whole", flat)
    );
    let fixture = Fixture::new(store, &[&rows]).await;
    let catalog =
        "point,title,unit,kind,max_rate\nlimited,=Tap,kWh,cumulative,100\nwhole,,kWh,cumulative,\n";
    let api = fixture
        .serve(&format!(
            "--points {}",
            fixture.files.write("points.csv", catalog)
        ))
        .await;
    let days = "/v1/sites/HQ/aggregates?from=2026-10-25&to=2026-10-27&step=1d";
    let answer = api
        .get(&format!("{days}&point=limited&agg=increase,rate,sum"))
        .await;
    let series = &answer["series"][0];
    assert_within(&series["increase"][1], &(220.0..=230.0), &answer);
    assert_eq!(
        series["units"],
        json!({"increase": "kWh", "rate": "kW", "sum": "kWh"})
    );
    assert_eq!(series["sum"], json!([null, null]));
    assert_hint(&answer, "increase");

    let group = &api
        .get(&format!("{days}&match=*&agg=increase&combine=sum"))
        .await["series"][0];
    assert_eq!(
        json!([group["status"], group["members"], group["members_measured"]]),
        json!([["measured", "estimated"], [2, 2], [2, 1]])
    );
    let file = api
        .text(&format!(
            "{days}&point=limited&agg=increase,rate&format=csv"
        ))
        .await;
    let lines: Vec<&str> = file.lines().collect();
    assert_eq!(
        lines[0],
        "name,ts,increase,rate,period,status,title,unit,rate_unit"
    );
    assert!(
        lines[2].ends_with(",2026-10-26,estimated,'=Tap,kWh,kW"),
        "{file}"
    );
}

async fn a_dense_meter_is_read_past_its_range_and_may_tick_above_its_limit(store: Store) {
    // It uses 12 in each hour, in whole units, and is read at 25 seconds past each half minute.
    let levels = (0..12 * 2_880).map(|n| f64::from(900 + (n + 1) / 10));
    let rows = spaced("dense", at("2026-10-01") - 5 * SECOND, 30 * SECOND, levels);
    let fixture = Fixture::new(store, &[&format!("site,point_id,ts,value\n{rows}")]).await;
    let catalog = fixture
        .files
        .write("points.csv", "point,kind,max_rate\ndense,cumulative,20\n");
    let meters = Meters {
        api: fixture.serve(&format!("--points {catalog}")).await,
        has_raw_rows: true,
    };
    let across_a_tick = "from=2026-10-01T00:04:10&to=2026-10-11T00:04:10";
    meters
        .check("dense", across_a_tick, 2_880.0..=2_880.0, "measured")
        .await;
}

on_both_stores!(
    a_dense_meter_is_read_past_its_range_and_may_tick_above_its_limit,
    dirty_meters_give_their_true_use,
    the_catalog_limits_a_rate_and_a_register_has_no_sum
);

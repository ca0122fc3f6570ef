//! The totals of faulty meters, against what was really used.

use std::fmt::Write;
use std::ops::Range;

use proptest::prelude::*;
use serde_json::{Value, json};

use super::premises::Premises;
use super::register::{Fault, Meter};
use crate::harness::*;

const START: &str = "2026-08-24";
const DAYS: usize = 76;
const MONTHS: &str = "from=2026-09&to=2026-11";

#[derive(Clone, Copy)]
struct Window {
    from: i64,
    to: i64,
    increase: f64,
    is_measured: bool,
}

impl Meter {
    async fn ask(&self, api: &Service, query: &str) -> Value {
        api.get(&format!(
            "/v1/sites/HQ/aggregates?point={}&{query}",
            self.point
        ))
        .await
    }

    async fn windows(&self, api: &Service, step: &str) -> Vec<Window> {
        let answer = self
            .ask(api, &format!("{MONTHS}&step={step}&agg=increase"))
            .await;
        let mut edges: Vec<i64> = list(&answer["ts"])
            .iter()
            .filter_map(Value::as_i64)
            .collect();
        edges.push(at("2026-11-01"));
        let window = |(index, ends): (usize, &[i64])| Window {
            from: ends[0],
            to: ends[1],
            increase: answer["series"][0]["increase"][index]
                .as_f64()
                .unwrap_or(0.0),
            is_measured: answer["series"][0]["status"][index] == "measured",
        };
        edges.windows(2).enumerate().map(window).collect()
    }

    /// A register shows whole digits, so a window may be off by one at each end.
    fn is_off_by(&self, share: f64, window: &Window) -> bool {
        let truth = self.used(window.from, window.to);
        (window.increase - truth).abs() > share * truth + 2.0 * self.premises.resolution()
    }

    /// Whether the readings round a window's edges and a change of register show what it used, if the
    /// faults are known.
    fn could_be_exact(&self, window: &Window) -> bool {
        let hides = |&(fault, from, to): &(Fault, i64, i64)| {
            let hides_an_edge = [window.from, window.to]
                .iter()
                .any(|edge| (from + 1..to).contains(edge));
            let is_inside = from < window.to && window.from < to;
            hides_an_edge
                || (is_inside && matches!(fault, Fault::Swap | Fault::Reset) && to - from > HOUR)
        };
        self.interval.is_some() && !self.faults.iter().any(hides)
    }

    /// Whether a window touches a fault that can look just like true use, or leaves readings only a little
    /// off the hour.
    fn may_be_deceived(&self, window: &Window) -> bool {
        let rests = matches!(
            self.premises,
            Premises::HomeWater | Premises::Solar | Premises::Heating
        );
        self.faults.iter().any(|&(fault, from, to)| {
            from < window.to
                && window.from < to
                && (fault == Fault::WrongDigit
                    || (fault == Fault::Outage && to - from <= HOUR)
                    || (rests && matches!(fault, Fault::Freeze | Fault::Swap)))
        })
    }

    fn describe(&self, window: &Window) -> String {
        let faults = self
            .faults
            .iter()
            .map(|&(fault, from, to)| (fault, iso(from), iso(to.min(at("2027-01-01")))));
        format!(
            "{} {:?} every {:?} min, from {} for {} h: {:.2} for {:.2}, {:?}\n",
            self.point,
            self.premises,
            self.interval.map(|millis| millis / MINUTE),
            iso(window.from),
            (window.to - window.from) / HOUR,
            window.increase,
            self.used(window.from, window.to),
            faults.collect::<Vec<_>>()
        )
    }

    /// Windows add up to the whole, and any range has what it has within a longer one.
    async fn check_ranges(&self, api: &Service) {
        let hours = self.windows(api, "1h").await;
        let sum = |from: i64, to: i64| {
            json!(
                hours
                    .iter()
                    .filter(|hour| (from..to).contains(&hour.from))
                    .map(|hour| hour.increase)
                    .sum::<f64>()
            )
        };
        for step in ["6h", "1d", "1w", "all"] {
            for window in self.windows(api, step).await {
                assert!(
                    is_close(&json!(window.increase), &sum(window.from, window.to), 1e6),
                    "{}",
                    self.describe(&window)
                );
            }
        }
        for &(_, from, to) in &self.faults {
            let near = [from, from.midpoint(to), to]
                .map(|time| time.clamp(at("2026-09-02"), at("2026-10-31")) / HOUR * HOUR);
            for (from, to) in near
                .into_iter()
                .flat_map(|edge| [(edge - 5 * HOUR, edge), (edge, edge + HOUR)])
            {
                let answer = self
                    .ask(api, &format!("from={from}&to={to}&step=all&agg=increase"))
                    .await;
                let increase = answer["series"][0]["increase"][0].as_f64().unwrap_or(0.0);
                let window = Window {
                    from,
                    to,
                    increase,
                    is_measured: false,
                };
                assert!(
                    is_close(&json!(increase), &sum(from, to), 1e6),
                    "not {}: {}",
                    sum(from, to),
                    self.describe(&window)
                );
            }
        }
    }

    /// Also read as the wrong kind of meter, since the two tiers must agree on any data.
    async fn check_tiers_agree(&self, api: &Service, (kind, gaps, step): (&str, &str, &str)) {
        let query = format!(
            "{MONTHS}&meter={kind}&gaps={gaps}&step={step}&tz=Europe/Zurich&agg=increase,rate,rejected"
        );
        let (rolled, raw) = (
            self.ask(api, &query).await,
            self.ask(api, &format!("{query}&source=raw")).await,
        );
        assert!(
            is_close(&rolled["series"], &raw["series"], 1e6),
            "{} {query}",
            self.point
        );
        assert_eq!(rolled["hint"], raw["hint"], "{} {query}", self.point);
    }
}

async fn simulate(store: Store, seeds: Range<u64>) -> (Vec<Meter>, Fixture) {
    let meters: Vec<Meter> = seeds
        .map(|seed| Meter::new(seed, at(START), DAYS))
        .collect();
    let mut file = "site,point_id,ts,value\n".to_owned();
    for meter in &meters {
        for (time, value) in &meter.readings {
            writeln!(file, "HQ,{},{time},{value}", meter.point).unwrap();
        }
    }
    (meters, Fixture::new(store, &[&file]).await)
}

async fn a_total_depends_on_no_step_range_or_tier(store: Store) {
    let (meters, fixture) = simulate(store, 0..40).await;
    let raw = fixture.serve("").await;
    let rolled = fixture.serve_rolled_up("", "").await;
    for (seed, meter) in (0..).zip(&meters) {
        meter.check_ranges(&raw).await;
        meter.check_ranges(&rolled).await;
        for kind in ["cumulative", "resetting", "net", "interval"] {
            let choices = (
                prop::sample::select(&["end", "spread"][..]),
                prop::sample::select(&["1h", "1d"][..]),
            );
            let (gaps, step) = sample(seed, choices);
            meter.check_tiers_agree(&rolled, (kind, gaps, step)).await;
        }
    }
}

on_both_stores!(a_total_depends_on_no_step_range_or_tier);

async fn check_against_truth(store: Store, seeds: Range<u64>) {
    let (meters, fixture) = simulate(store, seeds).await;
    let api = fixture.serve_rolled_up("", "").await;
    let (mut months, mut measured) = (Vec::new(), Vec::new());
    for meter in &meters {
        // Readings that are a little off the hour count as on it, which a short window may show.
        let steps = if meter.is_on_the_hour {
            &["1mo", "1d", "1h"][..]
        } else {
            &["1mo"]
        };
        for &step in steps {
            for window in meter.windows(&api, step).await {
                months.extend((step == "1mo").then_some((meter, window)));
                measured.extend(window.is_measured.then_some((meter, window)));
            }
        }
    }
    let all_months = months.len();
    let is_wrong = |(meter, month): &&(&Meter, Window)| meter.is_off_by(0.005, month);
    println!(
        "{} of all {all_months} months are off by over 0.5%",
        months.iter().filter(is_wrong).count()
    );
    months.retain(|(meter, month)| meter.could_be_exact(month));
    let wrong = months.iter().filter(is_wrong).count();
    println!("{wrong} of the {} that could be exact", months.len());
    assert!(10 * months.len() > 9 * all_months && 100 * wrong <= months.len());

    let all_measured = measured.len();
    measured.retain(|(meter, window)| meter.is_off_by(0.02, window));
    println!(
        "{} of {all_measured} measured windows are off by over 2%",
        measured.len()
    );
    assert!(5_000 * measured.len() < all_measured);
    for (meter, window) in &measured {
        assert!(
            meter.may_be_deceived(window) && window.to - window.from <= DAY,
            "{}",
            meter.describe(window)
        );
    }
}

mod slow {
    #[tokio::test]
    #[ignore = "needs Cassandra"]
    async fn a_thousand_meters_give_what_was_used() {
        super::check_against_truth(super::Store::Cassandra, 0..1_000).await;
    }
}

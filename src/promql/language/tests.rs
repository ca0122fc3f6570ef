//! The evaluator over series in memory, and hostile queries.

use futures::FutureExt;
use futures::future::{BoxFuture, ready};

use super::evaluate::{Answer, evaluate};
use super::guard::parse;
use super::range_functions::{Arguments, RangeFunction};
use super::selector::{NAME, Selector};
use super::source::{Samples, Source, Windows};
use super::vector::Column;
use crate::answer::error::Result;
use crate::catalog::Labels;
use crate::engine::budget::limits::Limits;
use crate::promql::windows::cuts::Instants;
use crate::readings::Reading;
use crate::time::{MINUTE, TimeRange};

pub struct InMemory(pub Vec<(Labels, Vec<Reading>)>);

impl InMemory {
    fn chosen(&self, selector: &Selector) -> impl Iterator<Item = &(Labels, Vec<Reading>)> {
        self.0.iter().filter(|(labels, _)| selector.matches(labels))
    }
}

impl Source for InMemory {
    fn samples<'a>(
        &'a self,
        selector: &'a Selector,
        range: TimeRange,
    ) -> BoxFuture<'a, Result<Vec<Samples>>> {
        let within = |(labels, readings): &(Labels, Vec<Reading>)| Samples {
            labels: labels.clone(),
            drops_name: false,
            readings: readings
                .iter()
                .copied()
                .filter(|reading| range.contains(reading.time))
                .collect(),
        };
        ready(Ok(self.chosen(selector).map(within).collect())).boxed()
    }

    fn windows<'a>(
        &'a self,
        selector: &'a Selector,
        Windows { ends, length, over }: Windows,
    ) -> BoxFuture<'a, Result<Vec<Column>>> {
        let arguments = Arguments {
            instants: ends,
            parameters: &vec![0.0; ends.count],
        };
        let column = |(labels, readings): &(Labels, Vec<Reading>)| {
            let values = RangeFunction::Summary(over).over(
                readings,
                ends,
                length.unwrap_or(5 * MINUTE),
                &arguments,
            );
            Column::new(labels.clone(), values)
        };
        ready(Ok(self.chosen(selector).map(column).collect())).boxed()
    }

    fn make_room(&self, values: usize) -> Result<()> {
        Limits {
            max_windows: 200_000,
            ..Limits::NONE
        }
        .check_windows(values)
    }

    fn hold(&self, _: usize) -> Result<()> {
        Ok(())
    }

    fn spend(&self, _: usize) -> BoxFuture<'_, Result<()>> {
        ready(Ok(())).boxed()
    }
}

fn run(query: &str) -> Result<Answer> {
    let series = |name: &str| {
        let labels = [(NAME.into(), "x".into()), ("a".into(), name.into())].into();
        (
            labels,
            (0..9)
                .map(|n| Reading {
                    time: n * MINUTE,
                    value: n as f64,
                })
                .collect(),
        )
    };
    let source = InMemory(vec![series("1"), series("2")]);
    let instants = Instants {
        first: 5 * MINUTE,
        step: 0,
        count: 1,
    };
    futures::executor::block_on(evaluate(&source, &parse(query)?, instants, instants.first))
}

/// A stack overflow would end the test's process. The runtime's threads have the same 2 MiB.
#[test]
fn the_deepest_queries_that_pass_the_guard_are_answered() {
    let nest = |open: &str, close: &str, times: usize| {
        format!("{}x{}", open.repeat(times), close.repeat(times))
    };
    for (open, close, most) in [
        ("(", ")", 32),
        ("abs(", ")", 32),
        ("sum(", ")", 32),
        ("-", "", 100),
        ("x+", "", 100),
        ("x^", "", 100),
        ("x or ", "", 100),
        ("abs(-x^-", ")", 32),
        ("max_over_time((", ")[1m:])", 16),
    ] {
        assert!(run(&nest(open, close, most)).is_ok(), "{open}");
        assert!(run(&nest(open, close, 4_000)).is_err(), "{open}");
    }
}

#[test]
fn no_query_panics() {
    let pieces = r#"
        x x x{a="1"} {a=~"1|2"} x{a=~"a)|(b"} x{a="1" or a="2"} ( ( ) ) [ ] { } [5m] [5m:]
        [1h:7s] [1e300] [1e+300] [0x7fffffffffffffff] [-1] [0] [1e-9] [1e-9:1e-9] [Inf]
        [NaN] [999999999y] [1000y:1ms] : , + - * / % ^ == > bool and or unless atan2 offset
        offset @ @ 5m -5m 1e300 -1e300 1e18 NaN Inf 0 1 .5 1_0 on(a) ignoring(a) group_left
        group_right(a) by(a) without(a) sum( topk( quantile( count_values( rate( delta(
        irate( deriv( clamp( round( year( hour() time() vector( scalar( absent( timestamp(
        sort( label_join( label_replace( predict_linear( quantile_over_time( max_over_time(
        histogram_quantile( start() end() step() "a" "$1" "\xff" "\ud800" "\777" "\ " ' ` #
        é \"#;
    let pieces: Vec<&str> = pieces.split_whitespace().collect();
    let mut random = fastrand::Rng::with_seed(17);
    let mut answered = 0;
    for round in 0..30_000 {
        let mut query = if round % 2 == 0 {
            "x".to_owned()
        } else {
            String::new()
        };
        for _ in 0..random.usize(1..7) {
            query += pieces[random.usize(..pieces.len())];
            query += ["", " ", " ", "\n"][random.usize(..4)];
        }
        query += &")".repeat(
            query
                .matches('(')
                .count()
                .saturating_sub(query.matches(')').count()),
        );
        let outcome = std::panic::catch_unwind(|| run(&query).is_ok());
        answered += usize::from(outcome.unwrap_or_else(|_| panic!("{query:?}")));
    }
    assert!(answered > 300, "{answered}");
}

#[test]
fn what_prometheus_refuses_is_refused() {
    for (query, cause) in [
        (r#"x{a="1" or a="2"}"#, "between the matchers"),
        (r#"x{a=~"a)|(b"}"#, "not a regular expression"),
        (r#"x{a=~"(\\w{100}){100}"}"#, "classes and repetitions"),
        ("limitk(1, x)", "limitk is not supported"),
        ("mad_over_time(x[5m])", "mad_over_time is not supported"),
        (
            "histogram_quantile(1, x)",
            "histogram_quantile is not supported",
        ),
        ("x + fill(0) x", "fill is experimental"),
    ] {
        let refusal = run(query)
            .err()
            .map(|error| error.detail)
            .unwrap_or_default();
        assert!(refusal.contains(cause), "{query}: {refusal}");
    }
}

//! Prometheus's own test cases, from the folder that `REAL_DATA` names.

use serde_json::Value;

use super::evaluate::{Answer, evaluate};
use super::guard::parse;
use super::tests::InMemory;
use crate::answer::error::Result;
use crate::catalog::Labels;
use crate::promql::windows::cuts::Instants;
use crate::readings::Reading;

type Series = Vec<(Labels, Vec<Option<f64>>)>;

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

fn labels(series: &Value) -> Labels {
    serde_json::from_value(series["labels"].clone()).unwrap()
}

fn run(source: &InMemory, case: &Value) -> Result<Series> {
    let number = |name: &str| case[name].as_i64();
    let first = number("time").or(number("start")).unwrap();
    let end = number("end").unwrap_or(first);
    let step = number("step").unwrap_or(0);
    let instants = Instants {
        first,
        step,
        count: ((end - first) / step.max(1) + 1) as usize,
    };
    let query = parse(case["query"].as_str().unwrap())?;
    Ok(
        match futures::executor::block_on(evaluate(source, &query, instants, end))? {
            Answer::Scalar(values) => vec![(Labels::new(), values.into_iter().map(Some).collect())],
            Answer::Text(_) => Vec::new(),
            Answer::Vector(vector) => vector
                .into_iter()
                .map(|column| (column.labels, column.values))
                .collect(),
            Answer::Matrix(matrix) => matrix
                .into_iter()
                .map(|series| {
                    (
                        series.labels,
                        series
                            .readings
                            .iter()
                            .map(|reading| Some(reading.value))
                            .collect(),
                    )
                })
                .collect(),
        },
    )
}

/// To within a millionth, as in Prometheus's own runner. A list may leave out its last gaps.
fn agrees(actual: &Series, expected: &[Value]) -> bool {
    let is_close = |a: f64, b: f64| {
        a == b || (a.is_nan() && b.is_nan()) || (a - b).abs() < 1e-6 * a.abs().min(b.abs())
    };
    actual.len() == expected.len()
        && expected.iter().all(|series| {
            let Some((_, values)) = actual.iter().find(|(own, _)| *own == labels(series)) else {
                return false;
            };
            let wanted = list(&series["values"]);
            (0..values.len().max(wanted.len())).all(|index| {
                match (
                    values.get(index).copied().flatten(),
                    wanted.get(index).and_then(number),
                ) {
                    (Some(a), Some(b)) => is_close(a, b),
                    (a, b) => a.is_none() && b.is_none(),
                }
            })
        })
}

fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.parse().ok())
}

/// The cases say only that a query fails. This is why Prometheus fails it.
fn cause_of_failure(query: &str) -> &'static str {
    let causes = [
        ("topk(NaN", "is NaN"),
        (r#""(.*")"#, "not a regular expression"),
        (r"\xff", "parse error"),
        ("many_side", "many-to-one matching must be explicit"),
    ];
    let found = causes.into_iter().find(|(part, _)| query.contains(part));
    found.map_or("the same labelset", |(_, cause)| cause)
}

#[test]
#[ignore = "needs REAL_DATA"]
fn prometheus_own_cases_pass() {
    let path = std::env::var("REAL_DATA").unwrap() + "/promql/cases.json";
    let groups: Value = std::fs::read_to_string(path).unwrap().parse().unwrap();
    // These three differ by design.
    let differs = regex::Regex::new(r"\b(rate|increase|delta)\(").unwrap();
    let mut count = 0;
    let mut failed = Vec::new();
    for group in list(&groups) {
        let reading = |sample: &Value| Reading {
            time: sample[0].as_i64().unwrap(),
            value: number(&sample[1]).unwrap(),
        };
        let series = |series: &Value| {
            (
                labels(series),
                list(&series["samples"]).iter().map(reading).collect(),
            )
        };
        let source = InMemory(list(&group["series"]).iter().map(series).collect());
        for case in list(&group["evals"]) {
            let query = case["query"].as_str().unwrap();
            if differs.is_match(query) {
                continue;
            }
            count += 1;
            let actual = run(&source, case);
            let passes = match &actual {
                Ok(actual) => case["fails"].is_null() && agrees(actual, list(&case["expect"])),
                Err(error) => {
                    case["fails"] == true && error.detail.contains(cause_of_failure(query))
                }
            };
            if !passes {
                eprintln!("{case}\n  gave {actual:?}");
                failed.push(query);
            }
        }
    }
    assert_eq!((count, failed), (576, vec![]));
}

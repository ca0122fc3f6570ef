//! `query` and `query_range`.

use axum::Extension;
use axum::response::{IntoResponse, Response};

use super::conventions::{Unprocessable, duration, first};
use super::encode::{query_data, success};
use crate::answer::error::{Code, Error, Result};
use crate::engine::plan::Sources;
use crate::engine::request::Request;
use crate::http::call::{Call, JSON};
use crate::http::options::FromSource;
use crate::http::query_string::QueryString;
use crate::latest::overwritten::Overwritten;
use crate::promql::language::evaluate::Answer;
use crate::promql::language::guard::Checked;
use crate::promql::language::query::Query;
use crate::promql::reads::{PromqlQuestion, answer};
use crate::promql::windows::cuts::Instants;
use crate::time::ALL_TIME;

/// Prometheus's own bound on the steps of a series, which Grafana keeps to.
const MOST_STEPS: i64 = 11_000;
/// Up to these sizes, parsing takes next to no time or memory.
const SHORT_QUERY_BYTES: usize = 2_000;
const LIGHT_REGEX_BYTES: usize = 500_000;
pub const TRUNCATED: &str = "results truncated due to limit";

/// From seconds, or from RFC 3339.
fn time(query: &QueryString, name: &str) -> Result<Option<i64>> {
    let Some(text) = first(query, name) else {
        return Ok(None);
    };
    let from_seconds = text
        .parse()
        .ok()
        .filter(|seconds: &f64| seconds.is_finite())
        .map(|seconds| (seconds * 1e3).round() as i64);
    let from_text = || {
        Some(
            chrono::DateTime::parse_from_rfc3339(text)
                .ok()?
                .timestamp_millis(),
        )
    };
    let time = from_seconds
        .or_else(from_text)
        .filter(|&time| ALL_TIME.contains(time));
    time.map(Some)
        .ok_or_else(|| Error::bad_parameter(name, text, "use seconds since 1970, or RFC 3339"))
}

fn required<T>(name: &str, value: Option<T>) -> Result<T> {
    value.ok_or_else(|| Error::new(Code::BadParameter, format!("{name} is missing")))
}

/// `None` if there is no limit, which 0 also means.
pub fn limit(query: &QueryString) -> Result<Option<usize>> {
    let Some(text) = first(query, "limit") else {
        return Ok(None);
    };
    let limit: i64 = text
        .parse()
        .map_err(|_| Error::bad_parameter("limit", text, "use a whole number"))?;
    Ok(usize::try_from(limit).ok().filter(|&limit| limit > 0))
}

/// Returns whether that cut anything off.
pub fn truncate<T>(items: &mut Vec<T>, limit: Option<usize>) -> bool {
    let count = items.len();
    items.truncate(limit.unwrap_or(count));
    items.len() < count
}

/// A long query or a large regular expression waits for its memory, and for a thread.
pub async fn parse(request: &Request, texts: &[&str]) -> Result<Vec<Query>> {
    let checked = Checked::new(texts)?;
    if checked.regex_bytes <= LIGHT_REGEX_BYTES && texts.concat().len() <= SHORT_QUERY_BYTES {
        return checked.parse();
    }
    request.memory().step_aside().await;
    request.memory().set_aside(checked.regex_bytes).await?;
    request.engine.workers.run(move || checked.parse()).await
}

pub async fn instant(
    call: Call,
    Extension(overwritten): Extension<Overwritten>,
) -> Result<Response> {
    let request = call.request()?;
    let time = time(&call.query, "time")?.unwrap_or(request.now());
    run(
        &call,
        overwritten,
        &request,
        Instants {
            first: time,
            step: 0,
            count: 1,
        },
        time,
    )
    .await
}

pub async fn range(call: Call, Extension(overwritten): Extension<Overwritten>) -> Result<Response> {
    let query = &call.query;
    let start = required("start", time(query, "start")?)?;
    let end = required("end", time(query, "end")?)?;
    let step = required("step", duration(query, "step")?)?;
    if end < start {
        return Err(Error::new(Code::BadParameter, "end is before start"));
    }
    let steps = (end - start) / step;
    if steps > MOST_STEPS {
        return Err(Error::new(
            Code::BadParameter,
            format!("a series may have {MOST_STEPS} points; use a longer step"),
        ));
    }
    run(
        &call,
        overwritten,
        &call.request()?,
        Instants {
            first: start,
            step,
            count: steps as usize + 1,
        },
        end,
    )
    .await
}

async fn run(
    call: &Call,
    overwritten: Overwritten,
    request: &Request,
    instants: Instants,
    end: i64,
) -> Result<Response> {
    let query = &call.query;
    let question = PromqlQuestion {
        query: parse(request, &[required("query", first(query, "query"))?])
            .await?
            .remove(0),
        instants,
        end,
        overwritten,
        lookback: duration(query, "lookback_delta")?,
        source: query
            .read()
            .map_or(Sources::Auto, |FromSource { source }| source),
    };
    question.query.check_fits(instants)?;
    let limit = limit(query)?;
    let mut answer = match answer(request, &question).await {
        Ok(answer) => answer,
        Err(error) => return Ok((Extension(Unprocessable), error).into_response()),
    };
    let is_truncated = match &mut answer {
        Answer::Vector(vector) => truncate(vector, limit),
        Answer::Matrix(matrix) => truncate(matrix, limit),
        Answer::Scalar(_) | Answer::Text(_) => false,
    };
    let warnings: Vec<String> = request
        .hint()
        .into_iter()
        .chain(is_truncated.then(|| TRUNCATED.to_owned()))
        .collect();
    Ok(call.send(JSON, success(&query_data(answer, instants)?, &warnings)?))
}

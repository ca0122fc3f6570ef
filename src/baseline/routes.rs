//! What is normal for a series, and when it was not.

use axum::extract::State;
use axum::response::Response;
use futures::{StreamExt, stream};
use serde::Serialize;
use utoipa::ToSchema;

use super::expected;
use super::file::{self, ExpectedRecords};
use super::findings::{
    ExpectedLine, ExpectedQuestion, HourlyValue, ModelSummary, Prediction, UnusualHours,
};
use super::known::Baselines;
use crate::answer::error::Result;
use crate::engine::select::choice::Choice;
use crate::http::answer::{Described, Notes, Range};
use crate::http::call::Call;
use crate::http::choice::{OfFields, OfSite, OfTable};
use crate::http::export::File;
use crate::http::options::{InFormat, WithTimes};
use crate::http::parameters::parameters;
use crate::http::range::InRange;
use crate::http::values::words;
use crate::series::aggregates::parameters::AsMeter;

parameters! {
    /// All of a device's fields would be a poor first request, so this has an example.
    pub struct OfDeviceField {
        /// A column, or one bit of it such as `io_flags.3`. Default: all.
        #[example = "speed"]
        field: Vec<String>,
    }
}

parameters! {
    pub struct ForExpected {
        range: InRange,
        /// What helps to explain the values, such as the outdoor temperature: a point of the same
        /// site, a field of the same series, or another line of the table as `key/key:field`.
        driver: Vec<String>,
        /// An hour's value.
        agg: HourlyValue = "mean",
        as_meter: AsMeter,
    }
}

words!(HourlyValue);

#[derive(Serialize, ToSchema)]
struct Expected {
    #[serde(flatten)]
    range: Range,
    tz: &'static str,
    /// Each hour's start, in epoch milliseconds.
    ts: Vec<i64>,
    series: Vec<ExpectedSeries>,
    #[serde(flatten)]
    notes: Notes,
}

/// Each column is as long as `ts`. With too little history, all but `actual` are null.
#[derive(Serialize, ToSchema)]
struct ExpectedSeries {
    name: String,
    #[serde(flatten)]
    described: Described,
    /// Null for an hour that has no value, or has not ended.
    actual: Vec<Option<f64>>,
    expected: Vec<Option<f64>>,
    /// The band from `low` to `high` is meant to hold 99% of ordinary hours.
    low: Vec<Option<f64>>,
    high: Vec<Option<f64>>,
    anomalies: Vec<UnusualHours>,
    #[schema(required)]
    model: Option<ModelSummary>,
}

impl From<ExpectedLine> for ExpectedSeries {
    fn from(line: ExpectedLine) -> Self {
        let column = |part: fn(&Prediction) -> f64| {
            let hours = 0..line.actual.len();
            hours
                .map(|hour| line.predictions.get(hour).map(part))
                .collect()
        };
        Self {
            described: Described::from(&*line.id.series),
            expected: column(|hour| hour.expected),
            low: column(|hour| hour.low),
            high: column(|hour| hour.high),
            actual: line
                .actual
                .iter()
                .map(|&value| value.is_finite().then_some(value))
                .collect(),
            name: line.id.name,
            anomalies: line.anomalies,
            model: line.model,
        }
    }
}

/// What is normal for points, by the hour
///
/// It learns from up to a year before `from`, and lists the hours that are high, low, stuck or
/// silent.
#[utoipa::path(
    get,
    path = "/v1/sites/{site}/expected",
    tag = "sites",
    params(OfSite, ForExpected, InFormat, WithTimes),
    responses((status = 200, description = "Columns for each point", body = Expected))
)]
pub async fn site_expected(
    call: Call,
    of: OfSite,
    asked: ForExpected,
    known: State<Baselines>,
) -> Result<Response> {
    expected(&call, of.choice(&call)?, asked, known).await
}

/// What is normal for a device's fields, by the hour
#[utoipa::path(
    get,
    path = "/v1/devices/{id}/expected",
    tag = "devices",
    params(OfDeviceField, ForExpected, InFormat, WithTimes),
    responses((status = 200, description = "Columns for each field", body = Expected))
)]
pub async fn device_expected(
    call: Call,
    of: OfDeviceField,
    asked: ForExpected,
    known: State<Baselines>,
) -> Result<Response> {
    expected(
        &call,
        OfFields { field: of.field }.choice(&call),
        asked,
        known,
    )
    .await
}

/// What is normal for a table's fields, by the hour
#[utoipa::path(
    get,
    path = "/v1/tables/{name}/expected",
    tag = "tables",
    params(OfTable, ForExpected, InFormat, WithTimes),
    responses((status = 200, description = "Columns for each series and field", body = Expected))
)]
pub async fn table_expected(
    call: Call,
    of: OfTable,
    asked: ForExpected,
    known: State<Baselines>,
) -> Result<Response> {
    expected(&call, of.choice(&call), asked, known).await
}

async fn expected(
    call: &Call,
    choice: Choice,
    asked: ForExpected,
    known: State<Baselines>,
) -> Result<Response> {
    let request = call.request()?;
    let mut drivers = asked.driver;
    drivers.retain(|name| !name.is_empty());
    drivers.sort();
    drivers.dedup();
    let question = ExpectedQuestion {
        choice,
        drivers,
        range: asked.range.at(request.now())?,
        tz: asked.range.tz(),
        value: asked.agg,
        meter: asked.as_meter.meter,
    };
    let answer = expected::expected(&request, &known, &question).await?;
    if let Some(export) = call.export {
        let records = ExpectedRecords {
            starts: answer.starts,
            lines: answer.lines,
        };
        let file = File {
            only_series: None,
            contents: "expected",
            range: answer.range,
            columns: file::columns(),
            records: stream::iter([Ok(records)]).boxed(),
        };
        return file.send(call, &request, export).await;
    }
    call.json(&Expected {
        range: answer.range.into(),
        tz: question.tz.name(),
        ts: answer.starts,
        series: answer.lines.into_iter().map(ExpectedSeries::from).collect(),
        notes: Notes::of(&request),
    })
}

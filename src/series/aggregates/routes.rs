//! Statistics over windows, as columns or as a file.

use std::sync::Arc;

use axum::response::Response;
use futures::{StreamExt, TryStreamExt};
use serde::{Serialize, Serializer};
use utoipa::openapi::RefOr;
use utoipa::openapi::schema::{ArrayBuilder, ObjectBuilder, Schema, SchemaType, Type};
use utoipa::{PartialSchema, ToSchema};

use super::file::{LineLayout, LineRecords};
use super::parameters;
use super::question::AggregatesQuestion;
use crate::answer::error::Result;
use crate::engine::line::{Line, StatisticColumn};
use crate::http::answer::{Described, Notes, Range};
use crate::http::call::Call;
use crate::http::choice::{Subject, choice};
use crate::http::export::File;
use crate::http::parameters::{
    AsFile, EXPLAIN, FILL, GAPS, HOLD, InRange, METER, OfDevice, OfSite, OfTable, SOURCE, STEP,
    parameter_set,
};
use crate::series::windows::statistic::{NAMED, Statistic};
use crate::time::grid::Grid;
use crate::time::period::Period;
use crate::time::text::parse_duration;
use crate::time::{HOUR, SECOND};

parameter_set!(
    ForAggregates = STEP,
    AGG,
    FILL,
    METER,
    GAPS,
    HOLD,
    SOURCE,
    EXPLAIN,
    PARTIAL
);
parameter_set!(
    ForReports = OF,
    DURING,
    EXCEPT,
    FOLD,
    COMBINE,
    BY_LABEL,
    TOP,
    BOTTOM
);
parameter_set!(OfSites = SITE);

const DEFAULT_STEP: Period = Period::Fixed(HOUR);

#[derive(Serialize, ToSchema)]
struct Aggregates {
    #[serde(flatten)]
    range: Range,
    step: String,
    tz: &'static str,
    /// Each window's unclipped start, in epoch milliseconds. It is there unless `fold` is given.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    ts: Option<Vec<i64>>,
    /// With `fold`: each slot's start, in seconds from midnight or from Monday's.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    slots: Option<Vec<i64>>,
    series: Vec<Statistics>,
    #[serde(flatten)]
    notes: Notes,
}

#[derive(Serialize, ToSchema)]
struct Statistics {
    name: String,
    #[serde(flatten)]
    described: Described,
    #[serde(flatten)]
    columns: Columns,
    /// With `combine`: for each window, how many series have a value in it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    members: Option<Vec<usize>>,
    /// With `combine`: how many series were chosen for this one.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    members_total: Option<usize>,
}

impl Statistics {
    fn new(Line { id, windows }: Line, names: &[String]) -> Self {
        Self {
            described: Described::from(&*id.series),
            name: id.name,
            columns: Columns(
                names
                    .iter()
                    .cloned()
                    .zip(windows.columns.into_iter().map(Values))
                    .collect(),
            ),
            members_total: windows.members.as_ref().map(|members| members.total),
            members: windows.members.map(|members| members.with_value),
        }
    }
}

/// Each statistic's values, under its name.
struct Columns(Vec<(String, Values)>);

impl Serialize for Columns {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, values)| (name, values)))
    }
}

struct Values(StatisticColumn);

impl Serialize for Values {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.cells())
    }
}

impl ToSchema for Columns {}

impl PartialSchema for Columns {
    fn schema() -> RefOr<Schema> {
        let value =
            || ObjectBuilder::new().schema_type(SchemaType::from_iter([Type::Number, Type::Null]));
        let about = "A column, as long as `ts` or `slots`, for each statistic in `agg`. One with a number, such as `p95`, has that name too.";
        let mut object = ObjectBuilder::new().description(Some(about));
        for (name, _) in NAMED {
            object = object.property(name, ArrayBuilder::new().items(value()));
        }
        object.into()
    }
}

/// Statistics of the points of several sites
///
/// A series is named `site/point`.
#[utoipa::path(
    get,
    path = "/v1/aggregates",
    tag = "sites",
    params(OfSites, OfSite, InRange, ForAggregates, ForReports, AsFile),
    responses(
        (status = 200, description = "Columns for each point, or a file", body = Aggregates),
    )
)]
pub async fn aggregates_of_sites(call: Call) -> Result<Response> {
    aggregates(call, Subject::Sites).await
}

/// Statistics of points over windows
///
/// Windows follow the calendar of `tz`. Rollups serve the hours that they can.
#[utoipa::path(
    get,
    path = "/v1/sites/{site}/aggregates",
    tag = "sites",
    params(OfSite, InRange, ForAggregates, ForReports, AsFile),
    responses(
        (status = 200, description = "Columns for each point, or a file", body = Aggregates),
    )
)]
pub async fn site_aggregates(call: Call) -> Result<Response> {
    aggregates(call, Subject::Site).await
}

/// Statistics of a device's fields over windows
#[utoipa::path(
    get,
    path = "/v1/devices/{id}/aggregates",
    tag = "devices",
    params(OfDevice, InRange, ForAggregates, ForReports, AsFile),
    responses(
        (status = 200, description = "Columns for each field, or a file", body = Aggregates),
    )
)]
pub async fn device_aggregates(call: Call) -> Result<Response> {
    aggregates(call, Subject::Device).await
}

/// Statistics of a table's fields over windows
#[utoipa::path(
    get,
    path = "/v1/tables/{name}/aggregates",
    tag = "tables",
    params(OfTable, InRange, ForAggregates, ForReports, AsFile),
    responses(
        (
            status = 200,
            description = "Columns for each series and field, or a file",
            body = Aggregates,
        ),
    )
)]
pub async fn table_aggregates(call: Call) -> Result<Response> {
    aggregates(call, Subject::Table).await
}

fn parse_hold(text: &str) -> Result<i64, String> {
    Some(parse_duration(text)?)
        .filter(|&hold| hold > 0)
        .ok_or_else(|| "a reading must hold for some time".to_owned())
}

fn question(
    call: &Call,
    subject: Subject,
    statistics: Vec<Statistic>,
    now: i64,
) -> Result<AggregatesQuestion> {
    let query = &call.query;
    let step = query.step(STEP)?.unwrap_or(Some(DEFAULT_STEP));
    Ok(AggregatesQuestion {
        grid: Grid {
            range: query.range(now)?,
            step,
            tz: query.tz()?,
        },
        statistics,
        fill: query.word(FILL)?,
        meter: query.optional_word(METER)?,
        hold: query.parsed(HOLD, parse_hold)?,
        gaps: query.word(GAPS)?,
        source: query.word(SOURCE)?,
        stages: parameters::stages(query)?,
        choice: choice(call, subject)?,
    })
}

async fn aggregates(call: Call, subject: Subject) -> Result<Response> {
    let request = call.request()?;
    let (names, statistics) = parameters::statistics(&call.query)?;
    let question = question(&call, subject, statistics, request.now())?;
    let grid = question.grid;
    if let Some(export) = call.export {
        let answer = super::stream(&request, &question).await?;
        let layout = Arc::new(LineLayout::new(&question, &names, &answer.fields));
        let file = File {
            only_series: answer.only_series,
            contents: "aggregates",
            range: grid.range,
            columns: layout.columns.clone(),
            records: answer
                .lines
                .map_ok(move |block| LineRecords::new(layout.clone(), block))
                .boxed(),
        };
        return file.send(&call, &request, export).await;
    }
    let step = call
        .query
        .text(STEP)?
        .map_or_else(|| DEFAULT_STEP.to_string(), str::to_owned);
    let answer = |starts: Vec<i64>, series: Vec<Statistics>, notes: Notes| {
        let (ts, slots) = match question.stages.fold {
            None => (Some(starts), None),
            Some(_) => (
                None,
                Some(starts.iter().map(|slot| slot / SECOND).collect()),
            ),
        };
        Aggregates {
            range: grid.range.into(),
            step,
            tz: grid.tz.name(),
            ts,
            slots,
            series,
            notes,
        }
    };
    if call.query.flag(EXPLAIN)? {
        let plan = super::explain(&request, &question).await?;
        return call.json(&answer(
            Vec::new(),
            Vec::new(),
            Notes::explaining(&request, plan),
        ));
    }
    let lines = super::aggregates(&request, &question).await?;
    let series = lines
        .into_iter()
        .map(|line| Statistics::new(line, &names))
        .collect();
    call.json(&answer(question.starts(), series, Notes::of(&request)))
}

//! Statistics over windows, as columns or as a file.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::response::Response;
use futures::{StreamExt, TryStreamExt};
use serde::{Serialize, Serializer};
use utoipa::openapi::RefOr;
use utoipa::openapi::schema::{ArrayBuilder, ObjectBuilder, Schema, SchemaType, Type};
use utoipa::{PartialSchema, ToSchema};

use super::file::{LineLayout, LineRecords};
use super::parameters::{ForStages, ForWindows};
use super::question::AggregatesQuestion;
use crate::answer::error::Result;
use crate::engine::line::{FigureColumn, Line};
use crate::engine::select::choice::Choice;
use crate::http::answer::{Described, Notes, Range};
use crate::http::call::Call;
use crate::http::choice::{OfFields, OfSite, OfSites, OfTable};
use crate::http::export::File;
use crate::http::options::{Explain, InFormat, Partial, WithTimes};
use crate::readings::status::Status;
use crate::series::windows::statistic::{NAMED, Statistic};
use crate::time::SECOND;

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
    /// With `sum` or `increase`: what each window's total is worth. A group has the worst of its members.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    status: Option<Vec<Status>>,
    /// The unit of each statistic, where the catalog tells it.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    #[schema(required = false)]
    units: BTreeMap<String, String>,
    /// With `combine`: for each window, how many series have a value in it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    members: Option<Vec<usize>>,
    /// With `combine` and a total: for each window, how many series have one that is `measured`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    members_measured: Option<Vec<usize>>,
    /// With `combine`: how many series were chosen for this one.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    members_total: Option<usize>,
}

impl Statistics {
    fn new(Line { id, figures }: Line, question: &AggregatesQuestion, names: &[String]) -> Self {
        let of_readings = id.series.unit().map(|unit| &**unit);
        let unit = |(name, &statistic): (&String, &Statistic)| {
            Some((
                name.clone(),
                question.unit_of(statistic, Some(of_readings?))?,
            ))
        };
        let status = || {
            (0..figures.times.len())
                .filter_map(|window| figures.status(window))
                .collect()
        };
        Self {
            status: question.has_totals().then(status),
            units: names
                .iter()
                .zip(&question.statistics)
                .filter_map(unit)
                .collect(),
            members_measured: figures
                .members
                .as_ref()
                .filter(|_| question.has_totals())
                .map(|members| members.measured.clone()),
            described: Described::from(&*id.series),
            name: id.name,
            columns: Columns(
                names
                    .iter()
                    .cloned()
                    .zip(figures.columns.into_iter().map(Values))
                    .collect(),
            ),
            members_total: figures.members.as_ref().map(|members| members.total),
            members: figures.members.map(|members| members.with_value),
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

struct Values(FigureColumn);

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
    params(OfSites, ForWindows, Explain, Partial, ForStages, InFormat, WithTimes),
    responses(
        (status = 200, description = "Columns for each point, or a file", body = Aggregates),
    )
)]
pub async fn aggregates_of_sites(
    call: Call,
    of: OfSites,
    asked: ForWindows,
    stages: ForStages,
) -> Result<Response> {
    aggregates(&call, of.choice()?, asked, stages).await
}

/// Statistics of points over windows
///
/// Windows follow the calendar of `tz`. Rollups serve the hours that they can.
#[utoipa::path(
    get,
    path = "/v1/sites/{site}/aggregates",
    tag = "sites",
    params(OfSite, ForWindows, Explain, Partial, ForStages, InFormat, WithTimes),
    responses(
        (status = 200, description = "Columns for each point, or a file", body = Aggregates),
    )
)]
pub async fn site_aggregates(
    call: Call,
    of: OfSite,
    asked: ForWindows,
    stages: ForStages,
) -> Result<Response> {
    aggregates(&call, of.choice(&call)?, asked, stages).await
}

/// Statistics of a device's fields over windows
#[utoipa::path(
    get,
    path = "/v1/devices/{id}/aggregates",
    tag = "devices",
    params(OfFields, ForWindows, Explain, Partial, ForStages, InFormat, WithTimes),
    responses(
        (status = 200, description = "Columns for each field, or a file", body = Aggregates),
    )
)]
pub async fn device_aggregates(
    call: Call,
    of: OfFields,
    asked: ForWindows,
    stages: ForStages,
) -> Result<Response> {
    aggregates(&call, of.choice(&call), asked, stages).await
}

/// Statistics of a table's fields over windows
#[utoipa::path(
    get,
    path = "/v1/tables/{name}/aggregates",
    tag = "tables",
    params(OfTable, ForWindows, Explain, Partial, ForStages, InFormat, WithTimes),
    responses(
        (
            status = 200,
            description = "Columns for each series and field, or a file",
            body = Aggregates,
        ),
    )
)]
pub async fn table_aggregates(
    call: Call,
    of: OfTable,
    asked: ForWindows,
    stages: ForStages,
) -> Result<Response> {
    aggregates(&call, of.choice(&call), asked, stages).await
}

async fn aggregates(
    call: &Call,
    choice: Choice,
    asked: ForWindows,
    stages: ForStages,
) -> Result<Response> {
    let request = call.request()?;
    let (question, names) = asked.question(choice, stages, request.now())?;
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
        return file.send(call, &request, export).await;
    }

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
            step: asked.step.text,
            tz: grid.tz.name(),
            ts,
            slots,
            series,
            notes,
        }
    };
    if call.is_explained {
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
        .map(|line| Statistics::new(line, &question, &names))
        .collect();
    call.json(&answer(question.starts(), series, Notes::of(&request)))
}

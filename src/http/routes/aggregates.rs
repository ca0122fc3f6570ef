//! Statistics over windows, as columns or as a file.

use axum::response::Response;
use futures::TryStreamExt;
use serde::{Serialize, Serializer};
use utoipa::openapi::RefOr;
use utoipa::openapi::schema::{ArrayBuilder, ObjectBuilder, Schema, SchemaType, Type};
use utoipa::{PartialSchema, ToSchema};

use crate::http::answer::{Notes, Range};
use crate::http::call::Call;
use crate::http::parameters::{AGG, EXPLAIN, FILL, ForAggregates, InRange, OfDevice, OfSite, OfTable, SOURCE, STEP};
use crate::http::subject::{Subject, Wanted};
use crate::model::batch::Batch;
use crate::model::cell::{Cell, CqlType};
use crate::model::error::Result;
use crate::model::grid::Grid;
use crate::model::period::Period;
use crate::model::query::{AggregatesQuery, Statistic};
use crate::model::rows::{Layout, Rows};
use crate::model::table::Field;
use crate::model::time::HOUR;
use crate::model::time_text::parse_step;

const DEFAULT_STATISTICS: [Statistic; 4] = [Statistic::Count, Statistic::Mean, Statistic::Min, Statistic::Max];

#[derive(Serialize, ToSchema)]
struct Aggregates {
    #[serde(flatten)]
    range: Range,
    step: String,
    tz: &'static str,
    /// Each window's unclipped start, in epoch milliseconds.
    ts: Vec<i64>,
    series: Vec<Statistics>,
    #[serde(flatten)]
    notes: Notes,
}

/// One line's name, and a column for each statistic.
struct Statistics {
    name: String,
    statistics: Vec<Statistic>,
    windows: Vec<Batch>,
}

impl Statistics {
    fn column(&self, column: usize) -> impl Iterator<Item = Cell<'_>> {
        self.windows.iter().flat_map(move |batch| (0..batch.len()).map(move |row| batch.cell(column, row)))
    }

    fn is_empty(&self) -> bool {
        (0..self.statistics.len())
            .flat_map(|column| self.column(column))
            .all(|cell| matches!(cell, Cell::Null | Cell::Int(0)))
    }
}

impl Serialize for Statistics {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        use serde::ser::SerializeMap;
        let mut object = serializer.serialize_map(None)?;
        object.serialize_entry("name", &self.name)?;
        for (column, statistic) in self.statistics.iter().enumerate() {
            object.serialize_entry(statistic.name(), &self.column(column).collect::<Vec<_>>())?;
        }
        object.end()
    }
}

impl ToSchema for Statistics {}

impl PartialSchema for Statistics {
    fn schema() -> RefOr<Schema> {
        let column = || {
            ArrayBuilder::new()
                .items(ObjectBuilder::new().schema_type(SchemaType::from_iter([Type::Number, Type::Null])))
        };
        let named = ObjectBuilder::new().description(Some("A column, as long as `ts`, for each statistic in `agg`."));
        let named = named.property("name", String::schema()).required("name");
        Statistic::NAMES.into_iter().fold(named, |object, name| object.property(name, column())).into()
    }
}

/// Statistics of points over windows
///
/// Windows follow the calendar of `tz`. Rollups serve the hours that they can.
#[utoipa::path(get, path = "/v1/sites/{site}/aggregates", tag = "sites", params(OfSite, InRange, ForAggregates),
    responses((status = 200, description = "Columns for each point, or a file", body = Aggregates)))]
pub async fn site_aggregates(call: Call) -> Result<Response> {
    aggregates(call, Subject::Site).await
}

/// Statistics of a device's fields over windows
#[utoipa::path(get, path = "/v1/devices/{id}/aggregates", tag = "devices", params(OfDevice, InRange, ForAggregates),
    responses((status = 200, description = "Columns for each field, or a file", body = Aggregates)))]
pub async fn device_aggregates(call: Call) -> Result<Response> {
    aggregates(call, Subject::Device).await
}

/// Statistics of a table's fields over windows
#[utoipa::path(get, path = "/v1/tables/{name}/aggregates", tag = "tables", params(OfTable, InRange, ForAggregates),
    responses((status = 200, description = "Columns for each series and field, or a file", body = Aggregates)))]
pub async fn table_aggregates(call: Call) -> Result<Response> {
    aggregates(call, Subject::Table).await
}

fn parse_window(text: &str) -> Result<Option<Period>, String> {
    if text == "all" { Ok(None) } else { parse_step(text).map(Some).map_err(|why| why + "; or use all") }
}

/// A file has a row for each line and window: `name`, `ts`, then the statistics.
fn layout(query: &AggregatesQuery) -> Layout {
    let are_floats = query.selection.fields.iter().all(|field| field.kind == CqlType::Float);
    let column = |(column, statistic): (usize, &Statistic)| {
        let kind = statistic.kind(if are_floats { CqlType::Float } else { CqlType::Double });
        Field { name: statistic.name().to_owned(), column, kind, bit: None, is_circular: false }
    };
    let fields = query.statistics.iter().enumerate().map(column).collect();
    Layout { labels: vec![(0, "name".to_owned(), CqlType::Text)], time: "ts".to_owned(), fields }
}

async fn aggregates(call: Call, subject: Subject) -> Result<Response> {
    let (run, params) = (call.start()?, &call.params);
    let step = params.parsed(STEP, parse_window)?.unwrap_or(Some(Period::Fixed(HOUR)));
    let grid = Grid { range: params.range(run.now)?, step, tz: params.tz()? };
    let query = AggregatesQuery {
        grid,
        statistics: Some(params.choices(AGG, &Statistic::ALL)?)
            .filter(|chosen| !chosen.is_empty())
            .unwrap_or(DEFAULT_STATISTICS.into()),
        fills_previous: params.choice(FILL, &[false, true])?,
        is_raw_only: params.choice(SOURCE, &[false, true])?,
        selection: call.selection(subject, Wanted::Numbers, &run, grid.range).await?,
    };
    let selection = &query.selection;
    if let Some(export) = call.export {
        return call.stream(export, (selection, "aggregates"), layout(&query), run.aggregates(&query).await?).await;
    }
    let (plan, mut ts, mut series) = (
        if params.flag(EXPLAIN)? { Some(run.explain_aggregates(&query).await?) } else { None },
        Vec::new(),
        Vec::new(),
    );
    if plan.is_none() {
        let stretches: Vec<Rows> = run.aggregates(&query).await?.try_collect().await?;
        series = by_line(&query, &stretches);
        ts = grid.starts().collect();
        if series.iter().all(Statistics::is_empty) {
            call.hint_at_emptiness(subject, &run, selection).await;
        }
    }
    let step = params.text(STEP)?.unwrap_or("1h").to_owned();
    call.json(&Aggregates {
        range: grid.range.into(),
        step,
        tz: grid.tz.name(),
        ts,
        series,
        notes: Notes::of(&run, plan),
    })
}

/// The stretches of one series follow each other, and share their parts' series.
fn by_line(query: &AggregatesQuery, stretches: &[Rows]) -> Vec<Statistics> {
    let of_series = stretches.chunk_by(|a, b| std::sync::Arc::ptr_eq(&a.parts[0].series, &b.parts[0].series));
    let lines = of_series.flat_map(|stretches| {
        stretches[0].parts.iter().enumerate().map(|(field, part)| Statistics {
            name: part.series.texts.concat(),
            statistics: query.statistics.clone(),
            windows: stretches.iter().map(|rows| rows.parts[field].batch.clone()).collect(),
        })
    });
    lines.collect()
}

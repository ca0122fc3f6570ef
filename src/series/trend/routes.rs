//! Chart lines.

use axum::response::Response;
use serde::Serialize;
use utoipa::ToSchema;

use super::plan::{Gap, TrendQuestion};
use crate::answer::error::Result;
use crate::engine::line::TrendLine;
use crate::http::answer::{Described, Notes, Range};
use crate::http::call::Call;
use crate::http::choice::{Subject, choice};
use crate::http::parameters::{
    EDGES, EXPLAIN, GAP, InRange, OfDevice, OfSite, OfTable, SOURCE, WIDTH, parameter_set,
};
use crate::table::cell::{Cell, CqlType};
use crate::time::text::parse_duration;

parameter_set!(ForTrend = WIDTH, GAP, EDGES, SOURCE, EXPLAIN, PARTIAL);

const DEFAULT_WIDTH: usize = 1_000;

#[derive(Serialize, ToSchema)]
struct Trend {
    #[serde(flatten)]
    range: Range,
    /// The width of a column.
    step_ms: i64,
    series: Vec<Line>,
    #[serde(flatten)]
    notes: Notes,
}

/// The first, last, lowest and highest reading of each column, ascending.
#[derive(Serialize, ToSchema)]
struct Line {
    name: String,
    #[serde(flatten)]
    described: Described,
    /// Epoch milliseconds.
    ts: Vec<i64>,
    /// A null breaks the line.
    #[schema(value_type = Vec<Option<f64>>)]
    value: Vec<Cell<'static>>,
}

impl From<TrendLine> for Line {
    fn from(line: TrendLine) -> Self {
        // A float keeps its short decimal form.
        let kind = if line.id.field.kind == CqlType::Float {
            CqlType::Float
        } else {
            CqlType::Double
        };
        Self {
            described: Described::from(&*line.id.series),
            name: line.id.name,
            ts: line.points.iter().map(|point| point.time).collect(),
            value: line
                .points
                .iter()
                .map(|point| kind.nearest(point.value))
                .collect(),
        }
    }
}

/// Chart lines of points
///
/// At most four readings for each pixel, with every spike kept and outages as gaps.
#[utoipa::path(
    get,
    path = "/v1/sites/{site}/trend",
    tag = "sites",
    params(OfSite, InRange, ForTrend),
    responses((status = 200, description = "A line for each point", body = Trend))
)]
pub async fn site_trend(call: Call) -> Result<Response> {
    trend(call, Subject::Site).await
}

/// Chart lines of a device's fields
#[utoipa::path(
    get,
    path = "/v1/devices/{id}/trend",
    tag = "devices",
    params(OfDevice, InRange, ForTrend),
    responses((status = 200, description = "A line for each field", body = Trend))
)]
pub async fn device_trend(call: Call) -> Result<Response> {
    trend(call, Subject::Device).await
}

/// Chart lines of a table's fields
#[utoipa::path(
    get,
    path = "/v1/tables/{name}/trend",
    tag = "tables",
    params(OfTable, InRange, ForTrend),
    responses(
        (
            status = 200,
            description = "A line for each series and field, named `key/key:field`",
            body = Trend,
        ),
    )
)]
pub async fn table_trend(call: Call) -> Result<Response> {
    trend(call, Subject::Table).await
}

fn parse_gap(text: &str) -> Result<Gap, String> {
    if text.eq_ignore_ascii_case("none") {
        Ok(Gap::Never)
    } else {
        parse_duration(text)
            .map(Gap::LongerThan)
            .map_err(|why| why + ", or none")
    }
}

async fn trend(call: Call, subject: Subject) -> Result<Response> {
    let request = call.request()?;
    let query = &call.query;
    let question = TrendQuestion {
        width: query.count(WIDTH)?.unwrap_or(DEFAULT_WIDTH),
        gap: query.parsed(GAP, parse_gap)?.unwrap_or(Gap::Default),
        has_edges: query.flag(EDGES)?,
        source: query.word(SOURCE)?,
        range: query.range(request.now())?,
        choice: choice(&call, subject)?,
    };
    let range = question.range.into();
    if query.flag(EXPLAIN)? {
        let (step_ms, plan) = super::explain(&request, &question).await?;
        let notes = Notes::explaining(&request, plan);
        return call.json(&Trend {
            range,
            step_ms,
            series: Vec::new(),
            notes,
        });
    }
    let (step_ms, lines) = super::trend(&request, &question).await?;
    let series = lines.into_iter().map(Line::from).collect();
    call.json(&Trend {
        range,
        step_ms,
        series,
        notes: Notes::of(&request),
    })
}

//! Chart lines.

use axum::response::Response;
use serde::Serialize;
use utoipa::ToSchema;

use crate::http::answer::{Notes, Range};
use crate::http::call::Call;
use crate::http::parameters::{EDGES, EXPLAIN, ForTrend, GAP, InRange, OfDevice, OfSite, OfTable, SOURCE, WIDTH};
use crate::http::subject::{Subject, Wanted};
use crate::model::cell::{Cell, CqlType};
use crate::model::error::Result;
use crate::model::query::{Gap, TrendQuery};
use crate::model::time_text::parse_duration;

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
    /// Epoch milliseconds.
    ts: Vec<i64>,
    /// A null breaks the line.
    #[schema(value_type = Vec<Option<f64>>)]
    value: Vec<Cell<'static>>,
}

/// Chart lines of points
///
/// At most four readings for each pixel, with every spike kept and outages as gaps.
#[utoipa::path(get, path = "/v1/sites/{site}/trend", tag = "sites", params(OfSite, InRange, ForTrend),
    responses((status = 200, description = "A line for each point", body = Trend)))]
pub async fn site_trend(call: Call) -> Result<Response> {
    trend(call, Subject::Site).await
}

/// Chart lines of a device's fields
#[utoipa::path(get, path = "/v1/devices/{id}/trend", tag = "devices", params(OfDevice, InRange, ForTrend),
    responses((status = 200, description = "A line for each field", body = Trend)))]
pub async fn device_trend(call: Call) -> Result<Response> {
    trend(call, Subject::Device).await
}

/// Chart lines of a table's fields
#[utoipa::path(get, path = "/v1/tables/{name}/trend", tag = "tables", params(OfTable, InRange, ForTrend),
    responses((status = 200, description = "A line for each series and field, named `key/key:field`", body = Trend)))]
pub async fn table_trend(call: Call) -> Result<Response> {
    trend(call, Subject::Table).await
}

fn parse_gap(text: &str) -> Result<Gap, String> {
    if text.eq_ignore_ascii_case("none") {
        Ok(Gap::Never)
    } else {
        parse_duration(text).map(Gap::LongerThan).map_err(|why| why + ", or none")
    }
}

async fn trend(call: Call, subject: Subject) -> Result<Response> {
    let (run, params) = (call.start()?, &call.params);
    let query = TrendQuery {
        width: params.count(WIDTH)?.unwrap_or(DEFAULT_WIDTH),
        gap: params.parsed(GAP, parse_gap)?.unwrap_or(Gap::Default),
        has_edges: params.flag(EDGES)?,
        is_raw_only: params.choice(SOURCE, &[false, true])?,
        selection: call.selection(subject, Wanted::Numbers, &run, params.range(run.now)?).await?,
    };
    let selection = &query.selection;
    let (plan, lines) = if params.flag(EXPLAIN)? {
        (Some(run.explain_trend(&query).await?), Vec::new())
    } else {
        (None, run.trend(&query).await?)
    };
    if plan.is_none() && lines.iter().all(Vec::is_empty) {
        call.hint_at_emptiness(subject, &run, selection).await;
    }
    let series = selection.lines().zip(lines).map(|((series, field), points)| {
        let cell =
            |value: f64| if field.kind == CqlType::Float { Cell::Float(value as f32) } else { Cell::Double(value) };
        let (ts, value) = points.into_iter().map(|point| (point.time, cell(point.value))).unzip();
        Line { name: selection.line_name(series, field), ts, value }
    });
    call.json(&Trend {
        range: selection.range.into(),
        step_ms: query.step(),
        series: series.collect(),
        notes: Notes::of(&run, plan),
    })
}

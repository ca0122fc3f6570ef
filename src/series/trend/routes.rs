//! Chart lines.

use axum::response::Response;
use serde_json::json;
use utoipa::ToSchema;

use super::plan::{Gap, TrendQuestion};
use crate::answer::error::Result;
use crate::encode::json::JsonObject;
use crate::encode::number_lists::{append_figures, append_times};
use crate::engine::line::Line;
use crate::engine::select::choice::Choice;
use crate::http::answer::{Described, Notes, Range};
use crate::http::call::{Call, JSON};
use crate::http::choice::{OfFields, OfSite, OfTable};
use crate::http::options::{Explain, FromSource, InUnit, Partial};
use crate::http::parameters::{Value, parameters};
use crate::http::range::InRange;
use crate::time::text::parse_duration;

parameters! {
    pub struct ForTrend {
        range: InRange,
        /// The chart's width in pixels.
        #[example = "100"]
        width: usize = "1000",
        /// Break the line at a longer pause, or `none`. Default: a few of the series' own
        /// intervals, and at least two columns.
        gap: Option<Gap>,
        /// Add the nearest reading within a day on each side.
        edges: bool = "false",
        tier: FromSource,
        in_unit: InUnit,
    }
}

#[derive(ToSchema)]
#[expect(dead_code, reason = "its lists are encoded by hand")]
struct Trend {
    #[serde(flatten)]
    range: Range,
    /// The width of a column.
    step_ms: i64,
    series: Vec<ChartLine>,
    #[serde(flatten)]
    notes: Notes,
}

/// The first, last, lowest and highest reading of each column, ascending.
#[derive(ToSchema)]
#[schema(as = Line)]
#[expect(dead_code, reason = "its lists are encoded by hand")]
struct ChartLine {
    name: String,
    #[serde(flatten)]
    described: Described,
    /// Epoch milliseconds.
    ts: Vec<i64>,
    /// A null breaks the line.
    value: Vec<Option<f64>>,
}

/// A `Trend` as JSON.
fn encode(range: Range, step_ms: i64, lines: Vec<Line>, notes: &Notes) -> Result<Vec<u8>> {
    const USUAL_POINT_BYTES: usize = 24;
    let mut series = JsonObject::new()
        .members(&range)?
        .members(&json!({"step_ms": step_ms}))?
        .array("series");
    series.reserve(
        lines
            .iter()
            .map(|line| line.figures.times.len() * USUAL_POINT_BYTES)
            .sum(),
    );
    for Line { id, figures } in lines {
        series.object(|line| {
            let line = line
                .members(&json!({"name": id.name}))?
                .members(&Described::from(&*id.series))?;
            let mut times = line.array("ts");
            append_times(&mut times, &figures.times);
            let mut values = times.end().array("value");
            append_figures(
                &mut values,
                &figures.columns[0].values,
                figures.columns[0].kind,
            );
            Ok(values.end())
        })?;
    }
    Ok(series.end().members(notes)?.finish())
}

/// Chart lines of points
///
/// At most four readings for each pixel, with every spike kept and outages as gaps.
#[utoipa::path(
    get,
    path = "/v1/sites/{site}/trend",
    tag = "sites",
    params(OfSite, ForTrend, Explain, Partial),
    responses((status = 200, description = "A line for each point", body = Trend))
)]
pub async fn site_trend(call: Call, of: OfSite, asked: ForTrend) -> Result<Response> {
    trend(&call, of.choice(&call)?, asked).await
}

/// Chart lines of a device's fields
#[utoipa::path(
    get,
    path = "/v1/devices/{id}/trend",
    tag = "devices",
    params(OfFields, ForTrend, Explain, Partial),
    responses((status = 200, description = "A line for each field", body = Trend))
)]
pub async fn device_trend(call: Call, of: OfFields, asked: ForTrend) -> Result<Response> {
    trend(&call, of.choice(&call), asked).await
}

/// Chart lines of a table's fields
#[utoipa::path(
    get,
    path = "/v1/tables/{name}/trend",
    tag = "tables",
    params(OfTable, ForTrend, Explain, Partial),
    responses(
        (
            status = 200,
            description = "A line for each series and field, named `key/key:field`",
            body = Trend,
        ),
    )
)]
pub async fn table_trend(call: Call, of: OfTable, asked: ForTrend) -> Result<Response> {
    trend(&call, of.choice(&call), asked).await
}

impl Value for Gap {
    fn parse(text: &str) -> Result<Gap, String> {
        if text.eq_ignore_ascii_case("none") {
            Ok(Gap::Never)
        } else {
            parse_duration(text)
                .map(Gap::LongerThan)
                .map_err(|why| why + ", or none")
        }
    }
}

async fn trend(call: &Call, choice: Choice, asked: ForTrend) -> Result<Response> {
    let request = call.request()?;
    let question = TrendQuestion {
        width: asked.width,
        gap: asked.gap.unwrap_or(Gap::Default),
        has_edges: asked.edges,
        unit: asked.in_unit.unit,
        source: asked.tier.source,
        range: asked.range.at(request.now())?,
        choice,
    };
    let range = question.range.into();
    if call.is_explained {
        let (step_ms, plan) = super::explain(&request, &question).await?;
        let notes = Notes::explaining(&request, plan);
        return Ok(call.send(JSON, encode(range, step_ms, Vec::new(), &notes)?));
    }
    let (step_ms, lines) = super::trend(&request, &question).await?;
    Ok(call.send(JSON, encode(range, step_ms, lines, &Notes::of(&request))?))
}

//! Timelines of states.

use axum::response::Response;
use serde::Serialize;
use utoipa::ToSchema;

use super::StatesQuestion;
use crate::answer::error::Result;
use crate::engine::line::Line;
use crate::engine::select::choice::Choice;
use crate::http::answer::{Described, Notes, Range, Scalar};
use crate::http::call::Call;
use crate::http::choice::{OfFields, OfSite, OfTable};
use crate::http::options::FromSource;
use crate::http::parameters::parameters;
use crate::http::range::InRange;
use crate::series::aggregates::parameters::Hold;
use crate::table::cell::Cell;

parameters! {
    pub struct ForStates {
        range: InRange,
        /// The chart's width in pixels. Spans that are too short to draw are then merged.
        #[example = "100"]
        width: Option<usize>,
        /// How long a reading holds, at most. Default: until it changes for text, a boolean or a state of
        /// the catalog, and otherwise as the series' own interval says.
        hold: Option<Hold>,
        tier: FromSource,
    }
}

#[derive(Serialize, ToSchema)]
struct Timelines {
    #[serde(flatten)]
    range: Range,
    series: Vec<Timeline>,
    #[serde(flatten)]
    notes: Notes,
}

#[derive(Serialize, ToSchema)]
struct Timeline {
    name: String,
    #[serde(flatten)]
    described: Described,
    /// Oldest first. They run without a gap from the range's start to its end, or to the present.
    spans: Vec<Span>,
}

#[derive(Serialize, ToSchema)]
struct Span {
    /// Epoch milliseconds.
    from: i64,
    to: i64,
    /// Null where no reading holds.
    #[schema(required)]
    value: Option<Scalar>,
    /// With `width`: it stands for several short spans, and has the state that held longest among them.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    #[schema(required = false)]
    mixed: bool,
}

impl From<Line> for Timeline {
    fn from(Line { id, figures }: Line) -> Self {
        let value = |index: usize| match (&id.field.states, figures.columns[0].cell(index)) {
            (Some(states), cell) => states
                .text(cell.number()?)
                .map(|text| Scalar::Text(text.to_string())),
            (_, Cell::Bool(truth)) => Some(Scalar::Boolean(truth)),
            (_, Cell::Int(number)) => Some(Scalar::Number(number.into())),
            (_, cell) => cell
                .printed_number()
                .and_then(serde_json::Number::from_f64)
                .map(Scalar::Number),
        };
        let span = |(index, &from): (usize, &i64)| Span {
            from,
            to: figures.columns[1].values[index] as i64,
            value: value(index),
            mixed: figures.columns[2].values[index] != 0.0,
        };
        Self {
            spans: figures.times.iter().enumerate().map(span).collect(),
            described: Described::from(&*id.series),
            name: id.name,
        }
    }
}

/// Timelines of points' states
#[utoipa::path(
    get,
    path = "/v1/sites/{site}/states",
    tag = "sites",
    params(OfSite, ForStates),
    responses((status = 200, description = "Spans for each line", body = Timelines))
)]
pub async fn site_states(call: Call, of: OfSite, asked: ForStates) -> Result<Response> {
    states(&call, of.choice(&call)?, asked).await
}

/// Timelines of a device's fields
#[utoipa::path(
    get,
    path = "/v1/devices/{id}/states",
    tag = "devices",
    params(OfFields, ForStates),
    responses((status = 200, description = "Spans for each line", body = Timelines))
)]
pub async fn device_states(call: Call, of: OfFields, asked: ForStates) -> Result<Response> {
    states(&call, of.choice(&call), asked).await
}

/// Timelines of a table's fields
///
/// Without `field`, it takes the table's texts and booleans.
#[utoipa::path(
    get,
    path = "/v1/tables/{name}/states",
    tag = "tables",
    params(OfTable, ForStates),
    responses((status = 200, description = "Spans for each line", body = Timelines))
)]
pub async fn table_states(call: Call, of: OfTable, asked: ForStates) -> Result<Response> {
    states(&call, of.choice(&call), asked).await
}

async fn states(call: &Call, choice: Choice, asked: ForStates) -> Result<Response> {
    let request = call.request()?;
    let question = StatesQuestion {
        range: asked.range.at(request.now())?,
        width: asked.width,
        hold: asked.hold.map(|hold| hold.0),
        source: asked.tier.source,
        choice,
    };
    let series = super::states(&request, &question)
        .await?
        .into_iter()
        .map(Timeline::from)
        .collect();
    call.json(&Timelines {
        range: question.range.into(),
        series,
        notes: Notes::of(&request),
    })
}

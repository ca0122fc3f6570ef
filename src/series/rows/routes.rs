//! Raw rows, a page at a time or as a file.

use std::sync::Arc;

use axum::response::Response;
use futures::{StreamExt, TryStreamExt};
use serde::Serialize;
use utoipa::ToSchema;

use super::plan::RowsQuestion;
use super::{RowsAnswer, cursor};
use crate::answer::error::Result;
use crate::encode::answers::JsonRows;
use crate::encode::json::JsonObject;
use crate::encode::records::{RawRecords, raw_columns};
use crate::engine::request::Request;
use crate::engine::select::choice::Choice;
use crate::http::answer::{Notes, Range, Row};
use crate::http::call::{Call, JSON};
use crate::http::choice::{OfFields, OfSite, OfTable};
use crate::http::export::File;
use crate::http::options::{Explain, InFormat, Partial, WithTimes};
use crate::http::parameters::{Usual, parameters};
use crate::http::range::InRange;
use crate::time::{DAY, Order, TimeRange};

parameters! {
    pub struct ForRows {
        range: InRange,
        /// `desc` is newest first.
        order: Order = "desc",
        /// Rows in the page. Default: {default}; none for an export.
        #[example = "10"]
        limit: Usual<usize> = "1000",
        /// The `next_cursor` of the same request's page before.
        cursor: Option<String>,
    }
}

const TAIL_REACH: i64 = 31 * DAY;

// A page that has rows is written piece by piece, in this shape.
#[derive(Serialize, ToSchema)]
struct Page {
    #[serde(flatten)]
    range: Range,
    #[schema(value_type = Vec<Row>)]
    rows: [(); 0],
    #[serde(flatten)]
    end: PageEnd,
}

#[derive(Serialize, ToSchema)]
struct PageEnd {
    /// Null exactly when no row is left.
    #[schema(required)]
    next_cursor: Option<String>,
    #[serde(flatten)]
    notes: Notes,
}

/// Readings of one or many points
///
/// Merged by time, then point. Without `from`, the newest of the 31 days before `to`.
#[utoipa::path(
    get,
    path = "/v1/sites/{site}/readings",
    tag = "sites",
    params(OfSite, ForRows, InFormat, WithTimes, Explain, Partial),
    responses((status = 200, description = "A page of rows, or a file", body = Page))
)]
pub async fn site_readings(call: Call, of: OfSite, asked: ForRows) -> Result<Response> {
    rows(&call, of.choice(&call)?, asked, "readings").await
}

/// A device's events
///
/// Without `from`, the newest of the 31 days before `to`.
#[utoipa::path(
    get,
    path = "/v1/devices/{id}/events",
    tag = "devices",
    params(OfFields, ForRows, InFormat, WithTimes, Explain, Partial),
    responses((status = 200, description = "A page of rows, or a file", body = Page))
)]
pub async fn device_events(call: Call, of: OfFields, asked: ForRows) -> Result<Response> {
    rows(&call, of.choice(&call), asked, "events").await
}

/// A table's rows
///
/// Merged by time, series, shard and the rest of the clustering key.
#[utoipa::path(
    get,
    path = "/v1/tables/{name}/rows",
    tag = "tables",
    params(OfTable, ForRows, InFormat, WithTimes, Explain, Partial),
    responses((status = 200, description = "A page of rows, or a file", body = Page))
)]
pub async fn table_rows(call: Call, of: OfTable, asked: ForRows) -> Result<Response> {
    rows(&call, of.choice(&call), asked, "rows").await
}

fn question(
    call: &Call,
    request: &Request,
    choice: Choice,
    asked: ForRows,
) -> Result<RowsQuestion> {
    // A cursor brings its own range, and a relative one may have turned inside out since.
    let range = match asked.cursor {
        Some(_) => TimeRange::new(0, 0),
        None => asked.range.reaching(TAIL_REACH, request.now())?,
    };
    let mut question = RowsQuestion {
        range,
        order: asked.order,
        limit: (asked.limit.is_given || call.export.is_none()).then_some(asked.limit.value),
        is_tail: asked.range.start.from.is_none(),
        after: None,
        choice,
    };
    if let Some(text) = &asked.cursor {
        cursor::resume(call, request, &mut question, text, &asked.range)?;
    }
    Ok(question)
}

async fn rows(
    call: &Call,
    choice: Choice,
    asked: ForRows,
    contents: &'static str,
) -> Result<Response> {
    let request = call.request()?;
    let question = question(call, &request, choice, asked)?;
    if call.is_explained {
        let plan = super::explain(&request, &question).await?;
        let end = PageEnd {
            next_cursor: None,
            notes: Notes::explaining(&request, plan),
        };
        return call.json(&Page {
            range: question.range.into(),
            rows: [],
            end,
        });
    }
    let answer = super::rows(&request, &question).await?;
    match call.export {
        Some(export) => {
            file(answer, contents, question.range)
                .send(call, &request, export)
                .await
        }
        None => page(call, &request, &question, answer).await,
    }
}

fn file(answer: RowsAnswer, contents: &'static str, range: TimeRange) -> File<RawRecords> {
    let columns = raw_columns(&answer.layout);
    let layout = Arc::new(answer.layout);
    let records = answer.rows.map_ok(move |part| RawRecords {
        layout: layout.clone(),
        rows: part.rows,
    });
    File {
        only_series: answer.only_series,
        contents,
        range,
        columns,
        records: records.boxed(),
    }
}

/// Rows are encoded as they arrive, while later ones are still being read.
async fn page(
    call: &Call,
    request: &Request,
    question: &RowsQuestion,
    mut answer: RowsAnswer,
) -> Result<Response> {
    let encoder = JsonRows::new(&answer.layout);
    let mut rows = JsonObject::new()
        .members(&Range::from(question.range))?
        .array("rows");
    let mut last = None;
    while let Some(part) = answer.rows.try_next().await? {
        encoder.append(&mut rows, &part.rows);
        request.memory().grow_to(rows.bytes())?;
        last = part.next;
    }
    let next_cursor = last
        .map(|last| cursor::encode(call, request, question, last))
        .transpose()?;
    let end = PageEnd {
        next_cursor,
        notes: Notes::of(request),
    };
    Ok(call.send(JSON, rows.end().members(&end)?.finish()))
}

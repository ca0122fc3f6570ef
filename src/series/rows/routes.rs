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
use crate::http::answer::{Notes, Range, Row};
use crate::http::call::{Call, JSON};
use crate::http::choice::{Subject, choice};
use crate::http::export::File;
use crate::http::parameters::{
    CURSOR, EXPLAIN, FROM, InRange, LIMIT, ORDER, OfDevice, OfSite, OfTable, parameter_set,
};
use crate::time::{DAY, TimeRange};

parameter_set!(
    ForRows = ORDER,
    LIMIT,
    CURSOR,
    FORMAT,
    TIMES,
    EXPLAIN,
    PARTIAL
);

const DEFAULT_LIMIT: usize = 1_000;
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
    params(OfSite, InRange, ForRows),
    responses((status = 200, description = "A page of rows, or a file", body = Page))
)]
pub async fn site_readings(call: Call) -> Result<Response> {
    rows(call, Subject::Site, "readings").await
}

/// A device's events
///
/// Without `from`, the newest of the 31 days before `to`.
#[utoipa::path(
    get,
    path = "/v1/devices/{id}/events",
    tag = "devices",
    params(OfDevice, InRange, ForRows),
    responses((status = 200, description = "A page of rows, or a file", body = Page))
)]
pub async fn device_events(call: Call) -> Result<Response> {
    rows(call, Subject::Device, "events").await
}

/// A table's rows
///
/// Merged by time, series, shard and the rest of the clustering key.
#[utoipa::path(
    get,
    path = "/v1/tables/{name}/rows",
    tag = "tables",
    params(OfTable, InRange, ForRows),
    responses((status = 200, description = "A page of rows, or a file", body = Page))
)]
pub async fn table_rows(call: Call) -> Result<Response> {
    rows(call, Subject::Table, "rows").await
}

fn question(call: &Call, request: &Request, subject: Subject) -> Result<RowsQuestion> {
    let query = &call.query;
    let cursor = query.text(CURSOR)?;
    // A cursor brings its own range, and a relative one may have turned inside out since.
    let range = match cursor {
        Some(_) => TimeRange::new(0, 0),
        None => query.range_reaching(request.now(), TAIL_REACH)?,
    };
    let default_limit = call.export.is_none().then_some(DEFAULT_LIMIT);
    let mut question = RowsQuestion {
        range,
        order: query.word(ORDER)?,
        limit: query.count(LIMIT)?.or(default_limit),
        is_tail: query.text(FROM)?.is_none(),
        after: None,
        choice: choice(call, subject)?,
    };
    if let Some(text) = cursor {
        cursor::resume(call, request, &mut question, text)?;
    }
    Ok(question)
}

async fn rows(call: Call, subject: Subject, contents: &'static str) -> Result<Response> {
    let request = call.request()?;
    let question = question(&call, &request, subject)?;
    if call.query.flag(EXPLAIN)? {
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
                .send(&call, &request, export)
                .await
        }
        None => page(&call, &request, &question, answer).await,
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

//! Raw rows, a page at a time or as a file.

use std::collections::BTreeMap;

use axum::response::Response;
use futures::{StreamExt, TryStreamExt};
use serde::Serialize;
use utoipa::ToSchema;

use crate::encode::JsonRows;
use crate::http::answer::{Notes, ObjectWithArray, Range};
use crate::http::call::Call;
use crate::http::cursor;
use crate::http::parameters::{CURSOR, EXPLAIN, FROM, ForRows, InRange, LIMIT, ORDER, OfDevice, OfSite, OfTable};
use crate::http::subject::{Subject, Wanted};
use crate::model::error::Result;
use crate::model::query::RowsQuery;
use crate::model::time::{DAY, Order, TimeRange};

const DEFAULT_LIMIT: usize = 1_000;
const TAIL_REACH: i64 = 31 * DAY;

/// A row, under its table's column names. NaN, infinities and empty cells are null.
#[derive(ToSchema)]
#[schema(example = json!({"point_id": "L3-Z04.CO2", "ts": "2026-10-27T08:15:00.000Z", "value": 742.0, "quality": 0}))]
pub struct Row(#[expect(dead_code, reason = "rows are encoded by hand")] BTreeMap<String, serde_json::Value>);

#[derive(Serialize, ToSchema)]
struct Page {
    #[serde(flatten)]
    range: Range,
    #[schema(value_type = Vec<Row>)]
    rows: (),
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
#[utoipa::path(get, path = "/v1/sites/{site}/readings", tag = "sites", params(OfSite, InRange, ForRows),
    responses((status = 200, description = "A page of rows, or a file", body = Page)))]
pub async fn site_readings(call: Call) -> Result<Response> {
    rows(call, Subject::Site, "readings").await
}

/// A device's events
///
/// Without `from`, the newest of the 31 days before `to`.
#[utoipa::path(get, path = "/v1/devices/{id}/events", tag = "devices", params(OfDevice, InRange, ForRows),
    responses((status = 200, description = "A page of rows, or a file", body = Page)))]
pub async fn device_events(call: Call) -> Result<Response> {
    rows(call, Subject::Device, "events").await
}

/// A table's rows
///
/// Merged by time, series, shard and the rest of the clustering key.
#[utoipa::path(get, path = "/v1/tables/{name}/rows", tag = "tables", params(OfTable, InRange, ForRows),
    responses((status = 200, description = "A page of rows, or a file", body = Page)))]
pub async fn table_rows(call: Call) -> Result<Response> {
    rows(call, Subject::Table, "rows").await
}

async fn rows(call: Call, subject: Subject, what: &str) -> Result<Response> {
    let (run, params) = (call.start()?, &call.params);
    // A cursor brings its own range, and a relative one may have turned inside out since.
    let range = if params.text(CURSOR)?.is_some() {
        TimeRange::new(0, 0)
    } else {
        params.range_reaching(run.now, TAIL_REACH)?
    };
    let mut query = RowsQuery {
        order: params.choice(ORDER, &[Order::Desc, Order::Asc])?,
        limit: params.count(LIMIT)?.or(call.export.is_none().then_some(DEFAULT_LIMIT)),
        is_tail: params.text(FROM)?.is_none(),
        after: None,
        selection: call.selection(subject, Wanted::Any, &run, range).await?,
    };
    query.selection.series.sort();
    if let Some((pinned, last)) = cursor::decode(&call, &query, run.now)? {
        (query.selection.range, query.after) = (pinned, Some(last));
        // An ascending tail gives no cursor, so this one is from a range.
        query.is_tail &= query.order == Order::Desc;
    }
    let selection = &query.selection;
    let layout = selection.layout(usize::from(subject == Subject::Site));
    if let Some(export) = call.export {
        return call
            .stream(export, (selection, what), layout, run.page(&query)?.map_ok(|(rows, _)| rows).boxed())
            .await;
    }
    let plan = params.flag(EXPLAIN)?.then(|| run.explain_rows(selection)).transpose()?;
    let (mut answer, mut last) = (ObjectWithArray::open(&Range::from(selection.range), "rows")?, None);
    if plan.is_none() {
        let (mut page, encoder) = (run.page(&query)?, JsonRows::new(layout));
        while let Some((rows, next)) = page.try_next().await? {
            encoder.append(&mut answer.0, &rows, b',');
            last = next;
        }
        if answer.is_array_empty() && query.after.is_none() {
            call.hint_at_emptiness(subject, &run, selection).await;
        }
    }
    let next_cursor = last.map(|last| cursor::encode(&call, &query, last)).transpose()?;
    Ok(call.send("application/json", answer.close(&PageEnd { next_cursor, notes: Notes::of(&run, plan) })?))
}

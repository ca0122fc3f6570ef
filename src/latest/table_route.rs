//! A table's latest rows.

use axum::response::Response;
use futures::{StreamExt, stream};
use serde::Serialize;
use std::sync::Arc;
use utoipa::ToSchema;

use super::snapshot_route::Remarks;
use super::table_rows::newest_of_each;
use crate::answer::error::Result;
use crate::encode::answers::JsonRows;
use crate::encode::json::JsonObject;
use crate::encode::records::{RawRecords, raw_columns};
use crate::engine::select::choice::Choice;
use crate::http::answer::Row;
use crate::http::call::{Call, JSON};
use crate::http::choice::{OfFields, OfKeys};
use crate::http::export::File;
use crate::http::options::{InFormat, Partial, WithTimes};
use crate::time::TimeRange;

// This is the shape for the OpenAPI document. The handler writes the answer piece by piece.
#[derive(ToSchema, Serialize)]
struct LatestRows {
    #[schema(value_type = Vec<Row>)]
    rows: [(); 0],
    #[serde(flatten)]
    remarks: Remarks,
}

/// Each series' newest row
///
/// It needs no table of latest values. Rows that are dated in the future do not count.
#[utoipa::path(
    get,
    path = "/v1/tables/{name}/latest",
    tag = "tables",
    params(OfKeys, OfFields, Partial, InFormat, WithTimes),
    responses((status = 200, description = "Sorted by series", body = LatestRows))
)]
pub async fn table_latest(call: Call, of: OfKeys, fields: OfFields) -> Result<Response> {
    let request = call.request()?;
    let choice = Choice {
        fields: fields.field,
        ..of.choice(&call)
    };
    let (layout, rows) = newest_of_each(&request, &choice).await?;
    if let Some(export) = call.export {
        let file = File {
            only_series: None,
            contents: "latest",
            range: TimeRange::new(request.now(), request.now()),
            columns: raw_columns(&layout),
            records: stream::iter([Ok(RawRecords {
                layout: Arc::new(layout),
                rows,
            })])
            .boxed(),
        };
        return file.send(&call, &request, export).await;
    }
    let mut array = JsonObject::new().array("rows");
    JsonRows::new(&layout).append(&mut array, &rows);
    Ok(call.send(JSON, array.end().members(&Remarks::of(&request))?.finish()))
}

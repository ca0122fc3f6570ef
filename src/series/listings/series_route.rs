//! A table's series, a page at a time.

use axum::response::Response;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::Serialize;
use std::collections::BTreeMap;
use std::sync::Arc;
use utoipa::ToSchema;

use crate::answer::error::{Code, Error, Result};
use crate::answer::notes::Told;
use crate::encode::json::{JsonObject, member_name, to_json, write_value};
use crate::engine::budget::estimates::LISTING_BYTES;
use crate::http::answer::Scalar;
use crate::http::call::{Call, JSON};
use crate::http::choice::OfKeys;
use crate::http::parameters::parameters;
use crate::table::Table;
use crate::table::key::SeriesKey;

parameters! {
    pub struct ForSeries {
        /// Series in the page.
        limit: usize = "1000",
        /// The `next_cursor` of the page before.
        cursor: Option<String>,
    }
}

// This is the shape for the OpenAPI document. The handler writes the answer piece by piece.
#[derive(Serialize, ToSchema)]
struct SeriesPage {
    /// Each has the value of every key column.
    series: Vec<BTreeMap<String, Scalar>>,
    #[serde(flatten)]
    end: SeriesPageEnd,
}

#[derive(Serialize, ToSchema)]
struct SeriesPageEnd {
    /// Null exactly when no series is left.
    #[schema(required)]
    next_cursor: Option<String>,
    #[serde(flatten)]
    told: Told,
}

/// A table's series
#[utoipa::path(
    get,
    path = "/v1/tables/{name}/series",
    tag = "tables",
    params(OfKeys, ForSeries),
    responses((status = 200, description = "A page, sorted by the keys", body = SeriesPage))
)]
pub async fn table_series(call: Call, of: OfKeys, asked: ForSeries) -> Result<Response> {
    let request = call.request()?;
    let choice = of.choice(&call);
    let selection = request.select(&choice.what, &choice.matchers)?;
    let table = request.reader.tables().holding(&choice.what)?;
    request.reader.bounds.limits.check_page_rows(asked.limit)?;
    let after = asked
        .cursor
        .map(|cursor| last_given(table, &cursor))
        .transpose()?;
    request.memory().reserve(LISTING_BYTES).await?;
    let all = request
        .engine
        .listings
        .all(&selection, &request.reader, false)
        .await?;

    let left = &all[all.partition_point(|series| Some(&series.key) <= after.as_ref())..];
    let (page, rest) = left.split_at(asked.limit.min(left.len()));
    let mut array = JsonObject::new().array("series");
    for series in page {
        write_keys(array.next_item(), table, &series.key);
    }
    let last = page.last().filter(|_| !rest.is_empty());
    let cursor = last.map(|series| to_json(&series.key.texts)).transpose()?;
    let end = SeriesPageEnd {
        next_cursor: cursor.map(|json| URL_SAFE_NO_PAD.encode(json)),
        told: request.told(),
    };
    Ok(call.send(JSON, array.end().members(&end)?.finish()))
}

/// A cursor is the keys of the last series that was given.
fn last_given(table: &Table, cursor: &str) -> Result<Arc<SeriesKey>> {
    let decode = || {
        let texts: Vec<String> =
            serde_json::from_slice(&URL_SAFE_NO_PAD.decode(cursor).ok()?).ok()?;
        (texts.len() == table.keys.len()).then_some(())?;
        let keys = table
            .keys
            .iter()
            .zip(&texts)
            .map(|(column, text)| column.kind.parse_key(text).ok());
        keys.collect::<Option<_>>().map(SeriesKey::new)
    };
    decode().ok_or_else(|| Error {
        code: Code::BadCursor,
        ..Error::bad_parameter("cursor", cursor, "not a next_cursor of this table's series")
    })
}

fn write_keys(out: &mut Vec<u8>, table: &Table, key: &SeriesKey) {
    out.push(b'{');
    for (index, (column, value)) in table.keys.iter().zip(&key.keys).enumerate() {
        if index > 0 {
            out.push(b',');
        }
        out.extend(member_name(&column.name));
        write_value(out, value.cell(), column.kind);
    }
    out.push(b'}');
}

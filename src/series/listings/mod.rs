//! What there is, as far as the caller's scope reaches.

pub mod routes;
pub mod series_route;

use std::sync::Arc;

use crate::answer::error::{Code, Result};
use crate::catalog::series::{DEVICE, Series};
use crate::engine::budget::estimates::LISTING_BYTES;
use crate::engine::request::Request;
use crate::engine::select::choice::{Matcher, What};
use crate::engine::select::selection::Selection;
use crate::table::Table;

pub struct ListedTable {
    pub table: Arc<Table>,
    /// The site or device routes read it too.
    pub serves: Option<What>,
}

/// A key that covers nothing of a kind gets an empty list, and not a refusal, unless it names one.
pub fn select_all(
    request: &Request,
    what: &What,
    matchers: &[Matcher],
) -> Result<Option<Selection>> {
    let names_one = matchers
        .iter()
        .any(|matcher| matcher.label == DEVICE && !matcher.names.is_empty());
    match request.select(what, matchers) {
        Err(refusal) if refusal.code == Code::Forbidden && !names_one => Ok(None),
        selected => selected.map(Some),
    }
}

/// The names are sorted. Without a latest table, they come from the readings.
pub async fn sites(request: &Request) -> Result<Vec<String>> {
    let what = if request.reader.tables().latest.is_some() {
        What::Latest
    } else {
        What::Readings
    };
    let Some(selection) = select_all(request, &what, &[])? else {
        return Ok(Vec::new());
    };
    request
        .engine
        .listings
        .sites(&selection, &request.reader)
        .await
}

/// The points of one site, sorted.
pub async fn points(request: &Request, matchers: &[Matcher]) -> Result<Vec<Arc<Series>>> {
    let selection = request
        .select(&What::Readings, matchers)?
        .with_computed_points();
    request.memory().reserve(3 * LISTING_BYTES).await?;
    request
        .engine
        .listings
        .existing_points(&selection, &request.reader)
        .await
}

/// The tables are sorted by name.
pub fn tables(request: &Request) -> Result<Vec<ListedTable>> {
    let tables = request.reader.tables();
    let mut listed = Vec::new();
    for table in &tables.named {
        if select_all(request, &What::Table(table.name.clone()), &[])?.is_some() {
            let is_held = |what: &What| {
                tables
                    .holding(what)
                    .is_ok_and(|routed| routed.name == table.name)
            };
            let serves = [What::Readings, What::Events].into_iter().find(is_held);
            listed.push(ListedTable {
                table: table.clone(),
                serves,
            });
        }
    }
    Ok(listed)
}

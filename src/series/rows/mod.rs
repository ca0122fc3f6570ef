//! Raw rows, as a page or as a whole file.

pub mod cursor;
mod lost;
pub mod page;
pub mod plan;
pub mod routes;

use async_stream::try_stream;
use futures::{StreamExt, TryStreamExt};

use self::page::PageStream;
use self::plan::{RowsPlan, RowsQuestion, memory_of_rows};
use crate::answer::error::Result;
use crate::engine::emptiness::note_emptiness;
use crate::engine::explain::{self, Explanation};
use crate::engine::read::slice::Slice;
use crate::engine::request::Request;
use crate::engine::select::choice::Choice;
use crate::engine::select::fields::Wanted;
use crate::table::rows::Layout;

pub struct RowsAnswer {
    pub layout: Layout,
    /// The name of the series, if there is exactly one.
    pub only_series: Option<String>,
    pub rows: PageStream,
}

pub async fn rows(request: &Request, question: &RowsQuestion) -> Result<RowsAnswer> {
    let reader = &request.reader;
    let slice = slice(request, question).await?;
    let is_export = reader.options.is_bulk;
    let plan = RowsPlan::new(
        question,
        slice.table(),
        slice.series().len(),
        &reader.bounds,
        is_export,
    )?;
    let held_rows = plan
        .limit
        .filter(|_| !is_export || plan.is_turned)
        .unwrap_or(0);
    let bytes = memory_of_rows(
        slice.table(),
        slice.series().len(),
        plan.limit,
        held_rows,
        request.page_rows(),
    );
    request.memory().reserve(bytes).await?;
    let layout = Layout::of(
        slice.table(),
        question.choice.what.implied_keys(),
        &slice.fields,
    );
    let only_series = slice.only_name();
    let mut rows = page::page(reader, &slice, &plan);
    if !is_export && question.after.is_none() {
        rows = noting_emptiness(rows, request.clone(), question.choice.clone(), slice);
    }
    Ok(RowsAnswer {
        layout,
        only_series,
        rows,
    })
}

pub async fn explain(request: &Request, question: &RowsQuestion) -> Result<Explanation> {
    let slice = slice(request, question).await?;
    let bounds = &request.reader.bounds;
    bounds.limits.check_series(slice.series().len())?;
    bounds.check_partitions(slice.table(), slice.series().len(), slice.range)?;
    Ok(explain::all_raw(bounds, &slice))
}

/// The name of the table that a choice reads, if the caller may read it.
pub fn table_name(request: &Request, choice: &Choice) -> Result<String> {
    request.select(&choice.what, &choice.matchers)?;
    Ok(request.reader.tables().holding(&choice.what)?.name.clone())
}

async fn slice(request: &Request, question: &RowsQuestion) -> Result<Slice> {
    Ok(request
        .slice(&question.choice, Wanted::Any, question.range)
        .await?
        .sorted())
}

fn noting_emptiness(
    mut page: PageStream,
    request: Request,
    choice: Choice,
    slice: Slice,
) -> PageStream {
    try_stream! {
        let mut is_empty = true;
        while let Some(rows) = page.try_next().await? {
            is_empty = false;
            yield rows;
        }
        if is_empty {
            note_emptiness(&request, &choice, &slice).await;
        }
    }
    .boxed()
}

//! Chart lines.

pub mod columns;
pub mod m4;
pub mod plan;
pub mod routes;

use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream};

use self::m4::M4;
use self::plan::{EDGE_REACH, TrendPlan, TrendQuestion, memory_of_trend, plan_trend};
use crate::answer::error::Result;
use crate::engine::emptiness::note_emptiness;
use crate::engine::explain::{self, Explanation};
use crate::engine::line::TrendLine;
use crate::engine::read::look_around::{look_ahead, look_back};
use crate::engine::read::prefetch::{Pace, SERIES_AT_ONCE};
use crate::engine::read::reader::Reader;
use crate::engine::read::slice::Slice;
use crate::engine::read::tiered::TieredRead;
use crate::engine::request::Request;
use crate::engine::select::fields::Wanted;
use crate::readings::Reading;
use crate::readings::feed::feed;

/// Each answer comes with the width of a column, in milliseconds.
pub async fn trend(request: &Request, question: &TrendQuestion) -> Result<(i64, Vec<TrendLine>)> {
    let reader = &request.reader;
    let (slice, plan) = select_and_plan(request, question).await?;
    explain::check_cost(reader, &slice, &plan.reads).await?;
    let pace = Pace::for_series(slice.series().len());
    let of_series =
        stream::iter(slice.each_series()).map(|slice| points(reader, slice, &plan, pace));
    let points = of_series.buffered(SERIES_AT_ONCE).try_concat().await;
    let points = points.map_err(|error| plan.reads.with_why_raw(error))?;
    if points.iter().all(Vec::is_empty) {
        note_emptiness(request, &question.choice, &slice).await;
    }
    let lines = slice
        .line_ids(&question.choice.what)
        .into_iter()
        .zip(points);
    Ok((
        plan.step,
        lines.map(|(id, points)| TrendLine { id, points }).collect(),
    ))
}

pub async fn explain(request: &Request, question: &TrendQuestion) -> Result<(i64, Explanation)> {
    let (slice, plan) = select_and_plan(request, question).await?;
    Ok((
        plan.step,
        explain::explain(&request.reader, &slice, &plan.reads).await?,
    ))
}

async fn select_and_plan(
    request: &Request,
    question: &TrendQuestion,
) -> Result<(Slice, TrendPlan)> {
    let reader = &request.reader;
    let slice = request
        .slice(&question.choice, Wanted::Numbers, question.range)
        .await?;
    let inputs = slice.plan_inputs(reader.tables(), &reader.bounds);
    let plan = plan_trend(question, inputs)?;
    let bytes = memory_of_trend(&plan.reads, inputs, request.page_rows());
    request.memory().reserve(bytes).await?;
    Ok((slice, plan))
}

/// The points of each field of a slice of one series.
async fn points(
    reader: &Arc<Reader>,
    slice: Slice,
    plan: &TrendPlan,
    pace: Pace,
) -> Result<Vec<Vec<Reading>>> {
    let read_columns = async {
        let mut read = TieredRead::start(reader, &slice, &plan.reads.tiers, pace);
        let mut columns: Vec<M4> = slice.fields.iter().map(|_| M4::new(plan.step)).collect();
        while let Some(data) = read.next().await? {
            feed(&data, &slice.fields, &mut columns);
        }
        Ok(columns)
    };
    let (columns, before, after) = futures::try_join!(
        read_columns,
        look_back(reader, &slice, &plan.reads),
        look_ahead(reader, &slice, &plan.reads)
    )?;
    let missing = reader.findings.missing_of(slice.name());
    let mut lines = Vec::new();
    for ((columns, before), after) in columns.into_iter().zip(before).zip(after) {
        let left_edge = before
            .last
            .filter(|edge| slice.range.from - edge.time <= EDGE_REACH);
        let right_edge = after
            .first
            .filter(|edge| edge.time - slice.range.to < EDGE_REACH);
        lines.push(columns.finish(plan.gap, [left_edge, right_edge], &missing));
    }
    Ok(lines)
}

//! Chart lines.

pub mod columns;
pub mod m4;
pub mod plan;
pub mod routes;

use std::sync::Arc;

use self::m4::M4;
use self::plan::{EDGE_REACH, Gap, TrendPlan, TrendQuestion, memory_of_trend, plan_trend};
use super::aggregates::over_meters;
use super::aggregates::question::AggregatesQuestion;
use super::notes::CHARTS_EACH_COLUMN;
use super::windows::statistic::Statistic;
use crate::answer::error::Result;
use crate::catalog::series::Series;
use crate::engine::driver::{Recipe, Reducer, SeriesRead, Surroundings, drive};
use crate::engine::emptiness::note_emptiness;
use crate::engine::explain::{self, Explanation};
use crate::engine::line::{Figures, Line, whole_lines};
use crate::engine::plan::Plan;
use crate::engine::read::carry::Carry;
use crate::engine::read::slice::Slice;
use crate::engine::request::Request;
use crate::engine::select::fields::Wanted;
use crate::readings::Reading;
use crate::readings::feed::{SeriesData, feed};
use crate::readings::rhythm::{Hold, LONGEST_STATE};
use crate::time;
use crate::time::HOUR;
use crate::time::grid::Grid;
use crate::time::period::Period;
use crate::time::zone::Tz;

/// Each answer comes with the width of a column, in milliseconds.
pub async fn trend(request: &Request, question: &TrendQuestion) -> Result<(i64, Vec<Line>)> {
    let reader = &request.reader;
    let (slice, plan) = select_and_plan(request, question).await?;
    explain::check_cost(reader, &slice, &plan.reads).await?;
    // A state that was set long ago still holds at the start of the chart.
    let mut of_states = plan.clone();
    of_states.reads.before.nearest = plan.reads.before.nearest.map(|_| LONGEST_STATE);
    let (step, plan, of_states) = (plan.step, Arc::new(plan), Arc::new(of_states));
    let plan_of = move |series: &Series| {
        if series.hold(0) == Hold::OfState {
            of_states.clone()
        } else {
            plan.clone()
        }
    };
    let has_readings = |series: &Series| {
        series
            .computed
            .as_ref()
            .is_none_or(|computed| computed.has_readings())
    };
    let mut lines = whole_lines(drive(
        reader,
        &slice.only(has_readings),
        &question.choice.what,
        plan_of,
    ))
    .await?;
    lines
        .iter_mut()
        .for_each(|line| line.figures.columns[0].scale(line.id.series.scale()));
    for (place, series) in slice
        .series()
        .iter()
        .enumerate()
        .filter(|(_, series)| !has_readings(series))
    {
        lines.insert(
            place,
            line_of_columns(
                request,
                question,
                &slice.with_series(vec![series.clone()]),
                step,
            )
            .await?,
        );
    }
    if lines.iter().all(|line| line.figures.times.is_empty()) {
        note_emptiness(request, &question.choice, &slice).await;
    }
    Ok((step, lines))
}

/// For a slice of one point that is computed from each window's use, and so has no readings to draw.
async fn line_of_columns(
    request: &Request,
    question: &TrendQuestion,
    slice: &Slice,
    step: i64,
) -> Result<Line> {
    let grid = Grid {
        range: question.range,
        step: Some(Period::of_millis(step.max(HOUR))),
        tz: Tz::UTC,
    };
    let asked = AggregatesQuestion {
        source: question.source,
        ..AggregatesQuestion::plain(question.choice.clone(), grid, vec![Statistic::Auto])
    };
    request
        .reader
        .findings
        .note(CHARTS_EACH_COLUMN.about(slice.name()));
    let mut line = over_meters(request, &asked, slice).await?.lines.remove(0);
    line.figures
        .times
        .iter_mut()
        .for_each(|start| *start = question.range.from.max(*start));
    Ok(line)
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
        .await?
        .in_unit(question.unit.as_deref())?;
    let inputs = slice.plan_inputs(reader.tables(), &reader.bounds);
    let plan = plan_trend(question, inputs)?;
    let bytes = memory_of_trend(&plan.reads, inputs, request.page_rows());
    request.memory().reserve(bytes).await?;
    Ok((slice, plan))
}

impl Recipe for TrendPlan {
    type Reducer = Chart;

    fn plan(&self) -> &Plan {
        &self.reads
    }

    fn reducer(&self, series: &SeriesRead, sides: Surroundings) -> Chart {
        let range = series.slice.range;
        let edges = |(before, after): (&Carry, &Carry)| {
            [
                before
                    .last
                    .filter(|edge| Some(range.from - edge.time) <= self.reads.before.nearest),
                after.first.filter(|edge| edge.time - range.to < EDGE_REACH),
            ]
        };
        Chart {
            columns: series.ids.iter().map(|_| M4::new(self.step)).collect(),
            edges: sides.before.iter().zip(&sides.after).map(edges).collect(),
            gap: self.gap,
            hold: series.slice.series()[0].hold(time::millis(series.reader.bounds.limits.max_hold)),
        }
    }
}

/// For each field of one series, its columns and the readings on either side of them.
pub struct Chart {
    columns: Vec<M4>,
    edges: Vec<[Option<Reading>; 2]>,
    gap: Gap,
    hold: Hold,
}

impl Reducer for Chart {
    fn add(&mut self, data: &SeriesData, series: &SeriesRead) -> Result<()> {
        feed(data, &series.slice.fields, &mut self.columns);
        Ok(())
    }

    fn finish(self, series: &SeriesRead) -> Vec<Figures> {
        let missing = series.missing();
        let lines = self
            .columns
            .into_iter()
            .zip(self.edges)
            .zip(&series.slice.fields);
        lines
            .map(|((columns, edges), field)| {
                Figures::of_readings(
                    field.kind,
                    columns.finish(self.gap, self.hold, edges, &missing),
                )
            })
            .collect()
    }
}

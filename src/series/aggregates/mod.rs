//! Statistics over windows. This file has the ways to ask for them: whole, as a stream, or as a plan.

pub mod census;
pub mod checks;
pub mod columns;
pub mod combine;
pub mod compare;
mod computed;
mod estate;
pub mod file;
pub mod groups;
pub mod parameters;
mod per;
pub mod plan;
pub mod question;
pub mod rank;
mod recipes;
pub mod reducer;
mod report;
pub mod routes;
mod submeters;
mod terms;
mod wide;

use std::future::ready;

use self::compare::Comparison;
use crate::meter::kind::only_grows;
use futures::{StreamExt, TryStreamExt, stream};

use self::question::AggregatesQuestion;
use self::reducer::BLOCK_WINDOWS;
use self::report::Report;
pub use self::report::over_meters;
use crate::answer::error::{Error, Result};
use crate::engine::emptiness::note_emptiness;
use crate::engine::explain::Explanation;
use crate::engine::line::{Line, LineBlock, Lines, whole_lines};
use crate::engine::request::Request;
use crate::series::notes::{HINT_IS_PARTIAL, MEAN_OF_REGISTER};
use crate::series::windows::statistic::Statistic;
use crate::table::column::Field;

/// An export holds up to this many windows back, in order to know its hint.
const WINDOWS_BEFORE_FIRST_BYTE: usize = 250_000;

/// Means that rise this often, and hardly fall, may be those of a meter that the catalog does not know.
const RISES_OF_A_REGISTER: usize = 5;

pub struct StreamedAggregates {
    pub fields: Vec<Field>,
    pub has_statuses: bool,
    /// The name of the series, if there is exactly one.
    pub only_series: Option<String>,
    pub lines: Lines,
    pub comparisons: Vec<Comparison>,
}

/// Every line whole: in the order of series and then field, of group, or of rank.
pub async fn aggregates(request: &Request, question: &AggregatesQuestion) -> Result<Vec<Line>> {
    let report = Report::plan(request, question).await?;
    let whole = whole_lines(report.lines().await?).await?;
    report.check_texts()?;
    if whole.iter().all(|line| line.figures.is_blank()) {
        note_emptiness(request, &question.choice, &report.slice).await;
    }
    note_likely_registers(request, question, &whole);
    Ok(whole)
}

/// `auto` gives the mean of a point with no kind, which misleads if that point is a meter.
fn note_likely_registers(request: &Request, question: &AggregatesQuestion, lines: &[Line]) {
    if question.statistics[0] != Statistic::Auto {
        return;
    }
    for Line { id, figures, .. } in lines {
        let description = id.series.description.as_ref();
        let is_a_guess = description.is_none_or(|known| known.kind.is_none())
            && figures.members.is_none()
            && question.name_of_auto(&id.series) == Some("mean");
        if is_a_guess && only_grows(&figures.columns[0].values, RISES_OF_A_REGISTER) {
            request
                .reader
                .findings
                .note(MEAN_OF_REGISTER.about(&id.name));
        }
    }
}

/// The same lines, without holding them all.
///
/// A file's hint goes out before its first byte, so the first windows are computed before this
/// returns. That is all of them, unless the file is very long.
pub async fn stream(
    request: &Request,
    question: &AggregatesQuestion,
) -> Result<StreamedAggregates> {
    let comparisons = comparisons(request, question).await?;
    let report = Report::plan(request, question).await?;
    let mut rest = report.lines().await?.fuse();
    let mut first_blocks = Vec::new();
    let mut windows = 0;
    while (windows < WINDOWS_BEFORE_FIRST_BYTE || question.stages.condenses())
        && let Some(block) = rest.try_next().await?
    {
        windows += block.window_count();
        first_blocks.push(block);
    }
    let is_blank = |block: &LineBlock| block.lines.iter().all(|line| line.figures.is_blank());
    if !rest.is_done() {
        request.reader.findings.note(HINT_IS_PARTIAL);
    } else if first_blocks.iter().all(is_blank) {
        note_emptiness(request, &question.choice, &report.slice).await;
    }
    // A long silence finishes all of its windows at once, and their text would be too much.
    let in_parts = |block: LineBlock| stream::iter(block.in_parts(BLOCK_WINDOWS).map(Ok));
    let blocks = stream::iter(first_blocks).map(Ok::<_, Error>).chain(rest);
    // A text that could not be kept must not pass for a null.
    let (limits, fields) = (
        request.reader.bounds.limits.clone(),
        report.slice.fields.clone(),
    );
    let gives_text = question.gives_text(&fields);
    let blocks = blocks.and_then(move |block| {
        ready(if gives_text {
            limits.check_states(&fields).map(|()| block)
        } else {
            Ok(block)
        })
    });
    Ok(StreamedAggregates {
        comparisons,
        has_statuses: question.has_totals()
            || (question.stages.of.is_none()
                && report
                    .slice
                    .series()
                    .iter()
                    .any(|series| series.is_computed_over_meters())),
        only_series: report.slice.only_name(),
        fields: report.slice.fields,
        lines: blocks.map_ok(in_parts).try_flatten().boxed(),
    })
}

/// The figures of each of a question's comparisons. A ranking goes by its own windows alone.
pub async fn comparisons(
    request: &Request,
    question: &AggregatesQuestion,
) -> Result<Vec<Comparison>> {
    let mut comparisons = Vec::new();
    for shift in &question.comparisons {
        let shifted = AggregatesQuestion {
            grid: shift.grid(question.grid),
            ..question.clone()
        };
        let report = Report::plan(request, &shifted).await?;
        let lines = whole_lines(report.unranked_lines().await?).await?;
        comparisons.push(Comparison::new(
            shift.clone(),
            question.stages.fold.is_none().then_some(question.grid),
            lines,
        ));
    }
    Ok(comparisons)
}

pub async fn explain(request: &Request, question: &AggregatesQuestion) -> Result<Explanation> {
    Report::plan(request, question).await?.explain().await
}

//! Statistics over windows, as columns or as a file.

use std::collections::{BTreeMap, BTreeSet};
use std::future::ready;
use std::sync::Arc;

use axum::response::Response;
use futures::{StreamExt, TryStreamExt, stream};
use serde::Serialize;
use utoipa::ToSchema;

use super::StreamedAggregates;
use super::columns::{Columns, Named};
use super::compare::Comparison;
use super::file::{LineLayout, LineRecords};
use super::parameters::{ForStages, ForWindows};
use super::question::AggregatesQuestion;
use super::wide::Wide;
use crate::answer::error::Result;
use crate::encode::file::Export;
use crate::encode::workbook::check_cells;
use crate::engine::line::{Figures, Line, whole_lines};
use crate::engine::request::Request;
use crate::engine::select::choice::Choice;
use crate::http::answer::{Described, Notes, Range};
use crate::http::call::Call;
use crate::http::choice::{OfFields, OfSite, OfSites, OfTable};
use crate::http::export::File;
use crate::http::options::{Explain, InFormat, Partial, WithTimes};
use crate::readings::status::Status;
use crate::series::windows::statistic::{NAMED, Statistic};
use crate::time::SECOND;

#[derive(Serialize, ToSchema)]
struct Aggregates {
    #[serde(flatten)]
    range: Range,
    step: String,
    tz: &'static str,
    /// Each window's unclipped start, in epoch milliseconds. It is there unless `fold` is given.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    ts: Option<Vec<i64>>,
    /// The unclipped end of the last window. It is there when `ts` is.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    end: Option<i64>,
    /// Those of `ts` whose windows the range or the present cuts, whatever the statistic.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(required = false)]
    partial_windows: Vec<i64>,
    /// With `fold`: each slot's start, in seconds from midnight or from Monday's.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    slots: Option<Vec<i64>>,
    /// Those of the statistics, and of what `auto` stands for, that add up over time. They suit bars.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    #[schema(required = false)]
    additive: BTreeSet<String>,
    series: Vec<Statistics>,
    #[serde(flatten)]
    notes: Notes,
}

#[derive(Serialize, ToSchema)]
struct Statistics {
    name: String,
    #[serde(flatten)]
    described: Described,
    #[serde(flatten)]
    columns: Columns,
    /// With a total, such as `increase` or `cost`, or a formula of meters: what each window's total is worth. A group has the worst of its members.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    status: Option<Vec<Status>>,
    /// With `agg=auto`: the statistic that it stands for in this series.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    auto_statistic: Option<&'static str>,
    /// The unit of each statistic, where the catalog tells it.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    #[schema(required = false)]
    units: BTreeMap<String, String>,
    /// With `combine`: for each window, how many series have a value in it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    members: Option<Vec<usize>>,
    /// With `combine` and a total: for each window, how many series have one that is `measured`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    members_measured: Option<Vec<usize>>,
    /// With `combine`: how many series were chosen for this one.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    members_total: Option<usize>,
}

/// What each window's totals are worth. `None` if the line has none.
fn statuses(figures: &Figures, question: &AggregatesQuestion) -> Option<Vec<Status>> {
    let statuses =
        Vec::from_iter((0..figures.times.len()).filter_map(|window| figures.status(window)));
    ((question.has_totals() || !statuses.is_empty()) && statuses.len() == figures.times.len())
        .then_some(statuses)
}

fn additive(
    question: &AggregatesQuestion,
    names: &[Named],
    series: &[Statistics],
) -> BTreeSet<String> {
    let asked = names
        .iter()
        .map(|named| (&*named.name, question.statistics[named.columns.start]));
    let is_automatic =
        |(name, _): &(&str, Statistic)| series.iter().any(|line| line.auto_statistic == Some(name));
    asked
        .chain(NAMED.iter().copied().filter(is_automatic))
        .filter(|&(_, statistic)| statistic != Statistic::Auto && statistic.grows_with_time())
        .map(|(name, _)| name.to_owned())
        .collect()
}

impl Statistics {
    fn new(
        line: Line,
        question: &AggregatesQuestion,
        names: &[Named],
        comparisons: &[Comparison],
    ) -> Self {
        let others = Vec::from_iter(
            comparisons
                .iter()
                .map(|comparison| comparison.beside(&line)),
        );
        let Line { id, mut figures } = line;
        let (members, status) = (figures.members.take(), statuses(&figures, question));
        let (mut columns, mut suffixes) = (Columns::default(), vec![String::new()]);
        columns.add(names, "", figures, id.field.states.as_ref());
        for (shift, figures) in question.comparisons.iter().zip(others) {
            let (suffix, status) = (format!("@{}", shift.name), statuses(&figures, question));
            columns.add(names, &suffix, figures, None);
            status
                .into_iter()
                .for_each(|status| columns.add_statuses(&suffix, status));
            suffixes.push(suffix);
        }
        let mut units = BTreeMap::new();
        for Named { name, columns } in names {
            if let Some(unit) = question
                .unit_of(question.statistics[columns.start], &id.series)
                .filter(|unit| id.series.unit().is_some() || unit != "h")
            {
                units.extend(
                    suffixes
                        .iter()
                        .map(|suffix| (format!("{name}{suffix}"), unit.clone())),
                );
            }
        }
        Self {
            auto_statistic: question.name_of_auto(&id.series).filter(|_| {
                members.is_none()
                    || id
                        .series
                        .description
                        .as_ref()
                        .is_some_and(|group| group.kind.is_some())
            }),
            described: Described::from(&*id.series),
            name: id.name,
            columns,
            status,
            units,
            members_measured: members
                .as_ref()
                .filter(|_| question.has_totals())
                .map(|members| members.measured.clone()),
            members_total: members.as_ref().map(|members| members.total),
            members: members.map(|members| members.with_value),
        }
    }
}

/// Statistics of the points of several sites
///
/// A series is named `site/point`.
#[utoipa::path(
    get,
    path = "/v1/aggregates",
    tag = "sites",
    params(OfSites, ForWindows, Explain, Partial, ForStages, InFormat, WithTimes),
    responses(
        (status = 200, description = "Columns for each point, or a file", body = Aggregates),
    )
)]
pub async fn aggregates_of_sites(
    call: Call,
    of: OfSites,
    asked: ForWindows,
    stages: ForStages,
) -> Result<Response> {
    aggregates(&call, of.choice()?, asked, stages).await
}

/// Statistics of points over windows
///
/// Windows follow the calendar of `tz`. Rollups serve the hours that they can.
#[utoipa::path(
    get,
    path = "/v1/sites/{site}/aggregates",
    tag = "sites",
    params(OfSite, ForWindows, Explain, Partial, ForStages, InFormat, WithTimes),
    responses(
        (status = 200, description = "Columns for each point, or a file", body = Aggregates),
    )
)]
pub async fn site_aggregates(
    call: Call,
    of: OfSite,
    asked: ForWindows,
    stages: ForStages,
) -> Result<Response> {
    aggregates(&call, of.choice(&call)?, asked, stages).await
}

/// Statistics of a device's fields over windows
#[utoipa::path(
    get,
    path = "/v1/devices/{id}/aggregates",
    tag = "devices",
    params(OfFields, ForWindows, Explain, Partial, ForStages, InFormat, WithTimes),
    responses(
        (status = 200, description = "Columns for each field, or a file", body = Aggregates),
    )
)]
pub async fn device_aggregates(
    call: Call,
    of: OfFields,
    asked: ForWindows,
    stages: ForStages,
) -> Result<Response> {
    aggregates(&call, of.choice(&call), asked, stages).await
}

/// Statistics of a table's fields over windows
#[utoipa::path(
    get,
    path = "/v1/tables/{name}/aggregates",
    tag = "tables",
    params(OfTable, ForWindows, Explain, Partial, ForStages, InFormat, WithTimes),
    responses(
        (
            status = 200,
            description = "Columns for each series and field, or a file",
            body = Aggregates,
        ),
    )
)]
pub async fn table_aggregates(
    call: Call,
    of: OfTable,
    asked: ForWindows,
    stages: ForStages,
) -> Result<Response> {
    aggregates(&call, of.choice(&call), asked, stages).await
}

async fn aggregates(
    call: &Call,
    choice: Choice,
    asked: ForWindows,
    stages: ForStages,
) -> Result<Response> {
    let request = call.request()?;
    let (question, names) = asked.question(choice, stages, request.now())?;
    let grid = question.grid;
    if let Some(export) = call.export {
        let answer = super::stream(&request, &question).await?;
        let layout = Arc::new(LineLayout::new(
            &question,
            &names,
            &answer.fields,
            answer.has_statuses,
        ));
        if export == Export::Xlsx {
            return send_workbook(call, &request, &question, layout, answer).await;
        }
        let file = File {
            only_series: answer.only_series,
            contents: "aggregates",
            range: grid.range,
            columns: layout.columns.clone(),
            records: answer
                .lines
                .map_ok(move |block| LineRecords::new(layout.clone(), block, &answer.comparisons))
                .boxed(),
        };
        return file.send(call, &request, export).await;
    }

    let answer = |starts: Vec<i64>, series: Vec<Statistics>, notes: Notes| {
        let (ts, slots) = match question.stages.fold {
            None => (Some(starts), None),
            Some(_) => (
                None,
                Some(starts.iter().map(|slot| slot / SECOND).collect()),
            ),
        };
        let mut partial_windows = grid.cut_starts(request.now());
        partial_windows.retain(|start| ts.as_ref().is_some_and(|ts| ts.contains(start)));
        Aggregates {
            partial_windows,
            range: grid.range.into(),
            step: asked.step_text(grid),
            tz: grid.tz.name(),
            end: ts.as_ref().map(|_| grid.end()),
            ts,
            slots,
            additive: additive(&question, &names, &series),
            series,
            notes,
        }
    };
    if call.is_explained {
        let plan = super::explain(&request, &question).await?;
        return call.json(&answer(
            Vec::new(),
            Vec::new(),
            Notes::explaining(&request, plan),
        ));
    }
    let (lines, comparisons) = (
        super::aggregates(&request, &question).await?,
        super::comparisons(&request, &question).await?,
    );
    let series = lines
        .into_iter()
        .map(|line| Statistics::new(line, &question, &names, &comparisons))
        .collect();
    call.json(&answer(question.starts(), series, Notes::of(&request)))
}

async fn send_workbook(
    call: &Call,
    request: &Request,
    question: &AggregatesQuestion,
    layout: Arc<LineLayout>,
    answer: StreamedAggregates,
) -> Result<Response> {
    let mut cells = 0;
    let within_limit = answer.lines.and_then(|block| {
        cells += block.window_count() * question.statistics.len();
        ready(check_cells(cells).map(|()| block))
    });
    let lines = whole_lines(within_limit).await?;
    let (columns, records) = Wide::of(layout, lines, &answer.comparisons);
    let file = File {
        only_series: answer.only_series,
        contents: "aggregates",
        range: question.grid.range,
        columns,
        records: stream::iter([Ok(records)]).boxed(),
    };
    file.send(call, request, Export::Xlsx).await
}

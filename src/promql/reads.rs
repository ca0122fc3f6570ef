//! The engine as PromQL's source. It has the same selections, plans and reads as every other route.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use futures::FutureExt;
use futures::future::BoxFuture;

use super::faults;
use super::language::evaluate::Answer;
use super::language::query::Query;
use super::language::selector::Selector;
use super::language::source::{Samples, Source, Windows};
use super::language::vector::Column;
use super::metrics::{Found, find};
use super::samples::{HeldValues, SamplesRecipe, VALUE_BYTES};
use super::windows::cuts::{Cuts, Instants, Sliding};
use super::windows::plan::plan_sliding;
use super::windows::sliding::SlidingRecipe;
use crate::answer::error::Result;
use crate::answer::notes::Note;
use crate::catalog::Labels;
use crate::catalog::series::Series;
use crate::engine::budget::estimates::{self, LISTING_BYTES, SERIES_AT_ONCE};
use crate::engine::budget::limits::WORK_FOR_EACH_WINDOW;
use crate::engine::driver::drive;
use crate::engine::explain::check_cost;
use crate::engine::line::{FigureColumn, Line, whole_lines};
use crate::engine::notes::gauges_read_as_meters;
use crate::engine::plan::{Plan, Sources};
use crate::engine::read::slice::Slice;
use crate::engine::request::Request;
use crate::engine::select::choice::What;
use crate::latest::overwritten::Overwritten;
use crate::meter::kind::MeterKind;
use crate::readings::Reading;
use crate::readings::rhythm::Hold;
use crate::table::cell::CqlType;
use crate::time;
use crate::time::{ALL_TIME, MINUTE, TimeRange};

/// A selector looks back this far, or for as long as the series' last reading holds.
const DEFAULT_LOOKBACK: i64 = 90 * MINUTE;
/// What a series that is being read keeps for each edge of its windows.
const PART_BYTES: usize = 170;

/// Looking at this many values takes a few milliseconds.
const LIGHT_WORK: usize = 200_000;

pub struct PromqlQuestion {
    pub query: Query,
    pub instants: Instants,
    pub end: i64,
    /// Replaces each series' own.
    pub lookback: Option<i64>,
    pub source: Sources,
    pub overwritten: Overwritten,
}

pub async fn answer(request: &Request, question: &PromqlQuestion) -> Result<Answer> {
    request.memory().reserve(LISTING_BYTES).await?;
    let source = Reads {
        request,
        question,
        held: HeldValues::new(request),
        work: AtomicUsize::new(0),
    };
    let answer = super::evaluate(&source, &question.query, question.instants, question.end).await?;
    if let Answer::Matrix(matrix) = &answer {
        source.make_room(matrix.iter().map(|series| series.readings.len()).sum())?;
    }
    Ok(answer)
}

/// What the catalog may give each series apart.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct WindowRules {
    meter: MeterKind,
    length: i64,
    hold: Option<Hold>,
}

struct Reads<'a> {
    request: &'a Request,
    question: &'a PromqlQuestion,
    held: HeldValues,
    work: AtomicUsize,
}

impl Source for Reads<'_> {
    fn samples<'a>(
        &'a self,
        selector: &'a Selector,
        range: TimeRange,
    ) -> BoxFuture<'a, Result<Vec<Samples>>> {
        async move {
            if faults::is_named_by(selector) {
                return Err(faults::has_no_history());
            }
            let mut all = Vec::new();
            for found in self.find(selector, 1).await? {
                all.extend(self.samples_of(found, range.intersect(ALL_TIME)).await?);
            }
            Ok(all)
        }
        .boxed()
    }

    fn windows<'a>(
        &'a self,
        selector: &'a Selector,
        windows: Windows,
    ) -> BoxFuture<'a, Result<Vec<Column>>> {
        async move {
            if faults::is_named_by(selector) {
                return faults::columns(
                    self.request,
                    &self.question.overwritten,
                    selector,
                    windows,
                )
                .await;
            }
            let mut all = Vec::new();
            for found in self.find(selector, windows.ends.count).await? {
                if windows.over.is_of_a_meter() {
                    self.request
                        .reader
                        .findings
                        .note_all(gauges_read_as_meters(found.slice.series()));
                }
                let rules_of = |series: &Series| self.rules_of(series, windows);
                let all_rules: BTreeSet<WindowRules> = found
                    .slice
                    .series()
                    .iter()
                    .map(|series| rules_of(series))
                    .collect();
                for rules in all_rules {
                    let slice = found.slice.only(|series| rules_of(series) == rules);
                    let labels = found.slice.series().iter().zip(&found.labels);
                    let labels: Vec<_> = labels
                        .filter(|(series, _)| rules_of(series) == rules)
                        .map(|(_, labels)| labels.clone())
                        .collect();
                    let lines = self.windows_of(slice, &found.what, windows, rules).await?;
                    let column = |(labels, line): (Labels, Line)| {
                        Column::new(labels, values_of(&line).collect())
                    };
                    all.extend(labels.into_iter().zip(lines).map(column));
                }
            }
            Ok(all)
        }
        .boxed()
    }

    fn make_room(&self, values: usize) -> Result<()> {
        self.request.reader.bounds.limits.check_windows(values)?;
        self.held.make_room(values)
    }

    fn warn(&self, note: Note) {
        self.request.reader.findings.note(note);
    }

    fn hold(&self, size: usize) -> Result<()> {
        self.held.hold(size)
    }

    fn spend(&self, work: usize) -> BoxFuture<'_, Result<()>> {
        let total = self.work.fetch_add(work, Relaxed).saturating_add(work);
        async move {
            self.request
                .reader
                .bounds
                .limits
                .check_windows(total / WORK_FOR_EACH_WINDOW)?;
            if total > LIGHT_WORK {
                self.request.memory().step_aside().await;
            }
            // The deadline needs a chance to fire.
            tokio::task::yield_now().await;
            Ok(())
        }
        .boxed()
    }
}

impl Reads<'_> {
    async fn find(&self, selector: &Selector, instants: usize) -> Result<Vec<Found>> {
        // A subquery may have no step within its range.
        if instants == 0 {
            return Ok(Vec::new());
        }
        let found = find(self.request, selector).await?;
        let count: usize = found.iter().map(|found| found.labels.len()).sum();
        let limits = &self.request.reader.bounds.limits;
        limits.check_report_series(count)?;
        limits.check_windows(count * instants)?;
        Ok(found)
    }

    fn rules_of(&self, series: &Series, windows: Windows) -> WindowRules {
        let meter = series
            .meter()
            .filter(|_| windows.over.is_of_a_meter())
            .unwrap_or_default();
        let in_catalog = series.description.as_ref().and_then(|known| known.hold);
        let given = windows.length.or(self.question.lookback).or(in_catalog);
        let longest = time::millis(self.request.reader.bounds.limits.max_hold);
        WindowRules {
            meter,
            length: given.unwrap_or(DEFAULT_LOOKBACK),
            hold: given.is_none().then(|| series.hold(longest)),
        }
    }

    /// Plans a read, and reserves what it needs on top of what the query holds. It can wait for
    /// that only while it holds nothing.
    async fn plan(
        &self,
        slice: &Slice,
        windows: Option<(Sliding, Cuts)>,
        meter: MeterKind,
    ) -> Result<Plan> {
        let reader = &self.request.reader;
        let inputs = slice.plan_inputs(reader.tables(), &reader.bounds);
        let (instants, edges) = windows.as_ref().map_or((0, 0), |(sliding, cuts)| {
            (sliding.ends.count, cuts.times.len())
        });
        let plan = plan_sliding(slice.range, windows, meter, self.question.source, inputs)?;
        let values = inputs.series * instants;
        let held = self.held.add(values);
        let bytes = estimates::of_tiers(&plan, inputs, self.request.page_rows())
            + inputs.series.min(SERIES_AT_ONCE) * edges * PART_BYTES
            + (held + values) * VALUE_BYTES;
        match held {
            0 => self.request.memory().reserve(bytes).await?,
            _ => self.request.memory().grow_to(bytes)?,
        }
        check_cost(reader, slice, &plan).await?;
        Ok(plan)
    }

    async fn samples_of(&self, found: Found, range: TimeRange) -> Result<Vec<Samples>> {
        let slice = found.slice.during(range);
        let recipe = Arc::new(SamplesRecipe {
            plan: self.plan(&slice, None, MeterKind::default()).await?,
            held: self.held.clone(),
        });
        let lines = drive(&self.request.reader, &slice, &found.what, move |_| {
            recipe.clone()
        });
        let samples = |(labels, mut line): (Labels, Line)| {
            line.figures.columns[0].scale(line.id.series.scale());
            let values = line.figures.times.iter().zip(values_of(&line));
            let readings = values.filter_map(|(&time, value)| {
                Some(Reading {
                    time,
                    value: value?,
                })
            });
            Samples {
                labels,
                drops_name: false,
                readings: readings.collect(),
            }
        };
        Ok(found
            .labels
            .into_iter()
            .zip(whole_lines(lines).await?)
            .map(samples)
            .collect())
    }

    async fn windows_of(
        &self,
        slice: Slice,
        what: &What,
        Windows { ends, over, .. }: Windows,
        rules: WindowRules,
    ) -> Result<Vec<Line>> {
        let reader = &self.request.reader;
        let sliding = Sliding {
            ends,
            length: rules.length,
            over,
        };
        self.spend(sliding.work().saturating_mul(slice.series().len()))
            .await?;
        let cuts = sliding.cuts();
        let range = TimeRange::new(
            sliding.ends.first - sliding.length + 1,
            sliding.ends.last() + 1,
        );
        let slice = slice.during(range.intersect(ALL_TIME));
        let plan = self
            .plan(&slice, Some((sliding, cuts.clone())), rules.meter)
            .await?;
        let slice = slice.during(plan.tiers.grid.range);
        let recipe = Arc::new(SlidingRecipe {
            plan,
            sliding,
            cuts,
            meter: rules.meter,
            hold: rules.hold,
        });
        let mut lines = whole_lines(drive(reader, &slice, what, move |_| recipe.clone())).await?;
        for line in &mut lines {
            line.figures.columns[0].scale(over.scale_of_values(line.id.series.scale()));
        }
        Ok(lines)
    }
}

/// A `float` of 21.1 stays 21.1, so that it prints and compares as it was written.
fn values_of(line: &Line) -> impl Iterator<Item = Option<f64>> {
    let FigureColumn { kind, values, .. } = &line.figures.columns[0];
    values.iter().map(move |&value| match kind {
        _ if value.is_nan() => None,
        CqlType::Float => kind.nearest(value).printed_number(),
        _ => Some(value),
    })
}

//! The stages of a report, in order.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use super::computed::line_over_meters;
use super::estate::EstatePlan;
use super::per::Divisors;
use super::recipes::{Recipes, lines_of, recipes, reduce_again};
use futures::{StreamExt, TryStreamExt, stream};

use super::census::likely_rows;
use super::combine::Combiner;
use super::groups::{Groups, depends_on_unit};
use super::plan::{KEPT_READING_BYTES, memory_of_aggregates};
use super::question::{AggregatesQuestion, Combine, Rank};
use super::rank::Ranker;
use super::reducer::WindowsRecipe;
use crate::answer::error::Result;
use crate::engine::budget::estimates;
use crate::engine::budget::estimates::SERIES_AT_ONCE;
use crate::engine::explain::{self, Explanation};
use crate::engine::line::{Line, LineBlock, Lines};
use crate::engine::notes::gauges_read_as_meters;
use crate::engine::plan::{Need, Plan};
use crate::engine::read::prefetch::{Pace, concatenate, read_ahead};
use crate::engine::read::slice::Slice;
use crate::engine::request::Request;
use crate::readings::basis::State;
use crate::series::notes::state_not_seen;
use crate::series::notes::{
    CUTS_A_TOTAL, RANKS_MIXED_UNITS, REGISTER_HAS_NO_SUM, SUMS_NOTHING, UNRANKED,
};
use crate::series::windows::statistic::Statistic;
use crate::table::states::{States, code_of};
use crate::tiers::tiling::Tier;

use super::{checks, terms};

/// Of stored series, or of one that is computed from meters. Each reads several series side by side.
const RUNS_AT_ONCE: usize = 4;

/// A question that has been checked and planned, and has read nothing but its list of series.
pub struct Report<'a> {
    request: &'a Request,
    question: Arc<AggregatesQuestion>,
    pub slice: Slice,
    recipes: Arc<Recipes>,
    /// With `per=`: those of the series or, for a sum, of the groups.
    divisors: Option<Arc<Divisors>>,
    groups: Option<(Combine, Groups)>,
}

impl<'a> Report<'a> {
    pub async fn plan(request: &'a Request, question: &AggregatesQuestion) -> Result<Self> {
        let reader = &request.reader;
        let bounds = &reader.bounds;
        checks::check_meaning(question, bounds)?;
        let slice = request
            .slice(
                &question.choice,
                question.wanted_fields(),
                question.grid.range,
            )
            .await?;
        let slice = terms::with_terms(slice, question, request)?;
        let question = &question.combining(slice.series())?;
        let stages = &question.stages;
        checks::check_texts(question, &slice.fields, reader.options.is_bulk)?;
        let lines = slice.series().len() * slice.fields.len();
        if stages.condenses() || reader.options.is_bulk {
            bounds.limits.check_report_series(lines)?;
        } else if let Some(width) = question.width {
            bounds.limits.check_charts(lines, width)?;
        } else {
            bounds.limits.check_series(lines)?;
        }
        let mut divisors = stages
            .per
            .as_ref()
            .map(|label| Divisors::of_series(label, slice.series()))
            .transpose()?;
        let mut groups = None;
        let mut answer_lines = lines;
        if let Some(combination) = &stages.combine {
            let found = Groups::new(question, combination, &slice, &request.catalog)?;
            if let Some(of_series) = divisors
                .as_ref()
                .filter(|_| combination.how == Combine::Sum)
            {
                divisors = Some(of_series.of_groups(found.members(&slice))?);
            }
            answer_lines = found.groups.len();
            groups = Some((combination.how, found));
        }
        let lines_at_once = lines.min(SERIES_AT_ONCE * slice.fields.len());
        checks::check_size(question, lines, lines_at_once, answer_lines, bounds)?;
        let report = Self {
            request,
            question: Arc::new(question.clone()),
            recipes: Arc::new(recipes(request, question, &slice)?),
            divisors: divisors.map(Arc::new),
            slice,
            groups,
        };
        report.check_partitions()?;
        let inputs = report.slice.plan_inputs(reader.tables(), bounds);
        let of_reads = report
            .recipes
            .values()
            .map(|(_, recipe)| estimates::of_tiers(&recipe.plan, inputs, request.page_rows()));
        let of_answer =
            memory_of_aggregates(question, inputs, answer_lines, reader.options.is_bulk);
        let bytes = of_reads.max().unwrap_or(0)
            + of_answer
            + report.kept_readings().await? * KEPT_READING_BYTES;
        request.memory().reserve(bytes).await?;
        Ok(report)
    }

    /// The limit binds the recipes together. A large report must also have room to look at the
    /// partition before its range, lest it be refused only near its end.
    fn check_partitions(&self) -> Result<()> {
        let limits = &self.request.reader.bounds.limits;
        let is_large = self.slice.series().len() > limits.max_series;
        let of_recipe = |(slice, recipe): &(Slice, Arc<WindowsRecipe>)| {
            let looks_back = is_large && recipe.plan.before != Need::default();
            recipe.plan.least_partitions() + usize::from(looks_back) * slice.series().len()
        };
        limits.check_partitions(self.recipes.values().map(of_recipe).sum())
    }

    /// About how many readings a percentile holds at once. Far too many are refused here.
    async fn kept_readings(&self) -> Result<usize> {
        let mut recipes = self.recipes.values();
        let Some(limits) = recipes.find_map(|(_, recipe)| recipe.limits_of_percentiles.as_ref())
        else {
            return Ok(0);
        };
        let rows = likely_rows(&self.request.reader, &self.slice, limits.max_rows_read).await?;
        // A near miss is left to the true count.
        limits.check_percentile_readings(rows - rows / 10)?;
        Ok(rows * self.slice.fields.len() * SERIES_AT_ONCE
            / self.slice.series().len().max(SERIES_AT_ONCE))
    }

    pub async fn explain(&self) -> Result<Explanation> {
        let request = self.request;
        let (mut whole, mut in_blocks) = (Explanation::default(), HashSet::new());
        if let Some(estate) = self.estate().await? {
            for (series, _) in self
                .slice
                .each_series()
                .zip(estate.served(&self.slice).await?)
                .filter(|&(_, is_served)| is_served)
            {
                whole.add_series(
                    &request.reader.bounds,
                    &series,
                    [(Tier::Block, series.range)],
                );
                in_blocks.insert(series.series()[0].key.clone());
            }
            whole.partitions = request.stats().partitions;
        }
        for (slice, recipe) in self.recipes.values() {
            let left = slice.only(|series| !in_blocks.contains(&series.key));
            let rollup_partitions =
                recipe.plan.rollup_partitions * left.series().len() / slice.series().len();
            whole = whole.joined(
                explain::explain(
                    &request.reader,
                    &left,
                    &Plan {
                        rollup_partitions,
                        ..recipe.plan.clone()
                    },
                )
                .await?,
            );
        }
        Ok(whole)
    }

    pub async fn lines(&self) -> Result<Lines> {
        let lines = self.unranked_lines().await?;
        match self.question.stages.rank {
            Some(rank) => Ok(whole(self.ranked(lines, rank).await?)),
            None => Ok(lines),
        }
    }

    pub async fn unranked_lines(&self) -> Result<Lines> {
        let (lines, question) = (self.reduced().await?, &self.question);
        Ok(match &self.groups {
            Some((Combine::Sum, groups)) => self.divided(
                whole(self.combined(lines, Combine::Sum, groups).await?),
                question.statistics.clone(),
            ),
            Some((how, groups)) => whole(
                self.combined(
                    self.divided(lines, question.first_statistics()),
                    *how,
                    groups,
                )
                .await?,
            ),
            None => self.divided(lines, question.statistics.clone()),
        })
    }

    fn divided(&self, lines: Lines, statistics: Vec<Statistic>) -> Lines {
        let Some(divisors) = self.divisors.clone() else {
            return lines;
        };
        lines
            .map_ok(move |mut block| {
                block
                    .lines
                    .iter_mut()
                    .for_each(|line| divisors.divide(line, &statistics));
                block
            })
            .boxed()
    }

    /// Call it once the lines have been read. It also tells of a state that may be misspelled.
    pub fn check_texts(&self) -> Result<()> {
        let (reader, fields) = (&self.request.reader, &self.slice.fields);
        if self.question.gives_text(fields) {
            reader.bounds.limits.check_states(fields)?;
        }
        let seen = Vec::from_iter(
            fields
                .iter()
                .filter_map(|field| field.states.as_ref())
                .flat_map(States::texts),
        );
        let is_unseen = |state: State| seen.iter().all(|text| code_of(text) != state.code);
        if !seen.is_empty()
            && self
                .question
                .first_statistics()
                .iter()
                .filter_map(|statistic| statistic.state())
                .any(is_unseen)
        {
            reader.findings.note(state_not_seen(&seen));
        }
        Ok(())
    }

    /// `None` unless the sites' blocks can serve, and cost less than each series' own reads.
    async fn estate(&self) -> Result<Option<Arc<EstatePlan>>> {
        let Some(plan) = EstatePlan::new(self.request, &self.question, &self.slice, &self.recipes)
        else {
            return Ok(None);
        };
        Ok(plan.has_blocks(&self.slice).await?.then_some(plan))
    }

    /// The windows of each series. The time filter and the fold are part of that.
    async fn reduced(&self) -> Result<Lines> {
        let reader = self.request.reader.clone();
        let estate = self.estate().await?;
        for (slice, recipe) in self.recipes.values().filter(|_| estate.is_none()) {
            explain::check_cost(&reader, slice, &recipe.plan).await?;
        }
        self.note_gauges_read_as_meters();
        if self.question.first_statistics().contains(&Statistic::Sum) {
            let registers = self
                .recipes
                .values()
                .filter(|(_, recipe)| recipe.reductions.0.rules.has_no_sum);
            let series = registers.flat_map(|(slice, _)| slice.series());
            reader
                .findings
                .note_all(series.map(|series| REGISTER_HAS_NO_SUM.about(&series.name)));
        }
        if self.question.cuts_a_total(reader.bounds.now) {
            reader.findings.note(CUTS_A_TOTAL);
        }

        let sums_nothing = self.slice.series().iter().filter(|series| {
            series
                .computed
                .as_ref()
                .is_some_and(|computed| computed.formula.sums_nothing())
        });
        reader
            .findings
            .note_all(sums_nothing.map(|series| SUMS_NOTHING.about(&series.name)));
        if let Some(estate) = estate {
            return Ok(estate.lines(&self.slice));
        }
        let runs = self
            .slice
            .series()
            .chunk_by(|a, b| !a.is_computed_over_meters() && !b.is_computed_over_meters());
        let runs: Vec<Slice> = runs
            .map(|run| self.slice.with_series(run.to_vec()))
            .collect();
        let (request, question, recipes) = (
            self.request.clone(),
            self.question.clone(),
            self.recipes.clone(),
        );
        let start = move |run: Slice| {
            if !run.series()[0].is_computed_over_meters() {
                return lines_of(&request, &question, &run, &recipes);
            }
            let (request, question) = (request.clone(), question.clone());
            read_ahead(
                stream::once(async move { over_meters(&request, &question, &run).await }).boxed(),
                Pace::WHOLE,
            )
        };
        Ok(concatenate(stream::iter(runs).map(start), |_| RUNS_AT_ONCE))
    }

    fn note_gauges_read_as_meters(&self) {
        let statistics = self.question.first_statistics();
        if self.question.meter.is_some()
            || !statistics.iter().any(|statistic| statistic.is_of_a_meter())
        {
            return;
        }
        self.request
            .reader
            .findings
            .note_all(gauges_read_as_meters(self.slice.series()));
    }

    async fn combined(&self, mut lines: Lines, how: Combine, groups: &Groups) -> Result<Vec<Line>> {
        let mut combiner = Combiner::new(self.question.clone(), how, groups.groups.clone());
        while let Some(block) = lines.try_next().await? {
            for line in &block.lines {
                combiner.add(groups.of(&line.id.series, &line.id.field), line);
            }
        }
        let (mut lines, notes) = combiner.finish();
        self.request
            .reader
            .findings
            .note_all(groups.notes.iter().cloned().chain(notes));
        if self.question.combines_early() {
            lines
                .iter_mut()
                .for_each(|line| reduce_again(self.request, &self.question, line));
        }
        Ok(lines)
    }

    async fn ranked(&self, mut lines: Lines, rank: Rank) -> Result<Vec<Line>> {
        let findings = &self.request.reader.findings;
        let mut ranker = Ranker::new(rank);
        let (mut units, mut of_readings) = (BTreeSet::new(), BTreeSet::new());
        while let Some(block) = lines.try_next().await? {
            for line in block.lines {
                of_readings.extend(line.id.series.unit().cloned());
                units.extend(
                    line.id.series.unit().and(
                        self.question
                            .unit_of(self.question.statistics[0], &line.id.series),
                    ),
                );
                if let Some(unranked) = ranker.add(line) {
                    findings.note(UNRANKED.about(&unranked.id.name));
                }
            }
        }
        if units.len() > 1 || (of_readings.len() > 1 && depends_on_unit(&self.question)) {
            findings.note(RANKS_MIXED_UNITS);
        }
        Ok(ranker.finish())
    }
}

fn whole(lines: Vec<Line>) -> Lines {
    stream::iter(lines)
        .map(|line| Ok(LineBlock { lines: vec![line] }))
        .boxed()
}

/// The line of a slice of one point that is computed from meters.
pub async fn over_meters(
    request: &Request,
    question: &AggregatesQuestion,
    slice: &Slice,
) -> Result<LineBlock> {
    let (first, _) = question.reductions(question.rules_for(&slice.series()[0], 0));
    let mut line = line_over_meters(request, question, slice, &first).await?;
    if !question.combines_early() {
        reduce_again(request, question, &mut line);
    }
    Ok(LineBlock { lines: vec![line] })
}

//! The one loop that reads series. A question gives it a plan and a reducer, and gets lines.

use std::sync::Arc;

use async_stream::try_stream;
use futures::future::try_join3;
use futures::{Stream, StreamExt, TryStreamExt, stream};

use super::budget::estimates::SERIES_AT_ONCE;
use super::line::{Figures, Line, LineBlock, LineId, Lines};
use super::plan::{Need, Plan};
use super::read::formula::FormulaRead;
use super::read::look_around::{REACHES, look_ahead, look_back, note_cut, read_beside};
use super::read::prefetch::{Pace, concatenate, read_ahead};
use super::read::reader::Reader;
use super::read::slice::Slice;
use super::read::tiered::TieredRead;
use super::select::choice::What;
use crate::answer::error::Result;
use crate::catalog::series::{Computed, Series};
use crate::engine::read::carry::Carry;
use crate::meter::kind::{HORIZON, NEAR};
use crate::readings::feed::SeriesData;
use crate::time::{ALL_TIME, HOUR, TimeRange, ceil_to};

/// What the series that share a plan have in common.
pub trait Recipe: Send + Sync + 'static {
    type Reducer: Reducer;

    fn plan(&self) -> &Plan;

    fn reducer(&self, series: &SeriesRead, edges: Surroundings) -> Self::Reducer;
}

/// For each field, the readings that the plan needs from either side of the range.
pub struct Surroundings {
    pub before: Vec<Carry>,
    pub after: Vec<Carry>,
}

/// Turns one series' data, which it is given in ascending time, into figures for each field.
pub trait Reducer: Send {
    fn add(&mut self, data: &SeriesData, series: &SeriesRead) -> Result<()>;

    /// Whether readings from this time on, which is past the range, could still change a figure.
    fn wants_readings_from(&self, _time: i64) -> bool {
        false
    }

    /// What it needs from before the range after all, once it has had the range.
    fn late_need(&self) -> Option<Need> {
        None
    }

    /// For each field, what the search for that has found.
    fn add_earlier(&mut self, _: Vec<Carry>) {}

    /// Figures that are final and worth passing on, so that a long file is never held whole.
    fn take_finished(&mut self) -> Option<Vec<Figures>> {
        None
    }

    /// The figures that have not been taken.
    fn finish(self, series: &SeriesRead) -> Vec<Figures>;
}

/// The series that a reducer works on.
pub struct SeriesRead {
    pub reader: Arc<Reader>,
    /// It has one series.
    pub slice: Slice,
    /// One for each field.
    pub ids: Vec<LineId>,
}

impl SeriesRead {
    /// What could not be read so far.
    pub fn missing(&self) -> Vec<TimeRange> {
        self.reader.findings.missing_of(self.slice.name())
    }

    fn block(&self, figures: Vec<Figures>) -> LineBlock {
        let ids = self.ids.iter().cloned();
        LineBlock {
            lines: ids
                .zip(figures)
                .map(|(id, figures)| Line { id, figures })
                .collect(),
        }
    }
}

/// The lines of a slice, in its order. Several series are read side by side.
pub fn drive<R: Recipe>(
    reader: &Arc<Reader>,
    slice: &Slice,
    what: &What,
    recipe_of: impl Fn(&Series) -> Arc<R> + Send + 'static,
) -> Lines {
    let pace = Pace::for_series(slice.series().len());
    let (reader, what) = (reader.clone(), what.clone());
    let start = move |slice: Slice| {
        let recipe = recipe_of(&slice.series()[0]);
        let series = SeriesRead {
            reader: reader.clone(),
            ids: slice.line_ids(&what),
            slice,
        };
        let explained = recipe.clone();
        let lines = match series.slice.series()[0].computed.clone() {
            Some(computed) => reduce_formula(series, computed, recipe).boxed(),
            None => reduce(series, recipe, pace)
                .map_err(move |error| explained.plan().with_why_raw(error))
                .boxed(),
        };
        read_ahead(lines, pace)
    };
    concatenate(stream::iter(slice.each_series()).map(start), |_| {
        SERIES_AT_ONCE
    })
}

fn reduce(
    series: SeriesRead,
    recipe: Arc<impl Recipe>,
    pace: Pace,
) -> impl Stream<Item = Result<LineBlock>> {
    try_stream! {
        let (reader, slice, plan) = (&series.reader, &series.slice, recipe.plan());
        let mut read = TieredRead::start(reader, slice, &plan.tiers, pace);
        let sides = (look_back(reader, slice, plan, plan.before), look_ahead(reader, slice, plan));
        let (before, after, mut next) = try_join3(sides.0, sides.1, read.next()).await?;
        let mut reducer = recipe.reducer(&series, Surroundings { before, after });
        let mut reached = plan.tiers.read_range().to;
        while let Some(data) = next {
            reducer.add(&data, &series)?;
            reached = reached.max(data.end().unwrap_or(reached));
            if let Some(figures) = reducer.take_finished() {
                yield series.block(figures);
            }
            next = read.next().await?;
        }
        let reached = read_on(&series, plan, reached, &mut reducer).await?;
        if let Some(need) = reducer.late_need() {
            reducer.add_earlier(look_back(reader, slice, plan, need).await?);
            // That may be the start of a step which ends beyond the range.
            read_on(&series, plan, reached, &mut reducer).await?;
        }
        yield series.block(reducer.finish(&series));
    }
}

/// A formula has no readings but those of the range, and the one that holds at its start.
fn reduce_formula(
    series: SeriesRead,
    computed: Arc<Computed>,
    recipe: Arc<impl Recipe>,
) -> impl Stream<Item = Result<LineBlock>> {
    try_stream! {
        let (mut read, last) = FormulaRead::start(&series.reader, &series.slice, computed, recipe.plan()).await?;
        let sides = Surroundings { before: vec![Carry { last, ..Carry::default() }], after: vec![Carry::default()] };
        let mut reducer = recipe.reducer(&series, sides);
        while let Some(data) = read.next().await? {
            reducer.add(&data, &series)?;
            if let Some(figures) = reducer.take_finished() {
                yield series.block(figures);
            }
        }
        yield series.block(reducer.finish(&series));
    }
}

/// Gives the reducer what follows the range, for as long as it wants more. It has had everything
/// before `from`. Returns the time from which it could go on.
async fn read_on(
    series: &SeriesRead,
    plan: &Plan,
    mut from: i64,
    reducer: &mut impl Reducer,
) -> Result<i64> {
    let SeriesRead { reader, slice, .. } = series;

    let now = reader.bounds.now;
    // A live range would otherwise search a year of the future each time.
    let limit = now.max(slice.range.to) + HOUR;
    let mut has_found = false;
    for reach in REACHES {
        if from >= limit || !reducer.wants_readings_from(from) {
            break;
        }
        // With no partitions left to spare, rollups can still give a meter's context.
        let is_last = from - slice.range.to >= plan.furthest_search;
        let reach = if is_last {
            HORIZON
        } else {
            reach.max(NEAR + HOUR).min(plan.furthest_search)
        };
        let to = ceil_to((slice.range.to + reach).min(limit), HOUR).max(from);
        let raw_within = if is_last {
            TimeRange::new(from, from)
        } else {
            ALL_TIME
        };
        let mut read = read_beside(
            reader,
            slice,
            &plan.tiers,
            TimeRange::new(from, to),
            raw_within,
        );
        while let Some(data) = read.next().await? {
            has_found |= data.has_readings();
            reducer.add(&data, series)?;
        }
        if is_last {
            if !has_found {
                note_cut(reader, slice);
            }
            return Ok(limit);
        }
        from = to;
    }
    Ok(from)
}

//! Timelines of states.

pub mod routes;
mod spans;

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use self::spans::{Span, Spans};
use super::aggregates::checks::check_hold;
use crate::answer::error::Result;
use crate::catalog::series::Series;
use crate::engine::budget::estimates::of_tiers;
use crate::engine::driver::{Recipe, Reducer, SeriesRead, Surroundings, drive};
use crate::engine::emptiness::note_emptiness;
use crate::engine::explain::check_cost;
use crate::engine::line::{FigureColumn, Figures, Line, whole_lines};
use crate::engine::plan::{Need, Plan, Sources, why_raw};
use crate::engine::read::carry::Carry;
use crate::engine::read::slice::Slice;
use crate::engine::request::Request;
use crate::engine::select::choice::Choice;
use crate::engine::select::fields::Wanted;
use crate::readings::basis::Basis;
use crate::readings::feed::{SeriesData, feed};
use crate::readings::rhythm::Hold;
use crate::table::cell::CqlType;
use crate::table::column::Field;
use crate::tiers::tiling::{Tiers, WhyRaw};
use crate::time::grid::Grid;
use crate::time::zone::Tz;
use crate::time::{self, HOUR, TimeRange};

/// A span, from its making to its text.
const SPAN_BYTES: usize = 200;

pub struct StatesQuestion {
    pub choice: Choice,
    pub range: TimeRange,
    pub width: Option<usize>,
    pub hold: Option<i64>,
    pub source: Sources,
}

/// Each line's times are the starts of its spans. Its columns are their states, their ends, and 1 for each
/// that is mixed. No span reaches beyond the present.
pub async fn states(request: &Request, question: &StatesQuestion) -> Result<Vec<Line>> {
    let (reader, limits) = (&request.reader, &request.reader.bounds.limits);
    check_hold(question.hold, &reader.bounds)?;
    let range = question
        .range
        .intersect(TimeRange::new(i64::MIN, request.now()));
    let slice = request
        .slice(&question.choice, Wanted::States, range)
        .await?;
    let lines = slice.series().len() * slice.fields.len();
    match question.width {
        Some(width) => limits
            .check_width(width)
            .and(limits.check_charts(lines, width))?,
        None => limits.check_series(lines)?,
    }
    let (given, longest) = (
        question.hold.map(Hold::Given),
        time::millis(limits.max_hold),
    );
    let hold_of = move |series: &Series| {
        given
            .filter(|_| series.computed.is_none())
            .unwrap_or(series.hold(longest))
    };
    let spans = Arc::new(SpanCount::new(request));
    let mut recipes = BTreeMap::new();
    for hold in slice.series().iter().map(|series| hold_of(series)) {
        if let Entry::Vacant(place) = recipes.entry(hold) {
            let own = slice.only(|series| hold_of(series) == hold);
            let plan = plan(request, question, &own, hold)?;
            request
                .memory()
                .reserve(of_tiers(
                    &plan,
                    slice.plan_inputs(reader.tables(), &reader.bounds),
                    request.page_rows(),
                ))
                .await?;
            check_cost(reader, &own, &plan).await?;
            let shortest = question
                .width
                .map_or(0, |width| question.range.len() / width as i64);
            place.insert(Arc::new(StatesRecipe {
                plan,
                hold,
                shortest,
                spans: spans.clone(),
            }));
        }
    }
    let mut lines = whole_lines(drive(
        reader,
        &slice,
        &question.choice.what,
        move |series| recipes[&hold_of(series)].clone(),
    ))
    .await?;
    lines
        .iter_mut()
        .for_each(|line| line.figures.columns[0].scale(line.id.series.scale()));
    limits.check_states(&slice.fields)?;
    if lines.iter().all(|line| {
        line.figures.columns[0]
            .values
            .iter()
            .all(|value| value.is_nan())
    }) {
        note_emptiness(request, &question.choice, &slice).await;
    }
    Ok(lines)
}

fn hold_of_field(hold: Hold, field: &Field) -> Hold {
    hold.of_field(field.kind.is_text() || field.kind == CqlType::Boolean)
}

fn plan(request: &Request, question: &StatesQuestion, slice: &Slice, hold: Hold) -> Result<Plan> {
    let inputs = slice.plan_inputs(request.reader.tables(), &request.reader.bounds);
    let grid = Grid {
        range: slice.range,
        step: None,
        tz: Tz::UTC,
    };
    let holds = || slice.fields.iter().map(|field| hold_of_field(hold, field));
    let is_brief = holds().any(|hold| hold.longest() < HOUR);
    let why_raw = why_raw(&question.choice.qualities, question.source, grid, inputs)
        .or(is_brief.then_some(WhyRaw::BriefHold));
    let tiers = Tiers {
        bases: vec![Basis::FlatRuns],
        ..Tiers::plain(grid, inputs.rollups.cloned(), why_raw)
    };
    let before = Need {
        nearest: holds().map(Hold::longest).max(),
        has_rhythm: holds().any(|hold| matches!(hold, Hold::Learned(_))),
        meter: None,
    };
    Plan::new(tiers, before, Need::default(), inputs)
}

/// The spans of all of a request's lines, which show only as they are made.
struct SpanCount {
    request: Request,
    count: AtomicUsize,
}

impl SpanCount {
    fn new(request: &Request) -> Self {
        Self {
            request: request.clone(),
            count: Default::default(),
        }
    }

    fn add(&self, spans: usize) -> Result<()> {
        let all = self.count.fetch_add(spans, Relaxed) + spans;
        self.request.reader.bounds.limits.check_spans(all)?;
        self.request.memory().grow_to(all * SPAN_BYTES)
    }
}

struct StatesRecipe {
    plan: Plan,
    hold: Hold,
    shortest: i64,
    spans: Arc<SpanCount>,
}

impl Recipe for StatesRecipe {
    type Reducer = Timeline;

    fn plan(&self) -> &Plan {
        &self.plan
    }

    fn reducer(&self, series: &SeriesRead, sides: Surroundings) -> Timeline {
        let of_field = |(field, before): (&Field, Carry)| {
            Spans::new(
                series.slice.range,
                self.shortest,
                hold_of_field(self.hold, field),
                (before.last, before.beats),
            )
        };
        Timeline {
            fields: series
                .slice
                .fields
                .iter()
                .zip(sides.before)
                .map(of_field)
                .collect(),
            all: self.spans.clone(),
        }
    }
}

struct Timeline {
    fields: Vec<Spans>,
    all: Arc<SpanCount>,
}

impl Reducer for Timeline {
    fn add(&mut self, data: &SeriesData, series: &SeriesRead) -> Result<()> {
        let count = |fields: &[Spans]| fields.iter().map(Spans::count).sum::<usize>();
        let before = count(&self.fields);
        feed(data, &series.slice.fields, &mut self.fields);
        self.all.add(count(&self.fields) - before)
    }

    fn finish(self, series: &SeriesRead) -> Vec<Figures> {
        let figures = |(spans, field): (Spans, &Field)| {
            let spans = spans.finish();
            let column = |kind, value: fn(&Span) -> f64| FigureColumn {
                kind,
                values: spans.iter().map(value).collect(),
                status: Vec::new(),
            };
            let kind = if field.kind.is_writable() && series.slice.series()[0].computed.is_none() {
                field.kind
            } else {
                CqlType::Double
            };
            let columns = vec![
                column(kind, |span| span.value.unwrap_or(f64::NAN)),
                column(CqlType::Bigint, |span| span.range.to as f64),
                column(CqlType::Boolean, |span| span.is_mixed.into()),
            ];
            Figures {
                times: spans.iter().map(|span| span.range.from).collect(),
                columns,
                members: None,
            }
        };
        self.fields
            .into_iter()
            .zip(&series.slice.fields)
            .map(figures)
            .collect()
    }
}

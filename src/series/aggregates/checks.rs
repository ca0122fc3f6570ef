//! Refuses a question about aggregates that has no meaning, or that is too large.

use super::question::AggregatesQuestion;
use crate::answer::error::{Code, Error, Result};
use crate::engine::budget::bounds::Bounds;
use crate::engine::budget::limits::WORK_FOR_EACH_WINDOW;
use crate::series::windows::reduction::Fill;
use crate::series::windows::statistic::Statistic;
use crate::table::column::Field;
use crate::time::cycle::Cycle;
use crate::time::grid::Grid;
use crate::time::period::Period;
use crate::time::schedule::Pieces;
use crate::time::{self, DAY, SECOND};

/// A window with more statistics than this counts as several.
const STATISTICS_OF_A_WINDOW: usize = 16;

fn refuse_if(has_no_meaning: bool, why: &str) -> Result<()> {
    if has_no_meaning {
        Err(Error::new(Code::BadParameter, why))
    } else {
        Ok(())
    }
}

/// Whether every window of `inner` lies within one of `outer`.
fn nests(inner: Period, outer: Period) -> bool {
    match (inner, outer) {
        (Period::Fixed(inner), Period::Fixed(outer)) => outer % inner == 0,
        (Period::Fixed(_) | Period::DAY, Period::Days { .. } | Period::Months(_, _)) => true,
        (
            Period::Days { count, origin },
            Period::Days {
                count: outer,
                origin: outer_origin,
            },
        ) => outer % count == 0 && (outer_origin - origin) % count == 0,
        (Period::Months(inner, _), Period::Months(outer, _)) => outer % inner == 0,
        _ => false,
    }
}

pub fn check_hold(hold: Option<i64>, bounds: &Bounds) -> Result<()> {
    refuse_if(
        hold.is_some_and(|hold| hold > time::millis(bounds.limits.max_hold)),
        &format!(
            "hold may be at most {}, the service's --max-hold.",
            humantime::format_duration(bounds.limits.max_hold)
        ),
    )
}

pub fn check_meaning(question: &AggregatesQuestion, bounds: &Bounds) -> Result<()> {
    let stages = &question.stages;
    let step = question.grid.step;
    check_hold(question.hold, bounds)?;
    if let Some((_, inner)) = stages.of {
        refuse_if(
            step.is_some_and(|outer| !nests(inner, outer)),
            "The windows of of= must each lie within one window of step=. Use a shorter step in \
             of=, or a longer step=.",
        )?;
        refuse_if(
            question
                .statistics
                .iter()
                .any(|&statistic| statistic.is_of_a_meter() || statistic == Statistic::Rejected),
            "The values of of= are no meter's readings, so they have no increase, rate, cost or rejected. Use \
             of=increase:STEP or of=rate:STEP, with agg=sum, mean or max.",
        )?;
    }
    if let Some(cycle) = stages.fold {
        let longest = if cycle == Cycle::Week { DAY } else { DAY / 2 };
        refuse_if(
            step.is_none_or(|step| step.nominal_millis() > longest),
            "fold=day needs a step that is shorter than a day, and fold=week one of a day at most.",
        )?;
        refuse_if(
            step.is_some_and(|step| step.nominal_millis() % SECOND != 0),
            "Slots are whole seconds, so fold= needs a step of whole seconds.",
        )?;
        refuse_if(
            question.fill != Fill::None,
            "fill= does not go with fold=, since a slot has no window before it.",
        )?;
    }
    if let Some(shift) = question
        .comparisons
        .iter()
        .find(|shift| step.is_some_and(|step| !shift.suits(step)))
    {
        let why = "it must be a whole number of steps, such as -52w for weeks or -1y for months";
        return Err(
            Error::bad_parameter("compare", &shift.name, why).for_reason("shift_misses_steps")
        );
    }
    let is_a_histogram =
        |statistic: Option<&Statistic>| matches!(statistic, Some(Statistic::Bin(..)));
    refuse_if(
        is_a_histogram(stages.of.as_ref().map(|(statistic, _)| statistic))
            || (stages.rank.is_some() && is_a_histogram(question.statistics.first())),
        "A histogram is several values, so it suits neither of= nor a ranking.",
    )?;
    refuse_if(
        stages.rank.is_some() && step.is_some(),
        "top= and bottom= rank by one value for each series, so they need step=all.",
    )
}

/// The first and last of a text field are texts, which no later stage can work on.
pub fn check_texts(question: &AggregatesQuestion, fields: &[Field], is_file: bool) -> Result<()> {
    let stages = &question.stages;
    let gives_text = question.gives_text(fields);
    refuse_if(
        gives_text
            && (stages.of.is_some() || stages.condenses() || !question.comparisons.is_empty()),
        "The first and last of a text field are texts, so they do not go with of=, combine=, compare= or a ranking.",
    )?;
    refuse_if(
        gives_text && is_file && fields.iter().any(|field| !field.kind.is_text()),
        "A column of a file has one type, so ask for the first or last of text fields and of numeric ones apart.",
    )
}

/// `lines` are read, `lines_at_once` at a time, and `answer_lines` are left of them.
pub fn check_size(
    question: &AggregatesQuestion,
    lines: usize,
    lines_at_once: usize,
    answer_lines: usize,
    bounds: &Bounds,
) -> Result<()> {
    let grid = question.grid;
    let limits = &bounds.limits;
    let values = answer_lines.max(1)
        * (question.statistics.len() * (1 + question.comparisons.len()))
            .div_ceil(STATISTICS_OF_A_WINDOW);
    match question.stages.fold {
        Some(cycle) => {
            // Each line that is being read holds all of its slots, whatever is left of it.
            let slots = cycle.slot_count(grid);
            limits.check_windows(slots.saturating_mul(values.max(lines_at_once)))?;
            limits.check_windows(slots.saturating_mul(lines) / WORK_FOR_EACH_WINDOW)?;
        }
        None => bounds.check_grid(grid, values)?,
    }
    if let Some((_, step)) = question.stages.of.filter(|_| question.combines_early()) {
        // Each group holds the windows of `of=`, which take far less than those of an answer.
        let inner = Grid {
            step: Some(step),
            ..grid
        }
        .about_windows();
        limits.check_windows(inner.saturating_mul(answer_lines) / 4)?;
    }
    let mut finest = Pieces {
        grid,
        schedule: question.stages.schedule.clone(),
    };
    finest.grid.step = question.stages.of.map(|(_, step)| step).or(grid.step);
    let pieces = finest.about_count() - 1;
    limits.check_windows(pieces)?;
    limits.check_windows(pieces.saturating_mul(lines) / WORK_FOR_EACH_WINDOW)
}

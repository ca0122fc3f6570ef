//! A plan for each set of rules that a question's series have, and the lines that those give.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::plan::plan_aggregates;
use super::question::AggregatesQuestion;
use super::reducer::WindowsRecipe;
use crate::answer::error::Result;
use crate::catalog::series::Series;
use crate::engine::driver::drive;
use crate::engine::line::{Figures, Line, Lines};
use crate::engine::read::slice::Slice;
use crate::engine::request::Request;
use crate::readings::basis::Basis;
use crate::series::windows::reduction::{Reduction, SeriesRules};
use crate::series::windows::second_reduction::SecondReduction;
use crate::time;

/// Each with the series that follow it.
pub type Recipes = BTreeMap<SeriesRules, (Slice, Arc<WindowsRecipe>)>;

pub fn recipes(request: &Request, question: &AggregatesQuestion, slice: &Slice) -> Result<Recipes> {
    let reader = &request.reader;
    let longest_hold = time::millis(reader.bounds.limits.max_hold);
    let mut followers: BTreeMap<SeriesRules, Vec<Arc<Series>>> = BTreeMap::new();
    for series in slice.series() {
        followers
            .entry(question.rules_for(series, longest_hold))
            .or_default()
            .push(series.clone());
    }
    let mut recipes = BTreeMap::new();
    for (rules, series) in followers {
        let mut reductions = question.reductions_of(&series[0], longest_hold);
        reductions.1.take_if(|_| question.combines_early());
        let own = slice.with_series(series);
        reader
            .bounds
            .limits
            .check_windows(reductions.0.pieces.about_count() - 1)?;
        let recipe = WindowsRecipe {
            limits_of_percentiles: reductions
                .0
                .needs(Basis::EveryReading)
                .then(|| request.engine.settings.limits.clone()),
            plan: plan_aggregates(
                question,
                &reductions.0,
                own.plan_inputs(reader.tables(), &reader.bounds),
            )?,
            reductions,
        };
        recipes.insert(rules, (own, Arc::new(recipe)));
    }
    Ok(recipes)
}

/// For some of the recipes' series, none of which is computed from meters.
pub fn lines_of(
    request: &Request,
    question: &AggregatesQuestion,
    slice: &Slice,
    recipes: &Recipes,
) -> Lines {
    let (own, longest_hold) = (
        question.clone(),
        time::millis(request.reader.bounds.limits.max_hold),
    );
    let recipes: BTreeMap<_, _> = recipes
        .iter()
        .map(|(rules, (_, recipe))| (*rules, recipe.clone()))
        .collect();
    drive(
        &request.reader,
        slice,
        &question.choice.what,
        move |series: &Series| recipes[&own.rules_for(series, longest_hold)].clone(),
    )
}

/// Takes a line's values of `of=` as its readings.
pub fn reduce_again(
    request: &Request,
    question: &AggregatesQuestion,
    Line { id, figures }: &mut Line,
) {
    let reader = &request.reader;
    let rules = question.rules_for(&id.series, time::millis(reader.bounds.limits.max_hold));
    let (first, Some(second)) = question.reductions(rules) else {
        return;
    };
    let mut second = SecondReduction::new(
        &first,
        &Reduction {
            is_member: false,
            ..second
        },
        &id.field,
        reader.bounds.now,
    );
    second.add(figures);
    reader.findings.note_all(second.windows.finish(&id.name));
    let count = second.windows.finished_count();
    *figures = Figures {
        members: figures.members.take(),
        ..second.windows.take_finished(count)
    };
}

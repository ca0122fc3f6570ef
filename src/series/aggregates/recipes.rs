//! A plan for each set of rules that a question's series have, and the lines that those give.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::plan::plan_aggregates;
use super::question::AggregatesQuestion;
use super::reducer::WindowsRecipe;
use crate::answer::error::Result;
use crate::catalog::series::Series;
use crate::engine::driver::drive;
use crate::engine::line::Lines;
use crate::engine::read::slice::Slice;
use crate::engine::request::Request;
use crate::readings::basis::Basis;
use crate::series::windows::reduction::SeriesRules;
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

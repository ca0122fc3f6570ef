//! The windows of a point that is computed from meters: its formula over each window's use.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::question::{AggregatesQuestion, Stages};
use super::recipes::{lines_of, recipes};
use crate::answer::error::{Error, Result};
use crate::answer::notes::Note;
use crate::catalog::SUBMETER_OF;
use crate::catalog::formula::Formula;
use crate::catalog::series::{Computed, Nature, Series};
use crate::catalog::tariff::{Account, Pricing};
use crate::engine::line::{FigureColumn, Figures, Line, whole_lines};
use crate::engine::read::reader::Holding;
use crate::engine::read::slice::Slice;
use crate::engine::request::Request;
use crate::readings::status::{SHARE_THAT_MATTERS, Status};
use crate::series::notes::{
    INPUT_LACKS_VALUE, NO_STANDING_CHARGE, ONLY_OF_USE, REMAINDER_BELOW_ZERO,
};
use crate::series::windows::reduction::{Fill, Reduction};
use crate::series::windows::statistic::Statistic;
use crate::table::cell::CqlType;

const VALUE_BYTES: usize = 10;
/// The places of the statistics that are read of every input.
const USE: usize = 0;
const KNOWN_SHARE: usize = 1;
/// A figure that may be off by more than this share of itself, because an input is known for less time than
/// another, is not given.
const MOST_SKEW: f64 = 0.05;

/// The statistic of the inputs to which the formula applies. `None` if the point has no such figure.
fn of_inputs(statistic: Statistic, computed: &Computed) -> Option<Statistic> {
    match (computed.nature, statistic) {
        (Nature::Meter, Statistic::Increase | Statistic::Sum)
        | (Nature::RatioOfMeters, Statistic::Mean) => Some(Statistic::Increase),
        (Nature::Meter, Statistic::Rate) => Some(statistic),
        (Nature::Meter, Statistic::Priced(_)) if computed.formula.is_linear() => Some(statistic),
        _ => None,
    }
}

/// For a slice of one such point, with the statistics of its first reduction.
pub async fn line_over_meters(
    request: &Request,
    question: &AggregatesQuestion,
    slice: &Slice,
    first: &Reduction,
) -> Result<Line> {
    let (series, findings) = (&slice.series()[0], &request.reader.findings);
    let id = slice.line_ids(&question.choice.what).remove(0);
    let computed = series
        .computed
        .as_ref()
        .ok_or_else(|| Error::internal("a stored point has no formula"))?;
    let sources: Vec<Option<Statistic>> = first
        .statistics
        .iter()
        .map(|&statistic| of_inputs(statistic, computed))
        .collect();
    findings.note_all(
        sources
            .contains(&None)
            .then(|| ONLY_OF_USE.about(&series.name)),
    );

    let mut statistics = vec![Statistic::Increase, Statistic::KnownShare];
    statistics.extend(
        sources
            .iter()
            .flatten()
            .filter(|&&source| source != Statistic::Increase),
    );
    statistics.extend(
        sources
            .iter()
            .flatten()
            .filter_map(|source| source.account())
            .map(Statistic::StandingCharge),
    );
    let stages = Stages {
        schedule: question.stages.schedule.clone(),
        fold: first.fold,
        ..Stages::default()
    };
    let asked = AggregatesQuestion {
        grid: first.pieces.grid,
        statistics,
        stages,
        fill: Fill::None,
        ..question.clone()
    };
    let times = asked.starts();
    let values = computed.inputs.len() * times.len() * asked.statistics.len();
    request.reader.bounds.limits.check_held_values(values)?;
    let mut memory = Holding::new(&request.reader);
    memory.grow_to(values * VALUE_BYTES)?;
    let inputs = slice.with_series(
        series
            .inputs()
            .iter()
            .map(|input| Arc::new(priced_as(input, series)))
            .collect(),
    );
    let inputs = whole_lines(lines_of(
        request,
        &asked,
        &inputs,
        &recipes(request, &asked, &inputs)?,
    ))
    .await?;

    // Each input's rate is already that of its own known time.
    let can_be_skewed = |source: Statistic| source != Statistic::Rate;
    let withholds = sources.iter().flatten().copied().any(can_be_skewed);
    let (is_skewed, notes) = judge_windows(series, computed, &inputs, times.len(), withholds);
    findings.note_all(notes);
    let mut accounts = sources
        .iter()
        .flatten()
        .filter_map(|source| source.account());
    let is_of_all_hours = question.stages.schedule.is_none();
    if is_of_all_hours && accounts.any(|account| is_taken_for_a_part(series, account)) {
        findings.note(NO_STANDING_CHARGE.about(&series.name));
    }
    let column_of = |statistic: Statistic| {
        asked
            .statistics
            .iter()
            .position(|&other| other == statistic)
            .unwrap_or(0)
    };
    let column = |(&statistic, source): (&Statistic, &Option<Statistic>)| {
        let Some(source) = *source else {
            return FigureColumn {
                kind: statistic.kind(CqlType::Double),
                values: vec![f64::NAN; times.len()],
                status: Vec::from_iter(
                    statistic
                        .is_a_total()
                        .then(|| vec![Status::Partial; times.len()])
                        .into_iter()
                        .flatten(),
                ),
            };
        };
        let mut column = apply(&computed.formula, &inputs, column_of(source), times.len());
        let pricing = source.account().and_then(|account| series.pricing(account));
        let contracts = pricing.map_or(0, |pricing| pricing.contracts);
        let standing = source.account().filter(|_| contracts > 0);
        let standing = standing.zip(inputs.first()).map(|(account, input)| {
            &input.figures.columns[column_of(Statistic::StandingCharge(account))].values
        });
        for (window, value) in column.values.iter_mut().enumerate() {
            let charge = standing.map_or(0.0, |charges| charges[window] * contracts as f64);
            *value = if is_skewed[window] && can_be_skewed(source) {
                f64::NAN
            } else {
                *value * series.scale().factor + charge
            };
        }
        column
    };
    let columns = first.statistics.iter().zip(&sources).map(column).collect();
    Ok(Line {
        id,
        figures: Figures {
            times,
            columns,
            members: None,
        },
    })
}

/// Whether only its formula says that it bears no standing charge. A net meter looks like a remainder.
fn is_taken_for_a_part(series: &Series, account: Account) -> bool {
    let is_spared =
        |pricing: &Pricing| pricing.contracts == 0 && pricing.tariff.has_standing_charge();
    series.label(SUBMETER_OF).is_none() && series.pricing(account).is_some_and(is_spared)
}

fn values_at(inputs: &[Line], column: usize, window: usize) -> Vec<f64> {
    let value = |input: &Line| input.figures.columns[column].values[window];
    inputs.iter().map(value).collect()
}

/// For each window, whether `short_inputs` leaves it without a figure. With what a reader should know.
fn judge_windows(
    series: &Series,
    computed: &Computed,
    inputs: &[Line],
    windows: usize,
    withholds: bool,
) -> (Vec<bool>, Vec<Note>) {
    let (mut is_skewed, mut lacking, mut is_below_zero) = (Vec::new(), BTreeSet::new(), false);
    for window in 0..windows {
        let uses = values_at(inputs, USE, window);
        let short = short_inputs(computed, &uses, &values_at(inputs, KNOWN_SHARE, window));
        let is_unknown = |&place: &usize| {
            uses[place].is_nan() && inputs[place].figures.status(window) == Some(Status::Partial)
        };
        is_below_zero |= short.is_empty() && is_far_below_zero(&computed.formula, &uses);
        is_skewed.push(!short.is_empty());
        lacking.extend((0..inputs.len()).filter(is_unknown));
        lacking.extend(short.into_iter().filter(|_| withholds));
    }
    let is_a_remainder = computed.nature == Nature::Meter && computed.formula.subtracts();
    let notes = lacking
        .into_iter()
        .map(|place| INPUT_LACKS_VALUE.about(&inputs[place].id.name))
        .chain((is_a_remainder && is_below_zero).then(|| REMAINDER_BELOW_ZERO.about(&series.name)));
    (is_skewed, notes.collect())
}

/// Meters differ a little, so it must be by a share that matters of the formula's first term, the main meter.
fn is_far_below_zero(formula: &Formula<usize>, uses: &[f64]) -> bool {
    let only_the_first = |(place, &each): (usize, &f64)| if place == 0 { each } else { 0.0 };
    let main_alone = Vec::from_iter(uses.iter().enumerate().map(only_the_first));
    formula.value(uses) < -SHARE_THAT_MATTERS * formula.value(&main_alone).abs()
}

/// The inputs that are known for so much less of a window than another that a difference or a ratio would mislead.
/// A plain sum is only short, as the total of a stored meter would be.
fn short_inputs(computed: &Computed, uses: &[f64], known_shares: &[f64]) -> Vec<usize> {
    if computed.nature == Nature::Meter && !computed.formula.subtracts() {
        return Vec::new();
    }
    let longest = known_shares.iter().copied().fold(0.0, f64::max);
    let is_short = |&place: &usize| known_shares[place] < (1.0 - SHARE_THAT_MATTERS) * longest;
    let short = Vec::from_iter((0..uses.len()).filter(is_short));
    let mut likely = uses.to_vec();
    for &place in &short {
        likely[place] *= longest / known_shares[place];
    }
    let (figure, likely) = (
        computed.formula.value(uses),
        computed.formula.value(&likely),
    );
    if (figure - likely).abs() > MOST_SKEW * likely.abs() {
        short
    } else {
        Vec::new()
    }
}

/// An input's use gets the prices of the computed point. The formula then takes it into that point's unit.
fn priced_as(input: &Series, computed: &Series) -> Series {
    let pricings = computed
        .description
        .as_ref()
        .map(|known| known.pricings.clone())
        .unwrap_or_default();
    input.described(|known| {
        known.pricings = pricings.map(|pricing| {
            Some(Pricing {
                contracts: 0,
                ..pricing?
            })
        })
    })
}

/// A window is worth as much as its worst input.
fn apply(formula: &Formula<usize>, inputs: &[Line], column: usize, windows: usize) -> FigureColumn {
    let mut applied = FigureColumn {
        kind: CqlType::Double,
        values: Vec::new(),
        status: Vec::new(),
    };
    for window in 0..windows {
        let values = values_at(inputs, column, window);
        applied.values.push(formula.value(&values));
        applied.status.push(
            inputs
                .iter()
                .filter_map(|input| input.figures.status(window))
                .max()
                .unwrap_or(Status::Partial),
        );
    }
    applied
}

//! The windows of a point that is computed from meters: its formula over each window's use.

use std::sync::Arc;

use super::question::{AggregatesQuestion, Stages};
use super::recipes::{lines_of, recipes};
use crate::answer::error::{Error, Result};
use crate::catalog::formula::Formula;
use crate::catalog::series::{Computed, Nature, Series};
use crate::catalog::tariff::Pricing;
use crate::engine::line::{FigureColumn, Figures, Line, whole_lines};
use crate::engine::read::reader::Holding;
use crate::engine::read::slice::Slice;
use crate::engine::request::Request;
use crate::readings::status::Status;
use crate::series::notes::{INPUT_LACKS_VALUE, ONLY_OF_USE};
use crate::series::windows::reduction::{Fill, Reduction};
use crate::series::windows::statistic::Statistic;
use crate::table::cell::CqlType;

const VALUE_BYTES: usize = 10;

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

    // The use itself is always read, since it has the status.
    let mut statistics = vec![Statistic::Increase];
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

    let lacks_some = |input: &&Line| {
        input.figures.columns[0]
            .values
            .iter()
            .zip(&input.figures.columns[0].status)
            .any(|(value, status)| value.is_nan() && *status == Status::Partial)
    };
    findings.note_all(
        inputs
            .iter()
            .filter(lacks_some)
            .map(|input| INPUT_LACKS_VALUE.about(&input.id.name)),
    );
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
        let standing = source.account().filter(|&account| {
            series
                .pricing(account)
                .is_some_and(|pricing| pricing.bears_standing_charge)
        });
        let standing = standing.zip(inputs.first()).map(|(account, input)| {
            &input.figures.columns[column_of(Statistic::StandingCharge(account))].values
        });
        for (window, value) in column.values.iter_mut().enumerate() {
            *value =
                *value * series.scale().factor + standing.map_or(0.0, |charges| charges[window]);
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
                bears_standing_charge: false,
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
    let mut values = Vec::new();
    for window in 0..windows {
        values.clear();
        values.extend(
            inputs
                .iter()
                .map(|input| input.figures.columns[column].values[window]),
        );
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

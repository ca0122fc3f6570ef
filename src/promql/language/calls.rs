//! Evaluates the arguments of a function's call, and passes them to it.

use futures::FutureExt;
use promql_parser::parser::{Call, Expr};

use super::evaluate::{Evaluator, Matrix, millis, seconds, text, unsupported, without_parentheses};
use super::query::invalid;
use super::range_functions::{Arguments, RangeFunction, window};
use super::selector::Selector;
use super::source::{Pacer, Samples};
use super::vector::{Column, Vector, map_values, size};
use super::{aggregations, functions, labels};
use crate::answer::error::Result;
use crate::catalog::Labels;
use crate::promql::windows::cuts::{Instants, Over};

fn argument(call: &Call, index: usize) -> Result<&Expr> {
    let found = call.args.args.get(index);
    found
        .map(|argument| without_parentheses(argument))
        .ok_or_else(|| invalid(format!("{} lacks an argument", call.func.name)))
}

impl<'a> Evaluator<'a> {
    pub async fn scalar_call(self, call: &'a Call, instants: Instants) -> Result<Vec<f64>> {
        let constant = match call.func.name {
            "time" => return Ok(instants.iter().map(seconds).collect()),
            "scalar" => {
                let vector = self.vector(argument(call, 0)?, instants).await?;
                let only = |index: usize| {
                    let mut present = vector.iter().filter_map(|column| column.values[index]);
                    present
                        .next()
                        .filter(|_| present.next().is_none())
                        .unwrap_or(f64::NAN)
                };
                return Ok((0..instants.count).map(only).collect());
            }
            "pi" => std::f64::consts::PI,
            "start" => seconds(self.whole.first),
            "end" => seconds(self.end),
            "range" => seconds(self.end - self.whole.first),
            "step" => seconds(self.whole.step),
            other => return unsupported(other),
        };
        Ok(vec![constant; instants.count])
    }

    pub async fn call(self, call: &'a Call, instants: Instants) -> Result<Vector> {
        let name = call.func.name;
        if let Some(function) = functions::of_a_value(name) {
            return self
                .call_on_each_value(call, function, instants)
                .boxed()
                .await;
        }
        if let Some(function) = RangeFunction::named(name) {
            let vector = self
                .call_on_windows(call, function, instants)
                .boxed()
                .await?;
            return if name == "absent_over_time" {
                absent(argument(call, 0)?, &vector, instants)
            } else {
                Ok(vector)
            };
        }
        let first = argument(call, 0)?;
        let strings = || {
            call.args.args[1..]
                .iter()
                .map(|argument| text(argument))
                .collect::<Result<Vec<&str>>>()
        };
        match (name, first) {
            ("vector", _) => Ok(unlabelled(self.scalar(first, instants).await?)),
            ("timestamp", Expr::VectorSelector(selector)) => {
                let times = self
                    .selected(selector, instants, None, Over::LastTime)
                    .await?;
                Ok(map_values(times, |_, time| Some(time)))
            }
            ("timestamp", _) => Ok(map_values(
                self.vector(first, instants).await?,
                |index, _| Some(seconds(instants.at(index))),
            )),
            ("absent", _) => absent(first, &self.vector(first, instants).await?, instants),
            ("sort" | "sort_desc", _) => Ok(aggregations::sorted(
                self.vector(first, instants).await?,
                name == "sort_desc",
            )),
            ("label_replace" | "label_join", _) => {
                let vector = self.vector(first, instants).await?;
                let room = (self.source, self.held);
                match (name, &strings()?[..]) {
                    ("label_replace", &[label, replacement, source, pattern]) => {
                        labels::replace(vector, [label, replacement, source, pattern], room).await
                    }
                    (_, [label, separator, sources @ ..]) => {
                        labels::join(vector, label, separator, sources, room).await
                    }
                    _ => Err(invalid(format!("{name} lacks an argument"))),
                }
            }
            _ => unsupported(name),
        }
    }

    async fn call_on_each_value(
        self,
        call: &'a Call,
        function: fn(f64, &[f64]) -> Option<f64>,
        instants: Instants,
    ) -> Result<Vector> {
        let Some((first, others)) = call.args.args.split_first() else {
            // A function of a date takes the instant itself.
            let times = unlabelled(instants.iter().map(seconds).collect());
            return Ok(map_values(times, |_, time| function(time, &[])));
        };
        let vector = self.vector(first, instants).await?;
        let beside = self.holding(size(&vector) + others.len() * instants.count);
        let mut scalars = vec![0.0; others.len() * instants.count];
        for (place, other) in others.iter().enumerate() {
            for (index, value) in beside
                .scalar(other, instants)
                .await?
                .into_iter()
                .enumerate()
            {
                scalars[index * others.len() + place] = value;
            }
        }
        let at_instant = |index: usize| &scalars[index * others.len()..][..others.len()];
        Ok(map_values(vector, |index, value| {
            function(value, at_instant(index))
        }))
    }

    async fn call_on_windows(
        self,
        call: &'a Call,
        function: RangeFunction,
        instants: Instants,
    ) -> Result<Vector> {
        let (ranged, parameter) = match function {
            RangeFunction::Quantile => (argument(call, 1)?, Some(argument(call, 0)?)),
            _ => (argument(call, 0)?, argument(call, 1).ok()),
        };
        let mut vector = Vec::new();
        if let (RangeFunction::Summary(over), Expr::MatrixSelector(selector)) = (function, ranged) {
            vector = self
                .selected(&selector.vs, instants, Some(millis(selector.range)?), over)
                .await?;
        } else {
            let parameters = self.parameter(parameter, instants).await?;
            let arguments = Arguments {
                instants,
                parameters: &parameters,
            };
            let Matrix {
                series,
                ends,
                length,
            } = self
                .holding(parameters.len())
                .matrix(ranged, instants, function.looks_before())
                .await?;
            self.make_room(series.len() * instants.count)?;
            let mut pacer = Pacer::new(self.source);
            for Samples {
                labels,
                drops_name,
                readings,
            } in series
            {
                let work_of = |end: i64| 1 + window(&readings, end, length).len();
                self.source.spend(ends.iter().map(work_of).sum()).await?;
                let mut values = Vec::with_capacity(ends.count);
                // A function that counts from the reading before a window takes all windows in one pass.
                let at_once = if function.looks_before() {
                    ends.count
                } else {
                    1
                };
                for done in (0..ends.count).step_by(at_once.max(1)) {
                    let some = Instants {
                        first: ends.at(done),
                        count: at_once,
                        ..ends
                    };
                    values.extend(function.over(&readings, some, length, &arguments.from(done)));
                    pacer.after(work_of(some.first)).await?;
                }
                vector.push(Column {
                    labels,
                    drops_name,
                    values,
                });
            }
        }
        for column in &mut vector {
            column.drops_name |= !function.keeps_name();
        }
        Ok(vector)
    }
}

fn unlabelled(values: Vec<f64>) -> Vector {
    vec![Column::new(
        Labels::new(),
        values.into_iter().map(Some).collect(),
    )]
}

/// 1 wherever the vector of an expression has nothing.
fn absent(expression: &Expr, vector: &Vector, instants: Instants) -> Result<Vector> {
    let labels = match expression {
        Expr::VectorSelector(selector) => Selector::of(selector)?.stated_labels(),
        Expr::MatrixSelector(ranged) => Selector::of(&ranged.vs)?.stated_labels(),
        _ => Labels::new(),
    };
    let is_absent = |index: usize| vector.iter().all(|column| column.values[index].is_none());
    Ok(vec![Column::new(
        labels,
        (0..instants.count)
            .map(|index| is_absent(index).then_some(1.0))
            .collect(),
    )])
}

//! Walks an expression. The parser has checked its types.

use std::time::{Duration, UNIX_EPOCH};

use futures::FutureExt;
use futures::future::BoxFuture;
use promql_parser::parser::value::ValueType;
use promql_parser::parser::{
    AggregateExpr, AtModifier, BinaryExpr, Expr, Offset, VectorSelector, token,
};

use super::aggregations;
use super::binary::Operator;
use super::guard::LONGEST_SECONDS;
use super::query::{Query, invalid};
use super::selector::{NAME, Selector};
use super::source::{Samples, Source, Windows};
use super::units::mixed_in_groups;
use super::vector::{Column, Vector, map_values, merged, size};
use crate::answer::error::Result;
use crate::promql::windows::cuts::{Instants, Over};
use crate::readings::Reading;
use crate::time::{MINUTE, TimeRange, floor_to};

/// Prometheus takes its own interval of evaluation, which is this by default.
const DEFAULT_SUBQUERY_STEP: i64 = MINUTE;

pub enum Answer {
    /// A value for each instant.
    Scalar(Vec<f64>),
    Text(String),
    Vector(Vector),
    /// Only at a single instant.
    Matrix(Vec<Samples>),
}

impl Query {
    pub fn check_fits(&self, instants: Instants) -> Result<()> {
        let has_one_instant = matches!(self.0.value_type(), ValueType::String | ValueType::Matrix);
        if has_one_instant && instants.step > 0 {
            return Err(invalid(
                "a range query must be a scalar or an instant vector",
            ));
        }
        Ok(())
    }
}

/// The query must fit its instants. An instant query has one instant, a step of 0, and `end` at
/// that instant.
pub async fn evaluate(
    source: &dyn Source,
    query: &Query,
    instants: Instants,
    end: i64,
) -> Result<Answer> {
    let evaluator = Evaluator {
        source,
        whole: instants,
        end,
        held: 0,
    };
    let expression = &query.0;
    match expression.value_type() {
        ValueType::Scalar => Ok(Answer::Scalar(
            evaluator.scalar(expression, instants).await?,
        )),
        ValueType::Vector => {
            let mut vector = evaluator.vector(expression, instants).await?;
            for column in vector.iter_mut().filter(|column| column.drops_name) {
                column.labels.remove(NAME);
            }
            Ok(Answer::Vector(merged(vector)?))
        }
        ValueType::String => Ok(Answer::Text(text(expression)?.to_owned())),
        ValueType::Matrix => {
            let mut matrix = evaluator.matrix(expression, instants, false).await?.series;
            matrix.retain(|series| !series.readings.is_empty());
            for series in matrix.iter_mut().filter(|series| series.drops_name) {
                series.labels.remove(NAME);
            }
            Ok(Answer::Matrix(matrix))
        }
    }
}

pub fn without_parentheses(mut expression: &Expr) -> &Expr {
    while let Expr::Paren(inner) = expression {
        expression = &inner.expr;
    }
    expression
}

pub fn text(expression: &Expr) -> Result<&str> {
    match without_parentheses(expression) {
        Expr::StringLiteral(literal) => Ok(&literal.val),
        _ => Err(invalid("a string was expected")),
    }
}

pub fn unsupported<T>(what: impl std::fmt::Display) -> Result<T> {
    Err(invalid(format!(
        "{what} is not supported: this PromQL has no histograms and nothing experimental"
    )))
}

pub fn millis(duration: Duration) -> Result<i64> {
    if duration.as_secs_f64() > LONGEST_SECONDS {
        return Err(invalid(
            "a duration may be 1000 years at most, and a time that far from 1970",
        ));
    }
    Ok((duration.as_secs_f64() * 1e3).round() as i64)
}

pub fn seconds(millis: i64) -> f64 {
    millis as f64 / 1e3
}

/// Readings, and the windows that a function is to cut them into.
pub struct Matrix {
    pub series: Vec<Samples>,
    pub ends: Instants,
    pub length: i64,
}

#[derive(Clone, Copy)]
pub struct Evaluator<'a> {
    pub source: &'a dyn Source,
    /// Those of the whole query, as against a subquery's.
    pub whole: Instants,
    pub end: i64,
    /// The size of what the enclosing expressions hold meanwhile.
    pub held: usize,
}

impl<'a> Evaluator<'a> {
    /// For evaluating one operand while another is kept.
    pub fn holding(self, size: usize) -> Self {
        Self {
            held: self.held + size,
            ..self
        }
    }

    /// It is called before something of this size is made, and may refuse it.
    pub fn hold(self, size: usize) -> Result<()> {
        self.source.hold(self.held + size)
    }

    /// It is called before a vector of this many values is made.
    pub fn make_room(self, values: usize) -> Result<()> {
        self.source.make_room(values)?;
        self.hold(values)
    }

    /// The instants that `@` and `offset` make of these.
    fn moved(
        self,
        mut instants: Instants,
        at: &Option<AtModifier>,
        offset: &Option<Offset>,
    ) -> Result<Instants> {
        if let Some(at) = at {
            instants.step = 0;
            instants.first = match at {
                AtModifier::Start => self.whole.first,
                AtModifier::End => self.end,
                AtModifier::At(time) => match time.duration_since(UNIX_EPOCH) {
                    Ok(after) => millis(after)?,
                    Err(before) => -millis(before.duration())?,
                },
            };
        }
        match offset {
            Some(Offset::Pos(back)) => instants.first -= millis(*back)?,
            Some(Offset::Neg(ahead)) => instants.first += millis(*ahead)?,
            None => {}
        }
        Ok(instants)
    }

    pub fn scalar(
        self,
        expression: &'a Expr,
        instants: Instants,
    ) -> BoxFuture<'a, Result<Vec<f64>>> {
        async move {
            self.make_room(instants.count)?;
            match without_parentheses(expression) {
                Expr::NumberLiteral(number) => Ok(vec![number.val; instants.count]),
                Expr::Unary(negated) => Ok(self
                    .scalar(&negated.expr, instants)
                    .await?
                    .into_iter()
                    .map(|value| -value)
                    .collect()),
                Expr::Binary(binary) => {
                    let operator = Operator::of(binary)?;
                    let left = self.scalar(&binary.lhs, instants).await?;
                    let right = self
                        .holding(left.len())
                        .scalar(&binary.rhs, instants)
                        .await?;
                    Ok(left
                        .into_iter()
                        .zip(right)
                        .map(|(left, right)| operator.of_numbers(left, right))
                        .collect())
                }
                Expr::Call(call) => self.scalar_call(call, instants).await,
                _ => Err(invalid("a scalar was expected")),
            }
        }
        .boxed()
    }

    pub fn vector(self, expression: &'a Expr, instants: Instants) -> BoxFuture<'a, Result<Vector>> {
        async move {
            let evaluation = match without_parentheses(expression) {
                Expr::VectorSelector(selector) => {
                    self.selected(selector, instants, None, Over::Last).boxed()
                }
                Expr::Unary(negated) => self
                    .vector(&negated.expr, instants)
                    .map(|vector| Ok(map_values(vector?, |_, value| Some(-value))))
                    .boxed(),
                Expr::Binary(binary) => self.binary(binary, instants).boxed(),
                Expr::Aggregate(aggregate) => self.aggregate(aggregate, instants).boxed(),
                Expr::Call(call) => self.call(call, instants).boxed(),
                _ => return Err(invalid("an instant vector was expected")),
            };
            let mut vector = evaluation.await?;
            vector.retain(|column| !column.is_empty());
            let size = size(&vector);
            self.hold(size)?;
            self.source.spend(size).await?;
            Ok(vector)
        }
        .boxed()
    }

    pub async fn selected(
        self,
        parsed: &VectorSelector,
        instants: Instants,
        length: Option<i64>,
        over: Over,
    ) -> Result<Vector> {
        let ends = self.moved(instants, &parsed.at, &parsed.offset)?;
        self.source
            .windows(&Selector::of(parsed)?, Windows { ends, length, over })
            .await
    }

    async fn binary(self, binary: &'a BinaryExpr, instants: Instants) -> Result<Vector> {
        let operator = Operator::of(binary)?;
        let (left, right) = (&*binary.lhs, &*binary.rhs);
        for (scalar, vector, is_scalar_first) in [(left, right, true), (right, left, false)] {
            if scalar.value_type() == ValueType::Scalar {
                let scalar = self.scalar(scalar, instants).await?;
                return Ok(operator.with_scalar(
                    self.holding(scalar.len()).vector(vector, instants).await?,
                    &scalar,
                    is_scalar_first,
                ));
            }
        }
        let left = self.vector(left, instants).await?;
        let beside_left = self.holding(size(&left));
        let right = beside_left.vector(right, instants).await?;
        if let Some(note) = operator.warning(&left, &right) {
            self.source.warn(note);
        }
        operator.of_vectors(left, right, |values| beside_left.make_room(values))
    }

    /// Zeros stand in for a parameter that is absent.
    pub async fn parameter(
        self,
        expression: Option<&'a Expr>,
        instants: Instants,
    ) -> Result<Vec<f64>> {
        match expression {
            Some(expression) => self.scalar(expression, instants).await,
            None => Ok(vec![0.0; instants.count]),
        }
    }

    async fn aggregate(self, aggregate: &'a AggregateExpr, instants: Instants) -> Result<Vector> {
        let operator = aggregate.op.id();
        if [token::T_LIMITK, token::T_LIMIT_RATIO].contains(&operator) {
            return unsupported(aggregate.op);
        }
        let modifier = aggregate.modifier.as_ref();
        let parameter = aggregate.param.as_deref();
        let vector = self.vector(&aggregate.expr, instants).await?;
        let beside = self.holding(size(&vector));
        if let (token::T_COUNT_VALUES, Some(label)) = (operator, parameter) {
            return aggregations::count_values(
                &vector,
                modifier,
                text(label)?,
                self.source,
                beside.held,
            )
            .await;
        }
        let parameters = beside.parameter(parameter, instants).await?;
        if [token::T_TOPK, token::T_BOTTOMK].contains(&operator) {
            return aggregations::keep_extremes(
                vector,
                modifier,
                &parameters,
                operator == token::T_TOPK,
            );
        }
        if [token::T_SUM, token::T_AVG].contains(&operator)
            && let Some(note) = mixed_in_groups(&vector, modifier)
        {
            self.source.warn(note);
        }
        Ok(aggregations::reduce(
            operator,
            vector,
            modifier,
            &parameters,
        ))
    }

    /// With `looks_before`, a subquery also has its step before the first window.
    pub async fn matrix(
        self,
        expression: &'a Expr,
        instants: Instants,
        looks_before: bool,
    ) -> Result<Matrix> {
        match without_parentheses(expression) {
            Expr::MatrixSelector(ranged) => {
                let ends = self.moved(instants, &ranged.vs.at, &ranged.vs.offset)?;
                let length = millis(ranged.range)?;
                let range = TimeRange::new(ends.first - length + 1, ends.last() + 1);
                let series = self
                    .source
                    .samples(&Selector::of(&ranged.vs)?, range)
                    .await?;
                Ok(Matrix {
                    series,
                    ends,
                    length,
                })
            }
            Expr::Subquery(subquery) => {
                let ends = self.moved(instants, &subquery.at, &subquery.offset)?;
                let length = millis(subquery.range)?;
                let step = subquery
                    .step
                    .map_or(Ok(DEFAULT_SUBQUERY_STEP), millis)?
                    .max(1);
                let first =
                    floor_to(ends.first - length, step) + if looks_before { 0 } else { step };
                let count = ((floor_to(ends.last(), step) - first) / step + 1) as usize;
                self.make_room(count)?;
                let inner = Instants { first, step, count };
                let columns = self.vector(&subquery.expr, inner).await?;
                let series = columns
                    .into_iter()
                    .map(|column| as_samples(column, inner))
                    .collect();
                Ok(Matrix {
                    series,
                    ends,
                    length,
                })
            }
            _ => Err(invalid("a range vector was expected")),
        }
    }
}

fn as_samples(
    Column {
        labels,
        drops_name,
        values,
    }: Column,
    instants: Instants,
) -> Samples {
    let readings = instants.iter().zip(values).filter_map(|(time, value)| {
        Some(Reading {
            time,
            value: value?,
        })
    });
    Samples {
        labels,
        drops_name,
        readings: readings.collect(),
    }
}

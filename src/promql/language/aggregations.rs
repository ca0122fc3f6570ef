//! `sum`, `topk` and the other operators that aggregate across series.

use std::collections::BTreeMap;
use std::sync::Arc;

use promql_parser::parser::LabelModifier;
use promql_parser::parser::token::{self, TokenId};

use super::numbers;
use super::query::invalid;
use super::source::Pacer;
use super::source::Source;
use super::vector::{Column, Vector, chosen_labels, size_of_labels};
use crate::answer::error::Result;
use crate::catalog::Labels;
use crate::promql::number_text::prometheus_number;

fn group_labels(column: &Column, modifier: Option<&LabelModifier>) -> Labels {
    modifier.map_or_else(Labels::new, |modifier| {
        chosen_labels(&column.labels, modifier)
    })
}

fn groups(vector: Vector, modifier: Option<&LabelModifier>) -> BTreeMap<Labels, Vector> {
    let mut groups: BTreeMap<Labels, Vector> = BTreeMap::new();
    for column in vector {
        groups
            .entry(group_labels(&column, modifier))
            .or_default()
            .push(column);
    }
    groups
}

fn of_values(operator: TokenId, values: &[f64], parameter: f64) -> f64 {
    let all = values.iter().copied();
    match operator {
        token::T_SUM => numbers::sum(all),
        token::T_AVG => numbers::mean(all),
        token::T_MIN => numbers::min(all),
        token::T_MAX => numbers::max(all),
        token::T_COUNT => values.len() as f64,
        token::T_STDVAR => numbers::variance(all),
        token::T_STDDEV => numbers::variance(all).sqrt(),
        token::T_QUANTILE => numbers::quantile(parameter, all),
        _ => 1.0,
    }
}

/// A series for each group. `parameters` has one value for each instant.
pub fn reduce(
    operator: TokenId,
    vector: Vector,
    modifier: Option<&LabelModifier>,
    parameters: &[f64],
) -> Vector {
    let of_group = |(labels, members): (Labels, Vector)| {
        let mut present = Vec::new();
        let at_instant = |(index, &parameter): (usize, &f64)| {
            present.clear();
            present.extend(members.iter().filter_map(|member| member.values[index]));
            (!present.is_empty()).then(|| of_values(operator, &present, parameter))
        };
        Column {
            labels,
            values: parameters.iter().enumerate().map(at_instant).collect(),
            drops_name: members.iter().any(|member| member.drops_name),
        }
    };
    groups(vector, modifier).into_iter().map(of_group).collect()
}

/// Keeps, at each instant, as many of each group's series as `counts` says.
pub fn keep_extremes(
    vector: Vector,
    modifier: Option<&LabelModifier>,
    counts: &[f64],
    is_top: bool,
) -> Result<Vector> {
    if counts.iter().any(|count| count.is_nan()) {
        return Err(invalid("the parameter of topk or bottomk is NaN"));
    }
    let mut kept = Vec::new();
    for mut members in groups(vector, modifier).into_values() {
        for (index, &count) in counts.iter().enumerate() {
            let mut present: Vec<&mut Option<f64>> = members
                .iter_mut()
                .map(|member| &mut member.values[index])
                .filter(|value| value.is_some())
                .collect();
            present.sort_by(|a, b| {
                numbers::order(a.unwrap_or_default(), b.unwrap_or_default(), is_top)
            });
            for value in present.into_iter().skip(count as usize) {
                *value = None;
            }
        }
        kept.extend(sorted(members, is_top));
    }
    Ok(kept)
}

/// By the first instant's value. Only an instant query keeps that order.
pub fn sorted(mut vector: Vector, is_descending: bool) -> Vector {
    let first = |column: &Column| column.values.first().copied().flatten().unwrap_or(f64::NAN);
    vector.sort_by(|a, b| numbers::order(first(a), first(b), is_descending));
    vector
}

/// `held` is the size of what the query holds already.
pub async fn count_values(
    vector: &Vector,
    modifier: Option<&LabelModifier>,
    label: &str,
    source: &dyn Source,
    held: usize,
) -> Result<Vector> {
    if label.is_empty() {
        return Err(invalid("count_values needs the name of a label"));
    }
    let label: Arc<str> = label.into();
    let mut counted: BTreeMap<Labels, Vec<Option<f64>>> = BTreeMap::new();
    let (mut pacer, mut size) = (Pacer::new(source), held);
    for column in vector {
        let mut labels = group_labels(column, modifier);
        for (index, value) in column.values.iter().enumerate() {
            let Some(value) = *value else { continue };
            labels.insert(label.clone(), prometheus_number(value).into());
            if !counted.contains_key(&labels) {
                source.make_room((counted.len() + 1) * column.values.len())?;
                size += column.values.len() + size_of_labels(&labels);
                source.hold(size)?;
            }
            let counts = counted
                .entry(labels.clone())
                .or_insert_with(|| vec![None; column.values.len()]);
            *counts[index].get_or_insert(0.0) += 1.0;
            pacer.after(size_of_labels(&labels)).await?;
        }
    }
    Ok(counted
        .into_iter()
        .map(|(labels, values)| Column::new(labels, values))
        .collect())
}

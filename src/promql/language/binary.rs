//! The binary operators, and how they match the series of two vectors.

use std::collections::HashMap;

use promql_parser::label::Labels as LabelNames;
use promql_parser::parser::token::{self, TokenType};
use promql_parser::parser::{BinaryExpr, LabelModifier, VectorMatchCardinality};

use super::query::invalid;
use super::selector::NAME;
use super::units::mixed_in_pairs;
use super::vector::{Column, Vector, chosen_labels, merged};
use crate::answer::error::Result;
use crate::answer::notes::Note;
use crate::catalog::Labels;

pub struct Operator {
    token: TokenType,
    returns_bool: bool,
    matching: LabelModifier,
    cardinality: VectorMatchCardinality,
}

impl Operator {
    pub fn of(parsed: &BinaryExpr) -> Result<Self> {
        let modifier = parsed.modifier.clone().unwrap_or_default();
        if modifier
            .fill_values
            .lhs
            .or(modifier.fill_values.rhs)
            .is_some()
        {
            return Err(invalid("fill is experimental, and not supported"));
        }
        Ok(Self {
            token: parsed.op,
            returns_bool: modifier.return_bool,
            matching: modifier
                .matching
                .unwrap_or(LabelModifier::Exclude(LabelNames::new(Vec::new()))),
            cardinality: modifier.card,
        })
    }

    /// A comparison gives 1 or 0.
    pub fn of_numbers(&self, left: f64, right: f64) -> f64 {
        match self.token.id() {
            token::T_ADD => left + right,
            token::T_SUB => left - right,
            token::T_MUL => left * right,
            token::T_DIV => left / right,
            token::T_MOD => left % right,
            token::T_POW => left.powf(right),
            token::T_ATAN2 => left.atan2(right),
            token::T_EQLC => (left == right).into(),
            token::T_NEQ => (left != right).into(),
            token::T_GTR => (left > right).into(),
            token::T_GTE => (left >= right).into(),
            token::T_LSS => (left < right).into(),
            _ => (left <= right).into(),
        }
    }

    pub fn warning(&self, left: &Vector, right: &Vector) -> Option<Note> {
        [token::T_ADD, token::T_SUB]
            .contains(&self.token.id())
            .then(|| mixed_in_pairs(left, right, &self.matching))?
    }

    fn is_filter(&self) -> bool {
        self.token.is_comparison_operator() && !self.returns_bool
    }

    /// A filter gives `kept` or nothing.
    fn apply(&self, left: f64, right: f64, kept: f64) -> Option<f64> {
        let result = self.of_numbers(left, right);
        if self.is_filter() {
            (result == 1.0).then_some(kept)
        } else {
            Some(result)
        }
    }

    pub fn with_scalar(&self, mut vector: Vector, scalar: &[f64], is_scalar_first: bool) -> Vector {
        for column in &mut vector {
            column.drops_name |= !self.is_filter();
            for (value, &other) in column.values.iter_mut().zip(scalar) {
                *value = value.and_then(|own| {
                    if is_scalar_first {
                        self.apply(other, own, own)
                    } else {
                        self.apply(own, other, own)
                    }
                });
            }
        }
        vector
    }

    /// `make_room` is told the number of values before each new series is made.
    pub fn of_vectors(
        &self,
        left: Vector,
        right: Vector,
        make_room: impl Fn(usize) -> Result<()>,
    ) -> Result<Vector> {
        match self.token.id() {
            token::T_LAND => Ok(self.filtered(left, &right, true)),
            token::T_LUNLESS => Ok(self.filtered(left, &right, false)),
            token::T_LOR => {
                let mut rest = self.filtered(right, &left, false);
                rest.retain(|column| !column.is_empty());
                merged(left.into_iter().chain(rest).collect())
            }
            _ if matches!(self.cardinality, VectorMatchCardinality::OneToMany(_)) => {
                self.joined(&right, &left, make_room)
            }
            _ => self.joined(&left, &right, make_room),
        }
    }

    /// Keeps the values at which the other vector has a match or, unless `wants_match`, has none.
    fn filtered(&self, mut vector: Vector, other: &Vector, wants_match: bool) -> Vector {
        let mut presence: HashMap<Labels, Vec<bool>> = HashMap::new();
        for column in other {
            let blank = || vec![false; column.values.len()];
            let present = presence
                .entry(chosen_labels(&column.labels, &self.matching))
                .or_insert_with(blank);
            for (is_present, value) in present.iter_mut().zip(&column.values) {
                *is_present |= value.is_some();
            }
        }
        for column in &mut vector {
            let present = presence.get(&chosen_labels(&column.labels, &self.matching));
            for (index, value) in column.values.iter_mut().enumerate() {
                value.take_if(|_| present.is_some_and(|present| present[index]) != wants_match);
            }
        }
        vector
    }

    /// For each set of matching labels and each instant, the one series of a side that is there.
    /// Two are an error only where the other side has something.
    fn partners(
        &self,
        one_side: &Vector,
        many_side: &Vector,
    ) -> Result<HashMap<Labels, Vec<Option<usize>>>> {
        let instants = many_side.first().map_or(0, |column| column.values.len());
        let is_wanted: Vec<bool> = (0..instants)
            .map(|index| {
                many_side
                    .iter()
                    .any(|column| column.values[index].is_some())
            })
            .collect();
        let mut partners: HashMap<Labels, Vec<Option<usize>>> = HashMap::new();
        for (place, column) in one_side.iter().enumerate() {
            let signature = chosen_labels(&column.labels, &self.matching);
            let known = partners
                .entry(signature.clone())
                .or_insert_with(|| vec![None; instants]);
            for index in
                (0..instants).filter(|&index| is_wanted[index] && column.values[index].is_some())
            {
                if known[index].replace(place).is_some() {
                    return Err(invalid(format!(
                        "found duplicate series for the match group {signature:?}; many-to-many \
                         matching not allowed: matching labels must be unique on one side"
                    )));
                }
            }
        }
        Ok(partners)
    }

    fn joined(
        &self,
        many_side: &Vector,
        one_side: &Vector,
        make_room: impl Fn(usize) -> Result<()>,
    ) -> Result<Vector> {
        let is_swapped = matches!(self.cardinality, VectorMatchCardinality::OneToMany(_));
        let partners = self.partners(one_side, many_side)?;
        let mut used: HashMap<Labels, Vec<bool>> = HashMap::new();
        let mut results: Vector = Vec::new();
        for column in many_side {
            let signature = chosen_labels(&column.labels, &self.matching);
            let Some(partners) = partners.get(&signature) else {
                continue;
            };
            let used = used
                .entry(signature)
                .or_insert_with(|| vec![false; partners.len()]);
            // By the partner, the index of the result.
            let mut places: HashMap<usize, usize> = HashMap::new();
            for (index, (own, partner)) in column.values.iter().zip(partners.iter()).enumerate() {
                let Some((own, partner)) = own.zip(*partner) else {
                    continue;
                };
                if std::mem::replace(&mut used[index], true)
                    && self.cardinality == VectorMatchCardinality::OneToOne
                {
                    return Err(invalid(
                        "multiple matches for labels: many-to-one matching must be explicit \
                         (group_left/group_right)",
                    ));
                }
                let other = one_side[partner].values[index].unwrap_or_default();
                let (left, right) = if is_swapped {
                    (other, own)
                } else {
                    (own, other)
                };
                let place = *places.entry(partner).or_insert(results.len());
                if place == results.len() {
                    make_room((place + 1) * column.values.len())?;
                    results.push(self.blank_result(column, &one_side[partner]));
                }
                results[place].values[index] = self.apply(left, right, left);
            }
        }
        merged(results)
    }

    fn blank_result(&self, many: &Column, one: &Column) -> Column {
        let mut labels = many.labels.clone();
        match &self.cardinality {
            VectorMatchCardinality::ManyToOne(copied)
            | VectorMatchCardinality::OneToMany(copied) => {
                for name in &copied.labels {
                    labels.remove(name.as_str());
                    labels.extend(
                        one.labels
                            .get_key_value(name.as_str())
                            .map(|(name, value)| (name.clone(), value.clone())),
                    );
                }
            }
            _ => {
                labels = chosen_labels(&labels, &self.matching);
                // `ignoring` leaves the name out of the match, and not out of the result.
                if let LabelModifier::Exclude(ignored) = &self.matching
                    && !ignored.labels.iter().any(|label| label == NAME)
                {
                    labels.extend(
                        many.labels
                            .get(NAME)
                            .map(|name| (NAME.into(), name.clone())),
                    );
                }
            }
        }
        if !self.is_filter() {
            labels.remove(NAME);
        }
        Column {
            labels,
            drops_name: many.drops_name,
            values: vec![None; many.values.len()],
        }
    }
}

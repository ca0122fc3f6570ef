//! An instant vector over all the instants of a query.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use promql_parser::parser::LabelModifier;

use super::query::invalid;
use super::selector::NAME;
use crate::answer::error::Result;
use crate::catalog::Labels;

/// One series. A NaN is a value, and `None` is none.
#[derive(Clone, Debug)]
pub struct Column {
    pub labels: Labels,
    /// A function has made the name untrue. It stays until the end, so that series keep apart.
    pub drops_name: bool,
    pub values: Vec<Option<f64>>,
}

pub type Vector = Vec<Column>;

impl Column {
    pub fn new(labels: Labels, values: Vec<Option<f64>>) -> Self {
        Self {
            labels,
            drops_name: false,
            values,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.values.iter().all(Option::is_none)
    }

    pub fn label(&self, name: &str) -> &str {
        self.labels.get(name).map_or("", |value| value)
    }
}

/// Gives every value a new one or none, by its index and itself. The result has no name.
pub fn map_values(mut vector: Vector, change: impl Fn(usize, f64) -> Option<f64>) -> Vector {
    for column in &mut vector {
        column.drops_name = true;
        for (index, value) in column.values.iter_mut().enumerate() {
            *value = value.and_then(|value| change(index, value));
        }
    }
    vector
}

/// The labels that `by` or `on` keeps, or that `without` or `ignoring` leaves.
pub fn chosen_labels(labels: &Labels, modifier: &LabelModifier) -> Labels {
    let mut chosen = labels.clone();
    chosen.retain(|name, _| match modifier {
        LabelModifier::Include(listed) => listed.labels.iter().any(|label| **label == **name),
        LabelModifier::Exclude(listed) => {
            **name != *NAME && listed.labels.iter().all(|label| **label != **name)
        }
    });
    chosen
}

/// Joins the series that have come to have the same labels. No two may have a value at once.
pub fn merged(vector: Vector) -> Result<Vector> {
    let mut places: HashMap<Labels, usize> = HashMap::new();
    let mut distinct: Vector = Vec::new();
    for column in vector {
        match places.entry(column.labels.clone()) {
            Entry::Vacant(place) => {
                place.insert(distinct.len());
                distinct.push(column);
            }
            Entry::Occupied(place) => {
                let earlier = &mut distinct[*place.get()];
                earlier.drops_name |= column.drops_name;
                for (own, other) in earlier.values.iter_mut().zip(column.values) {
                    if own.is_some() && other.is_some() {
                        return Err(invalid(
                            "vector cannot contain metrics with the same labelset",
                        ));
                    }
                    *own = own.or(other);
                }
            }
        }
    }
    Ok(distinct)
}

/// The memory of some text, in values.
pub fn size_of_text(bytes: usize) -> usize {
    bytes / 32
}

/// The memory of a series' labels, in values.
pub fn size_of_labels(labels: &Labels) -> usize {
    let text: usize = labels
        .iter()
        .map(|(name, value)| name.len() + value.len())
        .sum();
    4 + labels.len() + size_of_text(text)
}

/// The memory of a vector, in values.
pub fn size(vector: &Vector) -> usize {
    vector
        .iter()
        .map(|column| column.values.len() + size_of_labels(&column.labels))
        .sum()
}

//! Warns of arithmetic on series of different units. PromQL converts none.

use std::collections::{BTreeSet, HashMap};

use promql_parser::parser::LabelModifier;

use super::vector::{Column, Vector, chosen_labels};
use crate::answer::error::quote;
use crate::answer::notes::Note;

fn unit(column: &Column) -> Option<&str> {
    Some(column.label("unit")).filter(|unit| !unit.is_empty())
}

fn warning(one: &str, other: &str) -> Note {
    Note::of_case(
        "mixed_units",
        format!("{} and {}", quote(one), quote(other)),
        |cases| format!("Series of different units are added as they are: {cases}."),
    )
}

/// For `sum` and `avg`.
pub fn mixed_in_groups(vector: &Vector, modifier: Option<&LabelModifier>) -> Option<Note> {
    // Mostly there is one unit, and no group need be looked at.
    BTreeSet::from_iter(vector.iter().filter_map(unit))
        .iter()
        .nth(1)?;
    let mut firsts = HashMap::new();
    vector.iter().find_map(|column| {
        let own = unit(column)?;
        let first = *firsts
            .entry(modifier.map(|modifier| chosen_labels(&column.labels, modifier)))
            .or_insert(own);
        (first != own).then(|| warning(first, own))
    })
}

/// For `+` and `-`.
pub fn mixed_in_pairs(left: &Vector, right: &Vector, matching: &LabelModifier) -> Option<Note> {
    let of_right: HashMap<_, _> = right
        .iter()
        .filter_map(|column| Some((unit(column)?, column)))
        .map(|(unit, column)| (chosen_labels(&column.labels, matching), unit))
        .collect();
    left.iter().find_map(|column| {
        let (own, other) = (
            unit(column)?,
            *of_right.get(&chosen_labels(&column.labels, matching))?,
        );
        (own != other).then(|| warning(own, other))
    })
}

//! `label_replace` and `label_join`.

use regex::RegexBuilder;

use super::query::invalid;
use super::selector::NAME;
use super::vector::{Column, Vector, merged};
use crate::answer::error::{Result, quote};

/// Nested calls could otherwise double a value again and again.
const LONGEST_VALUE: usize = 4_096;
const LARGEST_REGEX_BYTES: usize = 1_000_000;

fn check_length(bytes: usize) -> Result<()> {
    if bytes <= LONGEST_VALUE {
        Ok(())
    } else {
        Err(invalid(format!(
            "a label's value may have {LONGEST_VALUE} bytes"
        )))
    }
}

/// Gives each series the label's new value, where `value_of` has one.
fn relabelled(
    mut vector: Vector,
    label: &str,
    value_of: impl Fn(&Column) -> Result<Option<String>>,
) -> Result<Vector> {
    if label.is_empty() {
        return Err(invalid(format!("{} is not a label's name", quote(label))));
    }
    for column in &mut vector {
        let Some(value) = value_of(column)? else {
            continue;
        };
        column.drops_name &= label != NAME;
        column.labels.remove(label);
        column
            .labels
            .extend((!value.is_empty()).then(|| (label.into(), value.into())));
    }
    merged(vector)
}

pub fn replace(vector: Vector, [label, replacement, source, pattern]: [&str; 4]) -> Result<Vector> {
    let regex = RegexBuilder::new(&format!("^(?s:{pattern})$"))
        .size_limit(LARGEST_REGEX_BYTES)
        .build();
    let regex = regex.map_err(|_| {
        invalid(format!(
            "{} is not a regular expression, or is too large",
            quote(pattern)
        ))
    })?;
    relabelled(vector, label, |column| {
        let Some(groups) = regex.captures(column.label(source)) else {
            return Ok(None);
        };
        // Each group is at most the whole value, so this refuses what is far too long unmade.
        check_length(replacement.matches('$').count() * groups[0].len() / 16)?;
        let mut value = String::new();
        groups.expand(replacement, &mut value);
        check_length(value.len())?;
        Ok(Some(value))
    })
}

pub fn join(vector: Vector, label: &str, separator: &str, sources: &[&str]) -> Result<Vector> {
    relabelled(vector, label, |column| {
        let parts: Vec<&str> = sources.iter().map(|source| column.label(source)).collect();
        check_length(parts.iter().map(|part| part.len() + separator.len()).sum())?;
        Ok(Some(parts.join(separator)))
    })
}

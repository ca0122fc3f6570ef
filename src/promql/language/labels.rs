//! `label_replace` and `label_join`.

use std::sync::Arc;

use regex::RegexBuilder;

use super::patterns;
use super::query::invalid;
use super::selector::NAME;
use super::source::Pacer;
use super::source::Source;
use super::vector::{Column, Vector, merged, size, size_of_text};
use crate::answer::error::{Result, quote};

/// Nested calls could otherwise double a value again and again.
const LONGEST_VALUE: usize = 4_096;
const LARGEST_REGEX_BYTES: usize = 1_000_000;

/// This many steps of a match take as long as looking at one value.
const STEPS_OF_A_VALUE: usize = 4;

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
async fn relabelled(
    mut vector: Vector,
    label: &str,
    (source, held): (&dyn Source, usize),
    work_of: impl Fn(&Column) -> usize,
    value_of: impl Fn(&Column) -> Result<Option<String>>,
) -> Result<Vector> {
    if label.is_empty() {
        return Err(invalid(format!("{} is not a label's name", quote(label))));
    }
    source
        .spend(vector.iter().map(&work_of).fold(0, usize::saturating_add))
        .await?;
    let label: Arc<str> = label.into();
    let (mut pacer, mut held) = (Pacer::new(source), held + size(&vector));
    for column in &mut vector {
        pacer.after(work_of(column)).await?;
        let Some(value) = value_of(column)? else {
            continue;
        };
        held += size_of_text(label.len() + value.len());
        source.hold(held)?;
        column.drops_name &= *label != *NAME;
        column.labels.remove(&label);
        column
            .labels
            .extend((!value.is_empty()).then(|| (label.clone(), value.into())));
    }
    merged(vector)
}

/// `room` is the query's source, and the size of what it holds already.
pub async fn replace(
    vector: Vector,
    [label, replacement, source, pattern]: [&str; 4],
    room: (&dyn Source, usize),
) -> Result<Vector> {
    let steps = patterns::cost(pattern)?.steps;
    let work_of = |column: &Column| {
        (column.label(source).len().saturating_mul(steps) / STEPS_OF_A_VALUE)
            .saturating_add(replacement.len())
    };
    let regex = RegexBuilder::new(&format!("^(?s:{pattern})$"))
        .size_limit(LARGEST_REGEX_BYTES)
        .build();
    let regex = regex.map_err(|_| {
        invalid(format!(
            "{} is not a regular expression, or is too large",
            quote(pattern)
        ))
    })?;
    relabelled(vector, label, room, work_of, |column| {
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
    .await
}

pub async fn join(
    vector: Vector,
    label: &str,
    separator: &str,
    sources: &[&str],
    room: (&dyn Source, usize),
) -> Result<Vector> {
    relabelled(
        vector,
        label,
        room,
        |_| sources.len(),
        |column| {
            let parts: Vec<&str> = sources.iter().map(|source| column.label(source)).collect();
            check_length(parts.iter().map(|part| part.len() + separator.len()).sum())?;
            Ok(Some(parts.join(separator)))
        },
    )
    .await
}

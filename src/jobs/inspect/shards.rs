//! Which partition key column, if any, spreads a series over shards.

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};

use super::names;
use super::options::InspectOptions;
use super::sample::Sample;
use crate::table::Shards;
use crate::table::column::Column;

const MOST_SHARDS: i64 = 1_024;

/// `columns` are those that are no bucket, each with its place in the partition key.
pub(super) fn infer(
    columns: &[(usize, &Column)],
    samples: &[Sample],
    options: &InspectOptions,
    say: &impl Fn(String),
) -> Result<Option<Shards>> {
    let values = |index: usize| {
        samples
            .iter()
            .filter_map(|sample| sample.key[index].cell().integer())
            .collect::<BTreeSet<i64>>()
    };
    let integers = columns
        .iter()
        .filter(|(_, column)| column.kind.is_integer())
        .map(|&(index, column)| (column, values(index)));
    let small: Vec<(&Column, BTreeSet<i64>)> = integers
        .filter(|(_, seen)| seen.iter().all(|value| (0..=MOST_SHARDS).contains(value)))
        .collect();
    let named = |is_named: &dyn Fn(&str) -> bool| {
        small
            .iter()
            .filter(|(column, _)| is_named(&column.name))
            .collect::<Vec<_>>()
    };
    let candidates = match (&options.shard_column, options.shards) {
        (_, Some(0)) => Vec::new(),
        (Some(given), _) => named(&|name| name == given),
        (None, Some(_)) if named(&names::suggests_shard).is_empty() => named(&|_| true),
        (None, _) => named(&names::suggests_shard),
    };
    let (column, seen) = match candidates[..] {
        [only] => only,
        [] => {
            let is_asked_for =
                options.shard_column.is_some() || options.shards.is_some_and(|count| count > 0);
            ensure!(
                !is_asked_for,
                "no partition key column of that name holds only small integers, so none can be \
                 the shard"
            );
            say("shards: none".to_owned());
            for (column, _) in small.iter().filter(|_| options.shards.is_none()) {
                say(format!(
                    "note: {0:?} holds small integers and is taken for a key; if it is a shard, \
                     give --shard-column {0}",
                    column.name
                ));
            }
            return Ok(None);
        }
        _ => bail!(
            "any of {:?} could be the shard; choose with --shard-column",
            candidates
                .iter()
                .map(|(column, _)| &column.name)
                .collect::<Vec<_>>()
        ),
    };
    let least = seen.first().copied().unwrap_or(0);
    let greatest = seen.last().copied().unwrap_or(0);
    let values: Vec<i64> = match options.shards.map(i64::from) {
        Some(count) if greatest < count => (0..count).collect(),
        Some(count) if greatest == count && least > 0 => (1..=count).collect(),
        Some(count) => bail!(
            "--shards {count} is too few: {:?} has the values {seen:?}",
            column.name
        ),
        None if least <= 1 && seen.len() > 1 && seen.len() as i64 == greatest - least + 1 => {
            (least..=greatest).collect()
        }
        None => bail!(
            "{:?} looks like a shard, but the sample shows only {seen:?}; give their number with \
             --shards N, or --shards 0 if it names a series",
            column.name
        ),
    };
    ensure!(
        values
            .iter()
            .all(|value| column.kind.integer_range().contains(value)),
        "--shards is more than {:?} can hold",
        column.name
    );
    let basis = if options.shards.is_some() {
        "as given"
    } else {
        "all that the sample shows; rows in any other would be missed, so give --shards N if the \
         writer has more"
    };
    say(format!(
        "shards: {:?} takes the {} values {values:?}, {basis}",
        column.name,
        values.len()
    ));
    Ok(Some(Shards {
        column: (*column).clone(),
        values,
    }))
}

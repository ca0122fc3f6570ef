//! Which columns beyond the time name a series, so that no two are served as one.

use std::collections::{BTreeSet, HashMap};

use anyhow::{Result, bail};

use super::names;
use super::options::InspectOptions;
use super::sample::Sampled;
use crate::table::cell::{CqlType, Key};

/// Among fewer times than this, even a metric's name may come only once.
const TIMES_THAT_SHOW_REPEATS: usize = 10;

/// Whether nearly every row has a value of its own, as an event's id does.
fn is_unique(sampled: &Sampled, at: usize, time_at: usize) -> bool {
    let distinct = |at: usize| {
        sampled
            .rows
            .iter()
            .map(|row| &row.key[at])
            .collect::<BTreeSet<_>>()
            .len()
    };
    distinct(at) * 10 > sampled.rows.len() * 9
        && (sampled.key[at].kind.is_uuid() || distinct(time_at) >= TIMES_THAT_SHOW_REPEATS)
}

/// The places of the clustering columns after the time: those that name a series, and those that
/// only order the rows of one time.
pub(super) fn after_time(
    sampled: &Sampled,
    time_at: usize,
    options: &InspectOptions,
) -> (Vec<usize>, Vec<usize>) {
    let (mut keys, mut ties) = (Vec::new(), Vec::new());
    for (at, column) in sampled.key.iter().enumerate().skip(time_at + 1) {
        let name = &column.name;
        let looks_like_a_key = || {
            // What follows a sequence number belongs to it, unless its name says otherwise.
            let orders_rows = !ties.is_empty()
                || column.kind == CqlType::Timeuuid
                || is_unique(sampled, at, time_at);
            !names::suggests_sequence(name) && (names::suggests_metric(name) || !orders_rows)
        };
        let is_key = column.kind.can_be_key()
            && !options.not_keys.contains(name)
            && (options.keys.contains(name) || looks_like_a_key());
        if is_key { keys.push(at) } else { ties.push(at) }
    }
    (keys, ties)
}

/// Refuses a table in which an ordinary column says what each row measures.
pub(super) fn check_unmixed(
    sampled: &Sampled,
    keys: &[usize],
    options: &InspectOptions,
) -> Result<()> {
    for (field, column) in sampled.fields.iter().enumerate() {
        let name = &column.name;
        if !column.kind.is_text()
            || !names::suggests_series(name)
            || options.not_keys.contains(name)
        {
            continue;
        }
        let mut by_series: HashMap<Vec<&Key>, &String> = HashMap::new();
        for row in &sampled.rows {
            let Some(value) = &row.fields[field] else {
                continue;
            };
            let series = keys.iter().map(|&at| &row.key[at]).collect();
            let first = *by_series.entry(series).or_insert(value);
            if first != value {
                bail!(
                    "{name:?} is {first:?} in some rows of a series and {value:?} in others, but \
                     it is not in the primary key, so trends would mix them. If they belong \
                     together, give --not-key {name}"
                );
            }
        }
    }
    Ok(())
}

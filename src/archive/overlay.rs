//! Joins what the cluster has of some rows to what the archive has. Where both have a value, the cluster wins.

use std::collections::HashMap;
use std::ops::Range;

use crate::table::Table;
use crate::table::batch::Batch;
use crate::table::cell::{Cell, Key};
use crate::time::Order;

/// Among the rows of one series and millisecond: for each archived one, the live one that is the same row.
///
/// Each side is given by its rows' ties. Rows of several shards may have the same, so those that still
/// `agree` are paired first, and a lost one is not taken for its neighbour.
pub fn twins(
    archived: &[Vec<Key>],
    live: impl Iterator<Item = (usize, Vec<Key>)>,
    agree: impl Fn(usize, usize) -> bool,
) -> Vec<Option<usize>> {
    let mut unpaired: HashMap<Vec<Key>, Vec<usize>> = HashMap::new();
    for (row, ties) in live {
        unpaired.entry(ties).or_default().push(row);
    }
    let mut take_twin = |old: usize, is_twin: &dyn Fn(usize) -> bool| {
        let rows = unpaired.get_mut(&archived[old])?;
        let place = rows.iter().position(|&row| is_twin(row))?;
        Some(rows.remove(place))
    };
    let mut twins: Vec<Option<usize>> = (0..archived.len())
        .map(|old| take_twin(old, &|row| agree(old, row)))
        .collect();
    for (old, twin) in twins.iter_mut().enumerate() {
        *twin = twin.or_else(|| take_twin(old, &|_| true));
    }
    twins
}

/// The rows of a batch that have this time, from a row on.
fn instant(batch: &Batch, from: usize, time: i64) -> Range<usize> {
    from..from
        + batch.times()[from..]
            .iter()
            .take_while(|&&other| other == time)
            .count()
}

/// Each row of one series once. Those of one millisecond keep the archive's order, and new ones follow.
pub fn overlay(table: &Table, archived: &Batch, live: &Batch) -> Batch {
    let mut joined = table.builder(archived.len().max(live.len()));
    let (mut old, mut new) = (0..0, 0..0);
    while let Some(&time) = archived
        .times()
        .get(old.end)
        .into_iter()
        .chain(live.times().get(new.end))
        .min()
    {
        (old, new) = (
            instant(archived, old.end, time),
            instant(live, new.end, time),
        );
        let cells = |old: usize, new: usize| archived.cells(old).zip(live.cells(new));
        let agree = |place: usize, new: usize| {
            cells(old.start + place, new).all(|(a, b)| a == b || a == Cell::Null || b == Cell::Null)
        };
        let old_ties: Vec<Vec<Key>> = old
            .clone()
            .map(|row| archived.tie_keys(table.ties, row))
            .collect();
        let new_ties = new.clone().map(|row| (row, live.tie_keys(table.ties, row)));
        let mut is_paired = vec![false; new.len()];
        for (row, twin) in old.clone().zip(twins(&old_ties, new_ties, agree)) {
            let Some(twin) = twin else {
                joined.copy_row(archived, row);
                continue;
            };
            is_paired[twin - new.start] = true;
            joined.push(
                time,
                cells(row, twin).map(|(old, new)| if new == Cell::Null { old } else { new }),
            );
        }
        for row in new.clone().filter(|row| !is_paired[row - new.start]) {
            joined.copy_row(live, row);
        }
    }
    joined.finish(Order::Asc)
}

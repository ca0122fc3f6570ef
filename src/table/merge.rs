//! The partitions of one bucket, merged into the total order.

use std::sync::Arc;

use async_stream::try_stream;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};

use super::batch::{Batch, Batches};
use super::key::SeriesKey;
use super::rows::{Rows, SeriesRows};
use crate::answer::error::Result;
use crate::time::Order;

/// About the most rows that one round sorts, so that a small limit does not pay for whole pages.
const ROUND_ROWS: usize = 8_192;

pub struct Input {
    pub series: Arc<SeriesKey>,
    pub shard: i64,
    pub batches: Batches,
}

/// `inputs` are in ascending order of series and shard. Each round takes every row up to a time
/// that all of them have reached, so no later row can come before one that is already out.
pub fn merge(inputs: Vec<Input>, order: Order) -> BoxStream<'static, Result<Rows>> {
    try_stream! {
        let mut heads: Vec<Head> = inputs.into_iter().map(Head::new).collect();
        loop {
            for head in &mut heads {
                if head.batch.as_ref().is_none_or(Batch::is_empty) {
                    head.batch = head.input.batches.try_next().await?;
                }
            }
            heads.retain(|head| head.batch.is_some());
            let Some(horizon) = horizon(&heads, order) else { return };
            let parts = heads.iter_mut().filter_map(|head| head.take_through(horizon, order));
            yield interleave(parts.collect(), order);
        }
    }
    .boxed()
}

/// An input, and what is left of its current batch.
struct Head {
    input: Input,
    batch: Option<Batch>,
}

impl Head {
    fn new(input: Input) -> Self {
        Self { input, batch: None }
    }

    fn take_through(&mut self, time: i64, order: Order) -> Option<SeriesRows> {
        let batch = self.batch.as_mut()?.take_through(time, order);
        let Input { series, shard, .. } = &self.input;
        (!batch.is_empty()).then(|| SeriesRows {
            key: series.clone(),
            shard: *shard,
            batch,
        })
    }
}

/// The time that every input reaches within its share of a round. `None` if no input is left.
fn horizon(heads: &[Head], order: Order) -> Option<i64> {
    let share = (ROUND_ROWS / heads.len().max(1)).max(32);
    let reaches = heads
        .iter()
        .filter_map(|head| reach(head.batch.as_ref()?, share, order));
    reaches.min_by(|a, b| order.apply(a.cmp(b)))
}

/// The time that a read in `order` reaches within `rows` rows.
fn reach(batch: &Batch, rows: usize, order: Order) -> Option<i64> {
    let times = batch.times();
    let row = match order {
        Order::Asc => rows.min(times.len()).checked_sub(1)?,
        Order::Desc => times.len().saturating_sub(rows),
    };
    times.get(row).copied()
}

fn interleave(parts: Vec<SeriesRows>, order: Order) -> Rows {
    let mut picks: Vec<(u32, u32)> =
        Vec::with_capacity(parts.iter().map(|part| part.batch.len()).sum());
    for (index, part) in parts.iter().enumerate() {
        picks.extend((0..part.batch.len() as u32).map(|row| (index as u32, row)));
    }
    if parts.len() > 1 {
        // The sort is stable, so rows of one time stay in the order of series, shard and
        // clustering.
        let times: Vec<&[i64]> = parts.iter().map(|part| part.batch.times()).collect();
        picks.sort_by_key(|&(part, row)| times[part as usize][row as usize]);
    }
    if order == Order::Desc {
        picks.reverse();
    }
    Rows { parts, picks }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::table::batch::BatchBuilder;
    use crate::table::cell::{Cell, CqlType};
    use crate::testing::seeded;

    /// The time, series, shard and clustering value of a row.
    type Row = (i64, String, i64, i64);

    /// A page is the pause before each of its rows. A few are longer than one round.
    fn page() -> impl Strategy<Value = Vec<i64>> {
        let short = prop::collection::vec(0..3i64, 1..9);
        prop_oneof![200 => short, 1 => Just(vec![1; ROUND_ROWS + 100])]
    }

    fn input(number: usize, pauses: &[Vec<i64>], order: Order, all_rows: &mut Vec<Row>) -> Input {
        let name = format!("s{}", number / 2);
        let shard = number as i64 % 2;
        let mut time = 0;
        let mut pages = Vec::new();
        for pauses in pauses {
            let mut page = BatchBuilder::new([CqlType::Int], 0);
            time += 1;
            for (tie, pause) in (0..).zip(pauses) {
                time += pause;
                page.push(time, [Cell::Int(tie)]);
                all_rows.push((time, name.clone(), shard, tie));
            }
            pages.push(Ok(page.finish(Order::Asc)));
        }
        if order == Order::Desc {
            pages.reverse();
        }
        Input {
            series: SeriesKey::of_texts([&name]),
            shard,
            batches: futures::stream::iter(pages).boxed(),
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn equals_a_plain_sort(
            partitions in prop::collection::vec(prop::collection::vec(page(), 0..5), 0..7),
            order in prop::sample::select(&[Order::Asc, Order::Desc][..]),
        ) {
            let mut expected = Vec::new();
            let mut inputs = Vec::new();
            for (number, pages) in partitions.iter().enumerate() {
                inputs.push(input(number, pages, order, &mut expected));
            }
            expected.sort_by(|a, b| order.apply(a.cmp(b)));
            let merging = merge(inputs, order).try_collect();
            let merged: Vec<Rows> = futures::executor::block_on(merging).unwrap();
            let mut actual: Vec<Row> = Vec::new();
            for (part, row) in merged.iter().flat_map(Rows::iter) {
                let tie = part.batch.cell(0, row).integer().unwrap();
                actual.push((part.batch.times()[row], part.key.texts[0].clone(), part.shard, tie));
            }
            prop_assert_eq!(actual, expected);
        }
    }
}

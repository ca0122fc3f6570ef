//! Keeps rows that share a time together, so that no later stage can split or misorder them.

use async_stream::try_stream;
use futures::{StreamExt, TryStreamExt};

use crate::table::batch::{Batch, Batches};
use crate::time::Order;

/// Turns a partition's pages, which may be empty or end within an instant, into `Batches`.
pub fn whole_instants(mut pages: Batches, ties: usize, order: Order) -> Batches {
    if ties == 0 {
        return pages
            .try_filter(|page| std::future::ready(!page.is_empty()))
            .boxed();
    }
    try_stream! {
        // Rows of the one instant that the next page may continue.
        let mut held: Vec<Batch> = Vec::new();
        while let Some(mut page) = pages.try_next().await? {
            let Some(edge) = page.final_time(order) else { continue };
            if held.last().and_then(|rows| rows.final_time(order)) != Some(edge) {
                let before_edge = if order == Order::Asc { edge - 1 } else { edge + 1 };
                held.push(page.take_through(before_edge, order));
                if let Some(whole) = sorted(&std::mem::take(&mut held), ties) {
                    yield whole;
                }
            }
            held.push(page);
        }
        if let Some(whole) = sorted(&held, ties) {
            yield whole;
        }
    }
    .boxed()
}

/// One batch in ascending key order, whichever way the table clusters each column. `None` if there
/// is no row.
fn sorted(batches: &[Batch], ties: usize) -> Option<Batch> {
    let mut rows: Vec<(&Batch, usize)> = batches
        .iter()
        .flat_map(|batch| (0..batch.len()).map(move |row| (batch, row)))
        .collect();
    rows.sort_by(|&(a, i), &(b, j)| {
        a.times()[i]
            .cmp(&b.times()[j])
            .then_with(|| a.tie_keys(ties, i).cmp(&b.tie_keys(ties, j)))
    });
    let mut whole = rows.first()?.0.builder(rows.len());
    rows.into_iter()
        .for_each(|(batch, row)| whole.copy_row(batch, row));
    Some(whole.finish(Order::Asc))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::table::batch::BatchBuilder;
    use crate::table::cell::{Cell, CqlType};

    async fn settle(pages: &[&[(i64, i64)]], ties: usize, order: Order) -> Vec<Vec<(i64, i64)>> {
        let pages: Vec<_> = pages
            .iter()
            .map(|rows| {
                let mut page = BatchBuilder::new([CqlType::Int], 0);
                rows.iter()
                    .for_each(|&(time, tie)| page.push(time, [Cell::Int(tie)]));
                Ok(page.finish(order))
            })
            .collect();
        let rows = |batch: Batch| {
            (0..batch.len())
                .map(|i| (batch.times()[i], batch.cell(0, i).integer().unwrap()))
                .collect()
        };
        whole_instants(futures::stream::iter(pages).boxed(), ties, order)
            .map_ok(rows)
            .try_collect()
            .await
            .unwrap()
    }

    #[tokio::test]
    async fn empty_pages_lose_no_row() {
        let pages: [&[_]; 4] = [&[(1, 0), (2, 0)], &[], &[], &[(3, 0)]];
        assert_eq!(
            settle(&pages, 0, Order::Asc).await,
            [vec![(1, 0), (2, 0)], vec![(3, 0)]]
        );
    }

    #[tokio::test]
    async fn an_instant_that_spans_pages_comes_whole_and_sorted() {
        let pages: [&[_]; 4] = [&[(9, 1), (5, 1)], &[], &[(5, 2)], &[(5, 3), (2, 1)]];
        assert_eq!(
            settle(&pages, 1, Order::Desc).await,
            [vec![(9, 1)], vec![(5, 1), (5, 2), (5, 3)], vec![(2, 1)]]
        );
    }
}

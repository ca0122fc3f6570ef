//! A page of raw rows: those after the cursor, up to the limit.

use std::future::ready;
use std::sync::Arc;

use async_stream::try_stream;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};

use super::plan::RowsPlan;
use crate::answer::error::Result;
use crate::engine::read::prefetch::Pace;
use crate::engine::read::raw::{self, RowStream};
use crate::engine::read::reader::Reader;
use crate::engine::read::slice::Slice;
use crate::table::rows::{Rows, SortKey};
use crate::time::Order;

pub struct PageRows {
    pub rows: Rows,
    /// The row to go on from, if these rows end the page and another is left.
    pub next: Option<SortKey>,
}

pub type PageStream = BoxStream<'static, Result<PageRows>>;

pub fn page(reader: &Arc<Reader>, slice: &Slice, plan: &RowsPlan) -> PageStream {
    let pace = match plan.rows_to_read() {
        Some(rows) if plan.is_tail => Pace::Nearest(rows),
        Some(rows) => Pace::First(rows),
        None => Pace::WHOLE,
    };
    let ties = slice.table().ties;
    let mut rows = raw::rows(reader, slice.during(plan.range), plan.order, pace);
    if let Some(after) = plan.after.clone() {
        rows = skip_through(rows, after, plan.order, ties);
    }
    let page = limited(rows, plan, ties);
    if plan.is_turned {
        turned_round(page)
    } else {
        page
    }
}

fn skip_through(rows: RowStream, last_seen: SortKey, order: Order, ties: usize) -> RowStream {
    let unseen = move |mut rows: Rows| {
        let is_seen = |&(part, row): &(u32, u32)| {
            let key = SortKey::of(&rows.parts[part as usize], row as usize, ties);
            order.apply(key.cmp(&last_seen)).is_le()
        };
        let seen = rows.picks.partition_point(is_seen);
        rows.picks.drain(..seen);
        ready(Ok((!rows.picks.is_empty()).then_some(rows)))
    };
    rows.try_filter_map(unseen).boxed()
}

fn limited(mut unlimited: RowStream, plan: &RowsPlan, ties: usize) -> PageStream {
    let mut room = plan.limit.unwrap_or(usize::MAX);
    let gives_cursor = !plan.is_turned;
    try_stream! {
        while room > 0 {
            let Some(mut rows) = unlimited.try_next().await? else { return };
            let is_cut = rows.picks.len() > room;
            rows.picks.truncate(room);
            room -= rows.picks.len();
            let mut next = None;
            if room == 0 && gives_cursor && (is_cut || unlimited.try_next().await?.is_some()) {
                next = rows.iter().next_back().map(|(part, row)| SortKey::of(part, row, ties));
            }
            yield PageRows { rows, next };
        }
    }
    .boxed()
}

fn turned_round(page: PageStream) -> PageStream {
    try_stream! {
        let newest_first: Result<Vec<PageRows>> = page.try_collect().await;
        for mut part in newest_first?.into_iter().rev() {
            part.rows.picks.reverse();
            yield part;
        }
    }
    .boxed()
}

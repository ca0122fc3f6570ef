//! A page of raw rows: those after the cursor, up to the limit.

use std::future::ready;
use std::sync::Arc;

use async_stream::try_stream;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};

use super::lost::{Tallies, note_expiry_for_a_file};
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
    let slice = slice.during(plan.range);
    let mut rows = raw::rows(reader, slice.clone().needing_only(&[]), plan.order, pace);
    let tallies = Tallies::default();
    // A file's hint cannot wait for its rows, unless they are held to be turned round.
    let can_wait = !reader.options.is_bulk || plan.is_turned;
    let is_tallied = can_wait && !slice.is_filtered();
    if is_tallied {
        let tallies = tallies.clone();
        rows = rows.inspect_ok(move |rows| tallies.count(rows)).boxed();
    }
    if let Some(after) = plan.after.clone() {
        rows = skip_through(rows, after, plan.order, ties);
    }
    let mut page = limited(rows, plan, ties);
    page = if is_tallied {
        noting_expiry_after(page, reader.clone(), slice, plan, tallies)
    } else {
        noting_expiry_before(page, reader.clone(), slice)
    };
    if plan.is_turned {
        turned_round(page)
    } else {
        page
    }
}

fn noting_expiry_before(page: PageStream, reader: Arc<Reader>, slice: Slice) -> PageStream {
    let noted = async move {
        note_expiry_for_a_file(&reader, &slice).await;
        page
    };
    stream::once(noted).flatten().boxed()
}

/// A page that is full speaks only for the time up to its last row.
fn noting_expiry_after(
    mut page: PageStream,
    reader: Arc<Reader>,
    slice: Slice,
    plan: &RowsPlan,
    tallies: Tallies,
) -> PageStream {
    let (order, is_turned, mut room) =
        (plan.order, plan.is_turned, plan.limit.unwrap_or(usize::MAX));
    try_stream! {
        let mut read = slice.range;
        while let Some(part) = page.try_next().await? {
            room -= part.rows.picks.len();
            let is_cut = part.next.is_some() || (is_turned && room == 0);
            if let Some((last, row)) = part.rows.iter().next_back().filter(|_| is_cut) {
                read = read.beyond(last.batch.times()[row], order.reversed());
            }
            yield part;
        }
        tallies.note_expiry(&reader, &slice.during(read)).await;
    }
    .boxed()
}

fn skip_through(rows: RowStream, last_seen: SortKey, order: Order, ties: usize) -> RowStream {
    let unseen = move |mut rows: Rows| {
        let is_seen = |&pick: &(u32, u32)| {
            order
                .apply(SortKey::of(&rows, pick, ties).compare(&last_seen))
                .is_le()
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
                next = rows.picks.last().map(|&pick| SortKey::of(&rows, pick, ties));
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

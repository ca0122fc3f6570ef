//! Reads past expired rows. Cassandra gives up on a read that meets 100,000 tombstones, so such a
//! read is cut in two, and again, until each part meets fewer.

use async_stream::try_stream;
use futures::{StreamExt, TryStreamExt};

use crate::answer::error::Obstacle;
use crate::table::batch::Batches;
use crate::time::{self, DAY, Order, TimeRange};

const YEAR_2000: i64 = 946_684_800_000;

/// The earlier and the later half. `None` if the range is one instant.
pub fn halves(range: TimeRange) -> Option<[TimeRange; 2]> {
    // Halving all of time would take many more cuts to reach the years that have rows.
    let likely = range.intersect(TimeRange::new(YEAR_2000, time::now() + DAY));
    let halved = [likely, range].into_iter().find(|part| part.len() > 1)?;
    let middle = halved.from.midpoint(halved.to);
    Some([
        TimeRange::new(range.from, middle),
        TimeRange::new(middle, range.to),
    ])
}

/// The rows of a range of one partition, given a way to read any part of it.
pub fn scan_in_parts(
    range: TimeRange,
    bucket: TimeRange,
    order: Order,
    read: impl Fn(TimeRange) -> Batches + Send + 'static,
) -> Batches {
    try_stream! {
        // The part to read next is the last.
        let mut parts = vec![range];
        while let Some(mut unread) = parts.pop() {
            let mut batches = read(unread);
            loop {
                match batches.try_next().await {
                    Ok(None) => break,
                    Ok(Some(batch)) => {
                        if let Some(time) = batch.final_time(order) {
                            unread = unread.beyond(time, order);
                        }
                        yield batch;
                    }
                    Err(error) => {
                        // A read past the ends of its bucket is first cut at them.
                        let end = [bucket.from, bucket.to].into_iter().find(|&end| unread.from < end && end < unread.to);
                        let at_end = end.map(|end| [TimeRange::new(unread.from, end), TimeRange::new(end, unread.to)]);
                        let halves = at_end.or_else(|| halves(unread)).filter(|_| error.is(Obstacle::Tombstones));
                        let [earlier, later] = halves.ok_or(error)?;
                        parts.extend(match order {
                            Order::Asc => [later, earlier],
                            Order::Desc => [earlier, later],
                        });
                        break;
                    }
                }
            }
        }
    }
    .boxed()
}

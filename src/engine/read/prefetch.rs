//! Reading ahead of the consumer, in order and within bounds. Dropping a stream stops its reads.

use std::collections::VecDeque;

use async_stream::{stream, try_stream};
use futures::future::{BoxFuture, ready};
use futures::stream::BoxStream;
use futures::{FutureExt, Stream, StreamExt, TryStreamExt};
use tokio_util::task::AbortOnDropHandle;

use crate::answer::error::{Error, Result};
use crate::engine::budget::estimates::SERIES_AT_ONCE;

/// Partitions that one read keeps open ahead of the consumer.
const OPEN_PARTITIONS: usize = 16;
/// A day of one reading a minute: the guess at a partition's size before any has been seen.
const USUAL_PARTITION_ROWS: usize = 1_440;
/// A limit from which a next page is likely to be needed.
const MANY_ROWS: usize = 20_000;
const PAGES_AHEAD: usize = 4;

/// How much of a read is likely to be needed.
#[derive(Clone, Copy, Debug)]
pub enum Pace {
    /// All of it. This many reads like it run side by side.
    Whole { beside: usize },
    /// About this many rows.
    First(usize),
    /// This many rows, from no more buckets than hold them.
    Nearest(usize),
}

impl Pace {
    pub const WHOLE: Self = Self::Whole { beside: 1 };

    /// The pace of each series of a question that reads this many of them whole.
    pub fn for_series(count: usize) -> Self {
        Self::Whole {
            beside: count.clamp(1, SERIES_AT_ONCE),
        }
    }

    /// The pace of each of a bucket's partitions.
    pub fn shared_by(self, inputs: usize) -> Self {
        let share = |rows: usize| rows.min((rows.saturating_mul(2) / inputs.max(1)).max(16));
        match self {
            Self::Whole { beside } => Self::Whole {
                beside: beside * inputs.max(1),
            },
            Self::First(rows) => Self::First(share(rows)),
            Self::Nearest(rows) => Self::Nearest(share(rows)),
        }
    }

    pub fn wanted_rows(self) -> Option<usize> {
        match self {
            Self::Whole { .. } => None,
            Self::First(rows) | Self::Nearest(rows) => Some(rows),
        }
    }

    pub fn may_end_in_its_first_bucket(self) -> bool {
        self.wanted_rows()
            .is_some_and(|rows| rows < USUAL_PARTITION_ROWS)
    }

    /// How many buckets of `inputs` partitions to have open, once `done` of them have not been
    /// enough.
    pub fn open_buckets(self, inputs: usize, done: usize) -> usize {
        let widest = |beside: usize| (OPEN_PARTITIONS / (inputs * beside).max(1)).max(2);
        match self {
            Self::Whole { beside } => widest(beside),
            Self::First(rows) => (rows / (inputs.max(1) * USUAL_PARTITION_ROWS))
                .max(done / 2)
                .clamp(1, widest(1)),
            Self::Nearest(_) => (done / 2).clamp(1, widest(1)),
        }
    }
}

type Items<T> = BoxStream<'static, Result<T>>;

/// Some items, and the stream if it may have more.
type Round<T> = (Vec<Result<T>>, Option<Items<T>>);

async fn pull<T>(mut source: Items<T>, count: usize) -> Round<T> {
    let mut items = Vec::new();
    while items.len() < count {
        match source.next().await {
            Some(Ok(item)) => items.push(Ok(item)),
            last => return (items.into_iter().chain(last).collect(), None),
        }
    }
    (items, Some(source))
}

/// Starts some work at once. Only work that has to wait gets a task.
pub fn started<T: Send + 'static>(
    work: impl Future<Output = Result<T>> + Send + 'static,
) -> BoxFuture<'static, Result<T>> {
    let mut work = work.boxed();
    match (&mut work).now_or_never() {
        Some(done) => ready(done).boxed(),
        None => {
            let task = AbortOnDropHandle::new(tokio::spawn(work));
            task.map(|done| done.map_err(Error::internal)?).boxed()
        }
    }
}

fn start<T: Send + 'static>(source: Items<T>, count: usize) -> BoxFuture<'static, Round<T>> {
    started(pull(source, count).map(Ok))
        .map(|round| round.unwrap_or_else(|error| (vec![Err(error)], None)))
        .boxed()
}

/// Starts a stream at once. If much of it will be needed, the next round is read while the last is
/// consumed.
pub fn read_ahead<T: Send + 'static>(source: Items<T>, pace: Pace) -> Items<T> {
    let (count, is_eager) = match pace {
        Pace::Whole { beside } => ((PAGES_AHEAD / beside).max(1), true),
        Pace::First(rows) | Pace::Nearest(rows) => (1, rows >= MANY_ROWS),
    };
    let mut next = Some(start(source, count));
    stream! {
        while let Some(round) = next.take() {
            let (items, rest) = round.await;
            next = match rest {
                Some(rest) if is_eager => Some(start(rest, count)),
                Some(rest) => Some(pull(rest, count).boxed()),
                None => None,
            };
            for item in items {
                yield item;
            }
        }
    }
    .boxed()
}

/// Joins streams end to end. Taking one from `opening` starts it, and `open` says how many to have
/// started, given how many are done.
pub fn concatenate<T: Send + 'static>(
    opening: impl Stream<Item = Items<T>> + Send + 'static,
    open: impl Fn(usize) -> usize + Send + 'static,
) -> Items<T> {
    try_stream! {
        let mut opening = Box::pin(opening.fuse());
        let mut started = VecDeque::new();
        for done in 0.. {
            while started.len() < open(done) {
                let Some(items) = opening.next().await else { break };
                started.push_back(items);
            }
            let Some(mut items) = started.pop_front() else { return };
            while let Some(item) = items.try_next().await? {
                yield item;
            }
            // Most of a long silence yields nothing, so nothing else would let the deadline fire.
            tokio::task::coop::consume_budget().await;
        }
    }
    .boxed()
}

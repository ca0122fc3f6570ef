//! The newest rows of one series, from one poll to the next.

use futures::TryStreamExt;
use std::sync::Arc;

use crate::answer::error::Result;
use crate::engine::read::prefetch::Pace;
use crate::engine::read::raw;
use crate::engine::read::reader::Reader;
use crate::engine::read::slice::Slice;
use crate::fleet::judge::event::Roles;
use crate::latest::table_rows;
use crate::table::batch::Batch;
use crate::table::key::SeriesKey;
use crate::time::{HOUR, Order, TimeRange};

/// The time of a series that has no row.
pub const NEVER: i64 = i64::MIN;
/// A poll sees a row that is written up to this long after its time.
pub const LATENESS: i64 = HOUR;
/// With short buckets, a poll looks back over this many at most.
const MOST_LATE_BUCKETS: usize = 3;
const MOST_SEARCHED_BUCKETS: usize = 64;
/// A poll keeps about this many rows. Subscribers read the rest of a burst for themselves.
const MOST_KEPT_ROWS: usize = 1_000;
const USUAL_NEW_ROWS: usize = 100;

/// The table's name, the series, and whether only a valid fix counts as its latest row.
pub type TailKey = (String, Arc<SeriesKey>, bool);

/// How the first poll finds a series' latest row.
#[derive(Clone, Copy)]
pub struct Search {
    /// How far back it looks.
    pub reach: i64,
    /// A time in the newest bucket that a walk has seen, where it looks next.
    pub newest_bucket: Option<i64>,
    /// With them, only a valid fix counts.
    pub roles: Option<Roles>,
}

impl Search {
    fn counts(self, batch: &Batch, row: usize) -> bool {
        self.roles
            .is_none_or(|roles| roles.event(batch, row).position.is_some())
    }

    async fn newest(self, reader: &Arc<Reader>, series: &Slice) -> Result<Option<Batch>> {
        let now = reader.bounds.now;
        let recent = series.during(series.table().last_buckets_of(
            TimeRange::new(now - self.reach, now + 1),
            MOST_SEARCHED_BUCKETS,
        ));
        let find = |slice| {
            raw::find(reader, slice, Order::Desc, move |batch, row| {
                self.counts(batch, row)
            })
        };
        match (find(recent.clone()).await?, self.newest_bucket) {
            (None, Some(time)) => find(table_rows::before(&recent, time)).await,
            (found, _) => Ok(found),
        }
    }
}

#[derive(Clone)]
pub struct Tail {
    /// The newest row that counts, as a batch of one.
    pub latest: Option<Batch>,
    /// The time of the newest row of any kind.
    pub newest: i64,
    /// `rows` has every row after this time.
    pub complete_after: i64,
    /// Oldest first. They stay until a poll finds newer ones.
    pub rows: Vec<Batch>,
    polled_at: i64,
}

pub fn time_of(row: Option<&Batch>) -> i64 {
    row.map_or(NEVER, |row| row.times()[0])
}

impl Tail {
    pub async fn poll(
        reader: &Arc<Reader>,
        series: &Slice,
        search: Search,
        before: Option<&Self>,
    ) -> Result<Self> {
        match before.filter(|before| reader.bounds.now - before.polled_at <= LATENESS) {
            Some(before) => before.next(reader, series, search).await,
            None => Self::first(reader, series, search).await,
        }
    }

    async fn first(reader: &Arc<Reader>, series: &Slice, search: Search) -> Result<Self> {
        let newest_row = Search {
            roles: None,
            ..search
        }
        .newest(reader, series)
        .await?;
        let newest = time_of(newest_row.as_ref());
        let latest = match newest_row {
            Some(row) if !search.counts(&row, 0) => search.newest(reader, series).await?,
            row => row,
        };
        // The row that the second search found may have been written since the first.
        let newest = newest.max(time_of(latest.as_ref()));
        Ok(Self {
            latest,
            newest,
            complete_after: newest,
            rows: Vec::new(),
            polled_at: reader.bounds.now,
        })
    }

    async fn next(&self, reader: &Arc<Reader>, series: &Slice, search: Search) -> Result<Self> {
        let (table, polled_at) = (series.table(), reader.bounds.now);
        let late = table.last_buckets_of(
            TimeRange::new(self.polled_at - LATENESS, self.polled_at),
            MOST_LATE_BUCKETS,
        );
        let from = late.from.max(self.newest.saturating_add(1));
        let range = TimeRange::new(from, from.max(polled_at + 1));
        let (mut rows, mut is_whole) = newest_rows(reader, series.during(range)).await?;
        let Some(newest) = rows.last().and_then(|batch| batch.final_time(Order::Asc)) else {
            return Ok(Self {
                polled_at,
                ..self.clone()
            });
        };
        // Partitions are not read at one instant, so an earlier row may have reached one of them just after its read.
        if reader
            .bounds
            .partitions(table, 1, TimeRange::new(from, newest + 1))
            > 1
        {
            (rows, is_whole) =
                newest_rows(reader, series.during(TimeRange::new(from, newest + 1))).await?;
        }
        reader.make_room(rows.iter().map(Batch::bytes).sum())?;
        let counting = |batch: &Batch| {
            let row = (0..batch.len()).rfind(|&row| search.counts(batch, row))?;
            Some(batch.filter(|other| other == row))
        };
        Ok(Self {
            latest: rows
                .iter()
                .rev()
                .find_map(counting)
                .or_else(|| self.latest.clone()),
            newest,
            complete_after: if is_whole {
                self.newest
            } else {
                time_of(rows.first()) - 1
            },
            rows,
            polled_at,
        })
    }
}

/// The newest rows of a slice, oldest first, and whether they are all of its rows.
async fn newest_rows(reader: &Arc<Reader>, slice: Slice) -> Result<(Vec<Batch>, bool)> {
    let mut batches = raw::batches(reader, slice, Order::Desc, Pace::First(USUAL_NEW_ROWS));
    let (mut rows, mut count) = (Vec::new(), 0);
    while count < MOST_KEPT_ROWS
        && let Some(batch) = batches.try_next().await?
    {
        count += batch.len();
        rows.push(batch);
    }
    rows.reverse();
    Ok((rows, count < MOST_KEPT_ROWS))
}

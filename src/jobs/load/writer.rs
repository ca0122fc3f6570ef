//! Rows in any order to partitions, then to the latest table and whatever is materialised from
//! them.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::Result;
use futures::{StreamExt, TryStreamExt, stream};

use crate::import::words::counted;
use crate::jobs::{Target, rollup};
use crate::store::{Nulls, write_series};
use crate::table::Table;
use crate::table::batch::{Batch, BatchBuilder};
use crate::table::cell::Cell;
use crate::table::column::Role;
use crate::table::key::SeriesKey;
use crate::table::latest::{LatestPoint, is_far_ahead};
use crate::time::{self, DAY, Order, TimeRange, floor_to, join_ranges};

const BUFFERED_ROWS: usize = 200_000;
const SERIES_AT_ONCE: usize = 4;

#[derive(Default)]
struct History {
    /// Of every row, to count those that repeat a key.
    times: Vec<i64>,
    newest: Option<(i64, Option<f64>)>,
}

impl History {
    /// A row from a wrong clock counts only until a true one comes.
    fn take_newest(&mut self, table: &Table, rows: &Batch) {
        let now = time::now();
        let true_rows = rows
            .times()
            .partition_point(|&time| !is_far_ahead(time, now));
        let Some(row) = true_rows.checked_sub(1).or(rows.len().checked_sub(1)) else {
            return;
        };
        let time = rows.times()[row];
        if self
            .newest
            .is_none_or(|(newest, _)| recency(time, now) >= recency(newest, now))
        {
            self.newest = Some((time, value_at(table, rows, row)));
        }
    }
}

/// Sorts as a time does, but with one from a wrong clock before every true one.
fn recency(time: i64, now: i64) -> (bool, i64) {
    (!is_far_ahead(time, now), time)
}

pub struct Writer<'a> {
    /// `None` in a dry run.
    target: Option<&'a Target>,
    table: Arc<Table>,
    buffers: HashMap<Arc<SeriesKey>, BatchBuilder>,
    buffered: usize,
    histories: BTreeMap<Arc<SeriesKey>, History>,
}

pub struct WrittenSeries {
    pub key: Arc<SeriesKey>,
    pub rows: usize,
    pub range: TimeRange,
}

#[derive(Default)]
pub struct Written {
    /// Sorted.
    pub series: Vec<WrittenSeries>,
    duplicates: usize,
    rollups: Option<String>,
}

impl Written {
    pub fn rows(&self) -> usize {
        self.series.iter().map(|series| series.rows).sum()
    }

    /// `None` if there was no row.
    pub fn range(&self) -> Option<TimeRange> {
        self.series
            .iter()
            .map(|series| series.range)
            .reduce(TimeRange::hull)
    }

    pub fn notes(&self) -> impl Iterator<Item = String> {
        let duplicates = (self.duplicates > 0).then(|| {
            format!(
                "{}: of rows that share a series and time, the last was kept; if they are from a \
                 clock change, give --tz",
                counted(self.duplicates, "duplicate")
            )
        });
        duplicates.into_iter().chain(self.rollups.clone())
    }
}

/// Ascending, with the last of the rows that share a time.
fn distinct(rows: BatchBuilder) -> Batch {
    let unsorted = rows.finish(Order::Asc);
    let last_rows: BTreeMap<i64, usize> = unsorted.times().iter().copied().zip(0..).collect();
    let mut sorted = unsorted.builder(last_rows.len());
    last_rows
        .into_values()
        .for_each(|row| sorted.copy_row(&unsorted, row));
    sorted.finish(Order::Asc)
}

fn value_at(table: &Table, rows: &Batch, row: usize) -> Option<f64> {
    rows.cell(table.role(Role::Value)?, row).printed_number()
}

impl<'a> Writer<'a> {
    pub fn new(target: &'a Target, table: Arc<Table>) -> Self {
        Self {
            target: Some(target),
            ..Self::dry(table)
        }
    }

    /// One that only counts.
    pub fn dry(table: Arc<Table>) -> Self {
        Self {
            target: None,
            table,
            buffers: HashMap::new(),
            buffered: 0,
            histories: BTreeMap::new(),
        }
    }

    pub fn push(&mut self, series: &Arc<SeriesKey>, time: i64, cells: Vec<Cell<'_>>) {
        self.buffers
            .entry(series.clone())
            .or_insert_with(|| self.table.builder(0))
            .push(time, cells);
        self.buffered += 1;
    }

    pub fn is_full(&self) -> bool {
        self.buffered >= BUFFERED_ROWS
    }

    pub async fn flush(&mut self) -> Result<()> {
        let mut batches = Vec::new();
        for (series, rows) in self.buffers.drain() {
            let history = self.histories.entry(series.clone()).or_default();
            history.times.extend(&rows.times);
            let rows = distinct(rows);
            history.take_newest(&self.table, &rows);
            batches.push((series, rows));
        }
        self.buffered = 0;
        let Some(target) = self.target else {
            return Ok(());
        };
        let sink = &*target.sink;
        let table = &self.table;
        let write = |(series, rows): (Arc<SeriesKey>, Batch)| async move {
            write_series(sink, table, &series, rows, Nulls::Skip).await
        };
        Ok(stream::iter(batches)
            .map(Ok)
            .try_for_each_concurrent(SERIES_AT_ONCE, write)
            .await?)
    }

    /// Never lets an older reading replace a newer one, even one that arrives meanwhile.
    async fn update_latest(&self) -> Result<()> {
        let Some(target) = self.target else {
            return Ok(());
        };
        let tables = &target.backend.tables;
        let is_readings = tables
            .readings
            .as_ref()
            .is_some_and(|readings| Arc::ptr_eq(readings, &self.table));
        let Some(table) = tables.latest.as_ref().filter(|_| is_readings) else {
            return Ok(());
        };
        let histories: Vec<_> = self.histories.iter().collect();
        for of_site in histories.chunk_by(|a, b| a.0.keys[0] == b.0.keys[0]) {
            let site = table
                .site
                .kind
                .parse_key(&of_site[0].0.texts[0])
                .map_err(anyhow::Error::msg)?;
            let read_at = SystemTime::now();
            let now = time::now();
            let stored = target.reader().latest(site.clone()).await?;
            let stored: HashMap<&str, Option<i64>> = stored
                .iter()
                .map(|latest| (&*latest.point, latest.time))
                .collect();
            let mut newer = Vec::new();
            for (series, history) in of_site {
                let point = series.texts[1].as_str();
                let stored_time = stored.get(point).copied().flatten();
                let is_newer = |&(time, _): &(i64, _)| {
                    stored_time.is_none_or(|stored| recency(stored, now) <= recency(time, now))
                };
                let Some((time, mut value)) = history.newest.filter(is_newer) else {
                    continue;
                };
                // A null erases nothing, so the row may still hold a value.
                if value.is_none() {
                    let row = target.reader().row_at(&self.table, series, time).await?;
                    value = row.and_then(|row| value_at(&self.table, &row, 0));
                }
                let value = value.map_or(Cell::Null, |value| table.value.kind.nearest(value));
                newer.push(LatestPoint {
                    point: point.into(),
                    time: Some(time),
                    value,
                });
            }
            target
                .sink
                .write_latest(table, site, newer, read_at)
                .await?;
        }
        Ok(())
    }

    /// For rows of an hour that is still open, which nothing can have been materialised from.
    pub async fn finish_live(mut self) -> Result<()> {
        self.flush().await?;
        self.update_latest().await
    }

    pub async fn finish(mut self) -> Result<Written> {
        self.flush().await?;
        self.update_latest().await?;
        let mut written = Written::default();
        let mut touched = BTreeMap::new();
        for (series, History { mut times, .. }) in self.histories {
            let pushed = times.len();
            times.sort_unstable();
            times.dedup();

            written.duplicates += pushed - times.len();
            let range = TimeRange::new(times[0], times[times.len() - 1] + 1);
            written.series.push(WrittenSeries {
                key: series.clone(),
                rows: times.len(),
                range,
            });
            touched.insert(
                series,
                join_ranges(
                    times
                        .into_iter()
                        .map(|time| floor_to(time, DAY))
                        .map(|day| TimeRange::new(day, day + DAY)),
                ),
            );
        }
        let Some(target) = self.target else {
            return Ok(written);
        };
        let outcome = rollup::refresh(target, &self.table, &touched).await?;
        Ok(Written {
            rollups: (outcome.written + outcome.kept > 0).then(|| outcome.to_string()),
            ..written
        })
    }
}

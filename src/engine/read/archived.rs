//! A series' rows from the archive, joined to those that the cluster still has.

use std::future::ready;
use std::sync::Arc;

use async_stream::try_stream;
use futures::{StreamExt, TryStreamExt, stream};

use super::prefetch::{Pace, concatenate, read_ahead};
use super::presence::looks_whole;
use super::reader::Reader;
use super::slice::Slice;
use crate::archive::day_rows::{DayRows, TableRead};
use crate::archive::index::GonePart;
use crate::archive::overlay::overlay;
use crate::archive::served::Known;
use crate::table::Table;
use crate::table::batch::Batches;
use crate::table::key::SeriesKey;
use crate::table::merge::{Input, merge};
use crate::table::rows::Rows;
use crate::time::{self, Order, TimeRange};

#[derive(Clone)]
pub struct ArchivedRead {
    reader: Arc<Reader>,
    table: Arc<Table>,
    known: Known,
    read: Arc<TableRead>,
    pace: Pace,
}

impl ArchivedRead {
    /// `None` if no archive can have rows of the slice.
    pub fn new(reader: &Arc<Reader>, slice: &Slice, order: Order, pace: Pace) -> Option<Self> {
        let (archive, table) = (
            reader.archive().filter(|_| !slice.is_of_cluster())?,
            slice.table(),
        );
        let known = reader
            .bounds
            .archive_of(table)
            .filter(|known| known.span().is_some_and(|span| span.overlaps(slice.range)))?;
        let mut read = TableRead::new(archive.files.clone(), table.clone());
        read.needed_columns = slice.needed_columns();
        read.owner = (!archive.shares_values).then_some(reader.number);
        (read.order, read.wanted_rows) = (order, pace.wanted_rows());
        Some(Self {
            reader: reader.clone(),
            table: table.clone(),
            known,
            read: Arc::new(read),
            pace,
        })
    }

    /// In ascending time. It goes by the clock, since rows expire while a long export runs.
    pub fn gone_parts(&self, series: &SeriesKey, range: TimeRange) -> Vec<GonePart> {
        self.known.gone_parts(
            series,
            range,
            self.reader.bounds.oldest_readable(),
            time::now(),
        )
    }

    /// The rows of some ascending parts of a series, and the cluster's of a range that covers those. It starts at once.
    pub fn joined_to(
        &self,
        live: Batches,
        series: &Arc<SeriesKey>,
        mut parts: Vec<GonePart>,
    ) -> Batches {
        let (order, pace) = (self.read.order, self.pace);
        if order == Order::Desc {
            parts.reverse();
        }
        let (this, key) = (self.clone(), series.clone());
        let mut days = parts
            .into_iter()
            .map(move |part| read_ahead(this.clone().rows(key.clone(), part), pace));
        let first = days.next();
        let archived = concatenate(stream::iter(first.into_iter().chain(days)), move |done| {
            pace.open_buckets(1, done)
        });
        let input = |batches: Batches| Input {
            series: series.clone(),
            shard: 0,
            batches,
        };
        let table = self.table.clone();
        let each_row_once = move |rows: Rows| match &rows.parts[..] {
            [archived, live] => Some(overlay(&table, &archived.batch, &live.batch)),
            alone => alone.first().map(|only| only.batch.clone()),
        };
        merge(vec![input(archived), input(live)], order)
            .try_filter_map(move |rows| ready(Ok(each_row_once(rows))))
            .boxed()
    }

    fn rows(self, series: Arc<SeriesKey>, part: GonePart) -> Batches {
        try_stream! {
            let GonePart { file, range, is_trimmed, is_untold } = part;
            if is_untold && looks_whole(&self.reader.strictly_aside(), &self.table, &series, range.from).await? {
                return;
            }
            let file = file.map_err(|fault| fault.into_error(range.from))?;
            let mut batches = self.read.clone().rows(DayRows { file, is_trimmed, series, range });
            while let Some(batch) = batches.try_next().await.map_err(|fault| fault.into_error(range.from))? {
                self.reader.count_rows(batch.len()).await?;
                yield batch;
            }
        }
        .boxed()
    }
}

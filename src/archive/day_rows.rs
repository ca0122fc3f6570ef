//! The rows of one series in one day's file.

use std::ops::Range;
use std::sync::Arc;

use async_stream::try_stream;
use futures::future::try_join_all;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use object_store::ObjectMeta;

use super::fault::{Fault, Result};
use super::files::Files;
use super::layout::{file_columns, file_layout, sort_key};
use super::open_file::{OpenFile, Sorted};
use super::version::version_of;
use crate::table::Table;
use crate::table::batch::{Batch, BatchBuilder, Values};
use crate::table::cell::{Cell, CqlType, Key};
use crate::table::key::SeriesKey;
use crate::time::{Order, TimeRange};

const MOST_ROWS_OF_A_BATCH: usize = 4_096;
/// A job may replace a file while it is being read.
const MOST_VERSIONS: usize = 3;

/// What the reads of one table have in common, within one request.
pub struct TableRead {
    files: Arc<Files>,
    table: Arc<Table>,
    names: Vec<String>,
    /// Of the table's `columns`. `None` is all.
    pub needed_columns: Option<Arc<[usize]>>,
    /// If set, it uses no values that a read with another number has fetched.
    pub owner: Option<u64>,
    pub order: Order,
    /// The caller may stop after about this many.
    pub wanted_rows: Option<usize>,
}

/// One series in a part of one day.
pub struct DayRows {
    pub file: Arc<ObjectMeta>,
    pub is_trimmed: bool,
    pub series: Arc<SeriesKey>,
    pub range: TimeRange,
}

impl TableRead {
    pub fn new(files: Arc<Files>, table: Arc<Table>) -> Self {
        let names = file_columns(&file_layout(&table))
            .into_iter()
            .map(|(name, _)| name)
            .collect();
        Self {
            files,
            table,
            names,
            needed_columns: None,
            owner: None,
            order: Order::Asc,
            wanted_rows: None,
        }
    }

    /// Like `Batches`, and without what was deleted.
    pub fn rows(self: Arc<Self>, mut day: DayRows) -> BoxStream<'static, Result<Batch>> {
        try_stream! {
            for version in 1.. {
                let mut batches = self.clone().rows_of_version(&day);
                let fault = loop {
                    match batches.try_next().await {
                        Ok(Some(batch)) => {
                            day.range = batch.final_time(self.order).map_or(day.range, |time| day.range.beyond(time, self.order));
                            yield batch;
                        }
                        Ok(None) => return,
                        Err(fault) => break fault,
                    }
                };
                let may_be_replaced = matches!(fault, Fault::Refused(_)) && version < MOST_VERSIONS;
                let current = if may_be_replaced { self.files.link.find(&day.file.location).await? } else { None };
                day.file = Arc::new(current.filter(|file| version_of(file) != version_of(&day.file)).ok_or(fault)?);
            }
        }
        .boxed()
    }

    fn rows_of_version(self: Arc<Self>, day: &DayRows) -> BoxStream<'static, Result<Batch>> {
        let (object, series, range, is_trimmed) = (
            day.file.clone(),
            sort_key(&day.series),
            day.range,
            day.is_trimmed,
        );
        try_stream! {
            let file = self.open(&object).await?;
            let mut unread = self.rows_of(&file, &series, range).await?;
            let mut count = self.wanted_rows.unwrap_or(usize::MAX);
            while !unread.is_empty() {
                count = count.clamp(1, MOST_ROWS_OF_A_BATCH);
                let rows = self.split_off(&file, &mut unread, count).await?;
                let batch = self.batch(&file, rows.clone()).await?;
                let batch = self.without_deleted(&file, batch, rows.start, is_trimmed);
                if !batch.is_empty() {
                    yield batch;
                }
                count *= 2;
            }
        }
        .boxed()
    }

    fn time_column(&self) -> usize {
        self.table.keys.len()
    }

    async fn open(&self, object: &Arc<ObjectMeta>) -> Result<OpenFile> {
        let file = OpenFile::open(&self.files, object, &self.table, self.owner).await?;
        let mut identifying = self
            .names
            .iter()
            .take(self.time_column() + 1 + self.table.ties)
            .enumerate();
        if identifying.all(|(place, name)| file.place_of(name) == Some(place)) {
            return Ok(file);
        }
        Err(Fault::damaged(
            "the file has other keys than the table now has",
        ))
    }

    async fn rows_of(
        &self,
        file: &OpenFile,
        series: &[Key],
        range: TimeRange,
    ) -> Result<Range<usize>> {
        let mut rows = file.all_rows();
        for (column, key) in series.iter().enumerate() {
            let key = Sorted::of(key.cell());
            rows.start = file
                .first_not_before(column, rows.clone(), move |value| value < key)
                .await?;
            rows.end = file
                .first_not_before(column, rows.clone(), move |value| value <= key)
                .await?;
        }
        let day = range.whole_days();
        if range.from > day.from {
            rows.start = self.first_from(file, rows.clone(), range.from).await?;
        }
        if range.to < day.to {
            rows.end = self.first_from(file, rows.clone(), range.to).await?;
        }
        Ok(rows)
    }

    /// Among some rows of one series.
    async fn first_from(&self, file: &OpenFile, rows: Range<usize>, time: i64) -> Result<usize> {
        file.first_not_before(self.time_column(), rows, move |value| {
            value < Sorted::Int(time)
        })
        .await
    }

    async fn times(&self, file: &OpenFile, rows: Range<usize>) -> Result<Vec<i64>> {
        let times = file
            .values(self.time_column(), CqlType::Bigint, rows.clone())
            .await?;
        let times: Option<Vec<i64>> = (0..rows.len())
            .map(|row| times.get(row).integer())
            .collect();
        times
            .filter(|times| times.is_sorted())
            .ok_or_else(|| Fault::damaged("the file is not sorted by time"))
    }

    /// The next rows in the order of the read: this many, and any others that share the time of the last.
    async fn split_off(
        &self,
        file: &OpenFile,
        unread: &mut Range<usize>,
        count: usize,
    ) -> Result<Range<usize>> {
        if unread.len() <= count {
            return Ok(std::mem::take(unread));
        }
        if self.order == Order::Asc {
            let end = unread.start + count;
            let last = self.times(file, end - 1..end).await?[0];
            let end = self
                .first_from(file, end..unread.end, last.saturating_add(1))
                .await?;
            Ok(std::mem::replace(&mut unread.start, end)..end)
        } else {
            let start = unread.end - count;
            let last = self.times(file, start..start + 1).await?[0];
            let start = self.first_from(file, unread.start..start, last).await?;
            Ok(start..std::mem::replace(&mut unread.end, start))
        }
    }

    fn name_of(&self, column: usize) -> &String {
        &self.names[self.time_column() + 1 + column]
    }

    async fn column(&self, file: &OpenFile, column: usize, rows: Range<usize>) -> Result<Values> {
        if self
            .needed_columns
            .as_ref()
            .is_some_and(|needed| !needed.contains(&column))
        {
            return Ok(Values::Unread);
        }
        let kind = self.table.columns[column].kind;
        if let Some(place) = file.place_of(self.name_of(column)) {
            return file.values(place, kind, rows).await;
        }
        // The config has gained the field since the day was archived.
        let mut nulls = Values::new(kind, rows.len());
        rows.for_each(|_| nulls.push(Cell::Null));
        Ok(nulls)
    }

    async fn batch(&self, file: &OpenFile, rows: Range<usize>) -> Result<Batch> {
        let columns: Vec<_> = (0..self.table.columns.len())
            .map(|column| self.column(file, column, rows.clone()))
            .collect();
        let (times, columns) = futures::try_join!(self.times(file, rows), try_join_all(columns))?;
        Ok(BatchBuilder { times, columns }.finish(Order::Asc))
    }

    /// `first` is the place of the batch's first row in the file.
    fn without_deleted(
        &self,
        file: &OpenFile,
        batch: Batch,
        first: usize,
        is_trimmed: bool,
    ) -> Batch {
        let Some(note) = file.note().filter(|note| !note.deleted.is_empty()) else {
            return batch;
        };
        let mut kept = batch.builder(batch.len());
        for row in 0..batch.len() {
            match note.deletion_of(first + row, is_trimmed) {
                None => kept.copy_row(&batch, row),
                Some(deletion) if deletion.columns.is_empty() => {}
                Some(deletion) => {
                    let left = |(column, cell)| {
                        if deletion.columns.contains(self.name_of(column)) {
                            Cell::Null
                        } else {
                            cell
                        }
                    };
                    kept.push(batch.times()[row], batch.cells(row).enumerate().map(left));
                }
            }
        }
        kept.finish(Order::Asc)
    }

    /// The keys of each of a file's series, as text.
    pub async fn series_in(&self, object: &Arc<ObjectMeta>) -> Result<Vec<Vec<String>>> {
        let file = self.open(object).await?;
        let (mut unread, mut series) = (file.all_rows(), Vec::new());
        while !unread.is_empty() {
            let (mut end, mut texts) = (unread.end, Vec::new());
            for column in 0..self.time_column() {
                let first = file
                    .values(
                        column,
                        file.sorted_kind(column),
                        unread.start..unread.start + 1,
                    )
                    .await?;
                let key = Sorted::of(first.get(0));
                end = file
                    .first_not_before(column, unread.start + 1..end, move |value| value <= key)
                    .await?;
                texts.push(first.get(0).to_key().to_string());
            }
            series.push(texts);
            unread.start = end;
        }
        Ok(series)
    }
}

//! What every derived table has in common.
//!
//! A derived table is one that `trendgate rollup` computes from raw rows. Its value columns are
//! found by name, and any of them may be absent. So a format can gain a column, and the tables and
//! rows that an earlier release wrote still open.

use super::Table;
use super::batch::{Batch, BatchBuilder};
use super::bucket::{BucketRule, Spelling};
use super::cell::{Cell, CqlType};
use super::column::{Column, EpochUnit, Source};
use crate::time::Order;
use crate::time::period::Period;
use crate::time::zone::Tz;

pub struct Format {
    pub name: &'static str,
    /// The text columns of the partition key.
    pub keys: &'static [&'static str],
    /// The `date` column of the partition key, and its width in UTC.
    pub bucket: (&'static str, Period),
    pub time: &'static str,
    /// The text columns that follow the time in the clustering key.
    pub clustering: &'static [&'static str],
    pub values: &'static [(&'static str, CqlType)],
    /// `None` leaves the size of a page to `--page-rows`.
    pub most_page_rows: Option<usize>,
}

impl Format {
    /// The table with every column of the format.
    pub fn table(&self, keyspace: &str) -> Table {
        let texts = |names: &[&str]| {
            names
                .iter()
                .map(|name| Column::new(name, CqlType::Text))
                .collect()
        };
        let source = Source {
            keyspace: keyspace.to_owned(),
            table: self.name.to_owned(),
        };
        let time = (Column::new(self.time, CqlType::Timestamp), EpochUnit::Ms);
        let values = self
            .values
            .iter()
            .map(|&(name, kind)| Column::new(name, kind))
            .collect();
        let (bucket, period) = self.bucket;
        let columns = vec![(Column::new(bucket, CqlType::Date), Spelling::Start)];
        Table {
            keys: texts(self.keys),
            bucket: Some(BucketRule {
                late_by: 0,
                period,
                tz: Tz::UTC,
                columns,
            }),
            is_derived: true,
            most_page_rows: self.most_page_rows.unwrap_or(usize::MAX),
            ..Table::of_rows(source, time, texts(self.clustering), values)
        }
    }
}

/// One column of stored rows. Every cell of an absent column is null.
#[derive(Clone, Copy)]
pub struct StoredColumn<'a> {
    batch: &'a Batch,
    index: Option<usize>,
    doubles: &'a [f64],
    integers: &'a [Option<i64>],
}

impl<'a> StoredColumn<'a> {
    pub fn named(table: &Table, batch: &'a Batch, name: &str) -> Self {
        let index = table.column(name);
        let doubles = index.map(|index| batch.doubles(index)).unwrap_or_default();
        let integers = index.map(|index| batch.integers(index)).unwrap_or_default();
        Self {
            batch,
            index,
            doubles,
            integers,
        }
    }

    #[inline]
    pub fn double(&self, row: usize) -> Option<f64> {
        self.doubles
            .get(row)
            .copied()
            .filter(|number| number.is_finite())
    }

    #[inline]
    pub fn integer(&self, row: usize) -> Option<i64> {
        *self.integers.get(row)?
    }

    pub fn text(&self, row: usize) -> Option<&'a str> {
        if let Cell::Text(text) = self.cell(row) {
            Some(text)
        } else {
            None
        }
    }

    pub fn blob(&self, row: usize) -> Option<&'a [u8]> {
        if let Cell::Blob(blob) = self.cell(row) {
            Some(blob)
        } else {
            None
        }
    }

    pub fn cell(&self, row: usize) -> Cell<'a> {
        self.index
            .map_or(Cell::Null, |index| self.batch.cell(index, row))
    }
}

/// The cells of a row, by the names of their columns. A column that is left out is null.
pub type NamedCells<'a> = Vec<(&'static str, Cell<'a>)>;

/// Builds rows, which must be in ascending order.
pub fn rows_of<'a>(table: &Table, rows: impl IntoIterator<Item = (i64, NamedCells<'a>)>) -> Batch {
    let mut batch: BatchBuilder = table.builder(0);
    for (time, cells) in rows {
        let cell_of = |column: &Column| {
            let found = cells.iter().find(|(name, _)| *name == column.name);
            found.map_or(Cell::Null, |&(_, cell)| cell)
        };
        batch.push(time, table.columns.iter().map(cell_of));
    }
    batch.finish(Order::Asc)
}

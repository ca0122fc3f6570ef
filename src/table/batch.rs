//! Rows of one partition, held as columns.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use futures::stream::BoxStream;
use uuid::Uuid;

use super::cell::{Cell, CqlType, Key};
use crate::answer::error::Result;
use crate::time::{Order, TimeRange};

/// Non-empty batches in the order of a read. Rows that share a time come in one batch. An error
/// ends it.
pub type Batches = BoxStream<'static, Result<Batch>>;

/// One nullable column. Floats hold a null as NaN, since the API treats the two alike.
#[derive(Clone, Debug)]
pub enum Values {
    Double(Vec<f64>),
    Float(Vec<f32>),
    Int(Vec<Option<i64>>),
    Bool(Vec<Option<bool>>),
    Uuid(Vec<Option<Uuid>>),
    Blob(Vec<Option<Box<[u8]>>>),
    Text {
        text: String,
        places: Vec<Option<(u32, u32)>>,
        is_number: bool,
    },
    /// A column that nobody asked for. Every cell is null.
    Unread,
}

impl Values {
    pub fn new(kind: CqlType, capacity: usize) -> Self {
        let text = |is_number| Self::Text {
            text: String::new(),
            places: Vec::with_capacity(capacity),
            is_number,
        };
        match kind {
            CqlType::Double => Self::Double(Vec::with_capacity(capacity)),
            CqlType::Float => Self::Float(Vec::with_capacity(capacity)),
            CqlType::Boolean => Self::Bool(Vec::with_capacity(capacity)),
            CqlType::Uuid | CqlType::Timeuuid => Self::Uuid(Vec::with_capacity(capacity)),
            CqlType::Blob => Self::Blob(Vec::with_capacity(capacity)),
            CqlType::Text | CqlType::Ascii | CqlType::Inet => text(false),
            CqlType::Decimal | CqlType::Varint => text(true),
            _ => Self::Int(Vec::with_capacity(capacity)),
        }
    }

    /// A cell of another type than the column's becomes null.
    #[inline(always)]
    pub fn push(&mut self, cell: Cell<'_>) {
        match (self, cell) {
            (Self::Double(values), Cell::Double(value)) => values.push(value),
            (Self::Double(values), _) => values.push(f64::NAN),
            (Self::Float(values), Cell::Float(value)) => values.push(value),
            (Self::Float(values), _) => values.push(f32::NAN),
            (Self::Int(values), cell) => values.push(cell.integer()),
            (Self::Bool(values), Cell::Bool(value)) => values.push(Some(value)),
            (Self::Bool(values), _) => values.push(None),
            (Self::Uuid(values), Cell::Uuid(value)) => values.push(Some(value)),
            (Self::Uuid(values), _) => values.push(None),
            (Self::Blob(values), Cell::Blob(value)) => values.push(Some(value.into())),
            (Self::Blob(values), _) => values.push(None),
            (Self::Text { text, places, .. }, Cell::Text(value) | Cell::Digits(value)) => {
                places.push(Some((text.len() as u32, value.len() as u32)));
                text.push_str(value);
            }
            (Self::Text { places, .. }, _) => places.push(None),
            (Self::Unread, _) => {}
        }
    }

    #[inline(always)]
    pub fn get(&self, row: usize) -> Cell<'_> {
        match self {
            Self::Double(values) if values[row].is_finite() => Cell::Double(values[row]),
            Self::Float(values) if values[row].is_finite() => Cell::Float(values[row]),
            Self::Double(_) | Self::Float(_) | Self::Unread => Cell::Null,
            Self::Int(values) => values[row].map_or(Cell::Null, Cell::Int),
            Self::Bool(values) => values[row].map_or(Cell::Null, Cell::Bool),
            Self::Uuid(values) => values[row].map_or(Cell::Null, Cell::Uuid),
            Self::Blob(values) => values[row].as_deref().map_or(Cell::Null, Cell::Blob),
            Self::Text {
                text,
                places,
                is_number,
            } => places[row].map_or(Cell::Null, |(start, len)| {
                let value = &text[start as usize..][..len as usize];
                if *is_number {
                    Cell::Digits(value)
                } else {
                    Cell::Text(value)
                }
            }),
        }
    }

    fn reverse(&mut self) {
        match self {
            Self::Double(values) => values.reverse(),
            Self::Float(values) => values.reverse(),
            Self::Int(values) => values.reverse(),
            Self::Bool(values) => values.reverse(),
            Self::Uuid(values) => values.reverse(),
            Self::Blob(values) => values.reverse(),
            Self::Text { places, .. } => places.reverse(),
            Self::Unread => {}
        }
    }

    pub fn bytes(&self) -> usize {
        match self {
            Self::Double(values) => size_of_val(&values[..]),
            Self::Float(values) => size_of_val(&values[..]),
            Self::Int(values) => size_of_val(&values[..]),
            Self::Bool(values) => size_of_val(&values[..]),
            Self::Uuid(values) => size_of_val(&values[..]),
            Self::Blob(values) => {
                let contents: usize = values.iter().flatten().map(|blob| blob.len()).sum();
                contents + size_of_val(&values[..])
            }
            Self::Text { text, places, .. } => text.capacity() + size_of_val(&places[..]),
            Self::Unread => 0,
        }
    }
}

/// A batch under construction. Every column must end up as long as `times`.
#[derive(Debug)]
pub struct BatchBuilder {
    pub times: Vec<i64>,
    pub columns: Vec<Values>,
}

impl BatchBuilder {
    pub fn new(kinds: impl IntoIterator<Item = CqlType>, capacity: usize) -> Self {
        let columns = kinds
            .into_iter()
            .map(|kind| Values::new(kind, capacity))
            .collect();
        Self {
            times: Vec::with_capacity(capacity),
            columns,
        }
    }

    pub fn push<'a>(&mut self, time: i64, cells: impl IntoIterator<Item = Cell<'a>>) {
        self.times.push(time);
        let mut cells = cells.into_iter();
        for column in &mut self.columns {
            column.push(cells.next().unwrap_or(Cell::Null));
        }
    }

    pub fn copy_row(&mut self, batch: &Batch, row: usize) {
        self.push(batch.times()[row], batch.cells(row));
    }

    /// `pushed` is the order in which the rows were pushed.
    pub fn finish(mut self, pushed: Order) -> Batch {
        if pushed == Order::Desc {
            self.times.reverse();
            self.columns.iter_mut().for_each(Values::reverse);
        }
        Batch {
            rows: 0..self.times.len(),
            data: Arc::new(Data {
                times: self.times,
                columns: self.columns,
                sole_integer: OnceLock::new(),
            }),
        }
    }
}

/// Rows in ascending time, whatever the order of the read. Cloning and slicing copy nothing.
#[derive(Clone, Debug)]
pub struct Batch {
    data: Arc<Data>,
    rows: Range<usize>,
}

#[derive(Debug)]
struct Data {
    times: Vec<i64>,
    columns: Vec<Values>,
    /// A column, and its value if every row has the same.
    sole_integer: OnceLock<(usize, Option<Option<i64>>)>,
}

impl Batch {
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    #[inline]
    pub fn times(&self) -> &[i64] {
        &self.data.times[self.rows.clone()]
    }

    #[inline(always)]
    pub fn cell(&self, column: usize, row: usize) -> Cell<'_> {
        self.data.columns[column].get(self.rows.start + row)
    }

    /// A `double` column, with NaN for a null. Empty for a column of another type.
    pub fn doubles(&self, column: usize) -> &[f64] {
        if let Values::Double(values) = &self.data.columns[column] {
            &values[self.rows.clone()]
        } else {
            &[]
        }
    }

    /// An integer or time column. Empty for a column of another type.
    pub fn integers(&self, column: usize) -> &[Option<i64>] {
        if let Values::Int(values) = &self.data.columns[column] {
            &values[self.rows.clone()]
        } else {
            &[]
        }
    }

    /// The value, or null, of an integer column that is known to have no other. It remembers one column, so
    /// that the quality of a cached batch is gone through only once.
    pub fn sole_integer(&self, column: usize) -> Option<Option<i64>> {
        let Values::Int(values) = &self.data.columns[column] else {
            return None;
        };
        let of_all = || {
            values
                .first()
                .copied()
                .filter(|first| values.iter().all(|value| value == first))
        };
        let &(known, value) = self.data.sole_integer.get_or_init(|| (column, of_all()));
        value.filter(|_| known == column)
    }

    pub fn cells(&self, row: usize) -> impl Iterator<Item = Cell<'_>> {
        (0..self.data.columns.len()).map(move |column| self.cell(column, row))
    }

    /// What orders rows that share a time: the first `ties` columns.
    pub fn tie_keys(&self, ties: usize, row: usize) -> Vec<Key> {
        self.cells(row).take(ties).map(Cell::to_key).collect()
    }

    /// The time that a read in `order` reaches last.
    pub fn final_time(&self, order: Order) -> Option<i64> {
        if order == Order::Asc {
            self.times().last()
        } else {
            self.times().first()
        }
        .copied()
    }

    pub fn slice(&self, rows: Range<usize>) -> Self {
        Self {
            data: self.data.clone(),
            rows: self.rows.start + rows.start..self.rows.start + rows.end,
        }
    }

    pub fn within(&self, range: TimeRange) -> Self {
        let before = |limit: i64| self.times().partition_point(|&time| time < limit);
        self.slice(before(range.from)..before(range.to.max(range.from)))
    }

    /// Splits off the rows that a read in `order` meets up to and including `time`.
    pub fn take_through(&mut self, time: i64, order: Order) -> Self {
        let split = self
            .times()
            .partition_point(|&at| at < time || (at == time && order == Order::Asc));
        let early = self.slice(0..split);
        let late = self.slice(split..self.len());
        let (taken, rest) = if order == Order::Asc {
            (early, late)
        } else {
            (late, early)
        };
        *self = rest;
        taken
    }

    /// An empty builder with this batch's column types.
    pub fn builder(&self, capacity: usize) -> BatchBuilder {
        let kinds = self.data.columns.iter().map(|column| match column {
            Values::Double(_) => CqlType::Double,
            Values::Float(_) | Values::Unread => CqlType::Float,
            Values::Int(_) => CqlType::Bigint,
            Values::Bool(_) => CqlType::Boolean,
            Values::Uuid(_) => CqlType::Uuid,
            Values::Blob(_) => CqlType::Blob,
            Values::Text {
                is_number: true, ..
            } => CqlType::Decimal,
            Values::Text { .. } => CqlType::Text,
        });
        BatchBuilder::new(kinds, capacity)
    }

    pub fn filter(&self, keep: impl Fn(usize) -> bool) -> Self {
        let mut kept = self.builder(self.len());
        (0..self.len())
            .filter(|&row| keep(row))
            .for_each(|row| kept.copy_row(self, row));
        kept.finish(Order::Asc)
    }

    /// The memory that this batch keeps alive.
    pub fn bytes(&self) -> usize {
        let columns: usize = self
            .data
            .columns
            .iter()
            .map(|column| column.bytes() + size_of::<Values>())
            .sum();
        size_of::<Data>() + size_of_val(&self.data.times[..]) + columns
    }
}

//! A digest of some raw rows, by which a job can tell that they have not changed.

use std::hash::Hasher;

use twox_hash::XxHash64;

use crate::table::Table;
use crate::table::batch::Batch;
use crate::table::cell::Cell;
use crate::table::key::SeriesKey;

pub struct Digest {
    hasher: XxHash64,
    /// The index of the series that had the last rows.
    series: Option<usize>,
    /// Any lifetimes after these are left out.
    columns: usize,
    bytes: Vec<u8>,
}

impl Digest {
    pub fn new(table: &Table) -> Self {
        let mut hasher = XxHash64::with_seed(0);
        for column in &table.columns {
            hasher.write(format!("{:?} {}\n", column.name, column.kind).as_bytes());
        }
        Self {
            hasher,
            series: None,
            columns: table.columns.len(),
            bytes: Vec::new(),
        }
    }

    /// How the rows are cut into batches makes no difference.
    pub fn add(&mut self, (index, series): (usize, &SeriesKey), batch: &Batch) {
        self.bytes.clear();
        if self.series.replace(index) != Some(index) {
            series
                .texts
                .iter()
                .for_each(|text| self.put(Cell::Text(text)));
        }
        for (row, &time) in batch.times().iter().enumerate() {
            self.put(Cell::Int(time));
            batch
                .cells(row)
                .take(self.columns)
                .for_each(|cell| self.put(cell));
        }
        self.hasher.write(&self.bytes);
    }

    #[inline(always)]
    fn put(&mut self, cell: Cell<'_>) {
        let mut put = |kind: u8, number: u64, rest: &[u8]| {
            self.bytes.push(kind);
            self.bytes.extend_from_slice(&number.to_le_bytes());
            self.bytes.extend_from_slice(rest);
        };
        match cell {
            Cell::Null => put(0, 0, &[]),
            Cell::Int(number) => put(1, number as u64, &[]),
            Cell::Double(number) => put(2, number.to_bits(), &[]),
            Cell::Float(number) => put(3, number.to_bits().into(), &[]),
            Cell::Bool(truth) => put(4, truth.into(), &[]),
            Cell::Uuid(id) => put(5, 0, id.as_bytes()),
            Cell::Text(text) | Cell::Digits(text) => put(6, text.len() as u64, text.as_bytes()),
            Cell::Blob(bytes) => put(7, bytes.len() as u64, bytes),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.series.is_none()
    }

    pub fn number(&self) -> u64 {
        self.hasher.finish()
    }
}

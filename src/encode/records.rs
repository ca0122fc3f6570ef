//! What a file is made of: records, which have a cell for each of its columns.

use std::sync::Arc;

use super::answers::JsonRows;
use super::json::{member_name, write_value};
use crate::answer::error::Result;
use crate::table::cell::{Cell, CqlType};
use crate::table::rows::{Layout, Rows};

/// The name and type of each of a file's columns.
pub type Columns = Vec<(String, CqlType)>;

/// Some consecutive records of a file. An answer that implements this can be had in every format.
pub trait Records: Send + 'static {
    fn count(&self) -> usize;

    fn cell(&self, record: usize, column: usize) -> Cell<'_>;

    /// Appends each record as a JSON object on a line of its own.
    fn write_json_lines(&self, columns: &Columns, out: &mut Vec<u8>) {
        let names: Vec<Vec<u8>> = columns.iter().map(|(name, _)| member_name(name)).collect();
        for record in 0..self.count() {
            for (column, (_, kind)) in columns.iter().enumerate() {
                out.push(if column == 0 { b'{' } else { b',' });
                out.extend_from_slice(&names[column]);
                write_value(out, self.cell(record, column), *kind);
            }
            out.extend_from_slice(b"}\n");
        }
    }
}

/// Writes a file, some records at a time.
pub trait Encoder<R>: Send {
    /// Returns the bytes that are ready, which may be none.
    fn write(&mut self, records: R) -> Result<Vec<u8>>;
    fn finish(&mut self) -> Result<Vec<u8>>;
}

pub struct RawRecords {
    pub layout: Arc<Layout>,
    pub rows: Rows,
}

pub fn raw_columns(layout: &Layout) -> Columns {
    layout
        .columns()
        .map(|(name, kind)| (name.to_owned(), kind))
        .collect()
}

impl Records for RawRecords {
    fn count(&self) -> usize {
        self.rows.picks.len()
    }

    #[inline]
    fn cell(&self, record: usize, column: usize) -> Cell<'_> {
        let (part, row) = self.rows.picks[record];
        self.layout
            .cell(column, &self.rows.parts[part as usize], row as usize)
    }

    fn write_json_lines(&self, _: &Columns, out: &mut Vec<u8>) {
        JsonRows::new(&self.layout).append_lines(out, &self.rows);
    }
}

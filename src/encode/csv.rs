//! Records as CSV that a spreadsheet opens safely.

use super::records::{Columns, Encoder, Records};
use super::text::write_plain;
use crate::answer::error::{Error, Result};
use crate::spreadsheet_text::needs_apostrophe;
use crate::table::cell::{Cell, CqlType};

pub struct Csv {
    columns: Columns,
    has_header: bool,
    digits: Option<usize>,
}

fn write_field(
    file: &mut csv::Writer<Vec<u8>>,
    scratch: &mut Vec<u8>,
    cell: Cell<'_>,
    kind: CqlType,
) -> csv::Result<()> {
    scratch.clear();
    // Numbers are not text, so they stay numbers.
    if matches!(cell, Cell::Text(text) if needs_apostrophe(text)) {
        scratch.push(b'\'');
    }
    write_plain(scratch, cell, kind);
    file.write_field(scratch)
}

/// To some significant digits, of which a whole number loses none.
fn rounded(value: f64, digits: usize) -> f64 {
    const MOST_DIGITS: usize = 17;
    if value.abs() >= 10_f64.powi(digits.min(MOST_DIGITS) as i32) {
        return value.round();
    }
    format!("{value:.*e}", digits.clamp(1, MOST_DIGITS) - 1)
        .parse()
        .unwrap_or(value)
}

impl Csv {
    pub fn new(columns: Columns, digits: Option<usize>) -> Self {
        Self {
            columns,
            has_header: false,
            digits,
        }
    }

    /// The header if it is still due, and then `count` records.
    fn text<'a>(
        &mut self,
        count: usize,
        cell: impl Fn(usize, usize) -> Cell<'a>,
    ) -> csv::Result<Vec<u8>> {
        let mut file = csv::Writer::from_writer(Vec::new());
        let mut scratch = Vec::new();
        if !std::mem::replace(&mut self.has_header, true) {
            for (name, _) in &self.columns {
                write_field(&mut file, &mut scratch, Cell::Text(name), CqlType::Text)?;
            }
            file.write_record(None::<&[u8]>)?;
        }
        for record in 0..count {
            for (column, (_, kind)) in self.columns.iter().enumerate() {
                let cell = match (cell(record, column), self.digits) {
                    (Cell::Double(value), Some(digits)) => Cell::Double(rounded(value, digits)),
                    (cell, _) => cell,
                };
                write_field(&mut file, &mut scratch, cell, *kind)?;
            }
            file.write_record(None::<&[u8]>)?;
        }
        Ok(file.into_inner().map_err(|failure| failure.into_error())?)
    }
}

impl<R: Records> Encoder<R> for Csv {
    fn write(&mut self, records: R) -> Result<Vec<u8>> {
        self.text(records.count(), |record, column| {
            records.cell(record, column)
        })
        .map_err(Error::internal)
    }

    fn finish(&mut self) -> Result<Vec<u8>> {
        self.text(0, |_, _| Cell::Null).map_err(Error::internal)
    }
}

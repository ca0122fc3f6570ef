//! Rows as CSV that a spreadsheet opens safely.

use super::Encoder;
use super::text::write_plain;
use crate::model::cell::{Cell, CqlType};
use crate::model::error::{Error, Result};
use crate::model::rows::{Layout, Rows};

pub struct Csv {
    layout: Layout,
    has_header: bool,
}

fn write_field(
    file: &mut csv::Writer<Vec<u8>>,
    scratch: &mut Vec<u8>,
    cell: Cell<'_>,
    kind: CqlType,
) -> csv::Result<()> {
    scratch.clear();
    // The apostrophe keeps text from being run as a formula. Numbers are not text, so they stay numbers.
    let is_formula = |text: &str| text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@']);
    if matches!(cell, Cell::Text(text) if is_formula(text)) {
        scratch.push(b'\'');
    }
    write_plain(scratch, cell, kind);
    file.write_field(scratch)
}

impl Csv {
    pub fn new(layout: Layout) -> Self {
        Self { layout, has_header: false }
    }

    fn write_records(&mut self, file: &mut csv::Writer<Vec<u8>>, rows: &Rows) -> csv::Result<()> {
        let mut scratch = Vec::new();
        if !std::mem::replace(&mut self.has_header, true) {
            self.layout
                .columns()
                .try_for_each(|(name, _)| write_field(file, &mut scratch, Cell::Text(name), CqlType::Text))?;
            file.write_record(None::<&[u8]>)?;
        }
        for (part, row) in rows.iter() {
            self.layout.cells(part, row).try_for_each(|(cell, kind)| write_field(file, &mut scratch, cell, kind))?;
            file.write_record(None::<&[u8]>)?;
        }
        Ok(())
    }
}

impl Encoder for Csv {
    fn write(&mut self, rows: &Rows) -> Result<Vec<u8>> {
        let mut file = csv::Writer::from_writer(Vec::new());
        self.write_records(&mut file, rows).map_err(Error::internal)?;
        file.into_inner().map_err(Error::internal)
    }

    fn finish(&mut self) -> Result<Vec<u8>> {
        self.write(&Rows::default())
    }
}

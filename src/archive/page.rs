//! One Parquet page, as the values of a column.

use std::sync::Arc;

use bytes::Bytes;
use parquet::basic::Encoding;
use parquet::column::page::PageReader;
use parquet::column::reader::{ColumnReader, ColumnReaderImpl, get_column_reader};
use parquet::data_type::DataType;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::serialized_reader::SerializedPageReader;

use super::fault::{Fault, Result};
use crate::table::batch::Values;
use crate::table::cell::{Cell, CqlType};

/// A reader of some pages of a column, as if they were all that it has.
fn reader_of(
    column: &ColumnChunkMetaData,
    pages: Bytes,
    rows: usize,
) -> Result<SerializedPageReader<Bytes>> {
    let alone = ColumnChunkMetaData::builder(column.column_descr_ptr())
        .set_compression(column.compression())
        .set_total_compressed_size(pages.len() as i64)
        .build()?;
    Ok(SerializedPageReader::new(
        Arc::new(pages),
        &alone,
        rows,
        None,
    )?)
}

/// A column whose dictionary grew too large goes on without it.
pub fn needs_dictionary(column: &ColumnChunkMetaData, page: &Bytes) -> Result<bool> {
    let page = reader_of(column, page.clone(), 0)?.get_next_page()?;
    Ok(page.is_some_and(|page| {
        matches!(
            page.encoding(),
            Encoding::RLE_DICTIONARY | Encoding::PLAIN_DICTIONARY
        )
    }))
}

/// `pages` is one data page of this many rows, after its dictionary if it needs one.
pub fn decode(
    column: &ColumnChunkMetaData,
    pages: Bytes,
    rows: usize,
    kind: CqlType,
) -> Result<Values> {
    let reader = get_column_reader(
        column.column_descr_ptr(),
        Box::new(reader_of(column, pages, rows)?),
    );
    let values = Values::new(kind, rows);
    match (reader, &values) {
        (ColumnReader::DoubleColumnReader(reader), Values::Double(_)) => {
            fill(values, reader, rows, |value| Some(Cell::Double(*value)))
        }
        (ColumnReader::FloatColumnReader(reader), Values::Float(_)) => {
            fill(values, reader, rows, |value| Some(Cell::Float(*value)))
        }
        (ColumnReader::BoolColumnReader(reader), Values::Bool(_)) => {
            fill(values, reader, rows, |value| Some(Cell::Bool(*value)))
        }
        (ColumnReader::Int64ColumnReader(reader), Values::Int(_)) => {
            fill(values, reader, rows, |value| Some(Cell::Int(*value)))
        }
        (ColumnReader::Int32ColumnReader(reader), Values::Int(_)) => {
            fill(values, reader, rows, |value| {
                Some(Cell::Int((*value).into()))
            })
        }
        (ColumnReader::ByteArrayColumnReader(reader), Values::Text { .. }) => {
            fill(values, reader, rows, |text| {
                text.as_utf8().ok().map(Cell::Text)
            })
        }
        (ColumnReader::ByteArrayColumnReader(reader), Values::Uuid(_)) => {
            fill(values, reader, rows, |text| {
                uuid::Uuid::try_parse_ascii(text.data())
                    .ok()
                    .map(Cell::Uuid)
            })
        }
        _ => Err(Fault::damaged(format!(
            "the column {} is not of the type {kind}",
            column.column_path()
        ))),
    }
}

/// `cell_of` gives `None` for a value that the column cannot have.
fn fill<T: DataType>(
    mut values: Values,
    mut reader: ColumnReaderImpl<T>,
    rows: usize,
    cell_of: impl Fn(&T::T) -> Option<Cell<'_>>,
) -> Result<Values> {
    let (mut levels, mut present) = (Vec::with_capacity(rows), Vec::with_capacity(rows));
    reader.read_records(rows, Some(&mut levels), None, &mut present)?;
    let unsound = || Fault::damaged("a page does not have the values that it should");
    if levels.len() != rows {
        return Err(unsound());
    }
    let mut present = present.iter();
    for level in levels {
        let cell = if level == 0 {
            Some(Cell::Null)
        } else {
            present.next().and_then(&cell_of)
        };
        values.push(cell.ok_or_else(unsound)?);
    }
    Ok(values)
}

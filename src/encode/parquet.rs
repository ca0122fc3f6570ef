//! Records as Parquet, a row group at a time.

use std::sync::Arc;

use parquet::basic::{Compression, Encoding, LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::column::writer::{ColumnWriter, ColumnWriterImpl};
use parquet::data_type::{ByteArray, DataType};
use parquet::errors::Result as ParquetResult;
use parquet::file::metadata::{KeyValue, SortingColumn};
use parquet::file::properties::{WriterProperties, WriterPropertiesBuilder};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::{ColumnPath, Type};

use super::records::{Columns, Encoder, Records};
use super::text::write_plain;
use crate::answer::error::{Error, Result};
use crate::table::cell::{Cell, CqlType};

const GROUP_ROWS: usize = 100_000;
/// A page is the least that can be read of a column. This is a day of one reading a minute.
const PAGE_ROWS_OF_SORTED: usize = 1_440;
/// The dictionary of a field must be fetched with any of its pages.
const DICTIONARY_BYTES_OF_A_FIELD: usize = 16_000;

pub struct Parquet<R> {
    file: SerializedFileWriter<Vec<u8>>,
    waiting: Vec<R>,
    waiting_rows: usize,
}

/// A `decimal` or `varint` is text, since no one precision and scale would hold every value.
pub fn column_type((name, kind): &(String, CqlType)) -> ParquetResult<Arc<Type>> {
    let (physical, logical) = match kind {
        CqlType::Double => (Physical::DOUBLE, None),
        CqlType::Float => (Physical::FLOAT, None),
        CqlType::Boolean => (Physical::BOOLEAN, None),
        CqlType::Timestamp => (
            Physical::INT64,
            Some(LogicalType::timestamp(true, TimeUnit::MILLIS)),
        ),
        CqlType::Date => (Physical::INT32, Some(LogicalType::Date)),
        CqlType::Bigint | CqlType::Counter => (Physical::INT64, None),
        CqlType::Int | CqlType::Smallint | CqlType::Tinyint => (Physical::INT32, None),
        _ => (Physical::BYTE_ARRAY, Some(LogicalType::String)),
    };
    Type::primitive_type_builder(name, physical)
        .with_logical_type(logical)
        .with_repetition(Repetition::OPTIONAL)
        .build()
        .map(Arc::new)
}

fn write_values<T: DataType>(
    column: &mut ColumnWriterImpl<'_, T>,
    values: impl Iterator<Item = Option<T::T>>,
) -> ParquetResult<usize> {
    let (count, _) = values.size_hint();
    let (mut levels, mut present) = (Vec::with_capacity(count), Vec::with_capacity(count));
    for value in values {
        levels.push(i16::from(value.is_some()));
        present.extend(value);
    }
    column.write_batch(&present, Some(&levels), None)
}

fn write_cells<'a>(
    column: &mut ColumnWriter<'_>,
    cells: impl Iterator<Item = Cell<'a>>,
) -> ParquetResult<usize> {
    match column {
        ColumnWriter::DoubleColumnWriter(column) => {
            write_values(column, cells.map(Cell::printed_number))
        }
        ColumnWriter::FloatColumnWriter(column) => {
            write_values(column, cells.map(|cell| Some(cell.number()? as f32)))
        }
        ColumnWriter::BoolColumnWriter(column) => {
            write_values(column, cells.map(|cell| Some(cell.number()? != 0.0)))
        }
        ColumnWriter::Int64ColumnWriter(column) => write_values(column, cells.map(Cell::integer)),
        ColumnWriter::Int32ColumnWriter(column) => {
            write_values(column, cells.map(|cell| Some(cell.integer()? as i32)))
        }
        ColumnWriter::ByteArrayColumnWriter(column) => {
            // A label repeats from row to row, and its bytes can be shared.
            let mut last = (Cell::Null, None);
            let text = |cell: Cell<'a>| {
                if cell != last.0 {
                    let mut bytes = Vec::new();
                    write_plain(&mut bytes, cell, CqlType::Text);
                    last = (cell, (cell != Cell::Null).then(|| ByteArray::from(bytes)));
                }
                last.1.clone()
            };
            write_values(column, cells.map(text))
        }
        _ => Err(parquet::errors::ParquetError::General(
            "a column type that the schema does not use".to_owned(),
        )),
    }
}

impl<R: Records> Parquet<R> {
    pub fn new(columns: &Columns) -> Result<Self> {
        Self::open(columns, WriterProperties::builder())
    }

    /// For records that are sorted by their first columns, of which the last is a time. That is
    /// stored as its steps, which take little room when readings are regular. A few rows can be read
    /// without much else.
    pub fn sorted(columns: &Columns, sorted_by: usize) -> Result<Self> {
        let order = (0..sorted_by).map(|column| SortingColumn {
            column_idx: column as i32,
            descending: false,
            nulls_first: false,
        });
        let time = ColumnPath::from(columns[sorted_by - 1].0.as_str());
        let mut properties = WriterProperties::builder()
            .set_data_page_row_count_limit(PAGE_ROWS_OF_SORTED)
            .set_write_batch_size(PAGE_ROWS_OF_SORTED / 2)
            .set_sorting_columns(Some(order.collect()))
            .set_column_dictionary_enabled(time.clone(), false)
            .set_column_encoding(time, Encoding::DELTA_BINARY_PACKED);
        for (field, _) in &columns[sorted_by..] {
            properties = properties.set_column_dictionary_page_size_limit(
                field.as_str().into(),
                DICTIONARY_BYTES_OF_A_FIELD,
            );
        }
        Self::open(columns, properties)
    }

    fn open(columns: &Columns, properties: WriterPropertiesBuilder) -> Result<Self> {
        let open = || {
            let schema = Type::group_type_builder("rows").with_fields(
                columns
                    .iter()
                    .map(column_type)
                    .collect::<ParquetResult<_>>()?,
            );
            let properties = properties.set_compression(Compression::SNAPPY).build();
            SerializedFileWriter::new(Vec::new(), Arc::new(schema.build()?), Arc::new(properties))
        };
        Ok(Self {
            file: open().map_err(Error::internal)?,
            waiting: Vec::new(),
            waiting_rows: 0,
        })
    }

    /// Adds an entry to the metadata in the file's footer.
    pub fn note(&mut self, key: &str, value: String) {
        self.file
            .append_key_value_metadata(KeyValue::new(key.to_owned(), value));
    }

    /// Ends the row group early. Its bytes come with the next that are ready.
    pub fn end_group(&mut self) -> Result<()> {
        self.write_group().map_err(Error::internal)
    }

    fn write_group(&mut self) -> ParquetResult<()> {
        let waiting = std::mem::take(&mut self.waiting);
        if std::mem::take(&mut self.waiting_rows) == 0 {
            return Ok(());
        }
        let mut group = self.file.next_row_group()?;
        let mut index = 0;
        while let Some(mut column) = group.next_column()? {
            for records in &waiting {
                let cells = (0..records.count()).map(|record| records.cell(record, index));
                write_cells(column.untyped(), cells)?;
            }
            column.close()?;
            index += 1;
        }
        group.close()?;
        Ok(self.file.flush()?)
    }
}

impl<R: Records> Encoder<R> for Parquet<R> {
    fn write(&mut self, records: R) -> Result<Vec<u8>> {
        self.waiting_rows += records.count();
        self.waiting.push(records);
        if self.waiting_rows >= GROUP_ROWS {
            self.end_group()?;
        }
        Ok(std::mem::take(self.file.inner_mut()))
    }

    fn finish(&mut self) -> Result<Vec<u8>> {
        self.write_group()
            .and_then(|()| self.file.finish())
            .map_err(Error::internal)?;
        Ok(std::mem::take(self.file.inner_mut()))
    }
}

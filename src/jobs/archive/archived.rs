//! Reads a day's earlier file, row by row.

use std::fs::File;

use anyhow::{Context, Result, ensure};
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;
use parquet::record::reader::RowIter;
use parquet::schema::types::Type;

use crate::archive::checksums;
use crate::archive::layout::comparable;
use crate::archive::note::DayNote;
use crate::encode::parquet::column_type;
use crate::encode::records::Columns;
use crate::table::cell::{Cell, CqlType, Key};

const REMEDY: &str = "move it away, or give --replace";
/// A type for each of Parquet's that a file can have.
const FILE_TYPES: [CqlType; 8] = [
    CqlType::Double,
    CqlType::Float,
    CqlType::Boolean,
    CqlType::Timestamp,
    CqlType::Date,
    CqlType::Bigint,
    CqlType::Int,
    CqlType::Text,
];

/// What the cluster no longer has of an archived row.
#[derive(PartialEq)]
pub enum Lost {
    Row,
    /// By their columns. There may be none.
    Cells(Vec<usize>),
}

pub struct ArchivedRow {
    /// Its place in the earlier file.
    pub number: usize,
    pub lost: Lost,
    pub series: Vec<Key>,
    pub time: i64,
    /// In the order of the new file's columns.
    values: Vec<Field>,
}

impl ArchivedRow {
    pub fn cell(&self, column: usize) -> Cell<'_> {
        match &self.values[column] {
            Field::Double(value) => Cell::Double(*value),
            Field::Float(value) => Cell::Float(*value),
            Field::Bool(value) => Cell::Bool(*value),
            Field::Long(value) | Field::TimestampMillis(value) => Cell::Int(*value),
            Field::Int(value) | Field::Date(value) => Cell::Int((*value).into()),
            Field::Str(text) => Cell::Text(text),
            _ => Cell::Null,
        }
    }

    /// Whether it has the same value as another row in each column, from one on, that both fill.
    pub fn agrees_from<'a>(&self, first: usize, other: impl Fn(usize) -> Cell<'a>) -> bool {
        let mut columns = self.filled_columns().filter(|&column| column >= first);
        columns.all(|column| {
            other(column) == Cell::Null
                || comparable(other(column)) == comparable(self.cell(column))
        })
    }

    /// Takes every value that another row has, and keeps its own elsewhere.
    pub fn take_values<'a>(&mut self, other: impl Fn(usize) -> Cell<'a>) {
        for (column, value) in self.values.iter_mut().enumerate() {
            *value = match other(column) {
                Cell::Null | Cell::Blob(_) => continue,
                Cell::Double(number) => Field::Double(number),
                Cell::Float(number) => Field::Float(number),
                Cell::Bool(truth) => Field::Bool(truth),
                Cell::Int(number) => Field::Long(number),
                Cell::Text(text) | Cell::Digits(text) => Field::Str(text.to_owned()),
                Cell::Uuid(id) => Field::Str(id.to_string()),
            };
        }
    }

    /// Whether the cluster has all that it has.
    pub fn is_whole(&self) -> bool {
        self.lost == Lost::Cells(Vec::new())
    }

    pub fn filled_columns(&self) -> impl Iterator<Item = usize> {
        (0..self.values.len()).filter(|&column| self.values[column] != Field::Null)
    }
}

pub struct ArchivedRows {
    rows: RowIter<'static>,
    /// For each column of the earlier file, its place in the new one.
    places: Vec<usize>,
    width: usize,
    keys: usize,
    next: Option<ArchivedRow>,
    rows_read: usize,
    pub note: Option<DayNote>,
}

/// Where a column of the earlier file lies among `columns`, which gain it if they lack it.
fn place_of(earlier: &Type, columns: &mut Columns) -> Result<usize> {
    let name = earlier.name();
    let has_type = |kind: CqlType| {
        column_type(&(name.to_owned(), kind)).is_ok_and(|written| *written == *earlier)
    };
    let differs = || format!("the archived file has another type in the column {name:?}; {REMEDY}");
    if let Some(place) = columns.iter().position(|(other, _)| other == name) {
        ensure!(has_type(columns[place].1), differs());
        return Ok(place);
    }
    let kind = FILE_TYPES.into_iter().find(|&kind| has_type(kind));
    columns.push((name.to_owned(), kind.with_context(differs)?));
    Ok(columns.len() - 1)
}

fn unreadable() -> String {
    format!("the archived file cannot be read; {REMEDY}")
}

impl ArchivedRows {
    /// `columns` are the new file's: `keys` of them name a series, the next is the time, and the
    /// first `identifying` name a row. They gain any other column that the earlier file has.
    pub fn open(
        file: File,
        columns: &mut Columns,
        keys: usize,
        identifying: usize,
    ) -> Result<Self> {
        let footer = checksums::footer_of(&file).with_context(unreadable)?;
        checksums::check_whole(&file, &footer).with_context(unreadable)?;
        let reader = SerializedFileReader::new(file).with_context(unreadable)?;
        let earlier = reader.metadata().file_metadata().schema().get_fields();
        let places = earlier.iter().map(|column| place_of(column, columns));
        let places: Vec<usize> = places.collect::<Result<_>>()?;
        ensure!(
            places.iter().copied().take(identifying).eq(0..identifying),
            "the archived file has other keys than the table now has; {REMEDY}"
        );
        let mut rows = Self {
            rows: RowIter::from_file_into(Box::new(reader)),
            places,
            width: columns.len(),
            keys,
            next: None,
            rows_read: 0,
            note: footer.note,
        };
        rows.next = rows.read()?;
        Ok(rows)
    }

    fn read(&mut self) -> Result<Option<ArchivedRow>> {
        let Some(stored) = self.rows.next().transpose().with_context(unreadable)? else {
            return Ok(None);
        };
        let mut row = ArchivedRow {
            number: self.rows_read,
            lost: Lost::Row,
            series: Vec::new(),
            time: 0,
            values: vec![Field::Null; self.width],
        };
        self.rows_read += 1;
        for ((_, value), &place) in stored.into_columns().into_iter().zip(&self.places) {
            row.values[place] = value;
        }
        row.series = (0..self.keys)
            .map(|key| comparable(row.cell(key)))
            .collect();
        row.time = row.cell(self.keys).integer().with_context(unreadable)?;
        Ok(Some(row))
    }

    pub fn next_if(
        &mut self,
        is_wanted: impl FnOnce(&ArchivedRow) -> bool,
    ) -> Result<Option<ArchivedRow>> {
        let Some(row) = self.next.take_if(|row| is_wanted(row)) else {
            return Ok(None);
        };
        self.next = self.read()?;
        // A merge with rows out of order would write some of them twice.
        let is_sorted = |next: &ArchivedRow| (&row.series, row.time) <= (&next.series, next.time);
        ensure!(
            self.next.as_ref().is_none_or(is_sorted),
            "the archived file is not sorted by its keys and time; {REMEDY}"
        );
        Ok(Some(row))
    }
}

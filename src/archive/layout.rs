//! Where each thing lies in an archive, and how a file orders its rows and columns.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use chrono::{NaiveDate, NaiveTime};
use object_store::ObjectMeta;
use object_store::path::Path;

use super::fault::Result;
use super::link::Link;
use crate::table::Table;
use crate::table::cell::{Cell, CqlType, Key};
use crate::table::column::Field;
use crate::table::key::SeriesKey;
use crate::table::rows::Layout;
use crate::table::set::TableSet;
use crate::time::civil;

/// Readers of Hive folders pass over a name that starts with an underscore.
pub const OWN_FOLDER: &str = "_trendgate";
const FILE_NAME: &str = "rows.parquet";
/// Readers take a column of this name from the folder's name.
const PARTITION_COLUMN: &str = "day";

/// A table, and the name of its folder.
pub struct NamedTable {
    pub folder: String,
    pub table: Arc<Table>,
}

/// A built-in table whose name one of the user's has taken goes by its source.
pub fn named_tables(tables: &TableSet) -> impl Iterator<Item = NamedTable> {
    tables.served().map(|table| NamedTable {
        folder: if tables.named.iter().any(|named| Arc::ptr_eq(named, table)) {
            table.name.clone()
        } else {
            table.source.to_string()
        },
        table: table.clone(),
    })
}

/// A day of a table.
pub struct DayPlace {
    folder: String,
    day: String,
}

impl DayPlace {
    pub fn new(folder: &str, start: i64) -> Self {
        Self {
            folder: folder.to_owned(),
            day: format!("day={}", civil(start).date()),
        }
    }

    /// Where the rows are kept that lie in this day's partitions, but belong in others.
    pub fn of_misfiled_rows(&self) -> Self {
        Self {
            folder: misfiled_folder(&self.folder),
            day: self.day.clone(),
        }
    }

    pub fn path(&self) -> Path {
        self.folder
            .split('/')
            .chain([&self.day, FILE_NAME])
            .collect()
    }
}

impl fmt::Display for DayPlace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.folder, self.day)
    }
}

pub fn misfiled_folder(folder: &str) -> String {
    format!("{OWN_FOLDER}/misfiled/{folder}")
}

pub fn series_list_path(folder: &str) -> Path {
    Path::from_iter([OWN_FOLDER, "series", folder])
}

pub fn claim_path(folder: &str) -> Path {
    Path::from_iter([OWN_FOLDER, "sources", folder])
}

/// The source whose days a table's folder holds.
pub async fn claimant(link: &Link, folder: &str) -> Result<Option<String>> {
    let bytes = link.read(&claim_path(folder)).await?;
    Ok(bytes.map(|bytes| String::from_utf8_lossy(&bytes).trim().to_owned()))
}

/// Whether `trendgate archive` has ever run here.
pub async fn has_claims(link: &Link) -> Result<bool> {
    Ok(!link
        .list(&format!("{OWN_FOLDER}/sources"))
        .await?
        .is_empty())
}

/// Each day's file, by the start of the day.
pub async fn written_days(link: &Link, folder: &str) -> Result<BTreeMap<i64, ObjectMeta>> {
    let written = |object: ObjectMeta| Some((day_of(folder, &object.location)?, object));
    Ok(link
        .list(folder)
        .await?
        .into_iter()
        .filter_map(written)
        .collect())
}

/// The start of the day that a file holds. `None` if it is no day's file.
fn day_of(folder: &str, path: &Path) -> Option<i64> {
    let day = path.parts().nth(folder.split('/').count())?;
    let date: NaiveDate = day.as_ref().strip_prefix("day=")?.parse().ok()?;
    let start = date.and_time(NaiveTime::MIN).and_utc().timestamp_millis();
    (DayPlace::new(folder, start).path() == *path).then_some(start)
}

/// A file has the table's keys, its time, and then its `columns`.
pub fn file_layout(table: &Table) -> Layout {
    let fields: Vec<Field> = table.all_fields().collect();
    Layout::of(table, 0, &fields)
}

/// Their names in a file, and their types.
pub fn file_columns(layout: &Layout) -> Vec<(String, CqlType)> {
    let is_taken = |name: &str| {
        layout
            .columns()
            .any(|(other, _)| other.eq_ignore_ascii_case(name))
    };
    let named = |(name, kind): (&str, CqlType)| {
        let mut name = name.to_owned();
        if name.eq_ignore_ascii_case(PARTITION_COLUMN) {
            while is_taken(&name) {
                name.push('_');
            }
        }
        (name, kind)
    };
    layout.columns().map(named).collect()
}

/// A stand-in that is the same for a cell of the cluster and for what a file makes of it.
pub fn comparable(cell: Cell<'_>) -> Key {
    match cell {
        Cell::Uuid(id) => Key::text(&id.to_string()),
        Cell::Digits(digits) => Key::text(digits),
        _ => cell.to_key(),
    }
}

/// What a file's series are sorted by: integers as numbers, and the rest as text.
pub fn sort_key(series: &SeriesKey) -> Vec<Key> {
    series.keys.iter().map(Key::cell).map(comparable).collect()
}

//! How far `trendgate rollup` has got with a table, as rows of `rollup_checkpoints`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::hourly_rollups::parse_series;
use super::provenance;
use crate::table::Table;
use crate::table::batch::Batch;
use crate::table::cell::{Cell, CqlType};
use crate::table::derived::{Format, NamedCells, StoredColumn};
use crate::table::key::SeriesKey;
use crate::time::period::Period;
use crate::time::{ALL_TIME, TimeRange};

pub const FORMAT: Format = Format {
    name: "rollup_checkpoints",
    keys: &["source", "part"],
    bucket: ("bucket", Period::DAY),
    time: "since",
    clustering: &["series"],
    values: &[
        ("searched_at", CqlType::Timestamp),
        ("rechecked_at", CqlType::Timestamp),
        ("rolled_until", CqlType::Timestamp),
        (provenance::COLUMN, CqlType::Int),
        ("swept", CqlType::Double),
        ("extent", CqlType::Text),
    ],
    most_page_rows: None,
};

/// Every row is stored at the epoch.
pub const TIME: TimeRange = TimeRange::new(0, 1);
/// The `series` of the row that has the marks. It sorts first.
const MARKS: &str = "";
/// The `series` of a row that is there while a job marks records as held.
pub const HOLDING: &str = "holding";

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Marks {
    /// When the last sweep of all the raw rows ended.
    pub searched_at: i64,
    /// When recent rows, holes and new series were last looked at.
    pub rechecked_at: i64,
    /// Every known series is rolled up until this time.
    pub rolled_until: i64,
    /// A fingerprint of the settings.
    pub made_with: i64,
    /// The share of the next sweep that is done.
    pub swept: f64,
}

/// Where a series has something to look at. The lists ascend.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Extent {
    /// Where it may have raw rows.
    pub rows: Vec<TimeRange>,
    /// Where it has rollups.
    pub records: Vec<TimeRange>,
    /// Where it has seals.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub seals: Vec<TimeRange>,
}

pub type Extents = BTreeMap<Arc<SeriesKey>, Extent>;

#[derive(Clone)]
pub struct Checkpoint {
    pub marks: Marks,
    pub series: Extents,
}

/// Jobs for other sites of the same table keep checkpoints of their own.
pub fn key(raw: &Table, sites: &[String]) -> Arc<SeriesKey> {
    let sites: BTreeSet<&String> = sites.iter().collect();
    let part: serde_json::Value = [&raw.name].into_iter().chain(sites).cloned().collect();
    SeriesKey::of_texts([&raw.source.to_string(), &part.to_string()])
}

/// The name of a key's table, and its sites.
pub fn part_of(key: &SeriesKey) -> Option<(String, Vec<String>)> {
    let names: Vec<String> = serde_json::from_str(key.texts.get(1)?).ok()?;
    let (table, sites) = names.split_first()?;
    Some((table.clone(), sites.to_vec()))
}

/// The checkpoint in all the rows of one key. `None` if they lack their marks.
pub fn read(table: &Table, raw: &Table, batches: &[Batch]) -> Option<Checkpoint> {
    let marks = read_marks(table, batches.first()?)?;
    let mut series = Extents::new();
    for batch in batches {
        let [texts, searched_at, extents] =
            ["series", "searched_at", "extent"].map(|name| StoredColumn::named(table, batch, name));
        // A series that the last sweep did not find has no rows left.
        let current =
            (0..batch.len()).filter(|&row| searched_at.integer(row) >= Some(marks.searched_at));
        series.extend(current.filter_map(|row| {
            parse_series(raw, texts.text(row)?).zip(parse_extent(extents.text(row)?))
        }));
    }
    Some(Checkpoint { marks, series })
}

fn parse_extent(text: &str) -> Option<Extent> {
    let extent: Extent = serde_json::from_str(text).ok()?;
    let mut ranges = extent
        .rows
        .iter()
        .chain(&extent.records)
        .chain(&extent.seals);
    ranges
        .all(|&range| ALL_TIME.covers(range) && !range.is_empty())
        .then_some(extent)
}

/// The marks in the first rows of one key. A release that made no sweeps left none.
pub fn read_marks(table: &Table, batch: &Batch) -> Option<Marks> {
    let column = |name: &str| StoredColumn::named(table, batch, name);
    let time = |name: &str| {
        column(name)
            .integer(0)
            .filter(|&time| ALL_TIME.contains(time))
    };
    if column("series").text(0) != Some(MARKS) {
        return None;
    }
    Some(Marks {
        searched_at: time("searched_at")?,
        rechecked_at: time("rechecked_at")?,
        rolled_until: time("rolled_until")?,
        made_with: column(provenance::COLUMN).integer(0)?,
        swept: column("swept").double(0)?,
    })
}

/// `extent` is an `Extent` as JSON.
pub fn series_row<'a>(series: &'a str, extent: &'a str, marks: Marks) -> (i64, NamedCells<'a>) {
    let cells = vec![
        ("series", Cell::Text(series)),
        ("searched_at", Cell::Int(marks.searched_at)),
        ("extent", Cell::Text(extent)),
    ];
    (TIME.from, cells)
}

pub fn marks_row(marks: Marks) -> (i64, NamedCells<'static>) {
    let cells = vec![
        ("series", Cell::Text(MARKS)),
        ("searched_at", Cell::Int(marks.searched_at)),
        ("rechecked_at", Cell::Int(marks.rechecked_at)),
        ("rolled_until", Cell::Int(marks.rolled_until)),
        (provenance::COLUMN, Cell::Int(marks.made_with)),
        ("swept", Cell::Double(marks.swept)),
    ];
    (TIME.from, cells)
}

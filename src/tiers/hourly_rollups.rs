//! An `Hour` as a row of `hourly_rollups`.

use std::sync::Arc;

use super::provenance;
use crate::readings::Reading;
use crate::readings::hour::{Hour, MeterRun};
use crate::readings::summary::{Extremes, Summary};
use crate::table::Table;
use crate::table::batch::Batch;
use crate::table::cell::{Cell, CqlType, double_or_null};
use crate::table::derived::{Format, NamedCells, StoredColumn};
use crate::table::key::SeriesKey;
use crate::time::HOUR;
use crate::time::period::Period;

const TRACE: &str = "meter_trace";

pub const FORMAT: Format = Format {
    name: "hourly_rollups",
    keys: &["source", "series", "field"],
    bucket: ("month", Period::MONTH),
    time: "hour",
    clustering: &[],
    values: &[
        ("count", CqlType::Bigint),
        ("first_ts", CqlType::Timestamp),
        ("first", CqlType::Double),
        ("last_ts", CqlType::Timestamp),
        ("last", CqlType::Double),
        ("min_ts", CqlType::Timestamp),
        ("min", CqlType::Double),
        ("max_ts", CqlType::Timestamp),
        ("max", CqlType::Double),
        ("sum", CqlType::Double),
        ("m2", CqlType::Double),
        ("area", CqlType::Double),
        ("increase", CqlType::Double),
        ("meter_first_ts", CqlType::Timestamp),
        ("meter_first", CqlType::Double),
        ("meter_last_ts", CqlType::Timestamp),
        ("meter_last", CqlType::Double),
        ("sum_sin", CqlType::Double),
        ("sum_cos", CqlType::Double),
        ("tied_start", CqlType::Boolean),
        ("area_sin", CqlType::Double),
        ("area_cos", CqlType::Double),
        (TRACE, CqlType::Text),
        (provenance::COLUMN, CqlType::Int),
    ],
};

/// The key under which one field of a raw series is rolled up.
pub fn key(raw: &Table, series: &SeriesKey, field: &str) -> Arc<SeriesKey> {
    SeriesKey::of_texts([&raw.source.to_string(), &series_text(series), field])
}

/// A series as the column `series` spells it.
pub fn series_text(series: &SeriesKey) -> String {
    serde_json::Value::from(series.texts.clone()).to_string()
}

/// `None` if the text spells no series of the table.
pub fn parse_series(raw: &Table, text: &str) -> Option<Arc<SeriesKey>> {
    let texts: Vec<String> = serde_json::from_str(text).ok()?;
    if texts.len() != raw.keys.len() {
        return None;
    }
    let keys = raw.keys.iter().zip(&texts);
    let keys = keys.map(|(column, text)| column.kind.parse_key(text).ok());
    keys.collect::<Option<_>>().map(SeriesKey::new)
}

/// The two columns that hold a reading's time and its value.
struct ReadingColumns<'a>(StoredColumn<'a>, StoredColumn<'a>);

impl ReadingColumns<'_> {
    /// A reading outside its own hour counts as absent.
    #[inline]
    fn get(&self, row: usize, hour_start: i64) -> Option<Reading> {
        let time = self
            .0
            .integer(row)
            .filter(|time| (hour_start..hour_start + HOUR).contains(time))?;
        Some(Reading {
            time,
            value: self.1.double(row)?,
        })
    }
}

/// The hours of stored rows. A row that lacks what its count promises is left out, which leaves its
/// hour to the raw rows.
///
/// Only meter steps need the traces, and a trend is quicker without copying them.
pub fn read<'a>(
    table: &Table,
    batch: &'a Batch,
    reads_traces: bool,
) -> impl Iterator<Item = Hour> + use<'a> {
    let column = |name: &str| StoredColumn::named(table, batch, name);
    let reading = |name: &str| ReadingColumns(column(&format!("{name}_ts")), column(name));
    let [first, last, min, max] = ["first", "last", "min", "max"].map(reading);
    let [meter_first, meter_last] = ["meter_first", "meter_last"].map(reading);
    let [count, sum, m2, area] = ["count", "sum", "m2", "area"].map(column);
    let [increase, sum_sin, sum_cos, tied_start] =
        ["increase", "sum_sin", "sum_cos", "tied_start"].map(column);
    let [area_sin, area_cos, trace] = ["area_sin", "area_cos", TRACE].map(column);
    let made_with = column(provenance::COLUMN);
    batch
        .times()
        .iter()
        .enumerate()
        .filter_map(move |(row, &start)| {
            let count = count
                .integer(row)
                .filter(|&count| count >= 0 && start % HOUR == 0)?;
            if count == 0 {
                return Some(Hour {
                    start,
                    made_with: made_with.integer(row),
                    ..Hour::default()
                });
            }
            let extremes = Extremes {
                first: first.get(row, start)?,
                last: last.get(row, start)?,
                min: min.get(row, start)?,
                max: max.get(row, start)?,
            };
            let summary = Summary {
                count,
                extremes,
                sum: sum.double(row)?,
                m2: m2.double(row)?,
                direction: sum_sin.double(row).zip(sum_cos.double(row)),
            };
            let meter = extremes.has_non_zero().then(|| MeterRun {
                first: meter_first.get(row, start).unwrap_or(extremes.first),
                last: meter_last.get(row, start).unwrap_or(extremes.last),
                increase: increase.double(row),
            });
            let has_tied_start = tied_start.cell(row) == Cell::Bool(true);
            Some(Hour {
                start,
                summary,
                area: area.double(row)?,
                direction_area: area_sin.double(row).zip(area_cos.double(row)),
                meter,
                trace: trace.text(row).filter(|_| reads_traces).map(Arc::from),
                has_tied_start,
                made_with: made_with.integer(row),
            })
        })
}

/// The row of an hour. A cell that would only repeat another is left out.
pub fn row(hour: &Hour) -> (i64, NamedCells<'_>) {
    let Summary {
        count,
        extremes,
        sum,
        m2,
        direction,
    } = hour.summary;
    let mut cells = vec![
        ("count", Cell::Int(count)),
        (
            provenance::COLUMN,
            hour.made_with.map_or(Cell::Null, Cell::Int),
        ),
    ];
    if count == 0 {
        return (hour.start, cells);
    }
    let meter_first = hour
        .meter
        .map(|meter| meter.first)
        .filter(|&first| first != extremes.first);
    let meter_last = hour
        .meter
        .map(|meter| meter.last)
        .filter(|&last| last != extremes.last);
    let readings = [
        ("first_ts", "first", Some(extremes.first)),
        ("last_ts", "last", Some(extremes.last)),
        ("min_ts", "min", Some(extremes.min)),
        ("max_ts", "max", Some(extremes.max)),
        ("meter_first_ts", "meter_first", meter_first),
        ("meter_last_ts", "meter_last", meter_last),
    ];
    for (time_column, value_column, reading) in readings {
        if let Some(Reading { time, value }) = reading {
            cells.extend([
                (time_column, Cell::Int(time)),
                (value_column, Cell::Double(value)),
            ]);
        }
    }
    cells.extend([
        ("sum", Cell::Double(sum)),
        ("m2", Cell::Double(m2)),
        ("area", Cell::Double(hour.area)),
        (
            "increase",
            double_or_null(hour.meter.and_then(|meter| meter.increase)),
        ),
        ("sum_sin", double_or_null(direction.map(|sums| sums.0))),
        ("sum_cos", double_or_null(direction.map(|sums| sums.1))),
        (
            "area_sin",
            double_or_null(hour.direction_area.map(|areas| areas.0)),
        ),
        (
            "area_cos",
            double_or_null(hour.direction_area.map(|areas| areas.1)),
        ),
        (TRACE, hour.trace.as_deref().map_or(Cell::Null, Cell::Text)),
    ]);
    cells.extend(
        hour.has_tied_start
            .then_some(("tied_start", Cell::Bool(true))),
    );
    (hour.start, cells)
}

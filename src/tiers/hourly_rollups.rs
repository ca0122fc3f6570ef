//! An `Hour` as a row of `hourly_rollups`.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;

use super::pack::{from_the_first_reading, pack_left_out, unpack_left_out};
use super::provenance;
use crate::readings::Reading;
use crate::readings::hour::Hour;
use crate::readings::summary::{Extremes, Summary};
use crate::table::Table;
use crate::table::batch::Batch;
use crate::table::cell::{Cell, CqlType, double_or_null};
use crate::table::derived::{Format, NamedCells, StoredColumn, rows_of};
use crate::table::key::SeriesKey;
use crate::time::HOUR;
use crate::time::period::Period;

const TRACE: &str = "meter_trace";
const LEFT_OUT: &str = "left_out";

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
        (LEFT_OUT, CqlType::Text),
    ],
    most_page_rows: None,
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
    let meter_first = reading("meter_first");
    let [count, sum, m2, area] = ["count", "sum", "m2", "area"].map(column);
    let [increase, sum_sin, sum_cos, tied_start] =
        ["increase", "sum_sin", "sum_cos", "tied_start"].map(column);
    let [area_sin, area_cos, trace, left_out] =
        ["area_sin", "area_cos", TRACE, LEFT_OUT].map(column);
    let made_with = column(provenance::COLUMN);
    batch
        .times()
        .iter()
        .enumerate()
        .filter_map(move |(row, &start)| {
            let count = count
                .integer(row)
                .filter(|&count| count >= 0 && start % HOUR == 0)?;
            let left_out = left_out
                .text(row)
                .and_then(|text| unpack_left_out(start, &BASE64.decode(text).ok()?));
            if count == 0 {
                return Some(Hour {
                    start,
                    left_out,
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
            if !extremes.are_in_order() {
                return None;
            }
            let summary = Summary {
                count,
                extremes,
                sum: sum.double(row)?,
                m2: m2.double(row)?,
                direction: sum_sin.double(row).zip(sum_cos.double(row)),
            };
            let increase =
                from_the_first_reading(increase.double(row), meter_first.get(row, start));
            let has_tied_start = tied_start.cell(row) == Cell::Bool(true);
            Some(Hour {
                start,
                summary,
                area: area.double(row)?,
                direction_area: area_sin.double(row).zip(area_cos.double(row)),
                increase,
                left_out,
                trace: trace.text(row).filter(|_| reads_traces).map(Arc::from),
                has_tied_start,
                made_with: made_with.integer(row),
            })
        })
}

/// The rows of some hours.
pub fn rows(table: &Table, hours: &[Hour]) -> Batch {
    let encoded = |hour: &Hour| Some(BASE64.encode(pack_left_out(hour.left_out.as_ref()?)?));
    let left_out: Vec<Option<String>> = hours.iter().map(encoded).collect();
    rows_of(
        table,
        hours
            .iter()
            .zip(&left_out)
            .map(|(hour, left_out)| row(hour, left_out.as_deref())),
    )
}

fn row<'a>(hour: &'a Hour, left_out: Option<&'a str>) -> (i64, NamedCells<'a>) {
    let Summary {
        count,
        extremes,
        sum,
        m2,
        direction,
    } = hour.summary;
    let mut cells = vec![
        ("count", Cell::Int(count)),
        (LEFT_OUT, Cell::text_or_null(left_out)),
        (
            provenance::COLUMN,
            hour.made_with.map_or(Cell::Null, Cell::Int),
        ),
    ];
    if count == 0 {
        return (hour.start, cells);
    }

    let readings = [
        ("first_ts", "first", extremes.first),
        ("last_ts", "last", extremes.last),
        ("min_ts", "min", extremes.min),
        ("max_ts", "max", extremes.max),
    ];
    for (time_column, value_column, Reading { time, value }) in readings {
        cells.extend([
            (time_column, Cell::Int(time)),
            (value_column, Cell::Double(value)),
        ]);
    }
    cells.extend([
        ("sum", Cell::Double(sum)),
        ("m2", Cell::Double(m2)),
        ("area", Cell::Double(hour.area)),
        ("increase", double_or_null(hour.increase)),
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

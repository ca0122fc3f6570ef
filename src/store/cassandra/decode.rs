//! A page's bytes to cells and batches. Types are checked once a page, and a row allocates nothing.

use std::collections::{HashMap, HashSet};
use std::net::IpAddr;
use std::sync::{Arc, OnceLock};

use bigdecimal::BigDecimal;
use bigdecimal::num_bigint::BigInt;
use scylla::deserialize::row::ColumnIterator;
use scylla::frame::response::result::{CollectionType, ColumnType, NativeType};
use scylla::response::query_result::QueryRowsResult;
use uuid::Uuid;

use super::bind::DATE_OFFSET;
use super::cql::{row_columns, selectors};
use crate::answer::error::{Code, Error, Result};
use crate::table::Table;
use crate::table::batch::{Batch, Values};
use crate::table::bucket::{Bucket, BucketRule};
use crate::table::cell::{Cell, CqlType, Key};
use crate::table::column::Column;
use crate::table::key::SeriesKey;
use crate::table::latest::{LatestPoint, LatestTable};
use crate::table::nesting::{Nesting, elements};
use crate::time::{ALL_TIME, Order};

fn kind_of(column: &ColumnType<'_>) -> Option<CqlType> {
    let ColumnType::Native(native) = column else {
        return None;
    };
    Some(match native {
        NativeType::Double => CqlType::Double,
        NativeType::Float => CqlType::Float,
        NativeType::Decimal => CqlType::Decimal,
        NativeType::Varint => CqlType::Varint,
        NativeType::TinyInt => CqlType::Tinyint,
        NativeType::SmallInt => CqlType::Smallint,
        NativeType::Int => CqlType::Int,
        NativeType::BigInt => CqlType::Bigint,
        NativeType::Counter => CqlType::Counter,
        NativeType::Boolean => CqlType::Boolean,
        NativeType::Text => CqlType::Text,
        NativeType::Ascii => CqlType::Ascii,
        NativeType::Inet => CqlType::Inet,
        NativeType::Uuid => CqlType::Uuid,
        NativeType::Timeuuid => CqlType::Timeuuid,
        NativeType::Timestamp => CqlType::Timestamp,
        NativeType::Date => CqlType::Date,
        NativeType::Blob => CqlType::Blob,
        _ => return None,
    })
}

pub fn nesting_of(column: &ColumnType<'_>) -> Nesting {
    match column {
        ColumnType::UserDefinedType { definition, .. } => Nesting::Members(
            definition
                .field_types
                .iter()
                .map(|(name, inner)| (name.to_string(), nesting_of(inner)))
                .collect(),
        ),
        ColumnType::Tuple(members) => Nesting::Members(
            members
                .iter()
                .enumerate()
                .map(|(place, inner)| (place.to_string(), nesting_of(inner)))
                .collect(),
        ),
        ColumnType::Collection {
            typ: CollectionType::Map(keys, values),
            ..
        } => match kind_of(keys).filter(|&kind| kind.can_be_key() && kind != CqlType::Inet) {
            Some(keys) => Nesting::Map(keys, Box::new(nesting_of(values))),
            None => Nesting::Unreadable,
        },
        _ => kind_of(column).map_or(Nesting::Unreadable, Nesting::Value),
    }
}

fn unreadable(cause: impl std::fmt::Display) -> Error {
    Error::new(
        Code::ClusterRefused,
        "The cluster sent a page that cannot be read.",
    )
    .caused_by(cause)
}

/// The bytes of a cell, or `None` for a null.
type RawCell<'a> = Option<&'a [u8]>;

/// The cells of a page, row after row.
fn raw_cells<'a>(page: &'a QueryRowsResult, kinds: &[CqlType]) -> Result<Vec<RawCell<'a>>> {
    // Whatever holds other values can be taken as its bytes.
    let stored = page
        .column_specs()
        .iter()
        .map(|column| kind_of(column.typ()).unwrap_or(CqlType::Blob));
    if !stored.eq(kinds.iter().copied()) {
        return Err(types_have_changed());
    }
    unchecked_cells(page)
}

fn types_have_changed() -> Error {
    Error::new(
        Code::ClusterRefused,
        "The table's column types have changed since the service started.",
    )
}

/// The cells of `row_columns`, for a table of which some lie inside other columns.
fn cells_with_parts<'a>(page: &'a QueryRowsResult, table: &Table) -> Result<Vec<RawCell<'a>>> {
    let (selectors, places) = selectors(table);
    let types = Vec::from_iter(
        page.column_specs()
            .iter()
            .map(|column| nesting_of(column.typ())),
    );
    let wanted = Vec::from_iter(row_columns(table).zip(places));
    let is_as_described = |&(column, place): &(&Column, usize)| {
        let path = column.part.as_ref().map_or(&[][..], |part| &part.path);
        selectors[place].is_lifetime || types[place].kind_at(path) == Some(column.kind)
    };
    if types.len() != selectors.len() || !wanted.iter().all(is_as_described) {
        return Err(types_have_changed());
    }
    let cell = |row: &[RawCell<'a>], &(column, place): &(&Column, usize)| match &column.part {
        Some(part) if !selectors[place].is_lifetime => part.within(row[place]?),
        // Each item of a column that is not frozen has a lifetime of its own.
        Some(_) if types[place] == Nesting::Unreadable => elements(row[place]?).flatten().min(),
        _ => row[place],
    };
    let whole = unchecked_cells(page)?;
    Ok(whole
        .chunks_exact(types.len())
        .flat_map(|row| wanted.iter().map(move |wanted| cell(row, wanted)))
        .collect())
}

fn unchecked_cells(page: &QueryRowsResult) -> Result<Vec<RawCell<'_>>> {
    let mut cells = Vec::with_capacity(page.rows_num() * page.column_specs().len());
    for row in page.rows::<ColumnIterator>().map_err(unreadable)? {
        for column in row.map_err(unreadable)? {
            cells.push(
                column
                    .map_err(unreadable)?
                    .slice
                    .map(|slice| slice.as_slice()),
            );
        }
    }
    Ok(cells)
}

/// Collects what `each` makes of every row of a page.
pub fn rows<T>(
    page: &QueryRowsResult,
    kinds: impl IntoIterator<Item = CqlType>,
    mut each: impl FnMut(&mut Cells<'_>) -> T,
) -> Result<Vec<T>> {
    let kinds: Vec<CqlType> = kinds.into_iter().collect();
    let cells = raw_cells(page, &kinds)?;
    let rows = cells.chunks(kinds.len().max(1));
    Ok(rows
        .map(|row| {
            each(&mut Cells {
                unread: row.iter(),
                digits: String::new(),
            })
        })
        .collect())
}

/// The cells of one row, in turn.
pub struct Cells<'a> {
    unread: std::slice::Iter<'a, RawCell<'a>>,
    digits: String,
}

impl<'a> Cells<'a> {
    #[inline(always)]
    pub fn next_bytes(&mut self) -> RawCell<'a> {
        self.unread.next().copied().flatten()
    }

    #[inline(always)]
    pub fn next(&mut self, kind: CqlType) -> Cell<'_> {
        cell_or_null(kind, self.next_bytes(), &mut self.digits)
    }
}

#[inline(always)]
fn cell_or_null<'a>(kind: CqlType, raw: RawCell<'a>, digits: &'a mut String) -> Cell<'a> {
    let Some(bytes) = raw else { return Cell::Null };
    cell(kind, bytes, digits).unwrap_or(Cell::Null)
}

/// `None` for a value of the wrong length, as the zero-length "empty" number is.
#[inline(always)]
pub fn cell<'a>(kind: CqlType, bytes: &'a [u8], digits: &'a mut String) -> Option<Cell<'a>> {
    Some(match kind {
        CqlType::Double => Cell::Double(f64::from_be_bytes(bytes.try_into().ok()?)),
        CqlType::Float => Cell::Float(f32::from_be_bytes(bytes.try_into().ok()?)),
        CqlType::Bigint | CqlType::Counter | CqlType::Timestamp => {
            Cell::Int(i64::from_be_bytes(bytes.try_into().ok()?))
        }
        CqlType::Int => Cell::Int(i32::from_be_bytes(bytes.try_into().ok()?).into()),
        CqlType::Smallint => Cell::Int(i16::from_be_bytes(bytes.try_into().ok()?).into()),
        CqlType::Tinyint => Cell::Int(i8::from_be_bytes(bytes.try_into().ok()?).into()),
        CqlType::Date => {
            Cell::Int(i64::from(u32::from_be_bytes(bytes.try_into().ok()?)) - DATE_OFFSET)
        }
        CqlType::Boolean => Cell::Bool(*bytes.first()? != 0),
        CqlType::Uuid | CqlType::Timeuuid => Cell::Uuid(Uuid::from_slice(bytes).ok()?),
        CqlType::Text | CqlType::Ascii => Cell::Text(str::from_utf8(bytes).ok()?),
        CqlType::Inet => {
            let address = <[u8; 4]>::try_from(bytes)
                .map(IpAddr::from)
                .or_else(|_| <[u8; 16]>::try_from(bytes).map(IpAddr::from));
            *digits = address.ok()?.to_string();
            Cell::Text(digits)
        }
        CqlType::Blob => Cell::Blob(bytes),
        CqlType::Decimal | CqlType::Varint => {
            *digits = exact_digits(kind, bytes)?;
            Cell::Digits(digits)
        }
    })
}

fn exact_digits(kind: CqlType, bytes: &[u8]) -> Option<String> {
    let (scale, unscaled) = if kind == CqlType::Decimal {
        bytes.split_first_chunk()?
    } else {
        (&[0; 4], bytes)
    };
    let unscaled = (!unscaled.is_empty()).then(|| BigInt::from_signed_bytes_be(unscaled))?;
    // A zero with a negative scale would print as 000, which is not JSON.
    let scale = if unscaled.bits() == 0 {
        0
    } else {
        i32::from_be_bytes(*scale)
    };
    Some(BigDecimal::new(unscaled, scale.into()).to_string())
}

pub fn latest_points(page: &QueryRowsResult, table: &LatestTable) -> Result<Vec<LatestPoint>> {
    rows(
        page,
        [table.point.kind, table.time.kind, table.value.kind],
        |cells| {
            let point = match cells.next(table.point.kind).to_key() {
                Key::Text(name) => name,
                other => other.to_string().into(),
            };
            let time = cells
                .next(table.time.kind)
                .integer()
                .filter(|&time| ALL_TIME.contains(time));
            LatestPoint {
                point,
                time,
                value: cells.next(table.value.kind).to_scalar(),
            }
        },
    )
}

/// What a walk selects after the token: the series, the time and the bucket.
pub fn walked_columns(table: &Table) -> impl Iterator<Item = &Column> {
    let bucket = table
        .bucket
        .iter()
        .flat_map(|rule| &rule.columns)
        .map(|(column, _)| column);
    table.keys.iter().chain([&table.time]).chain(bucket)
}

/// Each partition's series, and the time of one of its rows. One that has only static cells is left
/// out.
pub fn walked_partitions(
    page: &QueryRowsResult,
    table: &Table,
    bucket_starts: &OnceLock<HashMap<Vec<Key>, i64>>,
    misfiled: &OnceLock<(Arc<SeriesKey>, i64)>,
) -> Result<Vec<(Arc<SeriesKey>, i64)>> {
    let selected = walked_columns(table).map(|column| column.kind);
    let partitions = rows(
        page,
        [CqlType::Bigint].into_iter().chain(selected),
        |cells| {
            let _token = cells.next_bytes();
            let keys = table
                .keys
                .iter()
                .map(|key| cells.next(key.kind).to_key())
                .collect();
            let series = SeriesKey::new(keys);
            let time = table
                .unit
                .to_millis(cells.next(table.time.kind))
                .filter(|&time| ALL_TIME.contains(time));
            let time = table.bucket.as_ref().map_or(time, |rule| {
                let stored: Vec<Key> = rule
                    .columns
                    .iter()
                    .map(|(column, _)| cells.next(column.kind).to_key())
                    .collect();
                if time.is_some_and(|time| rule.bucket_at(time).values == stored) {
                    return time;
                }
                if let Some(time) = time.filter(|&time| !rule.finds(time, &stored)) {
                    misfiled.get_or_init(|| (series.clone(), time));
                }
                // The row is misfiled, so its time would not lead a read to this partition.
                bucket_starts
                    .get_or_init(|| rule.likely_starts())
                    .get(&stored)
                    .copied()
                    .or(time)
            });
            time.map(|time| (series, time))
        },
    )?;
    let mut partitions: Vec<_> = partitions.into_iter().flatten().collect();
    // A partition may hold the only rows of the bucket before it.
    if let Some(rule) = table.bucket.as_ref().filter(|rule| rule.late_by > 0) {
        let before = |(series, time): &(Arc<SeriesKey>, i64)| {
            (series.clone(), rule.bucket_at(*time).range.from - 1)
        };
        partitions.extend(Vec::from_iter(partitions.iter().map(before)));
    }
    // A walk of shared partitions gives every row, and one of each series and bucket is enough.
    if table.placement.is_partition_shared {
        let mut seen = HashSet::new();
        partitions.retain(|(series, time)| {
            let bucket = table
                .bucket
                .as_ref()
                .map(|rule| rule.bucket_at(*time).range.from);
            seen.insert((series.clone(), bucket))
        });
    }
    Ok(partitions)
}

/// Inlined where `kind` is a constant, it becomes a loop with no dispatch on the type.
#[inline(always)]
fn fill<'a>(values: &mut Values, kind: CqlType, column: impl Iterator<Item = RawCell<'a>>) {
    let mut digits = String::new();
    for raw in column {
        values.push(cell_or_null(kind, raw, &mut digits));
    }
}

/// Fills a field with the first value among its sources. `rows` are their cells.
fn fill_from_sources<'a>(
    values: &mut Values,
    field: &Column,
    rows: impl Iterator<Item = &'a [RawCell<'a>]>,
) {
    let mut digits = String::new();
    for row in rows {
        let mut stored = field.sources.iter().zip(row);
        let first = if field.kind.is_text() {
            stored.find_map(|(_, &raw)| str::from_utf8(raw?).ok().map(Cell::Text))
        } else {
            stored
                .find_map(|(source, &raw)| cell(source.kind, raw?, &mut digits)?.parsed_number())
                .map(Cell::Double)
        };
        values.push(first.unwrap_or(Cell::Null));
    }
}

/// The cells without the rows that lie in the bucket of another time. A slice across buckets would
/// give those out of order, and a read of their own bucket does not find them either.
fn rightly_filed<'a>(
    cells: &[RawCell<'a>],
    width: usize,
    table: &Table,
    rule: &BucketRule,
) -> Vec<RawCell<'a>> {
    let mut digits = String::new();
    let mut current: Option<Bucket> = None;
    let mut kept = Vec::with_capacity(cells.len());
    for row in cells.chunks_exact(width) {
        let time = table
            .unit
            .to_millis(cell_or_null(table.time.kind, row[0], &mut digits));
        let Some(time) = time.filter(|&time| ALL_TIME.contains(time)) else {
            continue;
        };
        current.take_if(|bucket| !bucket.range.contains(time));
        let bucket = current.get_or_insert_with(|| rule.bucket_at(time));
        let stored = table
            .sliced_columns()
            .zip(&row[width - rule.columns.len()..]);
        let is_right = stored.zip(&bucket.values).all(|((column, &raw), value)| {
            cell_or_null(column.kind, raw, &mut digits) == value.cell()
        });
        if is_right {
            kept.extend_from_slice(row);
        }
    }
    kept
}

pub fn batch(page: &QueryRowsResult, table: &Table, order: Order) -> Result<Batch> {
    let kinds: Vec<CqlType> = row_columns(table).map(|column| column.kind).collect();
    let has_parts = row_columns(table).any(|column| column.part.is_some());
    let mut cells = if has_parts {
        cells_with_parts(page, table)?
    } else {
        raw_cells(page, &kinds)?
    };
    if let Some(rule) = &table.placement.sliced {
        cells = rightly_filed(&cells, kinds.len(), table, rule);
    }
    let mut rows = table.builder(page.rows_num());
    let column = |index: usize| cells.chunks_exact(kinds.len()).map(move |row| row[index]);
    let mut digits = String::new();
    for raw in column(0) {
        let time = table
            .unit
            .to_millis(cell_or_null(table.time.kind, raw, &mut digits));
        rows.times
            .push(time.ok_or_else(|| unreadable("a row has no time"))?);
    }
    // An exact time is a column of the batch too.
    let mut index = usize::from(!table.has_exact_time());
    for (values, field) in rows
        .columns
        .iter_mut()
        .zip(table.columns.iter().chain(&table.lifetimes))
    {
        let end = index + field.stored().len();
        match field.kind {
            _ if !field.sources.is_empty() => {
                let sources = cells.chunks_exact(kinds.len()).map(|row| &row[index..end]);
                fill_from_sources(values, field, sources);
            }
            CqlType::Double => fill(values, CqlType::Double, column(index)),
            CqlType::Float => fill(values, CqlType::Float, column(index)),
            CqlType::Bigint | CqlType::Timestamp => fill(values, CqlType::Bigint, column(index)),
            CqlType::Int => fill(values, CqlType::Int, column(index)),
            kind => fill(values, kind, column(index)),
        }
        index = end;
    }
    Ok(rows.finish(order))
}

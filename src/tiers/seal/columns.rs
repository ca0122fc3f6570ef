//! One column of a seal, compressed without loss.

use std::io::{Read, Write};

use bytes::Buf;
use flate2::Compression;
use flate2::read::DeflateDecoder;
use flate2::write::DeflateEncoder;
use uuid::Uuid;

use super::numbers::{only_integer, put_floats, put_integers, skip, take_floats, take_integers};
use crate::table::batch::{Batch, Values};
use crate::table::cell::{Cell, CqlType};

/// Which rows have a value, unless all do, and then those values.
pub fn compress(rows: &Batch, column: usize, kind: CqlType) -> Option<Vec<u8>> {
    let cells = || (0..rows.len()).map(|row| rows.cell(column, row));
    let presence = Vec::from_iter(cells().map(|cell| i64::from(cell != Cell::Null)));
    let has_nulls = presence.contains(&0);
    let mut out = vec![u8::from(has_nulls)];
    if has_nulls {
        put_integers(&mut out, &presence)?;
    }
    let (mut doubles, mut floats, mut integers) = (Vec::new(), Vec::new(), Vec::new());
    let (mut low_halves, mut text) = (Vec::new(), Vec::new());
    for cell in cells() {
        match cell {
            Cell::Null => {}
            Cell::Double(number) => doubles.push(number),
            Cell::Float(number) => floats.push(number),
            Cell::Int(number) => integers.push(number),
            Cell::Bool(truth) => integers.push(truth.into()),
            Cell::Uuid(id) => {
                let (high, low) = id.as_u64_pair();
                integers.push(high as i64);
                low_halves.push(low as i64);
            }
            Cell::Text(value) | Cell::Digits(value) => {
                integers.push(value.len() as i64);
                text.extend_from_slice(value.as_bytes());
            }
            Cell::Blob(_) => return None,
        }
    }
    match Values::new(kind, 0) {
        Values::Double(_) => put_floats(&mut out, &doubles)?,
        Values::Float(_) => put_floats(&mut out, &floats)?,
        Values::Int(_) | Values::Bool(_) => put_integers(&mut out, &integers)?,
        Values::Uuid(_) => {
            put_integers(&mut out, &integers).and(put_integers(&mut out, &low_halves))?
        }
        Values::Text { .. } => {
            put_integers(&mut out, &integers)?;
            let mut encoder = DeflateEncoder::new(&mut out, Compression::default());
            encoder
                .write_all(&text)
                .and_then(|()| encoder.finish())
                .ok()?;
        }
        Values::Blob(_) | Values::Unread => return None,
    }
    Some(out)
}

/// `None` if the bytes are not a column of this type and length, or have more than `most_text` bytes of text.
pub fn decompress(
    mut unread: &[u8],
    kind: CqlType,
    rows: usize,
    most_text: usize,
) -> Option<Values> {
    let unread = &mut unread;
    let presence = match unread.try_get_u8().ok()? {
        0 => Presence(None),
        _ => Presence(Some(take_integers(unread, rows)?)),
    };
    let count = presence.count(rows);
    Some(match Values::new(kind, 0) {
        Values::Double(_) => Values::Double(presence.spread(take_floats(unread, count)?, f64::NAN)),
        Values::Float(_) => Values::Float(presence.spread(take_floats(unread, count)?, f32::NAN)),
        Values::Int(_) => Values::Int(presence.or_null(take_integers(unread, count)?)),
        Values::Bool(_) => {
            let numbers = take_integers(unread, count)?;
            Values::Bool(presence.or_null(numbers.into_iter().map(|number| number != 0)))
        }
        Values::Uuid(_) => {
            let halves = take_integers(unread, count)?
                .into_iter()
                .zip(take_integers(unread, count)?);
            Values::Uuid(
                presence.or_null(
                    halves.map(|(high, low)| Uuid::from_u64_pair(high as u64, low as u64)),
                ),
            )
        }
        Values::Text { is_number, .. } => {
            let lengths = take_integers(unread, count)?;
            let mut text = String::new();
            DeflateDecoder::new(*unread)
                .take(most_text as u64)
                .read_to_string(&mut text)
                .ok()?;
            Values::Text {
                places: presence.or_null(places_in(&text, lengths)?),
                text,
                is_number,
            }
        }
        Values::Blob(_) | Values::Unread => return None,
    })
}

/// The value of a column of integers, if it has no other but null.
pub fn only_value(mut unread: &[u8]) -> Option<i64> {
    if unread.try_get_u8().ok()? != 0 {
        skip(&mut unread)?;
    }
    only_integer(unread)
}

/// The start and length of each of the texts that were joined.
fn places_in(text: &str, lengths: Vec<i64>) -> Option<Vec<(u32, u32)>> {
    let mut start: u32 = 0;
    let place = |length: i64| {
        let place = (start, u32::try_from(length).ok()?);
        start = start.checked_add(place.1)?;
        text.is_char_boundary(start as usize).then_some(place)
    };
    lengths.into_iter().map(place).collect()
}

/// For each row, whether it has a value. `None` if all do.
struct Presence(Option<Vec<i64>>);

impl Presence {
    fn count(&self, rows: usize) -> usize {
        self.0.as_ref().map_or(rows, |flags| {
            flags.iter().filter(|&&flag| flag != 0).count()
        })
    }

    fn spread<T: Copy>(&self, values: Vec<T>, null: T) -> Vec<T> {
        let Some(flags) = &self.0 else { return values };
        let mut values = values.into_iter();
        let of_row = |&flag: &i64| {
            if flag == 0 {
                null
            } else {
                values.next().unwrap_or(null)
            }
        };
        flags.iter().map(of_row).collect()
    }

    fn or_null<T: Copy>(&self, values: impl IntoIterator<Item = T>) -> Vec<Option<T>> {
        self.spread(values.into_iter().map(Some).collect(), None)
    }
}

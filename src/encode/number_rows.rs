//! A quicker way to write the commonest JSON rows: those whose fields are doubles and integers.
//!
//! Such a row has a known longest size. So room is made once for many rows, and each name is copied
//! at a fixed size. The text is the same as `JsonRows` writes cell by cell.

use super::text::{NUMBER_BYTES, put_double};
use crate::table::batch::Batch;
use crate::table::cell::CqlType;
use crate::table::column::Field;
use crate::table::rows::Rows;
use crate::time::rfc3339::TimeWriter;

const OPENING_BYTES: usize = 96;
const NAME_BYTES: usize = 32;
const TIME_BYTES: usize = 24;
/// The room for this many rows stays in the processor's nearest cache.
const ROWS_AT_ONCE: usize = 32;

/// A short text, padded to a fixed size.
#[derive(Clone, Copy)]
struct Phrase<const N: usize> {
    padded: [u8; N],
    len: usize,
}

impl<const N: usize> Phrase<N> {
    /// `None` if the text is too long.
    fn new(text: &[u8]) -> Option<Self> {
        let mut padded = [0; N];
        padded.get_mut(..text.len())?.copy_from_slice(text);
        Some(Self {
            padded,
            len: text.len(),
        })
    }
}

enum Numbers<'a> {
    Doubles(&'a [f64]),
    Integers(&'a [Option<i64>]),
}

impl<'a> Numbers<'a> {
    fn of(field: &Field, batch: &'a Batch) -> Option<Self> {
        match field.kind {
            _ if field.bit.is_some() => None,
            CqlType::Double => Some(Self::Doubles(batch.doubles(field.column))),
            kind if kind.is_integer() => Some(Self::Integers(batch.integers(field.column))),
            _ => None,
        }
    }

    /// A batch gives no numbers for a column of another type.
    fn len(&self) -> usize {
        match self {
            Self::Doubles(values) => values.len(),
            Self::Integers(values) => values.len(),
        }
    }
}

/// The rows of one series, ready to be written.
struct Part<'a> {
    opening: Phrase<OPENING_BYTES>,
    times: &'a [i64],
    members: Vec<(Phrase<NAME_BYTES>, Numbers<'a>)>,
}

pub struct NumberRows<'a> {
    parts: Vec<Part<'a>>,
    picks: &'a [(u32, u32)],
    row_bytes: usize,
}

impl<'a> NumberRows<'a> {
    /// `openings` has each part's text up to its time, and `names` each field's text up to its value.
    /// `None` if a field is of another type, or a text is long.
    pub fn new(
        rows: &'a Rows,
        fields: &[Field],
        openings: &[Vec<u8>],
        names: &[Vec<u8>],
    ) -> Option<Self> {
        let mut parts = Vec::with_capacity(rows.parts.len());
        for (part, opening) in rows.parts.iter().zip(openings) {
            let member = |(field, name): (&Field, &Vec<u8>)| {
                let numbers = Numbers::of(field, &part.batch)?;
                (numbers.len() == part.batch.len()).then_some((Phrase::new(name)?, numbers))
            };
            parts.push(Part {
                opening: Phrase::new(opening)?,
                times: part.batch.times(),
                members: fields
                    .iter()
                    .zip(names)
                    .map(member)
                    .collect::<Option<_>>()?,
            });
        }
        let punctuation = r#""},"#.len();
        Some(Self {
            parts,
            picks: &rows.picks,
            row_bytes: OPENING_BYTES
                + TIME_BYTES
                + fields.len() * (NAME_BYTES + NUMBER_BYTES)
                + punctuation,
        })
    }

    /// Appends the rows, with `separator` between them.
    // Inlined into a handler, the loop would keep its state in the handler's future.
    #[inline(never)]
    pub fn append(&self, out: &mut Vec<u8>, separator: u8) {
        let mut times = TimeWriter::default();
        let mut room = vec![0; ROWS_AT_ONCE.min(self.picks.len()) * self.row_bytes];
        for picks in self.picks.chunks(ROWS_AT_ONCE) {
            let mut pen = Pen {
                room: &mut room,
                used: 0,
            };
            for &(part, row) in picks {
                pen.row(&self.parts[part as usize], row as usize, &mut times);
                pen.text(&[b'}', separator]);
            }
            out.extend_from_slice(&pen.room[..pen.used]);
        }
        if !self.picks.is_empty() {
            out.pop();
        }
    }
}

/// Writes into room that is known to be enough. What lies past `used` is scratch.
struct Pen<'a> {
    room: &'a mut [u8],
    used: usize,
}

impl Pen<'_> {
    /// A row without its closing brace.
    #[inline(always)]
    fn row(&mut self, part: &Part<'_>, row: usize, times: &mut TimeWriter) {
        self.phrase(&part.opening);
        self.put(|text| {
            times.write(text, part.times[row]);
            TIME_BYTES
        });
        self.text(b"\"");
        for (name, numbers) in &part.members {
            self.phrase(name);
            match numbers {
                Numbers::Doubles(values) => self.double(values[row]),
                Numbers::Integers(values) => self.integer(values[row]),
            }
        }
    }

    #[inline(always)]
    fn double(&mut self, value: f64) {
        if value.is_finite() {
            self.put(|text| put_double(text, value));
        } else {
            self.text(b"null");
        }
    }

    #[inline(always)]
    fn integer(&mut self, value: Option<i64>) {
        match value {
            None => self.text(b"null"),
            Some(digit @ 0..=9) => self.text(&[b'0' + digit as u8]),
            Some(value) => self.text(itoa::Buffer::new().format(value).as_bytes()),
        }
    }

    #[inline(always)]
    fn phrase<const N: usize>(&mut self, phrase: &Phrase<N>) {
        self.put(|text| {
            *text = phrase.padded;
            phrase.len
        });
    }

    #[inline(always)]
    fn text(&mut self, text: &[u8]) {
        self.room[self.used..][..text.len()].copy_from_slice(text);
        self.used += text.len();
    }

    /// `write` gets the next `N` bytes, and returns how many of them are text.
    #[inline(always)]
    fn put<const N: usize>(&mut self, write: impl FnOnce(&mut [u8; N]) -> usize) {
        if let Some(text) = self.room[self.used..].first_chunk_mut() {
            self.used += write(text);
        }
    }
}

//! The first rows of a sheet, from which its separator and its header are found.

use std::io::Cursor;
use std::path::PathBuf;

use anyhow::Result;
use bytes::Bytes;

use super::records::{Record, Records};

const SEPARATORS: [u8; 4] = *b",;\t|";
/// The header must be among this many rows, and bytes.
const TOP_ROWS: usize = 200;
const TOP_BYTES: u64 = 16_000_000;

pub type Row = Vec<String>;

/// A sheet is read more than once.
#[derive(Clone)]
pub enum Origin {
    File(PathBuf),
    Text(Bytes),
}

/// The first rows, as one separator cuts them. A row that cannot be read is empty.
#[derive(Clone)]
pub struct Top {
    origin: Origin,
    separator: u8,
    pub lines: Vec<u64>,
    pub rows: Vec<Row>,
}

impl Origin {
    fn records(&self, separator: u8, most_bytes: u64) -> Result<Records> {
        match self {
            Self::File(path) => Records::open(path, separator, most_bytes),
            Self::Text(text) => Ok(Records::of(Cursor::new(text.clone()), separator)),
        }
    }

    /// The likeliest separator comes first.
    pub fn tops(&self) -> Result<Vec<Top>> {
        // A wrong separator can leave a quote open, and so make a line too long.
        let (tops, mut failures): (Vec<_>, Vec<_>) = SEPARATORS
            .into_iter()
            .map(|separator| self.top(separator))
            .partition(Result::is_ok);
        let has_columns = |top: &Top| top.rows.iter().any(|row| row.len() > 1);
        if !failures.is_empty() && !tops.iter().flatten().any(has_columns) {
            failures.remove(0)?;
        }
        tops.into_iter().collect()
    }

    fn top(&self, separator: u8) -> Result<Top> {
        let mut records = self.records(separator, TOP_BYTES)?;
        let (mut lines, mut rows) = (Vec::new(), Vec::new());
        while rows.len() < TOP_ROWS
            && let Some(Record { line, fields }) = records.next()?
        {
            lines.push(line);
            rows.push(fields.unwrap_or_default());
        }
        Ok(Top {
            origin: self.clone(),
            separator,
            lines,
            rows,
        })
    }
}

/// The top in which `header` finds the best header, and that header's row. The best has rows that
/// fit it, and then the most columns.
pub fn best_header(tops: &[Top], header: impl Fn(&Top) -> Option<usize>) -> Option<(&Top, usize)> {
    let found = tops
        .iter()
        .rev()
        .filter_map(|top| Some((top, header(top)?)));
    found.max_by_key(|&(top, at)| {
        let width = top.rows[at].len();
        (
            top.rows.get(at + 1).is_some_and(|row| row.len() >= width),
            width,
        )
    })
}

impl Top {
    /// All the rows from this one of the top on, each with exactly this number of fields.
    pub fn records_from(&self, row: usize, width: usize) -> Result<Records> {
        let records = self.origin.records(self.separator, u64::MAX)?;
        Ok(records.after(
            row.checked_sub(1).map_or(0, |above| self.lines[above]),
            width,
        ))
    }
}

pub fn filled(row: &Row) -> impl Iterator<Item = &String> {
    row.iter().filter(|field| !field.is_empty())
}

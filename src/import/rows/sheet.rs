//! A CSV file as people save it: any usual separator, a title above the header, and units below.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::cells::{TimeLook, is_number, time_look};
use super::names::names_the_time;
use super::options::LoadOptions;
use super::units::is_unit;
use crate::answer::error::quote;
use crate::import::sheet::numbers::is_no_value;
use crate::import::sheet::records::{NOT_UTF8, Record, Records, SEPARATORS};
use crate::import::words::counted;

/// The header must be among this many rows, and bytes.
const TOP_ROWS: usize = 200;
const TOP_BYTES: u64 = 16_000_000;

type Row = Vec<String>;

pub struct Sheet {
    path: PathBuf,
    separator: u8,
    header_line: u64,
    /// The header's line, or that of the last row of units.
    last_heading_line: u64,
    pub above_header: Vec<Row>,
    pub header: Row,
    pub unit_rows: Vec<Row>,
    /// The first rows of data, each with the header's number of fields.
    pub first_rows: Vec<Row>,
    /// Where the rows have a time, for a header that names none.
    pub time_column: usize,
    pub bytes: u64,
}

/// The first rows of a file, as one separator cuts them.
struct Top {
    separator: u8,
    lines: Vec<u64>,
    rows: Vec<Row>,
    /// For each row, the column of its most time-like cell.
    times: Vec<Option<(TimeLook, usize)>>,
}

fn filled(row: &Row) -> impl Iterator<Item = &String> {
    row.iter().filter(|field| !field.is_empty())
}

impl Top {
    fn read(path: &Path, separator: u8, options: &LoadOptions) -> Result<Self> {
        let mut records = Records::open(path, separator, TOP_BYTES)?;
        let mut top = Self {
            separator,
            lines: Vec::new(),
            rows: Vec::new(),
            times: Vec::new(),
        };
        while top.rows.len() < TOP_ROWS
            && let Some(Record { line, fields }) = records.next()?
        {
            let row = fields.unwrap_or_default();
            let look = |(column, cell): (usize, &String)| {
                Some((time_look(cell, options.time_format.as_deref())?, column))
            };
            top.times
                .push(row.iter().enumerate().filter_map(look).min());
            top.lines.push(line);
            top.rows.push(row);
        }
        Ok(top)
    }

    /// The first row that names a time column.
    fn header_by_name(&self, options: &LoadOptions) -> Option<usize> {
        (0..self.rows.len()).find(|&at| {
            let row = &self.rows[at];
            filled(row).count() >= 2
                && self.times[at].is_none_or(|(look, _)| look != TimeLook::Date)
                && row.iter().any(|name| names_the_time(name, options))
        })
    }

    /// The column that has the time in most rows from this one on, and those rows' width.
    fn usual_shape(&self, from: usize) -> Option<(usize, usize)> {
        let mut counts = HashMap::new();
        for at in from..self.rows.len() {
            if let Some((_, column)) = self.times[at] {
                let shape = (column, self.rows[at].len());
                let (count, last) = counts.entry(shape).or_insert((0, at));
                (*count, *last) = (*count + 1, at);
            }
        }
        let (shape, _) = counts.into_iter().max_by_key(|&(_, merit)| merit)?;
        Some(shape)
    }

    /// The row of words above the data, and above any rows of units. A title may hold times too,
    /// but no such row stands above it.
    fn header_by_place(&self) -> Option<usize> {
        let (time_column, width) = self.usual_shape(0)?;
        let has_time = |&at: &usize| self.times[at].is_some_and(|(_, found)| found == time_column);
        let header_above = |data: usize| {
            let mut at = data.checked_sub(1)?;
            while at > 0 && self.is_units_of(at, at - 1, time_column) {
                at -= 1;
            }
            let row = &self.rows[at];
            let has_words = filled(row).any(|field| !is_number(field));
            let is_wide = row.len() >= (width - 1).max(2);
            (has_words && is_wide && !has_time(&at)).then_some(at)
        };
        (0..self.rows.len()).filter(has_time).find_map(header_above)
    }

    fn is_units_of(&self, at: usize, above: usize, time_column: usize) -> bool {
        let (row, header) = (&self.rows[at], &self.rows[above]);
        let others = || {
            row.iter()
                .enumerate()
                .filter(|&(column, field)| column > time_column && !field.is_empty())
        };
        // A dash stands for no unit.
        let units = others()
            .filter(|(_, field)| is_unit(field) || is_no_value(field))
            .count();
        units > 0
            && units * 2 >= others().count()
            && self.times[above].is_none()
            && header.len() == row.len()
            && filled(header).count() >= filled(row).count().max(2)
    }

    /// Among separators that all find a header, the best has rows that fit it, and then the most
    /// columns.
    fn merit(&self, header: usize) -> (bool, usize) {
        let width = self.rows[header].len();
        (
            self.rows
                .get(header + 1)
                .is_some_and(|row| row.len() >= width),
            width,
        )
    }
}

fn no_header(tops: &[Top], first_row: &Row) -> anyhow::Error {
    let start = quote(&first_row.join(","));
    if tops
        .iter()
        .any(|top| top.usual_shape(0).is_some_and(|(_, width)| width > 1))
    {
        anyhow::anyhow!(
            "no header row stands above the rows with times; add one that names each column. The \
             file starts {start}"
        )
    } else {
        anyhow::anyhow!("it has no time column: no cell holds a date. The file starts {start}")
    }
}

impl Sheet {
    pub fn open(path: &Path, options: &LoadOptions) -> Result<Self> {
        let file = std::fs::metadata(path).context("cannot read the file")?;
        ensure!(
            file.is_file(),
            "it is not a plain file, and it has to be read more than once"
        );
        let tops = SEPARATORS
            .into_iter()
            .map(|separator| Top::read(path, separator, options))
            .collect::<Result<Vec<_>>>()?;
        let first_row = tops[0].rows.first().context("the file is empty")?;
        let best = |header: &dyn Fn(&Top) -> Option<usize>| {
            let found = tops
                .iter()
                .rev()
                .filter_map(|top| Some((top, header(top)?)));
            found.max_by_key(|(top, at)| top.merit(*at))
        };
        let Some((top, at)) =
            best(&|top| top.header_by_name(options)).or_else(|| best(&Top::header_by_place))
        else {
            ensure!(!first_row.is_empty(), NOT_UTF8);
            bail!(no_header(&tops, first_row));
        };
        Ok(Self::with_header(path, file.len(), top, at, options))
    }

    fn with_header(path: &Path, bytes: u64, top: &Top, at: usize, options: &LoadOptions) -> Self {
        let has_only_words = |&below: &usize| {
            let row = &top.rows[below];
            top.times[below].is_none()
                && !row.is_empty()
                && !filled(row).any(|field| is_number(field))
        };
        let unit_rows = (at + 1..top.rows.len()).take_while(has_only_words).count();
        let (units, below) = top.rows[at + 1..].split_at(unit_rows);
        let mut header = top.rows[at].clone();
        let is_unused = |column: usize| {
            below
                .iter()
                .all(|row| row.get(column).is_none_or(String::is_empty))
        };
        while header.last().is_some_and(String::is_empty) && is_unused(header.len() - 1) {
            header.pop();
        }
        let time_column = top.usual_shape(at + 1).map(|(column, _)| column);
        let named = header.iter().position(|name| names_the_time(name, options));
        // R writes each row's name first, and no heading for it.
        if below.first().is_some_and(|row| row.len() > header.len())
            && time_column == Some(named.unwrap_or(0) + 1)
        {
            header.insert(0, String::new());
        }
        Self {
            path: path.to_owned(),
            separator: top.separator,
            header_line: top.lines[at],
            last_heading_line: top.lines[at + unit_rows],
            above_header: top.rows[..at].to_vec(),
            unit_rows: units.to_vec(),
            first_rows: below
                .iter()
                .filter_map(|row| row.get(..header.len()))
                .map(<[String]>::to_vec)
                .collect(),
            time_column: time_column
                .filter(|&column| column < header.len())
                .unwrap_or(0),
            header,
            bytes,
        }
    }

    /// Whether a column has values in the first rows, and nearly all of them pass a test.
    pub fn mostly(&self, column: usize, passes: impl Fn(&str) -> bool) -> bool {
        let cells = || {
            self.first_rows
                .iter()
                .map(|row| &row[column])
                .filter(|cell| !cell.is_empty())
        };
        let passing = cells().filter(|cell| passes(cell)).count();
        passing > 0 && passing * 3 >= cells().count() * 2
    }

    pub fn skipped_lines(&self) -> Vec<String> {
        let mut notes = Vec::new();
        if !self.above_header.is_empty() {
            let rows = counted(self.above_header.len(), "row");
            notes.push(format!(
                "the header is on line {}; skipped {rows} above it",
                self.header_line
            ));
        }
        if let Some(first) = self.unit_rows.first() {
            let rows = counted(self.unit_rows.len(), "row");
            notes.push(format!(
                "skipped {rows} of units or labels under the header, such as {}",
                quote(&first.join(","))
            ));
        }
        notes
    }

    /// The rows of data, each with exactly the header's number of fields.
    pub fn records(&self) -> Result<Records> {
        let records = Records::open(&self.path, self.separator, u64::MAX)?;
        Ok(records.after(self.last_heading_line, self.header.len()))
    }
}

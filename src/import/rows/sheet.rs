//! A CSV file as people save it: any usual separator, a title above the header, and units below.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::cells::{TimeLook, is_number, time_look};
use super::names::{names_the_time, position};
use super::options::LoadOptions;
use super::repeated_headings;
use super::units::is_unit;
use crate::answer::error::quote;
use crate::import::sheet::numbers::is_no_value;
use crate::import::sheet::records::{NOT_UTF8, Records};
use crate::import::sheet::top::{Origin, Row, Top, best_header, filled};
use crate::import::words::counted;

pub struct Sheet {
    top: Top,
    /// The first row below the header and any rows of units.
    first_data: usize,
    /// What was found of the header, if that does not go without saying.
    header_note: Option<&'static str>,
    pub above_header: Vec<Row>,
    pub header: Row,
    pub unit_rows: Vec<Row>,
    /// The first rows of data, each with the header's number of fields.
    pub first_rows: Vec<Row>,
    /// Where the rows have a time, for a header that names none.
    pub time_column: usize,
    pub bytes: u64,
}

/// The top of a file, and where its rows have times.
struct TimedTop<'a> {
    rows: &'a [Row],
    /// For each row, the column of its most time-like cell.
    times: Vec<Option<(TimeLook, usize)>>,
}

impl<'a> TimedTop<'a> {
    fn of(top: &'a Top, options: &LoadOptions) -> Self {
        let look = |(column, cell): (usize, &String)| {
            Some((time_look(cell, options.time_format.as_deref())?, column))
        };
        let times = top
            .rows
            .iter()
            .map(|row| row.iter().enumerate().filter_map(look).min());
        Self {
            rows: &top.rows,
            times: times.collect(),
        }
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
}

fn no_header(tops: &[Top], first_row: &Row, options: &LoadOptions) -> anyhow::Error {
    let start = quote(&first_row.join(","));
    if tops.iter().any(|top| {
        TimedTop::of(top, options)
            .usual_shape(0)
            .is_some_and(|(_, width)| width > 1)
    }) {
        anyhow::anyhow!(
            "no header row stands above the rows with times; add one, or name each column of values by its \
             position, as in --column 2=NAME. The file starts {start}"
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
        let tops = Origin::File(path.to_owned()).tops()?;
        let first_row = tops[0].rows.first().context("the file is empty")?;
        let by_name = best_header(&tops, |top| {
            TimedTop::of(top, options).header_by_name(options)
        });
        let by_place = || best_header(&tops, |top| TimedTop::of(top, options).header_by_place());
        let Some((top, at)) = by_name.or_else(by_place) else {
            ensure!(!first_row.is_empty(), NOT_UTF8);
            let names_by_place = options
                .renames
                .iter()
                .any(|(from, _)| position(from).is_some());
            let bare = Self::without_header(file.len(), &tops, options).filter(|_| names_by_place);
            return bare.ok_or_else(|| no_header(&tops, first_row, options));
        };
        Ok(Self::with_header(file.len(), top, at, options))
    }

    /// Every heading is blank, until `--column` gives it one.
    fn without_header(bytes: u64, tops: &[Top], options: &LoadOptions) -> Option<Self> {
        let shaped = tops
            .iter()
            .rev()
            .filter_map(|top| Some((top, TimedTop::of(top, options).usual_shape(0)?)));
        let (top, (time_column, width)) = shaped.max_by_key(|&(_, (_, width))| width)?;
        let times = TimedTop::of(top, options).times;
        let is_data = |at: &usize| {
            top.rows[*at].len() >= width
                && times[*at].is_some_and(|(_, column)| column == time_column)
        };
        let first_data = (0..top.rows.len()).find(is_data)?;
        let rows = top.rows[first_data..]
            .iter()
            .filter_map(|row| row.get(..width));
        let note = if first_data == 0 {
            "it has no header"
        } else {
            "it has no header; skipped the rows above the first with a time"
        };
        Some(Self {
            top: top.clone(),
            first_data,
            header_note: Some(note),
            above_header: Vec::new(),
            header: vec![String::new(); width],
            unit_rows: Vec::new(),
            first_rows: rows.map(<[String]>::to_vec).collect(),
            time_column,
            bytes,
        })
    }

    /// How a message names a column.
    pub fn heading(&self, column: usize) -> String {
        match self.header[column].as_str() {
            "" => format!("column {}", column + 1),
            heading => quote(heading),
        }
    }

    fn with_header(bytes: u64, top: &Top, at: usize, options: &LoadOptions) -> Self {
        let timed = TimedTop::of(top, options);
        let has_only_words = |&below: &usize| {
            let row = &top.rows[below];
            timed.times[below].is_none()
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
        let time_column = timed.usual_shape(at + 1).map(|(column, _)| column);
        let named = header.iter().position(|name| names_the_time(name, options));
        // R writes each row's name first, and no heading for it.
        if below.first().is_some_and(|row| row.len() > header.len())
            && time_column == Some(named.unwrap_or(0) + 1)
        {
            header.insert(0, String::new());
        }
        let is_renamed = repeated_headings::tell_apart(&mut header, &top.rows[..at], units);
        Self {
            top: top.clone(),
            first_data: at + 1 + unit_rows,
            header_note: is_renamed
                .then_some("columns that share a heading are named by the rows around it"),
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
        let mut notes = Vec::from_iter(self.header_note.map(str::to_owned));
        if !self.above_header.is_empty() {
            let rows = counted(self.above_header.len(), "row");
            notes.push(format!(
                "the header is on line {}; skipped {rows} above it",
                self.top.lines[self.above_header.len()]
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
        self.top.records_from(self.first_data, self.header.len())
    }
}

//! A catalog file as its header and its rows.

use std::collections::HashSet;

use anyhow::{Context, Result, anyhow, bail, ensure};

use crate::answer::error::quote;
use crate::catalog::{Labels, label_key};
use crate::import::sheet::headings::fold;
use crate::import::sheet::numbers::is_no_value;
use crate::import::sheet::records::Record;
use crate::import::sheet::top::{Origin, Top, best_header, filled};

pub struct Sheet {
    name: String,
    header: Vec<String>,
    /// Each has its line, and the header's number of cells.
    rows: Vec<(u64, Vec<String>)>,
}

pub struct Row<'a> {
    sheet: &'a Sheet,
    line: u64,
    cells: &'a [String],
}

/// The first of the top rows that has one of the headings.
fn find_header(top: &Top, headings: &[&str]) -> Option<usize> {
    let is_heading = |cell: &String| headings.contains(&fold(cell).as_str());
    let mut headers = (0..top.rows.len()).filter(|&at| top.rows[at].iter().any(is_heading));
    let first = headers.next()?;
    // A title may be the very word of a heading.
    let is_title = filled(&top.rows[first]).count() == 1;
    Some(headers.next().filter(|_| is_title).unwrap_or(first))
}

impl Sheet {
    /// The header is the row that has one of `key_headings`.
    pub fn read(name: &str, text: &str, key_headings: &[&str]) -> Result<Self> {
        let tops = Origin::Text(text.to_owned().into())
            .tops()
            .context(name.to_owned())?;
        let Some((top, at)) = best_header(&tops, |top| find_header(top, key_headings)) else {
            bail!(
                "{name}: it has no header with a column {}",
                key_headings[0].replace("id", "_id")
            );
        };
        let mut sheet = Self {
            name: name.to_owned(),
            header: top.rows[at].clone(),
            rows: Vec::new(),
        };
        let mut records = top.records_from(at + 1, sheet.header.len())?;
        while let Some(Record { line, fields }) = records.next().context(name.to_owned())? {
            let cells = fields.map_err(|why| anyhow!("{name}, line {line}: {why}"))?;
            if !cells.iter().all(|cell| is_no_value(cell)) {
                sheet.rows.push((line, cells));
            }
        }
        sheet.check_headings()?;
        Ok(sheet)
    }

    fn check_headings(&self) -> Result<()> {
        let name = &self.name;
        let mut seen = HashSet::new();
        for (column, heading) in self.header.iter().enumerate() {
            // R and pandas number their rows in a first column with no heading.
            let is_unused =
                || column == 0 || self.rows.iter().all(|(_, cells)| cells[column].is_empty());
            ensure!(
                !heading.is_empty() || is_unused(),
                "{name}: column {} has values but no heading",
                column + 1
            );
            let is_repeated = !seen.insert(label_key(heading));
            ensure!(
                heading.is_empty() || !is_repeated,
                "{name}: two columns are named {}",
                quote(heading)
            );
        }
        Ok(())
    }

    /// The column with the first of these folded headings that the file has.
    pub fn column(&self, headings: &[&str]) -> Option<usize> {
        let find = |wanted: &&str| {
            self.header
                .iter()
                .position(|heading| fold(heading) == *wanted)
        };
        headings.iter().find_map(find)
    }

    pub fn rows(&self) -> impl Iterator<Item = Row<'_>> {
        self.rows.iter().map(|(line, cells)| Row {
            sheet: self,
            line: *line,
            cells,
        })
    }
}

impl Row<'_> {
    pub fn origin(&self) -> String {
        format!("{}, line {}", self.sheet.name, self.line)
    }

    /// `None` if the cell is empty, or the file lacks the column.
    pub fn text(&self, column: Option<usize>) -> Option<&str> {
        Some(self.cells[column?].as_str()).filter(|cell| !cell.is_empty())
    }

    /// A cell such as `n/a` counts as empty too.
    pub fn value(&self, column: Option<usize>) -> Option<&str> {
        self.text(column).filter(|text| !is_no_value(text))
    }

    pub fn parsed<T>(
        &self,
        column: Option<usize>,
        parse: impl Fn(&str) -> Result<T, String>,
    ) -> Result<Option<T>> {
        let Some((column, text)) = column.zip(self.value(column)) else {
            return Ok(None);
        };
        let heading = self.sheet.header[column].escape_debug();
        parse(text)
            .map(Some)
            .map_err(|why| anyhow!("{}: {heading} {}: {why}", self.origin(), quote(text)))
    }

    /// The filled cells of every column but these. `NA` may be a region, so only a spreadsheet's
    /// own `#N/A` counts as empty.
    pub fn labels(&self, others: &[Option<usize>]) -> Labels {
        let cells = self.sheet.header.iter().zip(self.cells).enumerate();
        cells
            .filter(|(column, (heading, cell))| {
                !others.contains(&Some(*column))
                    && !heading.is_empty()
                    && !cell.is_empty()
                    && *cell != "#N/A"
            })
            .map(|(_, (heading, cell))| (label_key(heading).into(), cell.as_str().into()))
            .collect()
    }
}

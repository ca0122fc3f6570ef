//! How a file will be read, settled before anything is written.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;

use super::columns::Columns;
use super::options::{Kind, LoadOptions};
use super::sheet::Sheet;
use super::zones::Zone;
use super::{points, repeated_hour, splits, survey};
use crate::answer::error::quote;
use crate::import::sheet::numbers::Marks;
use crate::table::set::TableSet;

pub struct Plan {
    pub sheet: Sheet,
    pub columns: Columns,
    pub marks: Marks,
    /// The lines that are in the second pass of a repeated hour.
    pub second_pass: HashSet<u64>,
}

impl Plan {
    /// Without a `kind`, the header decides. `default_site` serves a file that names none.
    pub fn new(
        path: &Path,
        kind: Option<Kind>,
        tables: &TableSet,
        options: &LoadOptions,
        default_site: Option<&str>,
    ) -> Result<Self> {
        let sheet = Sheet::open(path, options)?;
        let mut columns = Columns::of(&sheet, kind, tables, options, default_site)?;
        points::check_not_a_matrix(&sheet, &columns)?;
        let survey = survey::survey(&sheet, &mut columns, options)?;
        columns.time.check(&sheet)?;
        points::drop_labels(&mut columns, &survey)?;
        splits::settle(&sheet, &mut columns, &survey)?;
        points::check_names(&columns, &survey, &sheet.header)?;
        let second_pass = repeated_hour::lines_of_second_pass(&sheet, &columns)?;
        Ok(Self {
            sheet,
            columns,
            marks: survey.marks,
            second_pass,
        })
    }

    fn headings(&self, columns: &[usize]) -> String {
        let names: Vec<String> = columns
            .iter()
            .map(|&column| self.sheet.heading(column))
            .collect();
        names.join(", ")
    }

    /// What was decided about the file. `is_whole` adds what goes without saying.
    pub fn notes(&self, is_whole: bool) -> Vec<String> {
        let columns = &self.columns;
        let time = &columns.time;
        let mut notes = self.sheet.skipped_lines();
        if is_whole || time.columns.len() > 1 || time.has_periods {
            let periods = if time.has_periods {
                "; each period counts at its start"
            } else {
                ""
            };
            notes.push(format!("time: {}{periods}", self.headings(&time.columns)));
        }
        if is_whole || time.zone != Zone::UTC {
            notes.push(format!(
                "zone: times without an offset are in {}, {}",
                time.zone, columns.zone_source
            ));
        }
        for (source, key) in columns.keys.iter().zip(&columns.table.keys) {
            let is_inferred = columns.has_point_column() && !columns.points.is_empty();
            match &source.given {
                Some(given) if is_whole => notes.push(format!("{}: {}", key.name, quote(given))),
                None if is_whole || is_inferred => notes.push(format!(
                    "{}: from {}",
                    key.name,
                    self.headings(&source.columns)
                )),
                _ => {}
            }
        }
        if is_whole {
            for &(column, field) in &columns.fields {
                notes.push(format!(
                    "{}: from {}",
                    columns.table.columns[field].name,
                    self.headings(&[column])
                ));
            }
            if !columns.points.is_empty() {
                notes.push(format!("values: from {}", self.headings(&columns.points)));
            }
        }
        if !columns.ignored.is_empty() {
            let with_reason =
                |&(column, why): &(usize, &str)| format!("{} ({why})", self.headings(&[column]));
            let ignored: Vec<String> = columns.ignored.iter().map(with_reason).collect();
            notes.push(format!(
                "ignored columns: {}; --column FROM=TO renames one",
                ignored.join(", ")
            ));
        }
        notes
    }
}

//! One row of a file to rows of a table. A bad row gives none, and its cause.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use chrono_tz::Tz;

use super::columns::Columns;
use super::survey::Spellings;
use super::writer::Writer;
use super::{Kind, dates};
use crate::model::cell::{Cell, Key};
use crate::model::error::quote;
use crate::model::table::{Role, Series};
use crate::model::time_text::Written;

/// The last time of some series' rows, which settles a repeated hour.
#[derive(Clone, Copy)]
struct Clock {
    last: i64,
    /// Known while the rows are within a repeated hour.
    is_descending: Option<bool>,
}

pub struct RowReader<'a> {
    columns: &'a Columns,
    spellings: Spellings,
    tz: Tz,
    clocks: HashMap<Vec<Key>, Clock>,
    series: HashMap<Vec<Key>, Arc<Series>>,
    /// Device names that are no UUIDs, and their ids.
    named_devices: BTreeMap<String, Key>,
    repeated_times: usize,
    nulls: usize,
}

impl<'a> RowReader<'a> {
    pub fn new(columns: &'a Columns, spellings: Spellings, tz: Tz) -> Self {
        Self {
            columns,
            spellings,
            tz,
            clocks: HashMap::new(),
            series: HashMap::new(),
            named_devices: BTreeMap::new(),
            repeated_times: 0,
            nulls: 0,
        }
    }

    fn key(&mut self, index: usize, text: &str) -> Result<Key, String> {
        let column = &self.columns.table.keys[index];
        let refuse = |why: &str| format!("{} {}: {why}", column.name, quote(text));
        if text.is_empty() || text.contains(char::is_control) {
            return Err(refuse(if text.is_empty() { "it is empty" } else { "it has a control character" }));
        }
        column.kind.parse_key(text).or_else(|why| {
            let id = column
                .kind
                .parse_device(text)
                .ok()
                .filter(|_| self.columns.kind == Kind::Events)
                .ok_or_else(|| refuse(&why))?;
            Ok(self.named_devices.entry(text.to_owned()).or_insert(id).clone())
        })
    }

    fn cell<'b>(&self, fields: &'b [String], column: usize, field: usize) -> Result<Cell<'b>, String> {
        let (text, kind) = (&fields[column], self.columns.table.columns[field].kind);
        if kind.is_text() {
            return Ok(if text.is_empty() { Cell::Null } else { Cell::Text(text) });
        }
        self.spellings
            .marks
            .parse(text, kind)
            .map_err(|why| format!("{} {}: {why}", self.columns.names[column].escape_debug(), quote(text)))
    }

    /// In a repeated hour, rows take the first pass until their times start over, in the file's direction.
    fn settle(&mut self, keys: &[Key], written: Written) -> i64 {
        let before = self.clocks.get(keys).copied();
        let clock = match written {
            Written::Once(last) => Clock { last, is_descending: None },
            Written::Twice(early, late) => {
                self.repeated_times += 1;
                let is_same_hour = |clock: &Clock| (clock.last - early).abs() < 2 * (late - early);
                let is_descending = before.is_some_and(|clock| {
                    clock.is_descending.filter(|_| is_same_hour(&clock)).unwrap_or(clock.last > late)
                });
                let takes_late =
                    before.is_some_and(|clock| if is_descending { late < clock.last } else { early <= clock.last });
                Clock { last: if takes_late { late } else { early }, is_descending: Some(is_descending) }
            }
        };
        self.clocks.insert(keys.to_vec(), clock);
        clock.last
    }

    pub fn read(&mut self, fields: &[String], writer: &mut Writer<'_>) -> Result<(), String> {
        let columns = self.columns;
        let time_text = columns.time.iter().map(|&column| fields[column].as_str()).collect::<Vec<_>>().join(" ");
        let written = dates::parse(time_text.trim(), self.spellings.date_order, self.tz);
        let written = written
            .map_err(|why| format!("{} {}: {why}", columns.names[columns.time[0]].escape_debug(), quote(&time_text)))?;
        let mut keys = Vec::new();
        for (index, source) in columns.keys.iter().enumerate() {
            let (in_file, given) = (
                source.column.map(|column| fields[column].as_str()).filter(|text| !text.is_empty()),
                source.given.as_deref(),
            );
            if let Some((in_file, given)) = in_file.zip(given).filter(|(in_file, given)| in_file != given) {
                return Err(format!(
                    "{} is {}, but the command line says {}",
                    columns.table.keys[index].name,
                    quote(in_file),
                    quote(given)
                ));
            }
            keys.push(self.key(index, in_file.or(given).unwrap_or_default())?);
        }
        let time = self.settle(&keys, written);
        let mut cells = vec![Cell::Null; columns.table.columns.len()];
        for &(column, field) in &columns.fields {
            cells[field] = self.cell(fields, column, field)?;
        }
        let value = columns.table.role(Role::Value).filter(|_| columns.kind == Kind::Readings);
        let mut rows = Vec::new();
        match value.filter(|_| !columns.points.is_empty()) {
            None => rows.push((keys, cells)),
            Some(value) => {
                for &column in columns.points.iter().filter(|&&column| !fields[column].is_empty()) {
                    cells[value] = self.cell(fields, column, value)?;
                    rows.push((vec![keys[0].clone(), self.key(1, &columns.names[column])?], cells.clone()));
                }
            }
        }
        for (keys, cells) in rows {
            self.nulls += usize::from(value.is_some_and(|value| cells[value] == Cell::Null));
            writer.push(self.series.entry(keys).or_insert_with_key(|keys| Series::new(keys.clone())), time, cells);
        }
        Ok(())
    }

    pub fn notes(&self) -> Vec<String> {
        let mapped = self.named_devices.first_key_value().map(|(name, id)| {
            let count = self.named_devices.len();
            format!(
                "{count} device ids are not UUIDs and were mapped to name-based ones, such as {} to {id}; \
                 /v1/devices takes either",
                quote(name)
            )
        });
        let repeated = (self.repeated_times > 0).then(|| {
            format!("{} times in a repeated hour of {} were settled by file order", self.repeated_times, self.tz)
        });
        let nulls = (self.nulls > 0)
            .then(|| format!("{} readings have no finite value (empty, NA, NaN or infinite) and are null", self.nulls));
        mapped.into_iter().chain(repeated).chain(nulls).collect()
    }
}

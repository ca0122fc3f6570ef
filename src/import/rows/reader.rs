//! One row of a file to rows of a table. A bad row gives none, and its cause.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use anyhow::Result;

use super::columns::Columns;
use super::lookalikes;
use super::names::NAME_JOINT;
use super::options::Kind;
use super::plan::Plan;
use super::units::split_unit;
use crate::answer::error::quote;
use crate::import::sheet::numbers::Marks;
use crate::import::words::counted;
use crate::table::cell::{Cell, CqlType, Key};
use crate::table::column::{Column, Role};
use crate::table::key::SeriesKey;
use crate::time::text::Written;
use crate::time::{DAY, now};

/// By id.
pub type DeviceNames = BTreeMap<String, String>;

pub struct RowReader<'a> {
    columns: &'a Columns,
    marks: Marks,
    second_pass: &'a HashSet<u64>,
    series: HashMap<Vec<Key>, Arc<SeriesKey>>,
    /// The unit beside each point's values, where they have one.
    units: BTreeMap<Vec<Key>, String>,
    /// Device names that are no UUIDs, and their ids.
    named_devices: BTreeMap<String, Key>,
    repeated_times: usize,
    nulls: usize,
    rounded: usize,
    future_rows: usize,
    tomorrow: i64,
}

impl<'a> RowReader<'a> {
    pub fn new(plan: &'a Plan) -> Self {
        Self {
            columns: &plan.columns,
            marks: plan.marks,
            second_pass: &plan.second_pass,
            series: HashMap::new(),
            units: BTreeMap::new(),
            named_devices: BTreeMap::new(),
            repeated_times: 0,
            nulls: 0,
            rounded: 0,
            future_rows: 0,
            tomorrow: now() + DAY,
        }
    }

    fn key(&mut self, index: usize, text: &str) -> Result<Key, String> {
        let column = &self.columns.table.keys[index];
        let refuse = |why: &str| format!("{} {}: {why}", column.name, quote(text));
        if text.is_empty() || text.contains(char::is_control) {
            return Err(refuse(if text.is_empty() {
                "it is empty"
            } else {
                "it has a control character"
            }));
        }
        column.kind.parse_key(text).or_else(|why| {
            let id = column
                .kind
                .parse_device(text)
                .ok()
                .filter(|_| self.columns.kind == Kind::Events)
                .ok_or_else(|| refuse(&why))?;
            Ok(self
                .named_devices
                .entry(text.to_owned())
                .or_insert(id)
                .clone())
        })
    }

    fn cell<'b>(
        &mut self,
        fields: &'b [String],
        column: usize,
        field: usize,
    ) -> Result<Cell<'b>, String> {
        let text = &fields[column];
        let &Column { kind, role, .. } = &self.columns.table.columns[field];
        if kind.is_text() {
            return Ok(if text.is_empty() {
                Cell::Null
            } else {
                Cell::Text(text)
            });
        }
        let marks = self.marks;
        let number = if role == Some(Role::Value) {
            split_unit(text).0
        } else {
            text
        };
        // Receivers report these with a fraction that means nothing, and the fix is worth keeping.
        let rounded = |why: String| {
            let exact = marks
                .parse(text, CqlType::Double)
                .ok()
                .and_then(Cell::number);
            let whole = match (role, exact) {
                (Some(Role::Heading), Some(degrees @ 0.0..360.0)) => degrees.round() % 360.0,
                (Some(Role::Rpm), Some(rpm)) => rpm.round(),
                _ => return Err(why),
            };
            self.rounded += 1;
            marks.parse(&whole.to_string(), kind)
        };
        let cell = marks.parse(number, kind).or_else(rounded);
        cell.map_err(|why| {
            format!(
                "{} {}: {why}",
                self.columns.names[column].escape_debug(),
                quote(text)
            )
        })
    }

    fn time(&mut self, line: u64, fields: &[String]) -> Result<i64, String> {
        let Columns { time, names, .. } = self.columns;
        let text = time.text(fields);
        match time.read(&text) {
            Ok(Written::Once(time)) => Ok(time),
            Ok(Written::Twice(first, second)) => {
                self.repeated_times += 1;
                Ok(if self.second_pass.contains(&line) {
                    second
                } else {
                    first
                })
            }
            Err(why) => Err(format!(
                "{} {}: {why}",
                names[time.columns[0]].escape_debug(),
                quote(&text)
            )),
        }
    }

    /// A part of the series' key, on which the row and the command line have to agree.
    fn stated_key(&mut self, index: usize, fields: &[String]) -> Result<Key, String> {
        let source = &self.columns.keys[index];
        let in_file = source.text(fields);
        let Some(given) = &source.given else {
            return self.key(index, &in_file);
        };
        let key = self.key(index, given)?;
        if in_file.is_empty() || self.key(index, &in_file).as_ref() == Ok(&key) {
            return Ok(key);
        }
        let name = &self.columns.table.keys[index].name;
        Err(format!(
            "{name} is {}, but the command line says {}",
            quote(&in_file),
            quote(given)
        ))
    }

    /// The point whose values a column of a wide file holds in this row.
    fn point(&mut self, column: usize, fields: &[String]) -> Result<Key, String> {
        let columns = self.columns;
        let heading = &columns.names[column];
        match columns.keys.get(1).map(|source| source.text(fields)) {
            None => self.key(1, heading),
            Some(name) if columns.points.len() == 1 || name.is_empty() => self.key(1, &name),
            Some(name) => self.key(1, &format!("{name}{NAME_JOINT}{heading}")),
        }
    }

    /// Values in two units cannot be one series.
    fn check_unit(&mut self, keys: &[Key], text: &str) -> Result<(), String> {
        let (_, unit) = split_unit(text);
        if unit.is_empty() {
            return Ok(());
        }
        let first = self
            .units
            .entry(keys.to_vec())
            .or_insert_with(|| unit.to_owned());
        if first == unit {
            Ok(())
        } else {
            Err(format!(
                "{} is not in {}, as the point's earlier values are",
                quote(text),
                quote(first)
            ))
        }
    }

    pub fn read(
        &mut self,
        line: u64,
        fields: &[String],
        mut push: impl FnMut(&Arc<SeriesKey>, i64, Vec<Cell<'_>>),
    ) -> Result<(), String> {
        let columns = self.columns;
        let time = self.time(line, fields)?;
        let mut keys = vec![self.stated_key(0, fields)?];
        let value = columns
            .table
            .role(Role::Value)
            .filter(|_| columns.kind == Kind::Readings);
        if columns.has_point_column() && columns.points.is_empty() {
            keys.push(self.stated_key(1, fields)?);
        }
        let mut cells = vec![Cell::Null; columns.table.columns.len()];
        for &(column, field) in &columns.fields {
            cells[field] = self.cell(fields, column, field)?;
            if columns.table.columns[field].role == Some(Role::Value) {
                self.check_unit(&keys, &fields[column])?;
            }
        }
        let mut rows = Vec::new();
        match value.filter(|_| !columns.points.is_empty()) {
            None => rows.push((keys, cells)),
            Some(value) => {
                for &column in columns
                    .points
                    .iter()
                    .filter(|&&column| !fields[column].is_empty())
                {
                    cells[value] = self.cell(fields, column, value)?;
                    let keys = vec![keys[0].clone(), self.point(column, fields)?];
                    self.check_unit(&keys, &fields[column])?;
                    rows.push((keys, cells.clone()));
                }
            }
        }
        self.future_rows += usize::from(time > self.tomorrow);
        for (keys, cells) in rows {
            self.nulls += usize::from(value.is_some_and(|value| cells[value] == Cell::Null));
            push(
                self.series
                    .entry(keys)
                    .or_insert_with_key(|keys| SeriesKey::new(keys.clone())),
                time,
                cells,
            );
        }
        Ok(())
    }

    fn lookalike_notes(&self) -> impl Iterator<Item = String> {
        self.columns
            .table
            .keys
            .iter()
            .enumerate()
            .filter_map(|(index, column)| {
                if column.kind.is_text() {
                    let names = self
                        .series
                        .values()
                        .map(|series| (&series.texts[..index], series.texts[index].as_str()));
                    lookalikes::note(&column.name, names)
                } else {
                    lookalikes::note(
                        &column.name,
                        self.named_devices
                            .keys()
                            .map(|name| (&[][..], name.as_str())),
                    )
                }
            })
    }

    pub fn device_names(&self) -> DeviceNames {
        self.named_devices
            .iter()
            .map(|(name, id)| (id.to_string(), name.clone()))
            .collect()
    }

    pub fn notes(&self) -> Vec<String> {
        let mapped = self.named_devices.first_key_value().map(|(name, id)| {
            let count = counted(self.named_devices.len(), "device name");
            format!(
                "mapped {count} to name-based UUIDs, such as {} to {id}; /v1/devices takes either",
                quote(name)
            )
        });
        let counts = [
            (
                self.repeated_times,
                "time",
                "in the repeated hour of a clock change: settled by file order",
            ),
            (
                self.nulls,
                "reading",
                "with no finite value (such as empty, NA, unavailable or NaN): stored as null",
            ),
            (
                self.rounded,
                "value",
                "of heading or rpm with a fraction: rounded",
            ),
            (
                self.future_rows,
                "row",
                "in the future: loaded, but check the times",
            ),
        ];
        let counts = counts.into_iter().filter(|(count, ..)| *count > 0);
        let counts = counts.map(|(count, noun, what)| format!("{} {what}", counted(count, noun)));
        let units = self.units.values().next().map(|unit| {
            format!(
                "the values of {} have a unit, such as {}: loaded as they are, without it",
                counted(self.units.len(), "point"),
                quote(unit)
            )
        });
        mapped
            .into_iter()
            .chain(units)
            .chain(self.lookalike_notes())
            .chain(counts)
            .collect()
    }
}

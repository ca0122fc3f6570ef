//! Which of a file's columns is what.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use unicode_normalization::UnicodeNormalization;

use super::names::{
    DEVICE_NAMES, NAME_JOINT, POINT_NAMES, SITE_NAMES, TIME_NAMES, fold, named_twice, position,
};
use super::options::{Kind, LoadOptions};
use super::sheet::Sheet;
use super::stated_zone;
use super::times::{TimeReader, with_its_parts};
use crate::answer::error::quote;
use crate::import::sheet::dates::DateOrder;
use crate::table::Table;
use crate::table::cell::CqlType;
use crate::table::column::{Column, EpochUnit, Role};
use crate::table::set::TableSet;

/// Where a part of a series' key comes from: columns, a flag, or both if they agree.
#[derive(Clone, Default)]
pub struct KeySource {
    pub columns: Vec<usize>,
    pub given: Option<String>,
}

impl KeySource {
    /// Empty if the row does not have it.
    pub fn text(&self, fields: &[String]) -> String {
        let parts = self.columns.iter().map(|&column| fields[column].as_str());
        parts
            .filter(|part| !part.is_empty())
            .collect::<Vec<_>>()
            .join(NAME_JOINT)
    }
}

#[derive(Clone)]
pub struct Columns {
    pub kind: Kind,
    pub table: Arc<Table>,
    /// The header after `--column`.
    pub names: Vec<String>,
    pub is_renamed: Vec<bool>,
    pub time: TimeReader,
    /// Where the times' zone is stated.
    pub zone_source: String,
    /// In a file without a point column, only the site.
    pub keys: Vec<KeySource>,
    /// (the file's column, the table's).
    pub fields: Vec<(usize, usize)>,
    /// The columns of a wide file, each of which holds a point's values.
    pub points: Vec<usize>,
    /// Each with the reason.
    pub ignored: Vec<(usize, &'static str)>,
}

/// The header after `--column`, from which columns are claimed one by one.
struct Unclaimed {
    names: Vec<String>,
    is_free: Vec<bool>,
    is_renamed: Vec<bool>,
}

impl Unclaimed {
    fn new(header: &[String], options: &LoadOptions) -> Result<Self> {
        let mut names = header.to_vec();
        let mut is_renamed = vec![false; header.len()];
        for (from, to) in &options.renames {
            let found = header
                .iter()
                .position(|name| name == from)
                .or_else(|| header.iter().position(|name| fold(name) == fold(from)))
                .or_else(|| position(from).filter(|&index| index < header.len()));
            let index = found.with_context(|| {
                format!(
                    "--column {from}={to}: the header has no {}; it has {header:?}",
                    quote(from)
                )
            })?;
            names[index] = to.nfc().collect();
            is_renamed[index] = true;
        }
        Ok(Self {
            is_free: names.iter().map(|name| !name.is_empty()).collect(),
            names,
            is_renamed,
        })
    }

    fn free(&self) -> impl Iterator<Item = usize> {
        (0..self.names.len()).filter(|&index| self.is_free[index])
    }

    fn named(&self, name: &str) -> Vec<usize> {
        self.free()
            .filter(|&index| fold(&self.names[index]) == name)
            .collect()
    }

    /// The columns that `--column` gave one of these names or, if there are none, the one column
    /// with the first of them that any has.
    fn claim_all(&mut self, own_name: &str, aliases: &[&str]) -> Result<Vec<usize>> {
        let wanted: Vec<String> = [fold(own_name)]
            .into_iter()
            .chain(aliases.iter().map(|&alias| alias.to_owned()))
            .collect();
        let first_named = |passes: &dyn Fn(&usize) -> bool| {
            let mut found = wanted.iter().map(|name| {
                self.named(name)
                    .into_iter()
                    .filter(passes)
                    .collect::<Vec<_>>()
            });
            found.find(|found| !found.is_empty())
        };
        let renamed = first_named(&|&index| self.is_renamed[index]);
        let is_by_flag = renamed.is_some();
        let found = renamed
            .or_else(|| first_named(&|_| true))
            .unwrap_or_default();
        ensure!(
            is_by_flag || found.len() <= 1,
            named_twice(&self.names[found[0]], found[1])
        );
        found.iter().for_each(|&index| self.is_free[index] = false);
        Ok(found)
    }

    fn claim(&mut self, own_name: &str, aliases: &[&str]) -> Result<Option<usize>> {
        let found = self.claim_all(own_name, aliases)?;
        ensure!(
            found.len() <= 1,
            named_twice(&self.names[found[0]], found[1])
        );
        Ok(found.first().copied())
    }

    fn claim_key(
        &mut self,
        column: &Column,
        aliases: &[&str],
        given: Option<&str>,
        (flag, default): (&str, Option<&str>),
    ) -> Result<KeySource> {
        let columns = self.claim_all(&column.name, aliases)?;
        let given = given
            .or(default.filter(|_| columns.is_empty()))
            .map(|name| name.nfc().collect());
        ensure!(
            !columns.is_empty() || given.is_some(),
            "the file has no {0} column; give {flag} NAME, or --column HEADING={0}",
            column.name
        );
        Ok(KeySource { columns, given })
    }

    fn claim_time(&mut self, sheet: &Sheet, own_name: &str) -> Result<Vec<usize>> {
        let mut parts = self.claim_all(own_name, &TIME_NAMES)?;
        if parts.len() <= 1 {
            let found = parts.first().copied().unwrap_or(sheet.time_column);
            self.is_free[found] = false;
            let may_be_a_part = |&index: &usize| match self.names[index].as_str() {
                "" => index != found && !self.is_renamed[index],
                name => self.is_free[index] && (!self.is_renamed[index] || fold(name) == "time"),
            };
            let others: Vec<usize> = (0..self.names.len()).filter(may_be_a_part).collect();
            parts = with_its_parts(sheet, &self.names, found, &others);
            self.is_free[found] = !self.names[found].is_empty();
        }
        parts.iter().for_each(|&part| self.is_free[part] = false);
        Ok(parts)
    }
}

fn writable_table(kind: Kind, tables: &TableSet) -> Result<Arc<Table>> {
    let table = if kind == Kind::Events {
        tables.events()?
    } else {
        tables.readings()?
    };
    let is_plain = table.ties == 0
        && table.unit == EpochUnit::Ms
        && !matches!(table.time.kind, CqlType::Timeuuid | CqlType::Date);
    ensure!(
        is_plain,
        "load writes only a table that is clustered by a time in milliseconds alone, and {} is not",
        table.source
    );
    if let Some(value) = table.role(Role::Value).filter(|_| kind == Kind::Readings) {
        let value = &table.columns[value];
        ensure!(
            value.is_writable(),
            "load cannot write the type of {}",
            value.name
        );
    }
    Ok(table.clone())
}

impl Columns {
    /// What the header and the first rows say. The whole file may still show a point to be a label.
    pub fn of(
        sheet: &Sheet,
        kind: Option<Kind>,
        tables: &TableSet,
        options: &LoadOptions,
        default_site: Option<&str>,
    ) -> Result<Self> {
        let mut unclaimed = Unclaimed::new(&sheet.header, options)?;
        let has_device = options.device.is_some()
            || DEVICE_NAMES
                .iter()
                .any(|name| !unclaimed.named(name).is_empty());
        let kind = kind.unwrap_or(if has_device {
            Kind::Events
        } else {
            Kind::Readings
        });
        let table = writable_table(kind, tables)?;
        let time_columns = unclaimed.claim_time(sheet, &table.time.name)?;
        let (zone, zone_source) = stated_zone::of_file(sheet, &time_columns, options.tz)?;

        let mut keys = Vec::new();
        if kind == Kind::Events {
            keys.push(unclaimed.claim_key(
                &table.keys[0],
                &DEVICE_NAMES,
                options.device.as_deref(),
                ("--device", None),
            )?);
        } else {
            keys.push(unclaimed.claim_key(
                &table.keys[0],
                &SITE_NAMES,
                options.site.as_deref(),
                ("--site", default_site),
            )?);
            let columns = unclaimed.claim_all(&table.keys[1].name, &POINT_NAMES)?;
            keys.extend((!columns.is_empty()).then_some(KeySource {
                columns,
                given: None,
            }));
        }
        let mut fields = Vec::new();
        for (index, column) in table.fields().filter(|(_, column)| column.is_writable()) {
            if keys.len() == table.keys.len() || column.role != Some(Role::Value) {
                let aliases = column.role.map_or(&[][..], Role::usual_names);
                fields.extend(
                    unclaimed
                        .claim(&column.name, aliases)?
                        .map(|found| (found, index)),
                );
            }
        }
        let has_value = fields
            .iter()
            .any(|&(_, field)| Some(field) == table.role(Role::Value));
        let is_wide = kind == Kind::Readings && !has_value;
        let (points, unknown): (Vec<usize>, Vec<usize>) = unclaimed.free().partition(|_| is_wide);
        let is_dropped =
            |&index: &usize| unclaimed.is_renamed[index] && unclaimed.names[index].is_empty();
        let dropped = (0..sheet.header.len())
            .filter(is_dropped)
            .map(|index| (index, "--column says so"));
        // R and pandas number their rows in a first column with no heading.
        let is_nameless = |index: &usize| {
            sheet.header[*index].is_empty()
                && !unclaimed.is_renamed[*index]
                && !time_columns.contains(index)
                && sheet.mostly(*index, |_| true)
        };
        let nameless = (1..sheet.header.len())
            .filter(is_nameless)
            .map(|index| (index, "it has no heading"));
        let ignored = unknown
            .into_iter()
            .map(|index| (index, "the table has no such column"))
            .chain(dropped)
            .chain(nameless)
            .collect();

        let wanted: Vec<&str> = table
            .fields()
            .map(|(_, column)| column.name.as_str())
            .collect();
        ensure!(
            kind == Kind::Readings || !fields.is_empty(),
            "no column is one of {}; name them with --column FROM=TO",
            wanted.join(", ")
        );
        ensure!(
            !is_wide || !points.is_empty(),
            "the file has a time, but no column of values with a heading; name one by its position, as in --column 2=NAME"
        );
        let time = TimeReader {
            columns: time_columns,
            format: options.time_format.clone(),
            date_order: DateOrder::Dmy,
            zone,
            has_periods: false,
        };
        Ok(Self {
            kind,
            table,
            names: unclaimed.names,
            is_renamed: unclaimed.is_renamed,
            time,
            zone_source,
            keys,
            fields,
            points,
            ignored,
        })
    }

    pub fn has_point_column(&self) -> bool {
        self.keys.len() == 2
    }

    /// Makes a column a part of the point's name, or the device's.
    pub fn name_series_by(&mut self, column: usize) {
        self.points.retain(|&point| point != column);
        self.ignored.retain(|&(ignored, _)| ignored != column);
        self.keys
            .resize_with(self.table.keys.len(), KeySource::default);
        if let Some(key) = self.keys.last_mut() {
            key.columns.push(column);
            key.columns.sort_unstable();
        }
    }

    /// A text that is the same in the rows of one series or, in a wide file, of one set of them.
    pub fn series_text(&self, fields: &[String]) -> String {
        self.keys
            .iter()
            .map(|key| key.text(fields) + "\n")
            .collect()
    }

    pub fn ignored_names(&self) -> String {
        let names: Vec<String> = self
            .ignored
            .iter()
            .map(|&(column, _)| quote(&self.names[column]))
            .collect();
        names.join(", ")
    }
}

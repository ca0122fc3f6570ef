//! Reads `[tables.NAME]` and `[latest]`.

pub mod entries;
pub mod print;

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::time::text::parse_duration;
use anyhow::Result;
use toml::Spanned;

use self::entries::{BucketEntry, ColumnEntry, LatestEntry, Routes, SpellingEntry, TableEntry};
use super::file::File;
use super::names::{parse_name, parse_source};
use crate::import::document::Document;
use crate::table::bucket::{BucketRule, Spelling};
use crate::table::cell::CqlType;
use crate::table::column::{Column, EpochUnit, Role, Source};
use crate::table::latest::LatestTable;
use crate::table::set::TableSet;
use crate::table::{Shards, Table};
use crate::time::text::parse_zone;
use crate::time::zone::Tz;

/// Reads one section, and names the line and key of any fault in it.
struct Section<'a> {
    document: Document<'a>,
    key: String,
}

impl Section<'_> {
    fn fault<T>(&self, at: &Spanned<T>, key: &str, what: impl std::fmt::Display) -> anyhow::Error {
        self.document
            .fault(at.span(), &format!("{}.{key}", self.key), what)
    }

    fn source(&self, entry: &Spanned<String>, keyspace: &str) -> Result<(Source, Option<String>)> {
        let source = parse_source(entry.get_ref(), keyspace)
            .map_err(|why| self.fault(entry, "source", why))?;
        Ok((
            source,
            self.document
                .origin(entry.span(), &format!("{}.source", self.key)),
        ))
    }

    fn column(
        &self,
        entry: &Spanned<ColumnEntry>,
        key: &str,
        suits: impl Fn(CqlType) -> bool,
    ) -> Result<Column> {
        let ColumnEntry {
            name,
            kind,
            columns,
            numeric,
            role,
            unit,
            spelling,
            format,
            values,
        } = entry.get_ref();
        let options = [
            ("role", role.is_some(), "fields"),
            ("columns", columns.is_some(), "fields"),
            ("numeric", numeric.is_some(), "fields"),
            ("unit", unit.is_some(), "time"),
            ("spelling", spelling.is_some(), "bucket.columns"),
            ("format", format.is_some(), "bucket.columns"),
            ("values", values.is_some(), "shard"),
        ];
        if let Some((option, _, place)) = options
            .into_iter()
            .find(|&(_, is_given, place)| is_given && place != key)
        {
            return Err(self.fault(entry, key, format!("{option} belongs under {place}")));
        }
        let parses_text = *numeric == Some(true);
        let sources = match columns {
            Some(names) if names.is_empty() => {
                return Err(self.fault(entry, key, "columns is empty"));
            }
            Some(names) => &names[..],
            None if parses_text => std::slice::from_ref(name),
            None => &[],
        };
        // A number that is made from other columns is a double, whatever their types.
        let kind = match *kind {
            Some(kind) if sources.is_empty() || !kind.can_be_field() => kind,
            Some(kind) if kind.is_text() && !parses_text => CqlType::Text,
            None if sources.is_empty() => {
                return Err(self.fault(entry, key, format!("{name:?} needs a type")));
            }
            _ => CqlType::Double,
        };
        if !suits(kind) || role.is_some_and(|role| !role.suits(kind)) {
            let what = format!("{name:?} is {kind}, and that type cannot serve here");
            return Err(self.fault(entry, key, what));
        }
        Ok(Column {
            role: *role,
            origin: self
                .document
                .origin(entry.span(), &format!("{}.{key}", self.key)),
            sources: sources.iter().map(|name| Column::new(name, kind)).collect(),
            parses_text,
            ..Column::new(name, kind)
        })
    }

    fn columns(
        &self,
        entries: &[Spanned<ColumnEntry>],
        key: &str,
        suits: fn(CqlType) -> bool,
    ) -> Result<Vec<Column>> {
        entries
            .iter()
            .map(|entry| self.column(entry, key, suits))
            .collect()
    }

    fn bucket(&self, entry: &Spanned<BucketEntry>) -> Result<BucketRule> {
        let BucketEntry {
            width,
            tz,
            columns,
            late_by,
        } = entry.get_ref();
        let spelled = |entry: &Spanned<ColumnEntry>| {
            let spelling = match (entry.get_ref().spelling, &entry.get_ref().format) {
                (Some(_), Some(_)) => {
                    return Err(self.fault(
                        entry,
                        "bucket.columns",
                        "give spelling or format, not both",
                    ));
                }
                (None, Some(format)) => Spelling::Format(format.clone()),
                (None | Some(SpellingEntry::Start), None) => Spelling::Start,
                (Some(SpellingEntry::EpochSeconds), None) => Spelling::EpochSeconds,
                (Some(SpellingEntry::Index), None) => Spelling::Index,
            };
            let column = self.column(entry, "bucket.columns", |_| true)?;
            spelling
                .check(column.kind)
                .map_err(|why| self.fault(entry, "bucket.columns", why))?;
            Ok((column, spelling))
        };
        let rule = BucketRule {
            period: width
                .to_lowercase()
                .parse()
                .map_err(|why| self.fault(entry, "bucket.width", why))?,
            tz: tz
                .as_deref()
                .map_or(Ok(Tz::UTC), parse_zone)
                .map_err(|why| self.fault(entry, "bucket.tz", why))?,
            columns: columns.iter().map(spelled).collect::<Result<_>>()?,
            late_by: late_by
                .as_deref()
                .map_or(Ok(0), parse_duration)
                .map_err(|why| self.fault(entry, "bucket.late_by", why))?,
        };
        if rule.late_by > rule.period.nominal_millis() {
            return Err(self.fault(
                entry,
                "bucket.late_by",
                "it may be at most the bucket's width",
            ));
        }
        if !rule.tells_periods_apart() {
            return Err(self.fault(
                entry,
                "bucket.width",
                format!("the columns do not change from one {width} to the next"),
            ));
        }
        Ok(rule)
    }

    fn good_quality(&self, entry: &Spanned<toml::Value>) -> Result<Option<Arc<[i64]>>> {
        if entry.get_ref().as_str() == Some("any") {
            return Ok(None);
        }
        let codes: Option<BTreeSet<i64>> = entry.get_ref().clone().try_into().ok();
        let codes = codes.ok_or_else(|| {
            self.fault(
                entry,
                "good_quality",
                "use a list of codes, such as [0, 192], or \"any\"",
            )
        })?;
        Ok(Some(codes.into_iter().collect()))
    }

    fn shards(&self, entry: &Spanned<ColumnEntry>) -> Result<Shards> {
        let column = self.column(entry, "shard", CqlType::is_integer)?;
        let values: Vec<i64> = entry.get_ref().values.iter().flatten().copied().collect();
        if values.is_empty()
            || !values
                .iter()
                .all(|value| column.kind.integer_range().contains(value))
        {
            return Err(self.fault(
                entry,
                "shard",
                format!("values must list the shards, each a {}", column.kind),
            ));
        }
        Ok(Shards { column, values })
    }

    fn table(&self, name: &str, entry: &TableEntry, keyspace: &str) -> Result<Table> {
        let (source, origin) = self.source(&entry.source, keyspace)?;
        let time = self.column(&entry.time, "time", CqlType::can_be_time)?;
        let unit = entry.time.get_ref().unit.unwrap_or_default();
        if (unit != EpochUnit::Ms
            && !time.kind.is_integer()
            && (unit, time.kind) != (EpochUnit::S, CqlType::Double))
            || (unit != EpochUnit::S && time.kind == CqlType::Int)
        {
            return Err(self.fault(
                &entry.time,
                "time",
                "unit suits only a bigint, or an int or a double with unit = \"s\"",
            ));
        }
        let unit = if time.kind == CqlType::Date {
            EpochUnit::Days
        } else {
            unit
        };
        let table = Table {
            name: name.to_owned(),
            origin,
            keys: self.columns(&entry.keys, "keys", CqlType::can_be_key)?,
            bucket: entry
                .bucket
                .as_ref()
                .map(|bucket| self.bucket(bucket))
                .transpose()?,
            shards: entry
                .shard
                .as_ref()
                .map(|shard| self.shards(shard))
                .transpose()?,
            is_rolled_up: entry.rollup,
            is_sealed: entry.rollup
                || entry
                    .serves
                    .as_ref()
                    .is_some_and(|serves| matches!(serves.get_ref(), Routes::Devices)),
            good_quality: entry
                .good_quality
                .as_ref()
                .map_or(Ok(None), |codes| self.good_quality(codes))?,
            ..Table::of_rows(
                source,
                (time, unit),
                self.columns(&entry.clustering, "clustering", |_| true)?,
                self.columns(&entry.fields, "fields", CqlType::can_be_field)?,
            )
        };
        if let Some(codes) = entry
            .good_quality
            .as_ref()
            .filter(|_| table.good_quality.is_some() && table.role(Role::Quality).is_none())
        {
            return Err(self.fault(codes, "good_quality", "no field has role = \"quality\""));
        }
        let mut seen = BTreeSet::new();
        match table
            .partition_columns()
            .chain(&table.columns)
            .find(|column| !seen.insert(&column.name))
        {
            Some(twice) => Err(anyhow::anyhow!(
                "{}: {:?} is listed twice",
                twice.origin.as_deref().unwrap_or(name),
                twice.name
            )),
            None => Ok(table.clone()),
        }
    }

    fn latest(&self, entry: &LatestEntry, keyspace: &str) -> Result<LatestTable> {
        let (source, origin) = self.source(&entry.source, keyspace)?;
        Ok(LatestTable {
            source,
            origin,
            site: self.column(&entry.site, "site", CqlType::can_be_key)?,
            point: self.column(&entry.point, "point", CqlType::can_be_key)?,
            time: self.column(&entry.time, "time", |kind| kind == CqlType::Timestamp)?,
            value: self.column(&entry.value, "value", CqlType::is_numeric)?,
        })
    }
}

pub(super) fn resolve(document: Document<'_>, file: &File, keyspace: &str) -> Result<TableSet> {
    let mut tables = TableSet::default();
    for (name, entry) in &file.tables {
        let section = Section {
            document,
            key: format!("tables.{name}"),
        };
        parse_name(name).map_err(|why| document.fault(entry.span(), &section.key, why))?;
        let table = Arc::new(section.table(name, entry.get_ref(), keyspace)?);
        if let Some(serves) = &entry.get_ref().serves {
            let (routed, suits, needs) = match serves.get_ref() {
                Routes::Sites => {
                    let suits = table.keys.len() == 2 && table.role(Role::Value).is_some();
                    (
                        &mut tables.readings,
                        suits,
                        "two keys, the site and then the point, and a field with role = \"value\"",
                    )
                }
                Routes::Devices => (
                    &mut tables.events,
                    table.keys.len() == 1,
                    "one key, the device",
                ),
            };
            if !suits || routed.replace(table.clone()).is_some() {
                return Err(section.fault(
                    serves,
                    "serves",
                    format!("one table may serve these routes, and it needs {needs}"),
                ));
            }
        }
        tables.named.push(table);
    }
    let section = Section {
        document,
        key: "latest".to_owned(),
    };
    tables.latest = file
        .latest
        .as_ref()
        .map(|entry| section.latest(entry.get_ref(), keyspace))
        .transpose()?
        .map(Arc::new);
    Ok(tables)
}

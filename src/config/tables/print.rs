//! Writes the section that describes a table.

use anyhow::Result;
use serde::Serialize;

use super::entries::{ColumnEntry, SpellingEntry};
use crate::table::bucket::Spelling;
use crate::table::column::Column;
use crate::table::{Shards, Table};
use crate::time::SECOND;

impl ColumnEntry {
    fn of(column: &Column) -> Self {
        let (kind, columns) = match &column.sources[..] {
            [] => (column.kind, None),
            [only] if only.name == column.name => (only.kind, None),
            sources => (
                column.kind,
                Some(sources.iter().map(|source| source.name.clone()).collect()),
            ),
        };
        Self {
            name: column.name.clone(),
            kind: Some(kind),
            columns,
            numeric: column.parses_text.then_some(true),
            role: column.role,
            unit: None,
            spelling: None,
            format: None,
            values: None,
        }
    }

    fn inline(&self) -> Result<String> {
        let mut text = String::new();
        self.serialize(toml::ser::ValueSerializer::new(&mut text))?;
        Ok(text)
    }
}

/// The section that describes a table, with a column on each line.
pub fn table_to_toml(table: &Table) -> Result<String> {
    let list = |entries: Vec<ColumnEntry>| -> Result<String> {
        Ok(format!(
            "[\n{}]",
            entries
                .iter()
                .map(|entry| Ok(format!("  {},\n", entry.inline()?)))
                .collect::<Result<String>>()?
        ))
    };
    let plain = |columns: &[Column]| list(columns.iter().map(ColumnEntry::of).collect());
    let time = ColumnEntry {
        unit: table.time.kind.is_epoch().then_some(table.unit),
        ..ColumnEntry::of(&table.time)
    };
    let mut lines = vec![
        format!("[tables.{}]", table.name),
        format!("source = \"{}\"", table.source),
        format!("rollup = {}", table.is_rolled_up),
        format!("keys = {}", plain(&table.keys)?),
        format!("time = {}", time.inline()?),
    ];
    lines.extend(
        table
            .good_quality
            .iter()
            .map(|codes| format!("good_quality = {codes:?}")),
    );
    if let Some(Shards { column, values }) = &table.shards {
        lines.push(format!(
            "shard = {}",
            ColumnEntry {
                values: Some(values.iter().copied().collect()),
                ..ColumnEntry::of(column)
            }
            .inline()?
        ));
    }
    let clustering = &table.columns[usize::from(table.has_exact_time())..table.ties];
    if !clustering.is_empty() {
        lines.push(format!("clustering = {}", plain(clustering)?));
    }
    lines.push(format!("fields = {}", plain(&table.columns[table.ties..])?));
    if let Some(rule) = &table.bucket {
        let spelled = |(column, spelling): &(Column, Spelling)| {
            let (spelling, format) = match spelling {
                Spelling::Start => (Some(SpellingEntry::Start), None),
                Spelling::EpochSeconds => (Some(SpellingEntry::EpochSeconds), None),
                Spelling::Index => (Some(SpellingEntry::Index), None),
                Spelling::Format(format) => (None, Some(format.clone())),
            };
            ColumnEntry {
                spelling,
                format,
                ..ColumnEntry::of(column)
            }
        };
        let columns = list(rule.columns.iter().map(spelled).collect())?;
        let late_by = if rule.late_by > 0 {
            format!(", late_by = \"{}s\"", rule.late_by / SECOND)
        } else {
            String::new()
        };
        lines.push(format!(
            "bucket = {{ width = \"{}\", tz = \"{}\", columns = {columns}{late_by} }}",
            rule.period, rule.tz
        ));
    }
    Ok(lines.join("\n") + "\n")
}

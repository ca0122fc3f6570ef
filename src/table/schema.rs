//! A table as the cluster has it, and whether a description agrees with it.

use std::sync::Arc;

use super::Table;
use super::cell::CqlType;
use super::column::{Column, Source};
use super::latest::LatestTable;
use super::nesting::{Nesting, Part};

#[derive(Clone, Debug)]
pub struct SchemaColumn {
    pub name: String,
    pub type_name: String,
    /// Whether it is a clustering column in descending order.
    pub is_descending: bool,
    pub is_static: bool,
    /// For a map, a UDT or a tuple: what it holds, and whether the cluster tells its lifetime.
    pub nesting: Option<(Nesting, bool)>,
    /// For what lies within one of those.
    pub part: Option<Part>,
}

impl SchemaColumn {
    pub fn kind(&self) -> Option<CqlType> {
        CqlType::from_name(&self.type_name)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Schema {
    pub partition_key: Vec<SchemaColumn>,
    pub clustering: Vec<SchemaColumn>,
    pub others: Vec<SchemaColumn>,
}

impl Schema {
    /// A column outside the primary key, or a value inside one.
    pub fn value(&self, name: &str) -> Option<SchemaColumn> {
        let inside = |holder: &SchemaColumn| {
            let (nesting, tells_lifetime) = holder.nesting.as_ref()?;
            let (path, kind) =
                nesting.locate(name.strip_prefix(&holder.name)?.strip_prefix('.')?)?;
            let part = Part {
                column: holder.name.clone(),
                path,
                tells_lifetime: *tells_lifetime,
            };
            Some(SchemaColumn {
                name: name.to_owned(),
                type_name: kind.to_string(),
                nesting: None,
                part: Some(part),
                ..holder.clone()
            })
        };
        let whole = self.others.iter().find(|found| found.name == name).cloned();
        whole.or_else(|| self.others.iter().find_map(inside))
    }
}

/// A table of either kind.
#[derive(Clone)]
pub enum AnyTable {
    Bucketed(Arc<Table>),
    Latest(Arc<LatestTable>),
}

impl AnyTable {
    pub fn shape(&self) -> Shape<'_> {
        match self {
            Self::Bucketed(table) => table.shape(),
            Self::Latest(table) => table.shape(),
        }
    }
}

/// Where a table differs from its description.
pub struct Disagreement {
    /// It names only what the description does, so any reader of the table may be told.
    pub what: String,
    /// For operators: the config's line and key, and the columns that the table has.
    origin: Option<String>,
    found: Option<String>,
}

impl std::fmt::Display for Disagreement {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if let Some(origin) = &self.origin {
            write!(f, "{origin}: ")?;
        }
        f.write_str(&self.what)?;
        self.found
            .iter()
            .try_for_each(|found| write!(f, "; it has: {found}"))
    }
}

/// What a description expects of a table. The order within `partition_key` is free, and any of its
/// columns may be a clustering column instead.
pub struct Shape<'a> {
    pub source: &'a Source,
    pub origin: Option<&'a str>,
    partition_key: Vec<&'a Column>,
    clustering: Vec<&'a Column>,
    others: Vec<&'a Column>,
}

impl Table {
    /// The table with only those of its fields that the cluster has.
    pub fn narrowed_to(&self, schema: &Schema) -> Self {
        let exists = |field: &&Column| schema.others.iter().any(|found| found.name == field.name);
        let (ties, fields) = self.columns.split_at(self.ties);
        let columns = ties
            .iter()
            .chain(fields.iter().filter(exists))
            .cloned()
            .collect();
        Self {
            columns,
            ..self.clone()
        }
    }
    pub fn shape(&self) -> Shape<'_> {
        let later = self.columns[..self.ties]
            .iter()
            .filter(|column| column.name != self.time.name);
        Shape {
            source: &self.source,
            origin: self.origin.as_deref(),
            partition_key: self.partition_columns().collect(),
            clustering: [&self.time].into_iter().chain(later).collect(),
            others: self.fields().map(|(_, column)| column).collect(),
        }
    }
}

impl LatestTable {
    pub fn shape(&self) -> Shape<'_> {
        Shape {
            source: &self.source,
            origin: self.origin.as_deref(),
            partition_key: vec![&self.site],
            clustering: vec![&self.point],
            others: vec![&self.time, &self.value],
        }
    }
}

impl Shape<'_> {
    /// Fails with the first disagreement.
    pub fn check(&self, schema: &Schema) -> Result<(), Disagreement> {
        let source = self.source;
        let fault = |origin: Option<&str>, what: String, found: Option<String>| {
            Err(Disagreement {
                what,
                origin: origin.map(str::to_owned),
                found,
            })
        };
        let names = |columns: &[SchemaColumn]| {
            columns
                .iter()
                .map(|c| c.name.as_str())
                .collect::<Vec<_>>()
                .join(", ")
        };
        let primary_key = [&schema.partition_key[..], &schema.clustering].concat();
        let inside = self
            .others
            .iter()
            .flat_map(|column| column.stored())
            .filter_map(|column| schema.value(&column.name));
        let values = Vec::from_iter(
            schema
                .others
                .iter()
                .cloned()
                .chain(inside.filter(|found| found.part.is_some())),
        );
        let parts = [
            ("primary key", &self.partition_key, &primary_key),
            ("clustering", &self.clustering, &schema.clustering),
            ("value", &self.others, &values),
        ];
        for (part, expected, actual) in parts {
            for column in expected {
                let origin = column.origin.as_deref();
                for Column { name, .. } in column.stored() {
                    let Some(found) = actual.iter().find(|found| found.name == *name) else {
                        let what = format!("{source} has no {part} column {name:?}");
                        return fault(origin, what, Some(names(actual)));
                    };
                    if let Err(wanted) = can_feed(found, column) {
                        let found = &found.type_name;
                        let what = format!("column {name:?} of {source} is {found}, not {wanted}");
                        return fault(origin, what, None);
                    }
                }
            }
        }
        let is_described = |found: &&SchemaColumn| {
            self.partition_key
                .iter()
                .any(|column| column.name == found.name)
        };
        if let Some(extra) = schema
            .partition_key
            .iter()
            .find(|found| !is_described(found))
        {
            let what = format!(
                "partition key column {:?} of {source} is under none of keys, bucket and shards",
                extra.name
            );
            return fault(self.origin, what, None);
        }
        if !self.clustering.iter().map(|column| &column.name).eq(schema
            .clustering
            .iter()
            .filter(|found| !is_described(found))
            .map(|found| &found.name))
        {
            let what = format!(
                "keys, bucket, time and clustering must list how {source} is clustered: {}",
                names(&schema.clustering)
            );
            return fault(self.origin, what, None);
        }
        Ok(())
    }
}

/// Whether a stored column can give a column its values. The error is what it would
/// have to be.
fn can_feed(found: &SchemaColumn, column: &Column) -> Result<(), String> {
    let blob = (found.type_name == "blob").then_some(CqlType::Blob);
    let stored = found.kind().or(blob);
    let is_text = stored.is_some_and(CqlType::is_text);
    let is_numeric = stored.is_some_and(CqlType::is_numeric);
    let (suits, wanted) = if column.sources.is_empty() {
        (stored == Some(column.kind), column.kind.to_string())
    } else if column.kind.is_text() {
        (is_text && stored != Some(CqlType::Inet), "text".to_owned())
    } else {
        let wanted = "a number, or text in a field with numeric = true";
        (
            is_numeric || (is_text && column.parses_text),
            wanted.to_owned(),
        )
    };
    if suits { Ok(()) } else { Err(wanted) }
}

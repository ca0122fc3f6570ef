//! A table's columns, and some of its rows.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};

use crate::import::words::counted;
use crate::store::cassandra::{Cassandra, SampledRow};
use crate::table::cell::{CqlType, Key};
use crate::table::column::{Column, Source};
use crate::table::schema::SchemaColumn;

/// A table's columns, and some of its rows.
pub struct Sampled {
    /// The primary key, which starts with the partition key.
    pub key: Vec<Column>,
    pub partition_key_len: usize,
    pub fields: Vec<Column>,
    pub rows: Vec<SampledRow>,
}

/// The rows that agree in every key column before the time.
#[derive(Clone)]
pub struct Sample {
    pub key: Vec<Key>,
    /// Those of the first and the last.
    pub times: Vec<i64>,
    pub rows: usize,
}

fn key_columns(found: &[SchemaColumn], part: &str) -> Result<Vec<Column>> {
    let column = |found: &SchemaColumn| {
        let kind = found.kind().with_context(|| {
            format!(
                "the {part} column {:?} is {}, which trendgate cannot read",
                found.name, found.type_name
            )
        })?;
        Ok(Column::new(&found.name, kind))
    };
    found.iter().map(column).collect()
}

/// Makes a field of each value that the sample has inside a column.
fn add_parts(
    holder: &str,
    fields: &mut Vec<Column>,
    rows: &mut [SampledRow],
    say: &impl Fn(String),
) {
    const MOST_PARTS: usize = 100;
    let start = format!("{holder}.");
    let parts = rows
        .iter()
        .flat_map(|row| &row.parts)
        .filter(|(name, (kind, _))| name.starts_with(&start) && kind.can_be_field());
    let seen: BTreeMap<String, CqlType> = parts
        .map(|(name, (kind, _))| (name.clone(), *kind))
        .collect();
    if seen.is_empty() || seen.len() > MOST_PARTS {
        return say(format!(
            "warning: {holder:?} is left out, since the sample has {} in it; add those that you want as fields named {start}NAME",
            counted(seen.len(), "value")
        ));
    }
    say(format!(
        "inside: {holder:?} has {:?} in the sample; add any others as fields too",
        Vec::from_iter(seen.keys())
    ));
    for (name, kind) in seen {
        for row in rows.iter_mut() {
            row.fields
                .push(row.parts.remove(&name).and_then(|(_, text)| text));
        }
        fields.push(Column::new(&name, kind));
    }
}

impl Sampled {
    pub async fn read(
        cassandra: &Cassandra,
        source: &Source,
        say: &impl Fn(String),
    ) -> Result<Self> {
        let schema = cassandra.schema(source).await?;
        let schema = schema.with_context(|| {
            format!("the cluster has no table {source}; names are case-sensitive")
        })?;
        let partition_key = key_columns(&schema.partition_key, "partition key")?;
        let clustering = key_columns(&schema.clustering, "clustering")?;
        ensure!(
            !clustering.is_empty(),
            "{source} has no clustering column, so its rows cannot be read by a range of time"
        );
        let (mut fields, mut holders) = (Vec::new(), Vec::new());
        for column in &schema.others {
            if column.is_static {
                say(format!(
                    "note: {:?} is static, so it has no history, and is left out of trends",
                    column.name
                ));
            }
            if let Some((nesting, _)) = &column.nesting {
                holders.push((column.name.as_str(), nesting));
                continue;
            }
            match column.kind().filter(|kind| kind.can_be_field()) {
                Some(kind) => fields.push(Column::new(&column.name, kind)),
                None => say(format!(
                    "warning: {:?} is left out, since its type is {}",
                    column.name, column.type_name
                )),
            }
        }
        let partitions = cassandra
            .sample(source, &partition_key, &clustering, &fields, &holders)
            .await?;
        let count = counted(partitions.len(), "partition");
        let mut rows = partitions.concat();
        ensure!(
            !rows.is_empty(),
            "{source} has no rows to test a guess against, and no flag such as --bucket-width or \
             --shards can stand in for them; write a few, or write the config by hand"
        );
        say(format!("sample: the first and last rows of {count}"));
        for (holder, _) in holders {
            add_parts(holder, &mut fields, &mut rows, say);
        }
        Ok(Self {
            partition_key_len: partition_key.len(),
            key: [partition_key, clustering].concat(),
            fields,
            rows,
        })
    }

    pub fn columns(&self, places: &[usize]) -> Vec<Column> {
        places.iter().map(|&at| self.key[at].clone()).collect()
    }
}

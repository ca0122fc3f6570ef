//! Creates what is missing from `schema.cql`. It never drops or changes a table or a column.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use crate::config::derived::FORMATS;
use crate::store::cassandra::{Cassandra, Replication, identifier};
use crate::table::Table;
use crate::table::column::Source;
use crate::table::derived::Format;
use crate::table::set::TableSet;

const SCHEMA: &str = include_str!("../../schema.cql");
const SCHEMA_KEYSPACE: &str = "telemetry";
const SCHEMA_REPLICATION: &str = "{'class': 'NetworkTopologyStrategy', 'replication_factor': 1}";

const RUN_INIT: &str = "run `trendgate init` with a role that may";

fn is_derived(table: &str) -> bool {
    FORMATS.iter().any(|format| format.name == table)
}

pub struct Statement {
    keyspace: String,
    /// `None` for the statement that creates the keyspace.
    table: Option<String>,
    /// With its comments, and `{keyspace}` for the keyspace.
    template: String,
}

/// The statements of `schema.cql`, for these keyspaces. Either one is created with `replication`.
pub fn statements(
    keyspace: &str,
    rollup_keyspace: &str,
    replication: Option<&Replication>,
) -> Vec<Statement> {
    let replication = replication.map_or(SCHEMA_REPLICATION.to_owned(), Replication::to_string);
    let named = format!("EXISTS {SCHEMA_KEYSPACE}");
    let marked = "EXISTS {keyspace}";
    let mut statements = Vec::new();
    for paragraph in SCHEMA.trim().split("\n\n") {
        let Some((_, rest)) = paragraph.split_once(&named) else {
            continue;
        };
        let template = paragraph
            .replace(&named, marked)
            .replace(SCHEMA_REPLICATION, &replication);
        let table = rest
            .strip_prefix('.')
            .and_then(|rest| rest.split_whitespace().next());
        let homes = match table {
            None if keyspace != rollup_keyspace => vec![keyspace, rollup_keyspace],
            Some(table) if is_derived(table) => vec![rollup_keyspace],
            _ => vec![keyspace],
        };
        statements.extend(homes.into_iter().map(|home| Statement {
            keyspace: home.to_owned(),
            table: table.map(str::to_owned),
            template: template.clone(),
        }));
    }
    statements
}

impl Statement {
    fn creates(&self, format: &Format) -> bool {
        self.table.as_deref() == Some(format.name)
    }

    /// As a person would write it, with quotes only round a name that has capitals or starts oddly.
    pub fn printed(&self) -> String {
        let is_plain = self.keyspace.starts_with(|c: char| c.is_ascii_lowercase())
            && self.keyspace == self.keyspace.to_lowercase();
        self.template.replacen(
            "{keyspace}",
            &if is_plain {
                self.keyspace.clone()
            } else {
                identifier(&self.keyspace)
            },
            1,
        )
    }

    /// Returns what it is about, and whether that had to be created.
    pub async fn apply(&self, cassandra: &Cassandra) -> Result<(String, bool)> {
        let (subject, exists) = match self.table.clone() {
            None => (
                format!("keyspace {}", self.keyspace),
                cassandra.has_keyspace(&self.keyspace).await?,
            ),
            Some(table) => {
                let source = Source {
                    keyspace: self.keyspace.clone(),
                    table,
                };
                let remedy = "name another with --rollup-keyspace, or run `trendgate init`";
                ensure!(
                    cassandra.has_keyspace(&self.keyspace).await?,
                    "the keyspace of {source} does not exist; {remedy}"
                );
                (
                    format!("table {source}"),
                    cassandra.schema(&source).await?.is_some(),
                )
            }
        };
        if !exists {
            cassandra
                .change_schema(&self.template.replacen(
                    "{keyspace}",
                    &identifier(&self.keyspace),
                    1,
                ))
                .await?;
        }
        Ok((subject, !exists))
    }
}

/// Gives the derived tables of an earlier release the columns that they lack.
pub async fn add_derived_columns(
    cassandra: &Cassandra,
    tables: impl Iterator<Item = &Arc<Table>>,
) -> Result<()> {
    for table in tables {
        let Some(schema) = cassandra.schema(&table.source).await? else {
            continue;
        };
        let stored = table.narrowed_to(&schema);
        for column in table
            .columns
            .iter()
            .filter(|column| stored.column(&column.name).is_none())
        {
            let subject = format!("the column {} to {}", column.name, table.source);
            let added = cassandra.add_column(&table.source, column).await;
            added.with_context(|| format!("cannot add {subject}; {RUN_INIT}"))?;
            eprintln!("added {subject}");
        }
    }
    Ok(())
}

/// Creates those of these derived tables that are missing, and brings the rest up to date.
pub async fn migrate(
    cassandra: &Cassandra,
    described: &TableSet,
    formats: &[&Format],
) -> Result<()> {
    for format in formats {
        let table = described
            .derived(format)
            .context("the config describes every derived table")?;
        let keyspace = &table.source.keyspace;
        for statement in statements(keyspace, keyspace, None)
            .iter()
            .filter(|statement| statement.creates(format))
        {
            let cannot = || format!("cannot create the table {}; {RUN_INIT}", table.source);
            if let (subject, true) = statement.apply(cassandra).await.with_context(cannot)? {
                eprintln!("created {subject}");
            }
        }
        add_derived_columns(cassandra, [table].into_iter()).await?;
    }
    Ok(())
}

//! Which of the described tables a cluster has, and whether they are as described.

use std::sync::Arc;

use anyhow::anyhow;

use super::connect::{Cassandra, ConnectError};
use crate::answer::error::{Code, Error};
use crate::table::schema::{Schema, Shape};
use crate::table::set::TableSet;

impl From<Error> for ConnectError {
    fn from(error: Error) -> Self {
        if error.code == Code::ClusterRefused {
            Self::Refused(error.into())
        } else {
            Self::Unreachable(error.into())
        }
    }
}

impl Cassandra {
    /// The schema of a table that is as described. A built-in table may be absent, or differ if the
    /// config describes it anew, which gives `None`. A configured one may not.
    async fn find(
        &self,
        shape: Shape<'_>,
        described: &TableSet,
    ) -> Result<Option<Schema>, ConnectError> {
        let source = shape.source;
        let Some(schema) = self.schema(source).await? else {
            return shape.origin.map_or(Ok(None), |origin| {
                Err(ConnectError::Refused(anyhow!(
                    "{origin}: the cluster has no table {source}"
                )))
            });
        };
        let is_described_anew = || {
            described
                .named
                .iter()
                .any(|table| table.origin.is_some() && table.source == *source)
        };
        match shape.check(&schema) {
            Ok(()) => Ok(Some(schema)),
            Err(fault) if shape.origin.is_some() => Err(ConnectError::Refused(anyhow!("{fault}"))),
            Err(_) if is_described_anew() => Ok(None),
            Err(fault) => Err(ConnectError::Refused(anyhow!(
                "{fault}. `trendgate inspect {source}` describes a table as it is, for --config"
            ))),
        }
    }

    /// The part of `described` that exists. At least one table that can be served must.
    pub async fn survey(
        &self,
        described: &TableSet,
        keyspace: &str,
    ) -> Result<TableSet, ConnectError> {
        let mut found = TableSet {
            derived: Vec::new(),
            ..described.clone()
        };
        for table in described.served() {
            match self.find(table.shape(), described).await? {
                Some(schema) => found.replace(table, &Arc::new(table.placed_in(&schema))),
                None => found = found.without(table),
            }
        }
        for table in &described.derived {
            let Some(schema) = self.schema(&table.source).await? else {
                continue;
            };
            // A table that an earlier release created lacks the columns that came later.
            let table = table.narrowed_to(&schema);
            if self.find(table.shape(), described).await?.is_some() {
                found.derived.push(Arc::new(table));
            }
        }
        if let Some(latest) = &described.latest
            && self.find(latest.shape(), described).await?.is_none()
        {
            found.latest = None;
        }
        if found.named.is_empty() && found.latest.is_none() {
            let fault = if self.has_keyspace(keyspace).await? {
                "has none of the tables that trendgate reads"
            } else {
                "does not exist"
            };
            let remedy = "Name another with --keyspace, create the tables with `trendgate init`, \
                          or describe your own with `trendgate inspect`";
            return Err(ConnectError::Refused(anyhow!(
                "the keyspace {keyspace:?} {fault}. {remedy}"
            )));
        }
        Ok(found)
    }
}

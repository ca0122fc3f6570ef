//! The `Sink` of a cluster, and the statements of `init`.

use std::time::{Duration, SystemTime};

use futures::FutureExt;
use futures::future::BoxFuture;
use scylla::statement::batch::{Batch as Statements, BatchType};
use scylla::statement::unprepared::Statement;

use super::bind::Bound;
use super::connect::Cassandra;
use super::cql;
use super::failure::{of_execution, with_retries};
use crate::answer::error::{Error, Result};
use crate::store::{Nulls, Sink};
use crate::table::Table;
use crate::table::batch::Batch;
use crate::table::cell::{Cell, Key};
use crate::table::column::{Column, Source};
use crate::table::latest::{LatestPoint, LatestTable};

/// Rows of one partition go in one unlogged batch, which is a single mutation.
const ROWS_PER_BATCH: usize = 500;
const SCHEMA_CHANGE_TIMEOUT: Duration = Duration::from_secs(60);

impl Cassandra {
    pub async fn change_schema(&self, cql: &str) -> Result<()> {
        let mut statement = Statement::new(cql);
        statement.set_request_timeout(Some(SCHEMA_CHANGE_TIMEOUT));
        self.0
            .session
            .query_unpaged(statement, ())
            .await
            .map(drop)
            .map_err(of_execution)
    }

    pub async fn add_column(&self, source: &Source, column: &Column) -> Result<()> {
        self.change_schema(&cql::add_column(source, column)).await
    }

    async fn insert(
        &self,
        source: &Source,
        columns: &[&Column],
        rows: Vec<Option<Bound>>,
        written_at: Option<i64>,
    ) -> Result<()> {
        let unfit = || Error::internal(format!("a value does not fit its column of {source}"));
        let rows: Vec<Bound> = rows.into_iter().collect::<Option<_>>().ok_or_else(unfit)?;
        let insert = self.statement(&cql::insert(source, columns)).await?;
        for rows in rows.chunks(ROWS_PER_BATCH) {
            let mut batch = Statements::new_with_statements(
                BatchType::Unlogged,
                vec![insert.clone().into(); rows.len()],
            );
            batch.set_timestamp(written_at);
            with_retries(self.0.retry_for, || {
                self.0
                    .session
                    .batch(&batch, rows)
                    .map(|result| result.map_err(of_execution))
            })
            .await?;
        }
        Ok(())
    }
}

impl Sink for Cassandra {
    fn write<'a>(
        &'a self,
        table: &'a Table,
        partition: Vec<Key>,
        rows: Batch,
        nulls: Nulls,
    ) -> BoxFuture<'a, Result<()>> {
        // A field that is made from other columns has no one place to be written to.
        let is_stored = |column: &Column| column.sources.is_empty();
        let stored_fields = table.columns.iter().filter(|column| is_stored(column));
        let columns: Vec<&Column> = table
            .partition_columns()
            .chain(table.sliced_columns())
            .chain([&table.time])
            .chain(stored_fields)
            .collect();
        let bind = |row: usize| {
            let time = rows.times()[row];
            let sliced = table.sliced_values(time);
            let fields = rows.cells(row).zip(&table.columns);
            let cells = partition
                .iter()
                .chain(&sliced)
                .map(Key::cell)
                .chain([Cell::Int(table.unit.lower_bound(time))])
                .chain(
                    fields
                        .filter(|(_, column)| is_stored(column))
                        .map(|(cell, _)| cell),
                );
            let values = Bound::of(columns.iter().map(|column| column.kind).zip(cells))?;
            Some(if nulls == Nulls::Skip {
                values.with_nulls_unset()
            } else {
                values
            })
        };
        let rows = (0..rows.len()).map(bind).collect();
        async move { self.insert(&table.source, &columns, rows, None).await }.boxed()
    }

    fn write_latest<'a>(
        &'a self,
        table: &'a LatestTable,
        site: Key,
        points: Vec<LatestPoint>,
        read_at: SystemTime,
    ) -> BoxFuture<'a, Result<()>> {
        let columns = [&table.site, &table.point, &table.time, &table.value];
        let bind = |latest: &LatestPoint| {
            let point = table.point.kind.parse_key(&latest.point).ok()?;
            let cells = [
                site.cell(),
                point.cell(),
                latest.time.map_or(Cell::Null, Cell::Int),
                latest.value,
            ];
            Bound::of(columns.iter().map(|column| column.kind).zip(cells))
        };
        let rows = points.iter().map(bind).collect();
        let written_at = chrono::DateTime::<chrono::Utc>::from(read_at).timestamp_micros();
        async move {
            self.insert(&table.source, &columns, rows, Some(written_at))
                .await
        }
        .boxed()
    }
}

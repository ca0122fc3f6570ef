//! The `Sink` of a cluster, and the statements of `init`.

use std::time::{Duration, SystemTime};

use futures::FutureExt;
use futures::future::BoxFuture;
use scylla::statement::batch::{Batch as Statements, BatchType};
use scylla::statement::prepared::PreparedStatement;
use scylla::statement::unprepared::Statement;

use super::bind::Bound;
use super::connect::Cassandra;
use super::cql;
use super::failure::{of_execution, with_retries};
use crate::answer::error::{Error, Result};
use crate::store::{Nulls, Sink, Stamp, Writing};
use crate::table::Table;
use crate::table::batch::Batch;
use crate::table::cell::{Cell, CqlType, Key};
use crate::table::column::{Column, Source};
use crate::table::latest::{LatestPoint, LatestTable};
use crate::time::TimeRange;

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

    /// `first` is a statement that takes effect together with all of the rows.
    async fn insert(
        &self,
        source: &Source,
        cql: &str,
        rows: Vec<Option<Bound>>,
        written_at: Option<i64>,
        first: Option<(String, Option<Bound>)>,
    ) -> Result<()> {
        let insert = self.statement(cql).await?;
        let mut statements = vec![insert; rows.len()];
        let (mut values, mut batch_size) = (rows, ROWS_PER_BATCH);
        if let Some((cql, bound)) = first {
            statements.insert(0, self.statement(&cql).await?);
            values.insert(0, bound);
            batch_size = values.len();
        }
        let values: Vec<Bound> = values
            .into_iter()
            .collect::<Option<_>>()
            .ok_or_else(|| unfit(source))?;
        for (statements, values) in statements.chunks(batch_size).zip(values.chunks(batch_size)) {
            self.execute(statements, values, written_at).await?;
        }
        Ok(())
    }

    async fn execute(
        &self,
        statements: &[PreparedStatement],
        values: &[Bound],
        written_at: Option<i64>,
    ) -> Result<()> {
        let statements = statements.iter().cloned().map(Into::into).collect();
        let mut batch = Statements::new_with_statements(BatchType::Unlogged, statements);
        batch.set_timestamp(written_at);
        let attempt = || {
            self.0
                .session
                .batch(&batch, values)
                .map(|result| result.map_err(of_execution))
        };
        with_retries(self.0.retry_for, attempt).await.map(drop)
    }
}

fn unfit(source: &Source) -> Error {
    Error::internal(format!("a value does not fit its column of {source}"))
}

/// Deletes a range just before a stamp, so that rows with that stamp stay.
fn clearing(
    table: &Table,
    partition: &[Key],
    range: TimeRange,
    stamp: Stamp,
) -> (String, Option<Bound>) {
    let kinds = table.partition_columns().map(|column| column.kind);
    let key = kinds.zip(partition.iter().map(Key::cell));
    let ends = [range.from, range.to].map(|end| (table.time.kind, Cell::Int(end)));
    let values = [(CqlType::Bigint, Cell::Int(stamp.0 - 1))]
        .into_iter()
        .chain(key)
        .chain(ends);
    (cql::delete_range(table), Bound::of(values))
}

impl Sink for Cassandra {
    fn write<'a>(
        &'a self,
        table: &'a Table,
        partition: Vec<Key>,
        rows: Batch,
        writing: Writing,
    ) -> BoxFuture<'a, Result<()>> {
        // A field that is made from other columns has no one place to be written to.
        let is_stored = Column::is_as_stored;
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
            let lifetime = writing
                .lifetime_s
                .map(|seconds| (CqlType::Int, Cell::Int(seconds)));
            let values = Bound::of(
                columns
                    .iter()
                    .map(|column| column.kind)
                    .zip(cells)
                    .chain(lifetime),
            )?;
            Some(if writing.nulls == Nulls::Skip {
                values.with_nulls_unset()
            } else {
                values
            })
        };
        let rows = (0..rows.len()).map(bind).collect();
        let replaced = writing.replaces.zip(writing.stamp);
        let first = replaced.map(|(range, stamp)| clearing(table, &partition, range, stamp));
        let written_at = writing.stamp.map(|stamp| stamp.0);
        let cql = cql::insert(&table.source, &columns, writing.lifetime_s.is_some());
        async move {
            self.insert(&table.source, &cql, rows, written_at, first)
                .await
        }
        .boxed()
    }

    fn delete<'a>(&'a self, table: &'a Table, key: Vec<Key>) -> BoxFuture<'a, Result<()>> {
        let primary_key = table
            .partition_columns()
            .chain([&table.time])
            .chain(&table.columns[..table.ties]);
        let columns: Vec<&Column> = primary_key.take(key.len()).collect();
        let values = Bound::of(
            columns
                .iter()
                .map(|column| column.kind)
                .zip(key.iter().map(Key::cell)),
        );
        async move {
            let statement = self
                .statement(&cql::delete(&table.source, &columns))
                .await?;
            self.execute(
                &[statement],
                &[values.ok_or_else(|| unfit(&table.source))?],
                None,
            )
            .await
        }
        .boxed()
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
        let cql = cql::insert(&table.source, &columns, false);
        async move {
            self.insert(&table.source, &cql, rows, Some(written_at), None)
                .await
        }
        .boxed()
    }
}

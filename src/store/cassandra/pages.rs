//! A SELECT, page by page, under the global bound on reads in flight.

use std::sync::Arc;
use std::time::Duration;

use async_stream::try_stream;
use futures::StreamExt;
use futures::stream::BoxStream;
use scylla::response::query_result::QueryRowsResult;
use scylla::response::{PagingState, PagingStateResponse};
use scylla::statement::prepared::PreparedStatement;
use tokio::sync::oneshot;

use super::bind::Bound;
use super::connect::Cassandra;
use super::failure::{failure, of_execution, with_retries};
use crate::answer::error::{Code, Error, Result};
use crate::metrics::{Counted, METRICS};
use crate::store::scan::Lane;

/// The driver waits for every node, with no timeout of its own.
const PREPARE_TIMEOUT: Duration = Duration::from_secs(15);
const PAGE_GROWTH: usize = 4;
/// A smaller page meets fewer tombstones.
const ROWS_AMONG_TOMBSTONES: usize = 400;

pub struct Select {
    pub cql: Arc<str>,
    pub values: Bound,
    /// The size of the first page, if it should be small. Later ones grow.
    pub first_rows: Option<usize>,
    /// No page has more rows than this, or than `--page-rows`.
    pub most_rows: usize,
    /// It is part of a read that met too many tombstones, so it may well fail too.
    pub is_among_tombstones: bool,
    pub lane: Arc<Lane>,
}

impl Cassandra {
    pub(super) async fn statement(&self, cql: &str) -> Result<PreparedStatement> {
        if let Some(statement) = self.0.prepared.read().get(cql) {
            return Ok(statement.clone());
        }
        let prepare = || async {
            let prepared = tokio::time::timeout(PREPARE_TIMEOUT, self.0.session.prepare(cql)).await;
            let prepared = prepared
                .map_err(|_| failure(Code::ReadTimeout, "preparing a statement timed out"))?;
            prepared.map_err(|error| of_execution(error.into()))
        };
        let mut statement = with_retries(self.0.retry_for, prepare).await?;
        statement.set_is_idempotent(true);
        self.0
            .prepared
            .write()
            .insert(cql.to_owned(), statement.clone());
        Ok(statement)
    }

    /// Only the paging state ends it: a page can be short or empty with more to come.
    pub(super) fn pages(&self, select: Select) -> BoxStream<'static, Result<QueryRowsResult>> {
        let cassandra = self.clone();
        let select = Arc::new(select);
        try_stream! {
            let mut statement = cassandra.statement(&select.cql).await?;
            // Before it reports a failure, the driver waits to try an idempotent read elsewhere.
            statement.set_is_idempotent(!select.is_among_tombstones);
            let mut rows = select.first_rows.unwrap_or(usize::MAX);
            let most = if select.is_among_tombstones { ROWS_AMONG_TOMBSTONES.min(select.most_rows) } else { select.most_rows };
            let mut state = PagingState::start();
            loop {
                rows = rows.clamp(1, cassandra.0.page_rows.min(most));
                statement.set_page_size(rows as i32);
                let attempt = || cassandra.clone().page(statement.clone(), select.clone(), state.clone());
                let (page, more) = with_retries(cassandra.0.retry_for, attempt).await?;
                yield page;
                let PagingStateResponse::HasMorePages { state: next } = more else { return };
                rows *= PAGE_GROWTH;
                state = next;
            }
        }
        .boxed()
    }

    /// A task of its own holds the permits: a reader that stalls keeps none, and a read that is
    /// abandoned counts against the bound until the cluster has answered it.
    async fn page(
        self,
        statement: PreparedStatement,
        select: Arc<Select>,
        state: PagingState,
    ) -> Result<(QueryRowsResult, PagingStateResponse)> {
        let (mut answer, answered) = oneshot::channel();
        tokio::spawn(async move {
            let permits = async {
                let own = select.lane.permits.acquire().await;
                let of_long_reads = match select.lane.count_page() {
                    true => Some(self.0.long_read_permits.acquire().await),
                    false => None,
                };
                (own, of_long_reads, self.0.permits.acquire().await)
            };
            let _permits = tokio::select! {
                biased;
                () = answer.closed() => return,
                permits = permits => permits,
            };
            let _in_flight = select.lane.is_counted.then(|| {
                METRICS.cluster_reads.inc();
                Counted::new(&METRICS.cluster_reads_in_flight)
            });
            answer
                .send(
                    self.0
                        .session
                        .execute_single_page(&statement, &select.values, state)
                        .await,
                )
                .ok();
        });
        let (result, more) = answered
            .await
            .map_err(Error::internal)?
            .map_err(of_execution)?;
        Ok((
            result
                .into_rows_result()
                .map_err(|error| failure(Code::ClusterRefused, error))?,
            more,
        ))
    }
}

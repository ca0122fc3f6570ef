//! Says what is wrong with a table: it is gone, it has changed, or it has too few replicas.

use std::time::{Duration, Instant};

use futures::stream::BoxStream;
use futures::{FutureExt, StreamExt, TryStreamExt};

use tokio::time::timeout;

use super::bind::Bound;
use super::connect::Cassandra;
use super::cql;
use crate::answer::error::{Code, Error, Obstacle, Result};
use crate::table::cell::CqlType;
use crate::table::column::Source;
use crate::table::schema::{AnyTable, Schema, Shape};

/// How long a diagnosis may take, and how long failed reads share it.
const PATIENCE: Duration = Duration::from_millis(1_500);
const LIFETIME: Duration = Duration::from_secs(1);

fn changed(detail: String) -> Error {
    Error {
        obstacle: Some(Obstacle::TableIsGone),
        ..Error::new(Code::ClusterRefused, detail)
    }
}

pub fn dropped(source: &Source) -> Error {
    changed(format!("The table {source} has been dropped."))
}

fn compare(shape: &Shape<'_>, schema: Option<Schema>) -> Result<Schema> {
    let schema = schema.ok_or_else(|| dropped(shape.source))?;
    match shape.check(&schema) {
        Ok(()) => Ok(schema),
        Err(fault) => {
            Err(changed(format!("A table has changed: {}.", fault.what)).caused_by(fault))
        }
    }
}

impl Cassandra {
    /// A shortage of replicas counts only if a read of the part that lacks them does fail.
    pub(super) async fn check_table(&self, table: &AnyTable) -> Result<()> {
        let shape = table.shape();
        let schema = compare(&shape, self.schema(shape.source).await?)?;
        let Some(shortage) = self.shortage(&shape.source.keyspace).await? else {
            return Ok(());
        };
        let key: Vec<String> = schema
            .partition_key
            .into_iter()
            .map(|column| column.name)
            .collect();
        let token = Bound::of_bytes([shortage.token.to_be_bytes().into()]);
        let read = self.raw_rows(
            cql::at_token(shape.source, &key),
            token,
            &[CqlType::Bigint],
            1,
        );
        match timeout(PATIENCE, read).await {
            Ok(Ok(_)) => Ok(()),
            _ => Err(Error::new(Code::ClusterUnavailable, shortage.why)),
        }
    }

    /// The same items, with a failure's cause in it where the cluster can tell.
    pub(super) fn explaining<T: Send + 'static>(
        &self,
        table: AnyTable,
        items: BoxStream<'static, Result<T>>,
    ) -> BoxStream<'static, Result<T>> {
        let cassandra = self.clone();
        items
            .or_else(move |failure| {
                cassandra
                    .clone()
                    .explained(table.clone(), failure)
                    .map(Err)
                    .boxed()
            })
            .boxed()
    }

    async fn explained(self, table: AnyTable, failure: Error) -> Error {
        let is_plain = failure.is(Obstacle::Tombstones) || failure.is(Obstacle::NoPermission);
        let state = self.0.session.get_cluster_state();
        let can_ask = state
            .get_nodes_info()
            .iter()
            .any(|node| node.is_connected());
        if is_plain || !can_ask || !failure.code.is_failed_read() {
            return failure;
        }
        match timeout(PATIENCE, self.shared_diagnosis(&table)).await {
            Ok(Some(fault)) => fault.caused_by(failure),
            _ => failure,
        }
    }

    async fn shared_diagnosis(&self, table: &AnyTable) -> Option<Error> {
        let shape = table.shape();
        let name = format!("{} {:?}", shape.source, shape.origin);
        let mut known = self.0.diagnoses.lock().await;
        if let Some((_, fault)) = known.get(&name).filter(|(at, _)| at.elapsed() < LIFETIME) {
            return fault.clone();
        }
        let fault = self.diagnosis(&shape).await.ok().flatten();
        known.insert(name, (Instant::now(), fault.clone()));
        fault
    }

    /// It fails if the cluster does not say.
    async fn diagnosis(&self, shape: &Shape<'_>) -> Result<Option<Error>> {
        if let Err(fault) = compare(shape, self.schema(shape.source).await?) {
            return Ok(Some(fault));
        }
        let shortage = self.shortage(&shape.source.keyspace).await?;
        Ok(shortage.map(|shortage| Error::new(Code::ClusterUnavailable, shortage.why)))
    }
}

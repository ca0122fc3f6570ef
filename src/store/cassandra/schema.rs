//! What a cluster says of its own tables: their schema, and a sample of their partitions.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream};
use scylla::response::query_result::QueryRowsResult;

use super::bind::Bound;
use super::connect::Cassandra;
use super::cql;
use super::decode::{self, cell};
use super::pages::Select;
use super::walk::{Area, Walk};
use crate::answer::error::{Code, Obstacle, Result};
use crate::store::scan::Lane;
use crate::table::cell::{Cell, CqlType, Key};
use crate::table::column::{Column, EpochUnit, Source};
use crate::table::nesting::Nesting;
use crate::table::schema::{Schema, SchemaColumn};
use crate::time::ALL_TIME;

/// Partitions sampled from each token range.
const SAMPLED_PER_RANGE: usize = 64;
const SAMPLE_READS_AT_ONCE: usize = 8;
/// The rows read from the partitions' starts, and again from their ends, in all and of each.
const SAMPLED_ROWS: usize = 25_000;
const MOST_ROWS_OF_AN_END: usize = 5_000;

/// A row of a sample.
#[derive(Clone, Debug)]
pub struct SampledRow {
    /// The values of the primary key, in its order.
    pub key: Vec<Key>,
    /// Each field's value as text, or `None` for a null.
    pub fields: Vec<Option<String>>,
    /// The same for what its maps, UDTs and tuples hold, by name and with its type.
    pub parts: BTreeMap<String, (CqlType, Option<String>)>,
}

type RawRow = Vec<Vec<u8>>;

/// A null is empty.
fn raw_rows_of(page: &QueryRowsResult, kinds: &[CqlType]) -> Result<Vec<RawRow>> {
    decode::rows(page, kinds.iter().copied(), |cells| {
        let next = |_| cells.next_bytes().unwrap_or_default().to_vec();
        kinds.iter().map(next).collect()
    })
}

/// A sample can do without what lies behind too many tombstones.
fn unless_buried<T: Default>(read: Result<T>) -> Result<T> {
    match read {
        Err(error) if error.is(Obstacle::Tombstones) => Ok(T::default()),
        other => other,
    }
}

impl Cassandra {
    /// At most `limit` rows, as bytes.
    pub(super) async fn raw_rows(
        &self,
        cql: String,
        values: Bound,
        kinds: &[CqlType],
        limit: usize,
    ) -> Result<Vec<RawRow>> {
        let mut pages = self.pages(Select {
            cql: cql.into(),
            values,
            first_rows: Some(limit),
            most_rows: usize::MAX,
            is_among_tombstones: false,
            lane: Lane::new(1),
        });
        let mut rows = Vec::new();
        while rows.len() < limit
            && let Some(page) = pages.try_next().await?
        {
            rows.extend(raw_rows_of(&page, kinds)?);
        }
        Ok(rows)
    }

    pub async fn has_keyspace(&self, keyspace: &str) -> Result<bool> {
        let cql =
            "SELECT keyspace_name FROM system_schema.keyspaces WHERE keyspace_name = ?".to_owned();
        Ok(!self
            .raw_rows(cql, Bound::of_bytes([keyspace.into()]), &[CqlType::Text], 1)
            .await?
            .is_empty())
    }

    /// `None` if there is no such table.
    pub async fn schema(&self, source: &Source) -> Result<Option<Schema>> {
        let cql = "SELECT position, kind, column_name, type, clustering_order FROM \
                   system_schema.columns WHERE keyspace_name = ? AND table_name = ?";
        let values = Bound::of_bytes([source.keyspace.clone().into(), source.table.clone().into()]);
        let kinds = [
            CqlType::Int,
            CqlType::Text,
            CqlType::Text,
            CqlType::Text,
            CqlType::Text,
        ];
        let mut rows = self
            .raw_rows(cql.to_owned(), values, &kinds, usize::MAX)
            .await?;
        rows.sort();
        let mut schema = Schema::default();
        for row in &rows {
            let text = |column: usize| String::from_utf8_lossy(&row[column]).into_owned();
            let part = match text(1).as_str() {
                "partition_key" => &mut schema.partition_key,
                "clustering" => &mut schema.clustering,
                _ => &mut schema.others,
            };
            part.push(SchemaColumn {
                name: text(2),
                type_name: text(3),
                is_descending: text(4).eq_ignore_ascii_case("desc"),
                is_static: text(1) == "static",
                nesting: None,
                part: None,
            });
        }
        for column in schema
            .others
            .iter_mut()
            .filter(|column| column.kind().is_none())
        {
            column.nesting = self.nesting(source, &column.name).await?;
        }
        Ok((!rows.is_empty()).then_some(schema))
    }

    /// What a column holds, if it is a map, a UDT or a tuple, and whether the cluster tells its lifetime.
    async fn nesting(&self, source: &Source, column: &str) -> Result<Option<(Nesting, bool)>> {
        let select = |selector: &str| format!("SELECT {selector} FROM {}", cql::qualified(source));
        let name = cql::identifier(column);
        let statement = self.statement(&select(&name)).await?;
        let columns = statement.get_current_result_set_col_specs();
        let nesting = columns
            .get()
            .iter()
            .next()
            .map(|column| decode::nesting_of(column.typ()));
        let Some(nesting @ (Nesting::Members(_) | Nesting::Map(..))) = nesting else {
            return Ok(None);
        };
        match self.statement(&select(&format!("TTL({name})"))).await {
            Err(error) if error.code != Code::ClusterRefused => Err(error),
            prepared => Ok(Some((nesting, prepared.is_ok()))),
        }
    }

    /// The keys of some partitions from each part of the ring.
    async fn sampled_keys(
        &self,
        source: &Source,
        partition_key: &[Column],
        first_clustering: &Column,
    ) -> Result<Vec<RawRow>> {
        let is_time = matches!(
            first_clustering.kind,
            CqlType::Timestamp | CqlType::Timeuuid
        );
        let walk = Arc::new(Walk {
            source: source.clone(),
            selected: partition_key.to_vec(),
            partition_key: partition_key
                .iter()
                .map(|column| column.name.clone())
                .collect(),
            time: is_time.then(|| (first_clustering.clone(), EpochUnit::Ms)),
            gives_every_row: false,
            lane: Lane::new(1),
        });
        let kinds: Vec<CqlType> = walk.kinds().collect();
        let mut keys = Vec::new();
        for area in Area::round_the_ring(ALL_TIME) {
            let mut pages = self.walk(walk.clone(), area);
            let mut found = BTreeSet::new();
            while found.len() < SAMPLED_PER_RANGE
                && let Some(page) = unless_buried(pages.try_next().await)?
            {
                found.extend(raw_rows_of(&page, &kinds)?);
            }
            let without_token = |row: RawRow| row[1..].to_vec();
            keys.extend(found.into_iter().take(SAMPLED_PER_RANGE).map(without_token));
        }
        Ok(keys)
    }

    /// The first and last rows of each of about a thousand partitions at most, from all round the
    /// ring. `clustering` may not be empty.
    pub async fn sample(
        &self,
        source: &Source,
        partition_key: &[Column],
        clustering: &[Column],
        fields: &[Column],
        holders: &[(&str, &Nesting)],
    ) -> Result<Vec<Vec<SampledRow>>> {
        let key_names = || partition_key.iter().map(|column| &column.name);
        let mut columns = [partition_key, clustering, fields].concat();
        columns.extend(
            holders
                .iter()
                .map(|(name, _)| Column::new(name, CqlType::Blob)),
        );
        let kinds: Vec<CqlType> = columns.iter().map(|column| column.kind).collect();
        let keys = self
            .sampled_keys(source, partition_key, &clustering[0])
            .await?;
        let limit = (SAMPLED_ROWS / keys.len().max(1)).clamp(1, MOST_ROWS_OF_AN_END);
        let select = format!(
            "SELECT {} FROM {} WHERE {} ORDER BY {}",
            cql::list(columns.iter().map(|column| &column.name)),
            cql::qualified(source),
            cql::all_equal(key_names()),
            cql::list(clustering.first().map(|column| &column.name)),
        );
        let ends_of = async |key: RawRow| {
            let mut rows = BTreeSet::new();
            for order in ["ASC", "DESC"] {
                let cql = format!("{select} {order} LIMIT {limit}");
                let end = self
                    .raw_rows(cql, Bound::of_bytes(key.clone()), &kinds, limit)
                    .await;
                rows.extend(unless_buried(end)?);
            }
            let key_len = partition_key.len() + clustering.len();
            Ok(rows
                .iter()
                .filter_map(|row| sampled_row(row, &kinds, key_len, holders))
                .collect())
        };
        stream::iter(keys)
            .map(ends_of)
            .buffered(SAMPLE_READS_AT_ONCE)
            .try_collect()
            .await
    }
}

/// `None` for a partition that has only static cells.
fn sampled_row(
    raw: &RawRow,
    kinds: &[CqlType],
    key_len: usize,
    holders: &[(&str, &Nesting)],
) -> Option<SampledRow> {
    let (own, held) = raw.split_at(raw.len() - holders.len());
    let mut cells = kinds.iter().copied().zip(own);
    let key = cells
        .by_ref()
        .take(key_len)
        .map(|(kind, bytes)| key_of(kind, bytes))
        .collect::<Option<_>>()?;
    let spell = |kind, bytes: &[u8]| Some(key_of(kind, bytes)?.to_string());
    let parts = holders
        .iter()
        .zip(held)
        .flat_map(|((name, nesting), bytes)| nesting.values_in(name, bytes, &spell));
    Some(SampledRow {
        key,
        fields: cells.map(|(kind, bytes)| text_of(kind, bytes)).collect(),
        parts: parts
            .map(|(name, kind, bytes)| (name, (kind, text_of(kind, bytes))))
            .collect(),
    })
}

fn key_of(kind: CqlType, bytes: &[u8]) -> Option<Key> {
    Some(cell(kind, bytes, &mut String::new())?.to_key())
}

fn text_of(kind: CqlType, bytes: &[u8]) -> Option<String> {
    match cell(kind, bytes, &mut String::new()).filter(|_| !bytes.is_empty())? {
        Cell::Text(text) => Some(text.to_owned()),
        other => other.number().map(|number| number.to_string()),
    }
}

//! Reads of a site's blocks. One that is absent or damaged is no error, since packs can serve instead.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures::TryStreamExt;
use futures::future::try_join_all;

use super::prefetch::Pace;
use super::raw;
use super::reader::Reader;
use super::slice::Slice;
use crate::answer::error::{Obstacle, Result};
use crate::table::Table;
use crate::table::batch::Batch;
use crate::table::derived::StoredColumn;
use crate::table::key::SeriesKey;
use crate::tiers::block::{self, Head, Layer, Layout, VERSION};
use crate::tiers::{packed_rollups, site_rows};
use crate::time::{Order, TimeRange};

/// Two wanted rows that are this near are read together, with those between them.
const NEAR_ROWS: i64 = 4;

/// One of a site's blocks, in any month.
#[derive(Clone)]
pub struct BlockRead {
    reader: Arc<Reader>,
    table: Arc<Table>,
    key: Arc<SeriesKey>,
}

/// A block's records of some hours.
pub struct Records {
    batches: Vec<Batch>,
    table: Arc<Table>,
    /// For each wanted layer and hour, in their order: the batch, the row, and where the records start in its cell.
    places: Vec<(usize, usize, usize)>,
}

impl Records {
    /// For each wanted layer and hour, the bytes from its first record on.
    pub fn bytes(&self) -> Vec<&[u8]> {
        let cells = Vec::from_iter(
            self.batches
                .iter()
                .map(|batch| StoredColumn::named(&self.table, batch, site_rows::COLUMN)),
        );
        self.places
            .iter()
            .map(|&(batch, row, start)| &cells[batch].blob(row).unwrap_or_default()[start..])
            .collect()
    }
}

impl BlockRead {
    /// The caller must apply the scope to the points that it looks up. `None` without a table of packs.
    pub fn new(reader: &Arc<Reader>, raw: &Table, site: &str, number: usize) -> Option<Self> {
        Some(Self {
            table: reader.tables().derived(&packed_rollups::FORMAT)?.clone(),
            key: block::key(raw, site, number),
            reader: reader.clone(),
        })
    }

    async fn rows(&self, times: TimeRange) -> Result<Vec<Batch>> {
        match raw::batches(
            &self.reader,
            Slice::unscoped(&self.table, &self.key, times),
            Order::Asc,
            Pace::WHOLE,
        )
        .try_collect()
        .await
        {
            Err(error) if error.is(Obstacle::TableIsGone) => Ok(Vec::new()),
            rows => rows,
        }
    }

    pub async fn head(&self, month: TimeRange) -> Result<Option<Head>> {
        let rows = self
            .rows(TimeRange::new(month.from, month.from + 1))
            .await?;
        let part = rows
            .iter()
            .find_map(|batch| site_rows::parts(&self.table, batch).next()?.1);
        Ok(part
            .and_then(|part| serde_json::from_slice(part).ok())
            .filter(|head: &Head| head.version == VERSION && head.blocks.is_power_of_two()))
    }

    /// `None` unless every one of them is there, and is of this head.
    pub async fn records(
        &self,
        head: &Head,
        month: TimeRange,
        wanted: &[(Layer, i64)],
    ) -> Result<Option<Records>> {
        let layout = Layout {
            month,
            members: head.members.len(),
        };
        let times = BTreeSet::from_iter(
            wanted
                .iter()
                .map(|&(layer, edge)| layout.place(layer, edge).0),
        );
        let times = Vec::from_iter(times);
        let reads = times
            .chunk_by(|a, b| b - a <= NEAR_ROWS)
            .map(|run| self.rows(TimeRange::new(run[0], run[run.len() - 1] + 1)));
        let batches: Vec<Batch> = try_join_all(reads).await?.into_iter().flatten().collect();

        let (digest, mut sound) = (head.digest.to_le_bytes(), BTreeMap::new());
        for (index, batch) in batches.iter().enumerate() {
            for (row, (time, part)) in site_rows::parts(&self.table, batch).enumerate() {
                sound.extend(
                    part.and_then(|part| part.strip_prefix(&digest))
                        .map(|records| (time, (index, row, records.len()))),
                );
            }
        }
        let place = |&(layer, edge): &(Layer, i64)| {
            let (time, start) = layout.place(layer, edge);
            let &(batch, row, length) = sound.get(&time)?;
            (start + layout.members * layer.record_bytes() <= length).then_some((
                batch,
                row,
                site_rows::CHECKSUM_BYTES + digest.len() + start,
            ))
        };
        let places: Option<Vec<_>> = wanted.iter().map(place).collect();
        Ok(places.map(|places| Records {
            batches,
            table: self.table.clone(),
            places,
        }))
    }
}

//! The rolled-up hours of one field in one month: from packs, and from typed rows where no pack
//! serves.

use std::sync::Arc;

use futures::TryStreamExt;
use futures::future::try_join_all;

use super::prefetch::Pace;
use super::reader::{Partition, Reader};
use crate::answer::error::{Obstacle, Result};
use crate::readings::hour::Hour;
use crate::store::scan::Purpose;
use crate::table::Table;
use crate::table::batch::{Batch, Batches};
use crate::table::bucket::Bucket;
use crate::table::key::SeriesKey;
use crate::tiers::pack::unpack;
use crate::tiers::{hourly_rollups, packed_rollups};
use crate::time::{DAY, HOUR, Order, TimeRange, gaps, join_ranges};

pub struct HoursRead {
    pub reader: Arc<Reader>,
    pub rollups: Arc<Table>,
    pub key: Arc<SeriesKey>,
    pub month: Bucket,
    /// The starts of the wanted hours. It lies within the month.
    pub starts: TimeRange,
    pub needs_traces: bool,
    pub pace: Pace,
}

/// What has been fetched for a read. Packs stay packed until their turn, since a year of hours
/// would not fit the processor's cache.
pub struct Fetched {
    read: HoursRead,
    packs: Vec<Batch>,
    /// Of the days that have no pack.
    typed: Vec<Hour>,
}

impl HoursRead {
    /// The month counts as one partition, whichever tables give it.
    pub async fn fetch(self) -> Result<Fetched> {
        let Some(table) = self.pack_table() else {
            let rows = self.reader.open(
                self.partition(&self.rollups),
                self.starts,
                Order::Asc,
                self.pace,
            );
            let typed = typed_hours(&self.rollups, rows, self.needs_traces).await?;
            return Ok(Fetched {
                read: self,
                packs: Vec::new(),
                typed,
            });
        };
        let rows = self.reader.open(
            self.partition(table),
            self.starts.whole_days(),
            Order::Asc,
            self.pace,
        );
        let packs: Vec<Batch> = match rows.try_collect().await {
            Err(error) if error.is(Obstacle::TableIsGone) => Vec::new(),
            packs => packs?,
        };
        let packed = Vec::from_iter(
            self.days_of(&packs)
                .into_iter()
                .map(|(day, _)| TimeRange::new(day, day + DAY)),
        );
        let typed = self.typed(gaps(self.starts, &packed)).await?;
        Ok(Fetched {
            read: self,
            packs,
            typed,
        })
    }

    fn pack_table(&self) -> Option<&Arc<Table>> {
        self.reader.tables().derived(&packed_rollups::FORMAT)
    }

    fn partition<'a>(&'a self, table: &'a Arc<Table>) -> Partition<'a> {
        Partition {
            table,
            key: &self.key,
            bucket: &self.month,
            shard: 0,
            purpose: Purpose::Rows,
            likely_empty: None,
        }
    }

    fn days_of<'a>(&self, packs: &'a [Batch]) -> Vec<(i64, &'a [u8])> {
        let tables = self.pack_table().into_iter();
        let days = tables.flat_map(|table| {
            packs
                .iter()
                .flat_map(|batch| packed_rollups::read(table, batch))
        });
        days.collect()
    }

    /// The wanted hours within some ascending ranges, from typed rows.
    async fn typed(&self, ranges: Vec<TimeRange>) -> Result<Vec<Hour>> {
        let ranges = ranges.into_iter().map(|range| range.intersect(self.starts));
        let reads = join_ranges(ranges.filter(|range| !range.is_empty()))
            .into_iter()
            .map(|range| {
                let rows = self.reader.open_uncounted(
                    self.partition(&self.rollups),
                    range,
                    Order::Asc,
                    self.pace,
                );
                typed_hours(&self.rollups, rows, self.needs_traces)
            });
        Ok(try_join_all(reads).await?.into_iter().flatten().collect())
    }
}

impl Fetched {
    /// The hours in ascending time.
    pub async fn hours(self) -> Result<Vec<Hour>> {
        let Self { read, packs, typed } = self;
        let days = read.days_of(&packs);
        if days.is_empty() {
            return Ok(typed);
        }
        let mut hours = Vec::with_capacity(days.len() * (DAY / HOUR) as usize + typed.len());
        let mut unsound = Vec::new();
        for (day, pack) in days {
            if !unpack(day, pack, read.starts, read.needs_traces, &mut hours) {
                unsound.push(TimeRange::new(day, day + DAY));
            }
        }
        if !typed.is_empty() || !unsound.is_empty() {
            hours.extend(typed);
            hours.extend(read.typed(unsound).await?);
            hours.sort_by_key(|hour| hour.start);
        }
        Ok(hours)
    }
}

/// The hours in some rows of `hourly_rollups`.
pub async fn typed_hours(
    rollups: &Table,
    mut rows: Batches,
    needs_traces: bool,
) -> Result<Vec<Hour>> {
    let mut hours = Vec::new();
    while let Some(batch) = rows.try_next().await? {
        hours.reserve(batch.len());
        hours.extend(hourly_rollups::read(rollups, &batch, needs_traces));
    }
    Ok(hours)
}

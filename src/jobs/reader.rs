//! The reads of `load`, `rollup` and `archive`. A job has no API key, so no scope applies, and it has no
//! limits.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures::future::try_join_all;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};

use crate::answer::error::Result;
use crate::archive::index::TableIndex;
use crate::engine::budget::limits::Limits;
use crate::engine::read::backfill::filled_holes;
use crate::engine::read::blocks::BlockRead;
use crate::engine::read::hours::{HoursRead, typed_hours};
use crate::engine::read::prefetch::{Pace, concatenate, read_ahead};
use crate::engine::read::raw::{self, LOOKUPS_AT_ONCE};
use crate::engine::read::reader::{Backend, ReadOptions, Reader};
use crate::engine::read::slice::Slice;
use crate::engine::read::{derived, presence, site_rows};
use crate::fleet::days::device_days::DeviceDay;
use crate::fleet::days::summarised::each_device_day;
use crate::fleet::days::totals::DayTotals;
use crate::fleet::journeys::read::VehicleRead;
use crate::fleet::settings::Fleet;
use crate::metrics::METRICS;
use crate::readings::hour::Hour;
use crate::store::scan::{Lane, any_room};
use crate::table::Table;
use crate::table::batch::{Batch, Batches};
use crate::table::cell::Key;
use crate::table::column::{Field, Role};
use crate::table::key::SeriesKey;
use crate::table::latest::LatestPoint;
use crate::tiers::block::Head;
use crate::tiers::habits::Habits;
use crate::tiers::hourly_rollups;
use crate::time::rfc3339::Time;
use crate::time::{ALL_TIME, DAY, Order, TimeRange};

/// The page reads that a job has in flight.
const READS_AT_ONCE: usize = 16;
/// These keep the cluster busy while an archive encodes a row group.
const PARTITIONS_AHEAD: usize = 32;
pub const LONG_SILENCE: i64 = 100 * DAY;

/// A series, and a range that holds rows of it.
type Extent = (Arc<SeriesKey>, TimeRange);

#[derive(Clone)]
pub struct JobReader(Arc<Reader>);

impl JobReader {
    pub fn new(backend: Backend) -> Self {
        let lane = Lane::new(READS_AT_ONCE);
        let options = ReadOptions {
            is_bulk: true,
            is_fresh: true,
            is_partial: false,
            is_raw: true,
        };
        Self(Reader::new(
            backend,
            Limits::NONE,
            lane,
            options,
            any_room(),
        ))
    }

    pub async fn has_rows(&self, table: &Arc<Table>) -> Result<bool> {
        Ok(self
            .0
            .partition_keys(table, ALL_TIME)
            .try_next()
            .await?
            .is_some())
    }

    pub async fn has_latest_values(&self) -> Result<bool> {
        Ok(!self.0.sites()?.await?.is_empty())
    }

    pub async fn latest(&self, site: Key) -> Result<Vec<LatestPoint>> {
        self.0.latest(site, Vec::new())?.await
    }

    /// A series' row of exactly this time.
    pub async fn row_at(
        &self,
        table: &Arc<Table>,
        key: &Arc<SeriesKey>,
        time: i64,
    ) -> Result<Option<Batch>> {
        let slice = Slice::unscoped(table, key, TimeRange::new(time, time + 1));
        raw::find(&self.0, slice, Order::Asc, |_, _| true).await
    }

    /// Visits each partition's series, its bucket, and the time of its first row as it is stored. Each
    /// counts as a read.
    pub async fn each_partition(
        &self,
        table: &Arc<Table>,
        times: TimeRange,
        mut visit: impl FnMut(Arc<SeriesKey>, TimeRange, i64),
    ) -> Result<()> {
        let walker = self.0.aside();
        let mut partitions = walker.partition_keys(table, times);
        while let Some((key, time)) = partitions.try_next().await? {
            METRICS.partitions.inc();
            METRICS.rows_read.inc();
            let rule = table.bucket.as_ref();
            visit(
                key,
                rule.map_or(ALL_TIME, |rule| rule.bucket_at(time).range),
                time,
            );
        }
        if let Some((series, time)) = walker.misfiled_row() {
            eprintln!(
                "warning: {} has rows in the wrong bucket, where no chart finds them, such as that of {:?} at {}; if they only arrived late, set bucket.late_by",
                table.source,
                series.texts.join("/"),
                Time(*time)
            );
        }
        Ok(())
    }

    /// The ranges that hold each wanted series' rows of `times`, sorted by series.
    ///
    /// A long silence parts two ranges, so that one row with a wrong clock does not make decades of
    /// work.
    pub async fn extents(
        &self,
        table: &Arc<Table>,
        times: TimeRange,
        is_wanted: impl Fn(&SeriesKey) -> bool,
    ) -> Result<Vec<Extent>> {
        self.narrowed_extents(table, self.bucket_extents(table, times, is_wanted).await?)
            .await
    }

    /// The same, in whole buckets.
    pub async fn bucket_extents(
        &self,
        table: &Arc<Table>,
        times: TimeRange,
        is_wanted: impl Fn(&SeriesKey) -> bool,
    ) -> Result<Vec<Extent>> {
        let mut by_era: BTreeMap<(Arc<SeriesKey>, i64), TimeRange> = BTreeMap::new();
        let note = |key: Arc<SeriesKey>, bucket: TimeRange, _| {
            if is_wanted(&key) {
                let era = by_era
                    .entry((key, bucket.from / LONG_SILENCE))
                    .or_insert(bucket);
                *era = era.hull(bucket);
            }
        };
        self.each_partition(table, times, note).await?;
        let mut extents: Vec<Extent> = Vec::new();
        for ((key, _), range) in by_era {
            match extents.last_mut() {
                Some((last, before)) if *last == key && range.from - before.to < LONG_SILENCE => {
                    *before = before.hull(range)
                }
                _ => extents.push((key, range)),
            }
        }
        Ok(extents)
    }

    pub async fn narrowed_extents(
        &self,
        table: &Arc<Table>,
        extents: Vec<Extent>,
    ) -> Result<Vec<Extent>> {
        if !has_long_buckets(table) {
            return Ok(extents);
        }
        let lookups = stream::iter(extents).map(|extent| self.narrowed(table, extent));
        let narrowed: Vec<Option<Extent>> = lookups.buffered(LOOKUPS_AT_ONCE).try_collect().await?;
        Ok(narrowed.into_iter().flatten().collect())
    }

    /// An extent of long buckets, cut down to its first and last row.
    async fn narrowed(&self, table: &Arc<Table>, (key, range): Extent) -> Result<Option<Extent>> {
        let end = |order: Order| {
            raw::find(
                &self.0,
                Slice::unscoped(table, &key, range),
                order,
                |_, _| true,
            )
        };
        let (first, last) = futures::try_join!(end(Order::Asc), end(Order::Desc))?;
        Ok(first
            .zip(last)
            .map(|(first, last)| (key, TimeRange::new(first.times()[0], last.times()[0] + 1))))
    }

    /// An extent, stretched back to the series' first row or to a long silence.
    pub async fn with_its_past(
        &self,
        table: &Arc<Table>,
        (key, mut range): Extent,
    ) -> Result<Extent> {
        loop {
            let before = TimeRange::new(range.from - LONG_SILENCE, range.from).intersect(ALL_TIME);
            let slice = Slice::unscoped(table, &key, before);
            match raw::find(&self.0, slice, Order::Asc, |_, _| true).await? {
                Some(oldest) => range.from = oldest.times()[0],
                None => return Ok((key, range)),
            }
        }
    }

    /// A series' raw rows, in ascending time.
    pub fn raw_rows(&self, table: &Arc<Table>, key: &Arc<SeriesKey>, range: TimeRange) -> Batches {
        raw::batches(
            &self.0,
            Slice::unscoped(table, key, range),
            Order::Asc,
            Pace::Whole { beside: 4 },
        )
    }

    /// The time of a series' newest row in a range.
    pub async fn newest_time(
        &self,
        table: &Arc<Table>,
        key: &Arc<SeriesKey>,
        range: TimeRange,
    ) -> Result<Option<i64>> {
        let newest = raw::find(
            &self.0,
            Slice::unscoped(table, key, range),
            Order::Desc,
            |_, _| true,
        )
        .await?;
        Ok(newest.map(|row| row.times()[0]))
    }

    /// Whether readings of a field have come into a hole of its rolled-up hours.
    pub async fn has_filled_hole(
        &self,
        table: &Arc<Table>,
        key: &Arc<SeriesKey>,
        field: &Field,
        hours: Vec<Hour>,
    ) -> Result<bool> {
        let slice = Slice::unscoped(table, key, ALL_TIME).with_fields(vec![field.clone()]);
        Ok(!filled_holes(&self.0, &slice, &[hours]).await?.is_empty())
    }

    /// The rows of one series after another, each in ascending time, with the series' index.
    pub fn rows_by_series(
        &self,
        table: &Arc<Table>,
        series: Vec<Arc<SeriesKey>>,
        range: TimeRange,
    ) -> BoxStream<'static, Result<(usize, Batch)>> {
        let series_ahead = PARTITIONS_AHEAD.div_ceil(table.shard_values().len());
        let (reader, table) = (self.0.clone(), table.clone());
        let pace = Pace::for_series(READS_AT_ONCE / 2);
        let start = move |(index, key): (usize, Arc<SeriesKey>)| {
            let slice = Slice::unscoped(&table, &key, range);
            let batches = raw::batches(&reader, slice, Order::Asc, pace);
            read_ahead(batches.map_ok(move |batch| (index, batch)).boxed(), pace)
        };
        let opening = stream::iter(series).enumerate().map(start);
        concatenate(opening, move |_| series_ahead)
    }

    pub async fn block_head(
        &self,
        table: &Table,
        site: &str,
        number: usize,
        month: TimeRange,
    ) -> Result<Option<Head>> {
        match BlockRead::new(&self.0, table, site, number) {
            Some(read) => read.head(month).await,
            None => Ok(None),
        }
    }

    pub async fn habits(&self, site: &str) -> Result<Habits> {
        site_rows::habits(&self.0, site).await
    }

    /// The rolled-up hours of a point's value, from packs where it has them.
    pub async fn rolled_hours(
        &self,
        table: &Arc<Table>,
        series: &SeriesKey,
        range: TimeRange,
    ) -> Result<Vec<Hour>> {
        let Some((rollups, value)) = self
            .0
            .tables()
            .derived(&hourly_rollups::FORMAT)
            .zip(table.role(Role::Value))
        else {
            return Ok(Vec::new());
        };
        let key = hourly_rollups::key(table, series, &table.columns[value].name);
        let of_month = async |(month, starts)| {
            HoursRead {
                reader: self.0.clone(),
                rollups: rollups.clone(),
                key: key.clone(),
                month,
                starts,
                needs_traces: true,
                pace: Pace::WHOLE,
            }
            .fetch()
            .await?
            .hours()
            .await
        };
        Ok(
            try_join_all(rollups.buckets(range, Order::Asc).map(of_month))
                .await?
                .into_iter()
                .flatten()
                .collect(),
        )
    }

    pub async fn stored_hours(
        &self,
        rollups: &Arc<Table>,
        key: &Arc<SeriesKey>,
        range: TimeRange,
    ) -> Result<Vec<Hour>> {
        typed_hours(rollups, self.batches(rollups, key, range), true).await
    }

    /// Some rows of a derived table, in ascending order.
    pub async fn stored_rows(
        &self,
        table: &Arc<Table>,
        key: &Arc<SeriesKey>,
        range: TimeRange,
    ) -> Result<Vec<Batch>> {
        self.batches(table, key, range).try_collect().await
    }

    fn batches(&self, table: &Arc<Table>, key: &Arc<SeriesKey>, range: TimeRange) -> Batches {
        raw::batches(
            &self.0,
            Slice::unscoped(table, key, range),
            Order::Asc,
            Pace::WHOLE,
        )
    }

    /// A device's totals for each of the fleet's days in the range, computed from its events, which
    /// `see` is shown too.
    pub async fn days(
        &self,
        events: &Arc<Table>,
        device: &Arc<SeriesKey>,
        fleet: &Fleet,
        range: TimeRange,
        see: impl FnMut(&Batch),
    ) -> Result<Vec<(TimeRange, DayTotals)>> {
        let slice = Slice::unscoped(events, device, range);
        let (days, _) = VehicleRead::new(&self.0, &slice, fleet)
            .without_notes()
            .days_seeing(see)
            .await?;
        Ok(days)
    }

    pub async fn each_stored_day(
        &self,
        table: &Arc<Table>,
        key: &Arc<SeriesKey>,
        range: TimeRange,
        visit: impl FnMut(DeviceDay<'_>),
    ) -> Result<()> {
        each_device_day(&self.0, Slice::unscoped(table, key, range), visit).await
    }

    pub async fn find_trims(&self, table: &Arc<Table>, archived: &mut TableIndex) -> Result<()> {
        presence::find_trims(&self.0, table, archived).await
    }

    /// The devices that `trendgate rollup` has seen.
    pub async fn roster(&self) -> Result<Vec<Arc<SeriesKey>>> {
        derived::roster(&self.0).await
    }
}

/// Whether a partition holds more than a day.
pub fn has_long_buckets(table: &Table) -> bool {
    table
        .bucket
        .as_ref()
        .is_none_or(|rule| rule.period.nominal_millis() > DAY)
}

//! Keeps the packs equal to the typed rollup rows that they copy.
//!
//! A pack is withdrawn before a row of its day changes, and written after. In between the typed
//! rows serve, so a kill leaves no pack that disagrees with them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::{Context, Result};
use futures::{StreamExt, TryStreamExt, stream};

use super::pass::{MONTHS_AT_ONCE, Pass, SeriesMonth};
use crate::answer::error::Error;
use crate::jobs::reader::JobReader;
use crate::jobs::{Progress, Target};
use crate::store::{Nulls, write_series};
use crate::table::Table;
use crate::table::derived::rows_of;
use crate::table::key::SeriesKey;
use crate::tiers::hourly_rollups;
use crate::tiers::pack::{pack, unpack};
use crate::tiers::packed_rollups::{self, WITHDRAWN};
use crate::time::{self, ALL_TIME, DAY, TimeRange, floor_to, join_ranges};

/// By the start of their days.
type Packs = BTreeMap<i64, Vec<u8>>;

pub(super) struct Packer<'a> {
    target: &'a Target,
    reader: JobReader,
    typed: &'a Arc<Table>,
    packed: &'a Arc<Table>,
}

impl<'a> Packer<'a> {
    pub fn new(target: &'a Target) -> Result<Self> {
        Ok(Self {
            target,
            reader: target.reader(),
            typed: target.derived(&hourly_rollups::FORMAT)?,
            packed: target.derived(&packed_rollups::FORMAT)?,
        })
    }

    async fn stored(&self, key: &Arc<SeriesKey>, days: TimeRange) -> Result<Packs> {
        let rows = self.reader.stored_rows(self.packed, key, days).await?;
        let packs = rows
            .iter()
            .flat_map(|batch| packed_rollups::read(self.packed, batch));
        Ok(packs.map(|(day, pack)| (day, pack.to_vec())).collect())
    }

    /// What the typed rows of some days now give. A day that lacks an hour gives nothing.
    async fn computed(&self, key: &Arc<SeriesKey>, days: &[i64]) -> Result<Packs> {
        let mut packs = Packs::new();
        for run in join_ranges(days.iter().map(|&day| TimeRange::new(day, day + DAY))) {
            let hours = self.reader.stored_hours(self.typed, key, run).await?;
            for day in hours.chunk_by(|a, b| floor_to(a.start, DAY) == floor_to(b.start, DAY)) {
                packs.extend(pack(day).map(|pack| (day[0].start, pack)));
            }
        }
        Ok(packs)
    }

    async fn write<'b>(
        &self,
        key: &SeriesKey,
        packs: impl Iterator<Item = (i64, &'b [u8])>,
    ) -> Result<(), Error> {
        let rows = rows_of(
            self.packed,
            packs.map(|(day, pack)| packed_rollups::row(day, pack)),
        );
        write_series(&*self.target.sink, self.packed, key, rows, Nulls::Skip).await
    }

    async fn write_withdrawn(
        &self,
        key: &SeriesKey,
        days: impl Iterator<Item = i64>,
    ) -> Result<()> {
        let written = self.write(key, days.map(|day| (day, WITHDRAWN))).await;
        written
            .with_context(|| format!("cannot withdraw outdated days from {}", self.packed.source))
    }

    /// Call it before the typed rows of these days change.
    pub async fn withdraw(&self, key: &Arc<SeriesKey>, days: &BTreeSet<i64>) -> Result<()> {
        let Some((&first, &last)) = days.first().zip(days.last()) else {
            return Ok(());
        };
        let range = ended_days(TimeRange::new(first, last + DAY));
        let stored = self.stored(key, range).await?;
        self.write_withdrawn(key, stored.into_keys().filter(|day| days.contains(day)))
            .await
    }

    /// Packs the days that touch `range`, and returns how many packs it wrote. A sound pack is
    /// taken on trust if its day ends at or before `redo_from`.
    pub async fn pack(
        &self,
        key: &Arc<SeriesKey>,
        range: TimeRange,
        redo_from: i64,
    ) -> Result<usize> {
        let range = ended_days(range);
        let stored = self.stored(key, range).await?;
        let is_sound = |day: i64| {
            let no_hours = TimeRange::new(day, day);
            stored
                .get(&day)
                .is_some_and(|pack| unpack(day, pack, no_hours, false, &mut Vec::new()))
        };
        let days = (range.from..range.to).step_by(DAY as usize);
        let due: Vec<i64> = days
            .filter(|&day| day + DAY > redo_from || !is_sound(day))
            .collect();
        let mut new = self.computed(key, &due).await?;
        let is_outdated = |day: &i64| stored.contains_key(day) && stored.get(day) != new.get(day);
        self.write_withdrawn(key, due.into_iter().filter(is_outdated))
            .await?;
        new.retain(|day, pack| stored.get(day) != Some(pack));
        self.write(key, new.iter().map(|(&day, pack)| (day, &pack[..])))
            .await?;
        self.withdraw_overtaken(key, &new).await?;
        Ok(new.len())
    }

    /// Another job may have changed the typed rows while these packs were being made.
    async fn withdraw_overtaken(&self, key: &Arc<SeriesKey>, written: &Packs) -> Result<()> {
        let days: Vec<i64> = written.keys().copied().collect();
        let current = self.computed(key, &days).await?;
        let overtaken = days
            .into_iter()
            .filter(|day| current.get(day) != written.get(day));
        self.write_withdrawn(key, overtaken).await
    }

    /// Whatever the typed table has of a raw table's wanted series, whoever wrote it, and whether
    /// or not its raw rows live. The newest come first.
    pub async fn months(
        &self,
        raw: &Table,
        is_wanted: impl Fn(&SeriesKey) -> bool,
        pass: Pass,
    ) -> Result<Vec<SeriesMonth>> {
        let source = raw.source.to_string();
        let fields: Vec<String> = raw.numeric_fields().map(|field| field.name).collect();
        let is_ours = |key: &SeriesKey| match &key.texts[..] {
            [of_source, series, field] if *of_source == source && fields.contains(field) => {
                hourly_rollups::parse_series(raw, series).is_some_and(|series| is_wanted(&series))
            }
            _ => false,
        };
        let mut months = BTreeSet::new();
        let mut note = |key: Arc<SeriesKey>, month: TimeRange| {
            let range = month.intersect(pass.range);
            if !range.is_empty() && is_ours(&key) {
                months.insert((range.from, range.to, key));
            }
        };
        self.reader
            .each_partition(self.typed, ALL_TIME, &mut note)
            .await?;
        if pass.redo_from == ALL_TIME.from {
            // These may be packs of typed rows that have been deleted.
            self.reader
                .each_partition(self.packed, ALL_TIME, &mut note)
                .await?;
        }
        let newest_first = months.into_iter().rev();
        Ok(newest_first
            .map(|(from, to, key)| (key, TimeRange::new(from, to)))
            .collect())
    }

    /// Returns how many packs it wrote.
    pub async fn pack_months(
        &self,
        months: Vec<SeriesMonth>,
        pass: Pass,
        progress: &Progress,
    ) -> Result<usize> {
        let pack_month = async |(key, month): SeriesMonth| {
            let written = self.pack(&key, month, pass.redo_from).await;
            progress.step();
            written
        };
        let written = stream::iter(months)
            .map(&pack_month)
            .buffer_unordered(MONTHS_AT_ONCE);
        written.try_fold(0, async |all, days| Ok(all + days)).await
    }
}

/// The days that touch a range and have ended. No other day has a pack.
fn ended_days(range: TimeRange) -> TimeRange {
    let ended = TimeRange::new(ALL_TIME.from, floor_to(time::now(), DAY));
    range.whole_days().intersect(ended)
}

//! Finds the series of a table, and where each has raw rows and rollups.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use futures::{StreamExt, TryStreamExt, stream};

use super::device_days;
use crate::jobs::Target;
use crate::table::Table;
use crate::table::derived::Format;
use crate::table::key::SeriesKey;
use crate::tiers::checkpoints::Extents;
use crate::tiers::{hourly_rollups, sealed_days};
use crate::time::{ALL_TIME, TimeRange, union};

const PASTS_AT_ONCE: usize = 8;

pub struct Search<'a> {
    pub target: &'a Target,
    pub table: &'a Arc<Table>,
    /// With none, every series is wanted.
    pub sites: &'a [String],
}

impl Search<'_> {
    pub fn is_of(&self, series: &SeriesKey, site: &str) -> bool {
        self.table.keys[0].kind.parse_key(site).as_ref() == Ok(&series.keys[0])
    }

    fn wants(&self, series: &SeriesKey) -> bool {
        self.sites.is_empty() || self.sites.iter().any(|site| self.is_of(series, site))
    }

    /// It walks the raw table, and the rollups and seals, whose rows may have gone.
    pub async fn everything(&self) -> Result<Extents> {
        let reader = self.target.reader();
        let rows = async {
            Ok(reader
                .extents(self.table, ALL_TIME, |series| self.wants(series))
                .await?)
        };
        let (rows, mut found, seals) =
            futures::try_join!(rows, self.records(&[&hourly_rollups::FORMAT]), self.seals())?;
        for (series, months) in seals {
            found.entry(series).or_default().seals = union(months);
        }
        for (series, range) in rows {
            found.entry(series).or_default().rows.push(range);
        }
        if device_days::applies(self.target, self.table) {
            for device in reader.roster().await? {
                found.entry(device).or_default();
            }
        }
        Ok(found)
    }

    /// The months in which each series has seals.
    async fn seals(&self) -> Result<BTreeMap<Arc<SeriesKey>, Vec<TimeRange>>> {
        let mut found: BTreeMap<_, Vec<TimeRange>> = BTreeMap::new();
        let note = |key: Arc<SeriesKey>, month: TimeRange, first: i64| {
            if let Some(series) = self.series_of(&key) {
                found
                    .entry(series)
                    .or_default()
                    .push(TimeRange::new(first, month.to));
            }
        };
        if let Some(table) = self
            .target
            .backend
            .tables
            .derived(&sealed_days::FORMAT)
            .filter(|_| self.table.is_sealed)
        {
            self.target
                .reader()
                .each_partition(table, ALL_TIME, note)
                .await?;
        }
        Ok(found)
    }

    /// The wanted series that a derived table's key names, if it names one.
    fn series_of(&self, key: &SeriesKey) -> Option<Arc<SeriesKey>> {
        let [source, series, ..] = &key.texts[..] else {
            return None;
        };
        let series = hourly_rollups::parse_series(self.table, series)?;
        (*source == self.table.source.to_string() && self.wants(&series)).then_some(series)
    }

    /// What some tables of rollups have, whoever wrote it.
    pub async fn records(&self, formats: &[&Format]) -> Result<Extents> {
        let fields: Vec<String> = self
            .table
            .numeric_fields()
            .map(|field| field.name)
            .collect();
        let mut found = Extents::new();
        let mut note = |key: Arc<SeriesKey>, month: TimeRange, first: i64| {
            if key.texts.last().is_some_and(|field| fields.contains(field))
                && let Some(series) = self.series_of(&key)
            {
                found
                    .entry(series)
                    .or_default()
                    .records
                    .push(TimeRange::new(first, month.to));
            }
        };
        for format in formats.iter().filter(|_| self.table.is_rolled_up) {
            self.target
                .reader()
                .each_partition(self.target.derived(format)?, ALL_TIME, &mut note)
                .await?;
        }
        for extent in found.values_mut() {
            extent.records = union(extent.records.drain(..));
        }
        Ok(found)
    }

    /// The unknown series that have a row since a time, each with its past.
    pub async fn new_series(&self, known: &Extents, since: i64) -> Result<Extents> {
        let reader = self.target.reader();
        let recent = TimeRange::new(since, ALL_TIME.to);
        let is_new = |series: &SeriesKey| self.wants(series) && !known.contains_key(series);
        let mut new = reader.extents(self.table, recent, is_new).await?;
        new.retain(|(_, rows)| rows.overlaps(recent));
        new.dedup_by(|a, b| a.0 == b.0);
        // Enrolling a vehicle says that all its past is done, which only a walk can know.
        let pasts = if !new.is_empty() && device_days::applies(self.target, self.table) {
            reader.extents(self.table, ALL_TIME, is_new).await?
        } else {
            let pasts = stream::iter(new)
                .map(|(series, _)| reader.with_its_past(self.table, (series, recent)));
            pasts.buffered(PASTS_AT_ONCE).try_collect().await?
        };
        let mut found = Extents::new();
        for (series, range) in pasts {
            let extent = found.entry(series).or_default();
            extent.rows.push(range);
            extent.records.push(range);
        }
        Ok(found)
    }
}

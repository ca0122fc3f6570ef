//! Finds the series of a table, and where each has raw rows and rollups.

use std::sync::Arc;

use anyhow::Result;
use futures::{StreamExt, TryStreamExt, stream};

use super::device_days;
use crate::jobs::Target;
use crate::table::Table;
use crate::table::derived::Format;
use crate::table::key::SeriesKey;
use crate::tiers::checkpoints::Extents;
use crate::tiers::hourly_rollups;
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

    /// It walks the raw table, and the rollups, which may have outlived their rows.
    pub async fn everything(&self) -> Result<Extents> {
        let reader = self.target.reader();
        let rows = async {
            Ok(reader
                .extents(self.table, ALL_TIME, |series| self.wants(series))
                .await?)
        };
        let (rows, mut found) = futures::try_join!(rows, self.records(&[&hourly_rollups::FORMAT]))?;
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

    /// What some tables of rollups have, whoever wrote it.
    pub async fn records(&self, formats: &[&Format]) -> Result<Extents> {
        let source = self.table.source.to_string();
        let fields: Vec<String> = self
            .table
            .numeric_fields()
            .map(|field| field.name)
            .collect();
        let mut found = Extents::new();
        let mut note = |key: Arc<SeriesKey>, month: TimeRange, first: i64| {
            if let [of_source, series, field] = &key.texts[..]
                && *of_source == source
                && fields.contains(field)
                && let Some(series) = hourly_rollups::parse_series(self.table, series)
                    .filter(|series| self.wants(series))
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

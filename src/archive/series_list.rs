//! The series of a table that have been archived, since the cluster forgets one when its last row expires.

use std::collections::BTreeMap;
use std::sync::Arc;

use object_store::{ObjectMeta, ObjectStoreExt};

use super::day_rows::TableRead;
use super::fault::{Fault, Result};
use super::files::Files;
use super::layout::{NamedTable, series_list_path};
use super::link::Link;
use crate::table::Table;
use crate::table::key::SeriesKey;
use crate::time::{DAY, TimeRange};

const CACHE_BYTES_OF_A_SEARCH: usize = 8_000_000;

/// Each series, and a range that holds its rows.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SeriesList(pub BTreeMap<Arc<SeriesKey>, TimeRange>);

impl SeriesList {
    /// `None` if only an earlier release has written the archive.
    pub async fn read(link: &Link, named: &NamedTable) -> Result<Option<Self>> {
        let path = series_list_path(&named.folder);
        let Some(bytes) = link.read(&path).await? else {
            return Ok(None);
        };
        let unreadable = |cause| {
            Fault::damaged(format!(
                "{path} cannot be read ({cause}); delete it, and run `trendgate archive`"
            ))
        };
        let stored: Vec<(Vec<String>, TimeRange)> =
            serde_json::from_slice(&bytes).map_err(unreadable)?;
        let mut list = Self::default();
        stored
            .iter()
            .for_each(|(texts, range)| list.add_texts(&named.table, texts, *range));
        Ok(Some(list))
    }

    pub async fn write(&self, link: &Link, folder: &str) -> anyhow::Result<()> {
        let stored = Vec::from_iter(self.0.iter().map(|(series, range)| (&series.texts, range)));
        let written = link
            .store
            .put(
                &series_list_path(folder),
                serde_json::to_vec(&stored)?.into(),
            )
            .await;
        Ok(written.map(drop).map_err(|cause| link.fault(cause))?)
    }

    pub fn add(&mut self, series: Arc<SeriesKey>, range: TimeRange) {
        let known = self.0.entry(series).or_insert(range);
        *known = known.hull(range);
    }

    /// It passes over a series that the table can no longer have.
    fn add_texts(&mut self, table: &Table, texts: &[String], range: TimeRange) {
        let keys = table
            .keys
            .iter()
            .zip(texts)
            .map(|(key, text)| key.kind.parse_key(text));
        if let Ok(keys) = keys.collect()
            && texts.len() == table.keys.len()
        {
            self.add(SeriesKey::new(keys), range);
        }
    }

    /// Adds those of a day's file. A read of a damaged one reports that, so here it is passed over.
    pub async fn add_file(
        &mut self,
        link: &Arc<Link>,
        table: &Arc<Table>,
        start: i64,
        file: &Arc<ObjectMeta>,
    ) -> Result<()> {
        let read = TableRead::new(
            Files::new(link.clone(), CACHE_BYTES_OF_A_SEARCH),
            table.clone(),
        );
        let series = match read.series_in(file).await {
            Err(fault @ Fault::Unreachable(_)) => return Err(fault),
            series => series.unwrap_or_default(),
        };
        series
            .iter()
            .for_each(|texts| self.add_texts(table, texts, TimeRange::new(start, start + DAY)));
        Ok(())
    }
}

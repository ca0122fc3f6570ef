//! Loads and saves a table's checkpoint.

use std::sync::Arc;

use anyhow::Result;

use crate::jobs::Target;
use crate::store::{Nulls, write_series};
use crate::table::Table;
use crate::table::derived::rows_of;
use crate::table::key::SeriesKey;
use crate::tiers::checkpoints::{self, Checkpoint, Marks, TIME};
use crate::tiers::hourly_rollups::series_text;

pub(super) struct CheckpointStore<'a> {
    target: &'a Target,
    table: &'a Arc<Table>,
    key: Arc<SeriesKey>,
}

impl<'a> CheckpointStore<'a> {
    pub fn new(target: &'a Target, raw: &Table, sites: &[String]) -> Result<Self> {
        Ok(Self {
            target,
            table: target.derived(&checkpoints::FORMAT)?,
            key: checkpoints::key(raw, sites),
        })
    }

    pub async fn load(&self, raw: &Table) -> Result<Option<Checkpoint>> {
        let rows = self
            .target
            .reader()
            .stored_rows(self.table, &self.key, TIME)
            .await;
        Ok(checkpoints::read(self.table, raw, &rows?))
    }

    /// `series` are those that are not yet stored under these marks' search.
    pub async fn save(&self, marks: Marks, series: &[Arc<SeriesKey>]) -> Result<()> {
        let mut texts: Vec<String> = series.iter().map(|series| series_text(series)).collect();
        texts.sort();
        let series_rows = texts
            .iter()
            .map(|text| checkpoints::series_row(text, marks));
        // The marks come last, so that they never speak for a list that is half written.

        for rows in [
            rows_of(self.table, series_rows),
            rows_of(self.table, [checkpoints::marks_row(marks)]),
        ] {
            write_series(&*self.target.sink, self.table, &self.key, rows, Nulls::Skip).await?;
        }
        Ok(())
    }
}

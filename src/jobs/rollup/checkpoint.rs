//! Loads and saves a table's checkpoint.

use std::sync::Arc;

use anyhow::Result;

use crate::jobs::Target;
use crate::store::{Stamp, write_series};
use crate::table::Table;
use crate::table::batch::Batch;
use crate::table::cell::{Cell, Key};
use crate::table::derived::rows_of;
use crate::table::key::SeriesKey;
use crate::tiers::checkpoints::{self, Checkpoint, HOLDING, TIME};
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

    /// Whether a job has begun to hold the records of many series, and not finished.
    pub async fn is_holding(&self) -> Result<bool> {
        let rows = self
            .target
            .reader()
            .stored_rows(self.table, &self.key, TIME)
            .await?;
        let has_mark =
            |batch: &Batch| (0..batch.len()).any(|row| batch.cell(0, row) == Cell::Text(HOLDING));
        Ok(rows.iter().any(has_mark))
    }

    pub async fn set_holding(&self, is_holding: bool) -> Result<()> {
        let sink = &*self.target.sink;
        let mark = rows_of(
            self.table,
            [(TIME.from, vec![("series", Cell::Text(HOLDING))])],
        );
        for (partition, mark) in self.table.partitions_of(&self.key, mark) {
            if is_holding {
                sink.write(self.table, partition, mark, Stamp::now().into())
                    .await?;
            } else {
                sink.delete(
                    self.table,
                    [partition, vec![Key::Int(TIME.from), Key::text(HOLDING)]].concat(),
                )
                .await?;
            }
        }
        Ok(())
    }

    /// `unsaved` are the series that are not yet stored under these marks' sweep.
    pub async fn save(
        &self,
        Checkpoint { marks, series }: &Checkpoint,
        unsaved: &[Arc<SeriesKey>],
    ) -> Result<()> {
        let stamp = Stamp::now();
        let mut texts = Vec::new();
        for (series, extent) in unsaved.iter().filter_map(|key| series.get_key_value(key)) {
            texts.push((series_text(series), serde_json::to_string(extent)?));
        }
        texts.sort();
        let series_rows = texts
            .iter()
            .map(|(series, extent)| checkpoints::series_row(series, extent, *marks));
        // The marks come last, so that they never speak for a list that is half written.
        for rows in [
            rows_of(self.table, series_rows),
            rows_of(self.table, [checkpoints::marks_row(*marks)]),
        ] {
            write_series(&*self.target.sink, self.table, &self.key, rows, stamp).await?;
        }
        Ok(())
    }
}

//! Loads and saves a table's checkpoint. Without one, a run only has more to do, so a failure here
//! costs a warning.

use std::sync::Arc;

use crate::answer::error::Result;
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
    /// `None` if the keyspace has no table for checkpoints.
    pub fn new(target: &'a Target, raw: &Table, sites: &[String]) -> Option<Self> {
        Some(Self {
            target,
            table: target.backend.tables.derived(&checkpoints::FORMAT)?,
            key: checkpoints::key(raw, sites),
        })
    }

    pub async fn load(&self, raw: &Table) -> Option<Checkpoint> {
        let rows = self
            .target
            .reader()
            .stored_rows(self.table, &self.key, TIME)
            .await;
        checkpoints::read(self.table, raw, &self.or_warn(rows)?)
    }

    /// `series` are those that are not yet stored under these marks' search. Returns whether it
    /// was saved.
    pub async fn save(&self, marks: Marks, series: &[Arc<SeriesKey>]) -> bool {
        let mut texts: Vec<String> = series.iter().map(|series| series_text(series)).collect();
        texts.sort();
        let series_rows = texts
            .iter()
            .map(|text| checkpoints::series_row(text, marks));
        // The marks come last, so that they never speak for a list that is half written.
        let write = async {
            for rows in [
                rows_of(self.table, series_rows),
                rows_of(self.table, [checkpoints::marks_row(marks)]),
            ] {
                write_series(&*self.target.sink, self.table, &self.key, rows, Nulls::Skip).await?;
            }
            Ok(())
        };
        self.or_warn(write.await).is_some()
    }

    fn or_warn<T>(&self, outcome: Result<T>) -> Option<T> {
        let source = &self.table.source;
        let warn = |error: &_| {
            eprintln!("warning: cannot use {source}, so runs do more than is new: {error}")
        };
        outcome.inspect_err(warn).ok()
    }
}

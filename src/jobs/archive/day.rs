//! Copies one day of one table from the cluster to the archive.

use std::fs::File;
use std::sync::Arc;

use anyhow::{Result, bail};
use futures::StreamExt;
use object_store::ObjectMeta;
use tokio::runtime::Handle;

use super::day_file::{DayFile, Outcome};
use super::destination::{DayPlace, Destination};
use super::options::NamedTable;
use crate::jobs::Progress;
use crate::jobs::reader::JobReader;
use crate::table::key::SeriesKey;
use crate::time::TimeRange;

const ATTEMPTS: usize = 3;

pub(super) struct DayCopy<'a> {
    pub reader: &'a JobReader,
    pub destination: &'a Destination,
    pub named: &'a NamedTable,
    /// In the order of the file.
    pub series: Vec<Arc<SeriesKey>>,
    pub day: TimeRange,
    pub replaces: bool,
}

impl DayCopy<'_> {
    /// If another run writes the day meanwhile, it starts again from that run's file.
    pub async fn run(&self, progress: &Progress) -> Result<Outcome> {
        let place = DayPlace::new(&self.named.folder, self.day.from);
        for _ in 0..ATTEMPTS {
            let before = self.destination.find(&place).await?;
            let error = match self.attempt(&place, before.as_ref(), progress).await {
                Ok(outcome) => return Ok(outcome),
                Err(error) => error,
            };
            if self.destination.find(&place).await? == before {
                return Err(error.context(format!("cannot archive {place}")));
            }
        }
        bail!("another run keeps writing {place}; let it finish")
    }

    async fn attempt(
        &self,
        place: &DayPlace,
        before: Option<&ObjectMeta>,
        progress: &Progress,
    ) -> Result<Outcome> {
        let (file, outcome) = self.build(before, progress).await?;
        if outcome.rows == 0 {
            return Ok(Outcome::default());
        }
        self.destination.publish(place, file, before).await?;
        progress.say(&format!("{place}: {outcome}"));
        Ok(outcome)
    }

    /// The day's new file, which has no name, so that a kill leaves nothing behind.
    async fn build(
        &self,
        before: Option<&ObjectMeta>,
        progress: &Progress,
    ) -> Result<(File, Outcome)> {
        let earlier = match before.filter(|_| !self.replaces) {
            Some(object) => Some(self.destination.download(object).await?),
            None => None,
        };
        let table = &self.named.table;
        let mut file = DayFile::new(table, earlier)?;
        let series = self.series.clone();
        let mut rows = self.reader.rows_by_series(table, series.clone(), self.day);
        let progress = progress.clone();
        // Encoding blocks, so it gets a thread of its own. It ends soon after this future does.
        let (_still_wanted, wanted) = tokio::sync::watch::channel(());
        let encode = move || {
            let mut series_done = 0;
            let mut reach = |index: usize| {
                (series_done..index).for_each(|_| progress.step());
                series_done = index;
            };
            while let Some(next) = Handle::current().block_on(rows.next()) {
                wanted.has_changed()?;
                let (index, batch) = next?;
                file.add(&series[index], batch)?;
                reach(index);
            }
            reach(series.len());
            file.finish()
        };
        tokio::task::spawn_blocking(encode).await?
    }
}

//! Copies one day of one table from the cluster to the archive.

use std::fs::File;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt, stream};
use object_store::ObjectMeta;
use tokio::runtime::Handle;

use super::day_file::{DIGEST_KEY, DayFile, Outcome};
use super::destination::{DayPlace, Destination};
use crate::jobs::digest::Digest;

use super::misfiled::MisfiledRows;
use super::options::{ArchiveOptions, NamedTable};
use crate::answer::error;
use crate::engine::read::reader::Backend;
use crate::import::words::counted;
use crate::jobs::Progress;
use crate::jobs::failures::Unreachable;
use crate::jobs::reader::JobReader;
use crate::table::batch::Batch;
use crate::table::key::SeriesKey;
use crate::time::TimeRange;

const ATTEMPTS: usize = 3;

/// Rows, each with its series' index.
type RowStream = BoxStream<'static, error::Result<(usize, Batch)>>;
/// Series in the order of a file, and their rows.
type Rows = (Vec<Arc<SeriesKey>>, RowStream);

pub(super) struct DayCopy<'a> {
    pub backend: &'a Backend,
    pub destination: &'a Destination,
    pub named: &'a NamedTable,
    /// In the order of the file.
    pub series: Vec<Arc<SeriesKey>>,
    pub day: TimeRange,
    pub options: &'a ArchiveOptions,
}

impl DayCopy<'_> {
    pub async fn run(&self, progress: &Progress) -> Result<Outcome> {
        let table = &self.named.table;
        let place = DayPlace::new(&self.named.folder, self.day.from);
        let cannot = || format!("cannot archive {place}");
        for _ in 0..ATTEMPTS {
            let before = self.destination.find(&place).await.with_context(cannot)?;
            if let Some(file) = &before
                && self
                    .is_unchanged(&place, file, progress)
                    .await
                    .with_context(cannot)?
            {
                self.series.iter().for_each(|_| progress.step());
                return Ok(Outcome::UNCHANGED);
            }
            let (misfiled, rows) = self.read();
            let copy = async {
                let built = self
                    .build(before.as_ref(), (self.series.clone(), rows), progress)
                    .await?;
                // The day's file marks it as done, so it comes last.
                self.keep_misfiled(&place, misfiled.take(table), progress)
                    .await?;
                self.publish(&place, built, before.as_ref(), progress).await
            };
            match copy.await {
                Ok(outcome) => return Ok(outcome),
                // If another run has written the day meanwhile, it starts again from that run's file.
                Err(error)
                    if !error.is::<Unreachable>()
                        && self.destination.find(&place).await? != before => {}
                Err(error) => return Err(error.context(cannot())),
            }
        }
        bail!("another run keeps writing {place}; let it finish")
    }

    /// `--replace` reaches only recent days and those that were named, since older ones may be expiring.
    fn replaces(&self, file: &ObjectMeta) -> bool {
        self.options.replace
            && self
                .options
                .redoes(self.day, file.last_modified.timestamp_millis())
    }

    /// Whether the cluster has the very rows that a file was made from, or none at all. If so, it keeps any
    /// misfiled rows that it has come across.
    async fn is_unchanged(
        &self,
        place: &DayPlace,
        file: &ObjectMeta,
        progress: &Progress,
    ) -> Result<bool> {
        let is_last_redo = self
            .options
            .is_last_redo(self.day, file.last_modified.timestamp_millis());
        if self.options.names_days() || self.replaces(file) || is_last_redo {
            return Ok(false);
        }
        let Some(stored) = self.destination.note_of(file, DIGEST_KEY).await? else {
            return Ok(false);
        };
        let (misfiled, mut rows) = self.read();
        let mut digest = Digest::new(&self.named.table);
        while let Some((index, batch)) = rows.try_next().await? {
            digest.add((index, &self.series[index]), &batch);
        }
        let is_unchanged = digest.is_empty() || digest.number().to_string() == stored;
        if is_unchanged {
            self.keep_misfiled(place, misfiled.take(&self.named.table), progress)
                .await?;
        }
        Ok(is_unchanged)
    }

    /// The day's rows, and what gathers the misfiled ones as those are read.
    fn read(&self) -> (Arc<MisfiledRows>, RowStream) {
        let misfiled = MisfiledRows::new(self.backend.store.clone());
        let reader = JobReader::new(Backend {
            store: misfiled.clone(),
            ..self.backend.clone()
        });
        (
            misfiled,
            reader.rows_by_series(&self.named.table, self.series.clone(), self.day),
        )
    }

    async fn keep_misfiled(
        &self,
        of_day: &DayPlace,
        found: Vec<(Arc<SeriesKey>, Batch)>,
        progress: &Progress,
    ) -> Result<()> {
        if found.is_empty() {
            return Ok(());
        }
        let (series, batches): (Vec<_>, Vec<Batch>) = found.into_iter().unzip();
        let count = counted(batches.iter().map(Batch::len).sum(), "row");
        let place = of_day.of_misfiled_rows();
        let before = self.destination.find(&place).await?;
        let mut digest = Digest::new(&self.named.table);
        series
            .iter()
            .map(|key| &**key)
            .enumerate()
            .zip(&batches)
            .for_each(|(series, batch)| digest.add(series, batch));
        if let Some(file) = before.as_ref().filter(|file| !self.replaces(file))
            && self.destination.note_of(file, DIGEST_KEY).await?
                == Some(digest.number().to_string())
        {
            return Ok(());
        }
        progress.say(&format!("warning: {of_day}: {count} in the wrong bucket, where no chart finds them; they are kept apart, in {place}"));
        let rows = stream::iter(batches).enumerate().map(Ok).boxed();
        let built = self
            .build(before.as_ref(), (series, rows), progress)
            .await?;
        self.publish(&place, built, before.as_ref(), progress)
            .await
            .map(drop)
    }

    async fn publish(
        &self,
        place: &DayPlace,
        (file, outcome): (File, Outcome),
        before: Option<&ObjectMeta>,
        progress: &Progress,
    ) -> Result<Outcome> {
        if let Some(before) = before
            && !self.destination.is_whole(before).await?
        {
            ensure!(
                outcome.rows > 0,
                "its file is damaged, and the cluster no longer has its rows; restore the file, or delete it"
            );
            let aside = self.destination.keep_aside(place, before).await?;
            progress.say(&format!("warning: {place}: its file was damaged, and is copied again from what the cluster still has; the old one is {aside}"));
        }
        if outcome.rows == 0 {
            return Ok(Outcome::default());
        }
        self.destination.publish(place, file, before).await?;
        progress.say(&format!("{place}: {outcome}"));
        Ok(outcome)
    }

    /// The new file, which has no name, so that a kill leaves nothing behind.
    async fn build(
        &self,
        before: Option<&ObjectMeta>,
        (series, mut rows): Rows,
        progress: &Progress,
    ) -> Result<(File, Outcome)> {
        let earlier = match before.filter(|file| !self.replaces(file)) {
            Some(object) if self.destination.is_whole(object).await? => {
                Some(self.destination.download(object).await?)
            }
            _ => None,
        };
        let mut file = DayFile::new(&self.named.table, earlier)?;
        let mut digest = Digest::new(&self.named.table);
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
                digest.add((index, &series[index]), &batch);
                file.add(&series[index], batch)?;
                reach(index);
            }
            reach(series.len());
            file.finish(&digest)
        };
        tokio::task::spawn_blocking(encode).await?
    }
}

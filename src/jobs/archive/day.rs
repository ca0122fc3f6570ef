//! Copies one day of one table from the cluster to the archive.

use std::fs::File;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt, stream};
use object_store::ObjectMeta;
use tokio::runtime::Handle;

use super::day_file::{DIGEST_KEY, DayFile, Outcome};
use super::destination::Destination;
use super::ledger::{Sighting, first_expiry};
use super::misfiled::MisfiledRows;
use super::options::ArchiveOptions;
use crate::answer::error;
use crate::archive::layout::{DayPlace, NamedTable, sort_key};
use crate::archive::note::DayNote;
use crate::engine::read::reader::Backend;
use crate::import::words::counted;
use crate::jobs::Progress;
use crate::jobs::digest::Digest;
use crate::jobs::failures::is_unreachable;
use crate::jobs::reader::JobReader;
use crate::table::Table;
use crate::table::batch::Batch;
use crate::table::key::SeriesKey;
use crate::time::{self, TimeRange};

const ATTEMPTS: usize = 3;

/// Rows, each with its series' index.
type RowStream = BoxStream<'static, error::Result<(usize, Batch)>>;
/// Series in the order of a file, and their rows.
type Rows = (Vec<Arc<SeriesKey>>, RowStream);

pub(super) struct DayCopy<'a> {
    pub backend: &'a Backend,
    pub destination: &'a Destination,
    pub named: &'a NamedTable,
    /// The same table, whose reads tell when its rows expire.
    pub with_lifetimes: Arc<Table>,
    pub sighting: Sighting,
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
            let sighting = Sighting {
                began: time::now(),
                ..self.sighting.clone()
            };
            let (misfiled, rows) = self.read();
            let copy = async {
                let built = self
                    .build(
                        before.as_ref(),
                        (self.series.clone(), rows),
                        Some(sighting),
                        progress,
                    )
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
                    if !is_unreachable(&error)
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

    /// Whether a file and its note still hold: the cluster has the very rows that it was made from, or the note
    /// allows that all have gone. If so, it keeps any misfiled rows that it has come across.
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
        let Some(footer) = self.destination.footer_of(file).await? else {
            return Ok(false);
        };
        let lifetimes = &self.sighting.lifetimes;
        let (misfiled, mut rows) = self.read();
        let mut digest = Digest::new(&self.named.table);
        while let Some((index, batch)) = rows.try_next().await? {
            let series = &self.series[index];
            let expiry = first_expiry(&batch, lifetimes, time::now());
            if footer
                .note
                .as_ref()
                .is_none_or(|note| note.whole_until(&sort_key(series)) > expiry)
            {
                return Ok(false);
            }
            digest.add((index, series), &batch);
        }
        // A trim is noted too, since rows that are loaded before it would hide it from a later look.
        let note = footer.note.as_ref();
        let is_unchanged = if digest.is_empty() {
            !note.is_some_and(|note| note.promises_rows(time::now()))
        } else {
            footer.entry(DIGEST_KEY) == Some(&digest.number().to_string())
                && !note.is_some_and(DayNote::has_doubts)
        };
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
            reader.rows_by_series(&self.with_lifetimes, self.series.clone(), self.day),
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
            && let Some(footer) = self.destination.footer_of(file).await?
            && footer.entry(DIGEST_KEY) == Some(&digest.number().to_string())
        {
            return Ok(());
        }
        progress.say(&format!("warning: {of_day}: {count} in the wrong bucket, where no chart finds them; they are kept apart, in {place}"));
        let rows = stream::iter(batches).enumerate().map(Ok).boxed();
        let built = self
            .build(before.as_ref(), (series, rows), None, progress)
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
        sighting: Option<Sighting>,
        progress: &Progress,
    ) -> Result<(File, Outcome)> {
        let earlier = match before.filter(|file| !self.replaces(file)) {
            Some(object) if self.destination.is_whole(object).await? => {
                Some(self.destination.download(object).await?)
            }
            _ => None,
        };
        let mut file = DayFile::new(&self.named.table, earlier, sighting)?;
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

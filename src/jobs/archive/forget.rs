//! Takes some series out of every file of the archive.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::day_file::DayFile;
use super::destination::Destination;
use super::options::chosen_tables;
use crate::archive::layout::{DayPlace, NamedTable, claimant, misfiled_folder, written_days};
use crate::archive::link::folder_of;
use crate::archive::series_list::SeriesList;
use crate::jobs::Progress;
use crate::jobs::forgotten::Forgotten;
use crate::table::cell::Key;
use crate::table::set::TableSet;

pub struct ArchiveToClear {
    destination: Destination,
    tables: Vec<NamedTable>,
}

#[derive(Default)]
pub struct Cleared {
    pub rows: usize,
    pub files: usize,
    /// The files that cannot be searched, and may still have the series.
    pub unreadable: Vec<String>,
}

impl ArchiveToClear {
    /// It fails unless the archive is of these tables.
    pub async fn open(url: &str, tables: &TableSet, retry_for: Duration) -> Result<Self> {
        ensure!(
            folder_of(url).is_none_or(|folder| folder.is_dir()),
            "--archive: there is no folder {url:?}"
        );
        let destination = Destination::open(url, retry_for)?;
        let mut claimed = Vec::new();
        for named in chosen_tables(tables, &[])? {
            if claimant(&destination.link, &named.folder).await?
                == Some(named.table.source.to_string())
            {
                claimed.push(named);
            }
        }
        ensure!(
            !claimed.is_empty(),
            "--archive: {url} is no archive of this keyspace"
        );
        Ok(Self {
            destination,
            tables: claimed,
        })
    }

    /// Unless it `acts`, it only counts.
    pub async fn clear(&self, forgotten: &Forgotten, acts: bool) -> Result<Cleared> {
        let mut cleared = Cleared::default();
        for named in self
            .tables
            .iter()
            .filter(|named| Arc::ptr_eq(&named.table, &forgotten.table))
        {
            let link = &self.destination.link;
            if acts && let Some(mut list) = SeriesList::read(link, named).await? {
                list.0.retain(|series, _| !forgotten.has(series));
                list.write(link, &named.folder).await?;
            }
            for folder in [named.folder.clone(), misfiled_folder(&named.folder)] {
                let days = written_days(link, &folder).await?;
                let progress = Progress::new(format!("searching {folder}"), days.len() as u64);
                for start in days.into_keys() {
                    let place = DayPlace::new(&folder, start);
                    match self.clear_day(&place, forgotten, acts).await {
                        Ok(rows) => {
                            (cleared.rows, cleared.files) =
                                (cleared.rows + rows, cleared.files + usize::from(rows > 0))
                        }
                        Err(error) => cleared.unreadable.push(format!("{place}: {error:#}")),
                    }
                    progress.step();
                }
                let [damaged, left_behind] = self.destination.strays(&folder).await?;
                let damaged = damaged
                    .iter()
                    .map(|file| format!("{}: it is damaged; delete it", file.location));
                cleared.unreadable.extend(damaged);
                for part in left_behind.iter().filter(|_| acts) {
                    self.destination.remove(part).await?;
                }
            }
        }
        Ok(cleared)
    }

    /// Returns how many rows the file had of the series.
    async fn clear_day(
        &self,
        place: &DayPlace,
        forgotten: &Forgotten,
        acts: bool,
    ) -> Result<usize> {
        let before = self
            .destination
            .find(place)
            .await?
            .context("it has just been removed")?;
        let file = DayFile::new(
            &forgotten.table,
            Some(self.destination.download(&before).await?),
            None,
        )?;
        let forgotten = forgotten.clone();
        let is_dropped = move |keys: &[Key]| forgotten.has_texts(|index| keys[index].to_string());
        let ((file, kept), dropped) =
            tokio::task::spawn_blocking(|| file.finish_without(is_dropped)).await??;
        if acts && dropped > 0 {
            match kept.rows {
                0 => self.destination.remove(&before).await?,
                _ => self.destination.publish(place, file, Some(&before)).await?,
            }
        }
        Ok(dropped)
    }
}

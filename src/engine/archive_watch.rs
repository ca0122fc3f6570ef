//! Keeps up what a service knows of its archive, in the background, so that no request waits to learn that it
//! does not need it.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::future::join_all;
use object_store::ObjectMeta;
use tokio::sync::mpsc;
use tokio::task::AbortHandle;

use super::budget::limits::Limits;
use super::read::presence::find_trims;
use super::read::reader::{Backend, ReadOptions, Reader};
use crate::archive::fault::Result;
use crate::archive::index::TableIndex;
use crate::archive::layout::{NamedTable, claimant, has_claims, named_tables, series_list_path};
use crate::archive::series_list::SeriesList;
use crate::archive::served::ServedArchive;
use crate::metrics::{Counted, METRICS};
use crate::store::scan::{Lane, any_room};

const PAUSE: Duration = Duration::from_secs(2);
/// A long listing is paid for by the page, so it is repeated less often.
const LISTING_PAUSE_OF_A_DAY: Duration = Duration::from_millis(20);

/// It returns once it has looked at each table, or has tried for a moment. `cluster` has no cache.
pub async fn start(archive: &Arc<ServedArchive>, cluster: &Backend) -> AbortHandle {
    let (first_look, mut looked) = mpsc::channel::<()>(1);
    let watch = |named: NamedTable| {
        TableWatch::new(archive.clone(), cluster.clone(), named).keep_up(first_look.clone())
    };
    let task = tokio::spawn(join_all(named_tables(&cluster.tables).map(watch)));
    drop(first_look);
    tokio::time::timeout(PAUSE, looked.recv()).await.ok();
    task.abort_handle()
}

struct TableWatch {
    archive: Arc<ServedArchive>,
    cluster: Backend,
    named: NamedTable,
    index: Option<TableIndex>,
    listed_at: Instant,
    /// The file that the index has its series from.
    series_list: Option<ObjectMeta>,
    /// Without one, the starts of the days whose files have given theirs.
    searched: BTreeSet<i64>,
    /// While listings fail, it counts in the metrics.
    failing: Option<Counted>,
}

impl TableWatch {
    fn new(archive: Arc<ServedArchive>, cluster: Backend, named: NamedTable) -> Self {
        let index = archive
            .known()
            .of(&named.table)
            .0
            .ok()
            .map(Arc::unwrap_or_clone);
        Self {
            archive,
            cluster,
            named,
            index,
            listed_at: Instant::now(),
            series_list: None,
            searched: BTreeSet::new(),
            failing: None,
        }
    }

    /// It drops `first_look` after that.
    async fn keep_up(mut self, first_look: mpsc::Sender<()>) {
        self.look().await;
        drop(first_look);
        loop {
            tokio::time::sleep(PAUSE).await;
            self.look().await;
        }
    }

    /// What was known before a failure stays known.
    async fn look(&mut self) {
        self.archive.files.link.close_files();
        let days = self.index.as_ref().map_or(0, |index| index.days.len());
        if self.listed_at.elapsed() >= LISTING_PAUSE_OF_A_DAY * days as u32 {
            let listed = self.list().await;
            self.report(listed);
        }
        let Some(index) = &mut self.index else { return };
        let options = ReadOptions {
            is_fresh: true,
            ..ReadOptions::default()
        };
        let reader = Reader::new(
            self.cluster.clone(),
            Limits::NONE,
            Lane::uncounted(1),
            options,
            any_room(),
        );
        if let Err(error) = find_trims(&reader, &self.named.table, index).await {
            tracing::debug!(%error, "cannot look for trimmed days");
        }
        self.archive
            .learn(&self.named.table, Ok(Arc::new(index.clone())));
    }

    fn report(&mut self, listed: Result<()>) {
        let table = &self.named.table;
        match listed {
            Ok(()) if self.failing.take().is_some() => {
                tracing::info!(table = table.name, "the archive can be listed again")
            }
            Ok(()) => {}
            Err(fault) => {
                if self
                    .failing
                    .replace(Counted::new(&METRICS.archive_failing))
                    .is_none()
                {
                    tracing::warn!(table = table.name, "{fault}; trying again");
                }
                if self.index.is_none() {
                    self.archive.learn(table, Err(fault));
                }
            }
        }
    }

    async fn list(&mut self) -> Result<()> {
        let (link, NamedTable { folder, table }) = (&self.archive.patient_link, &self.named);
        let index = self
            .index
            .clone()
            .unwrap_or_default()
            .relisted(link, folder, Some(&self.archive.files))
            .await?;
        match claimant(link, folder).await? {
            Some(source) if source != table.source.to_string() => {
                return Err(link.fault(format!(
                    "{folder} holds the days of {source}, not of {}",
                    table.source
                )));
            }
            // A folder that is not mounted looks like this.
            None if index.days.is_empty() && !has_claims(link).await? => {
                return Err(
                    link.fault("it is not there; mount it, or run `trendgate archive` once")
                );
            }
            _ => {}
        }
        (self.index, self.listed_at) = (Some(index), Instant::now());
        self.list_series().await
    }

    /// An archive that only an earlier release has written is searched for them, a few files at a time.
    async fn list_series(&mut self) -> Result<()> {
        let (link, Some(index)) = (&self.archive.patient_link, &mut self.index) else {
            return Ok(());
        };
        let list = link.find(&series_list_path(&self.named.folder)).await?;
        if list != self.series_list {
            let read = SeriesList::read(link, &self.named).await;
            index.has_all_series &= read.is_ok();
            index.series = Arc::new(read?.unwrap_or_default());
            self.series_list = list;
        }
        let began = Instant::now();
        for (&start, day) in index.days.iter().filter(|_| self.series_list.is_none()) {
            if began.elapsed() < PAUSE / 2 && !self.searched.contains(&start) {
                Arc::make_mut(&mut index.series)
                    .add_file(link, &self.named.table, start, &day.file)
                    .await?;
                self.searched.insert(start);
            }
        }
        // A day that comes later is searched at once, or has its series in the list.
        index.has_all_series |= self.series_list.is_some()
            || index.days.keys().all(|start| self.searched.contains(start));
        Ok(())
    }
}

//! The series of any table, from a walk of its partition keys.

use std::sync::Arc;

use futures::TryStreamExt;

use super::{Keys, LISTED_BYTES, Listings, Walked, gather};
use crate::answer::error::Result;
use crate::archive::served::Known;
use crate::catalog::series::Series;
use crate::engine::notes::ARCHIVE_IS_UNLISTED;
use crate::engine::read::reader::Reader;
use crate::engine::select::selection::Selection;
use crate::table::Table;
use crate::table::key::SeriesKey;
use crate::time::{ALL_TIME, TimeRange};

impl Listings {
    /// How long ago the oldest walk that is still in use may have begun.
    pub fn oldest_walk_millis(&self) -> i64 {
        self.oldest_walk.as_millis() as i64
    }

    /// The selected series of a table that exist, sorted. Each has a time within the newest bucket that it had at the last walk.
    pub async fn with_newest_buckets(
        &self,
        selection: &Selection,
        reader: &Arc<Reader>,
    ) -> Result<Vec<(Arc<Series>, Option<i64>)>> {
        let walked = self
            .walk_of(ALL_TIME, reader, reader.tables().holding(selection.what())?)
            .await?;
        let selected = |&(key, newest): &(&Arc<SeriesKey>, &Option<i64>)| {
            Some((selection.series(key.clone())?, *newest))
        };
        gather(reader, &Vec::from_iter(walked.iter()), selected).await
    }

    /// Every series of a table, sorted, from a walk of its partition keys.
    pub(super) async fn walk(&self, reader: &Reader, table: &Arc<Table>) -> Result<Keys> {
        Ok(self
            .walk_of(ALL_TIME, reader, table)
            .await?
            .keys()
            .cloned()
            .collect())
    }

    /// Those with a row in `times`, in the cluster or the archive, and perhaps others.
    pub(super) async fn walk_of(
        &self,
        times: TimeRange,
        reader: &Reader,
        table: &Arc<Table>,
    ) -> Result<Arc<Walked>> {
        let mut partitions = reader.partition_keys(table, times);
        let room = reader.aside();
        let begun_until = table.bucket_end(reader.bounds.now);
        let read = async move {
            let mut walked = Walked::new();
            while let Some((key, time)) = partitions.try_next().await? {
                let newest = walked.entry(key).or_default();
                *newest = (*newest).max((time < begun_until).then_some(time));
                room.make_room(walked.len() * LISTED_BYTES)?;
            }
            Ok(walked)
        };
        let mut walked = self
            .walks
            .get((table.name.clone(), times), reader.is_fresh(), read)
            .await?;
        match reader.bounds.archive_of(table) {
            Some(Known(Ok(archived))) => {
                if !archived.has_all_series {
                    reader.findings.note(ARCHIVE_IS_UNLISTED);
                }
                for (key, _) in archived
                    .series
                    .0
                    .iter()
                    .filter(|(_, rows)| rows.overlaps(times))
                {
                    if !walked.contains_key(key) {
                        Arc::make_mut(&mut walked).insert(key.clone(), None);
                    }
                }
            }
            Some(Known(Err(_))) => reader.findings.note(ARCHIVE_IS_UNLISTED),
            None => {}
        }
        Ok(walked)
    }
}

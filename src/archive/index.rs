//! The days that an archive has of a table. It tells which reads need the archive, without asking it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream};
use object_store::ObjectMeta;

use super::contents::Contents;
use super::fault::{Fault, Result};
use super::files::{Files, PieceId};
use super::layout::{sort_key, written_days};
use super::link::Link;
use super::note::DayNote;
use super::series_list::SeriesList;
use super::version::version_of;
use crate::table::key::SeriesKey;
use crate::time::{DAY, TimeRange, floor_to};

const FOOTERS_AT_ONCE: usize = 16;

#[derive(Debug)]
pub struct Day {
    pub file: Arc<ObjectMeta>,
    /// Without its deletions. `None` for a file of an earlier release.
    pub note: Result<Option<DayNote>>,
}

#[derive(Clone, Debug, Default)]
pub struct TableIndex {
    /// By their starts.
    pub days: BTreeMap<i64, Arc<Day>>,
    /// The starts of those that have been deleted from the cluster as its oldest.
    pub trimmed: BTreeSet<i64>,
    /// Until the cluster has once been asked for those, any day may be one.
    pub knows_trims: bool,
    pub series: Arc<SeriesList>,
    pub has_all_series: bool,
}

/// A part of a day whose file may have rows of a series that the cluster does not.
pub struct GonePart {
    /// The fault is why the archive's days are not known.
    pub file: Result<Arc<ObjectMeta>>,
    pub range: TimeRange,
    pub is_trimmed: bool,
    /// Nothing says when its rows expire, so only the cluster can tell whether they have.
    pub is_untold: bool,
}

impl Day {
    async fn read(link: &Link, file: ObjectMeta, kept_in: Option<&Files>) -> Result<Self> {
        let note = match Contents::read(link, &file).await {
            Err(fault @ Fault::Unreachable(_)) => return Err(fault),
            Err(fault) => Err(fault),
            Ok((contents, bytes)) => {
                let note = contents.footer.note.as_ref().map(|note| DayNote {
                    promises: note.promises.clone(),
                    witnesses: note.witnesses.clone(),
                    deleted: Vec::new(),
                });
                if let Some(files) = kept_in {
                    files.keep(PieceId::of_contents(&file), contents, bytes);
                }
                Ok(note)
            }
        };
        Ok(Self {
            file: Arc::new(file),
            note,
        })
    }

    pub fn note(&self) -> Option<&DayNote> {
        self.note.as_ref().ok()?.as_ref()
    }
}

impl TableIndex {
    /// Lists a table's folder, and reads the footers of the files that have changed.
    pub async fn relisted(
        &self,
        link: &Link,
        folder: &str,
        kept_in: Option<&Files>,
    ) -> Result<Self> {
        let mut index = Self {
            knows_trims: self.knows_trims,
            series: self.series.clone(),
            has_all_series: self.has_all_series,
            ..Self::default()
        };
        let mut reads = Vec::new();
        for (start, file) in written_days(link, folder).await? {
            let is_current = |day: &&Arc<Day>| {
                version_of(&day.file) == version_of(&file)
                    && !matches!(day.note, Err(Fault::Refused(_)))
            };
            if let Some(day) = self.days.get(&start).filter(is_current) {
                index.days.insert(start, day.clone());
                index.trimmed.extend(self.trimmed.get(&start));
            } else {
                reads.push(async move {
                    Ok::<_, Fault>((start, Arc::new(Day::read(link, file, kept_in).await?)))
                });
            }
        }
        let changed: Vec<_> = stream::iter(reads)
            .buffer_unordered(FOOTERS_AT_ONCE)
            .try_collect()
            .await?;
        index.days.extend(changed);
        Ok(index)
    }

    /// From the start of its first day to the end of its last.
    pub fn span(&self) -> Option<TimeRange> {
        Some(TimeRange::new(
            *self.days.keys().next()?,
            self.days.keys().next_back()? + DAY,
        ))
    }

    /// In ascending time. The cluster is not read before `cluster_from`.
    pub fn gone_parts(
        &self,
        series: &SeriesKey,
        range: TimeRange,
        cluster_from: i64,
        now: i64,
    ) -> Vec<GonePart> {
        let mut parts = Vec::new();
        for (&start, day) in self
            .days
            .range(floor_to(range.from, DAY)..range.to.max(range.from))
        {
            let range = range.intersect(TimeRange::new(start, start + DAY));
            let is_trimmed = self.trimmed.contains(&start);
            let is_cut_off = is_trimmed || range.from < cluster_from;
            let may_have_gone = is_cut_off
                || day
                    .note()
                    .is_none_or(|note| note.whole_until(&sort_key(series)) <= now);
            if range.is_empty() || (self.knows_trims && !may_have_gone) {
                continue;
            }
            let unchecked = || {
                Fault::Unreachable(
                    "the cluster has not yet shown which days were trimmed".to_owned(),
                )
            };
            parts.push(GonePart {
                file: may_have_gone
                    .then(|| day.file.clone())
                    .ok_or_else(unchecked),
                range,
                is_trimmed,
                is_untold: !may_have_gone || (!is_cut_off && day.note().is_none()),
            });
        }
        parts
    }
}

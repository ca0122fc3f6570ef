//! Makes the note of a day's file while its rows are written.

use std::collections::{BTreeMap, HashSet};

use super::archived::{ArchivedRow, Lost};
use crate::archive::layout::sort_key;
use crate::archive::note::{DayNote, Deletion, NOT_WHOLE, Promise, Witness};
use crate::table::batch::Batch;
use crate::table::cell::Key;
use crate::table::key::SeriesKey;
use crate::tiers::expiry::Expiry;
use crate::time::{self, DAY, HOUR, SECOND};

const MOST_WITNESSES: usize = 8;
/// More than a false reading or two.
const ROWS_OF_A_WITNESS: usize = 3;
/// A promise may end early by this fraction of the time that its rows have left.
const SHARE_OF_SLACK: i64 = 16;

/// What is known of the cluster while a day is copied from it.
#[derive(Clone)]
pub struct Sighting {
    /// A time before the first row was read.
    pub began: i64,
    /// The places of the lifetimes in a batch.
    pub lifetimes: Vec<usize>,
    pub is_trimmed: bool,
    /// The sort keys of the series that still have rows on an earlier day.
    pub older_series: HashSet<Vec<Key>>,
}

/// A time before which none of some rows expires, given one before they were read.
pub fn first_expiry(rows: &Batch, lifetimes: &[usize], read_from: i64) -> i64 {
    match Expiry::of_rows(rows, lifetimes, read_from) {
        Expiry::At(second) => i64::from(second) * SECOND,
        _ => i64::MAX,
    }
}

/// Both maps are by sort key.
pub struct Ledger {
    /// `None` if the file is only written anew, so that its note is carried over.
    sighting: Option<Sighting>,
    earlier: Option<DayNote>,
    /// Those of the file's columns that the cluster is asked for.
    names: Vec<String>,
    whole_until: BTreeMap<Vec<Key>, i64>,
    first_rows: BTreeMap<Vec<Key>, Witness>,
    deleted: Vec<Deletion>,
}

impl Ledger {
    pub fn new(sighting: Option<Sighting>, earlier: Option<DayNote>, names: Vec<String>) -> Self {
        Self {
            sighting,
            earlier,
            names,
            whole_until: BTreeMap::new(),
            first_rows: BTreeMap::new(),
            deleted: Vec::new(),
        }
    }

    fn promise(&mut self, series: &[Key], until: i64) {
        match self.whole_until.get_mut(series) {
            Some(known) => *known = until.min(*known),
            None => drop(self.whole_until.insert(series.to_vec(), until)),
        }
    }

    pub fn see_live(&mut self, series: &SeriesKey, rows: &Batch) {
        let Some(Sighting {
            began, lifetimes, ..
        }) = &self.sighting
        else {
            return;
        };
        let expiry = first_expiry(rows, lifetimes, *began);
        // A slow export reads a day some time after it has judged it.
        let slack = if expiry == i64::MAX {
            0
        } else {
            ((expiry - began) / SHARE_OF_SLACK).clamp(0, HOUR)
        };
        let key = sort_key(series);
        self.promise(&key, expiry - slack);
        let witness = self.first_rows.entry(key).or_insert_with(|| Witness {
            series: series.clone(),
            times: Vec::new(),
        });
        witness.times.extend(
            rows.times()
                .iter()
                .take(ROWS_OF_A_WITNESS - witness.times.len()),
        );
    }

    /// For a row of the earlier file that has this place in the new one. Returns whether any of it was deleted.
    pub fn see_kept(&mut self, place: usize, row: &ArchivedRow) -> bool {
        let is_trimmed = self
            .sighting
            .as_ref()
            .is_some_and(|sighting| sighting.is_trimmed);
        let promised = self
            .earlier
            .as_ref()
            .map_or(NOT_WHOLE, |note| note.whole_until(&row.series));
        let noted = self
            .earlier
            .as_ref()
            .and_then(|note| note.deletion_of(row.number, is_trimmed))
            .cloned();
        let (deletion, whole_until) = match &self.sighting {
            Some(sighting) => self.judge(row, sighting, promised, noted),
            None => (noted, Some(promised)),
        };
        whole_until.inspect(|&until| self.promise(&row.series, until));
        let Some(Deletion {
            columns,
            is_doubtful,
            ..
        }) = deletion
        else {
            return false;
        };
        match self.deleted.last_mut() {
            Some(last)
                if last.rows.end == place
                    && last.columns == columns
                    && last.is_doubtful == is_doubtful =>
            {
                last.rows.end += 1
            }
            _ => self.deleted.push(Deletion {
                rows: place..place + 1,
                columns,
                is_doubtful,
            }),
        }
        true
    }

    /// What was deleted of a row, and how long it lets its series count as whole.
    fn judge(
        &self,
        row: &ArchivedRow,
        sighting: &Sighting,
        promised: i64,
        noted: Option<Deletion>,
    ) -> (Option<Deletion>, Option<i64>) {
        let deletion = |columns: Vec<String>, is_doubtful: bool| Deletion {
            rows: 0..0,
            columns,
            is_doubtful,
        };
        let cannot_have_expired = !sighting.is_trimmed && promised > time::now();
        let was_all_deleted = noted.as_ref().is_some_and(|noted| noted.columns.is_empty());
        match &row.lost {
            Lost::Row if was_all_deleted => (Some(deletion(Vec::new(), false)), None),
            Lost::Row if cannot_have_expired => {
                let has_older_row = self
                    .first_rows
                    .get(&row.series)
                    .is_some_and(|first| first.times[0] <= row.time);
                let is_doubtful = !has_older_row && !sighting.older_series.contains(&row.series);
                (
                    Some(deletion(Vec::new(), is_doubtful)),
                    is_doubtful.then_some(promised),
                )
            }
            Lost::Row => (noted, Some(NOT_WHOLE)),
            Lost::Cells(columns) => {
                let was_deleted = |name: &String| {
                    was_all_deleted
                        || noted
                            .as_ref()
                            .is_some_and(|noted| noted.columns.contains(name))
                };
                let lost = columns
                    .iter()
                    .filter_map(|&column| self.names.get(column).cloned());
                let (deleted, expired): (Vec<_>, Vec<_>) =
                    lost.partition(|name| cannot_have_expired || was_deleted(name));
                (
                    (!deleted.is_empty()).then(|| deletion(deleted, false)),
                    (!expired.is_empty()).then_some(NOT_WHOLE),
                )
            }
        }
    }

    /// `None` for a file that had no note, and has not been compared with the cluster.
    pub fn finish(self) -> Option<DayNote> {
        let mut note = DayNote {
            promises: runs(&self.whole_until),
            witnesses: Vec::new(),
            deleted: self.deleted,
        };
        if self.sighting.is_none() || note.has_doubts() {
            // These can still show that a trim was under way.
            note.witnesses = self.earlier?.witnesses;
            note.witnesses
                .retain(|witness| self.whole_until.contains_key(&sort_key(&witness.series)));
            return Some(note);
        }
        // The series that lives longest can still bear witness when the others have expired.
        let longest = self
            .first_rows
            .keys()
            .max_by_key(|series| note.whole_until(series))
            .cloned();
        let step = self.first_rows.len().div_ceil(MOST_WITNESSES).max(1);
        note.witnesses = self
            .first_rows
            .into_iter()
            .enumerate()
            .filter(|(place, (series, _))| place % step == 0 || Some(series) == longest.as_ref())
            .map(|(_, (_, witness))| witness)
            .collect();
        Some(note)
    }
}

/// Neighbours whose promises are about as long share the shortest.
fn runs(whole_until: &BTreeMap<Vec<Key>, i64>) -> Vec<Promise> {
    let now = time::now();
    let (mut runs, mut first) = (Vec::<Promise>::new(), NOT_WHOLE);
    for (series, &until) in whole_until {
        let tolerance = ((until.min(first) - now) / SHARE_OF_SLACK).clamp(0, DAY);
        match runs.last_mut() {
            Some(run) if (until - first).abs() <= tolerance => {
                run.whole_until = run.whole_until.min(until)
            }
            _ => {
                runs.push(Promise {
                    from: series.clone(),
                    whole_until: until,
                });
                first = until;
            }
        }
    }
    runs
}

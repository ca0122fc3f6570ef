//! What a request learns while it reads: notes for its hint, and the parts that could not be read.

use std::collections::BTreeSet;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

use crate::answer::error::{Error, Result};
use crate::answer::notes::{Hint, Missing, Note};
use crate::engine::notes;
use crate::readings::feed::SeriesData;
use crate::table::column::Field;
use crate::time::TimeRange;
use crate::time::rfc3339::Time;

#[derive(Default)]
struct QualityCount {
    rows: i64,
    bad: i64,
    codes: BTreeSet<i64>,
}

impl QualityCount {
    fn are_mostly_bad(&self) -> bool {
        self.bad > self.rows / 2
    }
}

pub struct Findings {
    hint: Mutex<Hint>,
    has_readings: AtomicBool,
    qualities: Mutex<QualityCount>,
    /// `None` unless the answer may be partial.
    missing: Option<Mutex<Vec<Missing>>>,
}

impl Findings {
    pub fn new(is_partial: bool) -> Self {
        Self {
            hint: Mutex::default(),
            has_readings: AtomicBool::new(false),
            qualities: Mutex::default(),
            missing: is_partial.then(Mutex::default),
        }
    }

    pub fn note(&self, note: Note) {
        self.hint.lock().add(note);
    }

    pub fn note_all(&self, notes: impl IntoIterator<Item = Note>) {
        notes.into_iter().for_each(|note| self.note(note));
    }

    /// Adds what another request's read found, since this one shares its answer.
    pub fn take_over(&self, hint: &Hint) {
        self.hint.lock().extend(hint);
    }

    pub fn hint(&self) -> Hint {
        let mut hint = self.hint.lock().clone();
        let qualities = self.qualities.lock();
        if qualities.are_mostly_bad() {
            hint.add(notes::mostly_bad(&qualities.codes));
        }
        hint
    }

    /// Counts the readings of a field that are left out for their quality, and those that are not.
    pub fn count_qualities(&self, data: &SeriesData, field: &Field) {
        if field.good.is_none() {
            return;
        }
        let (mut rows, mut bad, mut codes) = (0, 0, BTreeSet::new());
        match data {
            SeriesData::Raw(batch) => {
                rows = batch.len() as i64;
                for (_, code) in field.bad_rows(batch) {
                    bad += 1;
                    codes.insert(code);
                }
            }
            SeriesData::Computed(_) => {}
            SeriesData::Rolled(hours) => {
                for hour in hours.iter().take(1).flatten() {
                    rows = hour.row_count().saturating_add(rows);
                    if let Some(left_out) = &hour.left_out {
                        bad += hour.row_count() - hour.summary.count;
                        codes.extend(&left_out.codes);
                    }
                }
            }
        }
        let mut all = self.qualities.lock();
        all.rows = all.rows.saturating_add(rows);
        all.bad += bad;
        all.codes.append(&mut codes);
    }

    pub fn count_good_rows(&self, rows: i64) {
        self.qualities.lock().rows += rows;
    }

    /// Records that the range has readings, even if no statistic could be made of them.
    pub fn saw_readings(&self) {
        self.has_readings.store(true, Relaxed);
    }

    /// Whether something is known that could account for an empty answer.
    pub fn has_any(&self) -> bool {
        let lacks_some = self
            .missing
            .as_ref()
            .is_some_and(|missing| !missing.lock().is_empty());
        lacks_some || self.has_readings.load(Relaxed) || !self.hint().is_empty()
    }

    /// Lists a failed read if the answer may be partial, and otherwise passes its error on.
    pub fn tolerate(&self, error: Error, name: &str, range: TimeRange) -> Result<()> {
        let Some(missing) = self
            .missing
            .as_ref()
            .filter(|_| error.code.is_failed_read())
        else {
            return Err(error);
        };
        tracing::warn!(cause = ?error.cause, "a partial answer lacks a partition");
        missing.lock().push(Missing {
            name: name.to_owned(),
            from: Time(range.from),
            to: Time(range.to),
            code: error.code,
        });
        Ok(())
    }

    /// What could not be read, by name and time, with neighbours joined.
    pub fn missing(&self) -> Option<Vec<Missing>> {
        let mut missing = self.missing.as_ref()?.lock().clone();
        missing.sort_by(|a, b| (&a.name, a.from).cmp(&(&b.name, b.from)));
        missing.dedup_by(|later, earlier| {
            let joins = later.name == earlier.name
                && later.code == earlier.code
                && later.from <= earlier.to;
            if joins {
                earlier.to = earlier.to.max(later.to);
            }
            joins
        });
        Some(missing)
    }

    /// The ranges of one series that could not be read so far.
    pub fn missing_of(&self, name: &str) -> Vec<TimeRange> {
        let Some(missing) = &self.missing else {
            return Vec::new();
        };
        let missing = missing.lock();
        let own = missing.iter().filter(|part| part.name == name);
        own.map(|part| TimeRange::new(part.from.0, part.to.0))
            .collect()
    }
}

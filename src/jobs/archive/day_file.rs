//! Writes a day's file from the cluster's rows, and keeps what only its earlier file still has.
//!
//! Expiry takes rows and single values away, and late writes add and change them. Neither a count
//! nor a date tells which has happened, so the two are compared row by row.

use std::fmt;
use std::fs::File;
use std::io::Write;
use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::archived::{ArchivedRow, ArchivedRows, Lost};
use super::ledger::{Ledger, Sighting};
use crate::archive::checksums;
use crate::archive::layout::{comparable, file_columns, file_layout, sort_key};
use crate::archive::note::NOTE_KEY;
use crate::archive::overlay::twins;
use crate::encode::parquet::Parquet;
use crate::encode::records::{Encoder, Records};
use crate::import::words::counted;
use crate::jobs::digest::Digest;
use crate::table::Table;
use crate::table::batch::Batch;
use crate::table::cell::{Cell, Key};
use crate::table::key::SeriesKey;
use crate::table::rows::{Layout, SeriesRows};

/// In a file's metadata: the digest of the cluster's rows that it was made from.
pub const DIGEST_KEY: &str = "trendgate.digest";
const KEPT_ROWS_OF_A_PIECE: usize = 1_000;
/// An archived row takes ten times the memory of a live one while it waits for its row group.
const KEPT_ROWS_OF_A_GROUP: usize = 20_000;

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Outcome {
    pub days: usize,
    pub rows: usize,
    /// Those of the rows that come from an earlier file.
    kept: usize,
    /// Those of the kept ones that went before they could expire.
    deleted: usize,
    /// Days whose files already have all of their rows.
    pub unchanged_days: usize,
}

impl Outcome {
    pub const UNCHANGED: Self = Self {
        days: 0,
        rows: 0,
        kept: 0,
        deleted: 0,
        unchanged_days: 1,
    };
}

impl std::ops::AddAssign for Outcome {
    fn add_assign(&mut self, other: Self) {
        self.days += other.days;
        self.rows += other.rows;
        self.kept += other.kept;
        self.deleted += other.deleted;
        self.unchanged_days += other.unchanged_days;
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&counted(self.rows, "row"))?;
        if self.kept > 0 {
            write!(
                f,
                ", {} of them kept from the archive, since the cluster no longer has them whole",
                self.kept
            )?;
        }
        if self.deleted > 0 {
            write!(
                f,
                "; {} of those were deleted, and will not be served",
                self.deleted
            )?;
        }
        Ok(())
    }
}

/// Some rows of the cluster, under the columns of a file.
#[derive(Clone)]
struct LiveRows {
    layout: Arc<Layout>,
    rows: SeriesRows,
}

impl LiveRows {
    /// It is null in a column that only the earlier file has.
    fn cell(&self, row: usize, column: usize) -> Cell<'_> {
        if column <= self.layout.keys.len() + self.layout.fields.len() {
            self.layout.cell(column, &self.rows, row)
        } else {
            Cell::Null
        }
    }
}

enum Piece {
    Live(LiveRows, Range<usize>),
    Kept(Vec<ArchivedRow>),
}

impl Records for Piece {
    fn count(&self) -> usize {
        match self {
            Self::Live(_, rows) => rows.len(),
            Self::Kept(rows) => rows.len(),
        }
    }

    #[inline]
    fn cell(&self, record: usize, column: usize) -> Cell<'_> {
        match self {
            Self::Live(live, rows) => live.cell(rows.start + record, column),
            Self::Kept(rows) => rows[record].cell(column),
        }
    }
}

pub struct DayFile {
    layout: Arc<Layout>,
    /// The columns that tell a series' rows of one millisecond apart.
    ties: Range<usize>,
    earlier: Option<ArchivedRows>,
    encoder: Parquet<Piece>,
    file: File,
    ledger: Ledger,
    outcome: Outcome,
}

pub fn temporary_file() -> Result<File> {
    tempfile::tempfile().context("cannot make a temporary file; set TMPDIR to a folder with room")
}

fn append(mut file: &File, bytes: &[u8]) -> Result<()> {
    file.write_all(bytes)
        .context("cannot write a temporary file; set TMPDIR to a folder with room")
}

impl DayFile {
    /// With no `sighting`, it notes nothing new of its rows.
    pub fn new(table: &Table, earlier: Option<File>, sighting: Option<Sighting>) -> Result<Self> {
        let layout = file_layout(table);
        let mut columns = file_columns(&layout);
        let names = columns.iter().map(|(name, _)| name.clone()).collect();
        let keys = table.keys.len();
        let ties = keys + 1..keys + 1 + table.ties;
        let earlier = earlier.map(|file| ArchivedRows::open(file, &mut columns, keys, ties.end));
        let mut earlier = earlier.transpose()?;
        Ok(Self {
            layout: Arc::new(layout),
            ties,
            ledger: Ledger::new(
                sighting,
                earlier.as_mut().and_then(|rows| rows.note.take()),
                names,
            ),
            earlier,
            encoder: Parquet::sorted(&columns, keys + 1)?,
            file: temporary_file()?,
            outcome: Outcome::default(),
        })
    }

    /// Series must come in the order of `sort_key`, and each in ascending time.
    pub fn add(&mut self, series: &Arc<SeriesKey>, batch: Batch) -> Result<()> {
        let live = LiveRows {
            layout: self.layout.clone(),
            rows: SeriesRows {
                key: series.clone(),
                shard: 0,
                batch: batch.clone(),
            },
        };
        self.ledger.see_live(series, &batch);
        let mut unwritten = 0;
        if self.earlier.is_some() {
            let series = sort_key(series);
            let mut start = 0;
            for instant in batch.times().chunk_by(|a, b| a == b) {
                let (rows, place) = (start..start + instant.len(), (&series[..], instant[0]));
                start = rows.end;
                while let Some(gone) = self.take_earlier(KEPT_ROWS_OF_A_PIECE, |at| at < place)? {
                    self.write(Piece::Live(live.clone(), unwritten..rows.start))?;
                    unwritten = rows.start;
                    self.write(Piece::Kept(gone))?;
                }
                let same = self.take_earlier(usize::MAX, |at| at == place)?;
                let (kept, merged) = self.compare(same.unwrap_or_default(), &live, rows.clone());
                if !kept.is_empty() {
                    self.write(Piece::Live(live.clone(), unwritten..rows.start))?;
                    self.write(Piece::Kept(kept))?;
                    unwritten = rows.start;
                }
                for row in merged {
                    self.write(Piece::Live(live.clone(), unwritten..row))?;
                    unwritten = row + 1;
                }
            }
        }
        self.write(Piece::Live(live, unwritten..batch.len()))
    }

    /// The next rows of the earlier file whose series and time are wanted. `None` if there is none.
    fn take_earlier(
        &mut self,
        limit: usize,
        is_wanted: impl Fn((&[Key], i64)) -> bool,
    ) -> Result<Option<Vec<ArchivedRow>>> {
        let mut rows = Vec::new();
        while rows.len() < limit
            && let Some(earlier) = &mut self.earlier
            && let Some(row) = earlier.next_if(|row| is_wanted((&row.series, row.time)))?
        {
            rows.push(row);
        }
        Ok((!rows.is_empty()).then_some(rows))
    }

    /// Of the rows of one series and millisecond: the archived ones to keep, and the live ones, in
    /// ascending order, that have been merged into those. If any has lost something, all are kept, so
    /// that their order stays.
    fn compare(
        &self,
        mut archived: Vec<ArchivedRow>,
        live: &LiveRows,
        rows: Range<usize>,
    ) -> (Vec<ArchivedRow>, Vec<usize>) {
        let old_ties = archived.iter().map(|old| {
            self.ties
                .clone()
                .map(|tie| comparable(old.cell(tie)))
                .collect()
        });
        let new_ties = rows.map(|row| {
            (
                row,
                self.ties
                    .clone()
                    .map(|tie| comparable(live.cell(row, tie)))
                    .collect(),
            )
        });
        let agree = |old: usize, row: usize| {
            archived[old].agrees_from(self.ties.end, |column| live.cell(row, column))
        };
        let twins = twins(&Vec::from_iter(old_ties), new_ties, agree);
        for (old, twin) in archived.iter_mut().zip(&twins) {
            if let Some(row) = *twin {
                old.lost = Lost::Cells(
                    old.filled_columns()
                        .filter(|&column| live.cell(row, column) == Cell::Null)
                        .collect(),
                );
            }
        }
        if archived.iter().all(ArchivedRow::is_whole) {
            return (Vec::new(), Vec::new());
        }
        for (old, twin) in archived.iter_mut().zip(&twins) {
            twin.inspect(|&row| old.take_values(|column| live.cell(row, column)));
        }
        let mut merged: Vec<usize> = twins.into_iter().flatten().collect();
        merged.sort_unstable();
        (archived, merged)
    }

    fn write(&mut self, piece: Piece) -> Result<()> {
        if piece.count() == 0 {
            return Ok(());
        }
        let full_groups = self.outcome.kept / KEPT_ROWS_OF_A_GROUP;
        if let Piece::Kept(rows) = &piece {
            for (place, row) in (self.outcome.rows..).zip(rows) {
                self.outcome.kept += usize::from(!row.is_whole());
                self.outcome.deleted += usize::from(self.ledger.see_kept(place, row));
            }
        }
        self.outcome.rows += piece.count();
        if self.outcome.kept / KEPT_ROWS_OF_A_GROUP > full_groups {
            self.encoder.end_group()?;
        }
        let bytes = self.encoder.write(piece)?;
        append(&self.file, &bytes)
    }

    /// `digest` is that of the rows that were added.
    pub fn finish(mut self, digest: &Digest) -> Result<(File, Outcome)> {
        self.encoder.note(DIGEST_KEY, digest.number().to_string());
        Ok(self.finish_without(|_| false)?.0)
    }

    /// Leaves out those of the earlier file's remaining rows whose series pass a test, and counts them.
    pub fn finish_without(
        mut self,
        is_dropped: impl Fn(&[Key]) -> bool,
    ) -> Result<((File, Outcome), usize)> {
        let mut dropped = 0;
        while let Some(mut gone) = self.take_earlier(KEPT_ROWS_OF_A_PIECE, |_| true)? {
            dropped += gone.extract_if(.., |row| is_dropped(&row.series)).count();
            self.write(Piece::Kept(gone))?;
        }
        let note = self.ledger.finish();
        if let Some(note) = &note {
            self.encoder.note(NOTE_KEY, serde_json::to_string(note)?);
        }
        append(&self.file, &self.encoder.finish()?)?;
        if note.is_some() {
            checksums::add_to(&self.file)?;
        }
        self.outcome.days = 1;
        Ok(((self.file, self.outcome), dropped))
    }
}

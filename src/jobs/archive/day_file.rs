//! Writes a day's file from the cluster's rows, and keeps what only its earlier file still has.
//!
//! Expiry takes rows and single values away, and late writes add and change them. Neither a count
//! nor a date tells which has happened, so the two are compared row by row.

use std::collections::HashMap;
use std::fmt;
use std::fs::File;
use std::io::Write;
use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::archived::{ArchivedRow, ArchivedRows, comparable};
use crate::jobs::digest::Digest;

use crate::encode::parquet::Parquet;
use crate::encode::records::{Columns, Encoder, Records, raw_columns};
use crate::import::words::counted;
use crate::table::Table;
use crate::table::batch::Batch;
use crate::table::cell::{Cell, Key};
use crate::table::column::Field;
use crate::table::key::SeriesKey;
use crate::table::rows::{Layout, SeriesRows};

/// In a file's metadata: the digest of the cluster's rows that it was made from.
pub const DIGEST_KEY: &str = "trendgate.digest";
/// Readers take a column of this name from the folder's name.
const PARTITION_COLUMN: &str = "day";
const KEPT_ROWS_OF_A_PIECE: usize = 1_000;
/// An archived row takes ten times the memory of a live one while it waits for its row group.
const KEPT_ROWS_OF_A_GROUP: usize = 20_000;

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Outcome {
    pub days: usize,
    pub rows: usize,
    /// Those of the rows that come from an earlier file.
    kept: usize,
    /// Days whose files already have all of their rows.
    pub unchanged_days: usize,
}

impl Outcome {
    pub const UNCHANGED: Self = Self {
        days: 0,
        rows: 0,
        kept: 0,
        unchanged_days: 1,
    };
}

impl std::ops::AddAssign for Outcome {
    fn add_assign(&mut self, other: Self) {
        self.days += other.days;
        self.rows += other.rows;
        self.kept += other.kept;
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
        Ok(())
    }
}

/// What a file's series are sorted by: integers as numbers, and the rest as text.
pub fn sort_key(series: &SeriesKey) -> Vec<Key> {
    let cells = series.keys.iter().map(Key::cell);
    cells.map(comparable).collect()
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
    outcome: Outcome,
}

fn columns_of(layout: &Layout) -> Columns {
    let mut columns = raw_columns(layout);
    let is_taken = |name: &str| {
        let mut names = layout.columns().map(|(name, _)| name);
        names.any(|other| other.eq_ignore_ascii_case(name))
    };
    for (name, _) in &mut columns {
        if name.eq_ignore_ascii_case(PARTITION_COLUMN) {
            while is_taken(name) {
                name.push('_');
            }
        }
    }
    columns
}

pub fn temporary_file() -> Result<File> {
    tempfile::tempfile().context("cannot make a temporary file; set TMPDIR to a folder with room")
}

impl DayFile {
    pub fn new(table: &Table, earlier: Option<File>) -> Result<Self> {
        let fields: Vec<Field> = table.all_fields().collect();
        let layout = Layout::of(table, 0, &fields);
        let mut columns = columns_of(&layout);
        let keys = table.keys.len();
        let ties = keys + 1..keys + 1 + table.ties;
        let earlier = earlier.map(|file| ArchivedRows::open(file, &mut columns, keys, ties.end));
        Ok(Self {
            layout: Arc::new(layout),
            ties,
            earlier: earlier.transpose()?,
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
                let (kept, thinned) = self.compare(same.unwrap_or_default(), &live, rows.clone());
                if !kept.is_empty() {
                    self.write(Piece::Live(live.clone(), unwritten..rows.start))?;
                    self.write(Piece::Kept(kept))?;
                    unwritten = rows.start;
                }
                for row in thinned {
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
    /// ascending order, that have lost a value and so have been merged into those.
    fn compare(
        &self,
        archived: Vec<ArchivedRow>,
        live: &LiveRows,
        rows: Range<usize>,
    ) -> (Vec<ArchivedRow>, Vec<usize>) {
        // Rows of several shards may have the same ties.
        let mut unpaired: HashMap<Vec<Key>, Vec<usize>> = HashMap::new();
        for row in rows {
            let ties = self.ties.clone().map(|tie| comparable(live.cell(row, tie)));
            unpaired.entry(ties.collect()).or_default().push(row);
        }
        let mut take_twin = |old: &ArchivedRow, is_twin: &dyn Fn(usize) -> bool| {
            let ties: Vec<Key> = self
                .ties
                .clone()
                .map(|tie| comparable(old.cell(tie)))
                .collect();
            let rows = unpaired.get_mut(&ties)?;
            let place = rows.iter().position(|&row| is_twin(row))?;
            Some(rows.remove(place))
        };
        // Rows that still agree are paired first, so that a lost one is not taken for its neighbour.
        let fields = self.ties.end;
        let mut twins: Vec<Option<usize>> = archived
            .iter()
            .map(|old| {
                take_twin(old, &|row| {
                    old.agrees_from(fields, |column| live.cell(row, column))
                })
            })
            .collect();
        for (old, twin) in archived.iter().zip(&mut twins) {
            *twin = twin.or_else(|| take_twin(old, &|_| true));
        }
        let (mut kept, mut thinned) = (Vec::new(), Vec::new());
        for (mut old, twin) in archived.into_iter().zip(twins) {
            if let Some(row) = twin {
                if old
                    .filled_columns()
                    .all(|column| live.cell(row, column) != Cell::Null)
                {
                    continue;
                }
                old.take_values(|column| live.cell(row, column));
                thinned.push(row);
            }
            kept.push(old);
        }
        thinned.sort_unstable();
        (kept, thinned)
    }

    fn write(&mut self, piece: Piece) -> Result<()> {
        if piece.count() == 0 {
            return Ok(());
        }
        self.outcome.rows += piece.count();
        let full_groups = self.outcome.kept / KEPT_ROWS_OF_A_GROUP;
        if let Piece::Kept(rows) = &piece {
            self.outcome.kept += rows.len();
        }
        if self.outcome.kept / KEPT_ROWS_OF_A_GROUP > full_groups {
            self.encoder.end_group()?;
        }
        let bytes = self.encoder.write(piece)?;
        self.append(&bytes)
    }

    fn append(&mut self, bytes: &[u8]) -> Result<()> {
        let written = self.file.write_all(bytes);
        written.context("cannot write a temporary file; set TMPDIR to a folder with room")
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
        let footer = self.encoder.finish()?;
        self.append(&footer)?;
        self.outcome.days = 1;
        Ok(((self.file, self.outcome), dropped))
    }
}

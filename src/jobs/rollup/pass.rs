//! The work of one pass of the job, and what it came to.

use std::fmt;
use std::sync::Arc;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::jobs::reader::{JobReader, LONG_SILENCE};
use crate::table::Table;
use crate::table::key::SeriesKey;
use crate::tiers::checkpoints::Extent;
use crate::time::{ALL_TIME, TimeRange};

/// The rules of one pass.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Pass {
    /// Whole hours, all of them settled.
    pub range: TimeRange,
    /// What ends after this may still get rows.
    pub settled: i64,
    /// With `--force`: where even expired rows count as deleted.
    pub forced: Option<TimeRange>,
    /// Whether a walk has just seen where there are rollups, so that a complete receipt vouches for them.
    pub trusts_receipts: bool,
    /// Whether all of its recent hours are new, so that no day beside them can need redoing.
    pub is_first_sight: bool,
    pub deletions: Deletions,
}

/// What becomes of a record whose raw rows somebody has deleted.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Deletions {
    /// It stays until the pass has seen how many series have lost rows.
    Report,
    Follow,
    /// It stays until `--force` is given.
    Hold,
}

/// One series, and the time in which its records are to follow its raw rows.
#[derive(Clone, Serialize, Deserialize)]
pub struct Task {
    pub series: Arc<SeriesKey>,
    pub range: TimeRange,
    pub extent: Extent,
    /// It reads no more than the holes, unless one of them has been filled.
    pub only_holes: bool,
}

impl Task {
    /// For whole days, as far as they lie within `closed`, of a series whose rows may lie anywhere.
    pub fn over(series: &Arc<SeriesKey>, days: TimeRange, closed: TimeRange) -> Self {
        let extent = Extent {
            rows: vec![ALL_TIME],
            records: vec![ALL_TIME],
        };
        Self {
            series: series.clone(),
            range: days.intersect(closed),
            extent,
            only_holes: false,
        }
    }

    pub fn may_have_rows_in(&self, range: TimeRange) -> bool {
        self.extent.rows.iter().any(|rows| rows.overlaps(range))
    }

    /// The time that the series' raw rows before some time span, as far as it takes to tell whether that is
    /// longer than `enough`. A row beyond a long silence may be from a wrong clock, and does not count.
    pub async fn past(
        &self,
        reader: &JobReader,
        table: &Arc<Table>,
        time: i64,
        enough: i64,
    ) -> Result<Option<TimeRange>> {
        let newest_before = async |end: i64| {
            for rows in self.extent.rows.iter().rev() {
                let range = rows.intersect(TimeRange::new(time - LONG_SILENCE, end));
                if let Some(newest) = reader.newest_time(table, &self.series, range).await? {
                    return anyhow::Ok(Some(newest));
                }
            }
            Ok(None)
        };
        let Some(newest) = newest_before(time).await? else {
            return Ok(None);
        };
        Ok(Some(TimeRange::new(
            newest_before(newest - enough).await?.unwrap_or(newest),
            newest,
        )))
    }
}

/// A task that found rows to have been deleted.
#[derive(Clone, Serialize, Deserialize)]
pub struct Loss {
    pub task: Task,
    /// It is more than the removal of a few false readings.
    pub is_large: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Outcome {
    /// Rows of the derived table that are new or have changed.
    pub written: usize,
    /// Rows left alone though their raw rows are now fewer.
    pub kept: usize,
    pub packed_days: usize,
    pub losses: Vec<Loss>,
}

impl std::ops::AddAssign for Outcome {
    fn add_assign(&mut self, mut other: Self) {
        self.written += other.written;
        self.kept += other.kept;
        self.packed_days += other.packed_days;
        self.losses.append(&mut other.losses);
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} rollup rows written", self.written)?;
        if self.packed_days > 0 {
            write!(f, ", {} days packed", self.packed_days)?;
        }
        if self.kept > 0 {
            write!(
                f,
                ", {} kept because they hold more readings than the raw table now does (--force with \
                 --from and --to replaces them)",
                self.kept
            )?;
        }
        Ok(())
    }
}

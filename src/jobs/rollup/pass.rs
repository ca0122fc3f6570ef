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
    /// Many series have just lost all their rows before this time, as after a `TRUNCATE`.
    pub emptied_until: Option<i64>,
    pub sealing: Sealing,
    /// How long a seal lives if its rows have no TTL.
    pub lease: i64,
}

/// Which closed days get a seal. In every case, a seal that is out of date is replaced or removed.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Sealing {
    All,
    /// Those that have one already.
    Sealed,
    None,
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
    pub fn new(series: &Arc<SeriesKey>, range: TimeRange, extent: Extent) -> Self {
        Self {
            series: series.clone(),
            range,
            extent,
            only_holes: false,
        }
    }

    /// For a series whose rows may lie anywhere.
    pub fn over(series: &Arc<SeriesKey>, range: TimeRange) -> Self {
        Self::new(
            series,
            range,
            Extent {
                rows: vec![ALL_TIME],
                records: vec![ALL_TIME],
                seals: Vec::new(),
            },
        )
    }

    pub fn may_have_rows_in(&self, range: TimeRange) -> bool {
        self.extent.rows.iter().any(|rows| rows.overlaps(range))
    }

    /// The time of the series' newest raw row before `end`. One beyond a long silence before `start`
    /// may be from a wrong clock, and does not count.
    pub async fn newest_before(
        &self,
        reader: &JobReader,
        table: &Arc<Table>,
        (start, end): (i64, i64),
    ) -> Result<Option<i64>> {
        for rows in self.extent.rows.iter().rev() {
            let range = rows.intersect(TimeRange::new(start - LONG_SILENCE, end));
            if let Some(newest) = reader.newest_time(table, &self.series, range).await? {
                return Ok(Some(newest));
            }
        }
        Ok(None)
    }
}

/// Rows that have been deleted. The task is that of following them.
#[derive(Clone, Serialize, Deserialize)]
pub struct Loss {
    pub task: Task,
    /// It is more than the removal of a few false readings.
    pub is_large: bool,
}

impl Loss {
    pub fn new(task: &Task, range: TimeRange, is_large: bool) -> Self {
        let extent = Extent {
            rows: task.extent.rows.clone(),
            records: vec![range],
            seals: Vec::new(),
        };
        Self {
            task: Task::new(&task.series, range, extent),
            is_large,
        }
    }

    pub fn joined(self, other: Self) -> Self {
        Self::new(
            &self.task,
            self.task.range.hull(other.task.range),
            self.is_large || other.is_large,
        )
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Outcome {
    /// Rows of the derived table that are new or have changed.
    pub written: usize,
    /// Rows left alone though their raw rows are now fewer.
    pub kept: usize,
    pub packed_days: usize,
    pub sealed_days: usize,
    pub losses: Vec<Loss>,
    /// Series whose oldest rows it has just found gone, each with the end of such a day.
    pub trims: Vec<(Arc<SeriesKey>, i64)>,
}

impl std::ops::AddAssign for Outcome {
    fn add_assign(&mut self, mut other: Self) {
        self.written += other.written;
        self.kept += other.kept;
        self.packed_days += other.packed_days;
        self.sealed_days += other.sealed_days;
        self.losses.append(&mut other.losses);
        self.trims.append(&mut other.trims);
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} rollup rows written", self.written)?;
        if self.packed_days > 0 {
            write!(f, ", {} days packed", self.packed_days)?;
        }
        if self.sealed_days > 0 {
            write!(f, ", {} days sealed", self.sealed_days)?;
        }
        if self.kept > 0 {
            write!(
                f,
                ", {} kept with readings that the raw table no longer has (--force would drop those for good)",
                self.kept
            )?;
        }
        Ok(())
    }
}

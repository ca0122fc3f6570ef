//! The work of one pass of the job.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::table::key::SeriesKey;
use crate::time::TimeRange;

/// How many months of a series are worked on side by side.
pub const MONTHS_AT_ONCE: usize = 8;

/// Which time one pass covers.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Pass {
    /// Whole hours, all of them settled.
    pub range: TimeRange,
    /// What ends after this may still get rows.
    pub settled: i64,
    /// What is done stays as it is if it ends at or before this.
    pub redo_from: i64,
    pub force: bool,
}

/// The ranges that hold the rows of each series.
pub type Extents = Vec<(Arc<SeriesKey>, TimeRange)>;

/// A series, and a range within one UTC month.
pub type SeriesMonth = (Arc<SeriesKey>, TimeRange);

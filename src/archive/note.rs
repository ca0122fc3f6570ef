//! What a day's file notes of its rows' fate in the cluster: when they may expire, and which were deleted.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::table::cell::Key;
use crate::table::key::SeriesKey;

/// In a file's metadata.
pub const NOTE_KEY: &str = "trendgate.note";
/// The promise of a series that has already lost rows.
pub const NOT_WHOLE: i64 = 0;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct DayNote {
    /// Runs of series, in the order of the file.
    pub promises: Vec<Promise>,
    pub witnesses: Vec<Witness>,
    /// In ascending order of rows.
    pub deleted: Vec<Deletion>,
}

/// No row of a run of series expires before a time. One that goes sooner was deleted or trimmed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Promise {
    /// The sort key of its first series.
    pub from: Vec<Key>,
    pub whole_until: i64,
}

/// The first rows of one series. If most witnesses have gone from the cluster, so has the start of the day.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Witness {
    pub series: SeriesKey,
    /// Those of its first few rows.
    pub times: Vec<i64>,
}

/// Rows of the file, or cells of them, that went from the cluster before they could expire.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Deletion {
    pub rows: Range<usize>,
    /// With none, the whole rows went.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub columns: Vec<String>,
    /// They were the oldest of their series, so a trim may have been under way. The next run decides.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_doubtful: bool,
}

impl DayNote {
    /// For a series' sort key.
    pub fn whole_until(&self, series: &[Key]) -> i64 {
        let begun = self.promises.partition_point(|run| run.from[..] <= *series);
        self.promises
            .get(begun.saturating_sub(1))
            .map_or(i64::MAX, |run| run.whole_until)
    }

    /// Whether the cluster should still have the whole day of some series.
    pub fn promises_rows(&self, now: i64) -> bool {
        self.promises.iter().any(|run| run.whole_until > now)
    }

    pub fn has_doubts(&self) -> bool {
        self.deleted.iter().any(|deletion| deletion.is_doubtful)
    }

    /// What was deleted of a row. On a day that has been trimmed, a doubtful deletion was that trim.
    pub fn deletion_of(&self, row: usize, is_trimmed: bool) -> Option<&Deletion> {
        let next = self
            .deleted
            .partition_point(|deletion| deletion.rows.end <= row);
        let applies = |deletion: &&Deletion| {
            deletion.rows.contains(&row) && !(deletion.is_doubtful && is_trimmed)
        };
        self.deleted.get(next).filter(applies)
    }
}

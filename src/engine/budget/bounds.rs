//! The limits of one request, applied to what it would read.

use std::sync::Arc;

use super::limits::Limits;
use crate::answer::error::Result;
use crate::archive::served::{Known, KnownTables};
use crate::table::Table;
use crate::time::grid::Grid;
use crate::time::{self, ALL_TIME, Order, TimeRange};

#[derive(Clone, Debug)]
pub struct Bounds {
    pub limits: Limits,
    /// When the request began. Every relative time counts from here.
    pub now: i64,
    /// What was known of the archive then, if there is one.
    pub archive: Option<Arc<KnownTables>>,
}

impl Bounds {
    /// The part of a range that may be read. `--retention` cuts the cluster's raw rows, and never derived or
    /// archived ones.
    pub fn readable(&self, table: &Table, range: TimeRange) -> TimeRange {
        let in_cluster = self.readable_in_cluster(table, range);
        let archived = self.archive_of(table).and_then(|known| known.span());
        let from = archived.map_or(in_cluster.from, |archived| {
            archived.from.min(in_cluster.from)
        });
        range.intersect(TimeRange::new(from, in_cluster.to))
    }

    pub fn readable_in_cluster(&self, table: &Table, range: TimeRange) -> TimeRange {
        if table.is_derived {
            return range;
        }
        range.intersect(TimeRange::new(self.oldest_readable(), ALL_TIME.to))
    }

    pub fn archive_of(&self, table: &Table) -> Option<Known> {
        Some(
            self.archive
                .as_ref()
                .filter(|_| !table.is_derived)?
                .of(table),
        )
    }

    /// Of the cluster's raw rows.
    pub fn oldest_readable(&self) -> i64 {
        let retention = self.limits.retention.map(time::millis);
        retention.map_or(ALL_TIME.from, |retention| self.now - retention)
    }

    /// The partitions that hold a range of this many series. Counting stops just past the limit.
    pub fn partitions(&self, table: &Table, series: usize, range: TimeRange) -> usize {
        let per_bucket = series * table.shard_values().len();
        if per_bucket == 0 {
            return 0;
        }
        let most_buckets = (self.limits.max_partitions / per_bucket).saturating_add(1);
        let buckets = table.buckets(self.readable(table, range), Order::Asc);
        buckets.take(most_buckets).count() * per_bucket
    }

    pub fn check_partitions(&self, table: &Table, series: usize, range: TimeRange) -> Result<()> {
        self.limits
            .check_partitions(self.partitions(table, series, range))
    }

    /// Refuses too many windows for this many lines.
    pub fn check_grid(&self, grid: Grid, lines: usize) -> Result<()> {
        let lines = lines.max(1);
        let about = grid.about_windows() - 1;
        // No calendar strays far from its nominal length, so only a near miss has to be counted.
        if about.saturating_mul(lines) / 2 > self.limits.max_windows {
            return self.limits.check_windows(about.saturating_mul(lines));
        }
        if (about + 2).saturating_mul(2 * lines) > self.limits.max_windows {
            self.limits.check_windows(grid.windows().count() * lines)?;
        }
        Ok(())
    }
}

//! Cuts a series' rows into the stretches that are sealed: a UTC day each, or parts of a full one.

use crate::table::batch::{Batch, BatchBuilder};
use crate::table::cell::Cell;
use crate::time::{DAY, Order, TimeRange, floor_to};

/// What a time or a cell counts for, beside any text.
pub const CELL_BYTES: usize = 8;
/// A stretch of this size is decoded within the processor's cache, and a full day on several cores.
const FULL_BYTES: usize = 200_000;

/// Every row of a range.
pub struct Stretch {
    pub range: TimeRange,
    pub rows: Batch,
    /// Its size before compression.
    pub bytes: usize,
}

struct Open {
    /// Up to the end of its day.
    range: TimeRange,
    rows: BatchBuilder,
    bytes: usize,
}

impl Open {
    /// Whether a row of this time belongs to the next stretch. Rows of one time stay together.
    fn ends_before(&self, time: i64) -> bool {
        time >= self.range.to || (self.bytes >= FULL_BYTES && self.rows.times.last() < Some(&time))
    }

    fn close(self, end: i64) -> Stretch {
        let range = TimeRange::new(self.range.from, end.min(self.range.to));
        Stretch {
            range,
            rows: self.rows.finish(Order::Asc),
            bytes: self.bytes,
        }
    }
}

/// It is given whole days in ascending time. How they are paged makes no difference.
pub struct Cutter {
    /// Any lifetimes after these count for nothing.
    columns: usize,
    open: Option<Open>,
}

impl Cutter {
    pub fn new(columns: usize) -> Self {
        Self {
            columns,
            open: None,
        }
    }

    /// Returns the stretches that these rows complete.
    pub fn add(&mut self, batch: &Batch) -> Vec<Stretch> {
        let mut complete: Vec<Stretch> = Vec::new();
        for (row, &time) in batch.times().iter().enumerate() {
            complete.extend(
                self.open
                    .take_if(|open| open.ends_before(time))
                    .map(|open| open.close(time)),
            );
            let open = self.open.get_or_insert_with(|| {
                let day = floor_to(time, DAY);
                let from = complete
                    .last()
                    .map_or(day, |before| before.range.to.max(day));
                Open {
                    range: TimeRange::new(from, day + DAY),
                    rows: batch.builder(batch.len() - row),
                    bytes: 0,
                }
            });
            open.rows.copy_row(batch, row);
            open.bytes += CELL_BYTES
                + batch
                    .cells(row)
                    .take(self.columns)
                    .map(bytes_of)
                    .sum::<usize>();
        }
        complete
    }

    pub fn finish(&mut self) -> Option<Stretch> {
        self.open.take().map(|open| open.close(i64::MAX))
    }
}

fn bytes_of(cell: Cell<'_>) -> usize {
    match cell {
        Cell::Text(text) | Cell::Digits(text) => CELL_BYTES + text.len(),
        _ => CELL_BYTES,
    }
}

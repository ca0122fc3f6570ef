//! Leaves out the local times that do not count.

use super::totals::Poolable;
use crate::time::TimeRange;
use crate::time::schedule::Pieces;

pub struct TimeFilter<T> {
    pieces: Pieces,
    /// The start of the window that is being put together.
    start: Option<i64>,
    counted: Option<T>,
}

/// Adds later totals to a pool that may still be empty.
pub fn pool<T: Poolable>(pooled: &mut Option<T>, later: T) {
    match pooled {
        Some(earlier) => earlier.extend(later),
        None => *pooled = Some(later),
    }
}

impl<T: Poolable> TimeFilter<T> {
    pub fn new(pieces: Pieces) -> Self {
        Self {
            pieces,
            start: None,
            counted: None,
        }
    }

    /// Takes every piece in turn. With a window's last, it returns that window's unclipped start
    /// and, unless none of its time counts, its totals.
    pub fn add(&mut self, piece: TimeRange, totals: T) -> Option<(i64, Option<T>)> {
        let grid = &self.pieces.grid;
        let is_first = piece.from == grid.range.from;
        let own_start = if is_first {
            grid.start_of(piece.from)
        } else {
            piece.from
        };
        if self.pieces.schedule.is_none() {
            return Some((own_start, Some(totals)));
        }
        self.start.get_or_insert(own_start);
        if self.pieces.counts(piece.from) {
            pool(&mut self.counted, totals);
        }
        if piece.to < grid.end_of(piece.from) {
            return None;
        }
        Some((self.start.take()?, self.counted.take()))
    }
}

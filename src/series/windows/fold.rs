//! Pools windows by their place in the local day or week.

use super::time_filter::pool;
use super::totals::Poolable;
use crate::time::cycle::Cycle;
use crate::time::grid::Grid;

pub struct Fold<T> {
    cycle: Cycle,
    grid: Grid,
    slots: Vec<Option<T>>,
}

impl<T: Poolable> Fold<T> {
    pub fn new(cycle: Cycle, grid: Grid) -> Self {
        let slots = std::iter::repeat_with(|| None).take(cycle.slot_count(grid));
        Self {
            cycle,
            grid,
            slots: slots.collect(),
        }
    }

    /// Both passes of a repeated hour go to the same slot.
    pub fn add(&mut self, start: i64, totals: Option<T>) {
        if let Some(totals) = totals {
            pool(
                &mut self.slots[self.cycle.slot_of(start, self.grid)],
                totals,
            );
        }
    }

    /// Every slot's start and totals, whether or not the range has reached it.
    pub fn finish(self) -> impl Iterator<Item = (i64, Option<T>)> {
        self.cycle.slots(self.grid).zip(self.slots)
    }
}

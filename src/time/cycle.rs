//! The local day or week, cut into slots.

use strum::{EnumString, VariantNames};

use super::DAY;
use super::grid::Grid;
use super::period::Period;
use super::schedule::{WEEK, time_of_week};

#[derive(Clone, Copy, Debug, PartialEq, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Cycle {
    Day,
    Week,
}

impl Cycle {
    fn millis(self) -> i64 {
        match self {
            Self::Day => DAY,
            Self::Week => WEEK,
        }
    }

    fn slot_millis(self, grid: Grid) -> i64 {
        grid.step.map_or(self.millis(), Period::nominal_millis)
    }

    /// The start of each slot, in milliseconds from midnight or from Monday's.
    pub fn slots(self, grid: Grid) -> impl Iterator<Item = i64> {
        (0..self.millis()).step_by(self.slot_millis(grid) as usize)
    }

    pub fn slot_count(self, grid: Grid) -> usize {
        (self.millis() / self.slot_millis(grid)) as usize
    }

    /// The index of the slot of the window that starts at this time.
    pub fn slot_of(self, start: i64, grid: Grid) -> usize {
        (time_of_week(start, grid.tz) % self.millis() / self.slot_millis(grid)) as usize
    }
}

//! One vehicle's days, added up into weeks, months or a whole range.

use super::totals::DayTotals;
use crate::time::grid::Grid;

#[derive(Clone)]
struct Period {
    /// Its first instant, even if that is before the range.
    start: i64,
    totals: DayTotals,
    /// Whether one of its days has events but no rpm.
    lacks_idling: bool,
}

#[derive(Clone)]
pub struct Periods(Vec<Period>);

impl Periods {
    pub fn new(grid: Grid) -> Self {
        let blank = |start: i64| Period {
            start,
            totals: DayTotals::default(),
            lacks_idling: false,
        };
        Self(grid.starts().map(blank).collect())
    }

    /// The days may come in any order.
    pub fn add(&mut self, day_start: i64, day: &DayTotals) {
        let later = self.0.partition_point(|period| period.start <= day_start);
        let Some(period) = self.0[..later].last_mut().filter(|_| day.events > 0) else {
            return;
        };
        period.lacks_idling |= day.idle_s.is_none();
        period.totals = period.totals.plus(day);
    }

    pub fn has_events(&self) -> bool {
        self.0.iter().any(|period| period.totals.events > 0)
    }

    /// Whether a period's idle time is that of only some of its days.
    pub fn has_partial_idling(&self) -> bool {
        self.0
            .iter()
            .any(|period| period.lacks_idling && period.totals.idle_s.is_some())
    }

    pub fn finish(self) -> impl Iterator<Item = (i64, DayTotals)> {
        self.0.into_iter().map(
            |Period {
                 start, mut totals, ..
             }| {
                totals.close();
                (start, totals.with_loss_apart())
            },
        )
    }
}

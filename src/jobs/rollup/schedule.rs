//! How much a scheduled run has to do.

use crate::tiers::checkpoints::Marks;
use crate::time::{ALL_TIME, DAY, MINUTE, floor_to};

const LEEWAY: i64 = 10 * MINUTE;

/// In milliseconds.
#[derive(Clone, Copy)]
pub struct Schedule {
    pub redo: i64,
    pub recheck_every: i64,
    pub search_every: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// The hours that have settled since the last run, of the known series.
    NewHours,
    /// Also the recent days again, for late rows, and any new series that has rows in them.
    Recheck,
    /// Also every older day that is not done, which takes a walk of the whole table.
    Search,
}

impl Schedule {
    pub fn reach(&self, marks: Marks, now: i64) -> Reach {
        let is_due = |last: i64, every: i64| {
            // A run that starts a little early must not wait a whole turn.
            let waited = now - last + (every / 10).min(LEEWAY);
            // A mark that lies ahead was made by a wrong clock.
            waited >= every || waited < 0
        };
        if is_due(marks.searched_at, self.search_every) || marks.rolled_until > now {
            Reach::Search
        } else if is_due(marks.rechecked_at, self.recheck_every) {
            Reach::Recheck
        } else {
            Reach::NewHours
        }
    }

    /// A recheck starts here. So it finds every row that came since the last one, if that row was
    /// at most `redo` late.
    pub fn recheck_from(&self, marks: Marks) -> i64 {
        let from = marks
            .rolled_until
            .min(marks.rechecked_at.saturating_sub(self.redo));
        floor_to(from.max(ALL_TIME.from), DAY)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::OCTOBER;
    use crate::time::HOUR;

    #[test]
    fn hourly_runs_recheck_each_day_and_search_each_week() {
        let schedule = Schedule {
            redo: 2 * DAY,
            recheck_every: DAY,
            search_every: 7 * DAY,
        };
        let start = OCTOBER + 10 * MINUTE;
        let mut marks = Marks {
            searched_at: start,
            rechecked_at: start,
            rolled_until: OCTOBER,
            made_with: 0,
        };
        assert_eq!(schedule.recheck_from(marks), OCTOBER - 2 * DAY);
        for hour in 1..=7 * 24 {
            let now = start + hour * HOUR - hour;
            let expected = match hour {
                168 => Reach::Search,
                _ if hour % 24 == 0 => Reach::Recheck,
                _ => Reach::NewHours,
            };
            assert_eq!(schedule.reach(marks, now), expected, "{hour}");
            if expected == Reach::Recheck {
                marks.rechecked_at = now;
            }
        }
        assert_eq!(schedule.reach(marks, start - DAY), Reach::Search);
    }
}

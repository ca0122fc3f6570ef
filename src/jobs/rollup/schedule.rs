//! How much a scheduled run has to do.

use super::pass::{Pass, Task};
use crate::table::key::SeriesKey;
use crate::tiers::checkpoints::{Extent, Extents, Marks};
use crate::tiers::hourly_rollups::series_text;
use crate::time::{ALL_TIME, DAY, MINUTE, TimeRange, floor_to, union};

const LEEWAY: i64 = 10 * MINUTE;

/// In milliseconds.
#[derive(Clone, Copy)]
pub struct Schedule {
    pub redo: i64,
    pub recheck_every: i64,
    pub search_every: i64,
}

/// The least that a turn does.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reach {
    /// The hours that have settled since the last run, and its share of the sweep.
    NewHours,
    /// Also the recent days and the known holes again, and any new series.
    Recheck,
    Everything,
}

/// What a scheduled turn does beside the new hours.
#[derive(Debug, PartialEq)]
pub struct Due {
    /// The start of the recent days, if it is time to recheck them.
    pub recheck_from: Option<i64>,
    /// The share of the sweep that is done after it. From 1 on the sweep ends, and anything more is
    /// what a late turn owes to the next.
    pub swept: f64,
}

impl Schedule {
    /// `None` if the marks lie ahead, and so were made by a wrong clock.
    pub fn due(&self, marks: Marks, least: Reach, now: i64) -> Option<Due> {
        // A run that starts a little early must not wait a whole turn.
        let has_passed = |last: i64, every: i64| now - last + (every / 10).min(LEEWAY) >= every;
        if marks
            .rolled_until
            .max(marks.searched_at)
            .max(marks.rechecked_at)
            > now + LEEWAY
        {
            return None;
        }
        let share = match self.search_every {
            0 => f64::INFINITY,
            period => (now - marks.searched_at) as f64 / period as f64,
        };
        let ends_the_sweep = share >= 1.0 || has_passed(marks.searched_at, self.search_every);
        let rechecks = ends_the_sweep
            || least == Reach::Recheck
            || self.recheck_every == 0
            || has_passed(marks.rechecked_at, self.recheck_every);
        Some(Due {
            recheck_from: rechecks.then(|| self.recheck_from(marks)),
            swept: if ends_the_sweep {
                share.clamp(1.0, 2.0)
            } else {
                share.max(marks.swept)
            },
        })
    }

    /// So a recheck finds every row that came since the last one, if that row was at most `redo` late.
    fn recheck_from(&self, marks: Marks) -> i64 {
        let from = marks
            .rolled_until
            .min(marks.rechecked_at.saturating_sub(self.redo));
        floor_to(from.max(ALL_TIME.from), DAY)
    }
}

/// A series' place in every sweep, from 0 up to 1. So each is checked once a period, and the work is even.
fn place_in_sweep(series: &SeriesKey) -> f64 {
    let hash = twox_hash::XxHash64::oneshot(0, series_text(series).as_bytes());
    f64::from((hash >> 32) as u32) / 2f64.powi(32)
}

impl Due {
    /// `is_news` picks the series that have rows where no turn has looked.
    pub fn tasks(
        &self,
        known: &Extents,
        marks: Marks,
        pass: Pass,
        is_news: impl Fn(&SeriesKey) -> bool,
    ) -> Vec<Task> {
        let recent = TimeRange::new(self.recheck_from.unwrap_or(marks.rolled_until), ALL_TIME.to)
            .intersect(pass.range);
        let mut tasks = Vec::new();
        for (series, extent) in known {
            let is_live = !extent.rows.is_empty();
            let with_recent = |ranges: &[TimeRange]| {
                union(ranges.iter().copied().chain(is_live.then_some(recent)))
            };
            let task = |range: TimeRange, only_holes: bool| Task {
                series: series.clone(),
                range,
                extent: Extent {
                    rows: with_recent(&extent.rows),
                    records: with_recent(&extent.records),
                    seals: extent.seals.clone(),
                },
                only_holes,
            };
            let place = place_in_sweep(series);
            let is_swept = [place, place + 1.0]
                .iter()
                .any(|place| (marks.swept..self.swept).contains(place));
            if is_news(series) || is_swept {
                tasks.push(task(pass.range, false));
            } else if is_live {
                tasks.push(task(recent, false));
                tasks.extend(
                    self.recheck_from
                        .map(|from| task(TimeRange::new(ALL_TIME.from, from), true)),
                );
            }
        }
        tasks
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::jobs::rollup::options::RollupOptions;
    use crate::testing::OCTOBER;
    use crate::time::HOUR;

    #[test]
    fn a_week_of_hourly_turns_rechecks_each_day_and_sweeps_each_series_once() {
        let options = RollupOptions::following();
        let start = OCTOBER + 10 * MINUTE;
        let mut marks = Marks {
            searched_at: start,
            rechecked_at: start,
            rolled_until: OCTOBER,
            made_with: 0,
            swept: 0.0,
        };
        let extent = Extent {
            seals: Vec::new(),
            rows: vec![TimeRange::new(0, ALL_TIME.to)],
            records: Vec::new(),
        };
        let known: Extents = (0..2_000)
            .map(|number| (SeriesKey::of_texts([&format!("p{number}")]), extent.clone()))
            .collect();
        let mut swept = Vec::new();
        for hour in 1..=7 * 24 {
            let now = start + hour * HOUR - hour;
            let due = options.schedule().due(marks, Reach::NewHours, now).unwrap();
            assert_eq!(
                due.recheck_from,
                (hour % 24 == 0).then(|| OCTOBER + (hour / 24 - 3) * DAY),
                "{hour}"
            );
            assert_eq!(due.swept == 1.0, hour == 168);
            let pass = options.pass(now + MINUTE).unwrap();
            let tasks = due.tasks(&known, marks, pass, |_| false);
            let whole: Vec<_> = tasks
                .into_iter()
                .filter(|task| task.range == pass.range)
                .map(|task| task.series)
                .collect();
            assert!(whole.len() < 30, "{hour}: {}", whole.len());
            swept.extend(whole);
            marks.rechecked_at = due.recheck_from.map_or(marks.rechecked_at, |_| now);
            (marks.swept, marks.rolled_until) = (due.swept, pass.settled);
        }
        swept.sort();
        assert!(swept.iter().eq(known.keys()));
        assert_eq!(
            options.schedule().due(marks, Reach::NewHours, start - DAY),
            None
        );
    }
}

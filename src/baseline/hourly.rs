//! Hourly values over a range and the year before it, as a baseline needs them.

use std::ops::Range;

use super::findings::HourlyValue;
use super::learn::hours::usable;
use super::learn::runs::runs_of;
use crate::answer::error::Result;
use crate::engine::line::{Line, LineId};
use crate::engine::request::Request;
use crate::engine::select::choice::Choice;
use crate::meter::kind::MeterKind;
use crate::series::aggregates::aggregates;
use crate::series::aggregates::question::AggregatesQuestion;
use crate::series::windows::statistic::Statistic;
use crate::time::grid::Grid;
use crate::time::period::Period;
use crate::time::schedule::time_of_week;
use crate::time::zone::Tz;
use crate::time::{ALL_TIME, DAY, HOUR, TimeRange};

const HISTORY: i64 = 365 * DAY;
/// A meter's last readings may yet turn out false.
const READINGS_THAT_DECIDE: usize = 4;
/// Over a silence of this many hours, a meter's use is known only in total.
const LONG_SILENCE: usize = 3;

/// Consecutive local hours, known by their indices.
pub struct Timeline {
    pub grid: Grid,
    /// Each hour's start, and the last one's end.
    pub edges: Vec<i64>,
    /// Each hour's place in the local week.
    pub slots: Vec<u8>,
    /// The first hour of the range. Those before it are the history.
    from: usize,
    /// How many hours have ended.
    pub ended: usize,
}

pub struct HourlyLine {
    pub id: LineId,
    /// NaN where it is not known, which includes every hour that has not ended.
    pub values: Vec<f64>,
    pub is_silent: Vec<bool>,
    /// The hours before this one owe nothing to a reading of the range.
    pub history_end: usize,
}

impl Timeline {
    pub fn new(request: &Request, asked: TimeRange, tz: Tz) -> Result<Self> {
        let step = Period::Fixed(HOUR);
        let start = step.floor(asked.from, tz);
        let end = if asked.is_empty() {
            start
        } else {
            step.next(asked.to - 1, tz)
        };
        let grid = Grid {
            range: TimeRange::new(step.floor(start - HISTORY, tz), end).intersect(ALL_TIME),
            step: Some(step),
            tz,
        };
        request
            .reader
            .bounds
            .limits
            .check_learned_hours(grid.about_windows())?;
        let mut edges: Vec<i64> = grid.starts().collect();
        let slots = edges
            .iter()
            .map(|&start| (time_of_week(start, tz) / HOUR) as u8)
            .collect();
        let from = edges.partition_point(|&edge| edge < start);
        edges.push(grid.range.to);
        Ok(Self {
            ended: edges[1..].partition_point(|&end| end <= request.now()),
            grid,
            edges,
            slots,
            from,
        })
    }

    pub fn asked(&self) -> Range<usize> {
        self.from..self.slots.len()
    }

    pub fn range_of(&self, hours: Range<usize>) -> TimeRange {
        TimeRange::new(self.edges[hours.start], self.edges[hours.end])
    }

    pub async fn read(
        &self,
        request: &Request,
        choice: &Choice,
        value: HourlyValue,
        meter: Option<MeterKind>,
    ) -> Result<Vec<HourlyLine>> {
        let statistic = match value {
            HourlyValue::Mean => Statistic::Mean,
            HourlyValue::Increase => Statistic::Increase,
        };
        let question = AggregatesQuestion {
            meter,
            ..AggregatesQuestion::plain(
                choice.clone(),
                self.grid,
                vec![statistic, Statistic::Count],
            )
        };
        let lines = aggregates(request, &question).await?;
        Ok(lines
            .into_iter()
            .map(|line| self.hourly(line, value))
            .collect())
    }

    fn hourly(&self, Line { id, figures }: Line, value: HourlyValue) -> HourlyLine {
        let known = |column: usize, hour: usize| {
            let stored = figures.columns[column]
                .values
                .get(hour)
                .filter(|_| hour < self.ended);
            stored.map_or(f64::NAN, |&value| usable(value))
        };
        let hours = 0..self.slots.len();
        let has_readings = |hour: usize| known(1, hour) > 0.0;
        let mut line = HourlyLine {
            id,
            values: hours.clone().map(|hour| known(0, hour)).collect(),
            is_silent: hours.map(|hour| !has_readings(hour)).collect(),
            history_end: self.from,
        };
        if value == HourlyValue::Increase {
            for silence in runs_of(&line.is_silent[..self.ended]) {
                if silence.len() >= LONG_SILENCE {
                    // The hours on each side share in the same long step.
                    let end = (silence.end + 1).min(self.ended);
                    line.values[silence.start.saturating_sub(1)..end].fill(f64::NAN);
                }
            }
            let mut read_hours = (0..self.from).rev().filter(|&hour| has_readings(hour));
            line.history_end = read_hours.nth(READINGS_THAT_DECIDE - 1).unwrap_or(0);
        }
        line
    }
}

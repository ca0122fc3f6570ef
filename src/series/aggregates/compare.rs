//! The same statistics of windows that lie earlier, or later, on the calendar.

use std::collections::HashMap;
use std::str::FromStr;

use chrono::{Datelike, Months};

use crate::engine::line::{FigureColumn, Figures, Line};
use crate::readings::status::Status;
use crate::time::grid::Grid;
use crate::time::period::Period;
use crate::time::zone::{Showing, Tz, first_instant, instants_showing, offset};
use crate::time::{ALL_TIME, DAY, TimeRange, civil};

/// Such as `-1w`. Days and longer follow the zone's calendar, and hours are exact.
#[derive(Clone, Debug, PartialEq)]
pub struct Shift {
    /// As answers spell it.
    pub name: String,
    sign: i64,
    by: Period,
}

impl FromStr for Shift {
    type Err = String;

    /// An unescaped `+` reaches a query string as a space.
    fn from_str(text: &str) -> Result<Self, String> {
        let (sign, amount) = match text.split_at_checked(1) {
            Some(("-", amount)) => (-1, amount),
            Some(("+" | " ", amount)) => (1, amount),
            _ => return Err("use a sign and a period, such as -1w or -1y".to_owned()),
        };
        let by = match amount.parse()? {
            Period::Days { count, .. } if amount.ends_with('h') => Period::Fixed(count * DAY),
            by => by,
        };
        Ok(Self {
            name: text.replacen(' ', "+", 1),
            sign,
            by,
        })
    }
}

impl Shift {
    /// Whether it moves each window of this length onto another.
    pub fn suits(&self, step: Period) -> bool {
        match (step, self.by) {
            (Period::Fixed(width), Period::Fixed(by)) => by % width == 0,
            (Period::Fixed(_), _) | (Period::DAY, Period::Months(_, _)) => true,
            (Period::Days { count, .. }, Period::Days { count: by, .. })
            | (Period::Months(count, _), Period::Months(by, _)) => by % count == 0,
            _ => false,
        }
    }

    /// The instant that shows the same time there. Where the calendar has none, as for 30 February, the
    /// error has the first that follows.
    fn counterpart(&self, time: i64, tz: Tz) -> Result<i64, i64> {
        let wall = time + offset(tz, time);
        let moved = match self.by {
            Period::Fixed(millis) => return Ok(time + self.sign * millis),
            Period::Days { count, .. } => wall + self.sign * count * DAY,
            Period::Months(count, _) => {
                let (date, months) = (civil(wall), Months::new(count as u32));
                let moved = if self.sign < 0 {
                    date.checked_sub_months(months)
                } else {
                    date.checked_add_months(months)
                };
                let moved = moved.ok_or(time)?;
                let wall = moved.and_utc().timestamp_millis();
                if moved.day() != date.day() {
                    return Err(first_instant(tz, Period::MONTH.next(wall, Tz::UTC)));
                }
                wall
            }
        };
        match instants_showing(tz, moved.clamp(ALL_TIME.from, ALL_TIME.to)) {
            Showing::Once(time) | Showing::Twice(time, _) => Ok(time),
            Showing::Never(change) => Err(change),
        }
    }

    pub fn grid(&self, grid: Grid) -> Grid {
        let moved = |time: i64| {
            self.counterpart(time, grid.tz)
                .unwrap_or_else(|next| next)
                .clamp(ALL_TIME.from, ALL_TIME.to)
        };
        let from = moved(grid.range.from);
        Grid {
            range: TimeRange::new(from, moved(grid.range.to).max(from)),
            ..grid
        }
    }

    /// The start of the window that stands for the one which starts at a time.
    fn window_for(&self, start: i64, grid: Grid) -> Option<i64> {
        match (grid.step?, self.counterpart(start, grid.tz)) {
            (Period::Fixed(_), moved) => moved.ok(),
            (step, Ok(moved)) => Some(step.floor(moved, grid.tz)),
            // A day is still there if the clocks skip its midnight.
            (_, Err(next)) => (offset(grid.tz, next) != offset(grid.tz, next - 1)).then_some(next),
        }
    }
}

/// The lines of a shifted question.
pub struct Comparison {
    shift: Shift,
    /// That of the question itself. `None` if its windows match one for one, as slots do.
    grid: Option<Grid>,
    by_name: HashMap<String, Figures>,
}

impl Comparison {
    pub fn new(shift: Shift, grid: Option<Grid>, lines: Vec<Line>) -> Self {
        let by_name = lines
            .into_iter()
            .map(|line| (line.id.name, line.figures))
            .collect();
        Self {
            shift,
            grid: grid.filter(|grid| grid.step.is_some()),
            by_name,
        }
    }

    /// Its figures for the windows of a line, or of a part of one. A window with no counterpart has nulls.
    pub fn beside(&self, line: &Line) -> Figures {
        let other = self.by_name.get(&line.id.name);
        let place_of = |&start: &i64| match self.grid {
            Some(grid) => other?
                .times
                .binary_search(&self.shift.window_for(start, grid)?)
                .ok(),
            None if other?.times.len() == 1 => Some(0),
            None => other?.times.binary_search(&start).ok(),
        };
        let places = Vec::from_iter(line.figures.times.iter().map(place_of));
        let column = |(index, own): (usize, &FigureColumn)| {
            let found = |place: &Option<usize>| Some((&other?.columns[index], (*place)?));
            let status =
                |place| found(place).and_then(|(column, place)| column.status.get(place).copied());
            FigureColumn {
                kind: own.kind,
                values: places
                    .iter()
                    .map(|place| {
                        found(place).map_or(f64::NAN, |(column, place)| column.values[place])
                    })
                    .collect(),
                status: places
                    .iter()
                    .take(own.status.len())
                    .map(|place| status(place).unwrap_or(Status::Partial))
                    .collect(),
            }
        };
        Figures {
            times: line.figures.times.clone(),
            columns: line
                .figures
                .columns
                .iter()
                .enumerate()
                .map(column)
                .collect(),
            members: None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::time::text::{parse_time, parse_zone};

    #[test]
    fn a_window_is_compared_with_that_of_the_same_local_time_or_with_none() {
        let tz = parse_zone("Europe/Zurich").unwrap();
        let at = |text: &str| parse_time(text, tz, 0).unwrap();
        for (shift, step, start, expected) in [
            ("-1w", "1h", "2026-04-01 08:00", Some("2026-03-25 08:00")),
            ("-168h", "1h", "2026-04-01 08:00", Some("2026-03-25 07:00")),
            ("-1w", "1h", "2026-04-05 02:00", None),
            (
                "-1w",
                "1h",
                "2026-11-01 02:00",
                Some("2026-10-25 02:00+02:00"),
            ),
            ("-1mo", "1d", "2026-03-28", Some("2026-02-28")),
            ("-1mo", "1d", "2026-03-29", None),
            ("-1y", "1mo", "2026-03-01", Some("2025-03-01")),
        ] {
            let grid = Grid {
                range: ALL_TIME,
                step: step.parse().ok(),
                tz,
            };
            assert_eq!(
                shift.parse::<Shift>().unwrap().window_for(at(start), grid),
                expected.map(at),
                "{shift} {start}"
            );
        }
    }
}

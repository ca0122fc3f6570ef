//! Typed answers. A line is one field of one series, over time.

use std::ops::Range;
use std::sync::Arc;

use crate::catalog::series::Series;
use crate::readings::Reading;
use crate::series::windows::statistic::Statistic;
use crate::table::cell::{Cell, CqlType};
use crate::table::column::Field;

/// Says which line it is.
#[derive(Clone, Debug, PartialEq)]
pub struct LineId {
    pub series: Arc<Series>,
    pub field: Field,
    pub name: String,
}

/// The readings that a chart needs, in ascending time. A NaN breaks the line.
#[derive(Debug)]
pub struct TrendLine {
    pub id: LineId,
    pub points: Vec<Reading>,
}

/// The statistics of a line over consecutive windows.
#[derive(Clone, Debug)]
pub struct Line {
    pub id: LineId,
    pub windows: WindowValues,
}

#[derive(Clone, Debug)]
pub struct WindowValues {
    /// Each window's unclipped start, or each slot's, ascending.
    pub starts: Vec<i64>,
    /// A column for each statistic of the question. Each is as long as `starts`.
    pub columns: Vec<StatisticColumn>,
    /// Only for a line that combines others.
    pub members: Option<Members>,
}

#[derive(Clone, Debug)]
pub struct Members {
    /// For each window, how many of the lines have a value in it.
    pub with_value: Vec<usize>,
    pub total: usize,
}

#[derive(Clone, Debug)]
pub struct StatisticColumn {
    pub statistic: Statistic,
    pub kind: CqlType,
    /// A null is held as NaN.
    pub values: Vec<f64>,
}

impl StatisticColumn {
    pub fn cell(&self, window: usize) -> Cell<'static> {
        let value = self.values[window];
        if value.is_finite() {
            self.kind.nearest(value)
        } else {
            Cell::Null
        }
    }

    pub fn cells(&self) -> impl Iterator<Item = Cell<'static>> {
        (0..self.values.len()).map(|window| self.cell(window))
    }
}

impl WindowValues {
    pub fn new(statistics: &[Statistic], readings: CqlType) -> Self {
        let column = |&statistic: &Statistic| StatisticColumn {
            statistic,
            kind: statistic.kind(readings),
            values: Vec::new(),
        };
        Self {
            starts: Vec::new(),
            columns: statistics.iter().map(column).collect(),
            members: None,
        }
    }

    /// Adds the windows that follow these. A combined line is never in need of that.
    pub fn append(&mut self, later: Self) {
        self.starts.extend(later.starts);
        for (column, later) in self.columns.iter_mut().zip(later.columns) {
            column.values.extend(later.values);
        }
    }

    /// Removes the first windows of a line that is being computed, and returns them.
    pub fn take_first(&mut self, count: usize) -> Self {
        // What is left is short, so that is the part to copy.
        fn take_from<T>(list: &mut Vec<T>, count: usize) -> Vec<T> {
            let rest = list.split_off(count);
            std::mem::replace(list, rest)
        }
        let take = |column: &mut StatisticColumn| StatisticColumn {
            values: take_from(&mut column.values, count),
            ..*column
        };
        Self {
            starts: take_from(&mut self.starts, count),
            columns: self.columns.iter_mut().map(take).collect(),
            members: None,
        }
    }

    fn part(&self, windows: Range<usize>) -> Self {
        let part = |column: &StatisticColumn| StatisticColumn {
            values: column.values[windows.clone()].to_vec(),
            ..*column
        };
        Self {
            starts: self.starts[windows.clone()].to_vec(),
            columns: self.columns.iter().map(part).collect(),
            members: self.members.as_ref().map(|members| Members {
                with_value: members.with_value[windows.clone()].to_vec(),
                ..*members
            }),
        }
    }

    /// Whether no window has a value, other than a count of zero.
    pub fn is_blank(&self) -> bool {
        let mut cells = self.columns.iter().flat_map(StatisticColumn::cells);
        cells.all(|cell| matches!(cell, Cell::Null | Cell::Int(0)))
    }
}

/// Every line of one series, over the same windows. A long answer comes as several blocks.
#[derive(Clone, Debug)]
pub struct LineBlock {
    pub lines: Vec<Line>,
}

impl LineBlock {
    /// The windows of all of its lines together.
    pub fn window_count(&self) -> usize {
        self.lines
            .iter()
            .map(|line| line.windows.starts.len())
            .sum()
    }

    /// The same windows, in blocks of at most about this many.
    pub fn in_parts(self, most: usize) -> impl Iterator<Item = Self> {
        let count = self
            .lines
            .first()
            .map_or(0, |line| line.windows.starts.len());
        let each = most.div_ceil(self.lines.len().max(1));
        (0..count).step_by(each).map(move |first| {
            let part = |line: &Line| Line {
                id: line.id.clone(),
                windows: line.windows.part(first..count.min(first + each)),
            };
            Self {
                lines: self.lines.iter().map(part).collect(),
            }
        })
    }

    /// Adds the block to whole lines. The blocks of a series must come in turn, oldest first.
    pub fn append_to(self, whole: &mut Vec<Line>) {
        let own_start = whole.len().saturating_sub(self.lines.len());
        let ids = |lines: &[Line]| lines.first().map(|line| line.id.clone());
        if ids(&whole[own_start..]) != ids(&self.lines) {
            whole.extend(self.lines);
            return;
        }
        for (line, later) in whole[own_start..].iter_mut().zip(self.lines) {
            line.windows.append(later.windows);
        }
    }
}

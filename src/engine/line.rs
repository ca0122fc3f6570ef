//! The one result of trends, aggregates and PromQL's reads. A line is one field of one series, over
//! time.

use std::ops::Range;
use std::sync::Arc;

use futures::stream::BoxStream;
use futures::{Stream, TryStreamExt};

use crate::answer::error::Result;
use crate::catalog::series::Series;
use crate::catalog::units::Scale;
use crate::readings::Reading;
use crate::readings::status::Status;
use crate::table::cell::{Cell, CqlType};
use crate::table::column::Field;

/// Says which line it is.
#[derive(Clone, Debug, PartialEq)]
pub struct LineId {
    pub series: Arc<Series>,
    pub field: Field,
    pub name: String,
}

#[derive(Clone, Debug)]
pub struct Line {
    pub id: LineId,
    pub figures: Figures,
}

#[derive(Clone, Debug)]
pub struct Figures {
    /// Ascending: the times of readings, the unclipped starts of windows or slots, or the instants
    /// of a query.
    pub times: Vec<i64>,
    /// One for each statistic of the question, or one of readings. Each is as long as `times`.
    pub columns: Vec<FigureColumn>,
    /// Only for a line that combines others.
    pub members: Option<Members>,
}

#[derive(Clone, Debug)]
pub struct Members {
    /// For each window, how many of the lines have a value in it.
    pub with_value: Vec<usize>,
    /// And how many have a total that is `measured`.
    pub measured: Vec<usize>,
    pub total: usize,
}

#[derive(Clone, Debug)]
pub struct FigureColumn {
    /// What its values are printed as.
    pub kind: CqlType,
    /// A null is held as NaN.
    pub values: Vec<f64>,
    /// What each value is worth. It is empty for a statistic that has no such thing.
    pub status: Vec<Status>,
}

impl FigureColumn {
    pub fn cell(&self, window: usize) -> Cell<'static> {
        let value = self.values[window];
        match self.kind {
            _ if !value.is_finite() => Cell::Null,
            // It is the code of a state, whose text the line's field has.
            kind if kind.is_text() => Cell::Double(value),
            kind => kind.nearest(value),
        }
    }

    /// Takes its values into another unit.
    pub fn scale(&mut self, scale: Scale) {
        if scale.changes_nothing() {
            return;
        }
        for window in 0..self.values.len() {
            self.values[window] = self
                .cell(window)
                .printed_number()
                .map_or(f64::NAN, |value| scale.apply(value));
        }
        self.kind = CqlType::Double;
    }

    pub fn cells(&self) -> impl Iterator<Item = Cell<'static>> {
        (0..self.values.len()).map(|window| self.cell(window))
    }
}

impl Figures {
    pub fn empty(kinds: impl IntoIterator<Item = CqlType>) -> Self {
        let column = |kind: CqlType| FigureColumn {
            kind,
            values: Vec::new(),
            status: Vec::new(),
        };
        Self {
            times: Vec::new(),
            columns: kinds.into_iter().map(column).collect(),
            members: None,
        }
    }

    /// One column, of the values of a field.
    pub fn of_readings(field: CqlType, readings: impl IntoIterator<Item = Reading>) -> Self {
        let (times, values) = readings
            .into_iter()
            .map(|reading| (reading.time, reading.value))
            .unzip();
        // A float keeps its short decimal form.
        let kind = if field == CqlType::Float {
            field
        } else {
            CqlType::Double
        };
        Self {
            times,
            columns: vec![FigureColumn {
                kind,
                values,
                status: Vec::new(),
            }],
            members: None,
        }
    }

    /// Adds the windows that follow these. A combined line is never in need of that.
    pub fn append(&mut self, later: Self) {
        self.times.extend(later.times);
        for (column, later) in self.columns.iter_mut().zip(later.columns) {
            column.values.extend(later.values);
            column.status.extend(later.status);
        }
    }

    /// Removes the first windows of a line that is being computed, and returns them.
    pub fn take_first(&mut self, count: usize) -> Self {
        // What is left is short, so that is the part to copy.
        fn take_from<T>(list: &mut Vec<T>, count: usize) -> Vec<T> {
            let rest = list.split_off(count.min(list.len()));
            std::mem::replace(list, rest)
        }
        let take = |column: &mut FigureColumn| FigureColumn {
            values: take_from(&mut column.values, count),
            status: take_from(&mut column.status, count),
            ..*column
        };
        Self {
            times: take_from(&mut self.times, count),
            columns: self.columns.iter_mut().map(take).collect(),
            members: None,
        }
    }

    fn part(&self, windows: Range<usize>) -> Self {
        let part = |column: &FigureColumn| FigureColumn {
            values: column.values[windows.clone()].to_vec(),
            status: column
                .status
                .get(windows.clone())
                .unwrap_or_default()
                .to_vec(),
            ..*column
        };
        Self {
            times: self.times[windows.clone()].to_vec(),
            columns: self.columns.iter().map(part).collect(),
            members: self.members.as_ref().map(|members| Members {
                with_value: members.with_value[windows.clone()].to_vec(),
                measured: members.measured[windows.clone()].to_vec(),
                ..*members
            }),
        }
    }

    /// The worst status of a window's figures. `None` if none of them has one.
    pub fn status(&self, window: usize) -> Option<Status> {
        self.columns
            .iter()
            .filter_map(|column| column.status.get(window))
            .copied()
            .max()
    }

    /// Whether no window has a value, other than a count of zero.
    pub fn is_blank(&self) -> bool {
        let mut cells = self.columns.iter().flat_map(FigureColumn::cells);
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
        self.lines.iter().map(|line| line.figures.times.len()).sum()
    }

    /// The same windows, in blocks of at most about this many.
    pub fn in_parts(self, most: usize) -> impl Iterator<Item = Self> {
        let count = self
            .lines
            .first()
            .map_or(0, |line| line.figures.times.len());
        let each = most.div_ceil(self.lines.len().max(1));
        (0..count).step_by(each).map(move |first| {
            let part = |line: &Line| Line {
                id: line.id.clone(),
                figures: line.figures.part(first..count.min(first + each)),
            };
            Self {
                lines: self.lines.iter().map(part).collect(),
            }
        })
    }

    /// Adds the block to whole lines. The blocks of a series must come in turn, oldest first.
    fn append_to(self, whole: &mut Vec<Line>) {
        let own_start = whole.len().saturating_sub(self.lines.len());
        let ids = |lines: &[Line]| lines.first().map(|line| line.id.clone());
        if ids(&whole[own_start..]) != ids(&self.lines) {
            whole.extend(self.lines);
            return;
        }
        for (line, later) in whole[own_start..].iter_mut().zip(self.lines) {
            line.figures.append(later.figures);
        }
    }
}

/// Series by series, and oldest first within each.
pub type Lines = BoxStream<'static, Result<LineBlock>>;

/// Every line whole.
pub async fn whole_lines(
    mut blocks: impl Stream<Item = Result<LineBlock>> + Unpin,
) -> Result<Vec<Line>> {
    let mut whole = Vec::new();
    while let Some(block) = blocks.try_next().await? {
        block.append_to(&mut whole);
    }
    Ok(whole)
}

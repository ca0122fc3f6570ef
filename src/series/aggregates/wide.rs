//! Lines as a sheet, with a row for each window and columns for each series.

use std::sync::Arc;

use super::compare::Comparison;
use super::file::{LineLayout, LineRecords};
use crate::encode::records::{Columns, Records};
use crate::encode::workbook::MOST_COLUMNS;
use crate::engine::line::{Line, LineBlock};
use crate::table::cell::Cell;

pub struct Wide {
    /// It has a record for each window and line.
    long: LineRecords,
    /// How many of those make a row.
    lines: usize,
    /// For each column, its line and its place among the columns of `long`.
    sources: Vec<(usize, usize)>,
}

impl Wide {
    /// The figures come first, and then their statuses. With more series than a sheet has columns, each has rows instead.
    pub fn of(
        layout: Arc<LineLayout>,
        lines: Vec<Line>,
        comparisons: &[Comparison],
    ) -> (Columns, Self) {
        let window = layout.window_column();
        let (mut columns, mut sources) = (vec![layout.columns[window].clone()], vec![(0, window)]);
        let has_one_statistic = layout
            .figures()
            .filter(|(_, statistic)| statistic.is_some())
            .count()
            == 1;
        for wants_figures in [true, false] {
            for (index, Line { id, .. }) in lines.iter().enumerate() {
                for (place, statistic) in layout
                    .figures()
                    .filter(|(_, statistic)| statistic.is_some() == wants_figures)
                {
                    let (name, kind) = &layout.columns[place];
                    let name = if has_one_statistic && wants_figures {
                        id.name.clone()
                    } else {
                        format!("{} {name}", id.name)
                    };
                    let unit = statistic
                        .and_then(|statistic| layout.question.unit_of(statistic, &id.series));
                    columns.push((
                        unit.map_or(name.clone(), |unit| format!("{name} ({unit})")),
                        *kind,
                    ));
                    sources.push((index, place));
                }
            }
        }
        let mut count = lines.len().max(1);
        if columns.len() > MOST_COLUMNS {
            (columns, count) = (layout.columns.clone(), 1);
            sources = (0..columns.len()).map(|place| (0, place)).collect();
        }
        (
            columns,
            Self {
                long: LineRecords::new(layout, LineBlock { lines }, comparisons),
                lines: count,
                sources,
            },
        )
    }
}

impl Records for Wide {
    fn count(&self) -> usize {
        self.long.count() / self.lines
    }

    fn cell(&self, record: usize, column: usize) -> Cell<'_> {
        let (line, place) = self.sources[column];
        self.long.cell(record * self.lines + line, place)
    }
}

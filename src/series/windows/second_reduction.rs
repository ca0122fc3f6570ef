//! Takes the values of `of=` as readings.

use super::line::Windows;
use super::reduction::Reduction;
use super::statistic::Statistic;
use crate::catalog::series::Series;
use crate::engine::line::Figures;
use crate::engine::read::carry::Carry;
use crate::readings::Reading;
use crate::table::cell::CqlType;
use crate::table::column::Field;
use crate::time::schedule::Pieces;

pub struct SecondReduction {
    /// Those of the first reduction.
    pieces: Pieces,
    pub windows: Windows,
}

impl SecondReduction {
    pub fn new(first: &Reduction, second: &Reduction, field: &Field, now: i64) -> Self {
        use Statistic::{First, Last, Max, Mean, Min, TimeMean};
        let is_heading =
            |statistic: &Statistic| matches!(statistic, Mean | TimeMean | First | Last | Min | Max);
        let values = Field {
            kind: CqlType::Double,
            states: None,
            is_circular: field.is_circular && first.statistics.iter().all(is_heading),
            ..field.clone()
        };
        Self {
            pieces: first.pieces.clone(),
            windows: Windows::new(second, &values, now, Carry::default(), &Series::default()),
        }
    }

    /// A value is a reading at the first instant of its window that counts, and it holds until
    /// that window ends. A null is no reading.
    pub fn add(&mut self, finished: &Figures) {
        let grid = self.pieces.grid;
        for (window, (&start, &value)) in finished
            .times
            .iter()
            .zip(&finished.columns[0].values)
            .enumerate()
        {
            let start = start.max(grid.range.from);
            let end = grid.end_of(start);
            let mut time = start;
            while time < end && !self.pieces.counts(time) {
                time = self.pieces.end_of(time);
            }
            if value.is_finite() && time < end {
                self.windows.add_reading_until(
                    Reading { time, value },
                    end,
                    finished.status(window).unwrap_or_default(),
                );
            }
        }
    }
}

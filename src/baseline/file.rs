//! What is normal for some lines, as the records of a file: one for each line and hour.

use super::findings::{ExpectedLine, Prediction};
use crate::encode::records::{Columns, Records};
use crate::table::cell::{Cell, CqlType, double_or_null};

pub struct ExpectedRecords {
    pub starts: Vec<i64>,
    pub lines: Vec<ExpectedLine>,
}

pub fn columns() -> Columns {
    let numbers = ["actual", "expected", "low", "high"].map(|name| (name, CqlType::Double));
    let texts = ["anomaly", "title", "unit"].map(|name| (name, CqlType::Text));
    let all = [("name", CqlType::Text), ("ts", CqlType::Timestamp)]
        .into_iter()
        .chain(numbers)
        .chain(texts);
    all.map(|(name, kind)| (name.to_owned(), kind)).collect()
}

impl Records for ExpectedRecords {
    fn count(&self) -> usize {
        self.lines.len() * self.starts.len()
    }

    fn cell(&self, record: usize, column: usize) -> Cell<'_> {
        let (line, hour) = (
            &self.lines[record / self.starts.len()],
            record % self.starts.len(),
        );
        let (start, known) = (self.starts[hour], line.id.series.description.as_deref());
        let predicted =
            |part: fn(&Prediction) -> f64| double_or_null(line.predictions.get(hour).map(part));
        match column {
            0 => Cell::Text(&line.id.name),
            1 => Cell::Int(start),
            2 => double_or_null(Some(line.actual[hour]).filter(|value| value.is_finite())),
            3 => predicted(|hour| hour.expected),
            4 => predicted(|hour| hour.low),
            5 => predicted(|hour| hour.high),
            6 => {
                let anomaly = line
                    .anomalies
                    .iter()
                    .find(|hours| (hours.from.0..hours.to.0).contains(&start));
                Cell::text_or_null(anomaly.map(|hours| hours.kind.into()))
            }
            7 => Cell::text_or_null(known.and_then(|known| known.title.as_deref())),
            _ => Cell::text_or_null(known.and_then(|known| known.unit.as_deref())),
        }
    }
}

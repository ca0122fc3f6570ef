//! Writes a file's times on a zone's clock, for `times=local`.

use super::records::{Columns, Encoder, Records};
use super::text::local_time;
use crate::answer::error::Result;
use crate::table::cell::{Cell, CqlType};
use crate::time::zone::Tz;

/// Some records, with their time columns replaced by text.
pub struct Localised<R> {
    records: R,
    /// For each column of times, the text of each record.
    times: Vec<Option<Vec<Option<String>>>>,
}

impl<R: Records> Records for Localised<R> {
    fn count(&self) -> usize {
        self.records.count()
    }

    fn cell(&self, record: usize, column: usize) -> Cell<'_> {
        match &self.times[column] {
            Some(texts) => texts[record].as_deref().map_or(Cell::Null, Cell::Text),
            None => self.records.cell(record, column),
        }
    }
}

pub struct LocalTimes<R> {
    pub columns: Columns,
    pub tz: Tz,
    pub inner: Box<dyn Encoder<Localised<R>>>,
}

impl<R: Records> Encoder<R> for LocalTimes<R> {
    fn write(&mut self, records: R) -> Result<Vec<u8>> {
        let texts = |column: usize| {
            let text =
                |record: usize| Some(local_time(records.cell(record, column).integer()?, self.tz));
            (0..records.count()).map(text).collect()
        };
        let columns = self.columns.iter().enumerate();
        let times = columns
            .map(|(column, (_, kind))| (*kind == CqlType::Timestamp).then(|| texts(column)))
            .collect();
        self.inner.write(Localised { records, times })
    }

    fn finish(&mut self) -> Result<Vec<u8>> {
        self.inner.finish()
    }
}

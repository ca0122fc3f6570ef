//! What the evaluator needs of the data.

use futures::future::BoxFuture;

use super::selector::Selector;
use super::vector::Column;
use crate::answer::error::Result;
use crate::answer::notes::Note;
use crate::catalog::Labels;
use crate::promql::windows::cuts::{Instants, Over};
use crate::readings::Reading;
use crate::time::TimeRange;

/// The readings of one series, ascending.
pub struct Samples {
    pub labels: Labels,
    pub drops_name: bool,
    pub readings: Vec<Reading>,
}

#[derive(Clone, Copy)]
pub struct Windows {
    pub ends: Instants,
    /// `None` is as far as a selector looks back, which may differ from series to series.
    pub length: Option<i64>,
    pub over: Over,
}

pub trait Source: Sync {
    /// Every reading of the selected series in a range.
    fn samples<'a>(
        &'a self,
        selector: &'a Selector,
        range: TimeRange,
    ) -> BoxFuture<'a, Result<Vec<Samples>>>;

    /// A value for each selected series and window, which need not take every reading.
    fn windows<'a>(
        &'a self,
        selector: &'a Selector,
        windows: Windows,
    ) -> BoxFuture<'a, Result<Vec<Column>>>;

    fn warn(&self, _: Note) {}

    /// It is called before this many values are made, and may refuse them.
    fn make_room(&self, values: usize) -> Result<()>;

    /// It is told the size, in values, of all that the evaluation is about to hold, and may refuse it.
    fn hold(&self, size: usize) -> Result<()>;

    /// It is called before this many values are looked at. It may refuse, or let other work run.
    fn spend(&self, work: usize) -> BoxFuture<'_, Result<()>>;
}

/// Lets other work run now and then, during work that has been paid for with `Source::spend`.
pub struct Pacer<'a> {
    source: &'a dyn Source,
    since_pause: usize,
}

impl<'a> Pacer<'a> {
    const WORK_OF_A_TURN: usize = 50_000;

    pub fn new(source: &'a dyn Source) -> Self {
        Self {
            source,
            since_pause: 0,
        }
    }

    pub async fn after(&mut self, work: usize) -> Result<()> {
        self.since_pause = self.since_pause.saturating_add(work);
        if self.since_pause >= Self::WORK_OF_A_TURN {
            self.since_pause = 0;
            self.source.spend(0).await?;
        }
        Ok(())
    }
}

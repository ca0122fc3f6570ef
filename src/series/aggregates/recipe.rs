//! One series, from its readings to its windows.

use std::sync::Arc;

use async_stream::try_stream;
use futures::StreamExt;
use futures::stream::BoxStream;

use super::reducer::SeriesWindows;
use crate::answer::error::{Error, Result};
use crate::answer::notes::{Caveat, Note};
use crate::catalog::PointKind;
use crate::engine::budget::limits::Limits;
use crate::engine::line::LineBlock;
use crate::engine::plan::Plan;
use crate::engine::read::look_around::{look_back, read_last_steps};
use crate::engine::read::prefetch::Pace;
use crate::engine::read::reader::Reader;
use crate::engine::read::slice::Slice;
use crate::engine::read::tiered::TieredRead;
use crate::engine::select::choice::What;
use crate::readings::basis::Basis;
use crate::series::windows::reduction::Reduction;

/// Finished windows are passed on in blocks of about this many.
pub const BLOCK_WINDOWS: usize = 16_384;

/// Series by series, and oldest first within each.
pub type Lines = BoxStream<'static, Result<LineBlock>>;

/// What the series with the same meter rule and hold have in common.
pub struct Recipe {
    pub what: What,
    pub reductions: (Reduction, Option<Reduction>),
    pub plan: Plan,
    /// Those of a JSON answer, which also bind a file's percentiles.
    pub limits: Limits,
}

impl Recipe {
    pub fn keeps_readings(&self) -> bool {
        self.reductions.0.needs(Basis::EveryReading)
    }

    pub fn reduce(self: Arc<Self>, reader: Arc<Reader>, slice: Slice, pace: Pace) -> Lines {
        let recipe = self.clone();
        let blocks = try_stream! {
            let plan = &self.plan;
            let mut read = TieredRead::start(&reader, &slice, &plan.tiers, pace);
            let before = look_back(&reader, &slice, plan);
            let (before, mut next) = futures::future::try_join(before, read.next()).await?;
            let ids = slice.line_ids(&self.what);
            let mut windows = SeriesWindows::new(&self.reductions, ids, reader.bounds.now, &before);
            while let Some(data) = next {
                if self.keeps_readings() {
                    self.limits.check_percentile_readings(reader.stats().rows_read)?;
                }
                windows.add(&data, &reader.findings.missing_of(slice.name()));
                if let Some(block) = windows.take_finished(BLOCK_WINDOWS) {
                    yield block;
                }
                next = read.next().await?;
            }
            read_last_steps(&reader, &slice, plan, windows.reached(), &mut windows).await?;
            for note in windows.finish(&reader.findings.missing_of(slice.name())) {
                reader.findings.note(note);
            }
            if windows.has_readings() {
                reader.findings.saw_readings();
            }
            if let Some(block) = windows.take_finished(0) {
                yield block;
            }
        };
        blocks
            .map(move |block: Result<LineBlock, Error>| {
                block.map_err(|error| recipe.plan.with_why_raw(error))
            })
            .boxed()
    }
}

/// Notes the series that are being read as meters, though the catalog says that they are none.
pub fn note_gauges(reader: &Reader, slice: &Slice) {
    for series in slice.series() {
        let kind = series.description.as_ref().and_then(|known| known.kind);
        if matches!(kind, Some(PointKind::Gauge | PointKind::State)) {
            reader
                .findings
                .note(Note::of_line(Caveat::IsNoMeter, &series.name));
        }
    }
}

//! The windows of every field of one series, kept in step.

use super::plan::KEPT_READING_BYTES;
use crate::answer::error::Result;
use crate::engine::budget::limits::Limits;
use crate::engine::driver::{Recipe, Reducer, SeriesRead, Surroundings};
use crate::engine::line::Figures;
use crate::engine::plan::{Need, Plan};
use crate::engine::read::carry::Carry;
use crate::engine::read::reader::Holding;
use crate::readings::feed::{SeriesData, feed};
use crate::series::windows::line::Windows;
use crate::series::windows::reduction::Reduction;
use crate::series::windows::second_reduction::SecondReduction;
use crate::table::column::Field;
use crate::time::TimeRange;

/// What the series with the same meter rule and hold have in common.
pub struct WindowsRecipe {
    pub reductions: (Reduction, Option<Reduction>),
    pub plan: Plan,
    /// Those of a JSON answer, which also bind a file. `None` unless every reading is kept.
    pub limits_of_percentiles: Option<Limits>,
}

impl Recipe for WindowsRecipe {
    type Reducer = SeriesWindows;

    fn plan(&self) -> &Plan {
        &self.plan
    }

    fn reducer(&self, series: &SeriesRead, sides: Surroundings) -> SeriesWindows {
        let (first, second) = &self.reductions;
        let (fields, now) = (&series.slice.fields, series.reader.bounds.now);

        let of_readings = |(field, before): (&Field, Carry)| {
            Windows::new(first, field, now, before, &series.slice.series()[0])
        };
        let of_values =
            |field: &Field| Some(SecondReduction::new(first, second.as_ref()?, field, now));
        SeriesWindows {
            windows: fields.iter().zip(sides.before).map(of_readings).collect(),
            second: fields.iter().filter_map(of_values).collect(),
            reached: i64::MIN,
            kept_readings: Holding::new(&series.reader),
            limits_of_percentiles: self.limits_of_percentiles.clone(),
        }
    }
}

pub struct SeriesWindows {
    windows: Vec<Windows>,
    /// With `of=`, one for each field. It takes what that field's windows give.
    second: Vec<SecondReduction>,
    /// Everything before this time has been added.
    reached: i64,
    kept_readings: Holding,
    limits_of_percentiles: Option<Limits>,
}

impl SeriesWindows {
    fn pass_values_on(&mut self, missing: &[TimeRange]) {
        for (first, second) in self.windows.iter_mut().zip(&mut self.second) {
            let count = first.finished_count();
            second.windows.set_missing(missing);
            second.add(&first.take_finished(count));
        }
    }

    /// The windows that every line has finished, once they are at least this many in all.
    fn take_at_least(&mut self, least: usize) -> Option<Vec<Figures>> {
        let mut last: Vec<&mut Windows> = if self.second.is_empty() {
            self.windows.iter_mut().collect()
        } else {
            self.second
                .iter_mut()
                .map(|second| &mut second.windows)
                .collect()
        };
        let count = last
            .iter_mut()
            .map(|windows| windows.finished_count())
            .min()?;
        let are_enough = count * last.len() >= least;
        are_enough.then(|| {
            last.into_iter()
                .map(|windows| windows.take_finished(count))
                .collect()
        })
    }
}

impl Reducer for SeriesWindows {
    fn add(&mut self, data: &SeriesData, series: &SeriesRead) -> Result<()> {
        if let Some(limits) = &self.limits_of_percentiles {
            limits.check_percentile_readings(series.reader.stats().rows_read)?;
            // The samples that sized the request may have missed a series that reports often.
            let kept: usize = self.windows.iter().map(Windows::kept_readings).sum();
            self.kept_readings.grow_to(kept * KEPT_READING_BYTES)?;
        }
        let missing = series.missing();
        for windows in &mut self.windows {
            windows.set_missing(&missing);
        }
        feed(data, &series.slice.fields, &mut self.windows);
        self.reached = data.end().unwrap_or(self.reached);
        // A field with no reading here closes its windows too.
        for windows in &mut self.windows {
            windows.advance(self.reached);
        }
        self.pass_values_on(&missing);
        Ok(())
    }

    fn wants_readings_from(&self, time: i64) -> bool {
        self.windows
            .iter()
            .any(|windows| windows.wants_readings_from(time))
    }

    fn late_need(&self) -> Option<Need> {
        let meter = self.windows.iter().find_map(Windows::wants_earlier);
        meter.map(|_| Need {
            meter,
            ..Need::default()
        })
    }

    fn add_earlier(&mut self, wider: Vec<Carry>) {
        self.windows
            .iter_mut()
            .zip(wider)
            .for_each(|(windows, wider)| windows.add_earlier(wider));
    }

    fn take_finished(&mut self) -> Option<Vec<Figures>> {
        self.take_at_least(BLOCK_WINDOWS)
    }

    fn finish(mut self, series: &SeriesRead) -> Vec<Figures> {
        let (findings, missing) = (&series.reader.findings, series.missing());
        for (id, windows) in series.ids.iter().zip(&mut self.windows) {
            windows.set_missing(&missing);
            findings.note_all(windows.finish(&id.name));
        }
        self.pass_values_on(&missing);
        for (id, second) in series.ids.iter().zip(&mut self.second) {
            findings.note_all(second.windows.finish(&id.name));
        }
        if self.windows.iter().any(Windows::has_readings) {
            findings.saw_readings();
        }
        self.take_at_least(0).unwrap_or_default()
    }
}

/// Finished windows are passed on in blocks of about this many.
pub const BLOCK_WINDOWS: usize = 16_384;

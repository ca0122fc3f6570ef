//! The windows of every field of one series, kept in step.

use crate::answer::notes::Note;
use crate::engine::line::{Line, LineBlock, LineId};
use crate::meter::carry::Carry;
use crate::readings::feed::{SeriesData, feed};
use crate::series::windows::line::Windows;
use crate::series::windows::reduction::Reduction;
use crate::series::windows::second_reduction::SecondReduction;
use crate::table::column::Field;
use crate::time::TimeRange;

pub struct SeriesWindows {
    ids: Vec<LineId>,
    fields: Vec<Field>,
    windows: Vec<Windows>,
    /// With `of=`, one for each field. It takes what that field's windows give.
    second: Vec<SecondReduction>,
    /// Everything before this time has been added.
    reached: i64,
}

impl SeriesWindows {
    /// `before` has, for each line, what came before the range.
    pub fn new(
        (first, second): &(Reduction, Option<Reduction>),
        ids: Vec<LineId>,
        now: i64,
        before: &[Carry],
    ) -> Self {
        let fields: Vec<Field> = ids.iter().map(|id| id.field.clone()).collect();
        let of_readings =
            |(field, before): (&Field, &Carry)| Windows::new(first, field, now, before);
        let of_values =
            |field: &Field| Some(SecondReduction::new(first, second.as_ref()?, field, now));
        Self {
            ids,
            windows: fields.iter().zip(before).map(of_readings).collect(),
            second: fields.iter().filter_map(of_values).collect(),
            fields,
            reached: i64::MIN,
        }
    }

    fn pass_values_on(&mut self, missing: &[TimeRange]) {
        for (first, second) in self.windows.iter_mut().zip(&mut self.second) {
            let count = first.finished_count();
            second.windows.set_missing(missing);
            second.add(&first.take_finished(count));
        }
    }

    /// `missing` is what could not be read so far.
    pub fn add(&mut self, data: &SeriesData, missing: &[TimeRange]) {
        for windows in &mut self.windows {
            windows.set_missing(missing);
        }
        feed(data, &self.fields, &mut self.windows);
        self.reached = data.end().unwrap_or(self.reached);
        // A field with no reading here closes its windows too.
        for windows in &mut self.windows {
            windows.advance(self.reached);
        }
        self.pass_values_on(missing);
    }

    pub fn reached(&self) -> i64 {
        self.reached
    }

    /// Whether readings from this time on, which is past the range, could still change a window.
    pub fn wants_readings_from(&self, time: i64) -> bool {
        self.windows
            .iter()
            .any(|windows| windows.wants_readings_from(time))
    }

    /// Returns the windows that every line has finished, once they are at least this many in all.
    pub fn take_finished(&mut self, least: usize) -> Option<LineBlock> {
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
        if count * last.len() < least {
            return None;
        }
        let lines = self.ids.iter().zip(last);
        let lines = lines.map(|(id, windows)| Line {
            id: id.clone(),
            windows: windows.take_finished(count),
        });
        Some(LineBlock {
            lines: lines.collect(),
        })
    }

    /// Finishes every window, and returns what a reader of the lines should know.
    pub fn finish(&mut self, missing: &[TimeRange]) -> Vec<Note> {
        let mut notes = Vec::new();
        for (id, windows) in self.ids.iter().zip(&mut self.windows) {
            windows.set_missing(missing);
            notes.extend(
                windows
                    .finish()
                    .into_iter()
                    .map(|caveat| Note::of_line(caveat, &id.name)),
            );
        }
        self.pass_values_on(missing);
        for (id, second) in self.ids.iter().zip(&mut self.second) {
            let caveats = second.windows.finish();
            notes.extend(
                caveats
                    .into_iter()
                    .map(|caveat| Note::of_line(caveat, &id.name)),
            );
        }
        notes
    }

    /// Whether any line has a reading in the range. Call it after `finish`.
    pub fn has_readings(&self) -> bool {
        self.windows.iter().any(Windows::has_readings)
    }
}

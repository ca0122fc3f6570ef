//! How readings and rolled-up hours are given to operators.

use std::ops::Range;

use super::Reading;
use super::hour::Hour;
use crate::table::batch::Batch;
use crate::table::cell::Cell;
use crate::table::column::Field;
use crate::table::states::States;
use crate::time::search::count_before;

/// Consecutive data of one series, from raw rows or from rollups.
#[derive(Clone, Debug)]
pub enum SeriesData {
    Raw(Batch),
    /// For each field, the same hours.
    Rolled(Vec<Vec<Hour>>),
    /// The values of a formula. Each holds until the next, and NaN says that none holds.
    Computed(Vec<Reading>),
}

impl SeriesData {
    pub fn has_readings(&self) -> bool {
        match self {
            Self::Raw(batch) => !batch.is_empty(),
            Self::Computed(readings) => readings.iter().any(|reading| !reading.value.is_nan()),
            Self::Rolled(hours) => hours.iter().flatten().any(|hour| hour.summary.count > 0),
        }
    }

    /// The instant after it. `None` if it is empty.
    pub fn end(&self) -> Option<i64> {
        match self {
            Self::Raw(batch) => Some(batch.times().last()? + 1),
            Self::Computed(readings) => Some(readings.last()?.time + 1),
            Self::Rolled(hours) => Some(hours.first()?.last()?.range().to),
        }
    }
}

/// An operator over one field of one series. It is given readings and hours in ascending time.
pub trait Consumer {
    fn add_readings(&mut self, readings: &[Reading]);
    /// An hour that has readings.
    fn add_hour(&mut self, hour: &Hour);

    /// No value holds from this time until the next reading.
    fn add_break(&mut self, _time: i64) {}

    /// A reading that is left out for this quality code.
    fn add_bad_reading(&mut self, _: Reading, _code: i64) {}

    /// An hour of which this many readings were left out for their quality.
    fn add_bad_count(&mut self, _hour_start: i64, _count: i64) {}
}

/// Gives a series' data to the operator of each field. Nulls, NaN and infinities are no readings.
pub fn feed(data: &SeriesData, fields: &[Field], consumers: &mut [impl Consumer]) {
    match data {
        SeriesData::Raw(batch) => {
            let mut readings = Vec::with_capacity(batch.len());
            for (field, consumer) in fields.iter().zip(consumers) {
                let mut add_good = |rows: Range<usize>, consumer: &mut dyn Consumer| {
                    gather(batch, field, rows, &mut readings);
                    consumer.add_readings(&readings);
                };
                let mut reached = 0;
                for (row, code) in field.bad_rows(batch) {
                    add_good(reached..row, consumer);
                    reading_at(batch, field, row)
                        .into_iter()
                        .for_each(|bad| consumer.add_bad_reading(bad, code));
                    reached = row + 1;
                }
                add_good(reached..batch.len(), consumer);
            }
        }
        SeriesData::Computed(readings) => {
            for consumer in consumers {
                for run in readings.chunk_by(|a, b| !a.value.is_nan() && !b.value.is_nan()) {
                    if run[0].value.is_nan() {
                        consumer.add_break(run[0].time)
                    } else {
                        consumer.add_readings(run)
                    }
                }
            }
        }
        SeriesData::Rolled(hours) => {
            for (hours, consumer) in hours.iter().zip(consumers) {
                for hour in hours {
                    if hour.summary.count > 0 {
                        consumer.add_hour(hour);
                    }
                    if hour.left_out.is_some() {
                        consumer.add_bad_count(hour.start, hour.row_count() - hour.summary.count);
                    }
                }
            }
        }
    }
}

/// Replaces `readings` by those of some rows. A column of doubles with no null is copied as it is.
fn gather(batch: &Batch, field: &Field, rows: Range<usize>, readings: &mut Vec<Reading>) {
    readings.clear();
    match batch.doubles(field.column).get(rows.clone()) {
        Some(values) if are_all_finite(values) => {
            let pairs = batch.times()[rows].iter().zip(values);
            readings.extend(pairs.map(|(&time, &value)| Reading { time, value }));
        }
        _ => match &field.states {
            Some(states) => gather_states(batch, (field.column, states), rows, readings),
            None => rows.for_each(|row| readings.extend(reading_at(batch, field, row))),
        },
    }
}

/// A state mostly repeats, and is then not looked up again.
fn gather_states(
    batch: &Batch,
    (column, states): (usize, &States),
    rows: Range<usize>,
    readings: &mut Vec<Reading>,
) {
    let mut last: Option<(&str, f64)> = None;
    for row in rows {
        if let Cell::Text(text) = batch.cell(column, row) {
            last.take_if(|(known, _)| *known != text);
            let (_, value) = *last.get_or_insert_with(|| (text, states.code(text)));
            readings.push(Reading {
                time: batch.times()[row],
                value,
            });
        }
    }
}

/// A finite number less itself is zero, and any other gives NaN. This form has no branch, so it is vectorised.
#[expect(clippy::eq_op)]
fn are_all_finite(values: &[f64]) -> bool {
    values
        .iter()
        .fold(0, |bits, value| bits | (value - value).to_bits())
        == 0
}

#[inline(always)]
fn reading_at(batch: &Batch, field: &Field, row: usize) -> Option<Reading> {
    Some(Reading {
        time: batch.times()[row],
        value: field.cell(batch, row).number()?,
    })
}

/// Splits off the readings before `end`.
#[inline]
pub fn take_before<'a>(readings: &mut &'a [Reading], end: i64) -> &'a [Reading] {
    let (before, rest) = readings.split_at(count_before(readings, end, |reading| reading.time));
    *readings = rest;
    before
}

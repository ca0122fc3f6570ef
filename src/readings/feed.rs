//! How readings and rolled-up hours are given to operators.

use super::Reading;
use super::hour::Hour;
use crate::table::batch::Batch;
use crate::table::column::Field;

/// Consecutive data of one series, from raw rows or from rollups.
#[derive(Clone, Debug)]
pub enum SeriesData {
    Raw(Batch),
    /// For each field, the same hours.
    Rolled(Vec<Vec<Hour>>),
}

impl SeriesData {
    /// The instant after it. `None` if it is empty.
    pub fn end(&self) -> Option<i64> {
        match self {
            Self::Raw(batch) => Some(batch.times().last()? + 1),
            Self::Rolled(hours) => Some(hours.first()?.last()?.range().to),
        }
    }
}

/// An operator over one field of one series. It is given readings and hours in ascending time.
pub trait Consumer {
    fn add_readings(&mut self, readings: &[Reading]);
    /// An hour that has readings.
    fn add_hour(&mut self, hour: &Hour);
}

/// Gives a series' data to the operator of each field. Nulls, NaN and infinities are no readings.
pub fn feed(data: &SeriesData, fields: &[Field], consumers: &mut [impl Consumer]) {
    match data {
        SeriesData::Raw(batch) => {
            let mut readings = Vec::with_capacity(batch.len());
            for (field, consumer) in fields.iter().zip(consumers) {
                readings.clear();
                let times = batch.times().iter().enumerate();
                readings.extend(times.filter_map(|(row, &time)| {
                    Some(Reading {
                        time,
                        value: field.cell(batch, row).number()?,
                    })
                }));
                consumer.add_readings(&readings);
            }
        }
        SeriesData::Rolled(hours) => {
            for (hours, consumer) in hours.iter().zip(consumers) {
                hours
                    .iter()
                    .filter(|hour| hour.summary.count > 0)
                    .for_each(|hour| consumer.add_hour(hour));
            }
        }
    }
}

/// Splits off the readings before `end`.
pub fn take_before<'a>(readings: &mut &'a [Reading], end: i64) -> &'a [Reading] {
    let (before, rest) = readings.split_at(readings.partition_point(|reading| reading.time < end));
    *readings = rest;
    before
}

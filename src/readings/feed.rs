//! How readings and rolled-up hours are given to operators.

use super::hour::{Hour, Reading, SeriesData};
use crate::table::Field;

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

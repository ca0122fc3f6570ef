//! What the raw rows of one series give now.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::Result;
use futures::TryStreamExt;

use super::records::hours_of_day;
use crate::jobs::reader::JobReader;
use crate::readings::feed::{SeriesData, feed};
use crate::readings::hour::Hour;
use crate::table::Table;
use crate::table::batch::Batch;
use crate::table::column::Field;
use crate::table::key::SeriesKey;
use crate::tiers::expiry::Expiry;
use crate::tiers::provenance;
use crate::tiers::rolling::Hours;
use crate::time::{self, DAY, HOUR, Order, TimeRange, floor_to};

pub struct Sighting {
    fields: Vec<OfField>,
    /// The start of each day that has a reading of any field.
    pub days: BTreeSet<i64>,
    /// When the rows were being read.
    pub during: TimeRange,
}

struct OfField {
    made_with: i64,
    /// Those that have readings.
    hours: Vec<Hour>,
    expiries: BTreeMap<i64, Expiry>,
}

impl Sighting {
    /// The table must read its lifetimes.
    pub async fn read(
        reader: &JobReader,
        table: &Arc<Table>,
        series: &Arc<SeriesKey>,
        fields: &[Field],
        range: TimeRange,
    ) -> Result<Self> {
        let mut sighter = Sighter::new(table, fields);
        let mut batches = reader.raw_rows(table, series, range);
        while let Some(batch) = batches.try_next().await? {
            sighter.add(batch);
        }
        Ok(sighter.finish())
    }

    /// The readings of one field on the day with this start.
    pub fn rows_on(&self, field: usize, day: i64) -> i64 {
        hours_of_day(&self.fields[field].hours, day)
            .iter()
            .map(Hour::row_count)
            .sum()
    }

    /// Every hour of a range of one field, the empty ones too, each with the expiry of its rows.
    pub fn hours(&self, field: usize, range: TimeRange) -> (Vec<Hour>, Vec<Expiry>) {
        let OfField {
            made_with,
            hours,
            expiries,
        } = &self.fields[field];
        let hour_at = |start: i64| {
            let (hour, expiry) = match hours.binary_search_by_key(&start, |hour| hour.start) {
                Ok(index) => (hours[index].clone(), expiries[&start]),
                Err(_) => (
                    Hour {
                        start,
                        ..Hour::default()
                    },
                    Expiry::NoRows,
                ),
            };
            (
                Hour {
                    made_with: Some(*made_with),
                    ..hour
                },
                expiry,
            )
        };
        (range.from..range.to)
            .step_by(HOUR as usize)
            .map(hour_at)
            .unzip()
    }
}

/// A sighting under way. Make it before the rows are read, and give it those in ascending time.
pub struct Sighter<'a> {
    /// It reads its lifetimes.
    table: &'a Table,
    fields: &'a [Field],
    began: i64,
    /// These three have an item for each field.
    lifetimes: Vec<Vec<usize>>,
    rolling: Vec<Hours>,
    expiries: Vec<BTreeMap<i64, Expiry>>,
}

impl<'a> Sighter<'a> {
    pub fn new(table: &'a Table, fields: &'a [Field]) -> Self {
        Self {
            table,
            fields,
            began: time::now(),
            lifetimes: fields
                .iter()
                .map(|field| table.lifetimes_of(field.column))
                .collect(),
            rolling: fields
                .iter()
                .map(|field| Hours::new(field.is_circular))
                .collect(),
            expiries: vec![BTreeMap::new(); fields.len()],
        }
    }

    pub fn add(&mut self, batch: Batch) {
        let mut unseen = batch.clone();
        while let Some(&first) = unseen.times().first() {
            let start = floor_to(first, HOUR);
            let of_hour = unseen.take_through(start + HOUR - 1, Order::Asc);
            for (expiries, lifetimes) in self.expiries.iter_mut().zip(&self.lifetimes) {
                let earliest = expiries.entry(start).or_insert(Expiry::Never);
                *earliest = Expiry::of_rows(&of_hour, lifetimes, self.began).min(*earliest);
            }
        }
        feed(&SeriesData::Raw(batch), self.fields, &mut self.rolling);
    }

    pub fn finish(self) -> Sighting {
        let of_field = |((field, rolling), expiries): ((&Field, Hours), _)| OfField {
            made_with: provenance::of_fields(self.table, [field.column]),
            hours: rolling.finish(),
            expiries,
        };
        let fields: Vec<OfField> = self
            .fields
            .iter()
            .zip(self.rolling)
            .zip(self.expiries)
            .map(of_field)
            .collect();
        let hours = fields.iter().flat_map(|field| &field.hours);
        Sighting {
            days: hours.map(|hour| floor_to(hour.start, DAY)).collect(),
            fields,
            during: TimeRange::new(self.began, time::now()),
        }
    }
}

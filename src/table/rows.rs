//! Merged rows on their way out, and a place among them.

use std::cmp::Ordering;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Table;
use super::batch::Batch;
use super::cell::{Cell, CqlType, Key};
use super::column::Field;
use super::key::SeriesKey;
use crate::time::{Order, TimeRange};

/// The shard of rows whose shards have been merged, as the archive's are.
pub const MERGED_SHARDS: i64 = i64::MIN;

/// Rows of one series and shard.
#[derive(Clone, Debug)]
pub struct SeriesRows {
    pub key: Arc<SeriesKey>,
    pub shard: i64,
    pub batch: Batch,
}

/// Consecutive rows of the total order: time, series, shard, then the rest of the clustering key.
#[derive(Clone, Debug, Default)]
pub struct Rows {
    pub parts: Vec<SeriesRows>,
    /// (part, row), in output order.
    pub picks: Vec<(u32, u32)>,
}

impl Rows {
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (&SeriesRows, usize)> {
        self.picks
            .iter()
            .map(|&(part, row)| (&self.parts[part as usize], row as usize))
    }

    /// The rows of one series' shards as one batch. `order` is the order of `picks`.
    pub fn to_batch(&self, order: Order) -> Option<Batch> {
        match &self.parts[..] {
            [] => None,
            [only] if only.batch.len() == self.picks.len() => Some(only.batch.clone()),
            [first, ..] => {
                let mut merged = first.batch.builder(self.picks.len());
                self.iter()
                    .for_each(|(part, row)| merged.copy_row(&part.batch, row));
                Some(merged.finish(order))
            }
        }
    }
}

/// A row's whole sort key.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SortKey {
    pub time: i64,
    series: Vec<String>,
    shard: i64,
    ties: Vec<Key>,
    /// How many rows of its series and time come before it. That orders rows whose shard is not known.
    #[serde(default)]
    place: usize,
}

impl SortKey {
    /// Of one of the `picks` of some rows.
    pub fn of(rows: &Rows, (part, row): (u32, u32), ties: usize) -> Self {
        let (own, row) = (&rows.parts[part as usize], row as usize);
        let time = own.batch.times()[row];
        let of_the_time = |batch: &Batch| batch.within(TimeRange::new(time, time + 1)).len();
        let lower_shards = rows.parts[..part as usize]
            .iter()
            .rev()
            .take_while(|other| other.key == own.key);
        let place = of_the_time(&own.batch.slice(0..row))
            + lower_shards
                .map(|other| of_the_time(&other.batch))
                .sum::<usize>();
        Self {
            time,
            series: own.key.texts.clone(),
            shard: own.shard,
            ties: own.batch.tie_keys(ties, row),
            place,
        }
    }

    /// In the ascending total order.
    pub fn compare(&self, other: &Self) -> Ordering {
        let within_the_instant = if self.shard == MERGED_SHARDS || other.shard == MERGED_SHARDS {
            self.place.cmp(&other.place)
        } else {
            (self.shard, &self.ties).cmp(&(other.shard, &other.ties))
        };
        (self.time, &self.series)
            .cmp(&(other.time, &other.series))
            .then(within_the_instant)
    }
}

/// The columns of an answer, in order: parts of the series' key, the time, then fields.
#[derive(Clone, Debug)]
pub struct Layout {
    /// (index in the series' key, name, type).
    pub keys: Vec<(usize, String, CqlType)>,
    pub time: String,
    pub fields: Vec<Field>,
}

impl Layout {
    /// The columns of raw rows. Those that order the rows of one time come before the chosen
    /// fields.
    pub fn of(table: &Table, skipped_keys: usize, chosen: &[Field]) -> Self {
        let keys = table.keys.iter().enumerate().skip(skipped_keys);
        let keys = keys
            .map(|(index, key)| (index, key.name.clone(), key.kind))
            .collect();
        let mut fields: Vec<Field> = (0..table.ties).map(|column| table.field(column)).collect();
        if table.has_exact_time() {
            fields[0].name.push_str("_raw");
        }
        fields.extend_from_slice(chosen);
        Self {
            keys,
            time: table.time.name.clone(),
            fields,
        }
    }

    /// Whether a vehicle's name can be added, since no column is called that.
    pub fn leaves_room_for_name(&self) -> bool {
        self.columns().all(|(name, _)| name != "name")
    }

    /// Every column's name and type.
    pub fn columns(&self) -> impl Iterator<Item = (&str, CqlType)> {
        let keys = self
            .keys
            .iter()
            .map(|(_, name, kind)| (name.as_str(), *kind));
        let fields = self
            .fields
            .iter()
            .map(|field| (field.name.as_str(), field.kind));
        keys.chain([(self.time.as_str(), CqlType::Timestamp)])
            .chain(fields)
    }

    /// A row's cell in one of `columns`.
    #[inline]
    pub fn cell<'a>(&self, column: usize, part: &'a SeriesRows, row: usize) -> Cell<'a> {
        match column.checked_sub(self.keys.len()) {
            None => part.key.keys[self.keys[column].0].cell(),
            Some(0) => Cell::Int(part.batch.times()[row]),
            Some(after_time) => self.fields[after_time - 1].cell(&part.batch, row),
        }
    }
}

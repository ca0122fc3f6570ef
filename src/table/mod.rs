//! A bucketed table, described as data.

pub mod batch;
pub mod bucket;
pub mod cell;
pub mod column;
pub mod derived;
pub mod key;
pub mod latest;
pub mod merge;
pub mod nesting;
pub mod placement;
pub mod rows;
pub mod schema;
pub mod set;
pub mod states;

use std::sync::Arc;

use self::batch::{Batch, BatchBuilder};
use self::bucket::{Bucket, BucketRule, buckets};
use self::cell::{CqlType, Key};
use self::column::{Column, EpochUnit, Field, Role, Source};
use self::key::SeriesKey;
use self::states::States;
use crate::table::column::GoodQuality;
use crate::time::{ALL_TIME, Order, TimeRange};

#[derive(Clone, Debug)]
pub struct Shards {
    pub column: Column,
    /// Ascending.
    pub values: Vec<i64>,
}

#[derive(Clone, Debug)]
pub struct Table {
    /// Its name under `/v1/tables`.
    pub name: String,
    pub source: Source,
    /// The config line that declared it; `None` for a built-in table.
    pub origin: Option<String>,
    /// The primary key columns that name a series.
    pub keys: Vec<Column>,
    pub bucket: Option<BucketRule>,
    pub shards: Option<Shards>,
    pub placement: Placement,
    pub time: Column,
    pub unit: EpochUnit,
    /// The columns of a `Batch`: first those that order rows of one millisecond, then the fields.
    pub columns: Vec<Column>,
    /// How many of `columns` order rows. A time column finer than a millisecond is the first of
    /// them.
    pub ties: usize,
    /// Columns that a read adds to a batch after `columns`. Each has the seconds that the stored column of
    /// its name has left to live.
    pub lifetimes: Vec<Column>,
    pub is_rolled_up: bool,
    /// Whether `trendgate rollup` seals its closed days.
    pub is_sealed: bool,
    /// The quality codes of the readings that count in statistics. `None` is any.
    pub good_quality: Option<Arc<[i64]>>,
    /// Whether `trendgate rollup` writes it, from the rows of other tables.
    pub is_derived: bool,
    /// The most rows in a page, for a table whose rows are large.
    pub most_page_rows: usize,
}

impl Table {
    /// A table with no partition key yet. `clustering` is what follows the time in the clustering
    /// key.
    pub fn of_rows(
        source: Source,
        (time, unit): (Column, EpochUnit),
        clustering: Vec<Column>,
        fields: Vec<Column>,
    ) -> Self {
        let is_fine = matches!(time.kind, CqlType::Timeuuid | CqlType::Double)
            || matches!(unit, EpochUnit::Us | EpochUnit::Ns);
        let ties: Vec<Column> = is_fine
            .then(|| time.clone())
            .into_iter()
            .chain(clustering)
            .collect();
        Self {
            name: source.table.clone(),
            source,
            origin: None,
            keys: Vec::new(),
            bucket: None,
            shards: None,
            placement: Placement::default(),
            time,
            unit,
            ties: ties.len(),
            columns: ties.into_iter().chain(fields).collect(),
            lifetimes: Vec::new(),
            is_rolled_up: false,
            is_sealed: false,
            good_quality: None,
            is_derived: false,
            most_page_rows: usize::MAX,
        }
    }

    pub fn fields(&self) -> impl Iterator<Item = (usize, &Column)> {
        self.columns.iter().enumerate().skip(self.ties)
    }

    pub fn all_fields(&self) -> impl Iterator<Item = Field> {
        self.fields().map(|(index, _)| self.field(index))
    }

    /// What is charted by default, and rolled up. A quality code is no measurement.
    pub fn numeric_fields(&self) -> impl Iterator<Item = Field> {
        self.fields()
            .filter(|(_, column)| {
                column.kind.is_numeric() && !column.is_static && column.role != Some(Role::Quality)
            })
            .map(|(index, _)| self.field(index))
    }

    pub fn field(&self, index: usize) -> Field {
        let column = &self.columns[index];
        let is_circular = column.role == Some(Role::Heading);
        let good = self
            .role(Role::Quality)
            .filter(|&quality| quality != index)
            .zip(self.good_quality.clone());
        Field {
            name: column.name.clone(),
            column: index,
            kind: column.kind,
            bit: None,
            is_circular,
            states: column.kind.is_text().then(States::default),
            good: good.map(|(column, codes)| GoodQuality { column, codes }),
        }
    }

    /// The same table, whose reads also tell when each of its fields will expire. A counter never does.
    pub fn with_lifetimes(&self) -> Arc<Self> {
        let stored = self.fields().flat_map(|(_, column)| column.stored());
        let mortal = stored.filter(|column| {
            column.kind != CqlType::Counter
                && column.part.as_ref().is_none_or(|part| part.tells_lifetime)
        });
        let lifetimes = mortal
            .map(|column| Column {
                part: column.part.clone(),
                ..Column::new(&column.name, CqlType::Int)
            })
            .collect();
        Arc::new(Self {
            lifetimes,
            ..self.clone()
        })
    }

    /// The places in a batch of all its lifetimes.
    pub fn all_lifetimes(&self) -> Vec<usize> {
        (self.columns.len()..).take(self.lifetimes.len()).collect()
    }

    /// The places in a batch of the lifetimes of one of `columns`.
    pub fn lifetimes_of(&self, column: usize) -> Vec<usize> {
        let stored = self.columns[column].stored();
        let places = (self.columns.len()..).zip(&self.lifetimes);
        places
            .filter(|(_, lifetime)| stored.iter().any(|column| column.name == lifetime.name))
            .map(|(place, _)| place)
            .collect()
    }

    /// Whether the first of `columns` is the time column itself, at its own precision.
    pub fn has_exact_time(&self) -> bool {
        self.columns
            .first()
            .is_some_and(|column| column.name == self.time.name)
    }

    /// The index in `columns` of the column with this name.
    pub fn column(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|column| column.name == name)
    }

    pub fn role(&self, role: Role) -> Option<usize> {
        self.columns
            .iter()
            .position(|column| column.role == Some(role))
    }

    /// The columns that each read names one value of, in the order of `partition_key`. In the
    /// cluster, some of them may be clustering columns.
    pub fn partition_columns(&self) -> impl Iterator<Item = &Column> {
        let bucket = self
            .bucket
            .iter()
            .flat_map(|rule| rule.columns.iter().map(|(column, _)| column));
        self.keys
            .iter()
            .chain(bucket)
            .chain(self.shards.iter().map(|shards| &shards.column))
    }

    pub fn partition_key(&self, series: &SeriesKey, bucket: &Bucket, shard: i64) -> Vec<Key> {
        let shard = self.shards.as_ref().map(|_| Key::Int(shard));
        series
            .keys
            .iter()
            .chain(&bucket.values)
            .cloned()
            .chain(shard)
            .collect()
    }

    /// A table without shards has the one shard 0.
    pub fn shard_values(&self) -> &[i64] {
        self.shards.as_ref().map_or(&[0], |shards| &shards.values)
    }

    pub fn buckets(
        &self,
        range: TimeRange,
        order: Order,
    ) -> impl Iterator<Item = (Bucket, TimeRange)> + use<> {
        buckets(self.bucket.clone(), range, order)
    }

    /// The part of a range that lies in its newest buckets.
    pub fn last_buckets_of(&self, range: TimeRange, count: usize) -> TimeRange {
        let oldest = self.buckets(range, Order::Desc).take(count).last();
        TimeRange::new(oldest.map_or(range.to, |(_, part)| part.from), range.to)
    }

    /// The end of the bucket that holds a time.
    pub fn bucket_end(&self, time: i64) -> i64 {
        let mut later = self.buckets(TimeRange::new(time, ALL_TIME.to), Order::Asc);
        later.next().map_or(ALL_TIME.to, |(_, part)| part.to)
    }

    pub fn builder(&self, capacity: usize) -> BatchBuilder {
        let columns = self.columns.iter().chain(&self.lifetimes);
        BatchBuilder::new(columns.map(|column| column.kind), capacity)
    }

    /// Cuts a series' rows into the partitions that a writer puts them in, always in the first
    /// shard.
    pub fn partitions_of(&self, series: &SeriesKey, mut rows: Batch) -> Vec<(Vec<Key>, Batch)> {
        let mut partitions = Vec::new();
        while let Some(&first) = rows.times().first() {
            let bucket = self
                .bucket
                .as_ref()
                .map_or(Bucket::UNBOUNDED, |rule| rule.bucket_at(first));
            let part = rows.take_through((bucket.range.to - 1).max(first), Order::Asc);
            partitions.push((
                self.partition_key(series, &bucket, self.shard_values()[0]),
                part,
            ));
        }
        partitions
    }
}

/// The default is a table whose keys, bucket and shard are all in the partition key.
#[derive(Clone, Debug, Default)]
pub struct Placement {
    /// The bucket columns directly before the time, if one slice can read across them. The table's
    /// own bucket rule then has only the others.
    pub sliced: Option<BucketRule>,
    /// Whether a partition holds several series, or several buckets that are read one by one.
    pub is_partition_shared: bool,
    /// Whether a key follows the time, so that the cluster has to filter a slice by it.
    pub is_filtered: bool,
}

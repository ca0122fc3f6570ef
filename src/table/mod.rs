//! A bucketed table, described as data.

pub mod batch;
pub mod bucket;
pub mod cell;
pub mod derived;
pub mod latest;
pub mod merge;
pub mod placement;
pub mod rows;
pub mod schema;
pub mod set;

use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use self::batch::{Batch, BatchBuilder};
use self::bucket::{Bucket, BucketRule, buckets};
use self::cell::{Cell, CqlType, Key, uuid_ticks};
use self::placement::Placement;
use crate::catalog::series::SeriesKey;
use crate::time::{DAY, Order, TimeRange};

/// Where a table lives. Both names are exact, as `system_schema` has them.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Source {
    pub keyspace: String,
    pub table: String,
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.keyspace, self.table)
    }
}

/// What a field means to the routes that need more than a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Value,
    Quality,
    Latitude,
    Longitude,
    Speed,
    Heading,
    Rpm,
    Fuel,
}

impl Role {
    pub const ALL: [Self; 8] = [
        Self::Value,
        Self::Quality,
        Self::Latitude,
        Self::Longitude,
        Self::Speed,
        Self::Heading,
        Self::Rpm,
        Self::Fuel,
    ];

    /// What people call such a column, in lower case and without punctuation. The first is the
    /// role's own name.
    pub fn usual_names(self) -> &'static [&'static str] {
        match self {
            Self::Value => &["value"],
            Self::Quality => &["quality"],
            Self::Latitude => &["latitude", "lat"],
            Self::Longitude => &["longitude", "lon", "lng"],
            Self::Speed => &["speed"],
            Self::Heading => &["heading", "bearing"],
            Self::Rpm => &["rpm"],
            Self::Fuel => &["fuel", "fuelpct"],
        }
    }

    pub fn suits(self, kind: CqlType) -> bool {
        if self == Self::Quality {
            kind.is_integer()
        } else {
            kind.is_numeric()
        }
    }
}

#[derive(Clone, Debug)]
pub struct Column {
    pub name: String,
    pub kind: CqlType,
    pub role: Option<Role>,
    /// The config line and key that declared it, for messages.
    pub origin: Option<String>,
    /// For a field that is not stored as it is served: the columns whose first value it takes.
    pub sources: Vec<Column>,
    /// Whether text among the sources is parsed as a number.
    pub parses_text: bool,
}

impl Column {
    pub fn new(name: &str, kind: CqlType) -> Self {
        Self {
            name: name.to_owned(),
            kind,
            role: None,
            origin: None,
            sources: Vec::new(),
            parses_text: false,
        }
    }

    /// The columns that a read selects for it.
    pub fn stored(&self) -> &[Self] {
        if self.sources.is_empty() {
            std::slice::from_ref(self)
        } else {
            &self.sources
        }
    }

    /// Whether `load` can write it.
    pub fn is_writable(&self) -> bool {
        self.kind.is_writable() && self.sources.is_empty()
    }
}

/// The unit of an integer time column.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum EpochUnit {
    S,
    #[default]
    Ms,
    Us,
    Ns,
    /// That of a `date` column, which no config has to name.
    #[serde(skip)]
    Days,
}

impl EpochUnit {
    /// The millisecond in which a time column's value lies.
    #[inline(always)]
    pub fn to_millis(self, stored: Cell<'_>) -> Option<i64> {
        const UNIX_EPOCH_TICKS: i64 = 0x01B2_1DD2_1381_4000;
        match (stored, self) {
            (Cell::Int(value), Self::Ms) => Some(value),
            (Cell::Int(value), Self::S) => value.checked_mul(1_000),
            (Cell::Int(value), Self::Days) => value.checked_mul(DAY),
            (Cell::Int(value), Self::Us) => Some(value.div_euclid(1_000)),
            (Cell::Int(value), Self::Ns) => Some(value.div_euclid(1_000_000)),
            (Cell::Uuid(id), _) => {
                uuid_ticks(id).map(|ticks| (ticks as i64 - UNIX_EPOCH_TICKS).div_euclid(10_000))
            }
            _ => None,
        }
    }

    /// The least stored value that is not before `time`.
    pub fn lower_bound(self, time: i64) -> i64 {
        match self {
            Self::S => (time + 999).div_euclid(1_000),
            Self::Days => (time + DAY - 1).div_euclid(DAY),
            Self::Ms => time,
            Self::Us => time.saturating_mul(1_000),
            Self::Ns => time.saturating_mul(1_000_000),
        }
    }
}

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
    pub is_rolled_up: bool,
    /// Whether `trendgate rollup` writes it, from the rows of other tables.
    pub is_derived: bool,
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
        let is_fine =
            time.kind == CqlType::Timeuuid || matches!(unit, EpochUnit::Us | EpochUnit::Ns);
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
            is_rolled_up: false,
            is_derived: false,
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
            .filter(|(_, column)| column.kind.is_numeric() && column.role != Some(Role::Quality))
            .map(|(index, _)| self.field(index))
    }

    pub fn field(&self, index: usize) -> Field {
        let column = &self.columns[index];
        let is_circular = column.role == Some(Role::Heading);
        Field {
            name: column.name.clone(),
            column: index,
            kind: column.kind,
            bit: None,
            is_circular,
        }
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

    pub fn builder(&self, capacity: usize) -> BatchBuilder {
        BatchBuilder::new(self.columns.iter().map(|column| column.kind), capacity)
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

/// A column of a batch, or one bit of it.
#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    pub name: String,
    pub column: usize,
    pub kind: CqlType,
    pub bit: Option<u32>,
    /// Degrees, which wrap at 360.
    pub is_circular: bool,
}

impl Field {
    #[inline(always)]
    pub fn cell<'a>(&self, batch: &'a Batch, row: usize) -> Cell<'a> {
        match (batch.cell(self.column, row), self.bit) {
            (Cell::Int(flags), Some(bit)) => Cell::Int(flags >> bit & 1),
            (cell, _) => cell,
        }
    }
}

//! Where a table lives, its columns, and the fields that they give.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::batch::Batch;
use super::cell::{Cell, CqlType, uuid_ticks};
use super::nesting::Part;
use super::states::States;
use crate::time::{ALL_TIME, DAY};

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
    /// Whether a partition has one value of it, which each of its rows shows.
    pub is_static: bool,
    /// For a value inside a map, a UDT or a tuple. Only the cluster's schema tells.
    pub part: Option<Part>,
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
            is_static: false,
            part: None,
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
        self.kind.is_writable() && self.is_as_stored()
    }

    pub fn is_as_stored(&self) -> bool {
        self.sources.is_empty() && self.part.is_none()
    }

    /// The name of the column that holds it.
    pub fn holder(&self) -> &str {
        self.part.as_ref().map_or(&self.name, |part| &part.column)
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
            // A double cannot hold most thousandths, so it is taken to the nearest microsecond first.
            (Cell::Double(value), _) if value.is_finite() => {
                Some(((value * self.micros()).round() as i64).div_euclid(1_000))
            }
            (Cell::Uuid(id), _) => {
                uuid_ticks(id).map(|ticks| (ticks as i64 - UNIX_EPOCH_TICKS).div_euclid(10_000))
            }
            _ => None,
        }
    }

    /// A double is of seconds or of milliseconds.
    fn micros(self) -> f64 {
        if self == Self::S { 1e6 } else { 1e3 }
    }

    /// The least double that is not before `time`.
    pub fn least_double(self, time: i64) -> f64 {
        let time = time.clamp(ALL_TIME.from, ALL_TIME.to);
        let is_before = |value: f64| self.to_millis(Cell::Double(value)) < Some(time);
        let mut value = (time as f64 * 1e3 - 0.5) / self.micros();
        while !is_before(value) {
            value = value.next_down();
        }
        while is_before(value) {
            value = value.next_up();
        }
        value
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

/// Which rows count in statistics: those with no quality code, or with one of these.
#[derive(Clone, Debug, PartialEq)]
pub struct GoodQuality {
    pub column: usize,
    pub codes: Arc<[i64]>,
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
    /// `None` if readings of any quality count.
    pub good: Option<GoodQuality>,
    /// Only for a text field.
    pub states: Option<States>,
}

impl Field {
    /// The rows that do not count, each with its quality code.
    pub fn bad_rows<'a>(&'a self, batch: &'a Batch) -> impl Iterator<Item = (usize, i64)> + 'a {
        let is_all_good = |good: &GoodQuality| {
            batch
                .sole_integer(good.column)
                .is_some_and(|code| code.is_none_or(|code| good.codes.contains(&code)))
        };
        self.good
            .iter()
            .filter(move |good| !is_all_good(good))
            .flat_map(|good| {
                let codes = batch.integers(good.column).iter().enumerate();
                codes.filter_map(|(row, code)| {
                    Some((row, code.filter(|code| !good.codes.contains(code))?))
                })
            })
    }

    #[inline(always)]
    pub fn cell<'a>(&self, batch: &'a Batch, row: usize) -> Cell<'a> {
        match (batch.cell(self.column, row), self.bit) {
            (Cell::Int(flags), Some(bit)) => Cell::Int(flags >> bit & 1),
            (cell, _) => cell,
        }
    }
}

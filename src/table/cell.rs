//! Column types, and single values of them.

use std::cmp::Ordering;
use std::fmt;
use std::net::IpAddr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

/// The CQL types that trendgate reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum CqlType {
    Double,
    Float,
    Decimal,
    Varint,
    Tinyint,
    Smallint,
    Int,
    Bigint,
    Counter,
    Boolean,
    #[serde(alias = "varchar")]
    Text,
    Ascii,
    Inet,
    Uuid,
    Timeuuid,
    Timestamp,
    Date,
    /// Only derived tables have it, so a config cannot name it.
    #[serde(skip_deserializing)]
    Blob,
}

const MAX_KEY_BYTES: usize = 4_096;
/// The namespace of name-based ids. Stored rows depend on it.
const ID_NAMESPACE: Uuid = Uuid::from_u128(0x6c1f_7a52_93d4_4e0b_8a57_2f6e_0b9d_c341);

impl CqlType {
    pub fn from_name(name: &str) -> Option<Self> {
        Self::deserialize(serde::de::value::StrDeserializer::<serde::de::value::Error>::new(name))
            .ok()
    }

    pub fn is_integer(self) -> bool {
        matches!(
            self,
            Self::Tinyint | Self::Smallint | Self::Int | Self::Bigint | Self::Counter
        )
    }

    pub fn is_text(self) -> bool {
        matches!(self, Self::Text | Self::Ascii | Self::Inet)
    }

    pub fn is_uuid(self) -> bool {
        matches!(self, Self::Uuid | Self::Timeuuid)
    }

    /// Whether it can be charted. A boolean counts as 0 or 1.
    pub fn is_numeric(self) -> bool {
        self.is_integer()
            || matches!(
                self,
                Self::Double | Self::Float | Self::Decimal | Self::Varint | Self::Boolean
            )
    }

    pub fn can_be_key(self) -> bool {
        self.is_integer() || self.is_text() || self.is_uuid()
    }

    pub fn can_be_time(self) -> bool {
        matches!(
            self,
            Self::Timestamp | Self::Timeuuid | Self::Bigint | Self::Int | Self::Date | Self::Double
        )
    }

    /// Whether a time of this type is a number of some unit.
    pub fn is_epoch(self) -> bool {
        self.is_integer() || self == Self::Double
    }

    pub fn can_be_field(self) -> bool {
        self.is_numeric() || self.is_text()
    }

    /// The size of a value that is held as an `i64`.
    pub fn integer_bits(self) -> u32 {
        match self {
            Self::Tinyint => 8,
            Self::Smallint => 16,
            Self::Int | Self::Date => 32,
            _ => 64,
        }
    }

    pub fn integer_range(self) -> std::ops::RangeInclusive<i64> {
        let unused = 64 - self.integer_bits();
        i64::MIN >> unused..=i64::MAX >> unused
    }

    /// Whether a number can be written to it.
    pub fn is_writable(self) -> bool {
        !matches!(self, Self::Decimal | Self::Varint | Self::Counter)
    }

    /// The value of this numeric type that is nearest to a number.
    pub fn nearest(self, number: f64) -> Cell<'static> {
        match self {
            Self::Double => Cell::Double(number),
            Self::Float => Cell::Float(number as f32),
            Self::Boolean => Cell::Bool(number != 0.0),
            _ if self.is_integer() && self.is_writable() => Cell::Int(
                (number.round() as i64)
                    .clamp(*self.integer_range().start(), *self.integer_range().end()),
            ),
            _ => Cell::Null,
        }
    }

    pub fn parse_key(self, text: &str) -> Result<Key, String> {
        if text.is_empty() || text.len() > MAX_KEY_BYTES {
            return Err(format!("a name must have 1 to {MAX_KEY_BYTES} bytes"));
        }
        let key = match self {
            Self::Text => Some(Key::text(text)),
            Self::Ascii => text.is_ascii().then(|| Key::text(text)),
            Self::Inet => text
                .parse::<IpAddr>()
                .ok()
                .map(|address| Key::text(&address.to_string())),
            Self::Uuid => text.parse().ok().map(Key::Uuid),
            Self::Timeuuid => text
                .parse::<Uuid>()
                .ok()
                .filter(|id| id.get_version_num() == 1)
                .map(Key::Uuid),
            _ => text
                .parse()
                .ok()
                .filter(|number| self.integer_range().contains(number))
                .map(Key::Int),
        };
        key.ok_or_else(|| format!("not a value of the key's type, {self}"))
    }

    /// Like `parse_key`, but a device name that is no UUID maps to a stable name-based one.
    pub fn parse_device(self, text: &str) -> Result<Key, String> {
        match self.parse_key(text) {
            Err(_) if self == Self::Uuid && !text.is_empty() => {
                Ok(Key::Uuid(Uuid::new_v5(&ID_NAMESPACE, text.as_bytes())))
            }
            parsed => parsed,
        }
    }
}

impl fmt::Display for CqlType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// One borrowed value. A timestamp is `Int` milliseconds and a date `Int` days, both from 1970.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cell<'a> {
    Null,
    Double(f64),
    Float(f32),
    /// A `decimal` or `varint`, as an exact JSON number.
    Digits(&'a str),
    Int(i64),
    Bool(bool),
    Text(&'a str),
    Uuid(Uuid),
    Blob(&'a [u8]),
}

impl<'a> Cell<'a> {
    pub fn text_or_null(text: Option<&'a str>) -> Self {
        text.map_or(Self::Null, Self::Text)
    }
}

impl Cell<'_> {
    /// The value for arithmetic, which is always finite.
    #[inline(always)]
    pub fn number(self) -> Option<f64> {
        let number = match self {
            Self::Double(value) => value,
            Self::Float(value) => value.into(),
            Self::Digits(digits) => digits.parse().ok()?,
            Self::Int(value) => value as f64,
            Self::Bool(value) => u8::from(value).into(),
            Self::Null | Self::Text(_) | Self::Uuid(_) | Self::Blob(_) => return None,
        };
        number.is_finite().then_some(number)
    }

    /// Like `printed_number`, but text counts if it spells a finite number.
    pub fn parsed_number(self) -> Option<f64> {
        match self {
            Self::Text(text) => Self::Digits(text.trim()).number(),
            _ => self.printed_number(),
        }
    }

    /// The double that prints as this cell does: 47.6 for the `float` 47.6.
    pub fn printed_number(self) -> Option<f64> {
        if let Self::Float(value) = self {
            value.to_string().parse().ok()
        } else {
            self.number()
        }
    }

    /// A number or boolean that borrows nothing; anything else is null.
    pub fn to_scalar(self) -> Cell<'static> {
        match (self, self.number()) {
            (_, None) => Cell::Null,
            (Self::Float(value), _) => Cell::Float(value),
            (Self::Int(value), _) => Cell::Int(value),
            (Self::Bool(value), _) => Cell::Bool(value),
            (_, Some(number)) => Cell::Double(number),
        }
    }

    #[inline(always)]
    pub fn integer(self) -> Option<i64> {
        if let Self::Int(value) = self {
            Some(value)
        } else {
            None
        }
    }

    /// A stand-in that sorts as the value does.
    pub fn to_key(self) -> Key {
        match self {
            Self::Int(value) => Key::Int(value),
            Self::Text(text) => Key::text(text),
            Self::Uuid(id) => Key::Uuid(id),
            // The digits part two numbers that round to one double.
            Self::Digits(digits) => {
                Key::text(&format!("{:016x}{digits}", self.sortable_bits() ^ i64::MIN))
            }
            _ => Key::Int(self.sortable_bits()),
        }
    }

    fn sortable_bits(self) -> i64 {
        self.number().map_or(i64::MIN, |number| {
            let bits = number.to_bits() as i64;
            if bits < 0 { bits ^ i64::MAX } else { bits }
        })
    }
}

impl Serialize for Cell<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match *self {
            Self::Float(value) => serializer.serialize_f32(value),
            Self::Int(value) => serializer.serialize_i64(value),
            Self::Bool(value) => serializer.serialize_bool(value),
            Self::Text(text) => serializer.serialize_str(text),
            Self::Uuid(id) => id.serialize(serializer),
            Self::Null | Self::Double(_) | Self::Digits(_) | Self::Blob(_) => {
                self.number().serialize(serializer)
            }
        }
    }
}

/// One owned part of a primary key.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Key {
    Int(i64),
    Text(Arc<str>),
    Uuid(Uuid),
}

impl Key {
    pub fn text(text: &str) -> Self {
        Self::Text(text.into())
    }

    pub fn cell(&self) -> Cell<'_> {
        match self {
            Self::Int(value) => Cell::Int(*value),
            Self::Text(text) => Cell::Text(text),
            Self::Uuid(id) => Cell::Uuid(*id),
        }
    }
}

/// 100 ns ticks since 1582, for a time-based UUID.
pub fn uuid_ticks(id: Uuid) -> Option<u64> {
    id.get_timestamp()
        .filter(|_| id.get_version_num() == 1)
        .map(|time| time.to_gregorian().0)
}

impl Ord for Key {
    fn cmp(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Int(a), Self::Int(b)) => a.cmp(b),
            (Self::Text(a), Self::Text(b)) => a.cmp(b),
            (Self::Uuid(a), Self::Uuid(b)) => (uuid_ticks(*a), a).cmp(&(uuid_ticks(*b), b)),
            (Self::Int(_), _) | (_, Self::Uuid(_)) => Ordering::Less,
            _ => Ordering::Greater,
        }
    }
}

impl PartialOrd for Key {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(value) => value.fmt(f),
            Self::Text(text) => text.fmt(f),
            Self::Uuid(id) => id.fmt(f),
        }
    }
}

pub fn double_or_null(value: Option<f64>) -> Cell<'static> {
    value.map_or(Cell::Null, Cell::Double)
}

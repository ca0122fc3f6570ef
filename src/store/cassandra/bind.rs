//! Cells to the protocol's bytes.

use std::net::IpAddr;

use scylla::errors::SerializationError;
use scylla::serialize::row::{RowSerializationContext, SerializeRow};
use scylla::serialize::writers::RowWriter;

use crate::table::cell::{Cell, CqlType};
use crate::table::column::EpochUnit;
use crate::time::TimeRange;

/// A `date` is days since 1970 plus this.
pub const DATE_OFFSET: i64 = 1 << 31;

/// The instants that a `timeuuid` can hold: 1582 to 5236.
const TIMEUUID_TIMES: TimeRange = TimeRange::new(-12_219_292_800_000, 103_072_857_660_684);

#[derive(Clone)]
enum Slot {
    Null,
    Unset,
    Bytes(Vec<u8>),
}

/// The values of one statement.
#[derive(Clone, Default)]
pub struct Bound(Vec<Slot>);

impl Bound {
    /// `None` if an integer does not fit its column, which therefore cannot hold it.
    pub fn of<'a>(values: impl IntoIterator<Item = (CqlType, Cell<'a>)>) -> Option<Self> {
        values
            .into_iter()
            .map(|(kind, cell)| encode(kind, cell))
            .collect::<Option<_>>()
            .map(Self)
    }

    pub fn of_bytes(values: impl IntoIterator<Item = Vec<u8>>) -> Self {
        Self(values.into_iter().map(Slot::Bytes).collect())
    }

    pub fn with_nulls_unset(self) -> Self {
        Self(
            self.0
                .into_iter()
                .map(|slot| {
                    if matches!(slot, Slot::Null) {
                        Slot::Unset
                    } else {
                        slot
                    }
                })
                .collect(),
        )
    }
}

/// The first and last value of a time column within a range. `None` if it can hold none.
pub fn stored_times(
    kind: CqlType,
    unit: EpochUnit,
    range: TimeRange,
) -> Option<[(CqlType, Cell<'static>); 2]> {
    if kind == CqlType::Double {
        let ends = [
            unit.least_double(range.from),
            unit.least_double(range.to).next_down(),
        ];
        return (!range.is_empty()).then(|| ends.map(|time| (kind, Cell::Double(time))));
    }
    let (kind, range) = match kind {
        CqlType::Timeuuid => (CqlType::Timestamp, range.intersect(TIMEUUID_TIMES)),
        _ => (kind, range),
    };
    let held = kind.integer_range();
    let first = unit.lower_bound(range.from).max(*held.start());
    let last = unit.lower_bound(range.to).checked_sub(1)?.min(*held.end());
    (first <= last && !range.is_empty()).then(|| [first, last].map(|time| (kind, Cell::Int(time))))
}

fn encode(kind: CqlType, cell: Cell<'_>) -> Option<Slot> {
    Some(Slot::Bytes(match cell {
        Cell::Null => return Some(Slot::Null),
        Cell::Double(value) => value.to_be_bytes().into(),
        Cell::Float(value) => value.to_be_bytes().into(),
        Cell::Bool(value) => vec![value.into()],
        Cell::Text(text) if kind == CqlType::Inet => match text.parse().ok()? {
            IpAddr::V4(address) => address.octets().into(),
            IpAddr::V6(address) => address.octets().into(),
        },
        Cell::Text(text) => text.into(),
        Cell::Uuid(id) => id.as_bytes().into(),
        Cell::Blob(bytes) => bytes.into(),
        Cell::Int(value) if kind.integer_range().contains(&value) => {
            let stored = if kind == CqlType::Date {
                value + DATE_OFFSET
            } else {
                value
            };
            stored.to_be_bytes()[8 - kind.integer_bits() as usize / 8..].into()
        }
        Cell::Int(_) | Cell::Digits(_) => return None,
    }))
}

impl SerializeRow for Bound {
    fn serialize(
        &self,
        _: &RowSerializationContext<'_>,
        row: &mut RowWriter<'_>,
    ) -> Result<(), SerializationError> {
        for slot in &self.0 {
            let cell = row.make_cell_writer();
            match slot {
                Slot::Null => cell.set_null(),
                Slot::Unset => cell.set_unset(),
                Slot::Bytes(bytes) => cell.set_value(bytes).map_err(SerializationError::new)?,
            };
        }
        Ok(())
    }

    fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

//! Whether rows that have gone may have expired. If not, somebody deleted them.

use crate::table::batch::Batch;
use crate::time::{DAY, HOUR, SECOND, floor_to};

/// A lifetime is in whole seconds, and the clocks of two jobs may differ a little.
const MARGIN: i64 = 2 * SECOND;

/// What is known of the raw rows behind a record. A greater value is safe for longer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Expiry {
    /// No job saw how long they had to live.
    Unknown,
    /// They went as the oldest of their series.
    Trimmed,
    /// They went together with those of many other series, as in the loss of a disk.
    Held,
    /// None expires before this second.
    At(u32),
    Never,
    /// There were none.
    NoRows,
}

impl Expiry {
    const NAMED: [(Self, u32); 5] = [
        (Self::Unknown, 0),
        (Self::Trimmed, 1),
        (Self::Held, 2),
        (Self::NoRows, u32::MAX - 1),
        (Self::Never, u32::MAX),
    ];

    pub fn to_bytes(self) -> [u8; 4] {
        let number = match self {
            Self::At(second) => second,
            _ => Self::NAMED
                .iter()
                .find(|(named, _)| *named == self)
                .map_or(0, |&(_, number)| number),
        };
        number.to_le_bytes()
    }

    pub fn from_bytes(bytes: [u8; 4]) -> Self {
        let number = u32::from_le_bytes(bytes);
        let named = Self::NAMED.iter().find(|&&(_, other)| other == number);
        named.map_or(Self::At(number), |&(named, _)| named)
    }

    /// Of some rows, given the places of their lifetimes and a time before they were read.
    pub fn of_rows(rows: &Batch, lifetimes: &[usize], read_from: i64) -> Self {
        let seconds = lifetimes.iter().flat_map(|&column| rows.integers(column));
        seconds.flatten().min().map_or(Self::Never, |left| {
            let earliest = read_from - MARGIN + left * SECOND;
            // Rounding a distant one makes every job store the same.
            let second = floor_to(
                earliest,
                if left * SECOND > 2 * DAY {
                    HOUR
                } else {
                    SECOND
                },
            ) / SECOND;
            Self::At(second.clamp(3, i64::from(u32::MAX - 2)) as u32)
        })
    }

    /// Whether rows that are missing at this time cannot have expired.
    pub fn is_ahead(self, now: i64) -> bool {
        self > Self::At((now / SECOND) as u32)
    }

    /// Whether the raw table should still have rows.
    pub fn promises_rows(self, now: i64) -> bool {
        self != Self::NoRows && self.is_ahead(now)
    }

    /// Whether a stored one can stand for one that a read of this duration has just given.
    pub fn stands_for(self, fresh: Self, duration: i64) -> bool {
        match (self, fresh) {
            (Self::At(stored), Self::At(fresh)) => {
                let later_by = (i64::from(stored) - i64::from(fresh)) * SECOND;
                (-HOUR..=duration + MARGIN).contains(&later_by)
            }
            _ => self == fresh,
        }
    }
}

//! What the job knew of a vehicle's events when it summarised their day.

use crate::tiers::expiry::Expiry;

const VERSION: u8 = 1;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DayReceipt {
    pub expiry: Expiry,
    /// The times of the day's first and last event.
    pub first: i64,
    pub last: i64,
    /// Of all its events.
    pub digest: u64,
}

impl DayReceipt {
    pub const NONE: Self = Self {
        expiry: Expiry::Unknown,
        first: 0,
        last: 0,
        digest: 0,
    };
    pub const NO_EVENTS: Self = Self {
        expiry: Expiry::NoRows,
        ..Self::NONE
    };

    pub fn to_bytes(self) -> Vec<u8> {
        [
            &[VERSION][..],
            &self.expiry.to_bytes(),
            &self.first.to_le_bytes(),
            &self.last.to_le_bytes(),
            &self.digest.to_le_bytes(),
        ]
        .concat()
    }

    /// `None` if it is damaged, or of an unknown version.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let (&expiry, numbers) = bytes.strip_prefix(&[VERSION])?.split_first_chunk()?;
        let (&[first, last, digest], []) = numbers.as_chunks() else {
            return None;
        };
        Some(Self {
            expiry: Expiry::from_bytes(expiry),
            first: i64::from_le_bytes(first),
            last: i64::from_le_bytes(last),
            digest: u64::from_le_bytes(digest),
        })
    }
}

//! A receipt: what the job knew of a day's raw rows when it made their rollups.

use super::expiry::Expiry;
use crate::time::{DAY, HOUR};

const VERSION: u8 = 1;
pub const HOURS: usize = (DAY / HOUR) as usize;

#[derive(Clone, Debug, PartialEq)]
pub struct Receipt {
    pub hours: [Expiry; HOURS],
    /// Whether the day's rows of `hourly_rollups` were all written with its pack, and so equal it.
    pub is_complete: bool,
}

impl Receipt {
    pub const NONE: Self = Self {
        hours: [Expiry::Unknown; HOURS],
        is_complete: false,
    };

    pub fn to_bytes(&self) -> Vec<u8> {
        let hours = self.hours.iter().flat_map(|expiry| expiry.to_bytes());
        [VERSION, self.is_complete.into()]
            .into_iter()
            .chain(hours)
            .collect()
    }

    /// `None` if it is damaged, or of an unknown version.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let (&[VERSION, is_complete], hours) = bytes.split_first_chunk()? else {
            return None;
        };
        let (hours, []) = hours.as_chunks() else {
            return None;
        };
        Some(Self {
            hours: <[[u8; 4]; HOURS]>::try_from(hours)
                .ok()?
                .map(Expiry::from_bytes),
            is_complete: is_complete == 1,
        })
    }

    pub fn promises_rows(&self, now: i64) -> bool {
        self.hours.iter().any(|expiry| expiry.promises_rows(now))
    }
}

/// The place in a receipt of the hour that starts at a time.
pub fn hour_of_day(start: i64) -> usize {
    (start.rem_euclid(DAY) / HOUR) as usize
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Stored receipts have these bytes, so they must go on meaning this.
    #[test]
    fn version_1_is_as_documented() {
        let mut numbers = [0; HOURS];
        numbers[..5].copy_from_slice(&[1, 2, 1_800_000_000, u32::MAX - 1, u32::MAX]);
        let stored = [&[1, 1][..], &numbers.map(u32::to_le_bytes).concat()].concat();
        let mut receipt = Receipt {
            is_complete: true,
            ..Receipt::NONE
        };
        receipt.hours[..5].copy_from_slice(&[
            Expiry::Trimmed,
            Expiry::Held,
            Expiry::At(1_800_000_000),
            Expiry::NoRows,
            Expiry::Never,
        ]);
        assert_eq!(receipt.to_bytes(), stored);
        assert_eq!(Receipt::from_bytes(&stored), Some(receipt));
        assert!((0..stored.len()).all(|length| Receipt::from_bytes(&stored[..length]).is_none()));
    }
}

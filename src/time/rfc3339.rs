//! Instants as answers write them.

use chrono::{Datelike, NaiveDate};
use serde::Serialize;
use utoipa::ToSchema;

use super::{ALL_TIME, DAY};

/// An instant that is written `2026-10-27T08:15:00.000Z`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ToSchema)]
#[schema(value_type = String, format = DateTime, example = "2026-10-27T08:15:00.000Z")]
pub struct Time(pub i64);

/// Writes times by hand, since chrono's formatter costs more than all the rest of a row. It
/// remembers the last date.
#[derive(Default)]
pub struct TimeWriter {
    day: Option<i64>,
    text: [u8; 24],
}

impl TimeWriter {
    /// Clamped to `ALL_TIME`.
    #[inline(always)]
    pub fn write(&mut self, text: &mut [u8; 24], time: i64) {
        let put = |text: &mut [u8; 24], at: usize, pair: u32| {
            text[at..at + 2].copy_from_slice(&THREE_DIGITS[pair as usize][1..]);
        };
        let time = time.clamp(ALL_TIME.from, ALL_TIME.to - 1);
        let day = time.div_euclid(DAY);
        let millis = time.rem_euclid(DAY) as u32;
        if self.day.replace(day) != Some(day) {
            let date = NaiveDate::from_epoch_days(day as i32).unwrap_or_default();
            let year = date.year() as u32;
            self.text = *b"0000-00-00T00:00:00.000Z";
            for (at, pair) in [
                (0, year / 100),
                (2, year % 100),
                (5, date.month()),
                (8, date.day()),
            ] {
                put(&mut self.text, at, pair);
            }
        }
        *text = self.text;
        put(text, 11, millis / 3_600_000);
        put(text, 14, millis / 60_000 % 60);
        put(text, 17, millis / 1_000 % 60);
        text[20..23].copy_from_slice(&THREE_DIGITS[millis as usize % 1_000]);
    }

    /// The digits go straight into `out`: copying bytes that were just written one by one stalls
    /// the processor.
    #[inline(always)]
    pub fn append(&mut self, out: &mut Vec<u8>, time: i64) {
        out.extend_from_slice(&[0; 24]);
        if let Some(text) = out.last_chunk_mut() {
            self.write(text, time);
        }
    }
}

impl Time {
    pub fn to_ascii(self) -> [u8; 24] {
        let mut text = [0; 24];
        TimeWriter::default().write(&mut text, self.0);
        text
    }
}

impl std::fmt::Display for Time {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(str::from_utf8(&self.to_ascii()).unwrap_or_default())
    }
}

impl Serialize for Time {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(str::from_utf8(&self.to_ascii()).unwrap_or_default())
    }
}

/// The digits of 000 to 999, for writers that cannot afford a division for each digit.
pub static THREE_DIGITS: [[u8; 3]; 1_000] = {
    let mut table = [[0; 3]; 1_000];
    let mut number = 0;
    while number < table.len() {
        table[number] = [
            b'0' + (number / 100) as u8,
            b'0' + (number / 10 % 10) as u8,
            b'0' + (number % 10) as u8,
        ];
        number += 1;
    }
    table
};

//! One value as text, the same in every format.

use crate::table::cell::{Cell, CqlType};
use crate::time::rfc3339::{THREE_DIGITS, Time};
use crate::time::zone::{Tz, offset};
use crate::time::{DAY, MINUTE};

/// No double or 64-bit integer has a longer text.
pub const NUMBER_BYTES: usize = 32;

/// With no quotes or escapes. A null is nothing.
#[inline(always)]
pub fn write_plain(out: &mut Vec<u8>, cell: Cell<'_>, kind: CqlType) {
    match cell {
        Cell::Null | Cell::Blob(_) => {}
        Cell::Double(value) => write_double(out, value),
        Cell::Float(value) => {
            out.extend_from_slice(zmij::Buffer::new().format_finite(value).as_bytes())
        }
        Cell::Int(time) if kind == CqlType::Timestamp => {
            out.extend_from_slice(&Time(time).to_ascii())
        }
        Cell::Int(day) if kind == CqlType::Date => {
            out.extend_from_slice(&Time(day * DAY).to_ascii()[..10])
        }
        Cell::Int(value) => out.extend_from_slice(itoa::Buffer::new().format(value).as_bytes()),
        Cell::Bool(value) => out.extend_from_slice(if value { b"true" } else { b"false" }),
        Cell::Text(text) | Cell::Digits(text) => out.extend_from_slice(text.as_bytes()),
        Cell::Uuid(id) => {
            out.extend_from_slice(id.hyphenated().encode_lower(&mut [0; 36]).as_bytes())
        }
    }
}

#[inline(always)]
fn write_double(out: &mut Vec<u8>, value: f64) {
    // Making room of a fixed size is quicker than copying a text of any other.
    let start = out.len();
    out.extend_from_slice(&[0; NUMBER_BYTES]);
    let len = out
        .last_chunk_mut()
        .map_or(0, |text| put_double(text, value));
    out.truncate(start + len);
}

/// Puts the shortest text that reads back as a finite number, and returns its length. Most readings
/// have at most three decimals, and theirs is found sooner with whole numbers.
#[inline(always)]
pub fn put_double(text: &mut [u8; NUMBER_BYTES], value: f64) -> usize {
    let thousandths = (value * 1e3 + 0.5) as u32 as usize;
    if thousandths == 0 || thousandths >= 1_000_000_000 || thousandths as f64 / 1e3 != value {
        return put_any_double(text, value);
    }
    let whole = thousandths / 1_000;
    let whole_digits = if whole < 1_000 {
        put_without_leading_zeros(text, whole)
    } else {
        let len = put_without_leading_zeros(text, whole / 1_000);
        text[len..len + 3].copy_from_slice(&THREE_DIGITS[whole % 1_000]);
        len + 3
    };
    let [tenths, hundredths, last] = THREE_DIGITS[thousandths % 1_000];
    text[whole_digits..whole_digits + 4].copy_from_slice(&[b'.', tenths, hundredths, last]);
    let decimals = 1 + usize::from([hundredths, last] != *b"00") + usize::from(last != b'0');
    whole_digits + 1 + decimals
}

/// `number` is under 1,000.
#[inline(always)]
fn put_without_leading_zeros(text: &mut [u8; NUMBER_BYTES], number: usize) -> usize {
    let zeros = usize::from(number < 100) + usize::from(number < 10);
    let [hundreds, tens, ones] = THREE_DIGITS[number];
    let digits = u32::from_le_bytes([hundreds, tens, ones, 0]) >> (8 * zeros);
    text[..4].copy_from_slice(&digits.to_le_bytes());
    3 - zeros
}

fn put_any_double(text: &mut [u8; NUMBER_BYTES], value: f64) -> usize {
    let mut buffer = zmij::Buffer::new();
    let digits = buffer.format_finite(value).as_bytes();
    text[..digits.len()].copy_from_slice(digits);
    digits.len()
}

/// A time on the zone's clock, with its offset: `2026-10-27T09:15:00.000+01:00`.
pub fn local_time(time: i64, tz: Tz) -> String {
    // RFC 3339 has no seconds in an offset, which only the clocks of long ago had.
    let minutes = offset(tz, time) / MINUTE;
    let wall = Time(time + minutes * MINUTE).to_string();
    let sign = if minutes < 0 { '-' } else { '+' };
    format!(
        "{}{sign}{:02}:{:02}",
        wall.trim_end_matches('Z'),
        minutes.abs() / 60,
        minutes.abs() % 60
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_double_is_written_as_serde_writes_it() {
        let mut random = fastrand::Rng::with_seed(18);
        let of_any_size = (0..20_000).map(|_| {
            let digits = random.i64(..) >> random.u32(..64);
            digits as f64 / 10f64.powi(random.i32(0..6))
        });
        for value in of_any_size.chain([
            0.0,
            -0.0,
            0.001,
            999_999.999,
            1e6,
            4_294_967.295,
            4_294_967.296,
            1e300,
            f64::MIN,
            -1.2345678901234567e-5,
        ]) {
            let mut text = Vec::new();
            write_double(&mut text, value);
            assert_eq!(text, serde_json::to_vec(&value).unwrap(), "{value}");
        }
    }
}

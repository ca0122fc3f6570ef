//! Long JSON arrays of times and figures. The text is the same as serde writes.

use super::json::{JsonArray, write_value};
use crate::table::cell::{Cell, CqlType};
use crate::time::rfc3339::THREE_DIGITS;

/// Epoch milliseconds. Neighbours share all but their last nine digits, so the rest is worked out once.
pub fn append_times(array: &mut JsonArray, times: &[i64]) {
    const BILLION: i64 = 1_000_000_000;
    let (mut text, mut start, mut digits) = ([0; 24], i64::MIN, 0);
    for &time in times {
        let out = array.next_item();
        if time < BILLION {
            write_value(out, Cell::Int(time), CqlType::Bigint);
            continue;
        }
        if !(start..start + BILLION).contains(&time) {
            start = time - time % BILLION;
            let mut buffer = itoa::Buffer::new();
            let leading = buffer.format(time / BILLION).as_bytes();
            digits = leading.len();
            text[..digits].copy_from_slice(leading);
        }
        let rest = (time - start) as u32 as usize;
        let first = out.len() + digits;
        out.extend_from_slice(&text);
        for (place, group) in out[first..first + 9].chunks_exact_mut(3).zip([
            rest / 1_000_000,
            rest / 1_000 % 1_000,
            rest % 1_000,
        ]) {
            place.copy_from_slice(&THREE_DIGITS[group]);
        }
        out.truncate(first + 9);
    }
}

/// NaN is null, and the rest are printed as values of this type.
pub fn append_figures(array: &mut JsonArray, values: &[f64], kind: CqlType) {
    for &value in values {
        let out = array.next_item();
        match kind {
            _ if !value.is_finite() => write_value(out, Cell::Null, kind),
            CqlType::Double => write_value(out, Cell::Double(value), CqlType::Double),
            _ => write_value(out, kind.nearest(value), kind),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::encode::json::JsonObject;
    use crate::testing::seeded;
    use crate::time::ALL_TIME;

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn the_text_is_that_of_serde(
            times in prop::collection::vec(prop_oneof![ALL_TIME.from..ALL_TIME.to, 999_999_990..1_000_000_010i64, 1_791_999_999_000..1_792_000_001_000i64], 0..20),
            values in prop::collection::vec(prop_oneof![any::<f64>(), Just(f64::NAN), (0..99_999).prop_map(|cents| f64::from(cents) / 100.0)], 0..20),
        ) {
            let mut array = JsonObject::new().array("a");
            append_times(&mut array, &times);
            let mut array = array.end().array("b");
            append_figures(&mut array, &values, CqlType::Double);
            let expected = serde_json::json!({"a": times, "b": values}).to_string();
            prop_assert_eq!(String::from_utf8(array.end().finish()).unwrap(), expected);
        }
    }
}

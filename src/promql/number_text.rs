//! Numbers as text.

use crate::encode::text::{NUMBER_BYTES, put_double};

/// As Prometheus writes it. It has no exponent and no needless `.0`, and the others are `NaN`,
/// `+Inf` and `-Inf`.
pub fn prometheus_number(value: f64) -> String {
    let mut text = Vec::new();
    write_prometheus_number(&mut text, value);
    String::from_utf8(text).unwrap_or_default()
}

#[inline]
pub fn write_prometheus_number(out: &mut Vec<u8>, value: f64) {
    if !value.is_finite() {
        let text = if value.is_nan() {
            "NaN"
        } else if value > 0.0 {
            "+Inf"
        } else {
            "-Inf"
        };
        return out.extend_from_slice(text.as_bytes());
    }
    let mut room = [0; NUMBER_BYTES];
    let len = put_double(&mut room, value);
    match &room[..len] {
        text if text.contains(&b'e') => out.extend_from_slice(value.to_string().as_bytes()),
        text => out.extend_from_slice(text.strip_suffix(b".0").unwrap_or(text)),
    }
}

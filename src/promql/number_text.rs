//! Numbers as text.

/// As Prometheus writes it. It has no exponent and no needless `.0`, and the others are `NaN`,
/// `+Inf` and `-Inf`.
pub fn prometheus_number(value: f64) -> String {
    let mut text = Vec::new();
    write_prometheus_number(&mut text, value);
    String::from_utf8(text).unwrap_or_default()
}

#[inline]
pub fn write_prometheus_number(out: &mut Vec<u8>, value: f64) {
    if value.is_infinite() {
        return out.extend_from_slice(if value > 0.0 { b"+Inf" } else { b"-Inf" });
    }
    let mut buffer = zmij::Buffer::new();
    match buffer.format(value) {
        text if text.contains('e') => out.extend_from_slice(value.to_string().as_bytes()),
        text => out.extend_from_slice(text.strip_suffix(".0").unwrap_or(text).as_bytes()),
    }
}

//! The headings that name a series.

use unicode_normalization::UnicodeNormalization;

/// Each list is in order of preference, and folded.
pub const SITE_NAMES: [&str; 2] = ["site", "siteid"];
pub const POINT_NAMES: [&str; 2] = ["pointid", "point"];
pub const DEVICE_NAMES: [&str; 4] = ["deviceid", "device", "vehicleid", "vehicle"];

/// A name without its case, spaces and punctuation: `Point Id` is `point_id`.
pub fn fold(name: &str) -> String {
    name.nfc()
        .flat_map(char::to_lowercase)
        .filter(|c| c.is_alphanumeric())
        .collect()
}

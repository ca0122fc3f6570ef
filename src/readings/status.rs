//! What a total is worth.

use serde::Serialize;
use strum::IntoStaticStr;
use utoipa::ToSchema;

/// A part of a window's use, or of its time, matters from this share on.
pub const SHARE_THAT_MATTERS: f64 = 0.01;

/// From best to worst. `measured`: readings cover the window. `estimated`: a part that matters was
/// spread from a long step, or bridges rejected readings or a new register. `partial`: the range or
/// the present cuts it, or readings are missing and nothing says what was used.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, ToSchema, IntoStaticStr,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Status {
    #[default]
    Measured,
    Estimated,
    Partial,
}

impl Status {
    pub fn of_coverage(covered_millis: i64, wanted_millis: i64) -> Self {
        let is_short =
            (wanted_millis - covered_millis) as f64 > SHARE_THAT_MATTERS * wanted_millis as f64;
        if is_short {
            Self::Partial
        } else {
            Self::Measured
        }
    }
}

//! The functions of one value at a time.

use chrono::{Datelike, NaiveDateTime, Timelike};

use crate::time::{SECOND, civil};

/// A function of a value, and of the call's other arguments at the same instant.
pub type ValueFunction = fn(f64, &[f64]) -> Option<f64>;

pub fn of_a_value(name: &str) -> Option<ValueFunction> {
    Some(match name {
        "abs" => |value, _| Some(value.abs()),
        "ceil" => |value, _| Some(value.ceil()),
        "floor" => |value, _| Some(value.floor()),
        "sqrt" => |value, _| Some(value.sqrt()),
        "exp" => |value, _| Some(value.exp()),
        "ln" => |value, _| Some(value.ln()),
        "log2" => |value, _| Some(value.log2()),
        "log10" => |value, _| Some(value.log10()),
        "sin" => |value, _| Some(value.sin()),
        "cos" => |value, _| Some(value.cos()),
        "tan" => |value, _| Some(value.tan()),
        "asin" => |value, _| Some(value.asin()),
        "acos" => |value, _| Some(value.acos()),
        "atan" => |value, _| Some(value.atan()),
        "sinh" => |value, _| Some(value.sinh()),
        "cosh" => |value, _| Some(value.cosh()),
        "tanh" => |value, _| Some(value.tanh()),
        "asinh" => |value, _| Some(value.asinh()),
        "acosh" => |value, _| Some(value.acosh()),
        "atanh" => |value, _| Some(value.atanh()),
        "deg" => |value, _| Some(value.to_degrees()),
        "rad" => |value, _| Some(value.to_radians()),
        "sgn" => |value, _| Some(if value == 0.0 { value } else { value.signum() }),
        "round" => |value, nearest| {
            // Dividing by the inverse gives 0.3 where multiplying would give 0.30000000000000004.
            let inverse = 1.0 / nearest.first().unwrap_or(&1.0);
            Some((value * inverse + 0.5).floor() / inverse)
        },
        "clamp" => |value, bounds| clamp(value, *bounds.first()?, *bounds.get(1)?),
        "clamp_min" => |value, bounds| clamp(value, *bounds.first()?, f64::INFINITY),
        "clamp_max" => |value, bounds| clamp(value, f64::NEG_INFINITY, *bounds.first()?),
        "year" => |value, _| Some(date(value).year().into()),
        "month" => |value, _| Some(date(value).month().into()),
        "day_of_month" => |value, _| Some(date(value).day().into()),
        "day_of_week" => |value, _| Some(date(value).weekday().num_days_from_sunday().into()),
        "day_of_year" => |value, _| Some(date(value).ordinal().into()),
        "days_in_month" => |value, _| Some(date(value).date().num_days_in_month().into()),
        "hour" => |value, _| Some(date(value).hour().into()),
        "minute" => |value, _| Some(date(value).minute().into()),
        _ => return None,
    })
}

/// In UTC.
fn date(seconds: f64) -> NaiveDateTime {
    civil((seconds as i64).saturating_mul(SECOND))
}

fn clamp(value: f64, least: f64, most: f64) -> Option<f64> {
    if least.is_nan() || most.is_nan() {
        return Some(f64::NAN);
    }
    (least <= most).then(|| value.clamp(least, most))
}

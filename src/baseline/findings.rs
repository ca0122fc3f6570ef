//! What is normal for a line, hour by hour, as questions and answers have it.

use serde::Serialize;
use strum::{EnumString, IntoStaticStr, VariantNames};
use utoipa::ToSchema;

use crate::engine::line::LineId;
use crate::engine::select::choice::Choice;
use crate::meter::kind::MeterKind;
use crate::time::TimeRange;
use crate::time::rfc3339::Time;
use crate::time::zone::Tz;

/// The days with values that a baseline needs: a week to learn from, and one to test that on.
pub const FEWEST_DAYS: usize = 14;

/// What an hour's value is.
#[derive(Clone, Copy, Debug, PartialEq, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum HourlyValue {
    Mean,
    Increase,
}

#[derive(Clone, Debug)]
pub struct ExpectedQuestion {
    pub choice: Choice,
    /// As they were given: points of the same site, or fields.
    pub drivers: Vec<String>,
    pub range: TimeRange,
    pub tz: Tz,
    pub value: HourlyValue,
    pub meter: Option<MeterKind>,
}

#[derive(Clone, Copy, Debug)]
pub struct Prediction {
    pub expected: f64,
    pub low: f64,
    pub high: f64,
}

#[derive(Clone, Copy, Debug, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ModelKind {
    Trees,
    Median,
    Blend,
}

#[derive(Clone, Copy, Debug, Serialize, ToSchema)]
pub struct ModelSummary {
    /// Boosted trees, the median of that hour of the week, or a blend of the two.
    pub kind: ModelKind,
    /// The hours that it learned from.
    pub hours: usize,
    /// Its root mean square error on held-out weeks, in the unit of the values.
    pub rmse: f64,
    /// The usual width of the band, from low to high.
    pub band: f64,
}

#[derive(Clone, Copy, Debug, Serialize, ToSchema, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum AnomalyKind {
    High,
    Low,
    Stuck,
    Silent,
}

/// Whole hours that are not normal, cut to the range.
#[derive(Debug, Serialize, ToSchema)]
pub struct UnusualHours {
    pub from: Time,
    pub to: Time,
    pub kind: AnomalyKind,
    /// How far above or below what was expected its furthest hour lay. Null if it has no value.
    #[schema(required)]
    pub deviation: Option<f64>,
}

pub struct ExpectedLine {
    pub id: LineId,
    /// A null is held as NaN.
    pub actual: Vec<f64>,
    /// One for each hour, or none if there is no model.
    pub predictions: Vec<Prediction>,
    pub anomalies: Vec<UnusualHours>,
    pub model: Option<ModelSummary>,
}

//! What JSON answers have in common.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;
use utoipa::ToSchema;

use crate::answer::notes::{Missing, Stats, Told};
use crate::catalog::Labels;
use crate::catalog::series::Series;
use crate::engine::explain::Explanation;
use crate::engine::request::Request;
use crate::time::TimeRange;
use crate::time::rfc3339::Time;

/// The range that was read, `[from, to)`.
#[derive(Serialize, ToSchema)]
pub struct Range {
    from: Time,
    to: Time,
}

impl From<TimeRange> for Range {
    fn from(range: TimeRange) -> Self {
        Self {
            from: Time(range.from),
            to: Time(range.to),
        }
    }
}

/// What the catalog says of a series, where it says anything.
#[derive(Default, Serialize, ToSchema)]
pub struct Described {
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>, nullable = false)]
    title: Option<Arc<str>>,
    /// The unit of the readings.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>, nullable = false)]
    unit: Option<Arc<str>>,
    #[serde(skip_serializing_if = "Labels::is_empty")]
    #[schema(value_type = BTreeMap<String, String>, required = false)]
    labels: Labels,
}

impl From<&Series> for Described {
    fn from(series: &Series) -> Self {
        let Some(known) = &series.description else {
            return Self::default();
        };
        Self {
            title: known.title.clone(),
            unit: known.unit.clone(),
            labels: known.labels.clone(),
        }
    }
}

/// What ends every answer over a range.
#[derive(Serialize, ToSchema)]
pub struct Notes {
    #[serde(flatten)]
    told: Told,
    /// With `partial=true`: what could not be read.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    missing: Option<Vec<Missing>>,
    /// With `explain=true`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    plan: Option<Explanation>,
    stats: Stats,
}

impl Notes {
    /// Call it once the question has been answered.
    pub fn of(request: &Request) -> Self {
        Self {
            told: request.told(),
            missing: request.missing(),
            plan: None,
            stats: request.stats(),
        }
    }

    pub fn explaining(request: &Request, plan: Explanation) -> Self {
        Self {
            plan: Some(plan),
            ..Self::of(request)
        }
    }
}

/// A row, under its table's column names. NaN, infinities and empty cells are null.
#[derive(ToSchema)]
#[schema(example = json!({"point_id": "L3-Z04.CO2", "ts": "2026-10-27T08:15:00.000Z", "value": 742.0, "quality": 0}))]
pub struct Row(#[expect(dead_code, reason = "rows are encoded by hand")] BTreeMap<String, RowCell>);

#[derive(ToSchema)]
struct RowCell(#[expect(dead_code, reason = "rows are encoded by hand")] Option<Scalar>);

/// A cell that is not null.
#[derive(Serialize, ToSchema)]
#[serde(untagged)]
pub enum Scalar {
    #[schema(value_type = f64)]
    Number(serde_json::Number),
    Boolean(bool),
    Text(String),
}

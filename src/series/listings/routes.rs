//! What there is, as far as the caller's key can see.

use axum::response::Response;
use serde::Serialize;
use utoipa::ToSchema;

use super::ListedTable;
use crate::answer::error::Result;
use crate::answer::notes::Told;
use crate::catalog::{Description, Labels, PointKind};
use crate::engine::select::choice::What;
use crate::http::call::Call;
use crate::http::choice::OfPoints;
use crate::table::cell::CqlType;
use crate::table::column::{Column, Role};

#[derive(Serialize, ToSchema)]
struct Sites {
    sites: Vec<String>,
    #[serde(flatten)]
    told: Told,
}

/// The sites
#[utoipa::path(
    get,
    path = "/v1/sites",
    tag = "sites",
    responses((status = 200, description = "Sorted names", body = Sites))
)]
pub async fn sites(call: Call) -> Result<Response> {
    let request = call.request()?;
    let sites = super::sites(&request).await?;
    call.json(&Sites {
        sites,
        told: request.told(),
    })
}

#[derive(Serialize, ToSchema)]
struct Points<'a> {
    points: Vec<PointInfo<'a>>,
}

/// What the catalog does not say is null.
#[derive(Serialize, ToSchema)]
struct PointInfo<'a> {
    point_id: &'a str,
    #[schema(required)]
    title: Option<&'a str>,
    #[schema(required)]
    unit: Option<&'a str>,
    #[schema(required)]
    kind: Option<&'static str>,
    #[schema(value_type = BTreeMap<String, String>)]
    labels: &'a Labels,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    metric: Option<&'a str>,
}

/// A site's points, with their titles, units and labels
#[utoipa::path(
    get,
    path = "/v1/sites/{site}/points",
    tag = "sites",
    params(OfPoints),
    responses((status = 200, description = "Sorted by name", body = Points))
)]
pub async fn site_points(call: Call, of: OfPoints) -> Result<Response> {
    let series = super::points(&call.request()?, &of.matchers(&call)?).await?;
    let unknown = Description::default();
    let points = series.iter().map(|series| {
        let known = series.description.as_deref().unwrap_or(&unknown);
        PointInfo {
            point_id: &series.name,
            title: known.title.as_deref(),
            unit: known.unit.as_deref(),
            kind: known.kind.map(PointKind::name),
            labels: &known.labels,
            metric: known.metric.as_deref(),
        }
    });
    call.json(&Points {
        points: points.collect(),
    })
}

#[derive(Serialize, ToSchema)]
struct Tables<'a> {
    tables: Vec<TableInfo<'a>>,
}

#[derive(Serialize, ToSchema)]
struct TableInfo<'a> {
    name: &'a str,
    /// `sites` or `devices`, if those routes read it.
    serves: Option<&'static str>,
    /// Each needs a `key.NAME=` parameter.
    keys: Vec<ColumnInfo<'a>>,
    time: ColumnInfo<'a>,
    fields: Vec<ColumnInfo<'a>>,
    /// The width of a bucket, if it has them.
    bucket: Option<String>,
    shards: usize,
    rollup: bool,
    /// The quality codes that count in statistics, as null does. It is absent if any does.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    good_quality: Option<&'a [i64]>,
}

#[derive(Serialize, ToSchema)]
struct ColumnInfo<'a> {
    name: &'a str,
    r#type: CqlType,
    /// Whether trends and aggregates can use it.
    numeric: bool,
    role: Option<Role>,
}

impl<'a> From<&'a Column> for ColumnInfo<'a> {
    fn from(column: &'a Column) -> Self {
        Self {
            name: &column.name,
            r#type: column.kind,
            numeric: column.kind.is_numeric(),
            role: column.role,
        }
    }
}

impl<'a> From<&'a ListedTable> for TableInfo<'a> {
    fn from(ListedTable { table, serves }: &'a ListedTable) -> Self {
        let routes = |what: &What| {
            if *what == What::Events {
                "devices"
            } else {
                "sites"
            }
        };
        Self {
            name: &table.name,
            serves: serves.as_ref().map(routes),
            keys: table.keys.iter().map(ColumnInfo::from).collect(),
            time: (&table.time).into(),
            fields: table.fields().map(|(_, column)| column.into()).collect(),
            bucket: table.bucket.as_ref().map(|rule| rule.period.to_string()),
            good_quality: table.good_quality.as_deref(),
            shards: table.shard_values().len(),
            rollup: table.is_rolled_up,
        }
    }
}

/// The tables, with their keys and fields
#[utoipa::path(
    get,
    path = "/v1/tables",
    tag = "tables",
    responses((status = 200, description = "Sorted by name", body = Tables))
)]
pub async fn tables(call: Call) -> Result<Response> {
    let tables = super::tables(&call.request()?)?;
    call.json(&Tables {
        tables: tables.iter().map(TableInfo::from).collect(),
    })
}

//! `[tables.NAME]` and `[latest]`, as TOML has them.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use toml::Spanned;

use crate::table::cell::CqlType;
use crate::table::column::{EpochUnit, Role};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TableEntry {
    pub source: Spanned<String>,
    pub serves: Option<Spanned<Routes>>,
    #[serde(default)]
    pub rollup: bool,
    pub good_quality: Option<Spanned<toml::Value>>,
    #[serde(default)]
    pub keys: Vec<Spanned<ColumnEntry>>,
    pub time: Spanned<ColumnEntry>,
    pub bucket: Option<Spanned<BucketEntry>>,
    pub shard: Option<Spanned<ColumnEntry>>,
    #[serde(default)]
    pub clustering: Vec<Spanned<ColumnEntry>>,
    #[serde(default)]
    pub fields: Vec<Spanned<ColumnEntry>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LatestEntry {
    pub source: Spanned<String>,
    pub site: Spanned<ColumnEntry>,
    pub point: Spanned<ColumnEntry>,
    pub time: Spanned<ColumnEntry>,
    pub value: Spanned<ColumnEntry>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Routes {
    Sites,
    Devices,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BucketEntry {
    pub width: String,
    pub tz: Option<String>,
    pub columns: Vec<Spanned<ColumnEntry>>,
    pub late_by: Option<String>,
}

/// Any column. Each optional key suits one place only.
#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct ColumnEntry {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: Option<CqlType>,
    pub columns: Option<Vec<String>>,
    pub numeric: Option<bool>,
    pub role: Option<Role>,
    pub unit: Option<EpochUnit>,
    pub spelling: Option<SpellingEntry>,
    pub format: Option<String>,
    pub values: Option<BTreeSet<i64>>,
}

#[derive(Clone, Copy, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum SpellingEntry {
    Start,
    EpochSeconds,
    Index,
}

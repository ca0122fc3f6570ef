//! The sections of a config file.

use std::collections::BTreeMap;

use serde::Deserialize;
use toml::Spanned;

use super::access::{KeyEntry, OidcEntry, TokensEntry};
use super::tables::entries::{LatestEntry, TableEntry};
use super::tariffs::TariffEntry;
use crate::fleet::settings::section::FleetEntry;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct File {
    #[serde(default)]
    pub tables: BTreeMap<String, Spanned<TableEntry>>,
    pub latest: Option<Spanned<LatestEntry>>,
    #[serde(default)]
    pub fleet: FleetEntry,
    #[serde(default)]
    pub keys: Vec<Spanned<KeyEntry>>,
    pub tokens: Option<TokensEntry>,
    pub oidc: Option<OidcEntry>,
    #[serde(default)]
    pub tariffs: Vec<Spanned<TariffEntry>>,
}

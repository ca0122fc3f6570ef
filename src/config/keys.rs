//! `[[keys]]`: the hashes of API keys, and their scopes.

use std::sync::Arc;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use toml::Spanned;

use crate::engine::select::access::{ApiKey, Grants, Keys, Scope};
use crate::import::document::{Document, Known, fixed_time};
use crate::time::zone::Tz;

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct KeyEntry {
    pub sha256: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sites: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub devices: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tables: Option<Vec<String>>,
    /// A TOML date or time, or one in quotes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires: Option<toml::Value>,
}

impl KeyEntry {
    fn key(&self, known: Known<'_>) -> Result<ApiKey, String> {
        let expires = self
            .expires
            .as_ref()
            .map(|value| fixed_time(value, Tz::UTC));
        Ok(ApiKey {
            scope: Arc::new(self.scope(known)?),
            expires: expires
                .transpose()
                .map_err(|why| format!("expires: {why}"))?,
        })
    }

    fn scope(&self, known: Known<'_>) -> Result<Scope, String> {
        if self.sha256.len() != 64 || hex::decode(&self.sha256).is_err() {
            return Err(
                "sha256 must be 64 hexadecimal digits; `trendgate key new` prints an entry"
                    .to_owned(),
            );
        }
        let lists = [&self.sites, &self.devices, &self.tables];
        if lists.iter().all(|list| list.is_none()) {
            return Ok(Scope::All);
        }
        // A key that may read nothing is a mistake.
        if lists.into_iter().flatten().all(Vec::is_empty) {
            return Err(
                "the key's lists are all empty; remove the key or, to allow it everything, the \
                 lists"
                    .to_owned(),
            );
        }
        let tables = known.tables;
        let mut grants = Grants::default();
        for site in self.sites.iter().flatten() {
            let key = tables
                .readings
                .as_ref()
                .map(|table| table.keys[0].kind.parse_key(site))
                .transpose()?;
            grants
                .sites
                .insert(key.map_or_else(|| site.clone(), |key| key.to_string()));
        }
        for device in self.devices.iter().flatten() {
            grants.devices.insert(known.device_id(device)?);
        }
        for name in self.tables.iter().flatten() {
            grants.tables.insert(
                tables
                    .table(name)
                    .map_err(|_| format!("no table is named {name:?}"))?
                    .name
                    .clone(),
            );
        }
        Ok(Scope::Only(grants))
    }
}

pub(super) fn resolve(
    document: Document<'_>,
    entries: &[Spanned<KeyEntry>],
    known: Known<'_>,
) -> Result<Keys> {
    let mut keys = Keys::new();
    for entry in entries {
        let key = entry
            .get_ref()
            .key(known)
            .map_err(|why| document.fault(entry.span(), "keys", why))?;
        if keys
            .insert(entry.get_ref().sha256.to_lowercase(), key)
            .is_some()
        {
            return Err(document.fault(entry.span(), "keys", "this sha256 is listed twice"));
        }
    }
    Ok(keys)
}

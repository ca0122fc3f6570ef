//! `[[keys]]`: the hashes of API keys, and their scopes.

use std::sync::Arc;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use toml::Spanned;

use crate::engine::select::access::{ApiKey, Grants, Keys, Scope};
use crate::import::document::{Document, Known, fixed_time};
use crate::time::zone::Tz;

/// `sha256` is written last, so that an entry which is cut short is no key.
#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct KeyEntry {
    pub all: Option<bool>,
    pub sites: Option<Vec<String>>,
    pub devices: Option<Vec<String>>,
    pub tables: Option<Vec<String>>,
    pub zones: Option<Vec<String>>,
    /// A TOML date or time, one in quotes, or `"never"`.
    pub expires: Option<toml::Value>,
    pub sha256: String,
}

impl KeyEntry {
    fn key(&self, known: Known<'_>) -> Result<ApiKey, String> {
        let expires = self
            .expires
            .as_ref()
            .filter(|value| value.as_str() != Some("never"));
        let expires = expires.map(|value| fixed_time(value, Tz::UTC));
        let settings = [
            ("all", self.all.is_some()),
            ("sites", self.sites.is_some()),
            ("devices", self.devices.is_some()),
            ("expires", self.expires.is_some()),
        ];
        let stated = settings.into_iter().filter(|&(_, is_stated)| is_stated);
        Ok(ApiKey {
            stated: stated.map(|(name, _)| name).collect(),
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
        let has_lists = lists.iter().any(|list| list.is_some()) || self.zones.is_some();
        match (self.all, has_lists) {
            (Some(true), true) => return Err("a key has either `all = true` or lists".to_owned()),
            (Some(true) | None, false) => return Ok(Scope::All),
            _ => {}
        }
        // A key that may read nothing is a mistake.
        if lists.into_iter().flatten().all(Vec::is_empty) {
            return Err(
                "the key's lists are all empty; remove the key or, to allow it everything, write \
                `all = true` in place of the lists"
                    .to_owned(),
            );
        }
        let tables = known.tables;
        let mut grants = Grants::default();
        for site in self.sites.iter().flatten() {
            let spell = |name: &str| match &tables.readings {
                Some(table) => Ok(table.keys[0].kind.parse_key(name)?.to_string()),
                None => Ok(name.to_owned()),
            };
            grants.sites.add_name_or_glob(site, spell)?;
        }
        for device in self.devices.iter().flatten() {
            grants.devices.names.insert(known.device_id(device)?);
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
        grants.zones.extend(self.zones.iter().flatten().cloned());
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

//! `[[keys]]`, `[tokens]` and `[oidc]`: who may call, and what each may read.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use serde::Deserialize;
use toml::Spanned;

use crate::auth::credentials::Access;
use crate::auth::issuer::{Grant, Issuer};
use crate::auth::issuer_keys::{Source, parse_url};
use crate::auth::keys::{ApiKey, Keys};
use crate::auth::pass::Pass;
use crate::auth::stated::StatedScope;
use crate::catalog::known::Known;
use crate::engine::budget::tenants::Quota;
use crate::engine::select::access::Scope;
use crate::import::document::{Document, fixed_time};
use crate::time::zone::Tz;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KeyEntry {
    name: Option<String>,
    #[serde(flatten)]
    scope: StatedScope,
    #[serde(flatten)]
    quota: Quota,
    /// A TOML date or time, one in quotes, or `"never"`.
    expires: Option<toml::Value>,
    sha256: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TokensEntry {
    secret_file: PathBuf,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OidcEntry {
    issuer: Spanned<String>,
    audience: String,
    keys_url: Option<Spanned<String>>,
    #[serde(default)]
    grants: Vec<Spanned<GrantEntry>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct GrantEntry {
    claim: String,
    value: String,
    #[serde(flatten)]
    scope: StatedScope,
    #[serde(flatten)]
    quota: Quota,
}

impl KeyEntry {
    fn key(&self, known: Known<'_>) -> Result<ApiKey, String> {
        if self.sha256.len() != 64 || hex::decode(&self.sha256).is_err() {
            return Err(
                "sha256 must be 64 hexadecimal digits; `trendgate key new` prints an entry"
                    .to_owned(),
            );
        }
        let expires = self
            .expires
            .as_ref()
            .filter(|value| value.as_str() != Some("never"));
        let expires = expires
            .map(|value| fixed_time(value, Tz::UTC))
            .transpose()
            .map_err(|why| format!("expires: {why}"))?;
        let name = self
            .name
            .clone()
            .filter(|name| !name.is_empty())
            .unwrap_or_else(|| format!("key-{:.8}", self.sha256.to_lowercase()));
        let scope = if self.scope.is_silent() {
            Scope::All
        } else {
            self.scope.resolve(known)?
        };
        Ok(ApiKey {
            pass: Pass {
                name: name.into(),
                scope: Arc::new(scope),
                quota: self.quota,
                expires,
            },
            stated: self.scope.clone(),
            states_expiry: self.expires.is_some(),
        })
    }
}

impl OidcEntry {
    fn issuer(&self, document: Document<'_>, known: Known<'_>) -> Result<Issuer> {
        let url = |text: &Spanned<String>, key: &str| {
            parse_url(text.get_ref()).map_err(|why| document.fault(text.span(), key, why))
        };
        let grant = |entry: &Spanned<GrantEntry>| {
            let GrantEntry {
                claim,
                value,
                scope,
                quota,
            } = entry.get_ref();
            let resolved = scope
                .resolve(known)
                .map_err(|why| document.fault(entry.span(), "oidc.grants", why))?;
            Ok(Grant {
                claim: claim.clone(),
                value: value.clone(),
                stated: scope.clone(),
                scope: Arc::new(resolved),
                quota: *quota,
            })
        };
        url(&self.issuer, "oidc.issuer")?;
        let keys_url = self
            .keys_url
            .as_ref()
            .map(|text| url(text, "oidc.keys_url"))
            .transpose()?;
        Ok(Issuer {
            source: Source {
                issuer: self.issuer.get_ref().clone(),
                keys_url,
            },
            audience: self.audience.clone(),
            grants: self.grants.iter().map(grant).collect::<Result<_>>()?,
        })
    }
}

pub(super) fn resolve(
    document: Document<'_>,
    entries: &[Spanned<KeyEntry>],
    tokens: Option<&TokensEntry>,
    oidc: Option<&OidcEntry>,
    known: Known<'_>,
) -> Result<Access> {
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
    let folder = document
        .name
        .and_then(Path::parent)
        .unwrap_or(Path::new(""));
    Ok(Access {
        keys,
        secret_file: tokens.map(|tokens| folder.join(&tokens.secret_file)),
        issuer: oidc.map(|oidc| oidc.issuer(document, known)).transpose()?,
    })
}

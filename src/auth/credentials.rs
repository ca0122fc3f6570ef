//! All that the service accepts, as one reading of its config has it.

use std::path::PathBuf;
use std::sync::Arc;

use jsonwebtoken::AlgorithmFamily;
use moka::sync::Cache;

use super::issuer::Issuer;
use super::issuer_keys::{IssuerKeys, KeySet};
use super::keys::{Keys, doubts, key_hash};
use super::pass::{Pass, unauthorized};
use super::signed::Secret;
use super::token;
use crate::answer::error::{Code, Error, Result};
use crate::catalog::known::Known;
use crate::engine::select::access::Scope;
use crate::engine::service::Engine;

const LONGEST_TOKEN: usize = 16_384;
/// The lengths of the tokens that are remembered add up to at most this.
const REMEMBERED_BYTES: u64 = 8_000_000;

/// What the config says of who may call. Jobs share the config, so no secret has been read yet.
#[derive(Clone, Default)]
pub struct Access {
    pub keys: Keys,
    pub secret_file: Option<PathBuf>,
    pub issuer: Option<Issuer>,
}

impl Access {
    pub fn is_empty(&self) -> bool {
        self.keys.is_empty() && self.secret_file.is_none() && self.issuer.is_none()
    }
}

/// A token whose signature has been checked.
#[derive(Clone)]
struct Remembered {
    pass: Pass,
    length: usize,
    /// For an issuer's token, the keys that it was checked against. With newer ones it is checked again.
    keys: Option<Arc<KeySet>>,
}

pub struct Credentials {
    keys: Keys,
    secret: Option<Secret>,
    issuer: Option<(Issuer, Arc<IssuerKeys>)>,
    /// By the hash of each token.
    remembered: Cache<String, Remembered>,
}

impl Credentials {
    /// An issuer's keys outlast a reload. An entry that may be half-written is refused.
    pub fn new(access: Access, before: Option<&Self>) -> anyhow::Result<Self> {
        let issuer_before = before.and_then(|before| before.issuer.as_ref());
        let of_keys = before.and_then(|before| doubts(&access.keys, &before.keys).pop());
        if let Some(doubt) = of_keys.or_else(|| access.issuer.as_ref()?.doubt(&issuer_before?.0)) {
            anyhow::bail!(doubt);
        }
        let with_keys = |issuer: Issuer| {
            let keys = match issuer_before {
                Some((old, keys)) if old.source == issuer.source => keys.clone(),
                _ => Arc::new(IssuerKeys::follow(issuer.source.clone())),
            };
            (issuer, keys)
        };
        Ok(Self {
            keys: access.keys,
            secret: access
                .secret_file
                .as_deref()
                .map(Secret::read)
                .transpose()?,
            issuer: access.issuer.map(with_keys),
            remembered: Cache::builder()
                .max_capacity(REMEMBERED_BYTES)
                .weigher(|_, token: &Remembered| token.length as u32)
                .build(),
        })
    }

    /// The scope of every key and grant.
    pub fn scopes(&self) -> Vec<Arc<Scope>> {
        let grants = self.issuer.iter().flat_map(|(issuer, _)| &issuer.grants);
        self.keys
            .values()
            .map(|key| &key.pass.scope)
            .chain(grants.map(|grant| &grant.scope))
            .cloned()
            .collect()
    }

    /// What the holder of a key or a token may do now.
    pub async fn pass(&self, sent: Option<&str>, engine: &Engine) -> Result<Pass> {
        let takes_tokens = self.secret.is_some() || self.issuer.is_some();
        let kinds = if takes_tokens {
            "an API key or a token"
        } else {
            "an API key"
        };
        let sent = sent.ok_or_else(|| {
            unauthorized(format!(
                "Send {kinds}, as `Authorization: Bearer KEY` or access_token=KEY."
            ))
        })?;
        let hash = key_hash(sent);
        if let Some(key) = self.keys.get(&hash) {
            return key.pass.clone().unless_expired("API key");
        }
        if !takes_tokens || !sent.contains('.') {
            return Err(unauthorized("That API key is not known."));
        }
        let token = match self
            .remembered
            .get(&hash)
            .filter(|token| self.is_current(token))
        {
            Some(token) => token,
            None => {
                let token = self.check(sent, engine).await?;
                self.remembered.insert(hash, token.clone());
                token
            }
        };
        token.pass.unless_expired("token")
    }

    fn is_current(&self, token: &Remembered) -> bool {
        let now = || self.issuer.as_ref()?.1.now();
        token
            .keys
            .as_ref()
            .is_none_or(|then| now().is_some_and(|now| Arc::ptr_eq(then, &now)))
    }

    /// A token's header chooses only which source checks it, and each source has its own algorithms.
    async fn check(&self, token: &str, engine: &Engine) -> Result<Remembered> {
        if token.len() > LONGEST_TOKEN {
            return Err(unauthorized(format!(
                "A token may have {LONGEST_TOKEN} characters."
            )));
        }
        let header = jsonwebtoken::decode_header(token).map_err(|error| token::refusal(&error))?;
        let is_of_a_secret = header.alg.family() == AlgorithmFamily::Hmac;
        let (pass, keys) = match (&self.secret, &self.issuer) {
            (Some(secret), _) if is_of_a_secret => (
                secret.pass(
                    token,
                    Known {
                        tables: &engine.settings.described,
                        catalog: &engine.catalog(),
                    },
                )?,
                None,
            ),
            (_, Some((issuer, keys))) if !is_of_a_secret => {
                keys.look_for(&header).await;
                let unreached = || {
                    Error::new(
                        Code::IssuerUnavailable,
                        "The service has not reached the tokens' issuer yet.",
                    )
                };
                let keys = keys.now().ok_or_else(unreached)?;
                (issuer.pass(token, &header, &keys)?, Some(keys))
            }
            _ => {
                return Err(token::refusal(
                    &jsonwebtoken::errors::ErrorKind::InvalidAlgorithm.into(),
                ));
            }
        };
        Ok(Remembered {
            pass,
            length: token.len(),
            keys,
        })
    }
}

//! Tokens that a customer's back end signs, with a secret that it shares with the service.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, ensure};
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation};
use serde::{Deserialize, Serialize};

use super::keys::key_hash;
use super::pass::Pass;
use super::stated::StatedScope;
use super::token;
use crate::answer::error::{Code, Error, Result};
use crate::catalog::known::Known;
use crate::engine::budget::tenants::Quota;
use crate::text_file::read_text;

pub const ALGORITHM: Algorithm = Algorithm::HS256;
const SHORTEST_SECRET_BYTES: usize = 32;

/// What a token allows. Any other claim of its signer's is ignored.
#[derive(Deserialize, Serialize)]
pub struct Allowance {
    #[serde(flatten)]
    pub scope: StatedScope,
    #[serde(flatten)]
    pub quota: Quota,
}

pub struct Secret {
    signing: EncodingKey,
    checking: DecodingKey,
}

impl Secret {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let text = read_text(path).context("tokens.secret_file")?;
        let secret = text.trim().as_bytes();
        ensure!(
            secret.len() >= SHORTEST_SECRET_BYTES,
            "{} must hold at least {SHORTEST_SECRET_BYTES} bytes; `openssl rand -hex 32` makes a secret",
            path.display()
        );
        Ok(Self {
            signing: EncodingKey::from_secret(secret)?,
            checking: DecodingKey::from_secret(secret)?,
        })
    }

    /// `expires` is in milliseconds.
    pub fn sign(
        &self,
        name: Option<String>,
        allowance: &Allowance,
        expires: i64,
    ) -> anyhow::Result<String> {
        let mut claims = serde_json::to_value(allowance)?;
        claims["exp"] = (expires / 1_000).into();
        if let Some(name) = name {
            claims["sub"] = name.into();
        }
        Ok(jsonwebtoken::encode(
            &Header::new(ALGORITHM),
            &claims,
            &self.signing,
        )?)
    }

    pub(super) fn pass(&self, token: &str, known: Known<'_>) -> Result<Pass> {
        let mut validation = Validation::new(ALGORITHM);
        validation.validate_aud = false;
        let verified = token::verify(token, &self.checking, validation)?;
        let refuse = |why: String| {
            Error::new(
                Code::Forbidden,
                format!("That token has no usable scope: {why}."),
            )
        };
        let Allowance { scope, quota } =
            Allowance::deserialize(&verified.claims).map_err(|error| refuse(error.to_string()))?;
        scope.check_no_bound_is_empty(known).map_err(refuse)?;
        // Tokens with no name are one tenant if they have one scope.
        let name = verified
            .subject()
            .unwrap_or_else(|| format!("token-{:.8}", key_hash(&format!("{scope:?}"))));
        Ok(Pass {
            name: name.into(),
            scope: Arc::new(scope.resolve(known).map_err(refuse)?),
            quota,
            expires: Some(verified.expires),
        })
    }
}

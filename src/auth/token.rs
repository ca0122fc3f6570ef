//! What both kinds of token have in common: a checked signature and an expiry.

use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{DecodingKey, Validation};
use serde_json::Value;

use super::pass::{check_expiry, unauthorized};
use crate::answer::error::{Error, Result};
use crate::time::ALL_TIME;

pub struct Verified {
    pub claims: Value,
    /// In milliseconds. The caller checks it again at each use.
    pub expires: i64,
}

pub fn refusal(error: &jsonwebtoken::errors::Error) -> Error {
    unauthorized(match error.kind() {
        ErrorKind::InvalidSignature => "That token's signature is wrong.".to_owned(),
        ErrorKind::InvalidAlgorithm => {
            "That token is signed with an algorithm that is not accepted.".to_owned()
        }
        ErrorKind::InvalidIssuer => "That token is from another issuer.".to_owned(),
        ErrorKind::InvalidAudience => "That token is for another audience.".to_owned(),
        ErrorKind::ImmatureSignature => "That token is not valid yet.".to_owned(),
        ErrorKind::MissingRequiredClaim(claim) => {
            format!("That token lacks a valid {claim} claim.")
        }
        _ => "That token is malformed or unsigned.".to_owned(),
    })
}

pub fn verify(token: &str, key: &DecodingKey, mut validation: Validation) -> Result<Verified> {
    (validation.validate_exp, validation.validate_nbf) = (false, true);
    let claims: Value = jsonwebtoken::decode(token, key, &validation)
        .map_err(|error| refusal(&error))?
        .claims;
    let expires = claims["exp"].as_f64().map(|seconds| (seconds * 1e3) as i64);
    // One in milliseconds would last for 50,000 years.
    let expires = expires.filter(|expires| (0..ALL_TIME.to).contains(expires));
    let expires =
        expires.ok_or_else(|| unauthorized("That token's exp must be in seconds since 1970."))?;
    check_expiry(Some(expires), "token")?;
    Ok(Verified { claims, expires })
}

impl Verified {
    /// Its `sub`, which some back ends give as a number.
    pub fn subject(&self) -> Option<String> {
        match &self.claims["sub"] {
            Value::String(text) if !text.is_empty() => Some(text.clone()),
            Value::Number(number) => Some(number.to_string()),
            _ => None,
        }
    }
}

//! Tokens of an OpenID Connect issuer. Only the config's grants give them a scope.

use std::sync::Arc;

use jsonwebtoken::{Header, Validation};
use serde_json::Value;

use super::issuer_keys::{KeySet, Source};
use super::pass::{Pass, unauthorized};
use super::stated::StatedScope;
use super::token;
use crate::answer::error::{Code, Error, Result};
use crate::engine::budget::tenants::Quota;
use crate::engine::select::access::Scope;

#[derive(Clone)]
pub struct Issuer {
    pub source: Source,
    pub audience: String,
    pub grants: Vec<Grant>,
}

#[derive(Clone)]
pub struct Grant {
    pub claim: String,
    pub value: String,
    pub stated: StatedScope,
    pub scope: Arc<Scope>,
    pub quota: Quota,
}

impl Grant {
    /// A claim's name may have dots of its own. Otherwise they lead into an object.
    fn matches(&self, claims: &Value) -> bool {
        let nested = || {
            self.claim
                .split('.')
                .try_fold(claims, |object, name| object.get(name))
        };
        let is_the_value = |value: &Value| match value {
            Value::String(text) if self.claim == "scope" => {
                text.split(' ').any(|word| word == self.value)
            }
            Value::String(text) => *text == self.value,
            Value::Bool(_) | Value::Number(_) => self
                .value
                .parse()
                .is_ok_and(|wanted: Value| wanted == *value),
            _ => false,
        };
        match claims.get(&self.claim).or_else(nested) {
            Some(Value::Array(values)) => values.iter().any(is_the_value),
            claim => claim.is_some_and(is_the_value),
        }
    }
}

impl Issuer {
    pub(super) fn pass(&self, token: &str, header: &Header, keys: &KeySet) -> Result<Pass> {
        let key = keys.find(header).ok_or_else(|| {
            unauthorized("That token is signed with a key that the issuer does not list.")
        })?;
        let mut validation = Validation::new(header.alg);
        validation.algorithms.clone_from(&key.algorithms);
        validation.set_issuer(&[&self.source.issuer]);
        validation.set_audience(&[&self.audience]);
        validation.set_required_spec_claims(&["exp", "iss", "aud"]);
        let verified = token::verify(token, &key.checking, validation)?;

        let matching = self
            .grants
            .iter()
            .filter(|grant| grant.matches(&verified.claims));
        let Some(quota) = matching.clone().map(|grant| grant.quota).reduce(Quota::or) else {
            return Err(Error::new(
                Code::Forbidden,
                "That token matches none of the service's grants.",
            ));
        };
        Ok(Pass {
            name: verified.subject().as_deref().unwrap_or("oidc").into(),
            scope: Arc::new(matching.fold(Scope::Only(Vec::new()), |scope, grant| {
                scope.or(&grant.scope)
            })),
            quota,
            expires: Some(verified.expires),
        })
    }

    /// Why one of its grants may be half-written.
    pub(super) fn doubt(&self, before: &Self) -> Option<String> {
        let doubt = |grant: &Grant| {
            let mut earlier = before
                .grants
                .iter()
                .filter(|old| (&old.claim, &old.value) == (&grant.claim, &grant.value));
            let first = grant.stated.widened_by_omission(&earlier.next()?.stated)?;
            // Several grants may have one claim and value. It is whole if it could follow from any of them.
            earlier
                .all(|old| grant.stated.widened_by_omission(&old.stated).is_some())
                .then(|| format!("the grant for {} = {:?} {first}", grant.claim, grant.value))
        };
        self.grants.iter().find_map(doubt)
    }
}

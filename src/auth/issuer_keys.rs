//! An issuer's public keys. They are fetched in the background, and kept through its outages.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use futures::FutureExt;
use jsonwebtoken::jwk::{Jwk, PublicKeyUse};
use jsonwebtoken::{Algorithm, AlgorithmFamily, DecodingKey, Header};
use reqwest::{Client, Url};
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::{Notify, watch};
use tokio_util::task::AbortOnDropHandle;

/// A key that the issuer has withdrawn works for at most this long.
const REFRESH: Duration = Duration::from_secs(60);
/// The least time between two fetches, however many tokens name an unknown key.
const REST: Duration = Duration::from_secs(5);
const FETCH_TIMEOUT: Duration = Duration::from_secs(5);
/// How long a token of an unknown key waits for a fetch.
const PATIENCE: Duration = Duration::from_secs(3);
const LARGEST_ANSWER_BYTES: usize = 1_000_000;

/// Where the keys come from.
#[derive(Clone, PartialEq)]
pub struct Source {
    /// Exactly as tokens have it.
    pub issuer: String,
    /// Without it, the issuer's discovery document says where they are.
    pub keys_url: Option<Url>,
}

/// Keys that came over plain HTTP could be anyone's, unless they never left this machine.
pub fn parse_url(text: &str) -> Result<Url, String> {
    let url = Url::parse(text).map_err(|error| format!("{text:?}: {error}"))?;
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    let is_loopback = host == "localhost"
        || host
            .parse()
            .is_ok_and(|address: std::net::IpAddr| address.is_loopback());
    if url.scheme() == "https" || (url.scheme() == "http" && is_loopback) {
        Ok(url)
    } else {
        Err(format!("{text:?} must use https, unless it is on loopback"))
    }
}

pub(super) struct PublicKey {
    id: Option<String>,
    pub checking: DecodingKey,
    /// The key decides these, and never the token.
    pub algorithms: Vec<Algorithm>,
}

impl PublicKey {
    /// `None` for a key that is not for signatures, or that is not public.
    fn of(published: &Value) -> Option<Self> {
        let jwk = Jwk::deserialize(published).ok()?;
        let checking = DecodingKey::from_jwk(&jwk).ok()?;
        let is_for_signing = jwk
            .common
            .public_key_use
            .is_none_or(|purpose| purpose == PublicKeyUse::Signature);
        let mut algorithms = checking.family().algorithms().to_vec();
        algorithms.retain(|algorithm| {
            published["alg"]
                .as_str()
                .is_none_or(|stated| stated.parse().ok() == Some(*algorithm))
        });
        (is_for_signing && checking.family() != AlgorithmFamily::Hmac && !algorithms.is_empty())
            .then_some(Self {
                id: jwk.common.key_id,
                checking,
                algorithms,
            })
    }
}

pub(super) struct KeySet(Vec<PublicKey>);

impl KeySet {
    /// A token need not name a key if there is only one.
    pub fn find(&self, header: &Header) -> Option<&PublicKey> {
        self.0
            .iter()
            .find(|key| key.id == header.kid || (header.kid.is_none() && self.0.len() == 1))
    }
}

#[derive(Clone, Default)]
struct State {
    keys: Option<Arc<KeySet>>,
    is_resting: bool,
}

/// It fetches for as long as it lives.
pub(super) struct IssuerKeys {
    state: watch::Receiver<State>,
    wanted: Arc<Notify>,
    _fetcher: AbortOnDropHandle<()>,
}

impl IssuerKeys {
    pub fn follow(source: Source) -> Self {
        let ((sender, state), wanted) = (watch::channel(State::default()), Arc::new(Notify::new()));
        let fetcher = tokio::spawn(keep_fetching(source, sender, wanted.clone()));
        Self {
            state,
            wanted,
            _fetcher: AbortOnDropHandle::new(fetcher),
        }
    }

    /// `None` until a fetch has succeeded.
    pub fn now(&self) -> Option<Arc<KeySet>> {
        self.state.borrow().keys.clone()
    }

    /// Asks for a fetch if the token's key is not known. It waits for that unless there has just been one.
    pub async fn look_for(&self, header: &Header) {
        if self.now().is_none_or(|keys| keys.find(header).is_none()) {
            self.wanted.notify_one();
            tokio::time::timeout(
                PATIENCE,
                self.state
                    .clone()
                    .wait_for(|state| state.is_resting)
                    .map(drop),
            )
            .await
            .ok();
        }
    }
}

async fn keep_fetching(source: Source, state: watch::Sender<State>, wanted: Arc<Notify>) {
    let mut had_failed = false;
    loop {
        let fetched = fetch(&source).await;
        match &fetched {
            Err(fault) if !had_failed => tracing::warn!(
                cause = format!("{fault:#}"),
                "cannot fetch the issuer's keys; trying again"
            ),
            Ok(keys) if had_failed || state.borrow().keys.is_none() => {
                tracing::info!(keys = keys.0.len(), "fetched the issuer's keys")
            }
            _ => {}
        }
        had_failed = fetched.is_err();
        state.send_modify(|state| {
            *state = State {
                keys: fetched.ok().map(Arc::new).or(state.keys.take()),
                is_resting: true,
            }
        });
        tokio::time::sleep(REST).await;
        state.send_modify(|state| state.is_resting = false);
        if !had_failed {
            tokio::time::timeout(REFRESH - REST, wanted.notified())
                .await
                .ok();
        }
    }
}

/// It goes through no proxy and follows no redirect, so it reaches only a host that the config names.
async fn fetch(source: &Source) -> Result<KeySet> {
    let client = Client::builder()
        .no_proxy()
        .redirect(reqwest::redirect::Policy::none())
        .timeout(FETCH_TIMEOUT)
        .build()?;
    let url = match &source.keys_url {
        Some(url) => url.clone(),
        None => discover(&client, &source.issuer).await?,
    };
    let published = json(&client, url).await?;
    let keys: Vec<PublicKey> = published["keys"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(PublicKey::of)
        .collect();
    ensure!(
        !keys.is_empty(),
        "the issuer lists no public key for signatures"
    );
    Ok(KeySet(keys))
}

async fn discover(client: &Client, issuer: &str) -> Result<Url> {
    let url = Url::parse(&format!(
        "{}/.well-known/openid-configuration",
        issuer.trim_end_matches('/')
    ))?;
    let document = json(client, url.clone()).await?;
    ensure!(
        document["issuer"] == issuer,
        "the issuer calls itself {}, so give that as oidc.issuer",
        document["issuer"]
    );
    let keys_url = Url::parse(
        document["jwks_uri"]
            .as_str()
            .context("the issuer names no jwks_uri")?,
    )?;
    ensure!(
        keys_url.origin() == url.origin(),
        "the issuer's keys are on another host; to allow that, set oidc.keys_url = {:?}",
        keys_url.as_str()
    );
    Ok(keys_url)
}

async fn json(client: &Client, url: Url) -> Result<Value> {
    let mut response = client.get(url.clone()).send().await?;
    ensure!(
        response.status().is_success(),
        "{url} answers {}",
        response.status()
    );
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        body.extend(chunk);
        ensure!(
            body.len() <= LARGEST_ANSWER_BYTES,
            "{url} sends over {LARGEST_ANSWER_BYTES} bytes"
        );
    }
    serde_json::from_slice(&body).with_context(|| format!("{url} sends no JSON"))
}

//! A small OpenID Connect issuer on loopback, and tokens signed without the product.

use std::process::Command;
use std::sync::{Arc, Mutex};

use axum::routing::get;
use axum::{Json, Router};
use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;

use super::now;

pub const SECRET: &str = "thirty-two bytes, and a few more of them";

fn lasting(mut claims: Value) -> Value {
    claims
        .as_object_mut()
        .unwrap()
        .entry("exp")
        .or_insert(json!(now() / 1_000 + 3_600));
    claims
}

/// It lasts for an hour, unless the claims say otherwise.
pub fn signed_token(secret: &str, claims: Value) -> String {
    jsonwebtoken::encode(
        &Header::default(),
        &lasting(claims),
        &EncodingKey::from_secret(secret.as_bytes()).unwrap(),
    )
    .unwrap()
}

pub struct SigningKey {
    id: String,
    private: EncodingKey,
}

impl SigningKey {
    pub fn new(id: &str) -> Self {
        let made = Command::new("sh")
            .args([
                "-c",
                "openssl genrsa 2048 | openssl rsa -traditional -outform DER",
            ])
            .output()
            .unwrap();
        Self {
            id: id.to_owned(),
            private: EncodingKey::from_rsa_der(&made.stdout),
        }
    }
}

#[derive(Default)]
pub struct Published {
    keys: Vec<Jwk>,
    pub fetches: usize,
    /// In place of its own.
    pub keys_url: Option<String>,
}

pub struct Issuer {
    pub url: String,
    pub published: Arc<Mutex<Published>>,
    _server: AbortOnDropHandle<std::io::Result<()>>,
}

impl Issuer {
    pub async fn start(key: &SigningKey) -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let published: Arc<Mutex<Published>> = Arc::default();
        let (own, for_discovery, for_keys) = (url.clone(), published.clone(), published.clone());
        let discovery = async move || {
            Json(
                json!({"issuer": own, "jwks_uri": for_discovery.lock().unwrap().keys_url.clone().unwrap_or(format!("{own}/keys"))}),
            )
        };
        let keys = async move || {
            let mut published = for_keys.lock().unwrap();
            published.fetches += 1;
            Json(json!({"keys": published.keys}))
        };
        let routes = Router::new()
            .route("/.well-known/openid-configuration", get(discovery))
            .route("/keys", get(keys));
        let issuer = Self {
            url,
            published,
            _server: AbortOnDropHandle::new(tokio::spawn(
                axum::serve(listener, routes).into_future(),
            )),
        };
        issuer.publish_only(key);
        issuer
    }

    pub fn publish_only(&self, key: &SigningKey) {
        let mut public = Jwk::from_encoding_key(&key.private, Algorithm::RS256).unwrap();
        public.common.key_id = Some(key.id.clone());
        self.published.lock().unwrap().keys = vec![public];
    }

    pub fn config(&self) -> String {
        format!(
            "\n[oidc]\nissuer = {:?}\naudience = \"trendgate\"\n",
            self.url
        )
    }

    /// The claims are added to those of a good token.
    pub fn token(&self, key: &SigningKey, mut claims: Value) -> String {
        let members = claims.as_object_mut().unwrap();
        members.entry("iss").or_insert(json!(self.url));
        members
            .entry("aud")
            .or_insert(json!(["account", "trendgate"]));
        let header = Header {
            kid: Some(key.id.clone()),
            ..Header::new(Algorithm::RS256)
        };
        jsonwebtoken::encode(&header, &lasting(claims), &key.private).unwrap()
    }
}

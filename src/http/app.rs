//! What the routes of one process share.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use axum::http::HeaderValue;
use parking_lot::RwLock;
use tokio_util::sync::CancellationToken;

use crate::answer::error::Result;
use crate::auth::credentials::{Access, Credentials};
use crate::auth::pass::Pass;
use crate::engine::select::access::Scope;
use crate::engine::service::Engine;

pub struct App {
    pub engine: Arc<Engine>,
    /// `None` for as long as the service has never taken a key or a token, and so needs none.
    credentials: RwLock<Option<Arc<Credentials>>>,
    pub cors_origins: Vec<HeaderValue>,
    pub shutdown: CancellationToken,
    /// Set once a stop has been asked for, which may be a while before `shutdown`.
    pub is_stopping: AtomicBool,
}

impl App {
    pub fn new(
        engine: Arc<Engine>,
        access: Access,
        cors_origins: Vec<HeaderValue>,
    ) -> anyhow::Result<Self> {
        let app = Self {
            engine,
            credentials: RwLock::default(),
            cors_origins,
            shutdown: CancellationToken::new(),
            is_stopping: AtomicBool::new(false),
        };
        app.replace_credentials(access, || ())?;
        Ok(app)
    }

    /// Removing the last key refuses everyone, and never opens the service. `alongside` runs unless this fails, and
    /// before any token is checked anew.
    pub fn replace_credentials(
        &self,
        access: Access,
        alongside: impl FnOnce(),
    ) -> anyhow::Result<()> {
        let before = self.credentials.read().clone();
        let needs_key = before.is_some() || !access.is_empty();
        let new = needs_key
            .then(|| Credentials::new(access, before.as_deref()))
            .transpose()?;
        let mut credentials = self.credentials.write();
        alongside();
        *credentials = new.map(Arc::new);
        Ok(())
    }

    /// The scope of every key and grant.
    pub fn scopes(&self) -> Vec<Arc<Scope>> {
        self.credentials
            .read()
            .as_deref()
            .map(Credentials::scopes)
            .unwrap_or_default()
    }

    pub fn needs_key(&self) -> bool {
        self.credentials.read().is_some()
    }

    /// What the holder of a key or a token may do now.
    pub async fn pass(&self, sent: Option<&str>) -> Result<Pass> {
        let credentials = self.credentials.read().clone();
        match credentials {
            Some(credentials) => credentials.pass(sent, &self.engine).await,
            None => Ok(Pass::for_anyone()),
        }
    }
}

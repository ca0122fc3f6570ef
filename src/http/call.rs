//! What happens to every API request before its handler, in this order: key, parameters, admission, deadline.

use std::collections::HashMap;
use std::sync::Arc;

use axum::RequestPartsExt;
use axum::extract::{FromRequestParts, MatchedPath, RawPathParams, Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, header};
use axum::middleware::Next;
use axum::response::Response;
use utoipa::openapi::OpenApi;

use super::App;
use super::openapi::query_parameters;
use super::parameters::{ACCESS_TOKEN, EXPLAIN, KEY_PREFIX, KEYS, PARTIAL};
use super::params::Params;
use super::routes::UNMETERED;
use crate::encode::Export;
use crate::engine::{Admission, Run, RunOptions, within_deadline};
use crate::model::access::{Scope, key_hash};
use crate::model::error::{Code, Error, Result, quote};

pub struct Gate {
    app: Arc<App>,
    /// Each route's parameters, from the OpenAPI document.
    parameters: HashMap<String, Vec<String>>,
}

/// A request that has passed the gate.
#[derive(Clone)]
pub struct Call {
    pub app: Arc<App>,
    pub scope: Arc<Scope>,
    /// The site, device or table in the path, if there is one.
    pub name: String,
    pub params: Arc<Params>,
    /// `None` for a JSON answer.
    pub export: Option<Export>,
    pub admission: Option<Arc<Admission>>,
    is_fresh: bool,
}

impl Gate {
    pub fn new(app: Arc<App>, specification: &OpenApi) -> Self {
        Self { app, parameters: query_parameters(specification) }
    }

    fn authenticate(&self, headers: &HeaderMap, params: &Params) -> Result<Arc<Scope>> {
        if self.app.keys.is_empty() {
            return Ok(Arc::default());
        }
        let credentials = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        let bearer = credentials.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, key)| key.trim());
        let refuse = |detail: &str| Error::new(Code::Unauthorized, detail);
        let key = bearer.or_else(|| params.all(ACCESS_TOKEN.name).next());
        let key = key.ok_or_else(|| refuse("Send an API key, as `Authorization: Bearer KEY` or access_token=KEY."))?;
        self.app.keys.get(&key_hash(key)).cloned().ok_or_else(|| refuse("That API key is not known."))
    }

    fn check_names(&self, route: &str, params: &Params) -> Result<()> {
        let known = self.parameters.get(route).map_or(&[][..], Vec::as_slice);
        let is_known = |name: &str| match name {
            _ if name.starts_with('_') || name == ACCESS_TOKEN.name => true,
            _ if name.starts_with(KEY_PREFIX) => known.iter().any(|known| known == KEYS.name),
            _ => name != KEYS.name && known.iter().any(|known| known == name),
        };
        let Some((name, _)) = params.0.iter().find(|(name, _)| !is_known(name)) else { return Ok(()) };
        let takes =
            if known.is_empty() { "none".to_owned() } else { known.join(", ").replace(KEYS.name, "key.COLUMN") };
        Err(Error::new(Code::UnknownParameter, format!("Unknown parameter {}. This route takes {takes}.", quote(name))))
    }
}

pub async fn guard(
    State(gate): State<Arc<Gate>>,
    route: MatchedPath,
    request: Request,
    next: Next,
) -> Result<Response> {
    let (mut parts, body) = request.into_parts();
    let params = Params::parse(parts.uri.query().unwrap_or_default());
    let scope = gate.authenticate(&parts.headers, &params)?;
    gate.check_names(route.as_str(), &params)?;
    let path = parts
        .extract::<RawPathParams>()
        .await
        .map_err(|_| Error::new(Code::BadParameter, "The name in the path is not UTF-8."))?;
    let export = if params.flag(EXPLAIN)? { params.export().map(|_| None)? } else { params.export()? };
    let engine = &gate.app.engine;
    let admission = (!UNMETERED.contains(&route.as_str())).then(|| engine.admit(export.is_some())).transpose()?;
    let directives = parts.headers.get_all(header::CACHE_CONTROL).iter().filter_map(|value| value.to_str().ok());
    let call = Call {
        app: gate.app.clone(),
        scope,
        name: path.iter().next().map(|(_, name)| name.to_owned()).unwrap_or_default(),
        params: Arc::new(params),
        export,
        admission: admission.map(Arc::new),
        is_fresh: directives
            .flat_map(|list| list.split(','))
            .any(|directive| directive.trim().eq_ignore_ascii_case("no-cache")),
    };
    parts.extensions.insert(call);
    let response = next.run(Request::from_parts(parts, body));
    if export.is_some() {
        return Ok(response.await);
    }
    within_deadline(engine.settings.capacity.deadline, response).await
}

impl<S: Sync> FromRequestParts<S> for Call {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        parts.extensions.remove().ok_or_else(|| Error::internal("a route is outside the gate"))
    }
}

impl Call {
    pub fn start(&self) -> Result<Arc<Run>> {
        let (is_export, is_partial) = (self.export.is_some(), self.params.flag(PARTIAL)?);
        if is_export && is_partial {
            return Err(Error::bad_parameter(
                PARTIAL.name,
                "true",
                "a file has no place to say what is missing; use format=json",
            ));
        }
        self.app.engine.start(RunOptions { is_export, is_fresh: self.is_fresh, is_partial })
    }
}

//! What happens to every API request before its handler: the checks of its key and its parameters'
//! names, its admission, and its deadline, in that order.

use std::collections::HashMap;
use std::sync::Arc;

use axum::RequestPartsExt;
use axum::extract::{MatchedPath, RawPathParams, Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, header};
use axum::middleware::Next;
use axum::response::Response;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::app::App;
use super::call::Call;
use super::parameters::{ACCESS_TOKEN, EXPLAIN, KEYS, LABELS};
use super::query_string::QueryString;
use crate::answer::error::{Code, Error, Result, quote};
use crate::engine::budget::admission::{Work, within_deadline};
use crate::engine::select::choice::{KEY_PREFIX, LABEL_PREFIX};

/// Whether a request takes one of the places of the requests in progress.
#[derive(Clone, Copy, PartialEq)]
pub enum Metering {
    Counted,
    Free,
}

#[derive(Clone)]
pub struct Gate {
    pub app: Arc<App>,
    /// The names of each route's parameters, from the OpenAPI document.
    pub parameters: Arc<HashMap<String, Vec<String>>>,
    pub metering: Metering,
}

pub async fn guard(
    State(gate): State<Gate>,
    route: MatchedPath,
    request: Request,
    next: Next,
) -> Result<Response> {
    let (mut parts, body) = request.into_parts();
    let query = QueryString::parse(parts.uri.query().unwrap_or_default());
    let key = key_of(&parts.headers, &query);
    let scope = gate.app.scope_of(key.as_deref())?;
    gate.check_names(route.as_str(), &query)?;
    let name = name_in_path(&mut parts).await?;
    // A plan is always JSON.
    let is_explained = query.flag(EXPLAIN)?;
    let export = query.export()?.filter(|_| !is_explained);
    let engine = &gate.app.engine;
    let work = if export.is_some() {
        Work::Export
    } else {
        Work::Answer
    };
    let admission = match gate.metering {
        Metering::Counted => Some(Arc::new(engine.places.admit(work)?)),
        Metering::Free => None,
    };
    let is_fresh = asks_for_fresh(&parts.headers);
    parts.extensions.insert(Call {
        app: gate.app.clone(),
        key,
        scope,
        name,
        query: Arc::new(query),
        export,
        admission,
        is_fresh,
    });
    let response = next.run(Request::from_parts(parts, body));
    if export.is_some() {
        return Ok(response.await);
    }
    within_deadline(engine.settings.capacity.deadline, response).await
}

impl Gate {
    fn check_names(&self, route: &str, query: &QueryString) -> Result<()> {
        let known = self.parameters.get(route).map_or(&[][..], Vec::as_slice);
        let takes = |name: &str| known.iter().any(|known| known == name);
        let is_known = |name: &str| match name {
            _ if name.starts_with('_') || name == ACCESS_TOKEN.name => true,
            _ if name.starts_with(KEY_PREFIX) => takes(KEYS.name),
            _ if name.starts_with(LABEL_PREFIX) => takes(LABELS.name),
            _ => name != KEYS.name && name != LABELS.name && takes(name),
        };
        let Some((unknown, _)) = query.pairs().find(|(name, _)| !is_known(name)) else {
            return Ok(());
        };
        let names = if known.is_empty() {
            "none".to_owned()
        } else {
            known
                .join(", ")
                .replace(KEYS.name, "key.COLUMN")
                .replace(LABELS.name, "label.KEY")
        };
        let detail = format!(
            "Unknown parameter {}. This route takes {names}.",
            quote(unknown)
        );
        Err(Error::new(Code::UnknownParameter, detail))
    }
}

/// The API key: a bearer token, basic authentication's password, or `access_token=`.
pub fn key_of(headers: &HeaderMap, query: &QueryString) -> Option<String> {
    let in_header = || {
        let credentials = headers.get(header::AUTHORIZATION)?.to_str().ok()?;
        let (scheme, token) = credentials.split_once(' ')?;
        scheme
            .eq_ignore_ascii_case("bearer")
            .then(|| token.trim().to_owned())
    };
    // A proxy's own login may come this way too, so a key that is given otherwise goes first.
    let as_password = || {
        let (scheme, token) = headers
            .get(header::AUTHORIZATION)?
            .to_str()
            .ok()?
            .split_once(' ')?;
        let login = STANDARD
            .decode(token.trim())
            .ok()
            .filter(|_| scheme.eq_ignore_ascii_case("basic"))?;
        Some(str::from_utf8(&login).ok()?.split_once(':')?.1.to_owned())
    };
    let in_query = || query.all(ACCESS_TOKEN.name).next().map(str::to_owned);
    in_header().or_else(in_query).or_else(as_password)
}

/// The site, device or table in the path. It is empty for a route that has none.
async fn name_in_path(parts: &mut Parts) -> Result<String> {
    let Ok(path) = parts.extract::<RawPathParams>().await else {
        return Err(Error::new(
            Code::BadParameter,
            "The name in the path is not UTF-8.",
        ));
    };
    Ok(path
        .iter()
        .next()
        .map(|(_, name)| name.to_owned())
        .unwrap_or_default())
}

pub fn asks_for_fresh(headers: &HeaderMap) -> bool {
    let lists = headers
        .get_all(header::CACHE_CONTROL)
        .iter()
        .filter_map(|list| list.to_str().ok());
    let mut directives = lists.flat_map(|list| list.split(','));
    directives.any(|directive| directive.trim().eq_ignore_ascii_case("no-cache"))
}

//! What happens to every API request before its handler: the checks of its key and its parameters'
//! names, its admission, and its deadline, in that order.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use axum::RequestPartsExt;
use axum::body::Body;
use axum::extract::{MatchedPath, RawPathParams, Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, Uri, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use headers::authorization::{Basic, Bearer};
use headers::{Authorization, CacheControl, HeaderMapExt};

use super::app::App;
use super::call::Call;
use super::choice::{KEYS, LABELS};
use super::form::{self, Posted};
use super::options::{Explain, InFormat};
use super::query_string::{ACCESS_TOKEN, QueryString};
use super::range::{Closed, is_closed, read_bare_dates_in};
use crate::answer::error::{Code, Error, Result, quote};
use crate::auth::pass::Pass;
use crate::engine::budget::admission::within_deadline;
use crate::engine::budget::heavy::{self, aside_if_heavy};
use crate::engine::budget::tenants::Work;
use crate::engine::select::access::Scope;
use crate::engine::select::choice::{KEY_PREFIX, LABEL_PREFIX};
use crate::time::zone::Tz;

/// Whether a request takes one of the places of the requests in progress.
#[derive(Clone, Copy, PartialEq)]
pub enum Metering {
    Counted,
    Free,
}

/// Where a route's parameters are, and which it takes.
#[derive(Clone)]
pub enum Takes {
    /// For each route, the names that the OpenAPI document gives its query.
    Declared(Arc<HashMap<String, Vec<String>>>),
    /// Any, from a form of at most this many bytes and then from the query.
    Form(usize),
}

type ZoneOfRoute = Arc<dyn Fn(&str) -> Option<Tz> + Send + Sync>;

#[derive(Clone)]
pub struct Gate {
    pub app: Arc<App>,
    pub takes: Takes,
    pub metering: Metering,
    /// For a route, the zone of its bare dates, if that is not UTC.
    pub zone_of_dates: ZoneOfRoute,
}

/// Marks an answer with whose it is, for the metrics.
#[derive(Clone)]
pub struct TenantName(pub Arc<str>);

pub async fn guard(
    State(gate): State<Gate>,
    route: MatchedPath,
    request: Request,
    next: Next,
) -> Response {
    let (parts, body) = request.into_parts();
    let query = QueryString::parse(parts.uri.query().unwrap_or_default());
    let key = key_of(&parts.headers, &query);
    let Pass {
        name, scope, quota, ..
    } = match gate.app.pass(key.as_deref()).await {
        Ok(pass) => pass,
        Err(refusal) => return challenge(refusal, &parts.headers),
    };
    let name_if_any = (!name.is_empty()).then(|| TenantName(name.clone()));
    tracing::Span::current().record("tenant", name_if_any.as_ref().map(|name| &*name.0));
    let is_posted = parts.extensions.get::<Posted>().is_some();
    let call = Call {
        scope,
        tenant: gate.app.engine.tenants.arrive(&name, quota, Instant::now()),
        app: gate.app.clone(),
        key,
        name: String::new(),
        query: Arc::new(query),
        export: None,
        is_explained: false,
        admission: None,
        known_tags: parts
            .headers
            .typed_get()
            .filter(|_| parts.method == Method::GET && !is_posted),
        is_fresh: parts
            .headers
            .typed_get::<CacheControl>()
            .is_some_and(|control| control.no_cache()),
    };
    let mut response = admit_and_answer(gate, route, call, Request::from_parts(parts, body), next)
        .await
        .into_response();
    if let Some(name) = name_if_any {
        response.extensions_mut().insert(name);
    }
    response
}

async fn admit_and_answer(
    gate: Gate,
    route: MatchedPath,
    mut call: Call,
    request: Request,
    next: Next,
) -> Result<Response> {
    let (mut parts, mut body) = request.into_parts();
    let (engine, is_posted) = (&gate.app.engine, parts.extensions.get::<Posted>().is_some());
    call.tenant.pace(Instant::now())?;
    if let Takes::Declared(names) = &gate.takes {
        if is_posted {
            // The form says what kind of work it is, so it has a place of its own meanwhile.
            let _place = engine.places.admit(Work::Answer, &call.tenant)?;
            let form = form::read(
                &parts,
                std::mem::take(&mut body),
                form::LONGEST_BYTES,
                &call.query,
            );
            call.query = Arc::new(within_deadline(engine.settings.capacity.deadline, form).await??);
        }
        for (object, prefix) in [(KEYS, KEY_PREFIX), (LABELS, LABEL_PREFIX)] {
            Arc::make_mut(&mut call.query).flatten(object, prefix);
        }
        check_names(
            names.get(route.as_str()).map_or(&[], Vec::as_slice),
            &call.query,
        )?;
        call.name = name_in_path(&mut parts).await?;
        if let Some(tz) = (gate.zone_of_dates)(route.as_str()) {
            read_bare_dates_in(tz, Arc::make_mut(&mut call.query));
        }
        call.is_explained = call.query.read::<Explain>()?.explain;
        // A plan is always JSON.
        call.export = call
            .query
            .read::<InFormat>()?
            .format
            .0
            .filter(|_| !call.is_explained);
    }
    let is_export = call.export.is_some();
    if gate.metering == Metering::Counted {
        let work = if is_export {
            Work::Export
        } else {
            Work::Answer
        };
        call.admission = Some(Arc::new(engine.places.admit(work, &call.tenant)?));
    }
    let is_closed = !is_posted && is_closed(&call.query, &engine.settings.freshness);
    let admission = call.admission.clone();
    let gives_way = engine.tenants.gives_way(&call.tenant);
    let answer = async {
        if let Takes::Form(longest) = gate.takes {
            call.query = Arc::new(form::read(&parts, body, longest, &call.query).await?);
        }
        let is_long = call.query.is_long();
        parts.extensions.insert(call.query.clone());
        parts.extensions.insert(call);
        let handler = next.run(Request::from_parts(parts, Body::empty()));
        match &admission {
            Some(_) if gives_way => heavy::spawn_giving_way(handler)?
                .await
                .map_err(Error::internal),
            Some(_) if is_long => heavy::spawn(handler)?.await.map_err(Error::internal),
            Some(admission) => aside_if_heavy(&admission.memory, handler).await,
            None => Ok(handler.await),
        }
    };
    let mut response = if is_export {
        answer.await?
    } else {
        within_deadline(engine.settings.capacity.deadline, answer).await??
    };
    if is_closed {
        response.extensions_mut().insert(Closed);
    }
    Ok(response)
}

/// wget and urllib send a password only once `Basic` is offered. A browser would answer that offer
/// with a login box, so it is not made to a page.
fn challenge(refusal: Error, headers: &HeaderMap) -> Response {
    let mut response = refusal.into_response();
    let is_from_a_browser = ["origin", "referer", "sec-fetch-site"]
        .iter()
        .any(|name| headers.contains_key(*name));
    if !is_from_a_browser && response.status() == StatusCode::UNAUTHORIZED {
        let basic = HeaderValue::from_static("Basic realm=\"trendgate\"");
        response
            .headers_mut()
            .append(header::WWW_AUTHENTICATE, basic);
    }
    response
}

fn check_names(known: &[String], query: &QueryString) -> Result<()> {
    let takes = |name: &str| known.iter().any(|known| known == name);
    let is_known = |name: &str| match name {
        _ if name.starts_with('_') || name == ACCESS_TOKEN => true,
        _ if name.starts_with(KEY_PREFIX) => takes(KEYS),
        _ if name.starts_with(LABEL_PREFIX) => takes(LABELS),
        _ => name != KEYS && name != LABELS && takes(name),
    };
    let Some((unknown, _)) = query.pairs().find(|(name, _)| !is_known(name)) else {
        return Ok(());
    };
    let names = if known.is_empty() {
        "none".to_owned()
    } else {
        known
            .join(", ")
            .replace(KEYS, "key.COLUMN")
            .replace(LABELS, "label.KEY")
    };
    let detail = format!(
        "Unknown parameter {}. This route takes {names}.",
        quote(unknown)
    );
    Err(Error::new(Code::UnknownParameter, detail))
}

/// The API key or the token: a bearer token, basic authentication's password, or `access_token=`.
pub fn key_of(headers: &HeaderMap, query: &QueryString) -> Option<String> {
    let bearer = headers
        .typed_get::<Authorization<Bearer>>()
        .map(|bearer| bearer.token().to_owned());
    let in_query = || query.all(ACCESS_TOKEN).next().map(str::to_owned);
    // A proxy's own login may come this way too, so a key that is given otherwise goes first.
    let password = || {
        Some(
            headers
                .typed_get::<Authorization<Basic>>()?
                .password()
                .to_owned(),
        )
    };
    bearer.or_else(in_query).or_else(password)
}

/// For the routes that answer anyone, and tell a key more. `None` if a key is needed and none that
/// holds was sent.
pub async fn scope_if_any(app: &App, headers: &HeaderMap, uri: &Uri) -> Option<Arc<Scope>> {
    let query = QueryString::parse(uri.query().unwrap_or_default());
    Some(
        app.pass(key_of(headers, &query).as_deref())
            .await
            .ok()?
            .scope,
    )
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

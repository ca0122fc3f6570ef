//! What Grafana's editor and variables ask for: series, labels, their values, and metadata.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use axum::extract::Path;
use axum::extract::rejection::PathRejection;
use axum::response::Response;
use serde::Serialize;
use serde_json::json;

use super::conventions::first;
use super::encode::success;
use super::query::{TRUNCATED, limit, parse, truncate};
use crate::answer::error::{Code, Error, Result};
use crate::catalog::series::SITE;
use crate::encode::json::to_json;
use crate::engine::request::Request;
use crate::http::call::{Call, JSON};
use crate::promql::language::selector::{NAME, Selector};
use crate::promql::metrics::{self, Purpose};

const MOST_SELECTORS: usize = 20;
/// The release whose PromQL this is. Grafana chooses its requests by it.
const PROMETHEUS_VERSION: &str = "3.5.0";

fn send(call: &Call, data: &impl Serialize) -> Result<Response> {
    Ok(call.send(JSON, success(&to_json(data)?, &[])?))
}

fn send_list<T: Serialize>(call: &Call, items: impl IntoIterator<Item = T>) -> Result<Response> {
    let mut items: Vec<T> = items.into_iter().collect();
    let warning = truncate(&mut items, limit(&call.query)?).then(|| TRUNCATED.to_owned());
    Ok(call.send(JSON, success(&to_json(&items)?, warning.as_slice())?))
}

/// Those of `match[]`, or without any, one that chooses everything.
async fn selectors(call: &Call, request: &Request) -> Result<Vec<Selector>> {
    let texts: Vec<&str> = call.query.all("match[]").collect();
    if texts.len() > MOST_SELECTORS {
        return Err(Error::new(
            Code::BadParameter,
            format!("match[] may be given {MOST_SELECTORS} times"),
        ));
    }
    if texts.is_empty() {
        return Ok(vec![Selector::default()]);
    }
    parse(request, &texts)
        .await?
        .iter()
        .map(Selector::whole)
        .collect()
}

/// One more than `limit=`, so that it shows whether any were left out.
fn most(call: &Call) -> Result<usize> {
    Ok(limit(&call.query)?.map_or(usize::MAX, |limit| limit + 1))
}

pub async fn series(call: Call) -> Result<Response> {
    if call.query.all("match[]").next().is_none() {
        return Err(Error::new(Code::BadParameter, "match[] is missing"));
    }
    let request = call.request()?;
    let selectors = selectors(&call, &request).await?;
    let series = metrics::list(
        &request,
        &selectors,
        (Purpose::Listing, most(&call)?),
        |labels| vec![labels],
    );
    send_list(&call, series.await?)
}

pub async fn labels(call: Call) -> Result<Response> {
    let request = call.request()?;
    let selectors = selectors(&call, &request).await?;
    let names = metrics::list(
        &request,
        &selectors,
        (Purpose::Names, most(&call)?),
        |labels| labels.into_keys().collect(),
    );
    send_list(&call, names.await?)
}

async fn values_of(
    request: &Request,
    label: &str,
    selectors: Vec<Selector>,
    most: usize,
) -> Result<BTreeSet<Arc<str>>> {
    let purpose = match label {
        NAME => Purpose::Names,
        SITE => Purpose::Sites,
        _ => Purpose::Listing,
    };
    let selectors: Vec<Selector> = selectors
        .into_iter()
        .map(|selector| selector.having(label))
        .collect();
    metrics::list(request, &selectors, (purpose, most), |mut labels| {
        Vec::from_iter(labels.remove(label))
    })
    .await
}

pub async fn label_values(
    label: Result<Path<String>, PathRejection>,
    call: Call,
) -> Result<Response> {
    let Path(label) =
        label.map_err(|_| Error::new(Code::BadParameter, "the label's name is not UTF-8"))?;
    let request = call.request()?;
    let selectors = selectors(&call, &request).await?;
    send_list(
        &call,
        values_of(&request, &label, selectors, most(&call)?).await?,
    )
}

/// A metric may have meters and gauges alike, so its type is unknown.
pub async fn metadata(call: Call) -> Result<Response> {
    let names = values_of(
        &call.request()?,
        NAME,
        vec![Selector::default()],
        usize::MAX,
    )
    .await?;
    let wanted = first(&call.query, "metric");
    let names = names
        .into_iter()
        .filter(|name| wanted.is_none_or(|wanted| **name == *wanted));
    let about = |name: Arc<str>| (name, json!([{"type": "unknown", "help": "", "unit": ""}]));
    let metadata: BTreeMap<_, _> = names
        .take(limit(&call.query)?.unwrap_or(usize::MAX))
        .map(about)
        .collect();
    send(&call, &metadata)
}

/// With `features`, Grafana would take the service for Mimir.
pub async fn build_info(call: Call) -> Result<Response> {
    let revision = concat!("trendgate ", env!("CARGO_PKG_VERSION"));
    let build = json!({
        "version": PROMETHEUS_VERSION,
        "revision": revision,
        "branch": "",
        "buildUser": "",
        "buildDate": "",
        "goVersion": "",
    });
    send(&call, &build)
}

pub async fn rules(call: Call) -> Result<Response> {
    send(&call, &json!({"groups": []}))
}

pub async fn exemplars(call: Call) -> Result<Response> {
    send(&call, &json!([]))
}

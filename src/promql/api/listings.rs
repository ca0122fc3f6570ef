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
use crate::encode::json::to_json;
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
async fn selectors(call: &Call) -> Result<Vec<Selector>> {
    let texts: Vec<&str> = call.query.all("match[]").collect();
    if texts.len() > MOST_SELECTORS {
        return Err(Error::new(
            Code::BadParameter,
            format!("match[] may be given {MOST_SELECTORS} times"),
        ));
    }
    let mut selectors = Vec::from_iter(texts.is_empty().then(Selector::default));
    for text in texts {
        selectors.push(Selector::whole(&parse(text).await?)?);
    }
    Ok(selectors)
}

pub async fn series(call: Call) -> Result<Response> {
    if call.query.all("match[]").next().is_none() {
        return Err(Error::new(Code::BadParameter, "match[] is missing"));
    }
    send_list(
        &call,
        metrics::series(&call.request()?, &selectors(&call).await?, Purpose::Listing).await?,
    )
}

pub async fn labels(call: Call) -> Result<Response> {
    let series =
        metrics::series(&call.request()?, &selectors(&call).await?, Purpose::Names).await?;
    send_list(
        &call,
        series
            .iter()
            .flat_map(|labels| labels.keys())
            .collect::<BTreeSet<_>>(),
    )
}

async fn values_of(
    call: &Call,
    label: &str,
    selectors: Vec<Selector>,
) -> Result<BTreeSet<Arc<str>>> {
    let purpose = if label == NAME {
        Purpose::Names
    } else {
        Purpose::Listing
    };
    let selectors: Vec<Selector> = selectors
        .into_iter()
        .map(|selector| selector.having(label))
        .collect();
    let series = metrics::series(&call.request()?, &selectors, purpose).await?;
    Ok(series
        .iter()
        .filter_map(|labels| labels.get(label).cloned())
        .collect())
}

pub async fn label_values(
    label: Result<Path<String>, PathRejection>,
    call: Call,
) -> Result<Response> {
    let Path(label) =
        label.map_err(|_| Error::new(Code::BadParameter, "the label's name is not UTF-8"))?;
    send_list(
        &call,
        values_of(&call, &label, selectors(&call).await?).await?,
    )
}

/// A metric may have meters and gauges alike, so its type is unknown.
pub async fn metadata(call: Call) -> Result<Response> {
    let names = values_of(&call, NAME, vec![Selector::default()]).await?;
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

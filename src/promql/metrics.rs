//! The tables as PromQL's metrics, and the series of them that a selector chooses.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::language::selector::{NAME, Selector};
use crate::answer::error::{Code, Result};
use crate::catalog::Labels;
use crate::catalog::series::{DEVICE, POINT, SITE, Series};
use crate::engine::budget::estimates::{LISTING_BYTES, SERIES_BYTES};
use crate::engine::read::slice::Slice;
use crate::engine::request::Request;
use crate::engine::select::choice::{Matcher, What};
use crate::fleet::vehicles::names::VehicleNames;
use crate::table::Table;
use crate::table::column::{Field, Role};
use crate::time::ALL_TIME;

const READING: &str = "reading";

/// The metrics of one table.
struct Family {
    what: What,
    table: Arc<Table>,
    /// The labels of its keys, as `select` knows them.
    keys: Vec<String>,
    metrics: Vec<(Arc<str>, Field)>,
}

/// Some series of one metric.
pub struct Found {
    pub what: What,
    /// It has one field.
    pub slice: Slice,
    /// For each series of the slice.
    pub labels: Vec<Labels>,
}

/// How a question needs its series.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// A series that a selector names in full is read without being looked up.
    Reading,
    Listing,
    /// Only the names of metrics and labels matter, so one series can stand for a whole table.
    Names,
}

/// A name that PromQL can spell without quotes.
fn plain_name(text: &str) -> Arc<str> {
    let name = text.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
    if name.starts_with(|letter: char| letter.is_ascii_digit()) {
        format!("_{name}").into()
    } else {
        name.into()
    }
}

/// A metric's name may have colons too.
fn metric_name(text: &str) -> Arc<str> {
    text.split(':')
        .map(plain_name)
        .collect::<Vec<_>>()
        .join(":")
        .into()
}

fn families(request: &Request) -> Vec<Family> {
    let tables = request.reader.tables();
    let prefixed = |prefix: &str, table: &Table| {
        let metric = |field: Field| (plain_name(&format!("{prefix}_{}", field.name)), field);
        table.numeric_fields().map(metric).collect()
    };
    let readings = tables.readings.iter().map(|table| Family {
        what: What::ReadingsOfSites,
        keys: vec![SITE.to_owned(), POINT.to_owned()],
        metrics: Vec::from_iter(
            table
                .role(Role::Value)
                .map(|value| (READING.into(), table.field(value))),
        ),
        table: table.clone(),
    });
    let events = tables.events.iter().map(|table| Family {
        what: What::Events,
        keys: vec![DEVICE.to_owned()],
        metrics: prefixed(DEVICE, table),
        table: table.clone(),
    });
    let own = tables
        .named
        .iter()
        .filter(|table| table.origin.is_some())
        .map(|table| Family {
            what: What::Table(table.name.clone()),
            keys: table.keys.iter().map(|key| key.name.clone()).collect(),
            metrics: prefixed(&table.name, table),
            table: table.clone(),
        });
    readings.chain(events).chain(own).collect()
}

impl Family {
    /// Whether any of its series could match, as far as that shows without listing them.
    fn could_match(&self, request: &Request, selector: &Selector) -> bool {
        let rows = request
            .catalog
            .point_rows()
            .iter()
            .filter(|_| self.what.is_readings());
        let mut second_names =
            rows.filter_map(|row| row.description.metric.as_deref().map(metric_name));
        let has_name = self
            .metrics
            .iter()
            .any(|(name, _)| selector.accepts(NAME, name))
            || second_names.any(|name| selector.accepts(NAME, &name));
        let has_label =
            |label: &str| label == NAME || self.keys.iter().any(|key| *plain_name(key) == *label);
        has_name
            && (!matches!(self.what, What::Table(_)) || selector.required_labels().all(has_label))
    }

    /// `None` if a key's listed values are all impossible.
    fn matchers(&self, request: &Request, selector: &Selector) -> Option<Vec<Matcher>> {
        let mut matchers = Vec::new();
        for (key, column) in self.keys.iter().zip(&self.table.keys) {
            let Some(mut values) = selector.listed(&plain_name(key)) else {
                continue;
            };
            values.retain(|value| match self.what {
                What::Events => column
                    .kind
                    .parse_device(request.catalog.device_id(value))
                    .is_ok(),
                _ => column.kind.parse_key(value).is_ok(),
            });
            values.first()?;
            matchers.push(Matcher::any_of(key, values.iter().map(String::as_str)));
        }
        Some(matchers)
    }

    /// The labels of a series but for its metric's name.
    fn labels_of(series: &Series, name: Option<Arc<str>>) -> Labels {
        let mut labels = Labels::new();
        if let Some(known) = &series.description {
            let keys = known
                .labels
                .keys()
                .map(|key| &**key)
                .chain(["unit", "kind"]);
            labels.extend(keys.filter_map(|key| Some((plain_name(key), known.label(key)?.into()))));
        }
        labels.extend(name.map(|name| ("name".into(), name)));
        labels.extend(
            series
                .labels
                .0
                .iter()
                .map(|(key, value)| (plain_name(key), value.as_str().into())),
        );
        labels.retain(|_, value| !value.is_empty());
        labels
    }

    async fn find(
        &self,
        request: &Request,
        selector: &Selector,
        purpose: Purpose,
    ) -> Result<Vec<Found>> {
        let Some(matchers) = self.matchers(request, selector) else {
            return Ok(Vec::new());
        };
        let selection = request.select(&self.what, &matchers)?;
        let is_table = matches!(self.what, What::Table(_));
        let mut all =
            if purpose == Purpose::Names && is_table && !selector.mentions_more_than_a_name() {
                let mut stand_in = Series::default();
                stand_in.labels.0.extend(
                    self.keys
                        .iter()
                        .map(|key| (key.as_str().into(), key.clone())),
                );
                vec![Arc::new(stand_in)]
            } else {
                request
                    .engine
                    .listings
                    .all(&selection, &request.reader, purpose == Purpose::Reading)
                    .await?
            };
        request
            .memory()
            .grow_to(all.len() * self.metrics.len() * SERIES_BYTES)?;
        let mut names = None;
        let mut selector = selector.clone();
        if self.what == What::Events {
            let known = names.insert(VehicleNames::read(request).await?);
            // Listed vehicles were chosen already, perhaps by an id in capitals.
            if !matchers.is_empty() {
                selector = selector.without_listing(DEVICE);
            }
            all.retain(|series| {
                let name = known.of(&series.name).name;
                let mut spellings = vec![series.name.as_str()];
                spellings.extend(name.as_deref());
                selector.accepts_one_of(DEVICE, &spellings)
            });
            selector = selector.without(DEVICE);
        }
        let mut found = Vec::new();
        for (metric, field) in &self.metrics {
            let mut chosen = Vec::new();
            let mut all_labels = Vec::new();
            for series in &all {
                let second_name = series
                    .description
                    .as_ref()
                    .and_then(|known| known.metric.as_deref())
                    .map(metric_name);
                let metrics = [metric.clone()]
                    .into_iter()
                    .chain(second_name.filter(|second| second != metric));
                for metric in metrics.filter(|metric| selector.accepts(NAME, metric)) {
                    let mut labels = Self::labels_of(
                        series,
                        names.as_ref().and_then(|names| names.of(&series.name).name),
                    );
                    labels.insert(NAME.into(), metric);
                    if selector.matches(&labels) {
                        chosen.push(series.clone());
                        all_labels.push(labels);
                    }
                }
                tokio::task::coop::consume_budget().await;
            }
            let slice =
                Slice::new(self.table.clone(), chosen, ALL_TIME).with_fields(vec![field.clone()]);
            found.extend((!all_labels.is_empty()).then_some(Found {
                what: self.what.clone(),
                slice,
                labels: all_labels,
            }));
        }
        Ok(found)
    }
}

/// Naming a metric and a series outside the scope is refused. Anything broader is narrowed to it.
pub async fn find(request: &Request, selector: &Selector, purpose: Purpose) -> Result<Vec<Found>> {
    let names_its_metric = selector.listed(NAME).is_some_and(|names| names.len() == 1);
    let mut found = Vec::new();
    for family in families(request)
        .iter()
        .filter(|family| family.could_match(request, selector))
    {
        match family.find(request, selector, purpose).await {
            Err(refusal) if refusal.code == Code::Forbidden && !names_its_metric => {}
            of_family => found.extend(of_family?),
        }
    }
    Ok(found)
}

/// The labels of every series that one of the selectors chooses, sorted.
pub async fn series(
    request: &Request,
    selectors: &[Selector],
    purpose: Purpose,
) -> Result<Vec<Labels>> {
    request.memory().reserve(3 * LISTING_BYTES).await?;
    let mut all = BTreeSet::new();
    for selector in selectors {
        let found = find(request, selector, purpose).await?;
        all.extend(found.into_iter().flat_map(|found| found.labels));
    }
    Ok(all.into_iter().collect())
}

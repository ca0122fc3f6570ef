//! The tables as PromQL's metrics, and the series of them that a selector chooses.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use futures::future::try_join_all;

use super::language::selector::{NAME, Selector};
use crate::answer::error::{Code, Result};
use crate::catalog::series::{DEVICE, POINT, SITE, Series};
use crate::catalog::{Description, Labels};
use crate::engine::budget::estimates::{LISTING_BYTES, SERIES_BYTES};
use crate::engine::read::slice::Slice;
use crate::engine::request::Request;
use crate::engine::select::choice::{Matcher, What};
use crate::engine::select::selection::Selection;
use crate::fleet::vehicles::names::VehicleNames;
use crate::table::Table;
use crate::table::column::{Field, Role};
use crate::time::ALL_TIME;

const READING: &str = "reading";

const SITES_AT_ONCE: usize = 4;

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
    /// Only the names of metrics and labels matter, so a few series can stand for a whole table.
    Names,
    /// Only the sites matter, so one series can stand for each.
    Sites,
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

    /// Whether a refusal of a selector that names this metric tells the caller nothing new. A second
    /// name from the catalog, or a column of a table that the key lacks, would.
    fn is_known(&self, request: &Request, name: &str) -> bool {
        let is_public = self.table.origin.is_none() || self.what.is_readings();
        self.metrics.iter().any(|(own, _)| **own == *name)
            && (is_public || request.select(&self.what, &[]).is_ok())
    }

    /// Series that have the same names, or sites, as the selected ones, and need no listing.
    fn stand_ins(
        &self,
        request: &Request,
        selector: &Selector,
        selection: &Selection,
        purpose: Purpose,
    ) -> Option<Vec<Arc<Series>>> {
        let stand_in = |description: Option<Arc<Description>>| {
            let mut series = Series {
                description,
                ..Series::default()
            };
            let value = |key: &String| {
                selector
                    .listed(key)
                    .and_then(|mut values| values.pop())
                    .unwrap_or(key.clone())
            };
            series.labels.0.extend(
                self.keys
                    .iter()
                    .map(|key| (key.as_str().into(), value(key))),
            );
            Arc::new(series)
        };
        let is_any_reading = self.what.is_readings() && selector.accepts(NAME, READING);
        match purpose {
            Purpose::Sites
                if is_any_reading
                    && selector.mentions_only(&[SITE])
                    && selector.listed(SITE).is_some_and(|sites| sites.len() == 1) =>
            {
                Some(vec![stand_in(None)])
            }
            Purpose::Names if !selector.mentions_only(&[]) => None,
            Purpose::Names if matches!(self.what, What::Table(_)) => Some(vec![stand_in(None)]),
            Purpose::Names if is_any_reading && selection.is_everything() => {
                // One row of each metric and set of labels' names is enough.
                let mut seen = HashSet::new();
                let rows = request
                    .catalog
                    .point_rows()
                    .iter()
                    .map(|row| &row.description);
                let distinct = rows.filter(|known| {
                    seen.insert((
                        &known.metric,
                        known.unit.is_some(),
                        known.kind.is_some(),
                        Vec::from_iter(known.labels.keys()),
                    ))
                });
                Some(
                    distinct
                        .cloned()
                        .map(Some)
                        .chain([None])
                        .map(stand_in)
                        .collect(),
                )
            }
            _ => None,
        }
    }

    /// Naming a metric that the caller knows of, and a series outside the scope, is refused. Anything
    /// else is narrowed to the scope.
    fn select(&self, request: &Request, selector: &Selector) -> Result<Option<Selection>> {
        let Some(mut matchers) = self.matchers(request, selector) else {
            return Ok(None);
        };
        if let Some([name]) = selector.listed(NAME).as_deref()
            && self.is_known(request, name)
        {
            return request.select(&self.what, &matchers).map(Some);
        }
        for matcher in &mut matchers {
            if unless_forbidden(request.keep_within_scope(&self.what, matcher))?.is_none()
                || matcher.names.is_empty()
            {
                return Ok(None);
            }
        }
        unless_forbidden(request.select(&self.what, &matchers))
    }

    /// The selector for each site in turn, if it would otherwise list every site's points at once.
    async fn by_site(
        &self,
        request: &Request,
        selector: &Selector,
        purpose: Purpose,
    ) -> Result<Vec<Selector>> {
        let is_split = self.what.is_readings() && request.reader.tables().latest.is_some();
        let Some(selection) = self.select(request, selector)? else {
            return Ok(Vec::new());
        };
        if !is_split
            || (purpose == Purpose::Names
                && self
                    .stand_ins(request, selector, &selection, purpose)
                    .is_some())
        {
            return Ok(vec![selector.clone()]);
        }
        let visible = request.select(&What::Latest, &[])?;
        let mut sites = request
            .engine
            .listings
            .sites(&visible, &request.reader)
            .await?;
        sites.retain(|site| selector.accepts(SITE, site));
        let any_site = selector.without(SITE);
        Ok(sites
            .iter()
            .map(|site| any_site.clone().with(SITE, site))
            .collect())
    }

    async fn find(
        &self,
        request: &Request,
        selector: &Selector,
        purpose: Purpose,
    ) -> Result<Vec<Found>> {
        let Some(selection) = self.select(request, selector)? else {
            return Ok(Vec::new());
        };
        let mut all = match self.stand_ins(request, selector, &selection, purpose) {
            Some(stand_ins) => stand_ins,
            None => {
                request
                    .engine
                    .listings
                    .all(&selection, &request.reader, purpose == Purpose::Reading)
                    .await?
            }
        };
        request
            .memory()
            .grow_to(all.len() * self.metrics.len() * SERIES_BYTES)?;
        let mut names = None;
        let mut selector = selector.clone();
        if self.what == What::Events {
            let known = names.insert(VehicleNames::read(request).await?);
            // Listed vehicles were chosen already, perhaps by an id in capitals.
            if selection.chooses(DEVICE) {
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

pub fn labels_of_point(site: &str, point: &str, description: Option<Arc<Description>>) -> Labels {
    let mut series = Series {
        description,
        ..Series::default()
    };
    series.labels.0.extend([
        (SITE.into(), site.to_owned()),
        (POINT.into(), point.to_owned()),
    ]);
    Family::labels_of(&series, None)
}

pub fn unless_forbidden<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(refusal) if refusal.code == Code::Forbidden => Ok(None),
        other => other.map(Some),
    }
}

pub async fn find(request: &Request, selector: &Selector) -> Result<Vec<Found>> {
    let mut found = Vec::new();
    for family in families(request)
        .iter()
        .filter(|family| family.could_match(request, selector))
    {
        found.extend(family.find(request, selector, Purpose::Reading).await?);
    }
    Ok(found)
}

/// What `items_of` makes of the labels of each chosen series: sorted, distinct, and at most `most`.
/// Only a few sites' points are held at once.
pub async fn list<T: Ord>(
    request: &Request,
    selectors: &[Selector],
    (purpose, most): (Purpose, usize),
    items_of: impl Fn(Labels) -> Vec<T>,
) -> Result<BTreeSet<T>> {
    request.memory().reserve(3 * LISTING_BYTES).await?;
    let mut items = BTreeSet::new();
    for selector in selectors {
        for family in families(request)
            .iter()
            .filter(|family| family.could_match(request, selector))
        {
            for parts in family
                .by_site(request, selector, purpose)
                .await?
                .chunks(SITES_AT_ONCE)
            {
                let searches: Vec<_> = parts
                    .iter()
                    .map(|part| family.find(request, part, purpose))
                    .collect();
                let found = try_join_all(searches).await?;
                let series: Vec<Labels> = found
                    .into_iter()
                    .flatten()
                    .flat_map(|found| found.labels)
                    .collect();
                for labels in series {
                    items.extend(items_of(labels));
                    while items.len() > most {
                        items.pop_last();
                    }
                    tokio::task::coop::consume_budget().await;
                }
                request
                    .reader
                    .bounds
                    .limits
                    .check_listed_series(items.len())?;
                request.memory().grow_to(items.len() * SERIES_BYTES)?;
            }
        }
    }
    Ok(items)
}

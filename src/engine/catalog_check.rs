//! Finds the rows of the catalog that do nothing, for the operator's log.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::read::reader::{ReadOptions, Reader};
use super::select::access::Scope;
use super::select::choice::{Matcher, What};
use super::select::selector::Selector;
use super::service::Engine;
use crate::answer::error::{Result, quote};
use crate::answer::notes::Names;
use crate::catalog::Catalog;
use crate::catalog::series::SITE;
use crate::time;

/// A sentence for each such row.
pub async fn catalog_faults(engine: &Engine) -> Result<Vec<String>> {
    let catalog = engine.catalog();
    let reader = engine.reader(ReadOptions {
        is_raw: true,
        is_bulk: true,
        is_fresh: true,
        is_partial: false,
    })?;
    let selector = Selector {
        described: &engine.settings.described,
        found: reader.tables(),
        catalog: &catalog,
    };
    let mut faults = Vec::new();
    let matched = matched_rows(engine, &reader, selector).await?;
    for (row, is_matched) in catalog.point_rows().iter().zip(matched) {
        if !is_matched && row.formula.is_none() {
            let [site, point] = [&row.site, &row.point].map(|glob| quote(&glob.to_string()));
            faults.push(format!(
                "{}: no point matches {point} of the site {site}",
                row.origin
            ));
        }
        if row.description.hold > Some(time::millis(engine.settings.limits.max_hold)) {
            faults.push(format!(
                "{}: its hold is cut down to --max-hold",
                row.origin
            ));
        }
    }
    let mut devices = Vec::new();
    if !catalog.vehicles.is_empty() && reader.tables().events.is_some() {
        let selection = selector.select(&Scope::All, &What::Events, &[])?;
        devices = engine.listings.devices(&selection, &reader).await?;
    }
    let exists = |id: &String| devices.binary_search(id).is_ok();
    for (id, vehicle) in &catalog.vehicles {
        let origin = &vehicle.origin;
        if !exists(id) {
            faults.push(format!(
                "{origin}: no vehicle matches its device_id, {}",
                quote(id)
            ));
        }
        let name = vehicle.description.title.as_deref();
        let named = name.and_then(|name| reader.tables().device(name).ok());
        let hidden = named
            .map(|key| key.texts.concat())
            .filter(|other| other != id && exists(other));
        if let Some(other) = hidden {
            faults.push(format!(
                "{origin}: its name hides the vehicle {}, in requests, keys and rules",
                quote(&other)
            ));
        }
    }
    Ok(faults)
}

/// For each row about points, whether it is about one that exists.
async fn matched_rows(
    engine: &Engine,
    reader: &Arc<Reader>,
    selector: Selector<'_>,
) -> Result<Vec<bool>> {
    let catalog: &Catalog = selector.catalog;
    let mut matched = vec![false; catalog.point_rows().len()];
    // Without a latest table, telling would take a walk of every partition.
    if matched.is_empty() || reader.tables().latest.is_none() {
        return Ok(vec![true; matched.len()]);
    }
    let everything = selector.select(&Scope::All, &What::Latest, &[])?;
    for site in engine.listings.sites(&everything, reader).await? {
        let selection = selector.select(
            &Scope::All,
            &What::Latest,
            &[Matcher::any_of(SITE, [site.as_str()])],
        )?;
        for point in catalog.computed_at(&site).keys() {
            catalog
                .rows_about(&site, point)
                .into_iter()
                .for_each(|row| matched[row] = true);
        }
        for value in engine.listings.latest(&selection, reader).await? {
            tokio::task::coop::consume_budget().await;
            for row in catalog.rows_about(&site, &value.latest.point) {
                matched[row] = true;
            }
        }
    }
    Ok(matched)
}

/// For each glob among the sites of these scopes, a sentence on the sites that it matches now.
pub async fn matches_of_globs(engine: &Engine, scopes: &[Arc<Scope>]) -> Result<BTreeSet<String>> {
    let grants = scopes.iter().flat_map(|scope| scope.grants());
    let globs: Vec<_> = grants.flat_map(|grants| grants.sites.globs()).collect();
    if globs.is_empty() {
        return Ok(BTreeSet::new());
    }
    let reader = engine.reader(ReadOptions::default())?;
    let selector = Selector {
        described: &engine.settings.described,
        found: reader.tables(),
        catalog: &engine.catalog(),
    };
    let what = if reader.tables().latest.is_some() {
        What::Latest
    } else {
        What::Readings
    };
    let sites = engine
        .listings
        .sites(&selector.select(&Scope::All, &what, &[])?, &reader)
        .await?;
    let sentence = |(text, glob): &(String, regex::Regex)| {
        let matched = Names(
            sites
                .iter()
                .filter(|site| glob.is_match(site))
                .cloned()
                .collect(),
        );
        format!(
            "a key's glob {} matches {}",
            quote(text),
            if matched.0.is_empty() {
                "no site".to_owned()
            } else {
                matched.to_string()
            }
        )
    };
    Ok(globs.into_iter().map(sentence).collect())
}

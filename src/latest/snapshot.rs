//! A site's points as they are now, or as they were at some time.

use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream};

use super::newest::{correct_future_values, newest_readings};
use super::notes::NO_SUCH_LATEST_POINT;
use super::overwritten::Overwritten;
use crate::answer::error::{Error, Result};
use crate::catalog::series::{POINT, SITE};
use crate::engine::budget::estimates::LISTING_BYTES;
use crate::engine::request::Request;
use crate::engine::select::choice::{Matcher, What};
use crate::engine::select::latest_value::{LatestValue, is_stale};
use crate::engine::select::selection::Selection;
use crate::time::TimeRange;

/// A latest value, from its row to its text.
pub const LATEST_VALUE_BYTES: usize = 400;
const SITES_AT_ONCE: usize = 4;

#[derive(Clone, Debug)]
pub struct LatestQuestion {
    pub matchers: Vec<Matcher>,
    /// With a range, the answer is each point's newest reading in it, and not the latest table.
    pub range: Option<TimeRange>,
    pub fresh_since: Option<i64>,
}

impl LatestQuestion {
    fn what(&self) -> What {
        if self.range.is_some() {
            What::Readings
        } else {
            What::Latest
        }
    }
}

/// The points are sorted by name.
pub async fn latest(
    request: &Request,
    overwritten: &Overwritten,
    question: &LatestQuestion,
) -> Result<Vec<LatestValue>> {
    let selection = request.select(&question.what(), &question.matchers)?;
    request.memory().reserve(LISTING_BYTES).await?;
    let points = of_one_site(request, overwritten, question, &selection).await?;
    request
        .memory()
        .grow_to(points.len() * LATEST_VALUE_BYTES)?;
    note_if_none_match(request, &selection, &points);
    Ok(points)
}

/// The points are sorted by site, and then by name.
pub async fn latest_of_sites(
    request: &Request,
    overwritten: &Overwritten,
    question: &LatestQuestion,
) -> Result<Vec<LatestValue>> {
    let selection = request.select(&What::Latest, &question.matchers)?;
    request
        .memory()
        .reserve(SITES_AT_ONCE * LISTING_BYTES)
        .await?;
    let sites = request
        .engine
        .listings
        .named_and_listed_sites(&selection, &request.reader)
        .await?;
    let of_site = |site: String| async move {
        let mut matchers = question.matchers.clone();
        matchers.retain(|matcher| matcher.label != SITE);
        matchers.push(Matcher::any_of(SITE, [site.as_str()]));
        let selection = request.select(&question.what(), &matchers)?;
        let mut points = of_one_site(request, overwritten, question, &selection).await?;
        let site: Arc<str> = site.into();
        points
            .iter_mut()
            .for_each(|value| value.site = Some(site.clone()));
        Ok::<_, Error>(points)
    };
    let mut of_sites = stream::iter(sites).map(of_site).buffered(SITES_AT_ONCE);
    let mut points = Vec::new();
    while let Some(more) = of_sites.try_next().await? {
        points.extend(more);
        request
            .memory()
            .grow_to(points.len() * LATEST_VALUE_BYTES)?;
    }
    note_if_none_match(request, &selection, &points);
    Ok(points)
}

fn note_if_none_match(request: &Request, selection: &Selection, points: &[LatestValue]) {
    if points.is_empty() && (selection.chooses(POINT) || selection.chooses_labels()) {
        request.reader.findings.note(NO_SUCH_LATEST_POINT);
    }
}

async fn of_one_site(
    request: &Request,
    overwritten: &Overwritten,
    question: &LatestQuestion,
    selection: &Selection,
) -> Result<Vec<LatestValue>> {
    let reader = &request.reader;
    let listings = &request.engine.listings;
    let mut points = match question.range {
        None => {
            let mut points = listings.latest(selection, reader).await?;
            let site = selection.only_key(SITE)?;
            let stored = points.iter_mut().map(|value| &mut value.latest);
            overwritten.correct(reader, &site, stored.collect()).await;
            let stored = points.iter_mut().map(|value| &mut value.latest);
            correct_future_values(reader, &site, stored.collect()).await?;
            points
        }
        Some(range) => {
            let slice = listings.slice(selection, reader, range).await?.sorted();
            let newest = newest_readings(reader, &slice)
                .await?
                .into_iter()
                .zip(slice.series());
            newest
                .map(|(latest, series)| latest.judged(None, series.description.clone()))
                .collect()
        }
    };
    for value in &mut points {
        value.is_stale = is_stale(value.latest.time, question.fresh_since);
    }
    Ok(points)
}

//! A site's points as they are now, or as they were at some time.

use super::newest::{correct_future_values, newest_readings};
use super::notes::NO_SUCH_LATEST_POINT;
use super::overwritten::Overwritten;
use crate::answer::error::Result;
use crate::catalog::series::{POINT, SITE};
use crate::engine::budget::estimates::LISTING_BYTES;
use crate::engine::request::Request;
use crate::engine::select::choice::{Matcher, What};
use crate::engine::select::latest_value::{LatestValue, is_stale};
use crate::time::TimeRange;

/// A latest value, from its row to its text.
pub const LATEST_VALUE_BYTES: usize = 400;

#[derive(Clone, Debug)]
pub struct LatestQuestion {
    pub matchers: Vec<Matcher>,
    /// With a range, the answer is each point's newest reading in it, and not the latest table.
    pub range: Option<TimeRange>,
    pub fresh_since: Option<i64>,
}

/// The points are sorted by name.
pub async fn latest(
    request: &Request,
    overwritten: &Overwritten,
    question: &LatestQuestion,
) -> Result<Vec<LatestValue>> {
    let reader = &request.reader;
    let listings = &request.engine.listings;
    let what = if question.range.is_some() {
        What::Readings
    } else {
        What::Latest
    };
    let selection = request.select(&what, &question.matchers)?;
    request.memory().reserve(LISTING_BYTES).await?;
    let mut points = match question.range {
        None => {
            let mut points = listings.latest(&selection, reader).await?;
            let site = selection.only_key(SITE)?;
            let stored = points.iter_mut().map(|value| &mut value.latest);
            overwritten.correct(reader, &site, stored.collect()).await;
            let stored = points.iter_mut().map(|value| &mut value.latest);
            correct_future_values(reader, &site, stored.collect()).await?;
            points
        }
        Some(range) => {
            let slice = listings.slice(&selection, reader, range).await?.sorted();
            let newest = newest_readings(reader, &slice)
                .await?
                .into_iter()
                .zip(slice.series());
            newest
                .map(|(latest, series)| latest.judged(None, series.description.clone()))
                .collect()
        }
    };
    request
        .memory()
        .grow_to(points.len() * LATEST_VALUE_BYTES)?;
    if points.is_empty() && (selection.chooses(POINT) || selection.chooses_labels()) {
        reader.findings.note(NO_SUCH_LATEST_POINT);
    }
    for value in &mut points {
        value.is_stale = is_stale(value.latest.time, question.fresh_since);
    }
    Ok(points)
}

//! A site's points as they are now, or as they were at some time.

use crate::answer::error::Result;
use crate::answer::notes::Note;
use crate::catalog::series::{POINT, SITE};
use crate::engine::budget::estimates::{LATEST_VALUE_BYTES, LISTING_BYTES};
use crate::engine::read::newest::{correct_future_values, newest_readings};
use crate::engine::request::Request;
use crate::engine::select::choice::{LatestQuestion, What};
use crate::table::latest::{LatestValue, is_stale};

/// The points are sorted by name.
pub async fn latest(request: &Request, question: &LatestQuestion) -> Result<Vec<LatestValue>> {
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
            let stored = points.iter_mut().map(|value| &mut value.latest);
            correct_future_values(reader, &selection.only_key(SITE)?, stored.collect()).await?;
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
        reader.findings.note(Note::NoSuchLatestPoint);
    }
    for value in &mut points {
        value.is_stale = is_stale(value.latest.time, question.fresh_since);
    }
    Ok(points)
}

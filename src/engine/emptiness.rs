//! Says why an answer about points or a device is empty.

use super::read::slice::Slice;
use super::request::Request;
use super::select::choice::{Choice, Matcher, What};
use crate::answer::error::Result;
use crate::answer::notes::{LastSeen, Note};
use crate::catalog::series::{POINT, SITE, Series};

/// It adds nothing where a failed read or another note already accounts for the emptiness.
pub async fn note_emptiness(request: &Request, choice: &Choice, slice: &Slice) {
    let findings = &request.reader.findings;
    if slice.range.is_empty() || findings.has_any() {
        return;
    }
    match choice.what {
        What::Readings | What::ReadingsOfSites => note_points(request, choice, slice).await,
        What::Events => findings.note(Note::NoDeviceData),
        What::Latest | What::Table(_) => {}
    }
}

async fn note_points(request: &Request, choice: &Choice, slice: &Slice) {
    let findings = &request.reader.findings;
    let Some(series) = slice.series().first() else {
        findings.note(Note::NoPointMatches);
        return;
    };
    findings.note(Note::NoReading {
        point: series.name.clone(),
        has_quality_filter: choice.qualities.is_filter(),
        // The answer itself is complete, so a failure here costs only the better hint.
        latest: last_seen(request, series)
            .await
            .unwrap_or(LastSeen::Unknown),
    });
}

async fn last_seen(request: &Request, series: &Series) -> Result<LastSeen> {
    let matchers = [SITE, POINT].map(|label| Matcher::any_of(label, series.labels.get(label)));
    let selection = request.select(&What::Latest, &matchers)?;
    let latest = request
        .engine
        .listings
        .latest(&selection, &request.reader)
        .await?;
    let time = latest.first().and_then(|value| value.latest.time);
    Ok(time.map_or(LastSeen::Never, LastSeen::At))
}

//! Says why an answer about points or a device is empty.

use super::notes::{NO_DEVICE_DATA, NO_POINT_MATCHES};
use super::read::slice::Slice;
use super::request::Request;
use super::select::choice::{Choice, Matcher, What};
use crate::answer::error::{Result, quote};
use crate::answer::notes::Note;
use crate::catalog::series::{POINT, SITE, Series};
use crate::time::rfc3339::Time;

/// It adds nothing where a failed read or another note already accounts for the emptiness.
pub async fn note_emptiness(request: &Request, choice: &Choice, slice: &Slice) {
    let findings = &request.reader.findings;
    if slice.range.is_empty() || findings.has_any() {
        return;
    }
    match choice.what {
        What::Readings | What::ReadingsOfSites => note_points(request, choice, slice).await,
        What::Events => findings.note(NO_DEVICE_DATA),
        What::Latest | What::Table(_) => {}
    }
}

async fn note_points(request: &Request, choice: &Choice, slice: &Slice) {
    let findings = &request.reader.findings;
    let Some(series) = slice.series().first() else {
        findings.note(NO_POINT_MATCHES);
        return;
    };
    let filter = if choice.qualities.is_filter() {
        " of that quality"
    } else {
        ""
    };
    // The answer itself is complete, so a failure here costs only the better hint.
    let last_seen = match last_seen(request, series).await {
        Ok(Some(time)) => format!(" Its latest reading is at {}.", Time(time)),
        Ok(None) => " The site's latest table does not list it: check the spelling of the site \
                     and the point."
            .to_owned(),
        Err(_) => String::new(),
    };
    let point = quote(&series.name);
    let words = format!("{point} has no reading{filter} in this range.{last_seen}");
    findings.note(Note::new("no_reading", words));
}

async fn last_seen(request: &Request, series: &Series) -> Result<Option<i64>> {
    let matchers = [SITE, POINT].map(|label| Matcher::any_of(label, series.labels.get(label)));
    let selection = request.select(&What::Latest, &matchers)?;
    let latest = request
        .engine
        .listings
        .latest(&selection, &request.reader)
        .await?;
    Ok(latest.first().and_then(|value| value.latest.time))
}

//! A site's points as they are now, or as they were at some time.

use std::collections::HashMap;
use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream};

use super::computed::add_computed;
use super::newest::newest_readings;
use super::notes::{HABITS_UNREAD, HAS_NO_HABIT, NO_SUCH_LATEST_POINT, SITE_HAS_NO_POINTS};
use super::overwritten::Overwritten;
use crate::answer::error::{Error, Result};
use crate::catalog::computed;
use crate::catalog::series::{POINT, SITE, Series};
use crate::engine::budget::estimates::LISTING_BYTES;
use crate::engine::request::Request;
use crate::engine::select::choice::{Matcher, What};
use crate::engine::select::latest_value::{LatestValue, is_stale};
use crate::engine::select::selection::Selection;
use crate::fault::judge::Kind;
use crate::readings::Reading;
use crate::table::latest::LatestPoint;
use crate::time;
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
    /// If there are any, only the points with a fault of these kinds are kept.
    pub faults: Vec<Kind>,
    /// Without one, each point keeps its own.
    pub unit: Option<String>,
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
    note_if_none_match(request, question, &selection, &points);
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
        if points.is_empty() && question.faults.is_empty() {
            note_if_unknown(request, &site).await?;
        }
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
    note_if_none_match(request, question, &selection, &points);
    Ok(points)
}

/// Otherwise a mistyped site would pass for a healthy one.
async fn note_if_unknown(request: &Request, site: &str) -> Result<()> {
    if request
        .engine
        .listings
        .whole_site(&request.reader, site)
        .await?
        .is_empty()
    {
        request.reader.findings.note(SITE_HAS_NO_POINTS.about(site));
    }
    Ok(())
}

fn note_if_none_match(
    request: &Request,
    question: &LatestQuestion,
    selection: &Selection,
    points: &[LatestValue],
) {
    if points.is_empty()
        && question.faults.is_empty()
        && (selection.chooses(POINT) || selection.chooses_labels())
    {
        request.reader.findings.note(NO_SUCH_LATEST_POINT);
    }
}

async fn of_one_site(
    request: &Request,
    overwritten: &Overwritten,
    question: &LatestQuestion,
    selection: &Selection,
) -> Result<Vec<LatestValue>> {
    let site = selection.only_key(SITE)?.to_string();
    let takes_computed = request
        .catalog
        .computed_at(&site)
        .keys()
        .any(|point| selection.point(&site, point).is_some());

    let mut points = match question.range {
        None if takes_computed => {
            // A formula's inputs need not be among the chosen points.
            let whole_site =
                request.select(&What::Latest, &[Matcher::any_of(SITE, [site.as_str()])])?;
            with_computed(
                request,
                selection,
                &site,
                stored_now(request, overwritten, question, &whole_site).await?,
            )
        }
        None => stored_now(request, overwritten, question, selection).await?,
        Some(range) => stored_then(request, selection, range).await?,
    };

    if !question.faults.is_empty() {
        points.retain(|value| {
            value
                .fault
                .as_ref()
                .is_some_and(|fault| question.faults.contains(&fault.kind))
        });
    }
    let finished = |value: LatestValue| {
        let value = LatestValue {
            is_stale: is_stale(value.latest.time, question.fresh_since),
            ..value.multiplied()
        };
        match &question.unit {
            Some(unit) => in_unit(request, &site, value, unit),
            None => Ok(value),
        }
    };
    points.into_iter().map(finished).collect()
}

/// From the latest table, each with any fault.
async fn stored_now(
    request: &Request,
    overwritten: &Overwritten,
    question: &LatestQuestion,
    selection: &Selection,
) -> Result<Vec<LatestValue>> {
    let (reader, listings) = (&request.reader, &request.engine.listings);
    let site = selection.only_key(SITE)?;
    let name = site.to_string();
    let (points, habits) = futures::join!(
        listings.latest(selection, reader),
        listings.habits(reader, &name)
    );
    let mut points = points?;
    if points.is_empty() && !question.faults.is_empty() {
        note_if_unknown(request, &name).await?;
    }
    overwritten
        .correct(
            reader,
            &site,
            points.iter_mut().map(|value| &mut value.latest).collect(),
        )
        .await?;
    let habits = match habits {
        Err(error) if !question.faults.is_empty() => return Err(error),
        // The values themselves were read.
        habits => habits
            .inspect_err(|_| reader.findings.note(HABITS_UNREAD))
            .unwrap_or_default(),
    };
    for value in &mut points {
        let habit = habits.get(&value.latest.point);
        if !question.faults.is_empty() && habit.is_none_or(|habit| habit.longest_silence.is_none())
        {
            reader
                .findings
                .note(HAS_NO_HABIT.about(&value.latest.point));
        }
        let latest = value.latest.time.map(|time| Reading {
            time,
            value: value.latest.value.number().unwrap_or(f64::NAN),
        });
        value.fault = habit
            .zip(latest)
            .and_then(|(habit, latest)| {
                habit.fault(latest, request.now(), value.description.as_deref())
            })
            .map(Box::new);
    }
    Ok(points)
}

/// Each point's newest reading in a range. A computed point has its formula of those of its inputs.
async fn stored_then(
    request: &Request,
    selection: &Selection,
    range: TimeRange,
) -> Result<Vec<LatestValue>> {
    let reader = &request.reader;
    let chosen = request
        .engine
        .listings
        .slice(&selection.clone().with_computed_points(), reader, range)
        .await?;
    let mut stored = Vec::from_iter(chosen.series().iter().flat_map(|series| {
        if series.computed.is_some() {
            series.inputs().into_iter().map(Arc::new).collect()
        } else {
            vec![series.clone()]
        }
    }));
    stored.sort_by(|a, b| a.key.cmp(&b.key));
    stored.dedup_by(|a, b| a.key == b.key);
    let slice = chosen.with_series(stored);
    let newest = newest_readings(reader, &slice)
        .await?
        .into_iter()
        .zip(slice.series());
    let points = newest
        .map(|(latest, series)| latest.judged(None, series.description.clone()))
        .collect();
    let has_computed = chosen
        .series()
        .iter()
        .any(|series| series.computed.is_some());
    Ok(if has_computed {
        with_computed(
            request,
            selection,
            &selection.only_key(SITE)?.to_string(),
            points,
        )
    } else {
        points
    })
}

/// The selected ones among some stored points and those that are computed from them.
fn with_computed(
    request: &Request,
    selection: &Selection,
    site: &str,
    stored: Vec<LatestValue>,
) -> Vec<LatestValue> {
    let mut faults: HashMap<_, _> = stored
        .iter()
        .filter_map(|value| Some((value.latest.point.clone(), value.fault.clone()?)))
        .collect();
    let mut points = stored.into_iter().map(|value| value.latest).collect();
    add_computed(
        &mut points,
        &request.catalog,
        site,
        time::millis(request.reader.bounds.limits.max_hold),
    );
    let selected = |latest: LatestPoint| {
        let description = selection.point(site, &latest.point)?;
        Some(LatestValue {
            fault: faults.remove(&latest.point),
            ..latest.judged(None, description)
        })
    };
    points.into_iter().filter_map(selected).collect()
}

fn in_unit(
    request: &Request,
    site: &str,
    mut value: LatestValue,
    unit: &str,
) -> Result<LatestValue> {
    let point = &value.latest.point;
    let is_computed = value
        .description
        .as_ref()
        .is_some_and(|known| known.is_computed);
    let computed = is_computed
        .then(|| computed::Site::new(&request.catalog, site).bind(point).ok())
        .flatten()
        .map(Arc::new);
    let series = Series {
        name: point.to_string(),
        description: value.description.take(),
        computed,
        ..Series::default()
    };
    value.scale(series.conversion_to(unit)?);
    value.description = series
        .described(|known| known.unit = Some(unit.into()))
        .description;
    Ok(value)
}

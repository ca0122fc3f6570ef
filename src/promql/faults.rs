//! The metric `point_fault`, which is 1 for each point that needs someone.

use strum::VariantNames;

use super::language::selector::{NAME, Selector};
use super::language::source::Windows;
use super::language::vector::Column;
use super::metrics::{labels_of_point, unless_forbidden};
use super::windows::cuts::Over;
use crate::answer::error::{Code, Error, Result};
use crate::catalog::series::SITE;
use crate::engine::request::Request;
use crate::engine::select::choice::{Matcher, What};
use crate::engine::select::latest_value::LatestValue;
use crate::fault::judge::Kind;
use crate::latest::overwritten::Overwritten;
use crate::latest::snapshot::{LatestQuestion, latest_of_sites};

const METRIC: &str = "point_fault";

/// It has no history, so only a selector that names it gets it.
pub fn is_named_by(selector: &Selector) -> bool {
    selector.listed(NAME).is_some_and(|names| names == [METRIC])
}

pub fn has_no_history() -> Error {
    Error::new(
        Code::BadParameter,
        "point_fault has only the faults that there are now, so it takes no range",
    )
}

/// Each fault that there is now, from the time at which it began.
pub async fn columns(
    request: &Request,
    overwritten: &Overwritten,
    selector: &Selector,
    windows: Windows,
) -> Result<Vec<Column>> {
    if windows.length.is_some() || windows.over != Over::Last {
        return Err(has_no_history());
    }
    let mut matchers = Vec::from_iter(
        selector
            .listed(SITE)
            .map(|sites| Matcher::any_of(SITE, sites.iter().map(String::as_str))),
    );
    for matcher in &mut matchers {
        if unless_forbidden(request.keep_within_scope(&What::Latest, matcher))?.is_none()
            || matcher.names.is_empty()
        {
            return Ok(Vec::new());
        }
    }
    let question = LatestQuestion {
        matchers,
        range: None,
        fresh_since: None,
        faults: Kind::VARIANTS
            .iter()
            .filter_map(|kind| kind.parse().ok())
            .collect(),
        unit: None,
    };
    let faulty = unless_forbidden(latest_of_sites(request, overwritten, &question).await)?
        .unwrap_or_default();
    request
        .reader
        .bounds
        .limits
        .check_windows(faulty.len() * windows.ends.count)?;
    let column = |value: LatestValue| {
        let fault = value.fault?;
        let mut labels = labels_of_point(&value.site?, &value.latest.point, value.description);
        labels.extend([
            (NAME.into(), METRIC.into()),
            ("kind".into(), <&str>::from(fault.kind).into()),
        ]);
        selector.matches(&labels).then(|| {
            Column::new(
                labels,
                windows
                    .ends
                    .iter()
                    .map(|end| (end >= fault.since.0).then_some(1.0))
                    .collect(),
            )
        })
    };
    Ok(faulty.into_iter().filter_map(column).collect())
}

//! Reads a request's choice of series, fields and qualities. The engine checks it against the
//! tables.

use std::collections::{BTreeMap, BTreeSet};

use wildmatch::WildMatch;

use super::call::Call;
use super::parameters::{DEVICE, EXCEPT_QUALITY, FIELD, MATCH, POINT, Parameter, QUALITY, SITE};
use crate::answer::error::{Code, Error, Result};
use crate::catalog::series;
use crate::engine::select::choice::{Choice, KEY_PREFIX, LABEL_PREFIX, Matcher, Qualities, What};

/// Each glob is tried on every point of a site.
const MOST_GLOB_BYTES: usize = 1_024;

/// What the name in a route's path is.
#[derive(Clone, Copy)]
pub enum Subject {
    Site,
    /// The path has no name, and `site=` has the sites.
    Sites,
    Device,
    Table,
}

pub fn choice(call: &Call, subject: Subject) -> Result<Choice> {
    let qualities = Qualities {
        only: codes(call, QUALITY)?,
        except: codes(call, EXCEPT_QUALITY)?,
    };
    let (what, matchers) = match subject {
        Subject::Site => (What::Readings, point_matchers(call)?),
        Subject::Sites => (What::ReadingsOfSites, with_points(call, sites(call)?)?),
        Subject::Device => (
            What::Events,
            vec![Matcher::any_of(series::DEVICE, [call.name.as_str()])],
        ),
        Subject::Table => (What::Table(call.name.clone()), key_matchers(call)),
    };
    let fields = call.query.all(FIELD.name).map(str::to_owned).collect();
    Ok(Choice {
        what,
        matchers,
        fields,
        qualities,
    })
}

fn globs<'a>(
    parameter: Parameter,
    texts: impl IntoIterator<Item = &'a str>,
) -> Result<Vec<WildMatch>> {
    let texts: Vec<&str> = texts.into_iter().collect();
    if texts.iter().map(|glob| glob.len() + 1).sum::<usize>() > MOST_GLOB_BYTES {
        let why = format!("globs may have {MOST_GLOB_BYTES} bytes in all");
        return Err(Error::bad_parameter(parameter.name, &texts.concat(), why));
    }
    Ok(texts.into_iter().map(WildMatch::new).collect())
}

fn sites(call: &Call) -> Result<Matcher> {
    let given = call.query.all(SITE.name);
    let (patterns, names): (Vec<&str>, Vec<&str>) =
        given.partition(|site| site.contains(['*', '?']));
    if patterns.is_empty() && names.is_empty() {
        return Err(Error::new(
            Code::BadParameter,
            "Name the sites with site=, or give site=*.",
        ));
    }
    Ok(Matcher {
        globs: globs(SITE, patterns)?,
        ..Matcher::any_of(series::SITE, names)
    })
}

/// The site in the path, and the points of `point=`, `match=` and `label.KEY=`.
pub fn point_matchers(call: &Call) -> Result<Vec<Matcher>> {
    with_points(call, Matcher::any_of(series::SITE, [call.name.as_str()]))
}

fn with_points(call: &Call, sites: Matcher) -> Result<Vec<Matcher>> {
    let mut points = Matcher::any_of(series::POINT, call.query.all(POINT.name));
    points.globs = globs(MATCH, call.query.all(MATCH.name))?;
    Ok([sites, points]
        .into_iter()
        .chain(label_matchers(call))
        .collect())
}

/// The vehicles of `device=` and `label.KEY=`.
pub fn vehicle_matchers(call: &Call) -> Vec<Matcher> {
    let named = Matcher::any_of(series::DEVICE, call.query.all(DEVICE.name));
    [named].into_iter().chain(label_matchers(call)).collect()
}

fn label_matchers(call: &Call) -> impl Iterator<Item = Matcher> {
    let given = call
        .query
        .pairs()
        .filter(|(name, _)| name.starts_with(LABEL_PREFIX));
    given.map(|(name, value)| Matcher::any_of(name, [value]))
}

/// A matcher for each `key.COLUMN` that is given.
fn key_matchers(call: &Call) -> Vec<Matcher> {
    let mut matchers: BTreeMap<&str, Matcher> = BTreeMap::new();
    for (name, value) in call.query.pairs() {
        if let Some(column) = name.strip_prefix(KEY_PREFIX) {
            let matcher = matchers
                .entry(column)
                .or_insert_with(|| Matcher::any_of(column, []));
            matcher.names.push(value.to_owned());
        }
    }
    matchers.into_values().collect()
}

fn codes(call: &Call, parameter: Parameter) -> Result<Vec<i64>> {
    let mut codes = BTreeSet::new();
    for text in call.query.items(parameter) {
        let code = text
            .trim()
            .parse()
            .map_err(|_| Error::bad_parameter(parameter.name, text, "use a whole number"))?;
        codes.insert(code);
    }
    Ok(codes.into_iter().collect())
}

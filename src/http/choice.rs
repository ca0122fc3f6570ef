//! The parameters that choose series, fields and qualities. The engine checks them against the
//! tables.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;
use utoipa::openapi::path::Parameter;
use utoipa::openapi::{ArrayBuilder, ObjectBuilder, OneOfBuilder, RefOr, Schema, Type};
use wildmatch::WildMatch;

use super::call::Call;
use super::parameters::{Commas, Declared, Field, Value, parameters};
use super::query_string::QueryString;
use crate::answer::error::{Code, Error, Result};
use crate::catalog::series;
use crate::engine::select::choice::{Choice, KEY_PREFIX, LABEL_PREFIX, Matcher, Qualities, What};

/// Each glob is tried on every point of a site.
const MOST_GLOB_BYTES: usize = 1_024;

/// The names that the document gives to all `key.COLUMN` and `label.KEY`.
pub const KEYS: &str = "keys";
pub const LABELS: &str = "labels";

parameters! {
    pub struct Labelled {
        /// `label.KEY=value` keeps the series with that label in the catalog. A repeated key means
        /// any of its values.
        labels: LabelValues,
    }
}

parameters! {
    pub struct OfPoints {
        /// A point's name.
        #[example = "L3-Z04.CO2"]
        point: Vec<String>,
        /// A glob over the site's points, with `*` and `?`, such as `*.KWH`.
        r#match: Vec<String>,
        labelled: Labelled,
    }
}

parameters! {
    pub struct OfQuality {
        /// Keep only readings with this quality code.
        quality: Commas<i64>,
        /// Keep only readings with another quality code than this.
        except_quality: Commas<i64>,
        /// Keep only the readings that statistics leave out for their quality code.
        bad_quality: bool = "false",
    }
}

parameters! {
    pub struct OfSite {
        points: OfPoints,
        qualities: OfQuality,
    }
}

parameters! {
    pub struct Sites {
        /// A site's name, or a glob such as `*`.
        #[example = "HQ"]
        site: Vec<String>,
    }
}

parameters! {
    pub struct OfSites {
        sites: Sites,
        of_each: OfSite,
    }
}

parameters! {
    pub struct OfFields {
        /// A column, or one bit of it such as `io_flags.3`. Default: all.
        field: Vec<String>,
    }
}

parameters! {
    pub struct OfTable {
        /// `key.COLUMN=value` for each of the table's keys; repeat one for more series.
        keys: KeyValues,
        fields: OfFields,
        qualities: OfQuality,
    }
}

parameters! {
    pub struct OfKeys {
        /// `key.COLUMN=value` keeps the series with that value; repeat one for more. A key that is left
        /// out may have any.
        keys: KeyValues,
    }
}

pub struct LabelValues(pub Vec<Matcher>);

/// A matcher for each `key.COLUMN` that is given.
pub struct KeyValues(pub Vec<Matcher>);

fn free_names() -> ObjectBuilder {
    let values = OneOfBuilder::new()
        .item(String::schema())
        .item(ArrayBuilder::new().items(String::schema()));
    ObjectBuilder::new()
        .schema_type(Type::Object)
        .additional_properties(Some(RefOr::T(Schema::from(values))))
}

impl Field for LabelValues {
    fn read(query: &QueryString, _: Declared) -> Result<Self> {
        let given = query
            .pairs()
            .filter(|(name, _)| name.starts_with(LABEL_PREFIX));
        Ok(Self(
            given
                .map(|(name, value)| Matcher::any_of(name, [value]))
                .collect(),
        ))
    }

    /// Without an example, "Try it out" would send members that it makes up.
    fn document(declared: Declared) -> Vec<Parameter> {
        declared.parameter(free_names(), Some(json!({})))
    }
}

impl Field for KeyValues {
    fn read(query: &QueryString, _: Declared) -> Result<Self> {
        let mut values: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for (name, value) in query.pairs() {
            if let Some(column) = name.strip_prefix(KEY_PREFIX) {
                values.entry(column).or_default().push(value);
            }
        }
        Ok(Self(
            values
                .into_iter()
                .map(|(column, values)| Matcher::any_of(column, values))
                .collect(),
        ))
    }

    fn document(declared: Declared) -> Vec<Parameter> {
        declared.parameter(
            free_names(),
            Some(json!({"key.site": "HQ", "key.point_id": "L3-Z04.CO2"})),
        )
    }
}

fn matcher(label: &str, names: Vec<String>, parameter: &str, globs: &[String]) -> Result<Matcher> {
    if globs.iter().map(|glob| glob.len() + 1).sum::<usize>() > MOST_GLOB_BYTES {
        let why = format!("globs may have {MOST_GLOB_BYTES} bytes in all");
        return Err(Error::bad_parameter(parameter, &globs.concat(), why));
    }
    Ok(Matcher {
        label: label.to_owned(),
        names,
        globs: globs.iter().map(|glob| WildMatch::new(glob)).collect(),
    })
}

impl Sites {
    pub fn matcher(self) -> Result<Matcher> {
        if self.site.is_empty() {
            return Err(Error::new(
                Code::BadParameter,
                "Name the sites with site=, or give site=*.",
            ));
        }
        let (globs, names): (Vec<String>, _) = self
            .site
            .into_iter()
            .partition(|site| site.contains(['*', '?']));
        matcher(series::SITE, names, series::SITE, &globs)
    }
}

impl OfPoints {
    /// For the site in the path.
    pub fn matchers(self, call: &Call) -> Result<Vec<Matcher>> {
        self.at(Matcher::any_of(series::SITE, [call.name.as_str()]))
    }

    pub fn at(self, sites: Matcher) -> Result<Vec<Matcher>> {
        let points = matcher(series::POINT, self.point, "match", &self.r#match)?;
        Ok([vec![sites, points], self.labelled.labels.0].concat())
    }
}

impl From<OfQuality> for Qualities {
    fn from(given: OfQuality) -> Self {
        let distinct = |Commas(codes)| BTreeSet::from_iter(codes).into_iter().collect();
        Self {
            only: distinct(given.quality),
            except: distinct(given.except_quality),
            is_only_bad: given.bad_quality,
        }
    }
}

impl OfSite {
    pub fn choice(self, call: &Call) -> Result<Choice> {
        Ok(Choice {
            what: What::Readings,
            matchers: self.points.matchers(call)?,
            fields: Vec::new(),
            qualities: self.qualities.into(),
        })
    }
}

impl OfSites {
    pub fn choice(self) -> Result<Choice> {
        let sites = self.sites.matcher()?;
        Ok(Choice {
            what: What::ReadingsOfSites,
            matchers: self.of_each.points.at(sites)?,
            fields: Vec::new(),
            qualities: self.of_each.qualities.into(),
        })
    }
}

impl OfFields {
    /// Of the device in the path.
    pub fn choice(self, call: &Call) -> Choice {
        Choice {
            what: What::Events,
            matchers: vec![Matcher::any_of(series::DEVICE, [call.name.as_str()])],
            fields: self.field,
            qualities: Qualities::default(),
        }
    }
}

impl OfKeys {
    pub fn choice(self, call: &Call) -> Choice {
        Choice {
            what: What::Table(call.name.clone()),
            matchers: self.keys.0,
            fields: Vec::new(),
            qualities: Qualities::default(),
        }
    }
}

impl OfTable {
    pub fn choice(self, call: &Call) -> Choice {
        Choice {
            what: What::Table(call.name.clone()),
            matchers: self.keys.0,
            fields: self.fields.field,
            qualities: self.qualities.into(),
        }
    }
}

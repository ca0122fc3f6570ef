//! The series, fields and rows that a question asks for, as plain values.

use std::sync::Arc;

use wildmatch::WildMatch;

use crate::answer::error::{Error, Result};
use crate::catalog::series::Series;
use crate::table::Table;
use crate::table::column::Field;
use crate::table::key::SeriesKey;
use crate::table::set::TableSet;

/// A parameter that starts with this names a key column of a table.
pub const KEY_PREFIX: &str = "key.";
/// A parameter or a matcher that starts with this is about a label of the catalog.
pub const LABEL_PREFIX: &str = "label.";

/// The kind of series that a question is about.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum What {
    /// The readings of points, which have the labels `site` and `point`.
    Readings,
    /// The same, of several sites, so that a series' name has its site too.
    ReadingsOfSites,
    /// The latest values of points, which have the same labels.
    Latest,
    /// The events of devices, which have the label `device`.
    Events,
    /// The rows of the table with this name, which have a label for each key column.
    Table(String),
}

impl What {
    pub fn is_readings(&self) -> bool {
        matches!(self, Self::Readings | Self::ReadingsOfSites)
    }

    /// How many leading keys stay out of names and rows. A point's site is known from the question.
    pub fn implied_keys(&self) -> usize {
        usize::from(matches!(self, Self::Readings | Self::Latest))
    }

    /// The parameter that gives a label's values, for messages.
    pub fn parameter_for(&self, label: &str) -> String {
        match self {
            Self::Table(_) => format!("{KEY_PREFIX}{label}"),
            Self::Readings | Self::ReadingsOfSites | Self::Latest | Self::Events => {
                label.to_owned()
            }
        }
    }

    pub fn series_name(&self, key: &SeriesKey) -> String {
        key.texts[self.implied_keys()..].join("/")
    }

    /// The name of one field of a series. It leaves out whatever all of an answer's lines share.
    pub fn line_name(&self, series: &Series, field: &Field) -> String {
        match self {
            Self::Readings | Self::ReadingsOfSites | Self::Latest => series.name.clone(),
            Self::Table(_) if !series.key.keys.is_empty() => {
                format!("{}:{}", series.name, field.name)
            }
            Self::Events | Self::Table(_) => field.name.clone(),
        }
    }
}

/// Accepts the series whose label is one of the names or fits one of the globs.
///
/// A label that no matcher mentions may have any value.
#[derive(Clone, Debug)]
pub struct Matcher {
    pub label: String,
    pub names: Vec<String>,
    pub globs: Vec<WildMatch>,
}

impl Matcher {
    pub fn any_of<'a>(label: &str, names: impl IntoIterator<Item = &'a str>) -> Self {
        let names = names.into_iter().map(str::to_owned).collect();
        Self {
            label: label.to_owned(),
            names,
            globs: Vec::new(),
        }
    }
}

/// The series, fields and rows that a question is about.
#[derive(Clone, Debug)]
pub struct Choice {
    pub what: What,
    pub matchers: Vec<Matcher>,
    /// The names as they were given. With none, the question takes its usual fields.
    pub fields: Vec<String>,
    pub qualities: Qualities,
}

/// The quality codes of the rows to keep. The default keeps every row.
#[derive(Clone, Debug, Default)]
pub struct Qualities {
    /// If there are any, no other code is kept.
    pub only: Vec<i64>,
    pub except: Vec<i64>,
    /// Keep only the rows that statistics leave out.
    pub is_only_bad: bool,
}

impl Qualities {
    pub fn is_filter(&self) -> bool {
        !self.only.is_empty() || !self.except.is_empty() || self.is_only_bad
    }

    /// A row without a code passes no filter. With no `good` codes, any counts as good.
    pub fn keeps(&self, code: Option<i64>, good: Option<&[i64]>) -> bool {
        let is_bad = |code: i64| good.is_some_and(|good| !good.contains(&code));
        let is_listed = |code: i64| self.only.is_empty() || self.only.contains(&code);
        code.is_some_and(|code| {
            is_listed(code) && !self.except.contains(&code) && (!self.is_only_bad || is_bad(code))
        })
    }
}

impl TableSet {
    /// The bucketed table that has the rows of this kind of series.
    pub fn holding(&self, what: &What) -> Result<&Arc<Table>> {
        match what {
            What::Readings | What::ReadingsOfSites => self.readings(),
            What::Events => self.events(),
            What::Table(name) => self.table(name),
            What::Latest => Err(Error::internal("the latest table has no buckets")),
        }
    }
}

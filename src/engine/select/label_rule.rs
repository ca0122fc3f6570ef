//! The values that one key column may have.

use std::collections::HashSet;
use std::sync::Arc;

use wildmatch::WildMatch;

use super::choice::{Matcher, What};
use super::granted::Granted;
use crate::answer::error::{Error, Result};
use crate::catalog::Catalog;
use crate::table::cell::{CqlType, Key};

#[derive(Clone)]
pub(super) struct LabelRule {
    pub label: Arc<str>,
    what: What,
    kind: CqlType,
    /// Only if its values are devices, which may go by a name in place of their id.
    vehicles: Option<Arc<Catalog>>,
    /// The matcher's names as they were given, and as the key column spells them.
    given: Vec<String>,
    names: HashSet<String>,
    globs: Vec<WildMatch>,
    /// `None` if the scope does not restrict this label.
    granted: Option<Granted>,
}

impl LabelRule {
    pub fn open(what: &What, label: &str, kind: CqlType, vehicles: Option<Arc<Catalog>>) -> Self {
        Self {
            label: label.into(),
            what: what.clone(),
            kind,
            vehicles,
            given: Vec::new(),
            names: HashSet::new(),
            globs: Vec::new(),
            granted: None,
        }
    }

    pub fn narrow_to(&mut self, matcher: &Matcher) {
        for name in &matcher.names {
            // A name that the column cannot hold matches nothing. Reading by it is an error.
            self.names
                .extend(self.parse(name).map(|key| key.to_string()));
            self.given.push(name.clone());
        }
        for glob in &matcher.globs {
            // A UUID is spelled in lower case, and means the same in any.
            self.globs.push(if self.kind.is_uuid() {
                WildMatch::new(&glob.to_string().to_lowercase())
            } else {
                glob.clone()
            });
        }
    }

    pub fn grant_only(&mut self, values: Granted) {
        self.granted = Some(values);
    }

    /// A value as the key column spells it.
    pub fn spelled(&self, text: &str) -> String {
        self.parse(text)
            .map_or_else(|_| text.to_owned(), |key| key.to_string())
    }

    pub fn parse(&self, text: &str) -> Result<Key> {
        let key = match &self.vehicles {
            Some(catalog) => self.kind.parse_device(catalog.device_id(text)),
            None => self.kind.parse_key(text),
        };
        key.map_err(|why| Error::bad_parameter(&self.what.parameter_for(&self.label), text, why))
    }

    pub fn given(&self) -> &[String] {
        &self.given
    }

    pub fn has_globs(&self) -> bool {
        !self.globs.is_empty()
    }

    pub fn is_restricted(&self) -> bool {
        self.granted.is_some()
    }

    pub fn accepts_anything(&self) -> bool {
        self.is_unmentioned() && self.granted.is_none()
    }

    /// The named values in the order given, without repeats.
    pub fn named_keys(&self) -> Result<Vec<Key>> {
        let mut keys = self
            .given
            .iter()
            .map(|name| self.parse(name))
            .collect::<Result<Vec<_>>>()?;
        let mut seen = HashSet::new();
        keys.retain(|key| seen.insert(key.clone()));
        Ok(keys)
    }

    /// Whether no matcher mentions the label.
    pub fn is_unmentioned(&self) -> bool {
        self.given.is_empty() && self.globs.is_empty()
    }

    /// Whether it accepts only the values that it names, so that none has to be looked up.
    pub fn has_only_names(&self) -> bool {
        !self.given.is_empty() && self.globs.is_empty()
    }

    /// Every value that it accepts, if the matcher or the scope lists them.
    pub fn listed_keys(&self) -> Result<Option<Vec<Key>>> {
        if self.has_only_names() {
            return self.named_keys().map(Some);
        }
        let Some(granted) = self
            .granted
            .as_ref()
            .filter(|granted| self.is_unmentioned() && granted.globs().next().is_none())
        else {
            return Ok(None);
        };
        granted
            .names
            .iter()
            .map(|value| self.parse(value))
            .collect::<Result<_>>()
            .map(Some)
    }

    pub fn accepts(&self, value: &str) -> bool {
        let is_granted = self
            .granted
            .as_ref()
            .is_none_or(|granted| granted.contains(value));
        let is_matched = self.is_unmentioned()
            || self.names.contains(value)
            || self.globs.iter().any(|glob| glob.matches(value));
        is_granted && is_matched
    }

    /// As parameters, its globs that fit none of the values and, `with_names`, its names that do not.
    pub fn unmatched(&self, values: &HashSet<&str>, with_names: bool) -> Vec<String> {
        let names = self
            .given
            .iter()
            .filter(|name| with_names && !values.contains(self.spelled(name).as_str()))
            .cloned();
        let globs = self
            .globs
            .iter()
            .filter(|glob| !values.iter().any(|value| glob.matches(value)));
        let parameter = if with_names { &self.label } else { "match" };
        names
            .chain(globs.map(ToString::to_string))
            .map(|given| format!("{parameter}={given}"))
            .collect()
    }

    /// A sentence on the parameters that name a series.
    pub fn usage(what: &What, rules: &[Self]) -> String {
        let parameters: Vec<String> = rules
            .iter()
            .map(|rule| what.parameter_for(&rule.label))
            .collect();
        let takes = if parameters.is_empty() {
            "no key".to_owned()
        } else {
            parameters.join(" and ")
        };
        match what {
            What::Table(name) => format!("The table {name} takes {takes}."),
            _ => format!("This route takes {takes}."),
        }
    }
}

//! The series that a question may read, as a rule for each label.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use super::choice::{LABEL_PREFIX, What};
use super::grant::forbidden;
use super::label_rule::LabelRule;
use super::restriction::Restriction;
use crate::answer::error::{Code, Error, Result, quote};
use crate::catalog::series::{DEVICE, Labels, POINT, SITE, Series};
use crate::catalog::{Catalog, Description};
use crate::engine::budget::limits::Limits;
use crate::store::MOST_NAMED_POINTS;
use crate::table::cell::Key;
use crate::table::key::SeriesKey;

/// What the catalog says of a series that is selected, which may be nothing.
pub type Admitted = Option<Arc<Description>>;

/// Only `Selector::select` makes one, so holding it proves that the scope was applied.
#[derive(Clone)]
pub struct Selection {
    what: What,
    /// A rule for each key column, in the order of the key.
    rules: Vec<LabelRule>,
    /// Only if the scope allows some combinations of those values and not others.
    combinations: Option<Restriction>,
    /// For labels of the catalog, the values of which a series must have one.
    wanted_labels: BTreeMap<String, Vec<String>>,
    pub(super) catalog: Arc<Catalog>,
    /// Whether its question can have points that a formula makes.
    pub(super) takes_computed: bool,
}

impl Selection {
    pub(super) fn new(
        what: What,
        rules: Vec<LabelRule>,
        combinations: Option<Restriction>,
        wanted_labels: BTreeMap<String, Vec<String>>,
        catalog: Arc<Catalog>,
    ) -> Self {
        Self {
            what,
            rules,
            combinations,
            wanted_labels,
            catalog,
            takes_computed: false,
        }
    }

    pub fn with_computed_points(self) -> Self {
        Self {
            takes_computed: true,
            ..self
        }
    }

    pub fn what(&self) -> &What {
        &self.what
    }

    pub(super) fn rule(&self, label: &str) -> Result<&LabelRule> {
        let found = self.rules.iter().find(|rule| *rule.label == *label);
        found.ok_or_else(|| Error::internal(format!("{:?} has no label {label}", self.what)))
    }

    /// Whether a series with this value of a label can be among the selected ones.
    pub(super) fn admits(&self, label: &str, value: &str) -> bool {
        self.rules
            .iter()
            .any(|rule| *rule.label == *label && rule.accepts(value))
    }

    fn allows(&self, key: &[impl AsRef<str>]) -> bool {
        self.combinations
            .as_ref()
            .is_none_or(|combinations| combinations.allows(key))
    }

    /// Refuses a series that is named in full, and whose values the scope allows only apart.
    pub(super) fn refuse_named_outside(&self, keys: &[Arc<SeriesKey>]) -> Result<()> {
        match keys
            .iter()
            .find(|key| self.names_every_key() && !self.allows(&key.texts))
        {
            Some(key) => Err(forbidden(&format!(
                "the series {}",
                quote(&key.texts.join("/"))
            ))),
            None => Ok(()),
        }
    }

    fn leaves_points_out(&self, site: &str) -> bool {
        match &self.combinations {
            Some(combinations) => !combinations.allows_all_under(site),
            None => self.rule(POINT).is_ok_and(LabelRule::is_restricted),
        }
    }

    /// `None` unless the point is selected. It filters a site's latest values.
    pub fn point(&self, site: &str, point: &str) -> Option<Admitted> {
        (self.admits(POINT, point) && self.allows(&[site, point])).then_some(())?;
        let description = self.catalog.point(site, point);
        // A formula would show what it takes of the points that the scope leaves out.
        if description.as_ref().is_some_and(|known| known.is_computed)
            && self.leaves_points_out(site)
        {
            return None;
        }
        self.with_labels(description, &[(SITE, site), (POINT, point)])
    }

    /// `None` unless the device is selected. It filters the tables that have many in one partition.
    pub fn device(&self, id: &str) -> Option<Admitted> {
        self.admits(DEVICE, id).then_some(())?;
        self.with_labels(self.catalog.vehicle(id), &[])
    }

    /// `None` unless the series has the wanted labels. `of_key` count as labels too.
    fn with_labels(&self, description: Admitted, of_key: &[(&str, &str)]) -> Option<Admitted> {
        let has = |(key, wanted): (&String, &Vec<String>)| {
            let own = of_key
                .iter()
                .find(|(label, _)| label == key)
                .map(|&(_, value)| value);
            // An empty value asks for the series that lack the label.
            let own = own
                .or_else(|| description.as_ref()?.label(key))
                .unwrap_or_default();
            wanted.iter().any(|value| value == own)
        };
        self.wanted_labels.iter().all(has).then_some(description)
    }

    /// Whether it accepts every series of its kind.
    pub fn is_everything(&self) -> bool {
        self.rules.iter().all(LabelRule::accepts_anything)
            && self.combinations.is_none()
            && !self.chooses_labels()
    }

    pub fn names_every_key(&self) -> bool {
        self.rules.iter().all(LabelRule::has_only_names)
    }

    /// Fails if a name cannot be a value of its key.
    pub fn check_names(&self) -> Result<()> {
        let needs_keys = |rule: &&LabelRule| self.what != What::Latest || *rule.label == *SITE;
        self.rules
            .iter()
            .filter(needs_keys)
            .try_for_each(|rule| rule.named_keys().map(drop))
    }

    pub fn chooses_labels(&self) -> bool {
        !self.wanted_labels.is_empty()
    }

    /// Whether its series have to be looked up.
    pub fn needs_listing(&self) -> bool {
        self.chooses_labels() || self.rules.iter().any(LabelRule::has_globs)
    }

    /// The sites, globs and values of labels that were asked for, and that none of the series has.
    pub(super) fn unmatched(&self, series: &[Arc<Series>]) -> Vec<String> {
        let mut unmatched = Vec::new();
        for rule in self.rules.iter().filter(|_| self.what.is_readings()) {
            let values = series
                .iter()
                .filter_map(|series| series.labels.get(&rule.label))
                .collect();
            unmatched.extend(rule.unmatched(&values, *rule.label == *SITE));
        }
        for (key, wanted) in &self.wanted_labels {
            let values: HashSet<&str> = series
                .iter()
                .map(|series| series.label(key).unwrap_or_default())
                .collect();
            let absent = wanted
                .iter()
                .filter(|value| !values.contains(value.as_str()));
            unmatched.extend(absent.map(|value| format!("{LABEL_PREFIX}{key}={value}")));
        }
        unmatched
    }

    /// Whether a matcher mentions the label.
    pub fn chooses(&self, label: &str) -> bool {
        self.rules
            .iter()
            .any(|rule| *rule.label == *label && !rule.is_unmentioned())
    }

    fn names_a_computed_point(&self) -> bool {
        self.catalog
            .computed_rows()
            .any(|row| self.admits(POINT, &row.point.to_string()))
    }

    /// The points to read of the latest table, sorted. With none, the whole site has to be read.
    pub fn few_points(&self) -> Result<Vec<Key>> {
        let rule = self.rule(POINT)?;
        if !rule.has_only_names()
            || rule.given().len() > MOST_NAMED_POINTS
            || self.names_a_computed_point()
        {
            return Ok(Vec::new());
        }
        // A name that the column cannot hold matches nothing.
        let mut points: Vec<Key> = rule
            .given()
            .iter()
            .filter_map(|name| rule.parse(name).ok())
            .collect();
        points.sort();
        points.dedup();
        Ok(points)
    }

    /// The one value that a label was given, for a read that needs it as its partition key.
    pub fn only_key(&self, label: &str) -> Result<Key> {
        let keys = self.rule(label)?.named_keys()?;
        let [only] = <[Key; 1]>::try_from(keys)
            .map_err(|_| Error::internal(format!("not exactly one {label}")))?;
        Ok(only)
    }

    /// A site may have thousands of points, so reading them all has to be asked for.
    pub fn require_chosen_points(&self) -> Result<()> {
        if !self.what.is_readings() || self.chooses(POINT) || self.chooses_labels() {
            return Ok(());
        }
        let detail =
            "Name the series with point=, match= or label.KEY=; a site's /points lists them.";
        Err(Error::new(Code::BadParameter, detail))
    }

    /// Every combination of the named values. Each label must have some.
    pub(super) fn named_series(&self, limits: &Limits) -> Result<Vec<Arc<SeriesKey>>> {
        let mut combinations: Vec<Vec<Key>> = vec![Vec::new()];
        for rule in &self.rules {
            let values = rule.named_keys()?;
            if values.is_empty() {
                let parameter = self.what.parameter_for(&rule.label);
                let usage = LabelRule::usage(&self.what, &self.rules);
                return Err(Error::new(
                    Code::BadParameter,
                    format!("{parameter} is missing. {usage}"),
                ));
            }
            limits.check_report_series(combinations.len() * values.len())?;
            let mut longer = Vec::new();
            for start in &combinations {
                for value in &values {
                    longer.push([start, std::slice::from_ref(value)].concat());
                }
            }
            combinations = longer;
        }
        Ok(combinations.into_iter().map(SeriesKey::new).collect())
    }

    /// Gives a key its name and labels, if it is among the selected series.
    pub(super) fn series(&self, key: Arc<SeriesKey>) -> Option<Arc<Series>> {
        self.allows(&key.texts).then_some(())?;
        let mut labels = Labels::default();
        for (rule, value) in self.rules.iter().zip(&key.texts) {
            if !rule.accepts(value) {
                return None;
            }
            labels.0.push((rule.label.clone(), value.clone()));
        }
        let description = match (&self.what, &key.texts[..]) {
            (What::Events, [id]) => self.device(id)?,
            (what, [site, point]) if what.is_readings() => self.point(site, point)?,
            _ => None,
        };
        Some(Arc::new(Series {
            description,
            computed: None,
            name: self.what.series_name(&key),
            labels,
            key,
        }))
    }
}

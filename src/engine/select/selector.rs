//! Checks a question's matchers against the tables and the caller's scope.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::access::Scope;
use super::choice::{LABEL_PREFIX, Matcher, What};
use super::grant::{Way, forbidden, ways};
use super::label_rule::LabelRule;
use super::restriction::Restriction;
use super::selection::Selection;
use crate::answer::error::{Code, Error, Result, quote};
use crate::catalog::known::Known;
use crate::catalog::series::{DEVICE, POINT, SITE};
use crate::catalog::{Catalog, label_key};
use crate::table::column::Column;
use crate::table::set::TableSet;

#[derive(Clone, Copy)]
pub struct Selector<'a> {
    /// A scope is read against the config, so it means the same whichever tables exist.
    pub described: &'a TableSet,
    pub found: &'a TableSet,
    pub catalog: &'a Arc<Catalog>,
}

impl<'a> Selector<'a> {
    /// Chooses the series that the matchers accept and that the scope covers. Matchers of one label
    /// add up, and those of different labels must all hold.
    ///
    /// Naming a series outside the scope is refused. Any other matcher is narrowed to the scope.
    pub fn select(self, scope: &Scope, what: &What, matchers: &[Matcher]) -> Result<Selection> {
        let ways = self.ways(scope, what)?;
        let mut rules = self.open_rules(what)?;
        let mut wanted_labels: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for matcher in matchers {
            if let Some(key) = matcher.label.strip_prefix(LABEL_PREFIX) {
                wanted_labels
                    .entry(label_key(key))
                    .or_default()
                    .extend(matcher.names.clone());
                continue;
            }
            let Some(rule) = rules.iter_mut().find(|rule| *rule.label == matcher.label) else {
                return Err(unknown_label(what, &matcher.label, &rules));
            };
            rule.narrow_to(matcher);
        }
        let restriction = ways.map(|ways| restrict(&mut rules, &ways)).transpose()?;
        Ok(Selection::new(
            what.clone(),
            rules,
            restriction.and_then(Restriction::across_columns),
            wanted_labels,
            self.catalog.clone(),
        ))
    }

    /// Takes the names that lie outside the scope out of a matcher. It may be left with none.
    pub fn keep_within(self, scope: &Scope, what: &What, matcher: &mut Matcher) -> Result<()> {
        let Some(ways) = self.ways(scope, what)? else {
            return Ok(());
        };
        let rules = self.open_rules(what)?;
        if let Some(column) = rules.iter().position(|rule| *rule.label == matcher.label)
            && let Some(granted) = Restriction::new(&ways, &rules)?.values_of(column)
        {
            matcher
                .names
                .retain(|name| granted.contains(&rules[column].spelled(name)));
        }
        Ok(())
    }

    fn ways(self, scope: &'a Scope, what: &What) -> Result<Option<Vec<Way<'a>>>> {
        ways(
            scope,
            what,
            Known {
                tables: self.described,
                catalog: self.catalog,
            },
        )
    }

    /// For each key column, a rule that accepts any value.
    fn open_rules(self, what: &What) -> Result<Vec<LabelRule>> {
        let columns: Vec<(&str, &Column)> = match what {
            What::Readings | What::ReadingsOfSites => [SITE, POINT]
                .into_iter()
                .zip(&self.found.readings()?.keys)
                .collect(),
            What::Latest => {
                let table = self.found.latest()?;
                vec![(SITE, &table.site), (POINT, &table.point)]
            }
            What::Events => vec![(DEVICE, &self.found.events()?.keys[0])],
            What::Table(name) => self
                .found
                .table(name)?
                .keys
                .iter()
                .map(|key| (key.name.as_str(), key))
                .collect(),
        };
        let rule = |(label, column): (&str, &Column)| {
            let vehicles = self.is_device(what, column).then(|| self.catalog.clone());
            LabelRule::open(what, label, column.kind, vehicles)
        };
        Ok(columns.into_iter().map(rule).collect())
    }

    /// Whether a key column is the events table's device, under whichever route.
    fn is_device(self, what: &What, column: &Column) -> bool {
        let (Some(events), Ok(table)) = (&self.described.events, self.found.holding(what)) else {
            return false;
        };
        events.source == table.source && events.keys[0].name == column.name
    }
}

fn restrict(rules: &mut [LabelRule], ways: &[Way<'_>]) -> Result<Restriction> {
    let restriction = Restriction::new(ways, rules)?;
    for (column, rule) in rules.iter_mut().enumerate() {
        let Some(values) = restriction.values_of(column) else {
            continue;
        };
        // The refusal has the name as it was given, so that it tells nothing of the catalog.
        for name in rule.given() {
            if !values.contains(&rule.parse(name)?.to_string()) {
                return Err(forbidden(&format!("the {} {}", rule.label, quote(name))));
            }
        }
        if values.is_empty() {
            return Err(forbidden(&format!("any {}", rule.label)));
        }
        rule.grant_only(values);
    }
    Ok(restriction)
}

fn unknown_label(what: &What, label: &str, rules: &[LabelRule]) -> Error {
    let parameter = quote(&what.parameter_for(label));
    let detail = format!(
        "Unknown parameter {parameter}. {}",
        LabelRule::usage(what, rules)
    );
    Error::new(Code::UnknownParameter, detail)
}

//! Which series a selector chooses.

use promql_parser::label::{MatchOp, Matcher};
use promql_parser::parser::{Expr, VectorSelector};

use super::query::{Query, invalid};
use crate::answer::error::Result;
use crate::catalog::Labels;

pub const NAME: &str = "__name__";

#[derive(Clone, Default)]
pub struct Selector(Vec<Matcher>);

/// The texts that a pattern such as `(a\.b|c)` lists. `None` if it does more than list them.
fn alternatives(pattern: &str) -> Option<Vec<String>> {
    let bare = pattern
        .strip_prefix('(')
        .and_then(|rest| rest.strip_suffix(')'));
    let mut letters = bare.unwrap_or(pattern).chars();
    let mut listed = vec![String::new()];
    while let Some(letter) = letters.next() {
        match letter {
            '|' => listed.push(String::new()),
            '\\' => listed.last_mut()?.push(
                letters
                    .next()
                    .filter(|next| next.is_ascii_punctuation() && !"<>".contains(*next))?,
            ),
            _ if ".+*?()[]{}^$".contains(letter) => return None,
            _ => listed.last_mut()?.push(letter),
        }
    }
    Some(listed)
}

fn values_listed_by(matcher: &Matcher) -> Option<Vec<String>> {
    match matcher.op {
        MatchOp::Equal => Some(vec![matcher.value.clone()]),
        MatchOp::Re(_) => alternatives(&matcher.value),
        _ => None,
    }
}

impl Selector {
    pub fn of(parsed: &VectorSelector) -> Result<Self> {
        if !parsed.matchers.or_matchers.is_empty() {
            return Err(invalid(
                "`or` may not stand between the matchers of a selector",
            ));
        }
        let mut matchers = parsed.matchers.matchers.clone();
        matchers.extend(
            parsed
                .name
                .iter()
                .map(|name| Matcher::new(MatchOp::Equal, NAME, name)),
        );
        Ok(Self(matchers))
    }

    /// For `match[]=`, which must be a selector and no more.
    pub fn whole(query: &Query) -> Result<Self> {
        match &query.0 {
            Expr::VectorSelector(parsed) if parsed.offset.is_none() && parsed.at.is_none() => {
                Self::of(parsed)
            }
            _ => Err(invalid("match[] takes a plain selector")),
        }
    }

    /// Whether every matcher of a label accepts this value. An absent label has the empty one.
    pub fn accepts(&self, label: &str, value: &str) -> bool {
        self.0
            .iter()
            .all(|matcher| matcher.name != label || matcher.is_match(value))
    }

    pub fn matches(&self, labels: &Labels) -> bool {
        let value = |matcher: &Matcher| labels.get(matcher.name.as_str()).map_or("", |value| value);
        self.0
            .iter()
            .all(|matcher| matcher.is_match(value(matcher)))
    }

    /// Whether the matchers of a label accept a series that has several values for it, such as a
    /// vehicle's id and name. `=` and `=~` need one of them, and `!=` and `!~` reject any.
    pub fn accepts_one_of(&self, label: &str, spellings: &[&str]) -> bool {
        let mut matchers = self.0.iter().filter(|matcher| matcher.name == label);
        matchers.all(|matcher| {
            let mut verdicts = spellings.iter().map(|value| matcher.is_match(value));
            match matcher.op {
                MatchOp::Equal | MatchOp::Re(_) => verdicts.any(|accepts| accepts),
                MatchOp::NotEqual | MatchOp::NotRe(_) => verdicts.all(|accepts| accepts),
            }
        })
    }

    /// The labels that a series must have in order to match.
    pub fn required_labels(&self) -> impl Iterator<Item = &str> {
        self.0
            .iter()
            .filter(|matcher| !matcher.is_match(""))
            .map(|matcher| matcher.name.as_str())
    }

    /// Whether it is about these labels and the name alone.
    pub fn mentions_only(&self, labels: &[&str]) -> bool {
        self.0
            .iter()
            .all(|matcher| matcher.name == NAME || labels.contains(&matcher.name.as_str()))
    }

    /// The only values that a label can have, if a matcher lists them. They need no looking up.
    pub fn listed(&self, label: &str) -> Option<Vec<String>> {
        let mut matchers = self.0.iter().filter(|matcher| matcher.name == label);
        let mut listed = matchers.find_map(values_listed_by)?;
        listed.retain(|value| !value.is_empty() && self.accepts(label, value));
        Some(listed)
    }

    /// The same, narrowed to the series that have a label.
    pub fn having(mut self, label: &str) -> Self {
        self.0.push(Matcher::new(MatchOp::NotEqual, label, ""));
        self
    }

    /// The same, narrowed to one value of a label.
    pub fn with(mut self, label: &str, value: &str) -> Self {
        self.0.push(Matcher::new(MatchOp::Equal, label, value));
        self
    }

    /// The same, without the matchers that `listed` has already applied.
    pub fn without_listing(mut self, label: &str) -> Self {
        self.0
            .retain(|matcher| matcher.name != label || values_listed_by(matcher).is_none());
        self
    }

    pub fn without(&self, label: &str) -> Self {
        Self(
            self.0
                .iter()
                .filter(|matcher| matcher.name != label)
                .cloned()
                .collect(),
        )
    }

    /// The labels of what `absent` gives: those that one `=` alone is about.
    pub fn stated_labels(&self) -> Labels {
        let is_stated = |matcher: &&Matcher| {
            let is_alone = self
                .0
                .iter()
                .filter(|other| other.name == matcher.name)
                .count()
                == 1;
            is_alone
                && matcher.op == MatchOp::Equal
                && matcher.name != NAME
                && !matcher.value.is_empty()
        };
        let stated = self.0.iter().filter(is_stated);
        stated
            .map(|matcher| (matcher.name.as_str().into(), matcher.value.as_str().into()))
            .collect()
    }
}

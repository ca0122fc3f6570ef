//! A scope's ways to one kind of series, in the terms of its key columns.

use super::grant::{Way, forbidden};
use super::granted::Granted;
use super::label_rule::LabelRule;
use crate::answer::error::Result;

/// For each way, and then for each key column, the values that it allows. `None` allows any.
#[derive(Clone, Default)]
pub(super) struct Restriction(Vec<Vec<Option<Granted>>>);

impl Restriction {
    pub fn new(ways: &[Way<'_>], rules: &[LabelRule]) -> Result<Self> {
        let by_column = |way: &Way<'_>| {
            let mut columns: Vec<Option<Granted>> = vec![None; rules.len()];
            for condition in way {
                let place = rules
                    .iter()
                    .position(|rule| *rule.label == *condition.label);
                let place = place.ok_or_else(|| forbidden(&format!("that {}", condition.label)))?;
                let values = condition
                    .values
                    .spelled(|value| rules[place].spelled(value));
                columns[place] = Some(match &columns[place] {
                    Some(before) => before.and(&values),
                    None => values,
                });
            }
            Ok(columns)
        };
        ways.iter().map(by_column).collect::<Result<_>>().map(Self)
    }

    /// The values of one column that some way allows. `None` is any.
    pub fn values_of(&self, column: usize) -> Option<Granted> {
        let mut all = Granted::default();
        for way in &self.0 {
            all.add(way[column].as_ref()?);
        }
        Some(all)
    }

    /// `None` if a check of each column by itself says it all.
    pub fn across_columns(self) -> Option<Self> {
        let first = self.0.first()?;
        let differs = |column: &usize| self.0.iter().any(|way| way[*column] != first[*column]);
        ((0..first.len()).filter(differs).count() > 1).then_some(self)
    }

    /// Whether some way allows every series that has this first key.
    pub fn allows_all_under(&self, first: &str) -> bool {
        self.0.iter().any(|way| {
            way[0].as_ref().is_none_or(|values| values.contains(first))
                && way[1..].iter().all(Option::is_none)
        })
    }

    pub fn allows(&self, key: &[impl AsRef<str>]) -> bool {
        let holds = |(values, own): (&Option<Granted>, &_)| {
            values
                .as_ref()
                .is_none_or(|values| values.contains(AsRef::as_ref(own)))
        };
        self.0.iter().any(|way| way.iter().zip(key).all(holds))
    }
}

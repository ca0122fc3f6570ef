//! Finds a point whose name somebody has typed in another letter case.

use std::collections::HashMap;

/// Names, by their lower case.
#[derive(Debug, Default)]
pub struct Spellings(HashMap<String, Vec<String>>);

impl Spellings {
    pub fn of(names: impl IntoIterator<Item = String>) -> Self {
        let mut spellings = Self::default();
        for name in names {
            let alike = spellings.0.entry(name.to_lowercase()).or_default();
            if !alike.contains(&name) {
                alike.push(name);
            }
        }
        spellings
    }

    /// What was typed, unless it is no name that counts and differs from one only in its case.
    pub fn proper<'a>(&'a self, typed: &'a str, counts: impl Fn(&str) -> bool) -> &'a str {
        let alike = self.0.get(&typed.to_lowercase()).into_iter().flatten();
        let names = alike.map(String::as_str).filter(|name| counts(name));
        names.min_by_key(|name| *name != typed).unwrap_or(typed)
    }
}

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

    /// What was typed, unless it is no known name and differs from one only in its case.
    pub fn proper<'a>(&'a self, typed: &'a str) -> &'a str {
        match self.0.get(&typed.to_lowercase()) {
            Some(alike) if alike.iter().all(|name| name != typed) => &alike[0],
            _ => typed,
        }
    }
}

//! Names that may be one name typed two ways. Keys are exact, so they are reported and never
//! merged.

use std::collections::{BTreeMap, BTreeSet};

use unicode_normalization::UnicodeNormalization;

use crate::answer::error::quote;
use crate::import::words::counted;

/// The letters and digits of a name, in lower case. Breaks between them count: `1.11` is not
/// `11.1`.
fn likeness(name: &str) -> String {
    let plain: String = name.nfkc().flat_map(char::to_lowercase).collect();
    plain
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join(" ")
}

/// Each name comes with its scope, such as a point's site, and is compared only within it.
pub fn note<'a>(
    column: &str,
    names: impl Iterator<Item = (&'a [String], &'a str)>,
) -> Option<String> {
    let mut spellings: BTreeMap<(&[String], String), BTreeSet<&str>> = BTreeMap::new();
    for (scope, name) in names {
        spellings
            .entry((scope, likeness(name)))
            .or_default()
            .insert(name);
    }
    let alike: Vec<BTreeSet<&str>> = spellings
        .into_values()
        .filter(|names| names.len() > 1)
        .collect();
    let first = alike.first()?.first()?;
    let last = alike.first()?.last()?;
    Some(format!(
        "{} in {column} differ only in case, spaces or punctuation, such as {} and {}: loaded as \
         separate series",
        counted(alike.iter().map(BTreeSet::len).sum(), "name"),
        quote(first),
        quote(last)
    ))
}

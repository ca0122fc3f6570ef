//! The values of one label that a key may read: names, and for sites also globs.

use std::collections::BTreeSet;

use regex::Regex;

#[derive(Clone, Debug, Default)]
pub struct Granted {
    pub names: BTreeSet<String>,
    /// Each as it was written, and compiled.
    globs: Vec<(String, Regex)>,
}

impl PartialEq for Granted {
    fn eq(&self, other: &Self) -> bool {
        self.names == other.names
            && self
                .globs()
                .map(|(text, _)| text)
                .eq(other.globs().map(|(text, _)| text))
    }
}

impl Granted {
    pub fn of(names: impl IntoIterator<Item = String>) -> Self {
        Self {
            names: names.into_iter().collect(),
            globs: Vec::new(),
        }
    }

    pub fn add(&mut self, other: &Self) {
        self.names.extend(other.names.iter().cloned());
        self.globs.extend(other.globs.iter().cloned());
    }

    /// The values that are in both. At most one of the two may have globs.
    pub fn and(&self, other: &Self) -> Self {
        let names = self.names.iter().chain(&other.names);
        Self::of(
            names
                .filter(|name| self.contains(name) && other.contains(name))
                .cloned(),
        )
    }

    /// `*` and `?` are wildcards, unless a `\` precedes them. `spell` checks a plain name.
    pub fn add_name_or_glob(
        &mut self,
        text: &str,
        spell: impl Fn(&str) -> Result<String, String>,
    ) -> Result<(), String> {
        let (mut name, mut pattern, mut is_a_glob) = (String::new(), String::new(), false);
        let mut letters = text.chars().peekable();
        while let Some(mut letter) = letters.next() {
            if letter == '*' || letter == '?' {
                pattern += if letter == '*' { ".*" } else { "." };
                is_a_glob = true;
                continue;
            }
            if letter == '\\' {
                letter = letters
                    .next_if(|next| ['*', '?'].contains(next))
                    .unwrap_or(letter);
            }
            name.push(letter);
            pattern += &regex::escape(&letter.to_string());
        }
        if is_a_glob {
            let compiled =
                Regex::new(&format!("^(?s:{pattern})$")).map_err(|_| "a glob is too long")?;
            self.globs.push((text.to_owned(), compiled));
        } else {
            self.names.insert(spell(&name)?);
        }
        Ok(())
    }

    pub fn globs(&self) -> impl Iterator<Item = &(String, Regex)> {
        self.globs.iter()
    }

    pub fn is_empty(&self) -> bool {
        self.names.is_empty() && self.globs.is_empty()
    }

    pub fn contains(&self, value: &str) -> bool {
        self.names.contains(value) || self.globs().any(|(_, glob)| glob.is_match(value))
    }

    /// The same, with each name as a column spells it.
    pub fn spelled(&self, spell: impl Fn(&str) -> String) -> Self {
        Self {
            names: self.names.iter().map(|name| spell(name)).collect(),
            globs: self.globs.clone(),
        }
    }
}

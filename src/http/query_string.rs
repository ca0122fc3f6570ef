//! A request's query string.

use crate::answer::error::{Error, Result};

/// Names and values, decoded once, in the order given.
#[derive(Clone)]
pub struct QueryString(Vec<(String, String)>);

impl QueryString {
    pub fn parse(query: &str) -> Self {
        Self(
            form_urlencoded::parse(query.as_bytes())
                .into_owned()
                .collect(),
        )
    }

    /// So many names or globs can make even the choice of series heavy work.
    pub fn is_long(&self) -> bool {
        const SHORT_BYTES: usize = 1_000;
        self.pairs()
            .map(|(name, value)| name.len() + value.len())
            .sum::<usize>()
            > SHORT_BYTES
    }

    /// Adds the pairs of a form, which go first.
    pub fn with_form(self, form: &[u8]) -> Self {
        Self(
            form_urlencoded::parse(form)
                .into_owned()
                .chain(self.0)
                .collect(),
        )
    }

    /// Generated clients send a member of an object as `object[member]`. This calls it `prefix` and `member`.
    pub fn flatten(&mut self, object: &str, prefix: &str) {
        for (name, _) in &mut self.0 {
            if let Some((member, _)) = name
                .strip_prefix(object)
                .and_then(|rest| rest.strip_prefix('[')?.split_once(']'))
            {
                *name = format!("{prefix}{}", member.strip_prefix(prefix).unwrap_or(member));
            }
        }
    }

    /// Replaces every value of a parameter.
    pub fn set(&mut self, name: &str, value: &str) {
        self.0.retain(|(other, _)| other != name);
        self.0.push((name.to_owned(), value.to_owned()));
    }

    pub fn pairs(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0
            .iter()
            .map(|(name, value)| (name.as_str(), value.as_str()))
    }

    pub fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.pairs()
            .filter(move |&(given, _)| given == name)
            .map(|(_, value)| value)
    }

    /// An empty value counts as none, as a form's empty box does.
    pub fn only<'a>(&'a self, name: &'a str) -> Result<Option<&'a str>> {
        let mut values = self.all(name).filter(|value| !value.is_empty());
        let first = values.next();
        match values.find(|&later| Some(later) != first) {
            Some(other) => Err(Error::bad_parameter(name, other, "give it only once")),
            None => Ok(first),
        }
    }
}

/// The name of the parameter that has the key, where no header can be sent.
pub const ACCESS_TOKEN: &str = "access_token";

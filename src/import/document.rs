//! A text that people write, such as the config, and what its names are looked up in.

use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use serde::de::DeserializeOwned;

use crate::time::text::{is_relative, parse_time};
use crate::time::zone::Tz;

/// A TOML text, which can say where in it something stands. The built-in one has no name.
#[derive(Clone, Copy)]
pub struct Document<'a> {
    pub name: Option<&'a Path>,
    pub text: &'a str,
}

impl Document<'_> {
    pub fn origin(&self, span: Range<usize>, key: &str) -> Option<String> {
        let line = self.text.get(..span.start)?.matches('\n').count() + 1;
        Some(format!("{}, line {line}, {key}", self.name?.display()))
    }

    pub fn fault(
        &self,
        span: Range<usize>,
        key: &str,
        what: impl std::fmt::Display,
    ) -> anyhow::Error {
        anyhow!(
            "{}: {what}",
            self.origin(span, key).unwrap_or_else(|| key.to_owned())
        )
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        toml::from_str(self.text)
            .with_context(|| self.name.unwrap_or(Path::new("")).display().to_string())
    }
}

/// A TOML date or time, or one in quotes. A relative one would move with each start.
pub fn fixed_time(value: &toml::Value, tz: Tz) -> Result<i64, String> {
    let text = value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned);
    if is_relative(&text) {
        return Err(format!("give a fixed time, not {text:?}"));
    }
    parse_time(&text, tz, 0)
}

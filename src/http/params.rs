//! A request's query string, read parameter by parameter.

use chrono_tz::Tz;

use super::parameters::{FORMAT, FROM, Kind, Param, TO, TZ};
use crate::encode::Export;
use crate::model::error::{Code, Error, Result};
use crate::model::time::{ALL_TIME, DAY, Time, TimeRange};
use crate::model::time_text::{parse_duration, parse_time, parse_zone};

/// Names and values, decoded once, in the order given.
pub struct Params(pub Vec<(String, String)>);

impl Params {
    pub fn parse(query: &str) -> Self {
        Self(form_urlencoded::parse(query.as_bytes()).into_owned().collect())
    }

    pub fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.0.iter().filter(move |(given, _)| given == name).map(|(_, value)| value.as_str())
    }

    /// An empty value counts as none, as a form's empty box does.
    pub fn text(&self, param: Param) -> Result<Option<&str>> {
        let mut values = self.all(param.name).filter(|value| !value.is_empty());
        let first = values.next();
        values
            .find(|&later| Some(later) != first)
            .map_or(Ok(first), |later| Err(Error::bad_parameter(param.name, later, "give it only once")))
    }

    pub fn parsed<T>(&self, param: Param, parse: impl FnOnce(&str) -> Result<T, String>) -> Result<Option<T>> {
        self.text(param)?.map(|text| parse(text).map_err(|why| Error::bad_parameter(param.name, text, why))).transpose()
    }

    /// The item of `items` that stands where the given word does among the parameter's choices.
    pub fn choice<T: Copy>(&self, param: Param, items: &[T]) -> Result<T> {
        Ok(items[self.parsed(param, |text| position(param.kind, text))?.unwrap_or(0)])
    }

    /// Like `choice`, for a parameter that is repeated or comma-separated. Repeats are dropped.
    pub fn choices<T: Copy + PartialEq>(&self, param: Param, items: &[T]) -> Result<Vec<T>> {
        let mut chosen = Vec::new();
        for word in self.all(param.name).flat_map(|list| list.split(',')).filter(|word| !word.is_empty()) {
            let item = items[position(param.kind, word).map_err(|why| Error::bad_parameter(param.name, word, why))?];
            if !chosen.contains(&item) {
                chosen.push(item);
            }
        }
        Ok(chosen)
    }

    pub fn flag(&self, param: Param) -> Result<bool> {
        let parse = |text: &str| match text.to_lowercase().as_str() {
            "true" | "1" => Ok(true),
            "false" | "0" => Ok(false),
            _ => Err("use true or false".to_owned()),
        };
        // A bare `?explain` can only mean yes.
        Ok(self.parsed(param, parse)?.unwrap_or_else(|| self.all(param.name).next().is_some()))
    }

    pub fn count(&self, param: Param) -> Result<Option<usize>> {
        self.parsed(param, |text| {
            text.parse().ok().filter(|&count| count > 0).ok_or_else(|| "use a whole number from 1 up".to_owned())
        })
    }

    pub fn duration(&self, param: Param) -> Result<Option<i64>> {
        self.parsed(param, parse_duration)
    }

    pub fn tz(&self) -> Result<Tz> {
        Ok(self.parsed(TZ, parse_zone)?.unwrap_or(Tz::UTC))
    }

    pub fn time(&self, param: Param, now: i64) -> Result<Option<i64>> {
        let tz = self.tz()?;
        self.parsed(param, |text| parse_time(text, tz, now))
    }

    pub fn range(&self, now: i64) -> Result<TimeRange> {
        self.range_reaching(now, DAY)
    }

    /// Without `from`, the range starts `reach` before its end.
    pub fn range_reaching(&self, now: i64, reach: i64) -> Result<TimeRange> {
        let (from, to) = (self.time(FROM, now)?, self.time(TO, now)?.unwrap_or(now));
        let from = from.unwrap_or((to - reach).max(ALL_TIME.from));
        if from > to {
            return Err(Error::new(Code::BadParameter, format!("from ({}) is after to ({}).", Time(from), Time(to))));
        }
        Ok(TimeRange::new(from, to))
    }

    /// `None` for a JSON answer.
    pub fn export(&self) -> Result<Option<Export>> {
        self.choice(FORMAT, &[None, Some(Export::Csv), Some(Export::Ndjson), Some(Export::Parquet)])
    }
}

fn position(kind: Kind, word: &str) -> Result<usize, String> {
    let choices = match kind {
        Kind::OneOf(choices) | Kind::Repeated(&Kind::OneOf(choices)) => choices,
        _ => &[],
    };
    choices
        .iter()
        .position(|choice| choice.eq_ignore_ascii_case(word.trim()))
        .ok_or_else(|| format!("use one of {}", choices.join(", ")))
}

//! A request's query string, read parameter by parameter.

use std::str::FromStr;

use super::parameters::{FORMAT, FROM, Parameter, TO, TZ};
use crate::answer::error::{Code, Error, Result};
use crate::encode::file::Export;
use crate::time::period::Period;
use crate::time::rfc3339::Time;
use crate::time::text::{is_bare_date, parse_duration, parse_step, parse_time, parse_zone};
use crate::time::zone::Tz;
use crate::time::{ALL_TIME, DAY, TimeRange};

/// Names and values, decoded once, in the order given.
pub struct QueryString(Vec<(String, String)>);

impl QueryString {
    pub fn parse(query: &str) -> Self {
        Self(
            form_urlencoded::parse(query.as_bytes())
                .into_owned()
                .collect(),
        )
    }

    pub fn pairs(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0
            .iter()
            .map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// The values of a parameter that may be repeated or comma-separated.
    pub fn items(&self, parameter: Parameter) -> impl Iterator<Item = &str> {
        self.all(parameter.name)
            .flat_map(|list| list.split(','))
            .filter(|item| !item.is_empty())
    }

    pub fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.0
            .iter()
            .filter(move |(given, _)| given == name)
            .map(|(_, value)| value.as_str())
    }

    /// An empty value counts as none, as a form's empty box does.
    pub fn text(&self, parameter: Parameter) -> Result<Option<&str>> {
        let mut values = self.all(parameter.name).filter(|value| !value.is_empty());
        let first = values.next();
        match values.find(|&later| Some(later) != first) {
            Some(other) => Err(Error::bad_parameter(
                parameter.name,
                other,
                "give it only once",
            )),
            None => Ok(first),
        }
    }

    pub fn parsed<T>(
        &self,
        parameter: Parameter,
        parse: impl FnOnce(&str) -> Result<T, String>,
    ) -> Result<Option<T>> {
        let Some(text) = self.text(parameter)? else {
            return Ok(None);
        };
        parse(text)
            .map(Some)
            .map_err(|why| Error::bad_parameter(parameter.name, text, why))
    }

    /// The variant that the parameter names, or the default one.
    pub fn word<T: FromStr + Default>(&self, parameter: Parameter) -> Result<T> {
        Ok(self.optional_word(parameter)?.unwrap_or_default())
    }

    pub fn optional_word<T: FromStr>(&self, parameter: Parameter) -> Result<Option<T>> {
        self.parsed(parameter, |text| parse_word(parameter, text))
    }

    pub fn flag(&self, parameter: Parameter) -> Result<bool> {
        let parse = |text: &str| match text.to_lowercase().as_str() {
            "true" | "1" => Ok(true),
            "false" | "0" => Ok(false),
            _ => Err("use true or false".to_owned()),
        };
        // A bare `?explain` can only mean yes.
        Ok(self
            .parsed(parameter, parse)?
            .unwrap_or_else(|| self.all(parameter.name).next().is_some()))
    }

    pub fn count(&self, parameter: Parameter) -> Result<Option<usize>> {
        self.parsed(parameter, |text| {
            text.parse()
                .ok()
                .filter(|&count| count > 0)
                .ok_or_else(|| "use a whole number from 1 up".to_owned())
        })
    }

    pub fn duration(&self, parameter: Parameter) -> Result<Option<i64>> {
        self.parsed(parameter, parse_duration)
    }

    /// `None` inside is `all`, which makes the range one window.
    pub fn step(&self, parameter: Parameter) -> Result<Option<Option<Period>>> {
        self.parsed(parameter, |text| match text {
            "all" => Ok(None),
            _ => parse_step(text)
                .map(Some)
                .map_err(|why| why + "; or use all"),
        })
    }

    pub fn tz(&self) -> Result<Tz> {
        Ok(self.given_tz()?.unwrap_or(Tz::UTC))
    }

    pub fn given_tz(&self) -> Result<Option<Tz>> {
        self.parsed(TZ, parse_zone)
    }

    pub fn time(&self, parameter: Parameter, now: i64) -> Result<Option<i64>> {
        self.time_with_dates_in(Tz::UTC, parameter, now)
    }

    /// Without `tz`, a bare date is read in `date_tz` and any other time in UTC.
    fn time_with_dates_in(
        &self,
        date_tz: Tz,
        parameter: Parameter,
        now: i64,
    ) -> Result<Option<i64>> {
        let given_tz = self.parsed(TZ, parse_zone)?;
        self.parsed(parameter, |text| {
            let default_tz = if is_bare_date(text) { date_tz } else { Tz::UTC };
            parse_time(text, given_tz.unwrap_or(default_tz), now)
        })
    }

    pub fn range(&self, now: i64) -> Result<TimeRange> {
        self.range_reaching(now, DAY)
    }

    /// The range of an answer whose days are those of `days_tz`.
    pub fn range_of_days(&self, now: i64, days_tz: Tz) -> Result<TimeRange> {
        self.range_with(now, DAY, days_tz)
    }

    /// Without `from`, the range starts `reach` before its end.
    pub fn range_reaching(&self, now: i64, reach: i64) -> Result<TimeRange> {
        self.range_with(now, reach, Tz::UTC)
    }

    fn range_with(&self, now: i64, reach: i64, date_tz: Tz) -> Result<TimeRange> {
        let from = self.time_with_dates_in(date_tz, FROM, now)?;
        let to = self.time_with_dates_in(date_tz, TO, now)?.unwrap_or(now);
        let from = from.unwrap_or((to - reach).max(ALL_TIME.from));
        if from > to {
            return Err(Error::new(
                Code::BadParameter,
                format!("from ({}) is after to ({}).", Time(from), Time(to)),
            ));
        }
        Ok(TimeRange::new(from, to))
    }

    /// `None` for a JSON answer.
    pub fn export(&self) -> Result<Option<Export>> {
        let parse = |text: &str| {
            let is_json = text.trim().eq_ignore_ascii_case("json");
            if is_json {
                Ok(None)
            } else {
                parse_word(FORMAT, text).map(Some)
            }
        };
        Ok(self.parsed(FORMAT, parse)?.flatten())
    }
}

fn parse_word<T: FromStr>(parameter: Parameter, text: &str) -> Result<T, String> {
    let word = text.trim().to_ascii_lowercase();
    word.parse()
        .map_err(|_| format!("use one of {}", parameter.kind.words().join(", ")))
}

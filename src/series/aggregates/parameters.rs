//! Reads the statistics of a request for aggregates, and the stages of a report.

use std::sync::Arc;

use super::question::{Combination, Rank, Stages};
use crate::answer::error::{Code, Error, Result};
use crate::http::parameters::{
    AGG, BOTTOM, BY_LABEL, COMBINE, DURING, EXCEPT, FOLD, OF, Parameter, TOP,
};
use crate::http::query_string::QueryString;
use crate::series::windows::statistic::Statistic;
use crate::time::period::Period;
use crate::time::schedule::{Schedule, WeeklyTimes};
use crate::time::text::parse_step;

const DEFAULT_STATISTICS: [&str; 4] = ["count", "mean", "min", "max"];
const MOST_STATISTICS: usize = 50;
const MOST_WEEKLY_TIMES_BYTES: usize = 2_048;

/// Each statistic's name as it was asked for, and the statistics, without repeats.
pub fn statistics(query: &QueryString) -> Result<(Vec<String>, Vec<Statistic>)> {
    let mut asked: Vec<&str> = query.items(AGG).collect();
    if asked.is_empty() {
        asked = DEFAULT_STATISTICS.into();
    }
    let mut names = Vec::new();
    let mut statistics = Vec::new();
    for text in asked {
        let name = text.trim().to_ascii_lowercase();
        if names.contains(&name) {
            continue;
        }
        if names.len() == MOST_STATISTICS {
            return Err(Error::bad_parameter(
                AGG.name,
                text,
                format!("a request may have {MOST_STATISTICS} statistics"),
            ));
        }
        statistics.push(
            name.parse()
                .map_err(|why| Error::bad_parameter(AGG.name, text, why))?,
        );
        names.push(name);
    }
    Ok((names, statistics))
}

fn parse_of(text: &str) -> Result<(Statistic, Period), String> {
    let (statistic, step) = text
        .trim()
        .rsplit_once(':')
        .ok_or("use a statistic and a step, such as rate:15m")?;
    Ok((statistic.to_ascii_lowercase().parse()?, parse_step(step)?))
}

fn weekly_times(query: &QueryString, parameter: Parameter) -> Result<Vec<WeeklyTimes>> {
    let texts: Vec<&str> = query
        .all(parameter.name)
        .filter(|text| !text.is_empty())
        .collect();
    if texts.iter().map(|text| text.len()).sum::<usize>() > MOST_WEEKLY_TIMES_BYTES {
        let why = format!("they may have {MOST_WEEKLY_TIMES_BYTES} bytes in all");
        return Err(Error::bad_parameter(parameter.name, &texts.concat(), why));
    }
    let parse = |text: &str| {
        text.parse()
            .map_err(|why| Error::bad_parameter(parameter.name, text, why))
    };
    texts.into_iter().map(parse).collect()
}

fn schedule(query: &QueryString) -> Result<Option<Arc<Schedule>>> {
    let during = weekly_times(query, DURING)?;
    let except = weekly_times(query, EXCEPT)?;
    if during.is_empty() && except.is_empty() {
        return Ok(None);
    }
    let nothing_left = || {
        Error::new(
            Code::BadParameter,
            "during= and except= leave no time of the week.",
        )
    };
    Schedule::new(&during, &except)
        .map(|schedule| Some(Arc::new(schedule)))
        .ok_or_else(nothing_left)
}

fn combination(query: &QueryString) -> Result<Option<Combination>> {
    match (query.optional_word(COMBINE)?, query.text(BY_LABEL)?) {
        (Some(how), by) => Ok(Some(Combination {
            how,
            by: by.map(str::to_owned),
        })),
        (None, Some(by)) => Err(Error::bad_parameter(
            BY_LABEL.name,
            by,
            "it goes with combine=, such as combine=sum",
        )),
        (None, None) => Ok(None),
    }
}

fn rank(query: &QueryString) -> Result<Option<Rank>> {
    match (query.count(TOP)?, query.count(BOTTOM)?) {
        (Some(_), Some(_)) => Err(Error::new(
            Code::BadParameter,
            "Give top= or bottom=, not both.",
        )),
        (top, bottom) => Ok(top.map(Rank::Top).or(bottom.map(Rank::Bottom))),
    }
}

pub fn stages(query: &QueryString) -> Result<Stages> {
    Ok(Stages {
        of: query.parsed(OF, parse_of)?,
        schedule: schedule(query)?,
        fold: query.optional_word(FOLD)?,
        combine: combination(query)?,
        rank: rank(query)?,
    })
}

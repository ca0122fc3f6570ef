//! `per=`: divides a line by a label of its series, such as its floor area.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use crate::answer::error::{Error, Result, quote};
use crate::catalog::series::{SITE, Series};
use crate::engine::line::Line;
use crate::import::sheet::numbers::Marks;
use crate::series::windows::statistic::Statistic;
use crate::table::cell::CqlType;

/// By the name of each series or group.
pub struct Divisors {
    label: String,
    by_name: HashMap<String, f64>,
}

impl Divisors {
    pub fn of_series(label: &str, series: &[Arc<Series>]) -> Result<Self> {
        let mut marks = Marks::default();
        series
            .iter()
            .filter_map(|series| series.label(label))
            .for_each(|text| _ = marks.observe(text));
        let divisor = |series: &Arc<Series>| {
            let refuse = |why: &str| {
                Error::bad_parameter("per", label, format!("of {}, {why}", quote(&series.name)))
            };
            let text = series
                .label(label)
                .ok_or_else(|| refuse("the catalog has no such label"))?;
            let number = marks
                .parse(text, CqlType::Double)
                .map_err(|why| refuse(&format!("{}: {why}", quote(text))))?
                .number();
            Ok((
                series.name.clone(),
                number
                    .filter(|&number| number > 0.0)
                    .ok_or_else(|| refuse("it is no number above zero"))?,
            ))
        };
        Ok(Self {
            label: label.to_owned(),
            by_name: series.iter().map(divisor).collect::<Result<_>>()?,
        })
    }

    /// For sums. Each site's value counts once, however many of its series a group has.
    pub fn of_groups<'a>(
        &self,
        members: impl Iterator<Item = (&'a str, &'a Series)>,
    ) -> Result<Self> {
        let mut of_sites: BTreeMap<(&str, &str), f64> = BTreeMap::new();
        for (group, series) in members {
            let (site, own) = (
                series.labels.get(SITE).unwrap_or(&series.name),
                self.by_name[&series.name],
            );
            if of_sites
                .insert((group, site), own)
                .is_some_and(|other| other != own)
            {
                let why = format!(
                    "the series of {} have different values of it, so they cannot be divided as one; part them with by=",
                    quote(site)
                );
                return Err(Error::bad_parameter("per", &self.label, why));
            }
        }
        let mut by_name = HashMap::new();
        for ((group, _), value) in of_sites {
            *by_name.entry(group.to_owned()).or_default() += value;
        }
        Ok(Self {
            label: self.label.clone(),
            by_name,
        })
    }

    pub fn divide(&self, line: &mut Line, statistics: &[Statistic]) {
        let divisor = self
            .by_name
            .get(&line.id.series.name)
            .copied()
            .unwrap_or(f64::NAN);
        for (column, _) in line
            .figures
            .columns
            .iter_mut()
            .zip(statistics)
            .filter(|(_, statistic)| statistic.is_an_amount())
        {
            column.values.iter_mut().for_each(|value| *value /= divisor);
        }
    }
}

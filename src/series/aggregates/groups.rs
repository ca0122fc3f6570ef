//! Which lines are combined with which, and whether their units allow that.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::question::{AggregatesQuestion, Combination, Combine};
use super::submeters::check_no_part_is_counted_twice;
use crate::answer::error::{Code, Error, Result, quote};
use crate::answer::notes::Note;
use crate::catalog::series::Series;
use crate::catalog::tariff::{Account, Pricing};
use crate::catalog::{Catalog, Description, PointKind, label_key};
use crate::engine::line::LineId;
use crate::engine::read::slice::Slice;
use crate::series::notes::{MEMBER_LACKS_LABEL, MEMBER_LACKS_UNIT};
use crate::table::Table;
use crate::table::column::{Field, Role};

/// Some lines that are combined into one.
#[derive(Clone)]
pub struct Group {
    pub id: LineId,
    pub size: usize,
}

/// `by=field` tells the lines of one series apart.
const FIELD: &str = "field";
pub const ALL: &str = "all";
pub const NO_LABEL: &str = "(none)";

pub struct Groups {
    /// With none, all the lines make one group.
    by: Vec<String>,
    /// For each group, the value of each of those labels.
    keys: Vec<Vec<String>>,
    /// Sorted by those.
    pub groups: Vec<Group>,
    pub notes: Vec<Note>,
}

fn value_of<'a>(by: &str, series: &'a Series, field: &'a Field) -> Option<&'a str> {
    series.label(by).or((by == FIELD).then_some(&field.name))
}

fn key_of<'a>(by: &[String], series: &'a Series, field: &'a Field) -> Vec<&'a str> {
    by.iter()
        .map(|by| value_of(by, series, field).unwrap_or(NO_LABEL))
        .collect()
}

/// Whether the answer's values are in the unit of the readings.
pub fn depends_on_unit(question: &AggregatesQuestion) -> bool {
    let statistics = question.first_statistics();
    !statistics
        .iter()
        .all(|statistic| statistic.is_unitless() || statistic.account().is_some())
}

/// What is known of a line's unit: the catalog's word for it, or the role of its field.
fn unit_of(table: &Table, series: &Series, field: &Field) -> Option<Arc<str>> {
    let role = table.columns[field.column]
        .role
        .filter(|&role| role != Role::Value && field.bit.is_none());
    series
        .unit()
        .cloned()
        .or(role.map(|role| role.usual_names()[0].into()))
}

fn refusal(detail: String) -> Error {
    Error::new(Code::BadParameter, detail)
}

impl Groups {
    pub fn new(
        question: &AggregatesQuestion,
        combination: &Combination,
        slice: &Slice,
        catalog: &Catalog,
    ) -> Result<Self> {
        let (series, fields) = (slice.series(), &slice.fields);
        // A comma parts labels only where it is no part of one.
        let is_one_label = |list: &str| series.iter().any(|series| series.label(list).is_some());
        let by: Vec<String> = combination
            .by
            .iter()
            .flat_map(|list| list.split(|letter| letter == ',' && !is_one_label(list)))
            .map(str::to_owned)
            .collect();
        if fields.len() > 1 && question.choice.fields.is_empty() && !by.iter().any(|by| by == FIELD)
        {
            return Err(refusal("These fields may have different units. Name those to combine with field=, or give by=field.".to_owned()));
        }
        let lines = || {
            series
                .iter()
                .flat_map(|series| fields.iter().map(move |field| (series, field)))
        };
        let mut notes = Vec::new();
        for label in &by {
            let lacking = Vec::from_iter(
                lines().filter(|(series, field)| value_of(label, series, field).is_none()),
            );
            if !series.is_empty() && lacking.len() == series.len() * fields.len() {
                return Err(Error::bad_parameter(
                    "by",
                    label,
                    "none of the chosen series has that label",
                ));
            }
            notes.extend(
                lacking
                    .iter()
                    .map(|(series, _)| MEMBER_LACKS_LABEL.about(&series.name)),
            );
        }
        let mut members: BTreeMap<Vec<&str>, Vec<(&Arc<Series>, &Field)>> = BTreeMap::new();
        for (series, field) in lines() {
            members
                .entry(key_of(&by, series, field))
                .or_default()
                .push((series, field));
        }

        let adds_amounts = combination.how == Combine::Sum
            && question
                .first_statistics()
                .iter()
                .any(|statistic| statistic.is_an_amount());
        let mut groups = Vec::new();
        for (key, members) in &members {
            if adds_amounts {
                check_no_part_is_counted_twice(
                    &Vec::from_iter(members.iter().map(|&(series, _)| series)),
                    catalog,
                )?;
            }
            let unit = if depends_on_unit(question) {
                common_unit(slice.table(), members, &mut notes)?
            } else {
                None
            };
            let labels = by.iter().zip(key).filter(|(_, value)| **value != NO_LABEL);
            let mut kinds = members.iter().map(|(series, _)| match series.meter() {
                Some(meter) => PointKind::Meter(meter),
                None if series.is_a_state() => PointKind::State,
                None => PointKind::Gauge,
            });
            let description = Description {
                kind: kinds
                    .next()
                    .filter(|first| kinds.all(|kind| kind == *first)),
                unit: unit.filter(|_| members.iter().any(|(series, _)| series.unit().is_some())),
                labels: labels
                    .map(|(by, &value)| (label_key(by).into(), value.into()))
                    .collect(),
                pricings: [
                    common_currency(members, Account::Cost)?,
                    common_currency(members, Account::Carbon)?,
                ],
                ..Description::default()
            };
            let name = if key.is_empty() {
                ALL.to_owned()
            } else {
                key.join("/")
            };
            let series = Series {
                name: name.clone(),
                description: Some(Arc::new(description)),
                ..Series::default()
            };
            groups.push(Group {
                id: LineId {
                    series: Arc::new(series),
                    field: members[0].1.clone(),
                    name,
                },
                size: members.len(),
            });
        }
        let keys = members
            .keys()
            .map(|key| key.iter().map(ToString::to_string).collect())
            .collect();
        Ok(Self {
            by,
            keys,
            groups,
            notes,
        })
    }

    /// The index of a line's group.
    pub fn of(&self, series: &Series, field: &Field) -> usize {
        let key = key_of(&self.by, series, field);
        self.keys
            .partition_point(|other| other.iter().map(String::as_str).lt(key.iter().copied()))
    }

    /// The name of each line's group, with its series.
    pub fn members<'a>(&'a self, slice: &'a Slice) -> impl Iterator<Item = (&'a str, &'a Series)> {
        let of_series = move |series: &'a Arc<Series>| {
            slice.fields.iter().map(move |field| {
                (
                    self.groups[self.of(series, field)].id.name.as_str(),
                    &**series,
                )
            })
        };
        slice.series().iter().flat_map(of_series)
    }
}

/// The pricing of the first member, which stands for all as far as their currency goes.
fn common_currency(
    members: &[(&Arc<Series>, &Field)],
    account: Account,
) -> Result<Option<Pricing>> {
    let mut pricings = members
        .iter()
        .filter_map(|(series, _)| series.pricing(account));
    let first = pricings.next();
    match first.and_then(|first| {
        Some((
            first,
            pricings.find(|other| other.tariff.currency != first.tariff.currency)?,
        ))
    }) {
        Some((first, other)) => Err(refusal(format!(
            "{} and {} cannot be combined, since money is never converted. Part them with by={}.",
            quote(&first.tariff.currency),
            quote(&other.tariff.currency),
            account.label()
        ))
        .for_reason("mixed_currencies")),
        None => Ok(first.cloned()),
    }
}

fn common_unit(
    table: &Table,
    members: &[(&Arc<Series>, &Field)],
    notes: &mut Vec<Note>,
) -> Result<Option<Arc<str>>> {
    if members.len() > 1 && members.iter().any(|(_, field)| field.is_circular) {
        return Err(refusal(
            "Headings go round in a circle, so they cannot be combined.".to_owned(),
        ));
    }
    let units = || {
        members
            .iter()
            .map(|(series, field)| (series, unit_of(table, series, field)))
    };
    let Some(first) = units().find_map(|(_, unit)| unit) else {
        return Ok(None);
    };
    for (series, unit) in units() {
        match unit {
            None => notes.push(MEMBER_LACKS_UNIT.about(&series.name)),
            Some(other) if other != first => {
                return Err(refusal(format!(
                    "Mixed units cannot be combined: {} and {}. Convert them with unit=, choose one with label.unit= or field=, or give by=unit.",
                    quote(&first),
                    quote(&other)
                )).for_reason("mixed_units"));
            }
            Some(_) => {}
        }
    }
    Ok(Some(first))
}

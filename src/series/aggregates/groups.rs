//! Which lines are combined with which, and whether their units allow that.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::question::AggregatesQuestion;
use crate::answer::error::{Code, Error, Result, quote};
use crate::answer::notes::Note;
use crate::catalog::series::Series;
use crate::catalog::{Description, label_key};
use crate::engine::line::LineId;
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
const ALL: &str = "all";
const NO_LABEL: &str = "(none)";

pub struct Groups {
    by: Option<String>,
    /// Sorted by name.
    pub groups: Vec<Group>,
    pub notes: Vec<Note>,
}

fn group_name<'a>(by: Option<&str>, series: &'a Series, field: &'a Field) -> Option<&'a str> {
    let Some(by) = by else { return Some(ALL) };
    series.label(by).or((by == FIELD).then_some(&field.name))
}

/// Whether the answer's values are in the unit of the readings.
pub fn depends_on_unit(question: &AggregatesQuestion) -> bool {
    let statistics = question.first_statistics();
    !statistics.iter().all(|statistic| statistic.is_unitless())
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
        by: Option<&str>,
        table: &Table,
        series: &[Arc<Series>],
        fields: &[Field],
    ) -> Result<Self> {
        let names_fields = !question.choice.fields.is_empty() || by == Some(FIELD);
        if fields.len() > 1 && !names_fields {
            return Err(refusal("These fields may have different units. Name those to combine with field=, or give by=field.".to_owned()));
        }
        let mut members: BTreeMap<&str, Vec<(&Arc<Series>, &Field)>> = BTreeMap::new();
        let mut notes = Vec::new();
        for series in series {
            for field in fields {
                let name = group_name(by, series, field);
                notes.extend(
                    name.is_none()
                        .then(|| MEMBER_LACKS_LABEL.about(&series.name)),
                );
                members
                    .entry(name.unwrap_or(NO_LABEL))
                    .or_default()
                    .push((series, field));
            }
        }
        if let Some(by) =
            by.filter(|_| !series.is_empty() && notes.len() == series.len() * fields.len())
        {
            return Err(Error::bad_parameter(
                "by",
                by,
                "none of the chosen series has that label",
            ));
        }
        let mut groups = Vec::new();
        for (name, members) in members {
            let unit = if depends_on_unit(question) {
                common_unit(table, &members, &mut notes)?
            } else {
                None
            };
            let label = by
                .filter(|_| name != NO_LABEL)
                .map(|by| (label_key(by).into(), name.into()));
            let description = Description {
                unit: unit.filter(|_| members.iter().any(|(series, _)| series.unit().is_some())),
                labels: label.into_iter().collect(),
                ..Description::default()
            };
            let series = Series {
                name: name.to_owned(),
                description: Some(Arc::new(description)),
                ..Series::default()
            };
            let id = LineId {
                series: Arc::new(series),
                field: members[0].1.clone(),
                name: name.to_owned(),
            };
            groups.push(Group {
                id,
                size: members.len(),
            });
        }
        Ok(Self {
            by: by.map(str::to_owned),
            groups,
            notes,
        })
    }

    /// The index of a line's group.
    pub fn of(&self, line: &LineId) -> usize {
        let name = group_name(self.by.as_deref(), &line.series, &line.field).unwrap_or(NO_LABEL);
        self.groups
            .partition_point(|group| group.id.name.as_str() < name)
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
                    "Mixed units cannot be combined: {} and {}. Choose one with label.unit= or \
                     field=, or give by=unit.",
                    quote(&first),
                    quote(&other)
                )));
            }
            Some(_) => {}
        }
    }
    Ok(Some(first))
}

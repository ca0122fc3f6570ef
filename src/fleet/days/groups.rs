//! The summaries of many vehicles, combined for each group and period.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::Serialize;
use utoipa::openapi::RefOr;
use utoipa::openapi::schema::{ObjectBuilder, Schema, SchemaType, Type};
use utoipa::{PartialSchema, ToSchema};

use super::totals::Day;
use crate::answer::error::{Error, Result};
use crate::catalog::{Catalog, label_key};
use crate::encode::lists::{ListColumn, Listed, column};
use crate::fleet::vehicles::id::OfVehicle;
use crate::series::aggregates::groups::{ALL, NO_LABEL};
use crate::series::aggregates::question::Combine;
use crate::table::cell::{Cell, CqlType, double_or_null};

/// One period of some vehicles.
#[derive(Debug, Serialize, ToSchema)]
pub struct GroupDay {
    /// `all`, or the values of the labels of `by`.
    name: String,
    #[schema(format = Date)]
    day: String,
    /// Its vehicles, whether or not they sent anything.
    members: usize,
    /// Each figure of a vehicle's summary, of the vehicles that have it. A sum has the highest `max_speed`.
    #[serde(flatten)]
    figures: Figures,
}

#[derive(Debug, Serialize)]
struct Figures(BTreeMap<String, Option<f64>>);

impl ToSchema for Figures {
    fn name() -> Cow<'static, str> {
        "GroupFigures".into()
    }
}

impl PartialSchema for Figures {
    fn schema() -> RefOr<Schema> {
        figures()
            .fold(ObjectBuilder::new(), |object, column| {
                object
                    .property(
                        &column.name,
                        ObjectBuilder::new()
                            .schema_type(SchemaType::from_iter([Type::Number, Type::Null])),
                    )
                    .required(&column.name)
            })
            .into()
    }
}

fn figures() -> impl Iterator<Item = ListColumn<Day>> {
    Day::columns().into_iter().skip(1)
}

/// Sorted by group, and then oldest first.
pub fn combine(
    rows: &[OfVehicle<Day>],
    how: Combine,
    by: &[String],
    catalog: &Catalog,
) -> Result<Vec<GroupDay>> {
    let label = |row: &OfVehicle<Day>, key: &str| {
        Some(
            catalog
                .vehicle(&row.vehicle.device_id)?
                .label(&label_key(key))?
                .to_owned(),
        )
    };
    if let Some(key) = by
        .iter()
        .find(|key| !rows.is_empty() && rows.iter().all(|row| label(row, key).is_none()))
    {
        return Err(Error::bad_parameter(
            "by",
            key,
            "none of the chosen vehicles has that label",
        ));
    }
    let mut groups: BTreeMap<(Vec<String>, &str), Vec<&Day>> = BTreeMap::new();
    for row in rows {
        let key = by
            .iter()
            .map(|key| label(row, key).unwrap_or_else(|| NO_LABEL.to_owned()))
            .collect();
        groups
            .entry((key, &row.row.day))
            .or_default()
            .push(&row.row);
    }
    let columns = Vec::from_iter(figures());
    let of_group = |((key, day), members): ((Vec<String>, &str), Vec<&Day>)| {
        let figure = |column: &ListColumn<Day>| {
            let how = if how == Combine::Sum && column.name == "max_speed" {
                Combine::Max
            } else {
                how
            };
            let values = members
                .iter()
                .filter_map(|member| column.cell_of(member).number());
            let count = if how == Combine::Mean {
                values.clone().count()
            } else {
                1
            };
            (
                column.name.clone(),
                values
                    .reduce(|combined, value| how.join(combined, value))
                    .map(|combined| combined / count as f64),
            )
        };
        GroupDay {
            name: if key.is_empty() {
                ALL.to_owned()
            } else {
                key.join("/")
            },
            day: day.to_owned(),
            members: members.len(),
            figures: Figures(columns.iter().map(figure).collect()),
        }
    };
    Ok(groups.into_iter().map(of_group).collect())
}

impl Listed for GroupDay {
    fn columns() -> Vec<ListColumn<Self>> {
        let mut columns = vec![
            column("name", CqlType::Text, |group: &Self| {
                Cell::Text(&group.name)
            }),
            column("day", CqlType::Text, |group: &Self| Cell::Text(&group.day)),
            column("members", CqlType::Bigint, |group: &Self| {
                Cell::Int(group.members as i64)
            }),
        ];
        columns.extend(figures().map(|ListColumn { name, .. }| {
            column(&name.clone(), CqlType::Double, move |group: &Self| {
                double_or_null(group.figures.0[&name])
            })
        }));
        columns
    }
}
